// Which functions a kernel can run, and who calls whom.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "validate/module.hpp"

namespace ptxemu::lower {

// The size of a parameter or a result.
std::uint64_t formal_bytes(const validate::Module& module, const validate::Function& function,
                           const validate::Value& formal);
validate::Prototype prototype_of(const validate::Module& module, const validate::Function& function);

class CallGraph {
 public:
  // Functions that call each other, or one alone.
  struct Family {
    std::vector<std::uint32_t> functions;
    std::vector<std::size_t> callers;  // Other families, all of them earlier.
    bool recursive = false;
  };

  CallGraph(const validate::Module& module, std::uint32_t kernel);

  // The kernel's comes first. Functions that are only declared are left out.
  const std::vector<Family>& families() const { return families_; }
  // The functions that a call instruction can reach.
  const std::vector<std::uint32_t>& callees(const validate::Instruction& call) const {
    return callees_.at(&call);
  }

 private:
  std::vector<Family> families_;
  std::unordered_map<const validate::Instruction*, std::vector<std::uint32_t>> callees_;
};

}  // namespace ptxemu::lower
