// A CTA that the user can look into: where its threads are, and what their registers hold.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "checkers/replay/timekeeper.hpp"

namespace ptxemu::checkers::replay {

class Resident : public Timekeeper {
 public:
  using Timekeeper::Timekeeper;

  ThreadState state(std::uint32_t thread) const;
  // With no name, all but the special ones.
  std::vector<RegisterValue> registers(std::uint32_t thread, std::size_t frame,
                                       std::string_view name = {}) const;
  bool read(std::uint32_t thread, std::uint64_t address, std::span<std::byte> to) const;

  const engine::Op* next = nullptr;  // Of the active threads, while it is stopped before that.

 protected:
  void start_following();
  // Of each op.
  void note_before(const engine::Op& op);
  void note_after(const engine::Op& op);

 private:
  using Lanes = decltype(engine::Mask::lanes);

  const engine::Group* group_of(std::uint32_t thread) const;
  // Its next step, and then each call that is open. None if it has exited.
  std::vector<const lower::Step*> frames_of(std::uint32_t thread) const;
  std::optional<std::uint64_t> value(std::uint32_t thread, std::span<const lower::Step* const> inner_frames,
                                     lower::Slot slot) const;

  std::vector<std::vector<const lower::Step*>> calls_;  // Of each thread.
  std::vector<Lanes> set_;                              // Of each slot: the threads that have written it.
};

}  // namespace ptxemu::checkers::replay
