// Stands in for libFuzzer: runs an entry point on each file of the folders named, and on seeded variants.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <random>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace {

constexpr int variants = 200;

void run_with_variants(const std::vector<std::uint8_t>& input) {
  LLVMFuzzerTestOneInput(input.data(), input.size());
  std::mt19937 random(input.size());
  for (int i = 0; i < variants && !input.empty(); ++i) {
    // Each has an allocation of its own size, so that a sanitizer sees a read past its end.
    const auto size = static_cast<std::ptrdiff_t>(i % 4 == 0 ? 1 + random() % input.size() : input.size());
    std::vector<std::uint8_t> variant(input.begin(), input.begin() + size);
    const std::uint8_t other = input[random() % input.size()];
    variant[random() % variant.size()] = other;
    LLVMFuzzerTestOneInput(variant.data(), variant.size());
  }
}

}  // namespace

int main(int argc, char** argv) {
  int files = 0;
  for (int i = 1; i < argc; ++i) {
    for (const auto& entry : std::filesystem::directory_iterator(argv[i])) {
      if (!entry.is_regular_file()) continue;
      std::cout << entry.path() << '\n' << std::flush;
      std::ifstream file(entry.path(), std::ios::binary);
      run_with_variants({std::istreambuf_iterator<char>(file), {}});
      ++files;
    }
  }
  return files > 0 ? 0 : 1;
}
