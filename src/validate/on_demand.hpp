// A module whose kernels are read when they are first needed, as a driver loads them. It is for text that
// ptxas has taken: a mistake in a body shows only then.
//
// Each reading is a Module of its own. All have the same functions, and the same variables in global and
// constant memory in the same order.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "syntax/debug_strings.hpp"
#include "syntax/outline.hpp"
#include "validate/module.hpp"

namespace ptxemu::validate {

// Any thread may use it. Its functions throw as `check` does.
class OnDemand {
 public:
  // Null, with the text left as it is, if most of it would have to be read anyway.
  static std::unique_ptr<OnDemand> of(std::string& text, const std::string& name, const Gpu& gpu,
                                      const Driver& driver);

  // With empty kernels. It comes before the others.
  Module bare();
  // These last as long as it does.
  const Module& with_body_of(const std::string& kernel);
  const Module& whole();

 private:
  OnDemand(std::string name, const Gpu& gpu, Driver driver)
      : name_(std::move(name)), gpu_(gpu), driver_(std::move(driver)) {}

  template <class Test>
  Module read_without(Test is_omitted);
  const Module& whole_while_locked();

  const std::string name_;
  const Gpu& gpu_;
  const Driver driver_;
  std::shared_ptr<const std::string> text_;
  std::vector<syntax::Inside> insides_;
  std::size_t bytes_in_insides_ = 0;

  std::mutex mutex_;
  syntax::DebugStrings strings_;
  std::map<std::string, Module> with_body_;
  std::optional<Module> whole_;
};

}  // namespace ptxemu::validate
