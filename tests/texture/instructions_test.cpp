// Expected values are worked out by hand, from the formulas of the PTX manual and the programming guide.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <numeric>

#include "ptxemu/ptxemu.hpp"

namespace ptxemu {
namespace {

using Channel = Image::Channel;
using Edge = Sampler::Edge;
using Floats = std::vector<float>;
using Words = std::vector<std::uint32_t>;
constexpr auto bilinear = Sampler::Filter::linear;
constexpr auto normalized = Sampler::Coordinates::normalized;

class Textures : public testing::Test {
 protected:
  template <class T>
  Image holding(const std::vector<T>& values, Image image) {
    image.address = texels.emplace_back(device.upload(values, "texels")).address();
    return image;
  }
  // Each texel is its own index.
  Image counting(Image image, std::size_t count) {
    Floats values(count);
    std::iota(values.begin(), values.end(), 0.0F);
    return holding(values, image);
  }
  template <class T>
  std::vector<T> stored() const {
    return Buffer<T>(texels.back()).download();
  }

  // The body finds its handle in %t, and leaves its answers in the vector %v.
  Module kernel_of(const std::string& body, const std::string& declarations = "",
                   const std::string& target = "sm_90", const std::string& parameter = ".u64") const {
    return device.load(fmt::format(R"(.version 8.1
      .target {}
      .address_size 64
      {}
      .entry k(.param {} handle, .param .u64 out) {{
        .reg .b64 %t, %o, %d; .reg .b32 %a, %b, %c, %e; .reg .b16 %h<2>; .reg .pred %p;
        mov.b32 %a, 0; mov.b32 %b, 0; mov.b32 %c, 0; mov.b32 %e, 0;
        {}
        {};
        ld.param.u64 %o, [out]; st.global.v4.b32 [%o], {{%a, %b, %c, %e}};
      }})",
                                   target, declarations, parameter,
                                   parameter == ".u64" ? "ld.param.u64 %t, [handle];" : "", expand(body)));
  }
  static std::string expand(std::string body) {
    if (const auto at = body.find("%v"); at != std::string::npos) body.replace(at, 2, "{%a, %b, %c, %e}");
    return body;
  }

  template <class T = float>
  std::vector<T> run(const Module& module, const Argument& handle) const {
    const auto out = device.allocate<T>(4);
    const LaunchResult result = module.kernel().launch({}, handle, out);
    EXPECT_TRUE(result.clean()) << (result.findings.empty() ? to_text(result.refusal)
                                                            : to_text(result.findings[0]));
    return out.download();
  }
  template <class T = float>
  std::vector<T> run(const std::string& body, const Argument& handle) const {
    return run<T>(kernel_of(body), handle);
  }
  float red(const std::string& geometry, const std::string& coordinates, const Image& image,
            const Sampler& sampler = {}, const std::string& more = "") const {
    return run(fmt::format("tex.{}.v4.f32.f32 %v, [%t, {{{}}}]{}", geometry, coordinates, more),
               make_texture(device, image, sampler))[0];
  }
  void expect_finding(const Module& module, const Argument& handle, Finding::Kind kind,
                      const char* words) const {
    const LaunchResult result = module.kernel().launch({}, handle, device.allocate<float>(4));
    ASSERT_EQ(result.findings.size(), 1U) << words;
    EXPECT_EQ(result.findings[0].kind, kind) << words;
    EXPECT_NE(to_text(result.findings[0]).find(words), std::string::npos) << to_text(result.findings[0]);
  }

  Device device{{.check = "all"}};
  std::vector<Memory> texels;
};

TEST_F(Textures, EachAddressModeHasItsOwnTexelsBeyondTheEdges) {
  const Image line = holding(Floats{8, 16, 64, 32}, {.width = 4});
  struct Case {
    Edge edge;
    Floats nearest, linear;
  };
  // In texels, these are -1.25, 0.25, 4.25 and 9.5.
  const std::vector<std::string> places{"-0.3125", "0.0625", "1.0625", "2.375"};
  for (const Case& known : {Case{Edge::wrap, {64, 8, 8, 16}, {56, 14, 14, 16}},
                            Case{Edge::mirror, {16, 8, 32, 16}, {14, 8, 32, 16}},
                            Case{Edge::clamp_to_edge, {8, 8, 32, 32}, {8, 8, 32, 32}},
                            Case{Edge::clamp_ogl, {8, 8, 32, 32}, {6, 7, 18, 18}},
                            Case{Edge::clamp_to_border, {4, 8, 4, 4}, {4, 7, 11, 4}}}) {
    for (std::size_t index = 0; index < places.size(); ++index) {
      SCOPED_TRACE(fmt::format("mode {} at {}", static_cast<int>(known.edge), places[index]));
      Sampler sampler{.edges = {known.edge}, .coordinates = normalized, .border = {4}};
      EXPECT_EQ(red("1d", places[index], line, sampler), known.nearest[index]);
      sampler.filter = bilinear;
      EXPECT_EQ(red("1d", places[index], line, sampler), known.linear[index]);
    }
  }
  EXPECT_EQ(red("1d", "4.5", line, {.edges = {Edge::wrap}}), 32) << "only normalised coordinates wrap";
  EXPECT_EQ(red("1d", "0f7f800000", line), 32);
  EXPECT_EQ(red("1d", "0f7fffffff", line), 8);
}

TEST_F(Textures, AWeightHasEightBitsOfFraction) {
  const Image ramp = holding(Floats{0, 256}, {.width = 2});
  EXPECT_EQ(red("1d", "0.8", ramp, {.filter = bilinear}), 77);  // 0.3 * 256 = 76.8
  EXPECT_EQ(red("1d", "0.501", ramp, {.filter = bilinear}), 0);
  EXPECT_EQ(red("1d", "1.499", ramp, {.filter = bilinear}), 256);
}

TEST_F(Textures, CoordinatesPickRowsSlicesAndLayers) {
  EXPECT_EQ(red("2d", "1.5, 2.5", counting({.width = 2, .height = 3, .pitch = 16}, 10)), 9);
  const Image box = counting({.width = 4, .height = 3, .depth = 2}, 24);
  EXPECT_EQ(red("3d", "3.0, 1.0, 1.0, 0.0", box), 3 + 4 + 12);
  EXPECT_EQ(red("3d", "1.0, 1.25, 0.75, 0.0", box, {.filter = bilinear}), 0.5 + 0.75 * 4 + 0.25 * 12);
  EXPECT_EQ(red("3d", "3.0, 1.0, 1.0, 0.0", box, {}, ", {-2, 1, -1, 0}"), 1 + 8);
  const Image layers = counting({.width = 4, .height = 3, .layers = 2}, 24);
  EXPECT_EQ(red("a2d", "1, 2.0, 1.0, 0.0", layers), 12 + 4 + 2);
  EXPECT_EQ(red("a2d", "7, 2.0, 1.0, 0.0", layers), 12 + 4 + 2) << "a layer is clamped";
  EXPECT_EQ(red("a1d", "2, 1.0", counting({.width = 4, .layers = 3}, 12)), 9);
}

TEST_F(Textures, IntegerCoordinatesAreNeitherScaledNorFiltered) {
  const auto texture =
      make_texture(device, holding(Floats{8, 16}, {.width = 2}),
                   {.edges = {Edge::clamp_to_border}, .filter = bilinear, .coordinates = normalized});
  EXPECT_EQ(run("tex.1d.v4.f32.s32 %v, [%t, {1}]", texture)[0], 16);
  EXPECT_EQ(run("tex.1d.v4.f32.s32 %v, [%t, {2}]", texture)[0], 0);
  EXPECT_EQ(run("tex.1d.v4.f32.s32 %v, [%t, {-1}]", texture)[0], 0);
}

TEST_F(Textures, ADirectionPicksAFaceOfACubeAndAPointOnIt) {
  const Image cubes = counting({.width = 2, .height = 2, .layers = 2, .faces = 6}, 48);
  // Each of these is the second texel of the first row of its face.
  const std::vector<std::string> directions{"2.0, 1.0, -1.0", "-2.0, 1.0, 1.0", "1.0, 2.0, -1.0",
                                            "1.0, -2.0, 1.0", "1.0, 1.0, 2.0",  "-1.0, 1.0, -2.0"};
  for (std::size_t face = 0; face < directions.size(); ++face) {
    EXPECT_EQ(red("cube", directions[face] + ", 0.0", cubes), 4 * face + 1);
    EXPECT_EQ(red("acube", "1, " + directions[face], cubes), 24 + 4 * face + 1);
  }
}

TEST_F(Textures, TheGradientsOfADirectionCountAsFarAsTheyMoveItsPoint) {
  const Image cube = counting({.width = 2, .height = 2, .faces = 6, .levels = 2}, 30);
  const auto texel = [&](const std::string& along_x) {
    return red("grad.cube", "2.0, 1.0, -1.0, 0.0", cube, {},
               ", {" + along_x + ", 0.0}, {0.0, 0.0, 0.0, 0.0}");
  };
  EXPECT_EQ(texel("0.0, 2.0, 0.0"), 1);
  EXPECT_EQ(texel("0.0, 4.0, 0.0"), 24);
  EXPECT_EQ(texel("8.0, 4.0, -4.0"), 1);
}

TEST_F(Textures, ALevelIsGivenOrComesFromGradients) {
  const Image pyramid = holding(Floats{1, 2, 3, 4, 10, 20, 100}, {.width = 4, .levels = 3});
  EXPECT_EQ(image_bytes(pyramid), 28U);
  EXPECT_EQ(mipmap_level(pyramid, 2).address, pyramid.address + 24);
  Sampler sampler{.coordinates = normalized};
  EXPECT_EQ(red("1d", "0.8", pyramid, sampler), 4);
  EXPECT_EQ(red("level.1d", "0.8", pyramid, sampler, ", 0.75"), 20);
  EXPECT_EQ(red("level.1d", "0.8", pyramid, sampler, ", 9.0"), 100);
  EXPECT_EQ(red("grad.1d", "0.8", pyramid, sampler, ", {0.1}, {-0.5}"), 20);
  EXPECT_EQ(red("grad.1d", "0.8", pyramid, sampler, ", {0.0}, {0.0}"), 4);
  sampler.level_filter = bilinear;
  EXPECT_EQ(red("level.1d", "0.8", pyramid, sampler, ", 1.25"), 40);
  sampler.level_bias = 1;
  sampler.max_level = 1.5;
  EXPECT_EQ(red("level.1d", "0.8", pyramid, sampler, ", 0.0"), 20);
  EXPECT_EQ(red("level.1d", "0.8", pyramid, sampler, ", 1.0"), 60);
}

TEST_F(Textures, AnisotropyIsRefusedOnlyWhereThereAreGradients) {
  const Image row = counting({.width = 4}, 4);
  const Sampler sampler{.coordinates = normalized, .anisotropy = 16};
  EXPECT_EQ(red("1d", "0.8", row, sampler), 3);
  EXPECT_THROW(red("grad.1d", "0.8", row, sampler, ", {0.1}, {-0.5}"), Error);
}

TEST_F(Textures, ChannelsAreExtendedOrScaledByTheirFormat) {
  const std::vector<std::uint8_t> bytes{0x80, 0xff, 0x00, 0x3c};
  const auto read = [&]<class T>(T, Channel channel, std::uint8_t channels) {
    const Image image = holding(bytes, {.channel = channel, .channels = channels, .width = 1});
    return run<T>("tex.1d.v4.u32.s32 %v, [%t, {0}]", make_texture(device, image));
  };
  EXPECT_EQ(read(0, Channel::u8, 4), (std::vector{128, 255, 0, 60}));
  EXPECT_EQ(read(0, Channel::s8, 4), (std::vector{-128, -1, 0, 60}));
  EXPECT_EQ(read(0, Channel::s16, 2), (std::vector{-128, 0x3c00, 0, 1}));
  EXPECT_EQ(read(0, Channel::u32, 1), (std::vector{0x3c00ff80, 0, 0, 1}));
  EXPECT_EQ(read(0.0F, Channel::unorm8, 4), (Floats{128 / 255.0F, 1, 0, 60 / 255.0F}));
  EXPECT_EQ(read(0.0F, Channel::snorm8, 2), (Floats{-1, -1 / 127.0F, 0, 1}));
  EXPECT_EQ(read(0.0F, Channel::unorm16, 1)[0], 0xff80 / 65535.0F);
  EXPECT_EQ(read(0.0F, Channel::f16, 2)[1], 1);
  EXPECT_NEAR(read(0.0F, Channel::srgb8, 4)[0], 0.2158605, 1e-6);
  EXPECT_EQ(read(0.0F, Channel::srgb8, 4)[3], 60 / 255.0F);
}

TEST_F(Textures, ResultsMayBeHalvesAndSayThatTheyAreResident) {
  const auto texture = make_texture(device, holding(Floats{1, -2, 0.5, 0}, {.channels = 4, .width = 1}));
  EXPECT_EQ(
      run<std::uint32_t>("tex.1d.v2.f16x2.f32 {%a, %b}|%p, [%t, {0.0}]; selp.b32 %c, 7, 0, %p", texture),
      (Words{0xc000'3c00, 0x3800, 7, 0}));
}

TEST_F(Textures, AGatherGoesAnticlockwiseFromTheLowerLeft) {
  const auto texture = make_texture(device, counting({.channels = 2, .width = 3, .height = 2}, 12));
  EXPECT_EQ(run("tld4.r.2d.v4.f32.f32 %v, [%t, {1.0, 1.0}]", texture), (Floats{6, 8, 2, 0}));
  EXPECT_EQ(run("tld4.g.2d.v4.f32.f32 %v, [%t, {1.0, 1.0}], {1, 0}", texture), (Floats{9, 11, 5, 3}));
}

// The first is the programming guide's example.
TEST_F(Textures, AGatherRoundsItsPositionAsTheFilterDoes) {
  const auto texture = make_texture(device, counting({.width = 4, .height = 1}, 4));
  EXPECT_EQ(run("tld4.r.2d.v4.f32.f32 %v, [%t, {2.49805, 0.5}]", texture), (Floats{2, 3, 3, 2}));
  EXPECT_EQ(run("tld4.r.2d.v4.f32.f32 %v, [%t, {2.498, 0.5}]", texture), (Floats{1, 2, 2, 1}));
}

TEST_F(Textures, EachThreadMayNameItsOwnTexture) {
  const Image line = holding(Floats{8, 16}, {.width = 2});
  const std::array textures{make_texture(device, line), make_texture(device, line, {.filter = bilinear})};
  const auto handles = device.upload(std::array{textures[0].address(), textures[1].address()});
  const Module module = kernel_of(R"(mov.u32 %a, %tid.x; mad.wide.u32 %t, %a, 8, %t; ld.global.u64 %d, [%t];
                                     tex.1d.v4.f32.f32 %v, [%d, {1.0}]; st.global.b32 [%t], %a; ret)");
  EXPECT_TRUE(module.kernel().launch({.block = 2}, handles, handles).clean());
  const Floats answers = Buffer<float>(handles).download();
  EXPECT_EQ(answers[0], 16);
  EXPECT_EQ(answers[2], 12);
}

TEST_F(Textures, QueriesGiveTheFields) {
  const Image image{.address = Address{512},
                    .channel = Channel::unorm8,
                    .channels = 4,
                    .width = 9,
                    .height = 5,
                    .layers = 3,
                    .levels = 2};
  const auto texture =
      make_texture(device, image, {.edges = {Edge::wrap, Edge::clamp_to_border}, .filter = bilinear});
  for (const auto& [field, value] : std::vector<std::pair<const char*, int>>{{"width", 9},
                                                                             {"height", 5},
                                                                             {"array_size", 3},
                                                                             {"num_mipmap_levels", 2},
                                                                             {"num_samples", 0},
                                                                             {"channel_data_type", 0x10d2},
                                                                             {"channel_order", 0x10b5},
                                                                             {"normalized_coords", 0},
                                                                             {"filter_mode", 1},
                                                                             {"addr_mode_0", 0},
                                                                             {"addr_mode_1", 4}}) {
    EXPECT_EQ(run<int>(fmt::format("txq.{}.b32 %a, [%t]", field), texture)[0], value) << field;
  }
  EXPECT_EQ(run<int>("txq.level.width.b32 %a, [%t], 1", texture)[0], 4);
  EXPECT_EQ(run<int>("suq.height.b32 %a, [%t]", make_surface(device, image))[0], 5);
  const std::string kinds =
      "istypep.texref %p, %t; selp.b32 %a, 1, 0, %p; istypep.surfref %p, %t; selp.b32 %b, 1, 0, %p";
  EXPECT_EQ(run<int>(kinds, texture), (std::vector{1, 0, 0, 0}));
  EXPECT_EQ(run<int>(kinds, make_surface(device, image)), (std::vector{0, 1, 0, 0}));
  EXPECT_EQ(run<int>(kinds, Address{8}), (std::vector{0, 0, 0, 0}));
}

TEST_F(Textures, ReferencesAreVariablesOrParameters) {
  const Image line = holding(Floats{8, 16}, {.width = 2});
  const Module unified = kernel_of("tex.1d.v4.f32.f32 %v, [line, {1.0}]", ".global .texref line;");
  expect_finding(unified, Address{}, Finding::Kind::out_of_bounds, "(`line`) is bound to no memory");
  bind_reference(unified.variable("line"), line, {.filter = bilinear});
  EXPECT_EQ(run(unified, Address{})[0], 12);

  const Module independent = kernel_of("tex.1d.v4.f32.f32 %v, [handle, fading, {2.0}]",
                                       ".global .samplerref fading = {addr_mode_0 = clamp_to_border, "
                                       "filter_mode = linear, force_unnormalized_coords = 1};",
                                       "sm_90, texmode_independent", ".texref");
  EXPECT_EQ(run(independent, make_texture(device, line, {.coordinates = normalized}))[0], 8);
}

TEST_F(Textures, ASamplerObjectTakesThePlaceOfTheTexturesOwn) {
  const Module module = kernel_of("tex.1d.v4.f32.f32 %v, [line, %t, {1.0}]", ".global .texref line;",
                                  "sm_90, texmode_independent");
  bind_reference(module.variable("line"), holding(Floats{8, 16}, {.width = 2}));
  EXPECT_EQ(run(module, make_sampler(device, {}))[0], 16);
  EXPECT_EQ(run(module, make_sampler(device, {.filter = bilinear}))[0], 12);
}

TEST_F(Textures, ATextureOfTheFirstGpusHasFourCoordinates) {
  const Device old({.gpu = "sm_10"});
  const Module module = old.load(R"(.version 1.4
    .target sm_10
    .tex .u32 line;
    .entry k(.param .u32 out) { .reg .u32 %r<6>;
      mov.u32 %r1, 1; tex.1d.v4.u32.s32 {%r2, %r3, %r4, %r5}, [line, {%r1, %r1, %r1, %r1}];
      ld.param.u32 %r0, [out]; st.global.u32 [%r0], %r2; exit; })");
  const auto words = old.upload(Words{5, 6});
  bind_reference(module.variable("line"), {.address = words.address(), .channel = Channel::u32, .width = 2});
  EXPECT_TRUE(module.kernel().launch({}, words).clean());
  EXPECT_EQ(words.download(), (Words{6, 6}));
}

TEST_F(Textures, ABadHandleOrFreedTexelsAreAFinding) {
  using enum Finding::Kind;
  const Module fetch = kernel_of("tex.1d.v4.f32.f32 %v, [%t, {2.0}]");
  const Image line = holding(Floats{8, 16}, {.width = 3});
  expect_finding(fetch, Address{}, out_of_bounds, "the handle 0x0 names no texture");
  expect_finding(fetch, make_surface(device, line), out_of_bounds, "names a surface");
  const Address destroyed = make_texture(device, line).address();
  expect_finding(fetch, destroyed, use_after_free, "a texture that has been destroyed");
  expect_finding(fetch, make_texture(device, line), out_of_bounds, "just past the end of `texels`");
  const auto stale = make_texture(device, holding(Floats{1, 2, 3}, {.width = 3}));
  texels.clear();
  expect_finding(fetch, stale, use_after_free, "it has been freed");
}

TEST_F(Textures, NoByteOfADescriptorIsTrusted) {
  const Image pyramid = counting({.width = 4, .height = 4, .levels = 3}, 21);
  const Sampler sampler{.filter = bilinear, .coordinates = normalized, .level_filter = bilinear};
  const Kernel kernel = kernel_of("tex.level.2d.v4.f32.f32 %v, [%t, {0.7, 0.7}], 1.5").kernel();
  const auto out = device.allocate<float>(4);
  const auto texture = make_texture(device, pyramid, sampler);
  const auto sound = Buffer<std::byte>(texture).download();
  for (std::size_t at = 0; at < sound.size(); ++at) {
    for (const std::byte bits : {std::byte{0}, std::byte{0x7f}, std::byte{0xff}}) {
      texture.write(sound);
      texture.write({&bits, 1}, at);
      const Status status = kernel.launch({}, texture, out).status;
      EXPECT_TRUE(status == Status::success || status == Status::illegal_address) << at;
    }
  }
}

TEST_F(Textures, WhatIsNotImplementedIsRefusedByName) {
  for (const char* body :
       {"tex.2dms.v4.s32.s32 %v, [%t, {0, 0, 0, 0}]", "tex.1d.v4.f32.f32 %v, [%t, {0.0}], 0.5"}) {
    const LaunchResult result = kernel_of(body).kernel().launch({}, Address{}, Address{});
    EXPECT_EQ(result.status, Status::not_supported) << body;
  }
}

TEST_F(Textures, AnImageThatContradictsItselfIsRefused) {
  for (const Image& image :
       {Image{}, Image{.channels = 3, .width = 1}, Image{.width = 2, .depth = 2},
        Image{.width = 2, .height = 3, .faces = 6}, Image{.width = 4, .levels = 4},
        Image{.width = 4, .height = 2, .pitch = 12}, Image{.width = ~0U, .height = ~0U}}) {
    EXPECT_THROW(make_texture(device, image), Error);
  }
  EXPECT_THROW(bind_reference(device.allocate_bytes(8), {.width = 1}), Error);
}

using Surfaces = Textures;

TEST_F(Surfaces, XCountsBytesAndTheBoundaryModeDecidesWhatLiesOutside) {
  const auto surface = make_surface(
      device, holding(Words{1, 2, 3, 4, 5, 6}, {.channel = Channel::u32, .width = 3, .height = 2}));
  EXPECT_EQ(run<int>(R"(suld.b.2d.b32.trap {%a}, [%t, {4, 1}]; suld.b.2d.b32.clamp {%b}, [%t, {400, -3}];
                        suld.b.2d.b32.zero {%c}, [%t, {12, 0}]; suld.b.2d.b32.clamp {%e}, [%t, {-4, 2}])",
                     surface),
            (std::vector{5, 3, 0, 4}));
  run(R"(sust.b.2d.v2.b32.trap [%t, {0, 1}], {7, 8}; sust.b.2d.b32.zero [%t, {12, 0}], {9};
         mov.b16 %h0, 0x1234; sust.b.2d.b8.clamp [%t, {99, 0}], {%h0})",
      surface);
  EXPECT_EQ(stored<std::uint32_t>(), (Words{1, 2, 0x3400'0003, 7, 8, 6}));
  expect_finding(kernel_of("suld.b.2d.b32.trap {%a}, [%t, {12, 0}]"), surface, Finding::Kind::out_of_bounds,
                 "it is at (12,0), where x counts bytes, and the surface ends before (12,2)");
  expect_finding(kernel_of("sust.b.2d.b32.zero [%t, {1, 0}], {%a}"), surface, Finding::Kind::misaligned,
                 "x counts bytes, and 1 is not a multiple of 4");
}

TEST_F(Surfaces, HaveSlicesAndLayers) {
  EXPECT_EQ(run("suld.b.3d.b32.trap {%a}, [%t, {4, 2, 1, 0}]",
                make_surface(device, counting({.width = 2, .height = 3, .depth = 2}, 12)))[0],
            11);
  EXPECT_EQ(run("suld.b.a2d.v2.b32.trap {%a, %b}, [%t, {5, 0, 1, 0}]",
                make_surface(device, counting({.width = 2, .height = 2, .faces = 6}, 24))),
            (Floats{22, 23, 0, 0}));
}

TEST_F(Surfaces, AFormattedStoreConvertsAndSaturates) {
  using Bytes = std::vector<std::uint8_t>;
  run("mov.b32 %a, 0f3e4ccccd; mov.b32 %b, 0f40000000; mov.b32 %c, 0fbf800000; sust.p.1d.v4.b32.trap [%t, "
      "{1}], %v",
      make_surface(device, holding(Bytes(8, 9), {.channel = Channel::unorm8, .channels = 4, .width = 2})));
  EXPECT_EQ(stored<std::uint8_t>(), (Bytes{9, 9, 9, 9, 51, 255, 0, 0}));
  run("sust.p.1d.v2.b32.trap [%t, {0}], {-300, 5}",
      make_surface(device, holding(Bytes(2), {.channel = Channel::s8, .channels = 2, .width = 1})));
  EXPECT_EQ(stored<std::uint8_t>(), (Bytes{0x80, 5}));
}

TEST_F(Surfaces, AReductionBySampleTakesItsSignFromTheFormat) {
  const Module module =
      kernel_of("sured.b.add.1d.u32.trap [%t, {0}], 2; sured.p.min.1d.b32.trap [%t, {1}], -1; ret");
  for (const auto& [channel, least] : {std::pair{Channel::u32, 7}, std::pair{Channel::s32, -1}}) {
    const auto surface = make_surface(device, holding(std::vector{1, 7}, {.channel = channel, .width = 2}));
    EXPECT_TRUE(module.kernel().launch({.grid = 5, .block = 40}, surface, Address{}).clean());
    EXPECT_EQ(stored<int>(), (std::vector{401, least}));
  }
}

}  // namespace
}  // namespace ptxemu
