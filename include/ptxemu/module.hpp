// A loaded module, and its kernels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <map>
#include "ptxemu/buffer.hpp"
#include "ptxemu/launch.hpp"
#include "ptxemu/status.hpp"

namespace ptxemu {

namespace api {
struct KernelState;
struct ModuleState;
}  // namespace api

struct Parameter {
  std::string name;
  std::string type;  // As PTX spells it, without the dot: "u64". Of the elements, for an array.
  bool array = false;
  std::size_t offset = 0;  // In the block of parameters.
  std::size_t bytes = 0;
};

struct KernelInfo {
  std::string name;
  std::vector<Parameter> parameters;
  std::size_t parameter_bytes = 0;
  std::size_t shared_bytes = 0;  // Static.
  std::size_t local_bytes = 0;
  std::size_t const_bytes = 0;
  std::optional<Dim3> required_block;          // .reqntid
  std::optional<Dim3> max_block;               // .maxntid
  std::optional<Dim3> required_cluster;        // .reqnctapercluster
  int target = 0;                              // The number in the module's .target, such as 75.
  std::optional<std::uint32_t> max_registers;  // .maxnreg
};

// A value for one parameter: a pointer, which takes the parameter's width, or the bytes of an object.
class Argument {
 public:
  using Value = std::variant<Address, std::vector<std::byte>>;

  Argument(const Memory& memory) : value_(memory.address()), device_(api::device_of(memory)) {}
  Argument(Address address) : value_(address) {}
  Argument(std::nullptr_t) : value_(Address{}) {}
  explicit Argument(std::span<const std::byte> bytes) : value_(std::vector(bytes.begin(), bytes.end())) {}
  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
             !std::is_convertible_v<T, std::span<const std::byte>>)
  Argument(const T& object) : Argument(std::span<const std::byte>(std::as_bytes(std::span(&object, 1)))) {}

  const Value& value() const { return value_; }
  const api::DeviceState* device() const { return device_; }  // Null unless it is a Memory.

 private:
  Value value_;
  const api::DeviceState* device_ = nullptr;
};

class PTXEMU_API Kernel {
 public:
  explicit Kernel(std::shared_ptr<api::KernelState> state) : state_(std::move(state)) {}

  const KernelInfo& info() const;
  // Of each thread, going by the machine code beside the PTX, or else by the ptxas on the PATH. With neither,
  // they are unknown, and limit nothing.
  std::optional<std::uint32_t> registers() const;
  // The largest block that its registers and its directives allow.
  std::uint32_t max_threads() const;
  // How many such CTAs one SM holds at once; 0 if one cannot be launched.
  std::uint32_t resident_blocks(std::uint32_t threads, std::size_t dynamic_shared) const;

  // Runs the grid to its end. A refused launch and a defect are results. Arguments of the wrong
  // number or size are the caller's mistake, and throw Error.
  template <class... Arguments>
  LaunchResult launch(const LaunchConfig& config, const Arguments&... arguments) const {
    return launch_with(config, std::array<Argument, sizeof...(Arguments)>{Argument(arguments)...});
  }
  LaunchResult launch_with(const LaunchConfig& config, std::span<const Argument> arguments) const;
  // With the parameters laid out as info() says.
  LaunchResult launch_packed(const LaunchConfig& config, std::span<const std::byte> parameters) const;

 private:
  friend class Debugger;
  friend class Stream;

  std::shared_ptr<api::KernelState> state_;
};

class PTXEMU_API Module {
 public:
  explicit Module(std::shared_ptr<api::ModuleState> state) : state_(std::move(state)) {}

  const std::string& name() const;
  std::string_view ptx() const;
  std::vector<std::string_view> units() const;  // The PTX of each input, if it was linked from several.
  std::size_t address_bytes() const;            // Of a pointer: 4 or 8.
  // Among them, each instruction that is valid but not implemented.
  const std::vector<Diagnostic>& warnings() const;

  std::vector<std::string> kernel_names() const;
  std::vector<std::string> variable_names() const;  // Of the .global and .const variables.
  // What a pointer to each function holds, for those whose address the module takes.
  std::map<std::string, Address> function_addresses() const;

  // These take a name as the PTX has it, or as in the source, with as much left out as keeps it unique.
  // They throw Error with Status::not_found, and say what the module does hold.
  Kernel kernel(std::string_view name) const;
  Kernel kernel() const;  // The only one.
  Memory variable(std::string_view name) const;

 private:
  friend class Device;

  std::shared_ptr<api::ModuleState> state_;
};

}  // namespace ptxemu
