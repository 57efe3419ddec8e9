// Python's frames, read through its stable C interface, if the process has one.

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <algorithm>
#include <cstddef>

#include "driver/abi/exports.hpp"
#include "driver/telling/call_site.hpp"

namespace ptxemu::driver {
namespace {

struct PythonObject;

// Zero stands for the result of a function that the process lacks.
template <class Result, class... Arguments>
class PythonFunction {
 public:
  explicit PythonFunction(const char* name)
      : function_(reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))) {}

  Result operator()(Arguments... arguments) const { return function_ ? function_(arguments...) : Result(); }

 private:
  Result (*function_)(Arguments...);
};

struct Python {
  PythonFunction<int> is_running{"Py_IsInitialized"};
  PythonFunction<void*> thread_state{"PyGILState_GetThisThreadState"};
  PythonFunction<int> holds_lock{"PyGILState_Check"};
  PythonFunction<int> stop_collecting{"PyGC_Disable"};
  PythonFunction<int> start_collecting{"PyGC_Enable"};
  PythonFunction<int> lock{"PyGILState_Ensure"};
  PythonFunction<void, int> unlock{"PyGILState_Release"};
  PythonFunction<PythonObject*> pending_error{"PyErr_Occurred"};
  PythonFunction<void> clear_error{"PyErr_Clear"};
  PythonFunction<PythonObject*, void*> top_frame{"PyThreadState_GetFrame"};
  PythonFunction<PythonObject*, PythonObject*> caller{"PyFrame_GetBack"};
  PythonFunction<PythonObject*, PythonObject*> code{"PyFrame_GetCode"};
  PythonFunction<int, PythonObject*> line{"PyFrame_GetLineNumber"};
  PythonFunction<PythonObject*, PythonObject*, const char*> attribute{"PyObject_GetAttrString"};
  PythonFunction<const char*, PythonObject*, std::ptrdiff_t*> utf8{"PyUnicode_AsUTF8AndSize"};
  PythonFunction<void, PythonObject*> release{"Py_DecRef"};

  std::string text_of_code(PythonObject* frame, const char* name) const {
    PythonObject* the_code = code(frame);
    PythonObject* value = attribute(the_code, name);
    const char* letters = value ? utf8(value, nullptr) : nullptr;
    std::string text = letters ? letters : "?";
    clear_error();
    release(value);
    release(the_code);
    return text;
  }
};

// PyTorch's allocators call us under locks of their own, for which another thread may wait while it holds
// Python's.
bool is_in_pytorchs_allocator() {
  constexpr std::size_t depth = 24;
  const std::vector<void*> addresses = return_addresses();
  return std::ranges::any_of(
      std::span(addresses).first(std::min(depth, addresses.size())), [](void* address) {
        dl_find_object object{};
        return _dl_find_object(address, &object) == 0 &&
               std::string_view(object.dlfo_link_map->l_name).ends_with("/libc10_cuda.so");
      });
}

// Never destroyed, since programs call CUDA from the destructors of their threads' variables.
thread_local host::CallSite* noted_site = nullptr;

}  // namespace

bool is_installed_in_python(std::string_view path) {
  return path.starts_with("<frozen") || path.find("/lib/python3") != std::string_view::npos ||
         path.find("/lib/ptxemu/python/") != std::string_view::npos ||
         path.find("/torch/lib/") != std::string_view::npos;
}

std::optional<host::CallSite> python_call_site() {
  static const Python python;
  if (python.is_running() == 0 || python.thread_state() == nullptr) return {};
  if (noted_site) return *noted_site;
  if (python.holds_lock() == 0 && is_in_pytorchs_allocator()) return host::CallSite{"PyTorch's allocator"};
  const int held = python.lock();
  // Asking for a frame allocates, and a collection could free memory of the allocator that is calling us.
  const bool was_collecting = python.stop_collecting() != 0;
  std::optional<SourceLine> site;
  PythonObject* frame = python.pending_error() ? nullptr : python.top_frame(python.thread_state());
  while (frame) {
    const std::string path = python.text_of_code(frame, "co_filename");
    const bool users = !is_installed_in_python(path);
    if (users || !site) site = {path, python.line(frame), python.text_of_code(frame, "co_name")};
    PythonObject* next = users ? nullptr : python.caller(frame);
    python.release(frame);
    frame = next;
  }
  if (was_collecting) python.start_collecting();
  python.unlock(held);
  if (!site) return {};
  return host::CallSite{fmt::format("{} ({}:{})", site->function, site->file, site->line), {*site}};
}

// While it is on, all of this thread's calls count as made where Python is now.
PTXEMU_ENTRY void ptxemu_hold_call_site(bool on) {
  delete std::exchange(noted_site, nullptr);
  if (!on) return;
  if (std::optional<host::CallSite> site = python_call_site())
    noted_site = new host::CallSite(std::move(*site));
}

}  // namespace ptxemu::driver
