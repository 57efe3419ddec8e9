#include "semantics/atomic.hpp"

#include <gtest/gtest.h>

#include <array>

namespace ptxemu::semantics {
namespace {

AtomicFunction function_of(const char* spelling) {
  const isa::Operation operation(spelling);
  return atomic_function(operation, operation.type(), operation.space() == isa::Space::shared);
}

struct Update {
  const char* spelling;
  std::uint64_t old;
  std::uint64_t b;
  std::uint64_t stored;
};

TEST(Atomic, EachOperationStoresWhatTheManualSays) {
  constexpr auto updates = std::to_array<Update>({
      {"atom.add.s32", 0xffff'ffff, 0xffff'ffff, 0xffff'fffe},
      {"red.add.u64", 0xffff'ffff, 1, 0x1'0000'0000},
      {"atom.min.s32", 1, 0x8000'0000, 0x8000'0000},
      {"atom.min.u32", 1, 0x8000'0000, 1},
      {"atom.max.s64", 1, 0x8000'0000'0000'0000, 1},
      {"atom.and.b32", 0b1100, 0b1010, 0b1000},
      {"atom.or.b64", 0b1100, 0b1010, 0b1110},
      {"atom.xor.b32", 0b1100, 0b1010, 0b0110},
      {"atom.exch.b32", 1, 0x7'0000'0002, 2},
      {"atom.inc.u32", 4, 5, 5},
      {"atom.inc.u32", 5, 5, 0},
      {"atom.dec.u32", 5, 5, 4},
      {"atom.dec.u32", 0, 5, 5},
      {"atom.dec.u32", 6, 5, 5},
      {"atom.global.add.f32", 0x3f80'0000, 0x4000'0000, 0x4040'0000},
      {"atom.global.add.f32", 1, 1, 0},
      {"atom.global.add.f32", 0x8080'0001, 0x0080'0000, 0x8000'0000},
      {"atom.shared.add.f32", 1, 1, 2},
      {"atom.global.add.f64", 1, 1, 2},
      {"atom.add.noftz.f16", 1, 1, 2},
      {"atom.add.noftz.bf16x2", 0x3f80'0001, 0x4000'0001, 0x4040'0002},
      {"red.min.noftz.v2.f16", 0x7e00, 0xbc00, 0xbc00},
      {"red.max.noftz.v2.f16x2", 0x3c00'8000, 0x4000'0000, 0x4000'0000},
  });
  for (const Update& update : updates) {
    const AtomicFunction function = function_of(update.spelling);
    ASSERT_NE(function, nullptr) << update.spelling;
    EXPECT_EQ(function(update.old, update.b, 0), update.stored) << update.spelling;
  }
}

TEST(Atomic, CasComparesOnlyTheWidthOfItsType) {
  EXPECT_EQ(function_of("atom.cas.b16")(0x1234, 0xffff'1234, 0x5'6789), 0x6789U);
  EXPECT_EQ(function_of("atom.cas.b32")(0x1234, 0xffff'1234, 0x5'6789), 0x1234U);
}

TEST(Atomic, AnOperationThatTheTypeLacksHasNoFunction) {
  for (const char* spelling : {"atom.min.f32", "atom.inc.u64", "atom.xor.f16", "atom.mul.u32"}) {
    EXPECT_EQ(function_of(spelling), nullptr) << spelling;
  }
}

}  // namespace
}  // namespace ptxemu::semantics
