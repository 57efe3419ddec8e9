#include "driver/telling/listener.hpp"

#include <fmt/core.h>

#include "driver/telling/telling.hpp"
#include "host/environment.hpp"
#include "host/files.hpp"

namespace ptxemu::driver {
namespace {

const char* listeners_file() {
  const char* const path = std::getenv("PTXEMU_LISTENER");
  return path && *path != '\0' ? path : nullptr;
}

bool append_record(std::string_view sort, std::string_view subject, std::string_view text) {
  try {
    host::append_to_file(listeners_file(), {fmt::format("{1}{0}{2}{0}{3}{0}", '\0', sort, subject, text)});
    return true;
  } catch (const host::FileError&) {
    return false;  // A child has outlived the runner. `exec` still hears of its problems.
  }
}

template <class Problem>
bool pass_on_problem(const Problem& problem) {
  return listeners_file() && append_record("problem", to_json(problem), to_text(problem)) &&
         fmt::format(",{},", host::variable("PTXEMU_EXPECTED"))
                 .find(fmt::format(",{},", name(problem.kind))) != std::string::npos;
}

}  // namespace

void pass_on_launch(std::string_view kernel) {
  if (listeners_file()) append_record("launch", kernel, {});
}

bool pass_on(const Finding& finding) { return pass_on_problem(finding); }
bool pass_on(const host::Incident& incident) { return pass_on_problem(incident); }

}  // namespace ptxemu::driver
