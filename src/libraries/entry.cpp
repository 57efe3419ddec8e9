#include "libraries/entry.hpp"

#include <fmt/core.h>

#include <new>
#include <stdexcept>

namespace ptxemu::libraries {

int run_entry(const Codes& codes, const char* name, const std::function<void()>& body) noexcept {
  const auto code = [&](Outcome outcome) { return codes[static_cast<std::size_t>(outcome)]; };
  try {
    try {
      body();
      return code(Outcome::success).number;
    } catch (const Rejection& rejection) {
      if (!rejection.why.empty()) {
        driver::ptxemu_tell_of_refusal(rejection.outcome == Outcome::unsupported, name,
                                       code(rejection.outcome).name,
                                       fmt::format("{}: {}", name, rejection.why).c_str());
      }
      return code(rejection.outcome).number;
    }
  } catch (const std::exception&) {
    driver::ptxemu_tell_of_refusal(false, name, code(Outcome::no_memory).name, "the host is out of memory");
    return code(Outcome::no_memory).number;
  }
}

int refuse_entry(const Codes& codes, const char* name) noexcept {
  return run_entry(codes, name, [] { not_implemented("this call"); });
}

}  // namespace ptxemu::libraries
