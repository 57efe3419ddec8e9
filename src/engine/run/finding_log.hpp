// The findings that let a launch go on: one for each place, with a count. Any host thread may add to it.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "engine/state/op.hpp"
#include "host/suppressions.hpp"
#include "ptxemu/launch.hpp"

namespace ptxemu::engine {

class FindingLog {
 public:
  using Describe = std::function<Finding()>;
  enum class Count : std::uint8_t { once_more, not_again };

  explicit FindingLog(const host::Suppressions& suppressions) : suppressions_(suppressions) {}

  // `other` is the op that it relates to. `describe` is called for the first of each pair of the two. False
  // if the user has suppressed it, or it is a known one.
  bool add(const Cta& cta, Finding::Kind kind, const Op& op, const Op& other, const Describe& describe,
           Count count = Count::once_more);
  // Whether a defect that would end the launch, and that it can get past, is suppressed or known.
  bool allows(Finding::Kind kind, const Op& op, const Op& other, const Describe& describe);

  // They go before the finding that ended the launch.
  void finish(LaunchResult& result);

  // If given, it is called before the first finding, and by whatever else needs one thread and no batches.
  std::function<void()> ask_for_care;
  // If given, it hears of a finding at the time when that is made.
  std::function<void(const Finding&)> listener;

 private:
  using Pair = std::tuple<Finding::Kind, const Op*, const Op*>;
  struct Entry {
    Finding finding;
    std::pair<std::uint64_t, std::uint64_t> first;  // Where it stands among the others.
  };

  bool is_excused(const Finding& finding);

  const host::Suppressions& suppressions_;
  std::mutex mutex_;
  std::map<Pair, Entry*> pairs_;  // Null if it is suppressed or known.
  std::map<Pair, bool> allowed_;
  std::map<std::pair<Finding::Kind, std::string>, Entry> places_;
  std::map<std::string, Finding> known_;  // By the reason.
  std::uint64_t described_ = 0;
};

}  // namespace ptxemu::engine
