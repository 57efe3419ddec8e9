// Matches the modifiers of a spelling against the slots of a row (see table.hpp).
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace ptxemu::isa {

struct Slot {
  // Takes "a|b", "[a|b]" or "!a|b".
  explicit Slot(std::string_view written);

  bool takes(std::string_view word) const;
  // With the sets spelt out.
  std::vector<std::string_view> words() const;

  std::string_view alternatives;
  bool optional = false;
  bool forbidden = false;
};

// How far the modifiers are from a form.
struct Fit {
  bool exact() const { return types && extra.empty() && missing.empty(); }

  bool types = true;                    // Whether those fit, in number and order.
  std::vector<std::string_view> extra;  // Other modifiers that found no slot.
  std::vector<Slot> missing;
  std::vector<std::string_view> required;  // The words that went into slots that are not optional.
};

Fit fit(std::string_view slots, std::span<const std::string_view> modifiers);

// Whether they meet the condition of a rule. `found` gets those that its slots took.
bool meets(std::string_view condition, std::span<const std::string_view> modifiers,
           std::vector<std::string_view>& found);

}  // namespace ptxemu::isa
