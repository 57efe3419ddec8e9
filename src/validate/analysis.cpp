// Reads texts from end to end, and then settles what only the whole can tell.
#include "validate/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/floating_point.hpp"
#include "isa/words.hpp"
#include "report/text.hpp"
#include "syntax/parse.hpp"
#include "validate/body.hpp"
#include "validate/directives.hpp"
#include "validate/functions.hpp"
#include "validate/header.hpp"
#include "validate/limits.hpp"
#include "validate/reach.hpp"
#include "validate/resources.hpp"
#include "validate/unit.hpp"
#include "validate/validate.hpp"
#include "validate/variables.hpp"

namespace ptxemu::validate {
namespace {

// The functions that the driver provides.
bool is_system_call(std::string_view name) {
  return isa::Words("vprintf vfprintf malloc free __assertfail __profile", ' ').contain(name) ||
         name.starts_with("cudaGraph") || name.starts_with("__cuda_syscall");
}

void read_statements(syntax::Parser& parser, Unit& unit) {
  for (const syntax::Statement* statement = read_header(parser, unit); statement != nullptr;
       statement = parser.next()) {
    if (const auto* declaration = std::get_if<const syntax::Declaration*>(&statement->what)) {
      declare(**declaration, nullptr, unit);
    } else if (const auto* function = std::get_if<const syntax::Function*>(&statement->what)) {
      read_function(**function, *statement, unit);
    } else {
      read_directive(std::get<syntax::Directive>(statement->what), statement->text, unit);
    }
  }
  if (unit.debug && !unit.has_debug_data) {
    unit.reporter.error({}, {"Debug information not found in presence of .target debug"});
  }
}

void name_sources(const syntax::Parser& parser, Unit& unit) {
  std::map<int, std::string>& files = unit.module.files;
  // The numbers of a later text go on from those of the earlier ones.
  const auto first = static_cast<std::uint32_t>(files.empty() ? 0 : files.rbegin()->first + 1LL);
  for (const auto& [number, name] : unit.files) files[static_cast<int>(first + number)] = name;
  for (const SourceOrigin& origin : unit.sources) {
    Source& source = unit.module.sources[origin.index];
    if (const auto file = files.find(static_cast<int>(first + origin.file)); file != files.end())
      source.file = file->second;
    if (!origin.function_label.empty())
      source.function = parser.debug_string(origin.function_label, origin.function_offset);
  }
}

template <class Action>
void for_each_value(Module& module, Action action) {
  for (Variable& variable : module.variables) {
    for (Relocation& relocation : variable.relocations) action(relocation.target, false);
  }
  for (Function& function : module.functions) {
    for (std::vector<Value>& targets : function.targets) {
      for (Value& value : targets) action(value, false);
    }
    for (Instruction& instruction : function.body) {
      for (Operand& operand : instruction.operands) {
        for (Value& value : operand.values)
          action(value, operand.form == Operand::Form::address && operand.values.size() == 1);
      }
    }
  }
}

void settle_values(Program& program) {
  Module& module = program.analysis.module;
  const bool narrow =
      module.address_bits == 64 && program.analysis.at_32_bit_address && !program.uses_64_bit_address;
  if (narrow) module.address_bits = 32;
  for (const auto& [alias, named] : program.aliases)
    module.functions[named].address_taken |= module.functions[alias].address_taken;
  for (const auto& [alias, named] : program.aliases) module.functions[alias].address_taken = false;
  if (!narrow && program.aliases.empty()) return;
  for_each_value(module, [&](Value& value, bool is_address) {
    if (narrow && is_address && value.kind != Value::Kind::reg) value.type = isa::Type::u32;
    if (value.kind == Value::Kind::function && program.aliases.contains(value.index))
      value.index = program.aliases.at(value.index);
  });
}

// Gives the functions that are only declared their parameters, and refuses those that had to be defined.
void settle_declarations(Unit& unit) {
  Program& program = unit.program;
  for (std::uint32_t index = 0; index < unit.module.functions.size(); ++index) {
    if (unit.module.functions[index].defined) continue;
    read_body({}, true, index, unit);
    const std::string& name = unit.module.functions[index].name;
    const bool external = program.function_linkage[index].word == "extern";
    const auto use = program.first_use.find(index);
    const bool needed = !external || (program.linking == Linking::whole && use != program.first_use.end());
    if (is_system_call(name) && unit.module.functions[index].address_taken) {
      unit.reporter.fatal(unit.own(use->second), {fmt::format("Cannot take address of function '{}'", name),
                                                  "The driver provides it."});
    }
    if (!needed || is_system_call(name) || program.aliases.contains(index)) continue;
    const std::string_view place =
        use != program.first_use.end() ? use->second : program.function_linkage[index].place;
    Problem& problem = unit.reporter.error(
        unit.own(place), {fmt::format("Unresolved extern function '{}'", name),
                          fmt::format("{} is declared, and defined nowhere in the module.", demangle(name)),
                          "Build it into the same module, or link the modules before loading them."});
    problem.diagnostic.severity = Diagnostic::Severity::fatal;
    problem.log_place.clear();
  }
  if (program.linking == Linking::separate) return;
  for (std::uint32_t index = 0; index < unit.module.variables.size(); ++index) {
    const Variable& variable = unit.module.variables[index];
    if (!variable.external || (variable.space == isa::Space::shared && variable.bytes == 0)) continue;
    const std::string_view place = program.variable_linkage[index].place;
    if (variable.bytes == 0 && unit.module.version >= Version{2, 2}) {
      unit.reporter.fatal(unit.own(place), {fmt::format("Unresolved extern variable '{}'", variable.name),
                                            "It has no size, and is defined nowhere in the module."});
    }
    unit.reporter.warn(
        unit.own(place),
        {fmt::format(
            "Unresolved extern variable '{}' in whole program compilation, ignoring extern qualifier",
            variable.name)});
  }
}

// From sm_20 on, calls follow a convention, unless the module has old features that it cannot serve.
void check_convention(Unit& unit) {
  const Program& program = unit.program;
  const auto several_results = [](const Interface& each) { return each.results.size() > 1; };
  if (program.narrow_calls.empty() || unit.module.target < 20 || program.module_registers > 0 ||
      std::ranges::any_of(program.interfaces, several_results))
    return;
  References references(unit.module);
  for (std::uint32_t kernel = 0; kernel < unit.module.functions.size(); ++kernel) {
    if (!unit.module.functions[kernel].entry) continue;
    for (const std::uint32_t function : references.reach(kernel).functions) {
      if (!program.narrow_calls.contains(function)) continue;
      unit.reporter.fatal(unit.own(program.narrow_calls.at(function)),
                          {"In ABI compilation, passing predicate, 8-bit and 16-bit parameters to device "
                           "functions is not supported",
                           {},
                           "Pass it in 32 bits."});
    }
  }
}

// `text` is a part of the module's.
void read_text(std::string_view text, bool last, Program& program) {
  Analysis& analysis = program.analysis;
  syntax::Parser parser(text);
  Unit unit(program, text, parser.lines());
  if (const auto byte = syntax::find_non_ascii(text)) analysis.at_non_ascii = unit.reporter.at(*byte);
  try {
    try {
      read_statements(parser, unit);
    } catch (const syntax::SyntaxError& error) {
      unit.reporter.fatal(error.token(), {error.what(), error.cause()});
    }
    name_sources(parser, unit);
    if (last && analysis.problems.empty()) settle_declarations(unit);
    if (last && analysis.problems.empty()) check_convention(unit);
  } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): the problem has been recorded.
  }
  analysis.needs = unit.reporter.needs();
  if (!last || !analysis.problems.empty()) return;
  settle_values(program);
  measure(analysis);
}

Analysis analyse_together(std::span<const std::string_view> texts, const std::string& name, Linking linking) {
  const host::DefaultFloatingPoint floating_point;  // For constants: even std::from_chars obeys the mode.
  Program program{.linking = linking, .linked = texts.size() > 1};
  Module& module = program.analysis.module;
  module.name = name;
  std::string whole;
  for (const std::string_view text : texts) {
    if (syntax::up_to_nul(text).size() > max_text_bytes - whole.size()) {
      program.analysis.problems.push_back(
          {{.severity = Diagnostic::Severity::fatal,
            .message = "The module is too large",
            .file = name,
            .cause = fmt::format("ptxemu takes up to {} of PTX.", counted(max_text_bytes, "byte"))}});
      return std::move(program.analysis);
    }
    whole += syntax::up_to_nul(text);
  }
  module.text = std::make_shared<const std::string>(std::move(whole));

  std::string_view rest = *module.text;
  Version newest;
  int highest = 0;
  for (const std::string_view& text : texts) {
    const std::size_t size = syntax::up_to_nul(text).size();
    read_text(rest.substr(0, size), &text == &texts.back(), program);
    rest.remove_prefix(size);
    if (!program.analysis.problems.empty()) break;
    module.version = newest = std::max(newest, module.version);
    module.target = highest = std::max(highest, module.target);
  }
  return std::move(program.analysis);
}

Module accepted(Analysis analysis, const Gpu& gpu, const Driver& driver) {
  if (auto refusal = judge(analysis, gpu, driver)) throw *std::move(refusal);
  return std::move(analysis.module);
}

}  // namespace

Analysis analyse(std::string_view text, const std::string& name, Linking linking) {
  return analyse_together({&text, 1}, name, linking);
}

Module check(std::string_view text, const std::string& name, const Gpu& gpu, const Driver& driver) {
  return accepted(analyse(text, name), gpu, driver);
}

Module link(std::span<const std::string_view> texts, const std::string& name, const Gpu& gpu,
            const Driver& driver) {
  if (texts.empty()) throw Error(Status::invalid_value, "There is nothing to link.");
  for (const std::string_view text : texts) accepted(analyse(text, name, Linking::separate), gpu, driver);
  return accepted(analyse_together(texts, name, Linking::whole), gpu, driver);
}

}  // namespace ptxemu::validate
