#include "driver/modules/modules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "driver/telling/host_accesses.hpp"
#include "host/environment.hpp"

namespace ptxemu::driver {
namespace {

std::set<std::string, std::less<>> as_set(const std::vector<std::string>& names) {
  return {names.begin(), names.end()};
}

void give_variable(CodeHolder& holder, const char* name, Address* address, std::size_t* bytes) {
  require(address || bytes);
  const Memory variable = holder.variable(name);
  watch_for_host_accesses(variable.address());
  give(address, variable.address());
  give(bytes, variable.bytes());
}

template <class Holder>
Status give_function(Function** function, Holder* holder, const char* name) {
  return query([&] { out(function) = &checked(holder).function(name); });
}

template <class Holder>
Status count_functions(unsigned* count, Holder* holder) {
  return query([&] { out(count) = static_cast<unsigned>(checked(holder).module.kernel_names().size()); });
}

template <class Holder>
Status list_functions(Function** functions, unsigned room, Holder* holder) {
  return query([&] {
    const std::vector<std::string> names = checked(holder).module.kernel_names();
    for (std::size_t i = 0; i < names.size() && i < room; ++i)
      (&out(functions))[i] = &holder->function(names[i].c_str());
  });
}

}  // namespace

Memory CodeHolder::variable(const char* name) {
  if (!variable_names_) variable_names_ = as_set(module.variable_names());
  require(variable_names_->contains(&in(name)), Status::not_found);
  return module.variable(name);
}

Function& CodeHolder::function(const char* name) {
  if (const auto known = functions.find(&in(name)); known != functions.end()) return *known->second;
  // To say which name may be meant takes a look at all of them, so only the first few misses get that.
  constexpr unsigned explained_misses = 8;
  if (!kernel_names_) kernel_names_ = as_set(module.kernel_names());
  require(kernel_names_->contains(name) || misses_++ < explained_misses, Status::not_found);
  Kernel kernel = module.kernel(name);
  if (kernel.info().name != name) {
    fail(Status::not_found,
         fmt::format("the kernel `{}` has the name `{}` in its module: ask for that, or declare "
                     "it extern \"C\"",
                     name, kernel.info().name));
  }
  return *(functions[name] = make<Function>(module, std::move(kernel)));
}

LoadedModule::~LoadedModule() {
  if (library) library->instances.erase(owner());
}

Library::~Library() {
  while (!instances.empty()) instances.begin()->second->destroy();
}

LoadedModule& Library::instance(Context& context) {
  if (const auto known = instances.find(&context); known != instances.end()) return *known->second;
  const bool fresh = std::exchange(unused_on, std::nullopt) == slot_of(context.ordinal).generation;
  // One of another device shares its managed variables.
  const auto twin = std::ranges::find_if(instances, [&](const auto& each) {
    return static_cast<const Context*>(each.first)->ordinal != context.ordinal;
  });
  auto* loaded = context.make<LoadedModule>(
      fresh ? module : device(context.ordinal).load(twin != instances.end() ? twin->second->module : module));
  loaded->library = this;
  return *(instances[&context] = loaded);
}

Function& function_in(Context& context, Function* handle) {
  auto* library = dynamic_cast<Library*>(checked(handle).owner());
  if (!library) return *handle;
  Function& function = library->instance(context).function(handle->kernel.info().name.c_str());
  function.made_from = handle;
  return function;
}

PTXEMU_ENTRY Status cuModuleLoadDataEx(LoadedModule** module, const void* image, unsigned count,
                                       const int* keys, void** values) {
  return enter(Act::module, [&](Context& context) {
    require(module != nullptr);
    const JitOptions options{count, keys, values};
    *module = context.make<LoadedModule>(load_code(options.applied_to(code_at(image)), JitLogs(options)));
  });
}

PTXEMU_ENTRY Status cuModuleLoadData(LoadedModule** module, const void* image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}
PTXEMU_EXPORT_AS(cuModuleLoadFatBinary, cuModuleLoadData);

PTXEMU_ENTRY Status cuModuleLoad(LoadedModule** module, const char* path) {
  return enter(Act::module, [&](Context& context) {
    require(module != nullptr);
    *module = context.make<LoadedModule>(load_code(code_in_file(path)));
  });
}

PTXEMU_ENTRY Status cuModuleUnload(LoadedModule* module) {
  return enter_to_destroy(module, status::invalid_handle, [&] {
    require(!checked(module).library, status::not_permitted, "the module goes only with its library");
    module->destroy();
  });
}

PTXEMU_ENTRY Status cuModuleGetGlobal_v2(Address* address, std::size_t* bytes, LoadedModule* module,
                                         const char* name) {
  return query([&] { give_variable(checked(module), name, address, bytes); });
}

PTXEMU_ENTRY Status cuModuleGetLoadingMode(int* mode) {
  enum { eager = 1, lazy };
  return query([&] { out(mode) = host::variable("CUDA_MODULE_LOADING") == "EAGER" ? eager : lazy; });
}

PTXEMU_EXPORT_AS(cuModuleGetFunction, give_function<LoadedModule>);
PTXEMU_EXPORT_AS(cuModuleGetFunctionCount, count_functions<LoadedModule>);
PTXEMU_EXPORT_AS(cuModuleEnumerateFunctions, list_functions<LoadedModule>);
PTXEMU_EXPORT_AS(cuLibraryGetKernel, give_function<Library>);
PTXEMU_EXPORT_AS(cuLibraryGetKernelCount, count_functions<Library>);
PTXEMU_EXPORT_AS(cuLibraryEnumerateKernels, list_functions<Library>);

// The options of the library itself are about saving memory.
PTXEMU_ENTRY Status cuLibraryLoadData(Library** library, const void* image, const int* keys, void** values,
                                      unsigned count, const int*, void**, unsigned) {
  return enter(Act::module, [&] {
    require(library != nullptr);
    const JitOptions options{count, keys, values};
    *library = state().objects.make<Library>(options.applied_to(code_at(image)), JitLogs(options));
  });
}

PTXEMU_ENTRY Status cuLibraryLoadFromFile(Library** library, const char* path, const int* keys, void** values,
                                          unsigned count, const int*, void**, unsigned) {
  return enter(Act::module, [&] {
    require(library != nullptr);
    const JitOptions options{count, keys, values};
    *library = state().objects.make<Library>(options.applied_to(code_in_file(path)), JitLogs(options));
  });
}

PTXEMU_ENTRY Status cuLibraryUnload(Library* library) {
  return enter_to_destroy(library, status::invalid_handle, [&] { checked(library).destroy(); });
}

PTXEMU_ENTRY Status cuLibraryGetModule(LoadedModule** module, Library* library) {
  return query([&](Context& context) { out(module) = &checked(library).instance(context); });
}

PTXEMU_ENTRY Status cuLibraryGetGlobal(Address* address, std::size_t* bytes, Library* library,
                                       const char* name) {
  return query(
      [&](Context& context) { give_variable(checked(library).instance(context), name, address, bytes); });
}

PTXEMU_ENTRY Status cuLibraryGetManaged(Address* address, std::size_t* bytes, Library* library,
                                        const char* name) {
  return query([&](Context& context) {
    Address found{};
    give_variable(checked(library).instance(context), name, &found, bytes);
    require(device().find(found).value().host, Status::not_found);
    give(address, found);
  });
}

PTXEMU_ENTRY Status cuKernelGetFunction(Function** function, Function* kernel) {
  return query([&](Context& context) { out(function) = &function_in(context, kernel); });
}

PTXEMU_ENTRY Status cuKernelGetLibrary(Library** library, Function* kernel) {
  return query([&] { out(library) = &checked(dynamic_cast<Library*>(checked(kernel).owner())); });
}

PTXEMU_ENTRY Status cuFuncGetModule(LoadedModule** module, Function* function) {
  return query([&](Context& context) {
    out(module) = dynamic_cast<LoadedModule*>(function_in(context, function).owner());
  });
}

// The device says that it has no unified function pointers.
PTXEMU_ENTRY Status cuLibraryGetUnifiedFunction(void** function, Library* library, const char* name) {
  return query([&] {
    checked(library);
    require(function && name);
    fail(Status::not_found);
  });
}

}  // namespace ptxemu::driver
