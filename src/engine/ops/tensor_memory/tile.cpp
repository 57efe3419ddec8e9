#include "engine/ops/tensor_memory/tile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/ops/async/async.hpp"

namespace ptxemu::engine {

using semantics::matrix::chunk_bytes;

SharedTile::SharedTile(const TensorIssue& issue, const Cta& owner, std::uint64_t bits_of_descriptor,
                       unsigned bits, std::string_view name)
    : descriptor(semantics::matrix::Descriptor::of_tcgen05(bits_of_descriptor)),
      issue_(issue),
      base_(&owner == &issue.cta ? 0 : address_in_rank(0, owner.place.rank)),
      bits_(bits),
      shared_(owner.storage.shared.data()),
      written_(owner.watch ? owner.watch->areas.shared().written : nullptr) {
  if (const auto defect = semantics::matrix::Descriptor::defect_for_tcgen05(bits_of_descriptor);
      !defect.empty())
    issue.refuse(fmt::format("invalid descriptor of {}", name),
                 fmt::format("it is {:#018x}: {}", bits_of_descriptor, defect));
}

std::uint32_t SharedTile::read_with_care(std::uint32_t address, std::byte* to) {
  if (base_ + address - region_.address >= starts_ && !find(address)) [[unlikely]] {
    std::memset(to, 0, chunk_bytes);
    return 0;
  }
  const std::byte* const host = region_.host + (base_ + address - region_.address);
  if (bits_ == 8) {
    std::memcpy(to, host, chunk_bytes);
  } else {
    std::ranges::copy(semantics::matrix::unpack_chunk(host, bits_, semantics::matrix::place_in_byte(bits_)),
                      to);
  }
  if (!issue_.cta.watch) return 0;
  touched_.add(address);
  return written_ == nullptr || written_->all(host - shared_, std::uint64_t{2} * bits_) ? 0 : gaps_at(host);
}

bool SharedTile::find(std::uint32_t address) {
  const Request request{isa::Space::shared, base_ + address, chunk_bytes};
  const auto found = find_region(issue_.cta, request);
  if (!found) {
    fail_access(issue_.cta, issue_.op, issue_.thread, request);
    return false;
  }
  region_ = *found;
  starts_ = region_.bytes - chunk_bytes + 1;
  plain_starts_ = bits_ == 8 && !issue_.cta.watch ? starts_ : 0;
  return true;
}

std::uint32_t SharedTile::gaps_at(const std::byte* host) const {
  const std::uint32_t packed = written_->gaps(host - shared_, 2 * bits_);
  std::uint32_t gaps = 0;
  for (unsigned index = 0; index < chunk_bytes; ++index)
    gaps |= ((packed >> index * bits_ / 8 | packed >> ((index + 1) * bits_ - 1) / 8) & 1) << index;
  return gaps;
}

void SharedTile::tell() const {
  if (issue_.cta.watch)
    issue_.cta.watch->read_chunks(issue_.op, issue_.thread, base_, touched_, issue_.until);
}

}  // namespace ptxemu::engine
