#include "engine/access/locate.hpp"

#include <algorithm>

#include "memory/windows.hpp"

namespace ptxemu::engine {
namespace {

using isa::Space;

// The last one that begins at or below the address.
template <class Objects, class Projection>
auto* at_or_below(const Objects& objects, std::uint64_t address, Projection address_of) {
  const auto next = std::ranges::upper_bound(objects, address, {}, address_of);
  return next != objects.begin() ? &*std::prev(next) : nullptr;
}

Region region_in(const Cta& cta, const Resolved& at, const std::vector<lower::Extent>& extents,
                 const std::byte* storage, std::uint64_t thread_stride = 0, std::uint32_t copy_shift = 0) {
  const lower::Extent* extent = extent_at(extents, at.address);
  if (extent == nullptr) return {};
  return {extent->address, extent_bytes(cta, at.space, *extent),
          const_cast<std::byte*>(storage) + extent->offset, thread_stride, copy_shift};
}

Region candidate_region(const Cta& cta, const Resolved& at, const Request& request) {
  const Launch& launch = *cta.launch;
  const lower::Storage& storage = launch.code.program.storage;
  const bool reads = request.intent == Intent::read;
  switch (at.space) {
    case Space::shared:
      if (at.owner == nullptr || at.owner->finished()) return {};
      return region_in(cta, at, storage.shared, at.owner->storage.shared.data(),
                       cta.geometry->ctas > 1 ? cta.storage.shared_bytes : 0, cta.geometry->cta_shift);
    case Space::local:
      return region_in(cta, at, storage.local, cta.storage.local.data(), cta.storage.local_stride);
    case Space::param:
      return reads ? region_in(cta, at, storage.parameters, launch.parameters.data()) : Region{};
    case Space::constant: {
      const Constant* constant =
          reads ? at_or_below(launch.constants, at.address, &Constant::address) : nullptr;
      return constant != nullptr
                 ? Region{constant->address, constant->allocation->bytes, constant->allocation->host}
                 : Region{};
    }
    default: {
      const memory::Allocation* allocation = launch.memory.find(at.address, request.bytes);
      return allocation != nullptr && launch.memory.may_use(*allocation, !reads)
                 ? Region{allocation->address, allocation->bytes, allocation->host}
                 : Region{};
    }
  }
}

// Null unless the request lies within one object.
std::byte* find_bytes(const Cta& cta, std::uint32_t thread, const Request& request) {
  if (const auto region = find_region(cta, request))
    return region->host + region->copy_offset(thread) + (request.address - region->address);
  if (resolve(cta, request.space, request.address).space != Space::global) return nullptr;
  return cta.launch->memory.heap().find(request.address, request.bytes);
}

// Null unless the access may overhang, and leaves the bytes past the object's end as they are.
std::byte* find_overhanging_bytes(const Cta& cta, const Op& op, std::uint32_t thread,
                                  const Request& request) {
  const Request part = part_within_object(cta, op, request);
  if (part.bytes == 0) return nullptr;
  if (op.step->effects().compares) {
    const std::uint64_t changes =
        cta.registers.get(op.sources[1], thread) ^ cta.registers.get(op.sources[2], thread);
    if (changes << (64 - 8 * request.bytes) >> (64 - 8 * (request.bytes - part.bytes)) != 0) return nullptr;
  }
  return find_bytes(cta, thread, part);
}

}  // namespace

const lower::Extent* extent_at(const std::vector<lower::Extent>& extents, std::uint64_t address) {
  return at_or_below(extents, address, &lower::Extent::address);
}

Resolved resolve(const Cta& cta, Space space, std::uint64_t address) {
  const unsigned bits = cta.launch->module().address_bits;
  // Kernel parameters lie within the global window.
  if (space == Space::generic ||
      (space == Space::global && memory::space_of(address, bits) == Space::param)) {
    space = memory::space_of(address, bits);
    address -= memory::window(space, bits);
  }
  if (space == Space::param && address < memory::first_param_address) space = Space::local;
  if (space != Space::shared) return {space, address};
  const std::uint64_t tag = address >> memory::shared_offset_bits, rank = tag - memory::first_rank_tag;
  const Cta* owner = tag == 0                          ? &cta
                     : rank < cta.place.cluster.size() ? cta.place.cluster[rank].get()
                                                       : nullptr;
  return {space, owner != nullptr ? address - (tag << memory::shared_offset_bits) : address, owner};
}

std::uint64_t extent_bytes(const Cta& cta, Space space, const lower::Extent& extent) {
  const Launch& launch = *cta.launch;
  const lower::Storage& storage = launch.code.program.storage;
  if (space == Space::shared && &extent == &storage.shared.back()) return launch.config.shared;
  if (space == Space::local && &extent == &storage.local.back())
    return storage.stack_bytes(launch.stack_bytes);
  return extent.bytes;
}

std::optional<Region> find_region(const Cta& cta, const Request& request) {
  const Resolved at = resolve(cta, request.space, request.address);
  Region region = candidate_region(cta, at, request);
  if (region.host == nullptr || request.bytes > region.bytes ||
      at.address - region.address > region.bytes - request.bytes) {
    return std::nullopt;
  }
  region.address += request.address - at.address;
  return region;
}

bool refill_cache(Cta& cta, const Op& op, const Request& request) {
  ++cta.cache.lookups;
  // Another CTA of the cluster can exit, and its memory goes with it.
  const Resolved at = resolve(cta, request.space, request.address);
  if (at.space == Space::shared && at.owner != &cta) return false;
  const auto region = find_region(cta, request);
  if (!region) return false;
  cached_region(cta, op, request.intent) = {*region, request.space};
  if (region->address == 0)
    cta.cache.rows[op.cache / 2].region = UINT64_MAX;  // It may pass for the empty one.
  return true;
}

Request part_within_object(const Cta& cta, const Op& op, Request request) {
  if (!op.step->access.may_overhang || request.address % request.alignment != 0) request.bytes = 0;
  while (request.bytes != 0 && find_bytes(cta, 0, request) == nullptr) --request.bytes;
  return request;
}

std::byte* locate_uncached(Cta& cta, const Op& op, std::uint32_t thread, const Request& request) {
  const Region& region = cached_region(cta, op, request.intent).region;
  std::byte* host = refill_cache(cta, op, request)
                        ? region.host + region.copy_offset(thread) + (request.address - region.address)
                        : find_bytes(cta, thread, request);
  if (host == nullptr) host = find_overhanging_bytes(cta, op, thread, request);
  if (host == nullptr) host = fail_access(cta, op, thread, request);
  if (request.address % request.alignment != 0) fail_alignment(cta, op, thread, request);
  return host;
}

}  // namespace ptxemu::engine
