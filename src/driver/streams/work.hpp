// What can be put into a stream or a graph.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "driver/core/state.hpp"
#include "driver/telling/caller.hpp"

namespace ptxemu::driver {

// The place that a piece of work is given.
struct Turn {
  // Drops the work once a launch in the context has failed, and tells of its findings.
  Handling handling() const;
  void submit(Chore chore) const;

  Context& context;
  const Queue& queue;
  const Caller& caller;
  bool is_alone = false;  // As in Handling.
};

struct Launch {
  Function* function;  // As the program named it.
  Module module;
  Kernel kernel;
  LaunchConfig config;
  std::vector<std::byte> parameters;
  const Function* loaded = nullptr;  // In its context. A graph may outlive it.
  std::map<LaunchAttribute::Id, AttributeValue> attributes{};
};

struct ChildGraph {
  std::shared_ptr<Graph> graph;
};

struct Nothing {
  bool operator==(const Nothing&) const = default;
};

struct WaitEvent {
  bool operator==(const WaitEvent&) const = default;

  Event* event;
};

struct RecordEvent {
  bool operator==(const RecordEvent&) const = default;

  Event* event;
};

// Work that puts itself into its queue, such as a library's. To the program it is a host node.
struct OwnWork {
  std::function<void(const Turn&)> enqueue;
};

// The memory is set aside at once, since the program needs its address.
struct Allocate {
  Memory memory;
  Pool* pool;
  AllocationNode request{};  // Of a graph's node.
  std::vector<AccessRule> rules{};
};

struct Free {
  bool operator==(const Free&) const = default;

  Address address;
};

struct Batch {
  bool operator==(const Batch&) const = default;

  std::vector<ValueOperation> operations;
  Context* context = nullptr;
};

// What decides which body of a conditional node runs.
struct Condition {
  std::uint64_t handle = next_id();
  std::optional<std::uint32_t> first_value;  // At each launch.
  std::uint32_t value = 0;
  bool has_node = false;
};

struct Conditional {
  std::shared_ptr<Condition> condition;
  ConditionalNode::Kind kind;
  std::vector<std::shared_ptr<Graph>> bodies;
};

using Work = std::variant<Launch, Copy, Fill, HostCall, ChildGraph, Nothing, WaitEvent, RecordEvent, OwnWork,
                          Allocate, Free, Batch, Conditional>;

// Each checks its work, and puts it into the queue. A kernel's fault is left in the context, for a later call
// to report.
void enqueue(const Turn& turn, const Launch& launch);
void enqueue(const Turn& turn, const Copy& copy);
void enqueue(const Turn& turn, const Fill& fill);
void enqueue(const Turn& turn, const HostCall& call);
void enqueue(const Turn& turn, const ChildGraph& child);
inline void enqueue(const Turn&, const Nothing&) {}
void enqueue(const Turn& turn, const WaitEvent& wait);
void enqueue(const Turn& turn, const RecordEvent& record);
inline void enqueue(const Turn& turn, const OwnWork& work) { work.enqueue(turn); }
void enqueue(const Turn& turn, const Allocate& work);
void enqueue(const Turn& turn, const Free& work);
void enqueue(const Turn& turn, const Batch& batch);
void enqueue(const Turn& turn, const Conditional& conditional);

// Checks a launch as far as the driver does, and copies its arguments.
Launch prepare_launch(Context& scope, const KernelNode& request);
// Applies one attribute. Those that are hints to the scheduler change nothing.
void apply_attribute(LaunchConfig& config, LaunchAttribute::Id id, const AttributeValue& value);
Allocate make_graph_allocation(const AllocationNode& request, const HostSite& origin);
Batch prepare_batch(const ValueOperation* operations, unsigned count);
// False if there is no such condition.
bool set_condition(std::uint64_t handle, std::uint32_t value);
const DriverServices& services_for_kernels();

// Calls the program's own code, which has a thread to itself, since it may wait for the program's other
// threads. It serves as a Chore's `run`. Copies share one call.
class OwnThread {
 public:
  explicit OwnThread(std::function<void()> call);

  // The first time, it begins the call and waits a little.
  bool has_ended() const;
  Chore::Next operator()(const Queue&) const {
    return has_ended() ? Chore::Next::end : Chore::Next::ask_soon;
  }

 private:
  struct Call;

  std::shared_ptr<Call> call_;
};

}  // namespace ptxemu::driver
