#include "runtime/registry.hpp"

#include <pthread.h>

#include <atomic>
#include <forward_list>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace ptxemu::runtime {
namespace {

// The names and the wrapper are constants of the program.
struct FatBinary {
  explicit FatBinary(const void* its_wrapper) : wrapper(its_wrapper) {}

  const void* wrapper;
  std::atomic<Library*> library = nullptr;
  std::atomic<Status> refusal = Status::success;
};

struct Registered {
  FatBinary* binary = nullptr;
  const char* name = nullptr;
  Function* kernel = nullptr;
};

struct Managed {
  FatBinary* binary;
  const char* name;
  void** pointer;
  bool located = false;
};

// The lock is never held across a call of the driver.
struct Registry {
  Registry() {
    pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); }, [] { get().mutex.unlock(); });
  }

  static Registry& get() {
    static auto& registry = *new Registry;
    return registry;
  }

  std::mutex mutex;
  std::forward_list<FatBinary> binaries;
  std::unordered_map<const void*, Registered> kernels, variables;
  std::vector<Managed> managed;
};

template <class Use>
auto with_registry(const Use& use) {
  Registry& registry = Registry::get();
  const std::lock_guard lock(registry.mutex);
  return use(registry);
}

// For the calls that have no way to fail. What could not be registered is unknown when it is used.
template <class Use>
void register_with(const Use& use) noexcept {
  try {
    with_registry(use);
  } catch (const std::bad_alloc&) {
    remember(Status::out_of_memory);
  }
}

Registered look_up(std::unordered_map<const void*, Registered> Registry::* table, const void* address) {
  return with_registry([&](Registry& registry) {
    const auto found = (registry.*table).find(address);
    return found == (registry.*table).end() ? Registered{} : found->second;
  });
}

// If two threads both load it, the first one's stands.
Library* library_of(FatBinary& binary) {
  if (Library* known = binary.library) return known;
  check(binary.refusal);
  Library* loaded = nullptr;
  const Status result = cuLibraryLoadData(&loaded, binary.wrapper, nullptr, nullptr, 0, nullptr, nullptr, 0);
  if (result != Status::out_of_memory) binary.refusal = result;
  check(result);
  if (Library* none = nullptr; !binary.library.compare_exchange_strong(none, loaded)) cuLibraryUnload(loaded);
  return binary.library;
}

// Points the program at the managed variables that `wanted` picks.
template <class Test>
void locate_managed(const Test& wanted) {
  std::vector<Managed> chosen;
  with_registry([&](Registry& registry) {
    for (Managed& variable : registry.managed) {
      if (!wanted(variable)) continue;
      variable.located = true;
      chosen.push_back(variable);
    }
  });
  for (const Managed& variable : chosen) {
    Address address{};
    check(cuLibraryGetManaged(&address, nullptr, library_of(*variable.binary), variable.name));
    *variable.pointer = pointer_to(address);
    with_registry([&](Registry& registry) {
      registry.variables[*variable.pointer] = {variable.binary, variable.name};
    });
  }
}

}  // namespace

Function* kernel_of(const void* stub) {
  require(stub != nullptr, invalid_device_function);
  Registered found = look_up(&Registry::kernels, stub);
  if (!found.binary) return static_cast<Function*>(const_cast<void*>(stub));
  if (found.kernel) return found.kernel;
  check(cuLibraryGetKernel(&found.kernel, library_of(*found.binary), found.name));
  with_registry([&](Registry& registry) { registry.kernels[stub] = found; });
  return found.kernel;
}

const void* stub_of(Function* kernel) {
  return with_registry([&](Registry& registry) -> const void* {
    const auto found =
        std::ranges::find(registry.kernels, kernel, [](const auto& entry) { return entry.second.kernel; });
    return found == registry.kernels.end() ? kernel : found->first;
  });
}

Variable variable_of(const void* symbol) {
  const Registered found = look_up(&Registry::variables, symbol);
  require(found.binary != nullptr, invalid_symbol);
  Variable variable{};
  const Status result =
      cuLibraryGetGlobal(&variable.address, &variable.bytes, library_of(*found.binary), found.name);
  check(result == Status::not_found ? invalid_symbol : result);
  return variable;
}

void relocate_managed_variables() {
  locate_managed([](const Managed& variable) { return variable.located; });
}

PTXEMU_ENTRY FatBinary* __cudaRegisterFatBinary(const void* wrapper) {
  FatBinary* binary = nullptr;
  register_with([&](Registry& registry) { binary = &registry.binaries.emplace_front(wrapper); });
  return binary;
}

PTXEMU_ENTRY void __cudaRegisterFatBinaryEnd(FatBinary*) {}

// Kernels stay, since a static destructor that runs later may still launch one.
PTXEMU_ENTRY void __cudaUnregisterFatBinary(FatBinary* binary) {
  register_with([&](Registry& registry) {
    std::erase_if(registry.managed, [&](const Managed& variable) { return variable.binary == binary; });
  });
}

PTXEMU_ENTRY void __cudaRegisterFunction(FatBinary* binary, const void* stub, const char*, const char* name) {
  register_with([&](Registry& registry) { registry.kernels[stub] = {binary, name}; });
}

PTXEMU_ENTRY void __cudaRegisterVar(FatBinary* binary, const void* symbol, const char*, const char* name) {
  register_with([&](Registry& registry) { registry.variables[symbol] = {binary, name}; });
}

PTXEMU_ENTRY void __cudaRegisterManagedVar(FatBinary* binary, void** pointer, const char*, const char* name) {
  if (binary) register_with([&](Registry& registry) { registry.managed.push_back({binary, name, pointer}); });
}

// Called before the host first touches a managed variable.
PTXEMU_ENTRY char __cudaInitModule(FatBinary* binary) {
  const Status result = enter([&] {
    locate_managed([&](const Managed& variable) { return variable.binary == binary; });
    return Status::success;
  });
  return static_cast<char>(result == Status::success);
}

PTXEMU_ENTRY Status cudaGetSymbolAddress(Address* address, const void* symbol) {
  return enter([&] {
    out(address) = variable_of(symbol).address;
    return Status::success;
  });
}

PTXEMU_ENTRY Status cudaGetSymbolSize(std::size_t* bytes, const void* symbol) {
  return enter([&] {
    out(bytes) = variable_of(symbol).bytes;
    return Status::success;
  });
}

}  // namespace ptxemu::runtime
