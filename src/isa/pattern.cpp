#include "isa/pattern.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <map>
#include <string>

#include "isa/table.hpp"
#include "isa/type.hpp"
#include "isa/words.hpp"

namespace ptxemu::isa {
namespace {

// The kinds of modifier within which order carries meaning, as in `.f32.s32`, `.shared.global` and
// `.row.col`.
enum Series : std::uint8_t { type_series, space_series, layout_series, format_series, bit_series, no_series };

Series series_of(std::string_view word) {
  if (find_type(word)) return type_series;
  if (word == "global" || word.starts_with("shared")) return space_series;
  if (word == "xor" || word == "and" || word == "popc") return bit_series;
  if (word == "row" || word == "col") return layout_series;
  return word == "b8x16" || word == "b6x16_p32" || word == "b4x16_p64" ? format_series : no_series;
}

// The words that a shape such as "m64n#k16" stands for. They stay for good, as the table's own words do.
const std::vector<std::string>& shapes_of(std::string_view pattern) {
  static const auto& shapes = *new auto([] {
    std::map<std::string, std::vector<std::string>, std::less<>> all;
    for (const int k : {8, 16, 32, 64, 256}) {
      for (int n = 8; n <= 256; n += 8) {
        const std::string shape = fmt::format("m64n{}k{}", n, k);
        all[fmt::format("m64n#k{}", k)].push_back(shape);
        if (n <= 24 || n % 16 == 0) all[fmt::format("m64n@k{}", k)].push_back(shape);
      }
    }
    return all;
  }());
  return shapes.find(pattern)->second;
}

bool is_shape_pattern(std::string_view word) { return word.starts_with("m64n"); }

bool is_type_slot(const Slot& slot) {
  const std::string_view first = *Words(slot.alternatives, '|');
  return first.starts_with('$') ? is_type_slot(Slot(modifier_set(first))) : find_type(first).has_value();
}

}  // namespace

Slot::Slot(std::string_view written)
    : alternatives(written), optional(written.starts_with('[')), forbidden(written.starts_with('!')) {
  if (optional || forbidden) alternatives.remove_prefix(1);
  if (optional) alternatives.remove_suffix(1);
}

bool Slot::takes(std::string_view word) const {
  for (const std::string_view each : Words(alternatives, '|')) {
    if (each.starts_with('$')    ? Slot(modifier_set(each)).takes(word)
        : is_shape_pattern(each) ? std::ranges::count(shapes_of(each), word) > 0
                                 : each == word) {
      return true;
    }
  }
  return false;
}

std::vector<std::string_view> Slot::words() const {
  std::vector<std::string_view> all;
  for (const std::string_view each : Words(alternatives, '|')) {
    if (each.starts_with('$')) {
      std::ranges::copy(Slot(modifier_set(each)).words(), std::back_inserter(all));
    } else if (is_shape_pattern(each)) {
      all.insert(all.end(), shapes_of(each).begin(), shapes_of(each).end());
    } else {
      all.push_back(each);
    }
  }
  return all;
}

Fit fit(std::string_view slots, std::span<const std::string_view> modifiers) {
  struct Place {
    Slot slot;
    bool filled = false;
  };
  boost::container::small_vector<Place, 16> places;
  for (const std::string_view slot : Words(slots, ' ')) places.push_back({Slot(slot)});

  Fit result;
  std::array<std::ptrdiff_t, no_series + 1> next{};
  for (const std::string_view word : modifiers) {
    const Series series = series_of(word);
    const auto place = std::find_if(places.begin() + next[series], places.end(),
                                    [&](const Place& each) { return !each.filled && each.slot.takes(word); });
    if (place == places.end()) {
      if (series == type_series) {
        result.types = false;
      } else {
        result.extra.push_back(word);
      }
      continue;
    }
    place->filled = true;
    if (series != no_series) next[series] = place + 1 - places.begin();
    if (!place->slot.optional) result.required.push_back(word);
  }
  for (const Place& place : places) {
    if (place.filled || place.slot.optional) continue;
    if (is_type_slot(place.slot)) {
      result.types = false;
    } else {
      result.missing.push_back(place.slot);
    }
  }
  return result;
}

bool meets(std::string_view condition, std::span<const std::string_view> modifiers,
           std::vector<std::string_view>& found) {
  found.clear();
  for (const std::string_view written : Words(condition, ' ')) {
    const Slot slot(written);
    const auto word =
        std::ranges::find_if(modifiers, [&](std::string_view each) { return slot.takes(each); });
    if ((word == modifiers.end()) != slot.forbidden) return false;
    if (!slot.forbidden) found.push_back(*word);
  }
  return true;
}

}  // namespace ptxemu::isa
