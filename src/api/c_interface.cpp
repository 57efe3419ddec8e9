#include "ptxemu/ptxemu.h"

#include <new>
#include <string>
#include <vector>

#include "ptxemu/device.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct ptxemu_device : ptxemu::Device {};
struct ptxemu_module : ptxemu::Module {};
struct ptxemu_kernel : ptxemu::Kernel {};
struct ptxemu_memory : ptxemu::Memory {};
struct ptxemu_result {
  std::string output;
  std::vector<std::string> lines, texts;
};
// NOLINTEND(readability-identifier-naming)

namespace ptxemu::api::c {
namespace {

thread_local std::string last_error;

template <class Body>
int guarded(const Body& body) noexcept {
  try {
    try {
      body();
      return 0;
    } catch (const Error& error) {
      last_error = error.diagnostics().empty() ? error.what() : to_text(error.diagnostics());
      return static_cast<int>(error.status());
    }
  } catch (const std::exception&) {
    last_error = "out of memory";  // Short enough to need none.
    return static_cast<int>(Status::out_of_memory);
  }
}

template <class T>
T& given(T* pointer) {
  if (pointer == nullptr) throw Error(Status::invalid_value, "a pointer is null");
  return *pointer;
}

template <class Struct>
const Struct& sized(const Struct* pointer) {
  if (given(pointer).size != sizeof(Struct))
    throw Error(Status::invalid_value, "a struct has an unknown size");
  return *pointer;
}

template <class Byte, class Void>
std::span<Byte> bytes_at(Void* start, std::size_t bytes) {
  return {bytes != 0 ? &given(static_cast<Byte*>(start)) : nullptr, bytes};
}

const char* entry_of(const std::vector<std::string>& entries, std::size_t index) {
  return index < entries.size() ? entries[index].c_str() : nullptr;
}

DeviceOptions device_options(const ptxemu_options& chosen) {
  DeviceOptions options = DeviceOptions::from_environment();
  if (chosen.gpu != nullptr) options.gpu = chosen.gpu;
  if (chosen.driver != nullptr) options.driver = chosen.driver;
  if (chosen.check != nullptr) options.check = chosen.check;
  if (chosen.suppress != nullptr) options.suppress = chosen.suppress;
  if (chosen.timeout != 0) options.timeout = chosen.timeout;
  return options;
}

ptxemu_result run(const Kernel& kernel, const ptxemu_launch& launch) {
  std::vector<Argument> arguments;
  for (const auto& [memory, value, bytes] :
       bytes_at<const ptxemu_argument>(launch.arguments, launch.argument_count)) {
    arguments.push_back(memory != nullptr ? Argument(static_cast<const Memory&>(*memory))
                                          : Argument(bytes_at<const std::byte>(value, bytes)));
  }
  LaunchConfig config{.grid = {launch.grid[0], launch.grid[1], launch.grid[2]},
                      .block = {launch.block[0], launch.block[1], launch.block[2]},
                      .shared = launch.shared};
  if (launch.origin != nullptr) config.origin = [&] { return std::string(launch.origin); };
  LaunchResult outcome = kernel.launch_with(config, arguments);
  if (!outcome.refusal.empty()) throw Error(outcome.status, std::move(outcome.refusal), {});
  ptxemu_result result{std::move(outcome.output), {}, {}};
  for (const Finding& finding : outcome.findings) {
    result.lines.push_back(to_json(finding));
    result.texts.push_back(to_text(finding));
  }
  return result;
}

template <class Handle, class Make>
int make_handle(Handle** place, const Make& make) {
  return guarded([&] {
    given(place) = nullptr;
    *place = new Handle{make()};
  });
}

}  // namespace
}  // namespace ptxemu::api::c

using namespace ptxemu::api::c;

const char* ptxemu_last_error() { return last_error.c_str(); }

int ptxemu_device_create(const ptxemu_options* options, ptxemu_device** device) {
  return make_handle(device, [&] { return ptxemu::Device(device_options(sized(options))); });
}

int ptxemu_module_load(const ptxemu_device* device, const void* image, size_t bytes, const char* name,
                       ptxemu_module** module) {
  return make_handle(module, [&] {
    return given(device).load({bytes_at<const char>(image, bytes).data(), bytes}, &given(name));
  });
}

int ptxemu_kernel_find(const ptxemu_module* module, const char* name, ptxemu_kernel** kernel) {
  return make_handle(kernel,
                     [&] { return name != nullptr ? given(module).kernel(name) : given(module).kernel(); });
}

const char* ptxemu_kernel_parameter(const ptxemu_kernel* kernel, size_t index, size_t* bytes) {
  if (kernel == nullptr || index >= kernel->info().parameters.size()) return nullptr;
  const ptxemu::Parameter& parameter = kernel->info().parameters[index];
  if (bytes != nullptr) *bytes = parameter.bytes;
  return parameter.type.c_str();
}

int ptxemu_memory_allocate(const ptxemu_device* device, size_t bytes, const char* name,
                           ptxemu_memory** memory) {
  return make_handle(memory,
                     [&] { return given(device).allocate_bytes(bytes, name != nullptr ? name : ""); });
}

uint64_t ptxemu_memory_address(const ptxemu_memory* memory) {
  return memory != nullptr ? static_cast<uint64_t>(memory->address()) : 0;
}

int ptxemu_memory_write(const ptxemu_memory* memory, size_t offset, const void* from, size_t bytes) {
  return guarded([&] { given(memory).write(bytes_at<const std::byte>(from, bytes), offset); });
}

int ptxemu_memory_read(const ptxemu_memory* memory, size_t offset, void* to, size_t bytes) {
  return guarded([&] { given(memory).read(bytes_at<std::byte>(to, bytes), offset); });
}

int ptxemu_memory_first_unwritten(const ptxemu_memory* memory, size_t* offset) {
  return guarded([&] {
    const std::vector<ptxemu::ByteRange> holes = given(memory).unwritten();
    given(offset) = holes.empty() ? SIZE_MAX : holes.front().offset;
  });
}

int ptxemu_kernel_launch(const ptxemu_kernel* kernel, const ptxemu_launch* launch, ptxemu_result** result) {
  return make_handle(result, [&] { return run(given(kernel), sized(launch)); });
}

const char* ptxemu_result_output(const ptxemu_result* result) {
  return result != nullptr ? result->output.c_str() : nullptr;
}

const char* ptxemu_result_finding_json(const ptxemu_result* result, size_t index) {
  return result != nullptr ? entry_of(result->lines, index) : nullptr;
}

const char* ptxemu_result_finding_text(const ptxemu_result* result, size_t index) {
  return result != nullptr ? entry_of(result->texts, index) : nullptr;
}

void ptxemu_device_release(ptxemu_device* device) { delete device; }
void ptxemu_module_release(ptxemu_module* module) { delete module; }
void ptxemu_kernel_release(ptxemu_kernel* kernel) { delete kernel; }
void ptxemu_memory_release(ptxemu_memory* memory) { delete memory; }
void ptxemu_result_release(ptxemu_result* result) { delete result; }
