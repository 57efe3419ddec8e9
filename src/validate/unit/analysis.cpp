// Reads texts from end to end, and then settles what only the whole can tell.
#include "validate/unit/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "host/floating_point.hpp"
#include "report/text.hpp"
#include "syntax/parse.hpp"
#include "validate/body/body.hpp"
#include "validate/declarations/directives.hpp"
#include "validate/declarations/functions.hpp"
#include "validate/declarations/header.hpp"
#include "validate/declarations/linking.hpp"
#include "validate/declarations/variables.hpp"
#include "validate/limits.hpp"
#include "validate/reach.hpp"
#include "validate/resources.hpp"
#include "validate/unit/unit.hpp"
#include "validate/validate.hpp"

namespace ptxemu::validate {
namespace {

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

// Compilers write a backslash twice, and a byte that is not printable ASCII as one and three octal digits.
std::string unescaped_path(std::string_view written) {
  constexpr std::size_t digits = 3;
  std::string path;
  for (; !written.empty(); written.remove_prefix(1)) {
    path += written[0];
    if (written[0] != '\\') continue;
    const std::string_view code = written.substr(1, digits);
    unsigned char byte = 0;
    const auto [end, error] = std::from_chars(code.data(), code.data() + code.size(), byte, 8);
    if (error == std::errc() && end - code.data() == digits && byte != 0) {
      path.back() = static_cast<char>(byte);
      written.remove_prefix(digits);
    } else if (code.starts_with('\\')) {
      written.remove_prefix(1);
    }
  }
  return path;
}

void name_sources(const syntax::DebugStrings& strings, Unit& unit) {
  std::map<int, std::string>& files = unit.module.files;
  // The numbers of a later text go on from those of the earlier ones.
  const auto first = static_cast<std::uint32_t>(files.empty() ? 0 : files.rbegin()->first + 1LL);
  for (const auto& [number, name] : unit.files)
    files[static_cast<int>(first + number)] = unescaped_path(name);
  for (const SourceOrigin& origin : unit.sources) {
    Source& source = unit.module.sources[origin.index];
    if (const auto file = files.find(static_cast<int>(first + origin.file)); file != files.end())
      source.file = file->second;
    if (!origin.function_label.empty())
      source.function = strings.at(origin.function_label, origin.function_offset);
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
          action(value, operand.kind == Operand::Kind::address && operand.values.size() == 1);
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
void read_text(std::string_view text, std::uint32_t first_line, bool last, Program& program,
               Omissions omissions = {}) {
  Analysis& analysis = program.analysis;
  syntax::Parser parser(text, first_line, omissions.insides);
  Unit unit(program, text, parser.lines());
  if (const auto byte = syntax::find_non_ascii(text)) analysis.at_non_ascii = unit.reporter.at(*byte);
  try {
    try {
      read_statements(parser, unit);
    } catch (const syntax::PastLimit& error) {
      unit.reporter.past_limit(error.token(), {error.what(), error.cause()});
    } catch (const syntax::SyntaxError& error) {
      unit.reporter.syntax_error(error);
    }
    syntax::DebugStrings& strings =
        omissions.strings != nullptr ? *omissions.strings : parser.debug_strings();
    if (&strings == omissions.strings && strings.labels.empty()) strings = std::move(parser.debug_strings());
    name_sources(strings, unit);
    if (analysis.problems.empty()) join_to_earlier_texts(unit);
    if (last && analysis.problems.empty()) settle_declarations(unit);
    if (last && analysis.problems.empty()) check_convention(unit);
    if (last && analysis.problems.empty()) settle_values(program);
    if (last && analysis.problems.empty()) refuse_unresolved(unit);
  } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): the problem has been recorded.
  }
  analysis.needs = unit.reporter.needs();
  if (last && analysis.problems.empty()) measure(analysis);
}

Analysis analyse_together(std::span<const std::string_view> texts, const std::string& name, Linking linking,
                          std::uint32_t first_line) {
  const host::DefaultFloatingPoint floating_point;  // For constants: even std::from_chars obeys the mode.
  Program program{.linking = linking, .several_texts = texts.size() > 1};
  Module& module = program.analysis.module;
  module.name = name;
  std::string whole;
  for (const std::string_view text : texts) {
    if (syntax::up_to_nul(text).size() > max_text_bytes - whole.size()) {
      program.analysis.problems.push_back(
          {.diagnostic = {.severity = Diagnostic::Severity::fatal,
                          .message = "The module is too large",
                          .file = name,
                          .cause =
                              fmt::format("ptxemu takes up to {} of PTX.", counted(max_text_bytes, "byte"))},
           .ours = true});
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
    read_text(rest.substr(0, size), first_line, &text == &texts.back(), program);
    rest.remove_prefix(size);
    if (!program.analysis.problems.empty()) break;
    module.version = newest = std::max(newest, module.version);
    module.target = highest = std::max(highest, module.target);
  }
  return std::move(program.analysis);
}

}  // namespace

Analysis analyse_without(std::shared_ptr<const std::string> text, const std::string& name,
                         Omissions omissions) {
  const host::DefaultFloatingPoint floating_point;
  Program program{.linking = Linking::whole};
  Module& module = program.analysis.module;
  module.name = name;
  module.text = std::move(text);
  read_text(*module.text, 1, true, program, omissions);
  return std::move(program.analysis);
}

Module accepted(Analysis analysis, const Gpu& gpu, const Driver& driver) {
  if (auto refusal = judge(analysis, gpu, driver)) throw *std::move(refusal);
  return std::move(analysis.module);
}

Analysis analyse(std::string_view text, const std::string& name, Linking linking, std::uint32_t first_line) {
  return analyse_together({&text, 1}, name, linking, first_line);
}

Module check(std::string_view text, const std::string& name, const Gpu& gpu, const Driver& driver,
             std::uint32_t first_line) {
  return accepted(analyse(text, name, Linking::whole, first_line), gpu, driver);
}

Module link(std::span<const std::string_view> texts, const std::string& name, const Gpu& gpu,
            const Driver& driver) {
  if (texts.empty()) throw Error(Status::invalid_value, "There is nothing to link.");
  if (texts.size() > 1) {
    for (const std::string_view text : texts) accepted(analyse(text, name, Linking::separate), gpu, driver);
  }
  return accepted(analyse_together(texts, name, Linking::linked, 1), gpu, driver);
}

}  // namespace ptxemu::validate
