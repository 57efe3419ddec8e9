// A tile that tcgen05 reads from the shared memory of a CTA, by its descriptor.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "engine/ops/tensor_memory/tensor_memory.hpp"
#include "engine/watch/chunks.hpp"
#include "semantics/matrix/descriptor.hpp"

namespace ptxemu::engine {

class SharedTile {
 public:
  // `bits` is 4 or 6 if its chunks are padded, and else 8. Throws Fault unless the descriptor is valid.
  SharedTile(const TensorIssue& issue, const Cta& owner, std::uint64_t bits_of_descriptor, unsigned bits,
             std::string_view name);

  // Copies a chunk, with a byte for each element of a padded one. If there is an observer, it gives a bit for
  // each byte that nothing has written.
  std::uint32_t read(std::uint32_t address, std::byte* to) {
    address %= ChunkSet::reach;
    const std::uint64_t offset = base_ + address - region_.address;
    if (offset >= plain_starts_) return read_with_care(address, to);
    std::memcpy(to, region_.host + offset, semantics::matrix::chunk_bytes);
    return 0;
  }
  // The same for those of 8 lines. It gives a bit for each line.
  using Band = std::array<std::uint32_t, semantics::matrix::lines_per_register>;
  std::uint32_t read(const Band& addresses, std::byte* to) {
    using semantics::matrix::chunk_bytes;
    // In locals, since the compiler must assume that each copy changes the members.
    const std::uint64_t shift = base_ - region_.address, starts = plain_starts_;
    const std::byte* const host = region_.host;
    std::uint32_t gaps = 0;
#pragma GCC unroll 8
    for (std::size_t line = 0; line < addresses.size(); ++line) {
      const std::uint32_t address = addresses[line] % ChunkSet::reach;
      if (const std::uint64_t offset = shift + address; offset < starts) [[likely]] {
        std::memcpy(to + line * chunk_bytes, host + offset, chunk_bytes);
      } else if (read_with_care(address, to + line * chunk_bytes) != 0) {
        gaps |= 1U << line;
      }
    }
    return gaps;
  }
  // Tells the observers of all that has been read.
  void tell() const;

  const semantics::matrix::Descriptor descriptor;

 private:
  std::uint32_t read_with_care(std::uint32_t address, std::byte* to);
  // Takes the variable that holds the chunk. If none does, it throws Fault, unless the user allows that.
  bool find(std::uint32_t address);
  std::uint32_t gaps_at(const std::byte* host) const;

  const TensorIssue& issue_;
  const std::uint64_t base_;  // The address of the owner's first byte.
  const unsigned bits_;
  const std::byte* const shared_;
  const memory::Written* const written_;
  Region region_;
  std::uint64_t starts_ = 0;        // How many addresses from the region's first on leave room for a chunk.
  std::uint64_t plain_starts_ = 0;  // The same, or 0 if a chunk needs more than a copy.
  ChunkSet touched_;
};

}  // namespace ptxemu::engine
