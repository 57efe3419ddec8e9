// The Debug Adapter Protocol: from a request to its response and its events.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "debug/target.hpp"

namespace ptxemu::debug {

// Of the `args` and the `cwd` of a launch request. Throws UsageError or Error.
using OpenTarget = std::function<Target(const std::vector<std::string>& words, const std::string& folder)>;

class Adapter {
 public:
  // `send` takes a message's JSON. `interrupted` is as for Debugger.
  Adapter(OpenTarget open, std::function<void(const std::string&)> send, std::function<bool()> interrupted);
  ~Adapter();
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;

  // Whatever the text is, it gets a response. False once the editor has disconnected.
  bool handle(std::string_view message);
  // Whether it must not wait behind a launch that is running.
  static bool interrupts(std::string_view message);

 private:
  class Requests;

  std::unique_ptr<Requests> requests_;
};

}  // namespace ptxemu::debug
