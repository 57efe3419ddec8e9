// Stands in for libFuzzer: runs an entry point on each file of the folders named, and on seeded variants.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <random>
#include <vector>

extern "C" {
int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);
[[gnu::weak]] std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                                  unsigned seed);

// Changes one byte into another of the input, and now and then cuts it short.
std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t /*max_size*/) {
  static std::mt19937 random;
  const std::uint8_t other = data[random() % size];
  data[random() % size] = other;
  return random() % 4 == 0 ? 1 + random() % size : size;
}
}

namespace {

constexpr unsigned variants = 40;
constexpr std::size_t room_to_grow = 4096;

void run_with_variants(const std::vector<std::uint8_t>& input) {
  LLVMFuzzerTestOneInput(input.data(), input.size());
  for (unsigned seed = 0; seed < variants && !input.empty(); ++seed) {
    std::vector<std::uint8_t> variant = input;
    variant.resize(input.size() + room_to_grow);
    variant.resize(
        LLVMFuzzerCustomMutator != nullptr
            ? LLVMFuzzerCustomMutator(variant.data(), input.size(), variant.size(), seed + input.size())
            : LLVMFuzzerMutate(variant.data(), input.size(), variant.size()));
    variant.shrink_to_fit();  // So that a sanitizer sees a read past its end.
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
