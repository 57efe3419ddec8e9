// The types that cross the driver API, laid out as programs built with NVIDIA's toolkit expect them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ptxemu/buffer.hpp"
#include "ptxemu/finding.hpp"
#include "ptxemu/status.hpp"

namespace ptxemu::driver {

// The codes that only the C API has a use for. The runtime's codes have the same numbers.
namespace status {
inline constexpr Status not_initialized{3};
inline constexpr Status insufficient_driver{35};
inline constexpr Status no_device{100};
inline constexpr Status invalid_device{101};
inline constexpr Status invalid_context{201};
inline constexpr Status unsupported_limit{215};
inline constexpr Status invalid_handle{400};
inline constexpr Status illegal_state{401};
inline constexpr Status lossy_query{402};
inline constexpr Status not_ready{600};
inline constexpr Status peer_already_enabled{704};
inline constexpr Status peer_not_enabled{705};
inline constexpr Status context_is_destroyed{709};
inline constexpr Status already_registered{712};
inline constexpr Status not_registered{713};
inline constexpr Status not_permitted{800};
inline constexpr Status capture_unsupported{900};
inline constexpr Status capture_invalidated{901};
inline constexpr Status capture_merge{902};
inline constexpr Status capture_unmatched{903};
inline constexpr Status capture_unjoined{904};
inline constexpr Status capture_isolation{905};
inline constexpr Status capture_implicit{906};
inline constexpr Status captured_event{907};
inline constexpr Status capture_wrong_thread{908};
inline constexpr Status graph_update_failure{910};
inline constexpr Status invalid_resource_type{914};
inline constexpr Status invalid_resource_configuration{915};
inline constexpr Status stream_detached{917};
inline constexpr Status recapture_failure{918};
inline constexpr Status unknown{999};
}  // namespace status

// A handle is a pointer to one of these.
struct Array;
struct Context;
struct Event;
struct Executable;
struct Function;
struct Graph;
struct GreenContext;
struct Library;
struct Link;
struct LoadedModule;
struct Node;
struct PhysicalMemory;
struct Pool;
struct ResourceSet;
struct Stream;
struct Subscription;
struct UserObject;

// Beside null, two more stream handles stand for default streams.
inline Stream* legacy_stream() { return reinterpret_cast<Stream*>(1); }
inline Stream* per_thread_stream() { return reinterpret_cast<Stream*>(2); }
// Two of our own stand for the same in a call that takes no stream, and so may make the host wait.
inline Stream* implied_stream(bool per_thread) { return reinterpret_cast<Stream*>(per_thread ? 0x12 : 0x11); }
inline bool is_implied(Stream* handle) {
  return handle == implied_stream(false) || handle == implied_stream(true);
}

// A pointer and a device address with the same number name the same place, if they name one at all.
inline Address address_of(const void* pointer) { return Address{reinterpret_cast<std::uintptr_t>(pointer)}; }
inline std::byte* pointer_to(Address address) { return reinterpret_cast<std::byte*>(address); }

enum class MemoryType : unsigned { unregistered, host, device, array, unified };

enum class PointerAttribute {
  context = 1,
  memory_type,
  device_pointer,
  host_pointer,
  sync_memops = 6,
  buffer_id,
  is_managed,
  device_ordinal,
  is_ipc_capable,
  range_start,
  range_size,
  mapped,
  allowed_handle_types,
  is_rdma_capable,
  access_flags,
  pool,
};

enum class FunctionAttribute {
  max_threads,
  shared_bytes,
  const_bytes,
  local_bytes,
  registers,
  ptx_version,
  binary_version,
  cache_mode_ca,
  max_dynamic_shared,
  shared_carveout,
  cluster_must_be_set,
  cluster_width,
  cluster_height,
  cluster_depth,
  non_portable_cluster,
  cluster_policy,
};

struct ContextRequest {
  void* affinities;
  int affinity_count;
};

struct MemoryLocation {
  bool is_device() const { return type == 1; }
  bool operator==(const MemoryLocation&) const = default;

  int type;  // 1: a device. Above: the host.
  int id;
};

enum class AllocationType { pinned = 1, managed };

// The one type of shareable handle that the devices have.
inline constexpr int file_handle = 1;

struct MulticastProperties {
  unsigned devices;
  std::size_t bytes;
  std::uint64_t handle_types, flags;
};

// The start of the properties of a pool, and of physical memory.
struct PoolProperties {
  AllocationType allocation_type;
  int handle_types;
  MemoryLocation location;
};

struct PoolRequest : PoolProperties {
  void* windows_only;
  std::size_t capacity;
};

// One end of a copy of rows. `type` says which of `host`, `device` and `array` counts.
struct CopyEnd2D {
  std::size_t x_bytes, y;
  MemoryType type;
  const void* host;
  Address device;
  Array* array;
  std::size_t pitch;
};

struct Copy2D {
  CopyEnd2D from, to;
  std::size_t width_bytes, height;
};

struct CopyEnd {
  bool operator==(const CopyEnd&) const = default;

  std::size_t x_bytes, y, z, level;
  MemoryType type;
  const void* host;
  Address device;
  Array* array;
  Context* context;
  std::size_t pitch, height;
};

// Every copy becomes one of these.
struct Copy {
  bool operator==(const Copy&) const = default;

  CopyEnd from, to;
  std::size_t width_bytes, height, depth;
};

// When a copy of a batch may read its source.
enum class SourceOrder { stream = 1, during_call, any };

struct CopyAttributes {
  SourceOrder order;
  std::array<int, 5> hints;
};

struct BatchOperand {
  bool is_array() const { return type == 2; }

  int type;
  Address place;
  std::array<std::size_t, 3>
      numbers;  // A position in an array; else the length of a row and the height of a layer.
};

struct BatchCopy {
  BatchOperand from, to;
  std::array<std::size_t, 3> extent;
  SourceOrder order;
  unsigned flags;
};

// Every memset becomes one of these. `width` counts elements.
struct Fill {
  bool operator==(const Fill&) const = default;

  Address to;
  std::size_t pitch;
  std::uint32_t value, element_bytes;
  std::size_t width, height;
};

struct HostCall {
  bool operator==(const HostCall&) const = default;

  void (*function)(void*);
  void* data;
};

using StreamCallback = void (*)(Stream*, Status, void*);

using AttributeValue = std::array<std::uint32_t, 16>;

struct LaunchAttribute {
  enum class Id {
    access_window = 1,
    cooperative,
    sync_policy,
    cluster,
    starts_early = 6,
    programmatic_event,
    priority,
    sync_domain_map,
    sync_domain,
    completion_event = 12,
    updatable_by_device,
    last = 18
  };

  Id id;
  alignas(8) AttributeValue value;
};

struct LaunchRequest {
  Dim3 grid, block;
  std::uint32_t shared;
  Stream* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct DeviceLaunch {
  Function* function;
  Dim3 grid, block;
  std::uint32_t shared;
  Stream* stream;
  void** arguments;
};

struct KernelNode {
  Function* function;
  Dim3 grid, block;
  std::uint32_t shared;
  void** arguments;
  void** extra;
};

// Since CUDA 12 a node may name a library's kernel in place of a function.
struct KernelNodeV2 : KernelNode {
  Function* kernel;
  Context* context;
};

struct AccessRule {
  MemoryLocation location;
  int access;  // 0: none. 1: reading. 3: reading and writing.
};

struct AllocationNode {
  PoolProperties pool;
  std::array<std::byte, 72> unused;
  const AccessRule* rules;
  std::size_t rule_count;
  std::size_t bytes;
  Address address;  // An answer.
};

// All zero for an ordinary edge. The other kinds let a kernel start before the one before it has ended.
struct EdgeData {
  bool operator==(const EdgeData&) const = default;

  std::uint8_t from_port, to_port, type;
  std::array<std::uint8_t, 5> unused;
};

struct ValueOperation {
  enum class Kind { wait32 = 1, write32, flush, wait64, write64, barrier };

  bool operator==(const ValueOperation& other) const {
    return kind == other.kind && address == other.address && value == other.value && flags == other.flags;
  }

  Kind kind;
  Address address;
  std::uint64_t value;
  unsigned flags;
  std::array<std::uint64_t, 2> unused;
};

struct BatchNode {
  Context* context;
  unsigned count;
  const ValueOperation* operations;
  unsigned flags;
};

struct ConditionalNode {
  enum class Kind { if_else, loop, choice };

  std::uint64_t handle;
  Kind kind;
  unsigned size;
  Graph* const* bodies;  // An answer.
  Context* context;
};

enum class NodeType {
  kernel,
  copy,
  fill,
  host,
  child,
  empty,
  wait,
  record,
  allocation = 10,
  free,
  batch,
  conditional
};

// A node of any type.
struct NodeParameters {
  struct OfCopy {
    std::uint64_t flags;
    Context* context;
    Copy copy;
  };
  struct OfChild {
    Graph* graph;
    int is_moved;
  };

  NodeType type;
  std::array<int, 3> reserved;
  union {
    std::array<std::uint64_t, 30> words{};
    KernelNodeV2 kernel;
    OfCopy copy;
    Fill fill;
    HostCall host;
    OfChild child;
    Event* event;
    AllocationNode allocation;
    Address freed;
    BatchNode batch;
    ConditionalNode conditional;
  };
};

// Hears of a node whose parameters have changed, and whether an executable graph cannot take that change.
using RecaptureCallback = Status (*)(void* data, Node*, const NodeParameters* before,
                                     const NodeParameters* after, int verdict);

struct InstantiateRequest {
  std::uint64_t flags;
  Stream* upload_stream;
  Node* error_node;
  int result;
};

enum class UpdateResult {
  success,
  topology_changed = 2,
  node_type_changed,
  parameters_changed = 5,
  attributes_changed = 8
};

struct UpdateReport {
  UpdateResult result;
  Node* error_node;
  Node* error_from_node;
};

enum class CaptureMode { global, per_thread, relaxed };
enum class CaptureStatus { none, active, invalidated };

// What cuGetProcAddress says of a name.
enum class Lookup { found, no_such_symbol, version_too_low };

// What names memory or an event to another process. It is passed by value.
struct SharedName {
  std::array<std::byte, 64> bytes;
};

using LogFunction = void (*)(void* data, int level, char* message, std::size_t length);

using Uuid = std::array<char, 16>;

}  // namespace ptxemu::driver
