// The words for a bad access: which object it was meant for, and how it missed.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "engine/access/locate.hpp"
#include "engine/run/finding_log.hpp"
#include "engine/state/fault.hpp"
#include "engine/watch/watch.hpp"
#include "memory/windows.hpp"
#include "report/text.hpp"

namespace ptxemu::engine {
namespace {

constexpr std::uint64_t most_stray_bytes = 1024;

struct Object {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::string description;  // "`x` (12 bytes, argument 0)"
  HostSite origin;
  bool freed = false;
};

std::string quoted_name(const std::string& name) { return fmt::format("`{}`", demangle(name)); }

// ", argument 0" if the kernel was given a pointer into the allocation.
std::string as_argument(const Launch& launch, const memory::Allocation& allocation) {
  const auto& parameters = launch.code.program.storage.parameters;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].bytes != launch.module().address_bits / 8) continue;
    std::uint64_t pointer = 0;
    std::memcpy(&pointer, &launch.parameters[parameters[index].offset], parameters[index].bytes);
    if (allocation.holds(pointer, 0)) return fmt::format(", argument {}", index);
  }
  return {};
}

std::optional<Object> nearest_allocation(const Launch& launch, std::uint64_t address) {
  const auto allocation = launch.memory.nearest(address);
  if (!allocation) return std::nullopt;
  const char* const kind = allocation->kind == memory::Allocation::Kind::heap ? "the malloc block"
                           : allocation->kind == memory::Allocation::Kind::managed
                               ? "the pinned or managed memory"
                           : allocation->kind == memory::Allocation::Kind::host ? "the host memory"
                                                                                : "the allocation";
  const std::string name = allocation->name.empty() ? fmt::format("{} at {:#x}", kind, allocation->address)
                                                    : quoted_name(allocation->name);
  return Object{
      allocation->address, allocation->bytes,
      fmt::format("{} ({}{})", name, counted(allocation->bytes, "byte"), as_argument(launch, *allocation)),
      allocation->origin, allocation->freed()};
}

std::vector<Object> objects_of(const Cta& cta, isa::Space space) {
  std::vector<Object> objects;
  const auto add = [&](std::uint64_t address, std::uint64_t bytes, const std::string& name) {
    objects.push_back({address, bytes,
                       fmt::format("{} ({} of {} memory)", name, counted(bytes, "byte"), isa::name(space))});
  };
  if (space == isa::Space::constant) {
    for (const auto& [address, allocation] : cta.launch->constants)
      add(address, allocation->bytes, quoted_name(allocation->name));
    return objects;
  }
  const lower::Storage& storage = cta.launch->code.program.storage;
  const auto& extents = space == isa::Space::shared  ? storage.shared
                        : space == isa::Space::local ? storage.local
                                                     : storage.parameters;
  for (const lower::Extent& extent : extents) {
    const std::uint64_t bytes = extent_bytes(cta, space, extent);
    if (extent.variable != nullptr) {
      add(extent.address, bytes,
          (extent.variable->is_dynamic_shared() ? "the launch's dynamic " : "") + lower::name_of(extent));
    } else if (bytes != 0) {
      add(extent.address, bytes,
          space == isa::Space::local   ? "the stack"
          : &extent == &extents.back() ? "the launch's dynamic part"
                                       : "an unnamed part");
    }
  }
  return objects;
}

std::optional<Object> nearest_object(const Cta& cta, const Resolved& at) {
  if (at.space == isa::Space::global) return nearest_allocation(*cta.launch, at.address);
  const std::vector<Object> objects = objects_of(cta, at.space);
  if (objects.empty()) return std::nullopt;
  return std::ranges::min(objects, {}, [&](const Object& object) {
    return at.address < object.address ? object.address - at.address
                                       : at.address - std::min(at.address, object.address + object.bytes);
  });
}

std::string how_it_missed(const Object& object, std::uint64_t address, std::uint64_t bytes) {
  const std::uint64_t end = object.address + object.bytes;
  if (address < object.address) {
    return fmt::format("the address is {} before {}", counted(object.address - address, "byte"),
                       object.description);
  }
  if (address == end) return "the address is just past the end of " + object.description;
  if (address > end)
    return fmt::format("the address is {} past the end of {}", counted(address - end, "byte"),
                       object.description);
  const std::string inside =
      fmt::format("the address is {} into {}", counted(address - object.address, "byte"), object.description);
  return bytes > end - address ? fmt::format("{}, and the access ends {} past it", inside,
                                             counted(bytes - (end - address), "byte"))
                               : inside;
}

std::string what_happened(std::string_view defect, const Request& request) {
  const char* const verb = request.intent == Intent::read    ? "read"
                           : request.intent == Intent::write ? "write"
                                                             : "atomic update";
  return fmt::format("{} {} of {}", defect, verb, counted(request.bytes, "byte"));
}

std::string nowhere(const Launch& launch, const Resolved& at) {
  const auto signed_address = static_cast<std::int64_t>(at.address);
  if (at.space != isa::Space::global)
    return fmt::format("the kernel has no {} memory at {:#x}", isa::name(at.space), at.address);
  if (launch.memory.is_of_another_device(at.address))
    return fmt::format("the address {:#x} is in the memory of another device", at.address);
  if (at.address == 0) return "the address is a null pointer";
  if (signed_address > -(1 << 20) && signed_address < 1 << 20)
    return fmt::format("the address is a null pointer {:+}", signed_address);
  const bool looks_like_host = at.address >> 32 != 0 && at.address < address_map::host.end;
  return fmt::format("the address {:#x} is near no allocation{}", at.address,
                     looks_like_host ? ", and looks like a pointer to the host's memory" : "");
}

// Why the device may not make an access that is within bounds. None if it is not.
std::optional<std::string> lack_of_right(const Launch& launch, const Resolved& at, const Request& request) {
  const memory::Allocation* const found =
      at.space == isa::Space::global ? launch.memory.find(at.address, request.bytes) : nullptr;
  if (found == nullptr) return std::nullopt;
  const unsigned own = launch.memory.number;
  if (launch.memory.may_use(*found, false)) return fmt::format("device {} may only read that memory", own);
  if (found->rights)
    return fmt::format("device {} has been given no access to that memory, or it has been freed", own);
  return fmt::format("that memory is on device {}, and device {} has no peer access to it", found->owner,
                     own);
}

Finding describe_bad_access(const Cta& cta, const Op& op, std::uint32_t thread, const Request& request) {
  const Resolved at = resolve(cta, request.space, request.address);
  const auto object = nearest_object(cta, at);
  const bool is_stale = object && object->freed && at.address - object->address < object->bytes;
  const auto lack = lack_of_right(*cta.launch, at, request);
  Finding finding = is_stale ? make_finding(cta, op, thread, Finding::Kind::use_after_free,
                                            what_happened("use after free:", request))
                             : make_finding(cta, op, thread, Finding::Kind::out_of_bounds,
                                            what_happened(lack ? "forbidden" : "out-of-bounds", request));
  std::vector<std::string>& notes = finding.notes;
  notes.push_back(object ? how_it_missed(*object, at.address, request.bytes) : nowhere(*cta.launch, at));
  if (lack) notes.push_back(*lack);
  if (object) note_allocation(notes, object->origin);
  if (at.space == isa::Space::shared && at.owner != nullptr && at.owner->finished()) {
    notes.push_back(
        fmt::format("it belongs to block {}, which has exited", to_text(at.owner->place.position)));
  } else if (request.intent != Intent::read &&
             (at.space == isa::Space::constant || at.space == isa::Space::param)) {
    notes.push_back(fmt::format("a kernel cannot write {} memory", isa::name(at.space)));
  } else if (object && object->freed) {
    notes.emplace_back("it has been freed");
  }
  return finding;
}

// A GPU maps memory in large pages, so it does not notice a read that strays only a little.
bool is_harmless(const Cta& cta, const Request& request) {
  constexpr std::uint64_t reach = 64 << 10;
  if (request.intent != Intent::read || request.bytes > most_stray_bytes) return false;
  const Resolved at = resolve(cta, request.space, request.address);
  if (at.space == isa::Space::shared && at.owner != &cta) return at.address + reach > UINT32_MAX;
  const auto object = nearest_object(cta, at);
  return object && !lack_of_right(*cta.launch, at, request) && !object->freed &&
         at.address - (object->address - reach) < object->bytes + 2 * reach;
}

}  // namespace

std::byte* fail_access(const Cta& cta, const Op& op, std::uint32_t thread, const Request& request) {
  alignas(64) static constinit std::array<std::byte, most_stray_bytes> zeros{};
  const auto describe = [&] { return describe_bad_access(cta, op, thread, request); };
  if (!is_harmless(cta, request) || !cta.launch->log->allows(Finding::Kind::out_of_bounds, op, op, describe))
    throw Fault{describe()};
  notify(cta, &CtaObserver::load_astray, op, thread);
  return zeros.data();
}

void fail_alignment(const Cta& cta, const Op& op, std::uint32_t thread, const Request& request) {
  const Resolved at = resolve(cta, request.space, request.address);
  std::vector<std::string> notes{
      fmt::format("the address {:#x} is not a multiple of {}", request.address, request.alignment)};
  if (const auto object = nearest_object(cta, at))
    notes.push_back(how_it_missed(*object, at.address, request.bytes));
  fail(cta, op, thread, Finding::Kind::misaligned, what_happened("misaligned", request), std::move(notes));
}

}  // namespace ptxemu::engine
