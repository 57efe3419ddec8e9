// The host's lack of memory, as the Error that the library's callers expect.
#pragma once

#include <new>

#include "ptxemu/status.hpp"

namespace ptxemu::api {

// For the calls whose needs grow with a module.
template <class Work>
decltype(auto) within_host_memory(const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Error(Status::out_of_memory, "the host is out of memory for the module");
  }
}

}  // namespace ptxemu::api
