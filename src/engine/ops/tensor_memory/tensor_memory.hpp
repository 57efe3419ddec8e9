// The families of tcgen05, and what they share. Each operation is done as it is issued.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/ops/binding.hpp"
#include "engine/watch/watch.hpp"

namespace ptxemu::engine {

Binder bind_tensor_allocation, bind_tensor_move, bind_tensor_wait;
Binder bind_tensor_fill, bind_tensor_product, bind_tensor_commit;

[[noreturn]] void fail_tensor_leak(const Cta& cta);
// For a hang.
std::string describe_allocation_wait(const Cta& cta, const Group& group);

// One thread's operation.
struct TensorIssue {
  std::uint64_t source(std::size_t index) const { return cta.registers.get(op.step->sources[index], thread); }
  // The even or the odd CTA of its pair. Throws Fault if there is none.
  Cta& of_pair(unsigned parity) const;
  // Calls `visit` with each CTA that its .cta_group names, and its number among them.
  template <class Visit>
  void for_each_cta(Visit visit) const {
    if (!op.operation().has("cta_group::2")) return visit(cta, 0U);
    for (const unsigned parity : {0U, 1U}) visit(of_pair(parity), parity);
  }
  // Throws Fault unless one allocation holds those cells. Then it tells the observers.
  void reach(const Cta& owner, semantics::matrix::Cell first, unsigned lanes, unsigned columns,
             Intent intent) const;
  // For an operand that no GPU takes.
  [[noreturn]] void refuse(std::string what, std::string why) const;

  Cta& cta;
  const Op& op;
  std::uint32_t thread = 0;
  std::optional<Phase> until;  // If there is an observer.
};

// One that is under way until the thread's next tcgen05.commit has been awaited.
TensorIssue issue_to_tensor_core(Cta& cta, const Op& op, std::uint32_t thread);

// Moves eight columns of 31 lanes down from the lanes above them.
void shift_down(const TensorIssue& issue, Cta& owner, semantics::matrix::Cell first);

}  // namespace ptxemu::engine
