#include "validate/declarations/functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "isa/specials.hpp"
#include "validate/body/body.hpp"
#include "validate/declarations/directives.hpp"
#include "validate/declarations/variables.hpp"
#include "validate/resources.hpp"

namespace ptxemu::validate {
namespace {

Layout read_formal(const syntax::Declaration& declaration, bool entry, bool last, Unit& unit) {
  Reporter& reporter = unit.reporter;
  const Layout layout = read_layout(declaration, declaration.declarators[0], unit);
  const std::string_view name = layout.name;
  const bool is_param = layout.space == isa::Space::param;
  if (entry) {
    if (!is_param)
      reporter.error(name, {fmt::format("Entry parameter '{}' must have .param state space", name)});
    if (layout.bytes == 0)
      reporter.error(name, {"Parameter to entry function cannot be an incomplete array."});
    if (declaration.pointer) reporter.require("2.2", ".ptr attribute", name);
    if (declaration.pointer_alignment != nullptr &&
        !std::has_single_bit(declaration.pointer_alignment->bits)) {
      reporter.error(declaration.pointer_alignment->text, {"Alignment must be a power of two"});
    }
    return layout;
  }
  if (declaration.pointer) reporter.error(name, {"Illegal placement of kernel parameter attribute"});
  if (isa::kind(layout.type) == isa::TypeKind::opaque)
    reporter.error(name, {fmt::format("Variable '{}' cannot be allocated in .param state space", name)});
  if (layout.alignment > 128) {
    reporter.error(
        name,
        {fmt::format(
            "Parameter '{}' has illegal alignment (must be aligned to 1, 2, 4, 8, 16, 32, 64, or 128 bytes)",
            name)});
  }
  if (is_param) {
    reporter.require("2.0 sm_20", ".param space for function parameters", name);
  } else if (!layout.is_register) {
    reporter.error(name, {fmt::format("Function parameter '{}' has illegal state space", name)});
  }
  if (layout.bytes == 0) {
    reporter.require("6.0 sm_30", "unsized array parameter", name);
    if (!last) reporter.error(name, {"Only the last input parameter can be an incomplete array"});
  }
  return layout;
}

// Returns its index: that of an earlier declaration, in this text or another, or else a new one.
std::uint32_t find_or_add(const syntax::Function& written, const Interface& interface, Unit& unit) {
  Program& program = unit.program;
  const std::string_view name = written.name;
  std::optional<Symbol> earlier = unit.scopes.find(name);
  const bool same_text = !program.several_texts;
  if (!earlier && !written.linkage.empty() && program.exported.contains(name))
    earlier = program.exported.at(name);
  const auto refuse = [&](fmt::format_string<const std::string_view&> message) {
    unit.reporter.error(name, {fmt::format(message, name)});
  };
  const bool entry = written.kind == syntax::Function::Kind::entry;

  if (earlier && earlier->kind == Symbol::Kind::function) {
    const Function& known = unit.module.functions[earlier->index];
    const std::string_view linkage = program.function_linkage[earlier->index].word;
    const bool yields = !same_text && (linkage == "weak" || written.linkage == "weak" || !written.defined);
    if (known.defined && !yields) {
      refuse("Duplicate definition of function '{}'");
    } else if (known.entry != entry ||
               (same_text && program.interfaces[earlier->index].noreturn != interface.noreturn) ||
               (same_text && !written.linkage.empty() && written.linkage != linkage)) {
      refuse("Inconsistent redefinition of variable '{}'");
    } else if (same_text && linkage == "extern" && written.defined) {
      refuse("Function definition conflicts with '.extern' declaration for function '{}'");
    } else if (same_text && !same_interface(program.interfaces[earlier->index], interface)) {
      refuse("Inconsistent prototypes of '{}', parameters differ");
    } else {
      unit.scopes.declare(name, *earlier);
      return earlier->index;
    }
  } else if (earlier || isa::find_special(name) != nullptr) {
    refuse("Duplicate definition of function '{}'");
  }

  const Symbol symbol{.kind = Symbol::Kind::function,
                      .index = static_cast<std::uint32_t>(program.interfaces.size())};
  unit.module.functions.push_back({.name = std::string(name), .entry = entry});
  program.interfaces.push_back(interface);
  program.function_linkage[symbol.index] = {written.linkage, name};
  if (!written.linkage.empty()) program.exported.emplace(name, symbol);
  unit.scopes.declare(name, symbol);
  return symbol.index;
}

}  // namespace

Interface read_interface(const syntax::Function& written, Unit& unit) {
  const bool entry = written.kind == syntax::Function::Kind::entry;
  Interface interface{.noreturn =
                          std::ranges::count(written.directives, "noreturn", &syntax::Directive::name) > 0};
  for (const syntax::Declaration& result : written.results)
    interface.results.push_back(read_formal(result, entry, false, unit));
  for (const syntax::Declaration& parameter : written.parameters) {
    interface.parameters.push_back(
        read_formal(parameter, entry, &parameter == &written.parameters.back(), unit));
  }
  if (interface.results.size() > 1 && !std::ranges::all_of(interface.results, &Layout::is_register)) {
    unit.reporter.error(written.name, {"Multiple return parameters require .register state space"});
  }
  return interface;
}

bool same_interface(const Interface& one, const Interface& other) {
  const auto same = [](const Layout& a, const Layout& b) {
    return a.is_register == b.is_register && a.array == b.array && a.bytes == b.bytes &&
           a.length == b.length && a.alignment == b.alignment && a.type == b.type;
  };
  return std::ranges::equal(one.results, other.results, same) &&
         std::ranges::equal(one.parameters, other.parameters, same);
}

void read_function(const syntax::Function& written, const syntax::Statement& statement, Unit& unit) {
  const std::string_view name = written.name;
  const bool entry = written.kind == syntax::Function::Kind::entry;
  if (entry && written.has_parameter_list) unit.reporter.require("1.4", "parameter list of a kernel", name);
  if (written.linkage == "weak") unit.reporter.require("3.1", ".weak directive", name);
  if (written.linkage == "common")
    unit.reporter.syntax_error(written.linkage, "Only a variable can be .common.");
  for (const syntax::Expr& attribute : written.attributes) {
    if (read_attribute(attribute, unit) == "managed")
      unit.reporter.syntax_error(attribute.text, "Only a variable can be .managed.");
  }
  if (written.linkage == "extern" && written.defined) {
    unit.reporter.error(
        name,
        {fmt::format("Function definition conflicts with '.extern' declaration for function '{}'", name)});
  }
  Interface interface = read_interface(written, unit);
  const std::uint32_t index = find_or_add(written, interface, unit);
  if (unit.program.several_texts) {
    unit.functions.try_emplace(index, DeclaredFunction{name}).first->second.defined |= written.defined;
    unit.program.interfaces[index] = interface;
  }
  Function& function = unit.module.functions[index];
  // Of two definitions in different texts, a weak one yields.
  if (function.defined && (!written.defined || written.linkage == "weak")) return;

  function = {.name = function.name,
              .entry = entry,
              .defined = written.defined,
              .address_taken = function.address_taken,
              .is_debug = unit.debug,
              .line = statement.line};
  read_function_directives(written, function, unit.reporter);
  if (!written.defined) return;
  unit.program.interfaces[index] = std::move(interface);
  if (!written.linkage.empty()) unit.program.function_linkage[index].word = written.linkage;
  read_body(written.body, written.has_parameter_list, index, unit);
  if (entry) check_parameter_space(index, name, statement.text.substr(statement.text.size() - 1), unit);
}

}  // namespace ptxemu::validate
