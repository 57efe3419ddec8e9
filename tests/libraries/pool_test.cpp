#include "libraries/in_library.hpp"

namespace ptxemu::driver {
namespace {

// The structures of NVTX's memory extension, as words.
class NvtxPool : public InLibrary {
 protected:
  using Words = std::vector<std::uint64_t>;
  static constexpr std::uint64_t of_addresses = std::uint64_t{1} << 32;

  static std::uint64_t word(const Words& words) { return reinterpret_cast<std::uintptr_t>(words.data()); }

  void SetUp() override {
    InLibrary::SetUp();
    const Words segment{1, functions.size(), reinterpret_cast<std::uintptr_t>(functions.data())};
    ASSERT_EQ(
        library("InitializeInjectionNvtxExtension", Words{std::uint64_t{1} << 32, 1, word(segment)}.data()),
        1);
    slab = upload(Ints(64));
    const Words whole{256, std::uint64_t(slab)};
    heap = functions[0](nullptr, Words{0, of_addresses | 1, 16, word(whole)}.data());
    const Words part{16, std::uint64_t(slab + 64)};
    functions[3](nullptr,
                 Words{of_addresses, reinterpret_cast<std::uintptr_t>(heap), 1, 16, word(part), 0}.data());
  }

  std::string errors_with(unsigned threads) const {
    return errors_of([&] { EXPECT_OK(launch(affine, threads, nullptr, slab + 64, 1, 1)); });
  }

  std::array<const void* (*)(void*, const void*), 63> functions{};
  Address slab{};
  const void* heap = nullptr;
};

TEST_F(NvtxPool, KernelsMayTouchOnlyItsLiveParts) {
  EXPECT_EQ(errors_with(4), "");
  EXPECT_HOLDS(errors_with(5), "the address is 16 bytes from the start of the part at");
  const Words larger{20, std::uint64_t(slab + 64)}, start{std::uint64_t(slab + 64)};
  functions[4](nullptr, Words{of_addresses, 1, 16, word(larger)}.data());
  EXPECT_EQ(errors_with(5), "");
  functions[5](nullptr, Words{of_addresses, 1, 8, word(start)}.data());
  EXPECT_HOLDS(errors_with(1), "use after free: read of 4 bytes");
  functions[1](nullptr, heap);
}

}  // namespace
}  // namespace ptxemu::driver
