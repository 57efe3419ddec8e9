// Counts the steps of a CTA, so that the same moment can be found in any run of the slow kernel.
#pragma once

#include <cstring>

#include "checkers/replay/subject.hpp"

namespace ptxemu::checkers::replay {

// After the last step of an epoch, where a deadlock lies.
inline constexpr std::uint64_t past_all_steps = UINT64_MAX;

class Timekeeper : public CtaObserver {
 public:
  // `shared_steps` counts for all CTAs, if the launch is one epoch.
  Timekeeper(engine::Cta& watched, const Subject& of, std::uint64_t& shared_steps)
      : CtaObserver(watched), subject(of), steps_(of.is_one_epoch ? shared_steps : own_steps_) {}

 protected:
  // What an earlier CTA has left behind would depend on where the run began.
  void start_counting() {
    alert = true;
    own_steps_ = 0;
    for (const lower::RegisterSlots& routine : subject.registers) {
      for (const auto& slots : routine) {
        for (const lower::Slot slot : slots) cta.registers.replace(slot, {});
      }
    }
    if (const std::size_t bytes = cta.storage.local_stride * cta.geometry->all.threads)
      std::memset(cta.storage.local.data(), 0, bytes);
  }
  // The moment before the op, if it is the first of an instruction.
  std::optional<Moment> count(const engine::Op& op) {
    if (!alert || op.step->weight == 0 || op.step->origin == nullptr) return std::nullopt;
    return Moment{subject.epoch_of(cta.place.index), ++steps_};
  }

  const Subject& subject;

 private:
  std::uint64_t own_steps_ = 0;
  std::uint64_t& steps_;
};

}  // namespace ptxemu::checkers::replay
