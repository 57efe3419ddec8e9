// An emulated GPU with its driver and its memory: what CUDA calls a context.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>

#include "ptxemu/buffer.hpp"
#include "ptxemu/gpu.hpp"
#include "ptxemu/module.hpp"
#include "ptxemu/site.hpp"
#include "ptxemu/status.hpp"

namespace ptxemu {

class Device;
namespace api {
struct DeviceState;
const std::shared_ptr<DeviceState>& state_of(const Device& device);
Device handle_of(std::shared_ptr<DeviceState> state);
}  // namespace api

inline constexpr std::size_t heap_alignment = 16;  // Of the blocks of a kernel's malloc.
inline constexpr unsigned most_devices = 16;

// Each member is also an option of the command, and a PTXEMU_ variable.
struct DeviceOptions {
  std::string gpu{};     // "sm_52", or a card such as "gtx970". Empty: sm_90.
  std::string driver{};  // A CUDA release such as "7.5". Empty: the newest that supports the GPU.
  std::string check{};   // "race", "uninitialized", "all" or "none". Empty: all.
  unsigned threads = 0;  // Host threads. 0: the cores that the process may use.
  std::optional<std::uint64_t> schedule{};  // Runs blocks and warps in an order drawn from this seed.
  std::filesystem::path report{};           // A file to append findings to, as lines of JSON.
  double timeout = 0;                       // Seconds for one launch. 0: no limit.
  // "avx512", "avx2", "baseline", or "plain" for the slow reference mode. Empty: the best that the host has.
  std::string engine{};
  std::filesystem::path suppress{};  // A file that names the findings that are intended.
  unsigned schedules = 0;  // First tries each launch under so many other seeds, until one gives a finding.
  bool any_order = false;  // Lets atomics come in any order: quicker on many cores, but results may vary.

  // Throws Error, naming the variable, if one is malformed.
  PTXEMU_API static DeviceOptions from_environment();
};

// What lies at an address.
struct AllocationInfo {
  Address address{};
  std::size_t bytes = 0;
  std::string name;
  bool host = false;     // At its host address: made by map_host or allocate_managed, or a managed variable.
  bool written = true;   // False if the `uninitialized` check is on, and has seen no byte of it written.
  unsigned device = 0;   // Its number.
  bool freed = false;    // Or no device may use it.
  std::string origin{};  // Only from `nearest`.
};

// Which of the driver's services the kernels that have been launched can call.
struct ServicesUsed {
  bool printf = false;
  bool malloc = false;
};

// Copies share one device. All members may be called from any thread; launches take turns.
class PTXEMU_API Device {
 public:
  // Throws Error if an option is not understood, or the driver does not support the GPU.
  explicit Device(const DeviceOptions& options = {});

  // One whose addresses are the same whatever other devices there are. It cannot tell theirs from its own.
  static Device isolated(const DeviceOptions& options = {});
  // A new device with the same options, as a reset gives. It does not use this one's addresses again soon.
  Device successor() const;
  // Another GPU of the same machine, with the same options. Streams, copies and host memory serve all of a
  // machine's devices, of which there can be `most_devices`.
  Device add_sibling() const;
  unsigned number() const;  // Within its machine.
  // Lets this device's kernels use the memory of that one, which has to be of its machine.
  void set_peer_access(const Device& peer, bool allowed) const;

  const Gpu& gpu() const;
  const Driver& driver() const;

  // An image is PTX, a fat binary, or an ELF file that holds one. Throws Error where the driver would refuse.
  // For PTX that stands inside another file, `first_line` is its line there.
  Module load(std::string_view image, const std::string& name = "<ptx>", std::uint32_t first_line = 1) const;
  // The same code, with variables of its own, and without reading it again. Throws Error unless it was loaded
  // on a device with this GPU and this driver. Managed variables are shared with a sibling's module.
  Module load(const Module& loaded) const;
  Module load_file(const std::filesystem::path& path) const;
  // Several images, as one module in which each one's .extern names find the others' definitions.
  // `ptxas_options`, such as "--maxrregcount=64", bear only on Kernel::registers.
  Module link(std::span<const std::string_view> images, const std::string& name = "<linked>",
              std::span<const std::string> ptxas_options = {}) const;

  // Unwritten memory. `name` and `origin` (where the host allocated it) appear in findings.
  Memory allocate_bytes(std::size_t bytes, const std::string& name = {}, const HostSite& origin = {}) const;
  // Rows that lie `pitch` bytes apart. A kernel's write to the padding after a row is a finding.
  Memory allocate_rows(std::size_t row_bytes, std::size_t pitch, std::size_t rows,
                       const std::string& name = {}, const HostSite& origin = {}) const;
  // Unwritten memory that the host can reach too: its address is a pointer.
  Memory allocate_managed(std::size_t bytes, const std::string& name = {}, const HostSite& origin = {}) const;
  // An unwritten block of the heap, as from a kernel's malloc. A kernel may free it.
  Memory allocate_on_heap(std::size_t bytes) const;
  // Makes host memory valid on the device, at its host address, for as long as the handle lives.
  Memory map_host(std::span<std::byte> host, const std::string& name = {}, const HostSite& origin = {}) const;

  template <class T>
  Buffer<T> allocate(std::size_t count, const std::string& name = {}) const {
    return Buffer<T>(allocate_bytes(count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T), name));
  }
  template <std::ranges::contiguous_range Range>
  auto upload(const Range& values, const std::string& name = {}) const {
    auto buffer = allocate<std::ranges::range_value_t<Range>>(std::ranges::size(values), name);
    buffer.upload(values);
    return buffer;
  }

  // Access by address, at once and whatever streams are doing. These throw Error unless the whole range lies
  // in one live allocation.
  void read(std::span<std::byte> to, Address from) const;
  void write(Address to, std::span<const std::byte> from) const;
  void copy(Address to, Address from, std::size_t bytes) const;
  void fill(Address to, std::span<const std::byte> pattern, std::size_t count) const;

  std::optional<AllocationInfo> find(Address address) const;
  // The one, live or freed, that an address outside all was probably meant for.
  std::optional<AllocationInfo> nearest(Address address) const;
  std::size_t free_bytes() const;

  // The stack of each thread (1 KiB at first), and the heap of the device's malloc (8 MiB).
  std::size_t stack_bytes() const;
  void set_stack_bytes(std::size_t bytes) const;
  std::size_t heap_bytes() const;
  void set_heap_bytes(std::size_t bytes) const;
  ServicesUsed services_used() const;

 private:
  friend const std::shared_ptr<api::DeviceState>& api::state_of(const Device& device);
  friend Device api::handle_of(std::shared_ptr<api::DeviceState> state);
  // The number keeps `Device({})` from meaning this.
  Device(std::shared_ptr<api::DeviceState> state, int /*number*/) : state_(std::move(state)) {}

  std::shared_ptr<api::DeviceState> state_;
};

}  // namespace ptxemu
