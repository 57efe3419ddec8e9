#include "runtime/registry.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <forward_list>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

namespace ptxemu::runtime {
namespace {

// The names and the wrapper are constants of the program.
struct Managed {
  const char* name;
  void** pointer;
};

struct FatBinary {
  explicit FatBinary(const void* its_wrapper) : wrapper(its_wrapper) {}

  const void* wrapper;
  std::atomic<Library*> library = nullptr;
  std::vector<Managed> managed;
  bool managed_located = false;
};

struct Registered {
  FatBinary* binary = nullptr;
  const char* name = nullptr;
  Function* kernel = nullptr;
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
  std::unordered_map<const Function*, const void*> stubs;
  std::vector<FatBinary*> with_managed_located, unregistered, closed;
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

// Those of plug-ins that have been closed, whose constants have gone with them.
void unload_closed() {
  std::vector<Library*> libraries;
  with_registry([&](Registry& registry) {
    const std::vector<FatBinary*> closed = std::exchange(registry.closed, {});
    if (closed.empty()) return;
    const auto is_closed = [&](const FatBinary* binary) { return std::ranges::count(closed, binary) != 0; };
    std::erase_if(registry.kernels, [&](const auto& entry) { return is_closed(entry.second.binary); });
    std::erase_if(registry.variables, [&](const auto& entry) { return is_closed(entry.second.binary); });
    std::erase_if(registry.stubs, [&](const auto& entry) {
      const auto known = registry.kernels.find(entry.second);
      return known == registry.kernels.end() || known->second.kernel != entry.first;
    });
    std::erase_if(registry.with_managed_located, is_closed);

    registry.binaries.remove_if([&](const FatBinary& binary) {
      if (is_closed(&binary) && binary.library) libraries.push_back(binary.library);
      return is_closed(&binary);
    });
  });
  for (Library* library : libraries) cuLibraryUnload(library);
}

// If two threads both load it, the first one's stands.
Library* library_of(FatBinary& binary, Act act, const char* kernel = nullptr) {
  if (Library* known = binary.library) return known;
  unload_closed();
  Library* loaded = nullptr;
  check_told(ptxemu_load_registered(&loaded, binary.wrapper, act, kernel));
  if (Library* none = nullptr; !binary.library.compare_exchange_strong(none, loaded)) cuLibraryUnload(loaded);
  return binary.library;
}

// Points the program at them.
void locate_managed(FatBinary& binary) {
  const std::vector<Managed> variables = with_registry([&](Registry& registry) {
    if (!std::exchange(binary.managed_located, true)) registry.with_managed_located.push_back(&binary);
    return binary.managed;
  });
  for (const Managed& variable : variables) {
    Address address{};
    check(cuLibraryGetManaged(&address, nullptr, library_of(binary, Act::module), variable.name));
    *variable.pointer = pointer_to(address);
    with_registry(
        [&](Registry& registry) { registry.variables[*variable.pointer] = {&binary, variable.name}; });
  }
}

}  // namespace

Function* kernel_of(const void* stub, Act act) {
  require(stub != nullptr, invalid_device_function, "the kernel is null");
  Registered found = look_up(&Registry::kernels, stub);
  if (!found.binary) return static_cast<Function*>(const_cast<void*>(stub));
  if (found.kernel) return found.kernel;
  check(cuLibraryGetKernel(&found.kernel, library_of(*found.binary, act, found.name), found.name));
  with_registry([&](Registry& registry) {
    registry.kernels[stub] = found;
    registry.stubs[found.kernel] = stub;
  });
  return found.kernel;
}

const void* stub_of(Function* kernel) {
  return with_registry([&](Registry& registry) -> const void* {
    const auto found = registry.stubs.find(kernel);
    return found == registry.stubs.end() ? kernel : found->second;
  });
}

Variable variable_of(const void* symbol, Act act) {
  const Registered found = look_up(&Registry::variables, symbol);
  require(found.binary != nullptr, invalid_symbol, "the symbol is no __device__ or __constant__ variable");
  Variable variable{};
  const Status result =
      cuLibraryGetGlobal(&variable.address, &variable.bytes, library_of(*found.binary, act), found.name);
  check(result == Status::not_found ? invalid_symbol : result);
  return variable;
}

void relocate_managed_variables() {
  for (FatBinary* binary : with_registry([](Registry& registry) { return registry.with_managed_located; }))
    locate_managed(*binary);
}

PTXEMU_ENTRY FatBinary* __cudaRegisterFatBinary(const void* wrapper) {
  FatBinary* binary = nullptr;
  register_with([&](Registry& registry) {
    // Nothing is registered once the program has begun to end.
    std::ranges::copy(std::exchange(registry.unregistered, {}), std::back_inserter(registry.closed));
    binary = &registry.binaries.emplace_front(wrapper);
  });
  ptxemu_register_code(wrapper);
  return binary;
}

PTXEMU_ENTRY void __cudaRegisterFatBinaryEnd(FatBinary*) {}

// It stays for now, since a static destructor that runs later may still launch a kernel of it.
PTXEMU_ENTRY void __cudaUnregisterFatBinary(FatBinary* binary) {
  if (!binary) return;
  register_with([&](Registry& registry) {
    binary->managed.clear();
    registry.unregistered.push_back(binary);
  });
  ptxemu_unregister_code(binary->wrapper);
}

PTXEMU_ENTRY void __cudaRegisterFunction(FatBinary* binary, const void* stub, const char*, const char* name) {
  register_with([&](Registry& registry) { registry.kernels[stub] = {binary, name}; });
}

PTXEMU_ENTRY void __cudaRegisterVar(FatBinary* binary, const void* symbol, const char*, const char* name) {
  register_with([&](Registry& registry) { registry.variables[symbol] = {binary, name}; });
}

PTXEMU_ENTRY void __cudaRegisterManagedVar(FatBinary* binary, void** pointer, const char*, const char* name) {
  if (binary) register_with([&](Registry&) { binary->managed.push_back({name, pointer}); });
}

// Called before the host first touches a managed variable.
PTXEMU_ENTRY char __cudaInitModule(FatBinary* binary) {
  const Status result = enter(Act::module, [&] {
    locate_managed(out(binary));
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
