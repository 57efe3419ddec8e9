#include "lower/variables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>
#include <set>

#include "memory/windows.hpp"
#include "report/text.hpp"

namespace ptxemu::lower {
namespace {

using isa::Space;
using memory::align_up;

constexpr std::uint64_t widest_gap = 256 << 10;
constexpr std::uint64_t usual_alignment = 1024;  // Enough for any swizzled tile.
constexpr std::uint64_t first_local_address = 1 << 20;
constexpr std::uint64_t most_dynamic_shared = 228 << 10;
constexpr std::uint64_t descriptor_reach = 256 << 10;  // The shared addresses that a matrix descriptor holds.
constexpr std::uint64_t storage_alignment = 32;        // Of the widest access.
constexpr std::uint64_t least_frame = 16;              // A return address, on a GPU.

// The variables that one function names, and whether each is only ever read or written as a whole.
std::map<std::uint32_t, bool> named_variables(const validate::Module& module,
                                              const validate::Function& function) {
  std::map<std::uint32_t, bool> named;
  const auto note = [&](const validate::Value& value, bool as_whole) {
    if (value.kind == validate::Value::Kind::variable)
      named.emplace(value.index, true).first->second &= as_whole;
  };
  for (const auto* formals : {&function.results, &function.parameters}) {
    for (const auto& formal : *formals) note(formal, true);
  }
  for (const auto& instruction : function.body) {
    const isa::Operation& operation = *instruction.operation;
    const bool is_scalar =
        std::ranges::all_of(instruction.operands, [](const auto& o) { return o.values.size() == 1; });
    for (const auto& operand : instruction.operands) {
      for (const auto& value : operand.values) {
        if (value.kind != validate::Value::Kind::variable) continue;
        const std::uint64_t bytes = module.variables[value.index].bytes, moved = isa::bytes(operation.type());
        const bool fits = operation.is(isa::Family::load)
                              ? moved <= bytes
                              : operation.is(isa::Family::store) && moved == bytes;
        note(value,
             operand.kind == validate::Operand::Kind::list ||
                 (operand.kind == validate::Operand::Kind::address && is_scalar && value.bits == 0 && fits));
      }
    }
  }
  return named;
}

class Placer {
 public:
  Placer(const validate::Module& module, const Placement& placement)
      : module_(module), placement_(placement) {}

  Variables place(const CallGraph& calls) && {
    place_parameters(module_.functions[calls.families()[0].functions[0]]);
    // A function's local storage follows that of its callers, and may overlap that of all others.
    std::vector<std::uint64_t> ends;
    for (const auto& family : calls.families()) {
      local_end_ = 0;
      for (const std::size_t caller : family.callers) local_end_ = std::max(local_end_, ends[caller]);
      for (const std::uint32_t function : family.functions) place_function(function, family.recursive);
      ends.push_back(local_end_);
    }
    local_end_ = std::ranges::max(ends);
    for (const std::uint32_t variable : module_locals_) add_local(variable);
    finish_local();
    finish_shared();
    return std::move(placed_);
  }

 private:
  void place_parameters(const validate::Function& kernel) {
    Storage& storage = placed_.storage;
    for (const auto& parameter : kernel.parameters) {
      const validate::Variable& variable = module_.variables[parameter.index];
      const std::uint64_t offset = align_up(storage.parameter_bytes, variable.alignment);
      storage.parameters.push_back({.bytes = variable.bytes, .offset = offset, .variable = &variable});
      storage.parameter_bytes = offset + variable.bytes;
    }
    spread(storage.parameters, memory::first_param_address, memory::window_bytes);
    // An access may rely on the alignment that a parameter has in the block.
    for (Extent& extent : storage.parameters) extent.address += extent.offset % storage_alignment;
    settle(storage.parameters, Space::param);
  }

  void place_function(std::uint32_t index, bool recursive) {
    const validate::Function& function = module_.functions[index];
    for (const auto& instruction : function.body) {
      using enum isa::Family;
      const isa::Family family = instruction.operation->effects.family;
      placed_.storage.has_stack |=
          family == stack_allocate || family == stack_save || family == stack_restore;
      uses_descriptors_ |= family == warpgroup_product || family == tensor_product || family == tensor_fill;
      placed_.storage.has_ranked_addresses |= instruction.operation->has("cta_group::2");
    }
    placed_.storage.has_stack |= recursive;
    std::uint64_t frame = 0, counted = least_frame;
    for (const auto& [id, as_whole] : named_variables(module_, function)) {
      const validate::Variable& variable = module_.variables[id];
      if (placed_.homes.contains(id)) continue;
      if (variable.space == Space::shared) {
        shared_.insert(id);
      } else if (variable.space != Space::local && variable.space != Space::param) {
        placed_.homes[id] = {.space = variable.space, .address = placement_.variables[id]};
        if (variable.space == Space::constant) placed_.storage.const_bytes += variable.bytes;
      } else if (!variable.function) {
        module_locals_.insert(id);
      } else if (variable.space == Space::param && as_whole && fits_slot(variable.bytes)) {
        placed_.homes[id] = {.kind = Home::Kind::reg};
      } else if (variable.space == Space::param && variable.bytes == 0) {
        placed_.homes[id] = {.kind = Home::Kind::borrowed, .space = Space::local};
      } else if (recursive) {
        frame = align_up(frame, std::max<std::uint64_t>(variable.alignment, 8));
        placed_.homes[id] = {.kind = Home::Kind::frame, .space = Space::local, .address = frame};
        frame += variable.bytes;
        if (variable.space == Space::local) counted += variable.bytes;
      } else if (auto depot = find_depot(module_, function, id); depot && depot->starts.size() > 1) {
        add_depot(placed_.depots[&function] = {std::move(*depot)});
      } else {
        add_local(id);
      }
    }
    if (!recursive) return;
    placed_.frame_bytes[index] = counted;
    placed_.storage.stack_scale = std::max(placed_.storage.stack_scale, (frame + counted - 1) / counted);
  }

  void add_local(std::uint32_t id) {
    const validate::Variable& variable = module_.variables[id];
    placed_.storage.local.push_back({.bytes = variable.bytes, .offset = local_end_, .variable = &variable});
    local_end_ = align_up(local_end_ + variable.bytes, 16);
  }

  void add_depot(const Depot& depot) {
    add_local(depot.variable);
    auto& local = placed_.storage.local;
    local.back().is_part = true;
    for (const std::uint64_t start : depot.starts | std::views::drop(1)) {
      Extent rest = local.back();
      const std::uint64_t cut = local.back().bytes = start - rest.part_offset;
      rest.bytes -= cut;
      rest.offset += cut;
      rest.part_offset = start;
      local.push_back(rest);
    }
  }

  void finish_local() {
    auto& local = placed_.storage.local;
    local.push_back({.offset = local_end_});
    spread(local, first_local_address, memory::first_param_address - most_stack);
    settle(local, Space::local);
    for (const Extent& extent : local) {
      if (!extent.is_part) continue;
      SplitDepot& depot = placed_.depots.at(&module_.functions[*extent.variable->function]);
      depot.shifts[extent.part_offset] =
          extent.address - placed_.homes.at(depot.variable).address - extent.part_offset;
    }
  }

  void finish_shared() {
    Storage& storage = placed_.storage;
    const auto asks_for_reserve = [](const std::string& name) { return name.starts_with("%reserved_smem"); };
    const bool has_reserve = std::ranges::any_of(module_.specials, asks_for_reserve);
    Extent dynamic{.offset = has_reserve ? reserved_shared_bytes : 0};
    for (const std::uint32_t id : shared_) {
      const validate::Variable& variable = module_.variables[id];
      if (variable.is_dynamic_shared()) {
        if (dynamic.variable == nullptr || variable.alignment > dynamic.variable->alignment)
          dynamic.variable = &variable;
        continue;
      }
      storage.shared.push_back({.bytes = variable.bytes, .offset = dynamic.offset, .variable = &variable});
      dynamic.offset = align_up(dynamic.offset + variable.bytes, storage_alignment);
      storage.static_shared_bytes =
          align_up(storage.static_shared_bytes, variable.alignment) + variable.bytes;
    }
    storage.shared.push_back(dynamic);
    const std::uint64_t end = uses_descriptors_ ? descriptor_reach : 1 << memory::shared_offset_bits;
    spread(storage.shared, reserved_shared_bytes, end - most_dynamic_shared + storage.static_shared_bytes);
    // Some compilers declare nothing, and count dynamic shared memory from address 0.
    if (storage.shared.size() == 1 && !has_reserve) storage.shared[0].address = 0;
    settle(storage.shared, Space::shared);
    if (has_reserve) storage.shared.insert(storage.shared.begin(), {.bytes = reserved_shared_bytes});
    for (const std::uint32_t id : shared_) {
      if (module_.variables[id].is_dynamic_shared()) {
        placed_.homes[id] = {.space = Space::shared, .address = storage.shared.back().address};
      }
    }
  }

  void settle(const std::vector<Extent>& extents, Space space) {
    for (const Extent& extent : extents) {
      if (extent.variable == nullptr || extent.part_offset != 0) continue;
      const auto id = static_cast<std::uint32_t>(extent.variable - module_.variables.data());
      placed_.homes[id] = {.space = space, .address = extent.address};
    }
  }

  const validate::Module& module_;
  const Placement& placement_;
  Variables placed_;
  std::set<std::uint32_t> shared_;
  std::set<std::uint32_t> module_locals_;
  std::uint64_t local_end_ = 0;
  bool uses_descriptors_ = false;
};

}  // namespace

std::string name_of(const Extent& extent) {
  const std::string name = fmt::format("`{}`", demangle(extent.variable->name));
  return extent.is_part ? fmt::format("the array at {} + {}", name, with_commas(extent.part_offset)) : name;
}

void spread(std::vector<Extent>& extents, std::uint64_t first, std::uint64_t end) {
  std::uint64_t taken = 0;
  for (const Extent& extent : extents) taken += extent.bytes;
  // Aligning to the gap wastes at most as much again.
  const std::uint64_t share = (end - std::min(end, first + taken)) / (2 * extents.size() + 1);
  const std::uint64_t gap = std::clamp(std::bit_floor(share), storage_alignment, widest_gap);
  std::uint64_t address = first;
  for (Extent& extent : extents) {
    const std::uint64_t declared = extent.variable != nullptr ? extent.variable->alignment : 1;
    extent.address =
        align_up(address, std::max(declared, std::min(gap, usual_alignment))) + extent.part_offset % declared;
    address = extent.address + extent.bytes + gap;
  }
}

Variables place_variables(const validate::Module& module, const CallGraph& calls,
                          const Placement& placement) {
  return Placer(module, placement).place(calls);
}

KernelInfo describe(const validate::Module& module, std::uint32_t kernel, const Storage& storage) {
  const validate::Function& function = module.functions[kernel];
  KernelInfo info{.name = function.name,
                  .parameter_bytes = storage.parameter_bytes,
                  .shared_bytes = storage.static_shared_bytes,
                  .local_bytes = storage.local.back().offset,
                  .const_bytes = storage.const_bytes,
                  .required_block = function.required_block,
                  .max_block = function.max_block,
                  .required_cluster = function.required_cluster,
                  .target = module.target,
                  .max_registers = function.max_registers};
  for (const Extent& extent : storage.parameters) {
    info.parameters.push_back({.name = extent.variable->name,
                               .type = std::string(isa::name(extent.variable->type)),
                               .array = extent.variable->array,
                               .offset = extent.offset,
                               .bytes = extent.bytes});
  }
  return info;
}

}  // namespace ptxemu::lower
