// Where the program has submitted work or allocated. It is noted at each call, and put into words only for a
// finding.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ptxemu/stream.hpp"

namespace ptxemu::driver {

// A copy that is never freed.
const char* lasting(const std::string& text);

class Caller {
 public:
  // The driver's lock must not be held, since Python has one of its own.
  static Caller here() noexcept;

  // The stub that nvcc names after `kernel`, which has to be lasting, is left out.
  Origin origin(const char* kernel = "") const;

 private:
  const std::vector<void*>* calls_ = nullptr;  // Return addresses.
  std::shared_ptr<const std::string> in_python_;
  bool has_lacked_memory_ = false;
};

// The same for one that does hold the driver's lock, which it lets go of meanwhile.
HostSite call_site();

}  // namespace ptxemu::driver
