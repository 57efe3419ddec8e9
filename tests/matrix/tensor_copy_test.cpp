// Tensor maps, and copies by them, against a reference that goes element by element.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "ptxemu/ptxemu.hpp"
#include "report/text.hpp"

namespace ptxemu::test {
namespace {

using Type = TensorTiling::Type;
using Swizzle = TensorTiling::Swizzle;
using Cells = std::vector<std::uint32_t>;

constexpr std::uint32_t tile_cells = 1024, tensor_cells = 8192;

// Every tensor here has elements of 4 bytes.
struct Box {
  TensorTiling tiling;
  std::vector<int> corner;
  std::uint32_t offset = 0;  // In the tile, in bytes.
};

const std::vector<Box> boxes{
    {{.type = Type::u32, .sizes = {30}, .box = {16}}, {20}},
    {{.type = Type::u32, .sizes = {6, 3}, .strides = {32}, .box = {16, 8}}, {-4, -2}},
    {{.type = Type::u32, .sizes = {40, 9}, .strides = {176}, .box = {8, 8}, .swizzle = Swizzle::bytes32},
     {36, 3}},
    {{.type = Type::s32, .sizes = {40, 20}, .strides = {160}, .box = {16, 16}, .swizzle = Swizzle::bytes64},
     {4, 1},
     128},
    {{.type = Type::u32,
      .sizes = {50, 5, 4},
      .strides = {208, 1056},
      .box = {32, 4, 3},
      .swizzle = Swizzle::bytes128},
     {28, 2, 2},
     384},
    {{.type = Type::u32,
      .sizes = {8, 9, 7},
      .strides = {32, 320},
      .box = {4, 8, 5},
      .element_strides = {1, 3, 2}},
     {4, 3, 1}},
    {{.type = Type::u32, .sizes = {8, 3, 3, 3, 3}, .strides = {32, 96, 288, 864}, .box = {4, 2, 2, 2, 2}},
     {4, 1, 2, 0, 2}},
};

// Calls `visit` with each element's index in the tile, and in the tensor if it lies within that.
void for_each_cell(const Box& box,
                   const std::function<void(std::size_t, std::optional<std::size_t>)>& visit) {
  const TensorTiling& tiling = box.tiling;
  for (std::size_t number = 0;; ++number) {
    std::size_t rest = number, byte = 0;
    bool inside = true;
    for (std::size_t axis = 0; axis < tiling.sizes.size(); ++axis) {
      const std::size_t step = tiling.element_strides.empty() ? 1 : tiling.element_strides[axis];
      const std::size_t count = (tiling.box[axis] + step - 1) / step,
                        coordinate = box.corner[axis] + rest % count * step;
      inside &= coordinate < tiling.sizes[axis];
      byte += coordinate * (axis == 0 ? 4 : tiling.strides[axis - 1]);
      rest /= count;
    }
    if (rest != 0) return;
    const std::size_t address = box.offset + 4 * number, chunks = 1U << static_cast<int>(tiling.swizzle);
    visit((address ^ address / 128 % chunks * 16) / 4, inside ? std::optional(byte / 4) : std::nullopt);
  }
}

// One thread runs the copy, between copies of the tile from an image of it and back.
struct CopyRig {
  CopyRig() {
    std::iota(tile.begin(), tile.end(), 100'000);
    std::iota(tensor.begin(), tensor.end(), 1);
  }

  LaunchResult run(Box box, const std::string& body) {
    const Device device({.gpu = "sm_100", .check = "all"});
    const auto image = device.upload(tile, "image"), global = device.upload(tensor, "tensor");
    box.tiling.address = global.address();
    const std::string text = R"(.version 8.7
.target sm_100a
.address_size 64
.global .align 128 .b8 edited[128];
.entry k(.param .u64 image, .param .align 64 .b8 given[128]) {
  .reg .pred %p; .reg .b64 %image, %map, %word;
  .shared .align 1024 .b8 tile[4096]; .shared .b64 ready, full;
  ld.param.u64 %image, [image]; cvta.param.u64 %map, given;
  mbarrier.init.shared.b64 [ready], 1; mbarrier.init.shared.b64 [full], 1;
  mbarrier.arrive.expect_tx.shared.b64 _, [ready], 4096;
  cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%image], 4096, [ready];
fetching:
  mbarrier.try_wait.parity.shared.b64 %p, [ready], 0; @!%p bra fetching;
)" + body + R"(
  cp.async.bulk.global.shared::cta.bulk_group [%image], [tile], 4096;
  cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
})";
    LaunchResult result = device.load(text).kernel().launch(
        {}, image, pixels ? encode_tensor_map(box.tiling, *pixels) : encode_tensor_map(box.tiling));
    tile = image.download();
    tensor = global.download();
    return result;
  }

  Cells tile = Cells(tile_cells), tensor = Cells(tensor_cells);
  std::optional<Im2col> pixels;
};

std::string in_tensor(const Box& box) {
  std::string text;
  for (const int coordinate : box.corner) text += (text.empty() ? "" : ", ") + std::to_string(coordinate);
  return "[%map, {" + text + "}]";
}

std::string load_of(const Box& box) {
  std::size_t bytes = 0;
  for_each_cell(box, [&](std::size_t, std::optional<std::size_t>) { bytes += 4; });
  return fmt::format(R"(
  mbarrier.arrive.expect_tx.shared.b64 _, [full], {};
  cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes [tile + {}], {}, [full];
loading:
  mbarrier.try_wait.parity.shared.b64 %p, [full], 0; @!%p bra loading;)",
                     bytes, box.corner.size(), box.offset, in_tensor(box));
}

std::string store_of(const Box& box, bool adds) {
  return fmt::format("cp{}.async.bulk.tensor.{}d.global.shared::cta{}.bulk_group {}, [tile + {}];",
                     adds ? ".reduce" : "", box.corner.size(), adds ? ".add" : "", in_tensor(box),
                     box.offset);
}

void expect_load(const Box& mapped, const std::string& edits, const Box& box, std::uint32_t outside = 0) {
  CopyRig rig;
  Cells expected = rig.tile;
  for_each_cell(box, [&](std::size_t to, std::optional<std::size_t> from) {
    expected[to] = from ? rig.tensor[*from] : outside;
  });
  EXPECT_EQ(problems_text(rig.run(mapped, edits + load_of(box))), "");
  EXPECT_EQ(rig.tile, expected) << in_tensor(box);
}

TEST(TensorCopies, LoadTheBoxWithZerosOutsideTheTensor) {
  for (const Box& box : boxes) expect_load(box, "", box);
}

TEST(TensorCopies, FillWithANaNIfTheMapSaysSo) {
  Box box = boxes[1];
  box.tiling.type = Type::f32;
  box.tiling.fill = TensorTiling::Fill::nan;
  expect_load(box, "", box, 0x7ff7'7ff7);
}

TEST(TensorCopies, RoundToTf32AsTheyLoad) {
  for (const Swizzle swizzle : {Swizzle::none, Swizzle::bytes32}) {
    const Box box{{.type = Type::tf32, .sizes = {8}, .box = {8}, .swizzle = swizzle}, {0}};
    CopyRig rig;
    rig.tensor = {0x3f80'1001, 0x3f80'1000, 0x3f80'3000, 0x7f80'0000, 0, 0, 0, 0xbf80'1001};
    EXPECT_EQ(problems_text(rig.run(box, load_of(box))), "");
    rig.tile.resize(8);
    EXPECT_EQ(rig.tile, (Cells{0x3f80'2000, 0x3f80'0000, 0x3f80'4000, 0x7f80'0000, 0, 0, 0, 0xbf80'2000}));
  }
}

TEST(TensorCopies, ByAMapThatFlushesAreRefusedOnlyForASubnormal) {
  const Box box{{.type = Type::f32_ftz, .sizes = {4}, .box = {4}}, {0}};
  CopyRig rig;
  rig.tensor = {0x3f80'1001, 0, 0x8000'0000, 0x0080'0000};
  EXPECT_EQ(problems_text(rig.run(box, load_of(box))), "");
  EXPECT_EQ(Cells(rig.tile.begin(), rig.tile.begin() + 4), rig.tensor);
  rig.tensor[1] = 1;
  EXPECT_THROW(rig.run(box, load_of(box)), Error);
}

TEST(TensorCopies, StoreOrAddOnlyWhatLiesInTheTensor) {
  for (const Box& box : boxes) {
    for (const bool adds : {false, true}) {
      CopyRig rig;
      Cells expected = rig.tensor;
      for_each_cell(box, [&](std::size_t from, std::optional<std::size_t> to) {
        if (to) expected[*to] = rig.tile[from] + (adds ? expected[*to] : 0);
      });
      EXPECT_EQ(problems_text(rig.run(box, store_of(box, adds))), "");
      EXPECT_EQ(rig.tensor, expected) << in_tensor(box);
    }
  }
}

TEST(TensorCopies, FollowAMapThatTheKernelHasEdited) {
  std::string edits;
  for (int byte = 0; byte < 128; byte += 8) {
    edits += fmt::format("ld.u64 %word, [%map + {0}]; st.global.u64 [edited + {0}], %word;\n", byte);
  }
  edits += "cvta.global.u64 %map, edited; tensormap.replace.tile.global_stride.b1024.b64 [%map], 0, 176;";
  for (const char* const field :
       {"rank.b1024.b32 [%map], 1", "swizzle_mode.b1024.b32 [%map], 1", "global_dim.b1024.b32 [%map], 0, 40",
        "global_dim.b1024.b32 [%map], 1, 9", "box_dim.b1024.b32 [%map], 0, 8",
        "box_dim.b1024.b32 [%map], 1, 8", "element_stride.b1024.b32 [%map], 1, 1"}) {
    edits += fmt::format("tensormap.replace.tile.{};\n", field);
  }
  edits +=
      "fence.proxy.tensormap::generic.release.gpu; fence.proxy.tensormap::generic.acquire.gpu [%map], 128;";
  expect_load(boxes[0], edits, boxes[2]);
}

// The first cell of each `every` that a load of so many bytes leaves in the tile. The tensor counts from 1.
Cells loaded_rows(const TensorTiling& tiling, const std::optional<Im2col>& pixels, const std::string& form,
                  const std::string& operands, unsigned bytes, unsigned count, unsigned every = 4) {
  CopyRig rig;
  rig.pixels = pixels;
  EXPECT_EQ(problems_text(rig.run({tiling}, fmt::format(R"(
  mbarrier.arrive.expect_tx.shared.b64 _, [full], {};
  cp.async.bulk.tensor.{}.shared::cluster.global.mbarrier::complete_tx::bytes [tile], {};
loading:
  mbarrier.try_wait.parity.shared.b64 %p, [full], 0; @!%p bra loading;)",
                                                        bytes, form, operands))),
            "");
  Cells firsts;
  for (std::size_t index = 0; index < count; ++index) firsts.push_back(rig.tile[index * every]);
  return firsts;
}

TEST(TensorCopies, GatherAndScatterFourRows) {
  const TensorTiling rows{.type = Type::u32, .sizes = {8, 10}, .strides = {400}, .box = {4, 1}};
  EXPECT_EQ(loaded_rows(rows, {}, "2d.tile::gather4", "[%map, {4, 7, 0, 10, 2}], [full]", 64, 4),
            (Cells{705, 5, 0, 205}));
  CopyRig rig;
  EXPECT_EQ(problems_text(rig.run({rows},
                                  "cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group "
                                  "[%map, {0, 3, 1, 10, 0}], [tile];")),
            "");
  EXPECT_EQ((Cells{rig.tensor[300], rig.tensor[100], rig.tensor[1000], rig.tensor[3]}),
            (Cells{100'000, 100'004, 1001, 100'015}));
}

// The cell of a pixel is 1 + 1000 n + 100 h + 20 w.
TEST(TensorCopies, WalkThePixelsOfIm2col) {
  TensorTiling images{.type = Type::u32, .sizes = {16, 3, 2, 2}, .strides = {80, 400, 4000}};
  EXPECT_EQ(loaded_rows(images, Im2col{{-1, 0}, {-1, 0}, 4, 9}, "4d.im2col",
                        "[%map, {0, 1, 0, 0}], [full], {0, 0}", 144, 9),
            (Cells{21, 0, 101, 121, 0, 1001, 1021, 0, 1101}));
  images.element_strides = {1, 2, 1, 1};
  EXPECT_EQ(loaded_rows(images, Im2col{{-1, -1}, {-1, -1}, 4, 6}, "4d.im2col",
                        "[%map, {0, -1, 0, 1}], [full], {1, 1}", 96, 6),
            (Cells{1101, 1141, 0, 0, 0, 0}));
  images.element_strides = {};
  images.swizzle = Swizzle::bytes64;
  Cells wide = loaded_rows(images, Im2col{{0}, {-1}, 16, 2, Im2col::Mode::wide}, "4d.im2col::w",
                           "[%map, {0, 1, 1, 0}], [full], {1, 1}", 192, 12);
  EXPECT_EQ((Cells{wide[0], wide[4], wide[9]}), (Cells{141, 1121, 1141}));
}

TEST(TensorCopies, TakeWholeSlicesOfAnInterleavedTensor) {
  const TensorTiling slices{.type = Type::u32,
                            .sizes = {5, 2, 1},
                            .strides = {400, 800},
                            .box = {5, 2, 1},
                            .element_strides = {2, 1, 1},
                            .interleave = TensorTiling::Interleave::bytes16};
  EXPECT_EQ(loaded_rows(slices, {}, "3d", "[%map, {1, 0, 0}], [full]", 96, 6),
            (Cells{5, 13, 0, 105, 113, 0}));
}

// The tables are the manual's.
TEST(TensorCopies, SwizzleWiderAtoms) {
  const auto second_row = [](Swizzle swizzle) {
    const Cells cells = loaded_rows(
        {.type = Type::u32, .sizes = {32, 2}, .strides = {400}, .box = {32, 2}, .swizzle = swizzle}, {}, "2d",
        "[%map, {0, 0}], [full]", 256, 16);
    return Cells(cells.begin() + 8, cells.end());
  };
  EXPECT_EQ(second_row(Swizzle::bytes128_atom32), (Cells{109, 113, 101, 105, 125, 129, 117, 121}));
  EXPECT_EQ(second_row(Swizzle::bytes128_atom32_flip8), (Cells{111, 115, 103, 107, 127, 131, 119, 123}));
  EXPECT_EQ(second_row(Swizzle::bytes128_atom64), (Cells{117, 121, 125, 129, 101, 105, 109, 113}));
}

TEST(TensorCopies, PadAndPackSmallElements) {
  const auto line = [](Type type) { return TensorTiling{.type = type, .sizes = {256}, .box = {128}}; };
  const char* const operands = "[%map, {128}], [full]";
  EXPECT_EQ(loaded_rows(line(Type::u4), {}, "1d", operands, 64, 5), (Cells{17, 21, 25, 29, 100'016}));
  EXPECT_EQ(loaded_rows(line(Type::padded_u4), {}, "1d", operands, 64, 4, 2),
            (Cells{17, 100'002, 19, 100'006}));
  EXPECT_EQ(loaded_rows(line(Type::padded_u6), {}, "1d", operands, 96, 5, 1),
            (Cells{25, 26, 27, 100'003, 28}));
  CopyRig rig;
  rig.tile[4] = 0xff01'c203;
  EXPECT_EQ(problems_text(rig.run({line(Type::padded_u6)}, store_of({{}, {0}}, false))), "");
  EXPECT_EQ(rig.tensor[3] & 0xff'ffff, 63U << 18 | 1 << 12 | 2 << 6 | 3);
}

TEST(TensorCopies, ThatAreWrongEndTheLaunchWithAFinding) {
  const auto expect_finding = [](const Box& mapped, const Box& box, const std::string& words) {
    const std::string text = problems_text(CopyRig().run(mapped, load_of(box)));
    EXPECT_NE(text.find(words), std::string::npos) << text;
  };
  const TensorTiling& line = boxes[0].tiling;
  expect_finding(boxes[0], {line, {3}}, "its first coordinate is 3");
  expect_finding(boxes[0], {line, {0}, 64}, "is not a multiple of 128");
  expect_finding(boxes[0], {line, {0}, 4096}, "out-of-bounds write of 64 bytes");
  expect_finding(boxes[0], boxes[1], "its rank is 1, and the instruction's is 2");
  const Box too_long{{.type = Type::u32, .sizes = {tensor_cells + 4}, .box = {8}}, {tensor_cells - 4}};
  expect_finding(too_long, too_long, "the access ends 16 bytes past it");
  EXPECT_EQ(CopyRig().run(boxes[0], load_of({line, {3}})).status, Status::illegal_instruction);
  const std::string from_shared =
      problems_text(CopyRig().run(boxes[0], "cvta.shared.u64 %map, tile;" + load_of(boxes[0])));
  EXPECT_NE(from_shared.find("it lies in shared memory"), std::string::npos) << from_shared;
}

TEST(TensorMaps, ThatAreInvalidOrNotImplementedAreRefusedWithTheReason) {
  const auto expect_refusal = [](const TensorTiling& tiling, Status status, const std::string& words) {
    try {
      encode_tensor_map(tiling);
      ADD_FAILURE() << "accepted, though " << words;
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), status) << error.what();
      EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
    }
  };
  const Status invalid = Status::invalid_value, missing = Status::not_supported;
  expect_refusal({}, invalid, "rank");
  expect_refusal({.sizes = {16, 2}, .box = {16, 2}}, invalid, "a stride");
  expect_refusal({.address = Address{8}, .sizes = {16}, .box = {16}}, invalid, "address 0x8");
  expect_refusal({.sizes = {0}, .box = {16}}, invalid, "the size of dimension 0 is 0");
  expect_refusal({.sizes = {512}, .box = {272}}, invalid, "the box of dimension 0 is 272");
  expect_refusal({.sizes = {16}, .box = {16}, .element_strides = {9}}, invalid, "element stride");
  expect_refusal({.sizes = {16, 2}, .strides = {24}, .box = {16, 2}}, invalid, "24 bytes");
  expect_refusal({.sizes = {16}, .box = {8}}, invalid, "no multiple of 16");
  expect_refusal({.sizes = {64}, .box = {64}, .swizzle = Swizzle::bytes32}, invalid, "spans only 32");
  expect_refusal({.sizes = {16}, .box = {16}, .fill = TensorTiling::Fill::nan}, invalid, "no NaN");
  expect_refusal({.sizes = {64}, .box = {16}, .swizzle = Swizzle::bytes32}, missing,
                 "shorter than its swizzle");
  expect_refusal({.sizes = {16, 1, 1},
                  .strides = {32, 32},
                  .box = {16, 1, 1},
                  .interleave = TensorTiling::Interleave::bytes32},
                 invalid, "needs the swizzle of 32");
  expect_refusal({.type = Type::padded_u4, .sizes = {128}, .box = {64}}, invalid, "must be 128");
}

TEST(TensorMaps, TakeAnotherAddressAndKeepTheRest) {
  TensorTiling tiling = boxes[4].tiling;
  const TensorMap map = encode_tensor_map(tiling);
  tiling.address = Address{0x1000};
  EXPECT_EQ(with_address(map, tiling.address).bytes, encode_tensor_map(tiling).bytes);
  EXPECT_THROW(with_address(map, Address{0x1004}), Error);
}

}  // namespace
}  // namespace ptxemu::test
