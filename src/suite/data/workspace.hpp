// A device with one module and named buffers: what `run` and each test work on.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "host/files.hpp"
#include "ptxemu/device.hpp"
#include "suite/data/npy.hpp"
#include "suite/data/spec.hpp"

namespace ptxemu::suite {

// A buffer or a module variable.
struct NamedMemory {
  std::string name;
  Memory memory;
  const ElementType* type = nullptr;  // Null for a variable that nobody has given one.
  Shape shape;

  // Throws UsageError unless these elements lie within it and, if there is no offset, cover it.
  void check_part(const ElementType& element, std::optional<std::uint64_t> offset, std::uint64_t count) const;
  // From `offset` on: `count` elements, or all the rest.
  Array read(const ElementType& element, std::optional<std::uint64_t> offset = {},
             std::optional<std::uint64_t> count = {}) const;
};

// What a module is made from.
struct Images {
  std::vector<host::FileContents> parts;  // Several are linked.
  std::string name;
  std::uint32_t first_line = 1;  // Of PTX that stands in a test file.
  std::vector<std::string> ptxas_options;
};

// Members throw UsageError for the user's mistakes, and pass on the library's Error.
class Workspace {
 public:
  // Loads them on another GPU or driver if they need one, and `options` leaves that open.
  static Workspace load(const Images& images, const DeviceOptions& options);
  // The same module, not read again, on a new device with no buffers. `options` names the same GPU and
  // driver.
  Workspace afresh(DeviceOptions options) const;

  const Device& device() const { return device_; }
  const Module& module() const { return module_; }
  // A sentence for each choice that `load` made.
  const std::vector<std::string>& notes() const { return notes_; }
  // The only one, if the name is empty.
  Kernel kernel(const std::string& name) const;

  // A buffer whose name is a number is the argument at that position, and has no name in findings.
  void add_buffer(const DataSpec& spec);
  void set_variable(const DataSpec& spec);
  // Writes its pointers, which may lead to a buffer that is made later, and then marks what is unwritten.
  void finish(const DataSpec& spec) const;
  // Pointers to it can still be made.
  void free_buffer(const std::string& name);

  NamedMemory find(const std::string& name) const;
  // Null unless it is a buffer, or a variable that has been set.
  const NamedMemory* find_typed(const std::string& name) const;
  std::vector<Argument> bind(const KernelInfo& kernel, std::span<const ArgumentSpec> arguments) const;

 private:
  using Start = std::pair<Address, const ElementType*>;

  Workspace(const Images& images, const DeviceOptions& options);
  Workspace(const Workspace& loaded, const DeviceOptions& options);

  Start start_of(const std::string& name) const;
  Address address(const Pointer& pointer) const;
  // Throws UsageError if it would not lie within `room` bytes.
  std::string pointer_bytes(const Pointer& pointer, std::uint64_t at, std::uint64_t room) const;
  ArgumentSpec::Object lay_out(const ArgumentSpec& argument) const;
  std::string parameter_bytes(const Parameter& parameter, const ArgumentSpec& argument) const;

  DeviceOptions options_;
  Device device_;
  Module module_;
  std::map<std::string, Address> functions_ = module_.function_addresses();

  std::vector<std::string> notes_;
  std::map<std::string, NamedMemory> named_;
  std::map<std::string, Start> freed_;
};

}  // namespace ptxemu::suite
