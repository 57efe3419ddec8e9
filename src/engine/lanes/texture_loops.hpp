// The lookups of a warp in one texture, as vector code.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/lanes/lanes.hpp"
#include "semantics/texture/sampling.hpp"

namespace ptxemu::engine {

// The words of each operand's lanes; null for one that the instruction lacks.
struct Lookups {
  using Words = const std::uint32_t*;

  std::array<Words, 3> at{}, offset{}, along_x{}, along_y{};
  Words layer = nullptr, level = nullptr;
  unsigned gathered = 0;  // The channel that tld4 takes.
  std::uint32_t lanes = 0;
};

// Where the texels are.
class TexelSource {
 public:
  TexelSource() = default;
  TexelSource(const TexelSource&) = delete;
  TexelSource& operator=(const TexelSource&) = delete;

  // Null unless all of those bytes can be read with no further check.
  virtual const std::byte* all_of(std::uint64_t address, std::uint64_t bytes) = 0;
  virtual const std::byte* texel_for(std::uint32_t lane, std::uint64_t address) = 0;

 protected:
  ~TexelSource() = default;
};

struct alignas(64) WarpTexels : std::array<std::array<std::uint32_t, warp_size>, 4> {};  // By channel.

using TextureSampler = void(WarpTexels& results, const semantics::texture::Texture& from,
                            const Lookups& lookups, TexelSource& source);
Variants<TextureSampler> texture_sampler();

}  // namespace ptxemu::engine
