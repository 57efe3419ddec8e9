#include "checkers/replay/resident.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace ptxemu::checkers::replay {
namespace {

using engine::warp_size;

bool has_thread(std::span<const std::uint32_t> lanes, std::uint32_t thread) {
  return (lanes[thread / warp_size] >> thread % warp_size & 1) != 0;
}

std::string awaited_by(const engine::Cta& cta, std::uint32_t thread) {
  for (const engine::Wait& wait : cta.waits.list) {
    if (wait.warp != thread / warp_size || (wait.lanes >> thread % warp_size & 1) == 0) continue;
    return wait.kind == engine::Wait::Kind::team ? fmt::format("lanes {:#010x}", wait.key & ~wait.lanes)
                                                 : fmt::format("barrier {}", wait.key);
  }
  return {};
}

void append_bytes(std::vector<std::byte>& bytes, std::uint64_t bits, unsigned count) {
  for (unsigned index = 0; index < std::min(count, 8U); ++index)
    bytes.push_back(static_cast<std::byte>(bits >> 8 * index));
}

}  // namespace

void Resident::start_following() {
  start_counting();
  next = nullptr;
  calls_.resize(subject.program().routines.size() > 1 ? cta.geometry->all.threads : 0);
  set_.assign(subject.program().banks.size(), {});
}

void Resident::note_before(const engine::Op& op) {
  const lower::Step& step = *op.step;
  if (lower::is_call(step))
    cta.active().for_each([&](std::uint32_t thread) { calls_[thread].push_back(&step); });
  if (step.kind == lower::Step::Kind::ret)
    cta.active().for_each([&](std::uint32_t thread) { calls_[thread].pop_back(); });
  if (&op != &cta.launch->code.ops[subject.program().routines[step.routine].entry]) return;
  const validate::Function& function =
      subject.program().module->functions[subject.program().routines[step.routine].function];
  for (std::size_t index = 0; index < function.registers.size(); ++index) {
    if (function.registers[index].module_scope) continue;
    for (const lower::Slot slot : subject.registers[step.routine][index]) {
      for (std::size_t warp = 0; warp < set_[slot].size(); ++warp)
        set_[slot][warp] &= ~cta.active().lanes[warp];
    }
  }
}

void Resident::note_after(const engine::Op& op) {
  for (const lower::Slot slot : op.step->results) {
    for (std::size_t warp = 0; warp < set_[slot].size(); ++warp) set_[slot][warp] |= cta.active().lanes[warp];
  }
}

const engine::Group* Resident::group_of(std::uint32_t thread) const {
  const auto groups = cta.schedule.parked();
  const auto group = std::ranges::find_if(
      groups, [&](const engine::Group& each) { return has_thread(each.threads.lanes, thread); });
  return group != groups.end() ? &*group : nullptr;
}

std::vector<const lower::Step*> Resident::frames_of(std::uint32_t thread) const {
  const engine::Group* const group = group_of(thread);
  const engine::Op* const op = group != nullptr                         ? group->at
                               : has_thread(cta.active().lanes, thread) ? next
                                                                        : nullptr;
  if (op == nullptr || subject.statements.empty()) return {};
  std::vector<const lower::Step*> frames{op->step};
  if (!calls_.empty()) frames.insert(frames.end(), calls_[thread].rbegin(), calls_[thread].rend());
  return frames;
}

ThreadState Resident::state(std::uint32_t thread) const {
  using enum ThreadState::Kind;
  ThreadState state{exited};
  for (const lower::Step* step : frames_of(thread)) state.frames.push_back(subject.statement_of(*step));
  if (state.frames.empty()) return state;
  const engine::Group* const group = group_of(thread);
  state.kind = group == nullptr                                ? running
               : group->state == engine::Group::State::ready   ? ready
               : group->state == engine::Group::State::yielded ? yielded
                                                               : waiting;
  if (state.kind == waiting) state.awaited = awaited_by(cta, thread);
  return state;
}

// A recursive function has put its caller's slots on the thread's stack, as its first step.
std::optional<std::uint64_t> Resident::value(std::uint32_t thread,
                                             std::span<const lower::Step* const> inner_frames,
                                             lower::Slot slot) const {
  const lower::Program& program = subject.program();
  std::optional<std::uint64_t> bits;
  if (has_thread(set_[slot], thread)) bits = cta.registers.get(slot, thread);
  std::size_t depth = 0;
  for (const lower::Step* const frame : inner_frames) {
    const lower::Step& entry = program.steps[program.routines[frame->routine].entry];
    if (entry.kind != lower::Step::Kind::save || frame == &entry) continue;
    const std::vector<std::uint64_t>& saved = cta.storage.saved[thread];
    depth += entry.sources.size();
    const auto its = std::ranges::find(entry.sources, slot);
    if (its != entry.sources.end() && depth <= saved.size())
      bits = saved[saved.size() - depth + (its - entry.sources.begin())];
  }
  return bits;
}

std::vector<RegisterValue> Resident::registers(std::uint32_t thread, std::size_t frame,
                                               std::string_view name) const {
  const std::vector<const lower::Step*> frames = frames_of(thread);
  if (frame >= frames.size()) return {};
  const lower::Program& program = subject.program();
  const std::uint32_t routine = frames[frame]->routine;
  const auto& declared = program.module->functions[program.routines[routine].function].registers;
  std::vector<RegisterValue> values;
  for (std::size_t index = 0; index < declared.size(); ++index) {
    if (!name.empty() && declared[index].name != name) continue;
    RegisterValue& its = values.emplace_back(declared[index].name, isa::name(declared[index].type));
    for (const lower::Slot slot : subject.registers[routine][index]) {
      if (const auto bits = value(thread, std::span(frames).first(frame), slot))
        append_bytes(its.bytes, *bits, isa::bytes(declared[index].type));
    }
  }
  if (name.empty()) return values;
  for (const lower::Input& input : program.inputs) {
    if (input.kind != lower::Input::Kind::special || program.module->specials[input.bits] != name) continue;
    const isa::Type type = program.banks[input.slot] == lower::Bank::wide ? isa::Type::u64 : isa::Type::u32;
    append_bytes(values.emplace_back(std::string(name), isa::name(type)).bytes,
                 cta.registers.get(input.slot, thread), isa::bytes(type));
  }
  return values;
}

bool Resident::read(std::uint32_t thread, std::uint64_t address, std::span<std::byte> to) const {
  const auto region = engine::find_region(cta, {.address = address, .bytes = to.size()});
  if (region)
    std::copy_n(region->host + region->copy_offset(thread) + (address - region->address), to.size(),
                to.begin());
  return region.has_value();
}

}  // namespace ptxemu::checkers::replay
