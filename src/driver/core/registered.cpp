#include "driver/core/registered.hpp"

#include <pthread.h>

#include <algorithm>
#include <exception>
#include <mutex>
#include <unordered_map>

#include "driver/modules/modules.hpp"
#include "driver/telling/call_site.hpp"
#include "ptxemu/inspect.hpp"

namespace ptxemu::driver {
namespace {

struct RegisteredCode {
  bool own = false;
  std::exception_ptr refusal;
};

using CodeByWrapper = std::unordered_map<const void*, RegisteredCode>;

// It has a lock of its own: code is registered under the loader's, which must not wait for a launch.
struct Registrations {
  Registrations() {
    pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); }, [] { get().mutex.unlock(); });
  }

  static Registrations& get() {
    static auto& registrations = *new Registrations;
    return registrations;
  }

  std::mutex mutex;
  CodeByWrapper all;
};

template <class Use>
auto with_registered(const Use& use) {
  const std::lock_guard lock(Registrations::get().mutex);
  return use(Registrations::get().all);
}

bool is_in_installed_package(const void* address) {
  return std::ranges::any_of(loaded_objects(address), is_installed_in_python, &LoadedObject::path);
}

// It has no way to fail. Without the memory, the code only has no say in the choice of the GPU.
template <class Use>
bool change_registered(const Use& use) noexcept {
  try {
    with_registered(use);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

// Wheels hold machine code for many GPUs and PTX for the newest alone, and their users cannot rebuild them.
Code registered_code(const void* wrapper) {
  Code code = code_at(wrapper);
  code.takes_stand_in = !with_registered([&](CodeByWrapper& all) { return all[wrapper].own; });
  return code;
}

Library* load_once(const void* wrapper) {
  if (const auto refusal = with_registered([&](CodeByWrapper& all) { return all[wrapper].refusal; }))
    std::rethrow_exception(refusal);
  try {
    return state().objects.make<Library>(registered_code(wrapper), JitLogs());
  } catch (const Error& error) {
    if (error.status() != Status::out_of_memory)
      with_registered([&](CodeByWrapper& all) { all[wrapper].refusal = std::current_exception(); });
    throw;
  }
}

}  // namespace

std::vector<std::vector<std::string_view>> programs_own_code() {
  return with_registered([](const CodeByWrapper& all) {
    std::vector<std::vector<std::string_view>> modules;
    for (const auto& [wrapper, code] : all) {
      if (code.own) modules.push_back(images_at(wrapper));
    }
    return modules;
  });
}

PTXEMU_ENTRY void ptxemu_register_code(const void* wrapper) noexcept {
  change_registered([&](CodeByWrapper& all) { all[wrapper] = {!is_in_installed_package(wrapper)}; });
}

PTXEMU_ENTRY void ptxemu_unregister_code(const void* wrapper) noexcept {
  change_registered([&](CodeByWrapper& all) { all.erase(wrapper); });
}

PTXEMU_ENTRY Status ptxemu_load_registered(Library** library, const void* wrapper, Act act,
                                           const char* kernel) {
  return enter(act,
               [&] { *library = on_behalf_of(kernel ? kernel : "", [&] { return load_once(wrapper); }); });
}

}  // namespace ptxemu::driver
