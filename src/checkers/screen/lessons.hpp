// How closely a kernel's launches have to be looked at, as far as its earlier runs have shown.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "checkers/race/doubts.hpp"

namespace ptxemu::checkers {

// Each costs more than the one before, and clears more.
enum class Scrutiny : std::uint8_t {
  one_role,  // It is only read, or only touched by strong accesses: nothing is kept.
  once,      // No byte is touched in conflicting roles, even by one thread.
  by_cta,    // No byte is touched so by two CTAs, and a Ledger clears each CTA.
  exact,     // It is left to the race checker.
};

struct ScreenLessons {
  bool operator==(const ScreenLessons&) const = default;
  bool has_exact_global() const {
    return of_any_global == Scrutiny::exact || std::ranges::any_of(of_global, [](const auto& lesson) {
             return lesson.second == Scrutiny::exact;
           });
  }

  // Of an allocation, by where the launch's parameters point to it, or else by its address if it is a
  // variable. All others share one.
  std::map<std::uint64_t, Scrutiny> of_global;
  Scrutiny of_any_global = Scrutiny::one_role;
  Scrutiny of_shared = Scrutiny::by_cta;
  bool forgets_nothing = false;  // See Ledger.
  bool needs_single_ctas = false;
};

struct Lessons : ScreenLessons {
  bool needs_one_thread = false;
  RaceDoubts doubts;
};

}  // namespace ptxemu::checkers
