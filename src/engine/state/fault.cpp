#include "engine/state/fault.hpp"

#include <algorithm>
#include <utility>

#include "engine/run/finding_log.hpp"
#include "engine/state/cta.hpp"
#include "report/text.hpp"

namespace ptxemu::engine {
namespace {

Status status_of(Finding::Kind kind) {
  using enum Finding::Kind;
  switch (kind) {
    case out_of_bounds:
    case use_after_free:
    case stack_overflow:
      return Status::illegal_address;
    case misaligned:
      return Status::misaligned_address;
    case barrier:
      return Status::illegal_instruction;
    case deadlock:
    case timeout:
      return Status::launch_timeout;
    case trap:
      return Status::launch_failed;
    case assertion:
      return Status::assertion;
    case uninitialized:
    case race:
      break;
  }
  return Status::success;
}

// A recursive function's slots hold only its innermost call, so the list ends there.
std::vector<Place> call_stack(const Cta& cta, const Op& op, std::uint32_t thread) {
  const lower::Program& program = cta.launch->code.program;
  std::vector<Place> calls;
  for (std::uint32_t routine = op.step->routine; routine + 1 < program.routines.size();) {
    const std::uint64_t call = cta.registers.get(program.routines[routine].link, thread) - 1;
    if (call >= program.steps.size() || !lower::is_call(program.steps[call])) break;
    calls.push_back(place_of(program, program.steps[call]));
    const std::uint32_t caller = program.steps[call].routine;
    if (caller <= routine || (program.routines[routine].recursive && program.routines[caller].recursive))
      break;
    routine = caller;
  }
  return calls;
}

// On one line, as a call may not be.
std::string squeezed(std::string_view text) {
  std::string line;
  for (const char character : text) {
    const bool is_space = character == ' ' || character == '\t' || character == '\n' || character == '\r';
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : character;
  }
  return line;
}

}  // namespace

Place place_of(const validate::Module& module, const validate::Function& function,
               const validate::Instruction& instruction) {
  Place place{.module = module.name,
              .ptx_line = static_cast<int>(instruction.line),
              .text = squeezed(instruction.text),
              .function = demangle(function.name)};
  for (std::int32_t index = instruction.source; index >= 0 && place.source.size() < module.sources.size();) {
    const validate::Source& source = module.sources[index];
    place.source.push_back({std::string(source.file), source.line, demangle(source.function)});
    index = source.inlined_at;
  }
  return place;
}

Place place_of(const lower::Program& program, const lower::Step& step) {
  const validate::Function& function = program.module->functions[program.routines[step.routine].function];
  const lower::Step* const end = program.steps.data() + program.steps.size();
  const lower::Step* const from =
      step.kind == lower::Step::Kind::loop ? &program.steps[step.targets[0]] : &step;
  const lower::Step* const next =
      std::find_if(from, end, [](const lower::Step& s) { return s.origin != nullptr; });
  if (next != end && next->routine == step.routine) return place_of(*program.module, function, *next->origin);
  if (!function.body.empty()) return place_of(*program.module, function, function.body.back());
  return {.module = program.module->name,
          .ptx_line = static_cast<int>(function.line),
          .function = demangle(function.name)};
}

Finding make_finding(const Cta& cta, const Op& op, std::uint32_t thread, Finding::Kind kind,
                     std::string message) {
  const lower::Program& program = cta.launch->code.program;
  return {.kind = kind,
          .status = status_of(kind),
          .message = std::move(message),
          .kernel = program.kernel().name,
          .place = place_of(program, *op.step),
          .block = cta.block_of(thread),
          .thread = cta.geometry->tid_of(thread),
          .call_stack = call_stack(cta, op, thread)};
}

void fail_unless_allowed(const Cta& cta, Finding::Kind kind, const Op& op, const Op& other,
                         const std::function<Finding()>& describe) {
  if (!cta.launch->log->allows(kind, op, other, describe)) throw Fault{describe()};
}

void fail(const Cta& cta, const Op& op, std::uint32_t thread, Finding::Kind kind, std::string message,
          std::vector<std::string> notes) {
  Finding finding = make_finding(cta, op, thread, kind, std::move(message));
  finding.notes = std::move(notes);
  throw Fault{std::move(finding)};
}

}  // namespace ptxemu::engine
