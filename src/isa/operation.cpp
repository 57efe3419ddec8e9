#include "isa/operation.hpp"

#include <unordered_map>

#include "isa/pattern.hpp"
#include "isa/table.hpp"
#include "isa/words.hpp"

namespace ptxemu::isa {
namespace {

// The rows of the longest name that the spelling starts with, and that name.
std::pair<std::span<const EffectsRow* const>, std::string_view> effects_rows_for(std::string_view spelling) {
  static const auto& index = *new auto([] {
    std::unordered_map<std::string_view, std::vector<const EffectsRow*>> rows;
    for (const EffectsRow& row : effects_rows()) {
      for (const std::string_view name : Slot(row.names).words()) rows[name].push_back(&row);
    }
    return rows;
  }());
  const std::string_view name =
      longest_name(spelling, [](std::string_view it) { return index.contains(it); });
  if (name.empty()) return {};
  return {index.at(name), name};
}

// A trait and a modifier say these in the same words.
void take_order(Effects& effects, std::string_view word) {
  if (word == "relaxed" || word == "acquire" || word == "release" || word == "acq_rel") {
    effects.acquires = word == "acquire" || word == "acq_rel";
    effects.releases = word == "release" || word == "acq_rel";
  }
  effects.is_volatile |= word == "volatile";
  effects.waits |= word == "waits" || word == "sync";
  effects.is_system_wide |= word == "sys" || word == "volatile";
  if (word == "cta") effects.scope = Scope::cta;
  if (word == "cluster") effects.scope = Scope::cluster;
  if (word == "gpu" || word == "sys" || word == "volatile") effects.scope = Scope::device;
}

Effects effects_by(const EffectsRow& row, const Operation& operation) {
  Effects effects{.family = row.family};
  for (const std::string_view trait : Words(row.traits, ' ')) {
    const std::string_view value = trait.substr(trait.find(':') + 1);
    const auto space = [&] {
      if (value == "shared") return Space::shared;
      if (value == "tensor") return Space::tensor;
      return value == "global" ? Space::global : operation.space(leading_number(value));
    };
    if (trait.starts_with("reads:")) effects.reads = space();
    if (trait.starts_with("writes:")) effects.writes = space();
    if (trait.starts_with("selects:")) effects.selected_sources = leading_number(value);
    if (trait.starts_with("path:")) effects.path = value == "async" ? Path::async : Path::read_only;
    effects.collective |= trait == "collective";
    effects.asynchronous |= trait == "async";
    effects.takes_carry |= trait == "carry";
    take_order(effects, trait);
  }
  for (const std::string& word : operation.options()) take_order(effects, word);
  effects.compares = operation.has("cas");
  return effects;
}

}  // namespace

Operation::Operation(std::string_view written) : spelling(written) {
  for (const std::string_view word : Words(written, '.')) {
    if (opcode.empty()) {
      opcode = word;
    } else if (const auto found = find_type(word)) {
      types.push_back(*found);
    } else {
      modifiers.emplace_back(word);
      for (const Space named : {Space::global, Space::shared, Space::local, Space::constant, Space::param}) {
        if (word.substr(0, word.find("::")) == name(named)) spaces.push_back(named);
      }
    }
  }
  const auto [rows, its_name] = effects_rows_for(written);
  modifiers_in_name = std::ranges::count(its_name, '.');
  const std::vector<std::string_view> words(modifiers.begin(), modifiers.end());
  std::vector<std::string_view> found;
  const auto row =
      std::ranges::find_if(rows, [&](const auto* it) { return meets(it->condition, words, found); });
  if (row != rows.end()) effects = effects_by(**row, *this);
}

}  // namespace ptxemu::isa
