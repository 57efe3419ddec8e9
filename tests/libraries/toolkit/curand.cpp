// Stands for NVIDIA's cuRAND. Its one generator, of kind 201, counts up from its offset.
#include <cstddef>
#include <cstdint>

namespace {
std::uint64_t next = 0;
}  // namespace

#pragma GCC visibility push(default)
extern "C" {
int curandCreateGeneratorHost(void** generator, int kind) {
  *generator = &next;
  return kind == 201 ? 0 : 103;
}
int curandSetGeneratorOffset(std::uint64_t* generator, std::uint64_t offset) {
  *generator = offset;
  return 0;
}
int curandGenerate(std::uint64_t* generator, std::uint32_t* to, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) to[index] = static_cast<std::uint32_t>((*generator)++);
  return count % 2 == 0 ? 0 : 105;
}
int curandGetScrambleConstants32(const std::uint32_t** table) {
  static const std::uint32_t constant = 77;
  *table = &constant;
  return 0;
}
}
#pragma GCC visibility pop
