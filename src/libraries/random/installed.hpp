// NVIDIA's own cuRAND, where the user has it. Its generators for the host and its tables need no GPU.
#pragma once

#include <string>

namespace ptxemu::libraries::random {

// Throws Rejection if there is no such library, and says that `what` needs it.
void* installed_function(const char* name, const std::string& what);
// Throws Rejection unless it is cuRAND's success.
void require_installed_success(int code);

template <class... Arguments>
void call_installed(const char* name, const std::string& what, Arguments... arguments) {
  require_installed_success(
      reinterpret_cast<int (*)(Arguments...)>(installed_function(name, what))(arguments...));
}

}  // namespace ptxemu::libraries::random
