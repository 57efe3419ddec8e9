// Where the program is, for messages.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <cstdint>
#include "host/incident.hpp"

namespace ptxemu::driver {

// The program's innermost calls on this thread. The stub that nvcc names after `kernel` is left out. The
// caller must not hold the driver's lock, since Python and the loader have locks of their own.
host::CallSite locate_caller(std::string_view kernel = {});

// The parts of locate_caller. The first is the innermost frame outside installed packages; none if this
// thread is running no Python.
std::optional<host::CallSite> python_call_site();
std::vector<void*> return_addresses();
host::CallSite describe_calls(std::span<void* const> addresses, std::string_view kernel = {});

struct LoadedObject {
  std::uintptr_t base;
  std::string path;
};
// The one that holds the address, if any; for null, all.
std::vector<LoadedObject> loaded_objects(const void* holding);

// Whether a file belongs to Python or to a package that is installed in it.
bool is_installed_in_python(std::string_view path);

}  // namespace ptxemu::driver
