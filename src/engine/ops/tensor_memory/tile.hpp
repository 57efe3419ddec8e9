// A tile that tcgen05 reads from the shared memory of a CTA, by its descriptor.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "engine/ops/tensor_memory/tensor_memory.hpp"
#include "semantics/matrix/descriptor.hpp"

namespace ptxemu::engine {

class SharedTile {
 public:
  struct Piece {
    semantics::matrix::Chunk bytes;
    std::uint32_t gaps = 0;  // A bit for each of them that nothing has written, if there is an observer.
  };

  // `bits` is 4 or 6 if its chunks are padded, and else 8. Throws Fault unless the descriptor is valid.
  SharedTile(const TensorIssue& issue, const Cta& owner, std::uint64_t bits_of_descriptor, unsigned bits,
             std::string_view name);

  // With a byte for each element of a padded one.
  Piece read(std::uint32_t address) {
    using semantics::matrix::chunk_bytes;
    address %= reach;
    const std::uint64_t offset = base_ + address - region_.address;
    if (offset >= starts_ && !find(address)) [[unlikely]]
      return {};
    const std::byte* const host = region_.host + (base_ + address - region_.address);
    Piece piece;
    std::memcpy(piece.bytes.data(), host, chunk_bytes);
    if (bits_ != 8)
      piece.bytes = semantics::matrix::unpack_chunk(host, bits_, semantics::matrix::place_in_byte(bits_));
    if (!issue_.cta.watch) return piece;
    touched_[address / chunk_bytes / 32] |= 1U << address / chunk_bytes % 32;
    if (written_ != nullptr && !written_->all(host - shared_, std::uint64_t{2} * bits_))
      piece.gaps = gaps_at(host);
    return piece;
  }
  // Tells the observers of all that has been read.
  void tell() const;

  const semantics::matrix::Descriptor descriptor;

 private:
  static constexpr std::uint32_t reach = 256 << 10;

  // Takes the variable that holds the chunk. If none does, it throws Fault, unless the user allows that.
  bool find(std::uint32_t address);
  std::uint32_t gaps_at(const std::byte* host) const;

  const TensorIssue& issue_;
  const std::uint64_t base_;  // The address of the owner's first byte.
  const unsigned bits_;
  const std::byte* const shared_;
  const memory::Written* const written_;
  Region region_;
  std::uint64_t starts_ = 0;  // How many addresses from the region's first on leave room for a chunk.
  std::array<std::uint32_t, reach / semantics::matrix::chunk_bytes / 32> touched_{};
};

}  // namespace ptxemu::engine
