// Loaded code. A module belongs to a context; a library belongs to none, and becomes a module in each
// context that uses it.
#pragma once

#include <map>
#include <set>
#include <string>

#include "driver/modules/images.hpp"
#include "driver/telling/caller.hpp"

namespace ptxemu::driver {

// A module's function, or a library's kernel. Either is accepted wherever the other is.
struct Function : Object {
  static constexpr const char* noun = "kernel";

  Function(Module its_module, Kernel its_kernel)
      : module(std::move(its_module)), kernel(std::move(its_kernel)) {}

  // What the program has set, on this function or on the library's kernel that it was made from. The latter
  // has its own for each device, and these are the current one's.
  std::optional<int> setting(FunctionAttribute attribute) const;
  std::size_t max_dynamic_shared() const;
  std::uint32_t largest_cluster() const;

  Module module;
  Kernel kernel;
  std::map<std::pair<int, FunctionAttribute>, int> settings;  // By ordinal.
  const Function* made_from = nullptr;
  const char* lasting_name = lasting(kernel.info().name);

  // For cuLaunchGrid, which takes its block and its arguments from earlier calls.
  KernelNode staged{};
  std::vector<std::byte> staged_parameters;
};

// What a module and a library have in common.
struct CodeHolder : Object {
  explicit CodeHolder(Module loaded) : module(std::move(loaded)) {}

  Function& function(const char* name);
  // By its exact name. Programs probe for names, so a miss prints nothing.
  Memory variable(const char* name);

  Module module;
  std::map<std::string, Function*, std::less<>> functions;

 private:
  using Names = std::set<std::string, std::less<>>;

  std::optional<Names> variable_names_, kernel_names_;  // Each from when it is first needed.
  unsigned misses_ = 0;
};

struct LoadedModule : CodeHolder {
  static constexpr const char* noun = "module";

  using CodeHolder::CodeHolder;
  ~LoadedModule() override;

  Library* library = nullptr;
  std::map<Address, struct Reference*> references;
};

struct Library : CodeHolder {
  static constexpr const char* noun = "library";

  Library(const Code& code, const JitLogs& logs) : CodeHolder(load_code(code, logs)) {}
  ~Library() override;

  LoadedModule& instance(Context& context);

  // The first context takes over `module`, if that is still on the same device.
  std::optional<std::uint64_t> unused_on = slot_of(current_ordinal()).generation;
  std::map<const Object*, LoadedModule*> instances;
};

// The function that a handle of either kind stands for in a context.
Function& function_in(Context& context, Function* handle);

}  // namespace ptxemu::driver
