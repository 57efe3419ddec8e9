#include "memory/arena.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace ptxemu::memory {
namespace {

constexpr address_map::Range range{1 << 20, 2 << 20, 64 << 10};
constexpr std::uint64_t block = 256;

std::vector<std::uint64_t> fill_up(Arena& arena) {
  std::vector<std::uint64_t> addresses;
  while (const auto address = arena.place(block, block))
    addresses.push_back(arena.add({.address = *address, .bytes = block}).address);
  return addresses;
}

TEST(Arena, KeepsNeighboursFarApartWhileItCanAndNeverLetsThemTouch) {
  Arena arena(range);
  std::vector<std::uint64_t> addresses = fill_up(arena);
  ASSERT_GT(addresses.size(), (range.end - range.first) / (3 * block));
  for (std::size_t index = 1; index < 16; ++index)
    EXPECT_EQ(addresses[index] - addresses[index - 1], block + range.gap);
  std::ranges::sort(addresses);
  EXPECT_GE(addresses.front(), range.first);
  EXPECT_LE(addresses.back() + block, range.end);
  EXPECT_EQ(std::ranges::adjacent_find(addresses, [](auto one, auto next) { return next <= one + block; }),
            addresses.end());
}

TEST(Arena, HasRoomAgainForWhatWasFreed) {
  Arena arena(range);
  for (const std::uint64_t address : fill_up(arena)) arena.free(address);
  EXPECT_EQ(arena.place(range.end - range.first, block), range.first);
}

}  // namespace
}  // namespace ptxemu::memory
