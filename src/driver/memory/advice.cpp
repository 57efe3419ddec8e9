// Advice on managed memory, its prefetches and its discards.

#include <bit>
#include <ranges>

#include "driver/core/devices.hpp"
#include "driver/memory/allocations.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

constexpr std::size_t advised_page = 4096;
constexpr int cpu_ordinal = -1, no_ordinal = -2;

// Of the pages that hold the range. A module's variable has none that is kept.
std::vector<Advice*> advice_on(Address address, std::size_t bytes) {
  Allocation* const allocation = allocation_at(address);
  const AllocationInfo found = device().find(address).value_or(AllocationInfo{});
  const std::size_t offset = std::uint64_t(address) - std::uint64_t(found.address);
  require((allocation ? allocation->kind == Allocation::Kind::managed : found.host) && bytes > 0 &&
          bytes <= found.bytes - offset);
  if (!allocation) return {};
  auto& advice = allocation->advice;
  const auto split = [&](std::size_t at) {
    return advice.try_emplace(at, std::prev(advice.upper_bound(at))->second).first;
  };
  advice.try_emplace(0);
  std::vector<Advice*> all;
  const auto end = split((offset + bytes + advised_page - 1) / advised_page * advised_page);
  for (auto each = split(offset / advised_page * advised_page); each != end; ++each)
    all.push_back(&each->second);
  return all;
}

MemoryLocation location_of(int ordinal) {
  return ordinal == cpu_ordinal ? MemoryLocation{2, 0} : MemoryLocation{1, ordinal};
}

int ordinal_of(MemoryLocation location) {
  return location.is_device() ? location.id : location.type != 0 ? cpu_ordinal : no_ordinal;
}

// What holds for all of the range.
Advice common_advice(Address address, std::size_t bytes) {
  const std::vector<Advice*> all = advice_on(address, bytes);
  Advice common = all.empty() ? Advice{} : *all[0];
  for (const Advice* each : all) {
    common.is_read_mostly &= each->is_read_mostly;
    common.accessors &= each->accessors;
    if (common.preferred != each->preferred) common.preferred = {};
    if (common.prefetched != each->prefetched) common.prefetched = {};
  }
  return common;
}

void answer_for_range(std::span<int> answer, int attribute, const Advice& advice) {
  constexpr int accessed_by = 3;
  const std::array values{int{advice.is_read_mostly},    ordinal_of(advice.preferred), no_ordinal,
                          ordinal_of(advice.prefetched), advice.preferred.type,        advice.preferred.id,
                          advice.prefetched.type,        advice.prefetched.id};
  require(attribute >= 1 && std::size_t(attribute) <= values.size() &&
          (answer.size() == 1 || (attribute == accessed_by && !answer.empty())));
  std::uint32_t accessors = attribute == accessed_by ? advice.accessors : 0;
  for (int& each : answer) {
    each = accessors != 0 ? std::countr_zero(accessors) + cpu_ordinal : values[attribute - 1];
    accessors &= accessors - 1;
  }
}

// It moves nothing, but takes its place in the stream.
void prefetch(Stream& stream, Address address, std::size_t bytes, MemoryLocation location) {
  require_location(location);
  for (Advice* each : advice_on(address, bytes)) each->prefetched = location;
  if (!stream.capture) submit(stream, {}, Nothing{});
}

// What is discarded counts as unwritten.
void discard(Stream& stream, const Caller& caller, Address address, std::size_t bytes) {
  advice_on(address, bytes);
  const Allocation* const allocation = allocation_at(address);
  if (!allocation) return;
  const auto run =
      [memory = allocation->memory,
       range = ByteRange{std::uint64_t(address) - std::uint64_t(allocation->start), bytes}](const Queue&) {
        memory.mark_unwritten(range);
        return Chore::Next::end;
      };
  submit(stream, caller, OwnWork{[=](const Turn& turn) {
           turn.submit({.name = "a discard", .uses = {{MemoryUse::Kind::write, address, bytes}}, .run = run});
         }});
}

// Each of the locations holds from its index on.
template <bool discards, bool prefetches>
Status move_batch(const Address* addresses, const std::size_t* bytes, std::size_t count,
                  const MemoryLocation* locations, const std::size_t* firsts, std::size_t location_count,
                  std::uint64_t flags, Stream* handle) {
  return enter_stream(Act::call, handle, [&](Stream& stream, const Caller& caller) {
    require(addresses && bytes && count > 0 && flags == 0 && !stream.legacy);
    require(!prefetches || (locations && firsts && location_count > 0 && location_count <= count &&
                            firsts[0] == 0 && std::is_sorted(firsts, firsts + location_count)));
    for (std::size_t i = 0; i < count; ++i) {
      if (discards) discard(stream, caller, addresses[i], bytes[i]);
      if (prefetches)
        prefetch(stream, addresses[i], bytes[i],
                 locations[std::upper_bound(firsts, firsts + location_count, i) - firsts - 1]);
    }
  });
}

}  // namespace

PTXEMU_ENTRY Status cuMemAdvise_v2(Address address, std::size_t bytes, int advice, MemoryLocation location) {
  enum { read_mostly = 1, not_read_mostly, preferred, not_preferred, accessed_by, not_accessed_by };
  return enter([&](Context&) {
    require(advice >= read_mostly && advice <= not_accessed_by);
    const bool has_location = advice == preferred || advice >= accessed_by;
    if (has_location) require_location(location);
    const std::uint32_t accessor = has_location ? 1u << (ordinal_of(location) - cpu_ordinal) : 0;
    for (Advice* each : advice_on(address, bytes)) {
      if (advice <= not_read_mostly) each->is_read_mostly = advice == read_mostly;
      if (advice == preferred || advice == not_preferred)
        each->preferred = advice == preferred ? location : MemoryLocation{};
      if (advice >= accessed_by)
        each->accessors = advice == accessed_by ? each->accessors | accessor : each->accessors & ~accessor;
    }
  });
}

PTXEMU_ENTRY Status cuMemAdvise(Address address, std::size_t bytes, int advice, int ordinal) {
  return cuMemAdvise_v2(address, bytes, advice, location_of(ordinal));
}

PTXEMU_ENTRY Status cuMemRangeGetAttributes(int* const* answers, const std::size_t* rooms,
                                            const int* attributes, std::size_t count, Address address,
                                            std::size_t bytes) {
  return query([&](Context&) {
    require(answers && rooms && attributes);
    const Advice advice = common_advice(address, bytes);
    for (std::size_t i = 0; i < count; ++i) {
      require(rooms[i] % sizeof(int) == 0);
      answer_for_range({&out(answers[i]), rooms[i] / sizeof(int)}, attributes[i], advice);
    }
  });
}

PTXEMU_ENTRY Status cuMemRangeGetAttribute(int* answer, std::size_t room, int attribute, Address address,
                                           std::size_t bytes) {
  return cuMemRangeGetAttributes(&answer, &room, &attribute, 1, address, bytes);
}

// No access moves a page, so each lies where it was last prefetched to, or else on the host.
PTXEMU_ENTRY Status cuMemGetLocationInfo(Address address, std::size_t bytes, std::size_t region,
                                         std::size_t sample, MemoryLocation* locations) {
  return query([&] {
    require(locations && region > 0 && region <= bytes && sample <= region);
    require(device_attribute(Attribute::concurrent_managed_access) != 0, Status::not_supported);
    device().find(address) ? void(advice_on(address, bytes))
                           : require(is_host_memory(pointer_to(address), bytes));
    const Allocation* const managed = allocation_at(address);
    for (std::size_t first = 0; first < bytes; first += region) {
      std::map<int, std::size_t> votes;
      for (std::size_t at = first; at < std::min(first + region, bytes);
           at += std::max(sample, advised_page)) {
        const std::size_t offset = managed ? pointer_to(address) + at - pointer_to(managed->start) : 0;
        const MemoryLocation place =
            managed ? std::prev(managed->advice.upper_bound(offset))->second.prefetched : MemoryLocation{};
        ++votes[std::max(ordinal_of(place), cpu_ordinal)];
      }
      *locations++ = location_of(
          std::ranges::max_element(votes, {}, [](const auto& each) { return each.second; })->first);
    }
  });
}

PTXEMU_ENTRY Status cuMemPrefetchAsync_v2(Address address, std::size_t bytes, MemoryLocation location,
                                          unsigned flags, Stream* handle) {
  return enter_stream(Act::call, handle, [&](Stream& stream, const Caller&) {
    require(flags == 0);
    prefetch(stream, address, bytes, location);
  });
}
PTXEMU_EXPORT_PTSZ(cuMemPrefetchAsync_v2);

PTXEMU_ENTRY Status cuMemPrefetchAsync(Address address, std::size_t bytes, int ordinal, Stream* stream) {
  return cuMemPrefetchAsync_v2(address, bytes, location_of(ordinal), 0, stream);
}
PTXEMU_EXPORT_PTSZ(cuMemPrefetchAsync);

PTXEMU_EXPORT_AS(cuMemPrefetchBatchAsync, move_batch<false, true>);
PTXEMU_EXPORT_PTSZ(cuMemPrefetchBatchAsync);
PTXEMU_EXPORT_AS(cuMemDiscardAndPrefetchBatchAsync, move_batch<true, true>);
PTXEMU_EXPORT_PTSZ(cuMemDiscardAndPrefetchBatchAsync);

PTXEMU_ENTRY Status cuMemDiscardBatchAsync(const Address* addresses, const std::size_t* bytes,
                                           std::size_t count, std::uint64_t flags, Stream* stream) {
  return move_batch<true, false>(addresses, bytes, count, nullptr, nullptr, 0, flags, stream);
}
PTXEMU_EXPORT_PTSZ(cuMemDiscardBatchAsync);

// No bytes stand for the whole allocation.
PTXEMU_ENTRY Status cuStreamAttachMemAsync(Stream* handle, Address address, std::size_t bytes,
                                           unsigned attach) {
  constexpr unsigned to_one_stream = 4;
  return enter_stream(Act::call, handle, [&](Stream& stream, const Caller&) {
    require(attach == 1 || attach == 2 || (attach == to_one_stream && !stream.legacy));
    advice_on(address, std::max<std::size_t>(bytes, 1));
    require(bytes == 0 || bytes == device().find(address).value().bytes);
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamAttachMemAsync);

}  // namespace ptxemu::driver
