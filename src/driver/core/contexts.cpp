// Contexts: the primary one, each thread's stack of them, and their limits.

#include <array>

#include "driver/core/state.hpp"
#include "driver/memory/leaks.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

// Of fixed size, so that it has no destructor to run before those of the program's statics.
struct ContextStack {
  std::array<Context*, 128> contexts;
  std::size_t depth;

  Context* top() const { return depth == 0 ? nullptr : contexts[depth - 1]; }
  void push(Context* context) {
    if (depth == contexts.size()) fail(Status::invalid_value, "a thread can push at most 128 contexts");
    contexts[depth++] = context;
  }
};

thread_local ContextStack context_stack;

constexpr unsigned known_context_flags = 0xff;
constexpr int limit_stack = 0;
constexpr int limit_printf = 1;
constexpr int limit_heap = 2;
// By the limit's number: printf's buffer (1), launches from the device (3, 4) and the L2 cache (5, 6).
// The device keeps the other two.
constexpr std::array<std::size_t, 7> default_limits{0, 1 << 20, 0, 2, 2048, 64, 0};

void open_context(Context& context) {
  context.alive = true;
  context.id = next_id();
  context.attachments = 0;
  ++slot_of(context.ordinal).live_contexts;
  state().has_side_streams |= !live_contexts().empty();
  live_contexts().push_back(&context);
}

// A Device has access if any of its contexts has.
void update_peer_access(int ordinal, int peer) {
  const bool allowed = std::ranges::any_of(live_contexts(), [&](const Context* each) {
    return each->ordinal == ordinal && std::ranges::count(each->peers, peer, &Context::ordinal) != 0;
  });
  device(ordinal).set_peer_access(device(peer), allowed);
}

bool drop_peer(Context& context, Context& peer) {
  if (context.peers.erase(&peer) == 0) return false;
  update_peer_access(context.ordinal, peer.ordinal);
  return true;
}

// The last context takes the device with it, and so the limits and the device's heap.
void close_context(Context& context) {
  // One by one, they need no memory.
  for (const Point* point : {&context.blocking_work, &context.other_work, &context.barrier}) wait_for(*point);
  if (!context.alive) return;  // Another thread has closed it meanwhile.
  for (Context* other : live_contexts()) {
    drop_peer(context, *other);
    drop_peer(*other, context);
  }
  tell_of_leaks(context);
  context.destroy_children();
  static_cast<ContextContents&>(context) = {};
  for (Context* part : context.parts) static_cast<ContextContents&>(*part) = {};
  context.alive = false;
  std::erase(live_contexts(), &context);
  DeviceSlot& slot = slot_of(context.ordinal);
  if (--slot.live_contexts > 0) return;
  slot.is_spent = true;
  slot.generation = next_id();
}

bool is_primary(const Context* handle) {
  return std::ranges::count(state().devices, handle, &DeviceSlot::primary) != 0;
}

// The primary context is the same one when it is retained again.
Context* not_stale(Context* handle) { return is_primary(handle) ? handle : &live_context(handle); }

Context& given_or_current(Context* handle) { return handle ? live_context(handle) : current_scope(); }

Context& primary_of(int ordinal) { return *slot_of(ordinal).primary; }

void require_limit(int limit) {
  require(limit >= 0 && std::size_t(limit) < default_limits.size(), status::unsupported_limit);
}

}  // namespace

Context& live_context(Context* handle) {
  require(checked(handle, status::invalid_context).alive, status::context_is_destroyed,
          "the context has been destroyed");
  return *handle;
}

Context& current_scope() {
  require(context_stack.top() != nullptr, status::invalid_context);
  return live_context(context_stack.top());
}

std::vector<Context*>& live_contexts() {
  static auto& contexts = *new std::vector<Context*>;
  return contexts;
}

bool has_current_context() { return context_stack.top() != nullptr; }

int current_ordinal() { return context_stack.top() ? context_stack.top()->ordinal : 0; }

Visiting::Visiting(Context& context) { context_stack.push(&context); }

Visiting::~Visiting() { --context_stack.depth; }

std::optional<std::size_t> limit_of(Context& context, int limit) {
  if (limit < 0 || std::size_t(limit) >= default_limits.size()) return std::nullopt;
  return limit == limit_stack  ? device(context.ordinal).stack_bytes()
         : limit == limit_heap ? device(context.ordinal).heap_bytes()
                               : context.limits.try_emplace(limit, default_limits[limit]).first->second;
}

Status fault_of_current_context() {
  return context_stack.top() ? context_stack.top()->whole().error : Status::success;
}

Context& usable_context() {
  Context& context = current_context();
  context.require_sound();
  return context;
}

Context& retain_primary(int ordinal) {
  if (slot_of(ordinal).primary_references++ == 0) open_context(primary_of(ordinal));
  return primary_of(ordinal);
}

// Green contexts keep their own references.
void release_primary(int ordinal) {
  DeviceSlot& slot = slot_of(ordinal);
  require(std::size_t(slot.primary_references) > slot.primary->parts.size(), status::invalid_context);
  if (--slot.primary_references == 0) close_context(*slot.primary);
}

PTXEMU_ENTRY Status cuDevicePrimaryCtxRetain(Context** context, int ordinal) {
  return enter([&] {
    require(context != nullptr);
    *context = &retain_primary(ordinal);
  });
}

PTXEMU_ENTRY Status cuDevicePrimaryCtxRelease_v2(int ordinal) {
  return enter([&] { release_primary(ordinal); });
}
PTXEMU_EXPORT_AS(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2);

PTXEMU_ENTRY Status cuDevicePrimaryCtxReset_v2(int ordinal) {
  return enter([&] {
    Context& primary = primary_of(ordinal);
    if (!primary.alive) return;
    close_context(primary);
    open_context(primary);
  });
}
PTXEMU_EXPORT_AS(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2);

PTXEMU_ENTRY Status cuDevicePrimaryCtxSetFlags_v2(int ordinal, unsigned flags) {
  return enter([&] {
    require(flags <= known_context_flags);
    primary_of(ordinal).flags = flags;
  });
}
PTXEMU_EXPORT_AS(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2);

PTXEMU_ENTRY Status cuDevicePrimaryCtxGetState(int ordinal, unsigned* flags, int* active) {
  return query([&] {
    out(flags) = primary_of(ordinal).flags;
    out(active) = primary_of(ordinal).alive;
  });
}

PTXEMU_ENTRY Status cuCtxCreate_v2(Context** context, unsigned flags, int ordinal) {
  return enter([&] {
    require_device(ordinal);
    require(context && flags <= known_context_flags);
    auto* created = state().objects.make<Context>();
    created->ordinal = ordinal;
    context_stack.push(created);
    open_context(*created);
    created->flags = flags;
    *context = created;
  });
}
PTXEMU_EXPORT_AS(cuCtxCreate, cuCtxCreate_v2);

PTXEMU_ENTRY Status cuCtxCreate_v3(Context** context, void*, int affinities, unsigned flags, int ordinal) {
  if (affinities == 0) return cuCtxCreate_v2(context, flags, ordinal);
  return enter(
      [] { fail(Status::not_supported, "a context that has only some of the SMs is not implemented"); });
}

PTXEMU_ENTRY Status cuCtxCreate_v4(Context** context, const ContextRequest* request, unsigned flags,
                                   int ordinal) {
  return cuCtxCreate_v3(context, nullptr, request ? request->affinity_count : 0, flags, ordinal);
}

PTXEMU_ENTRY Status cuCtxDestroy_v2(Context* context) {
  return enter_to_destroy(context, Status::invalid_value, [&] {
    require(!is_primary(context), status::invalid_context, "the primary context can only be released");
    require(!live_context(context).green, status::invalid_context,
            "a green context goes only by cuGreenCtxDestroy");
    close_context(live_context(context));
    if (context_stack.top() == context) --context_stack.depth;
  });
}
PTXEMU_EXPORT_AS(cuCtxDestroy, cuCtxDestroy_v2);

PTXEMU_ENTRY Status cuCtxAttach(Context** context, unsigned flags) {
  return enter([&] {
    require(flags == 0);
    ++(out(context) = &current_context())->attachments;
  });
}

PTXEMU_ENTRY Status cuCtxDetach(Context* context) {
  bool is_last = true;
  query([&] {
    is_last = live_context(context).attachments == 0 && !is_primary(context);
    if (context->attachments != 0) --context->attachments;
  });
  return is_last ? cuCtxDestroy_v2(context) : Status::success;
}

PTXEMU_ENTRY Status cuCtxEnablePeerAccess(Context* peer, unsigned flags) {
  return enter([&](Context& context) {
    require(flags == 0);
    require(live_context(peer).ordinal != context.ordinal, status::invalid_device);
    require(context.peers.insert(&peer->whole()).second, status::peer_already_enabled);
    update_peer_access(context.ordinal, peer->ordinal);
  });
}

PTXEMU_ENTRY Status cuCtxDisablePeerAccess(Context* peer) {
  return enter([&](Context& context) {
    require(drop_peer(context, live_context(peer).whole()), status::peer_not_enabled);
  });
}

PTXEMU_ENTRY Status cuCtxPushCurrent_v2(Context* context) {
  return enter([&] {
    require(context != nullptr);
    context_stack.push(not_stale(context));
  });
}
PTXEMU_EXPORT_AS(cuCtxPushCurrent, cuCtxPushCurrent_v2);

PTXEMU_ENTRY Status cuCtxPopCurrent_v2(Context** context) {
  return enter([&] {
    require(context_stack.depth > 0, status::invalid_context);
    give(context, context_stack.top());
    --context_stack.depth;
  });
}
PTXEMU_EXPORT_AS(cuCtxPopCurrent, cuCtxPopCurrent_v2);

PTXEMU_ENTRY Status cuCtxSetCurrent(Context* context) {
  return enter([&] {
    if (context) not_stale(context);
    if (context_stack.depth > 0) --context_stack.depth;
    if (context) context_stack.push(context);
  });
}

PTXEMU_ENTRY Status cuCtxGetCurrent(Context** context) {
  return query([&] { out(context) = context_stack.top(); });
}

PTXEMU_ENTRY Status cuCtxGetDevice_v2(int* ordinal, Context* context) {
  return query([&] { out(ordinal) = given_or_current(context).ordinal; });
}

PTXEMU_ENTRY Status cuCtxGetDevice(int* ordinal) { return cuCtxGetDevice_v2(ordinal, nullptr); }

PTXEMU_ENTRY Status cuCtxSynchronize_v2(Context* handle) {
  return enter([&] {
    Context& context = given_or_current(handle);
    context.require_sound();
    forbid_captures(context);
    wait_for(all_work_of(context));
    context.require_sound();
  });
}

PTXEMU_ENTRY Status cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }

PTXEMU_ENTRY Status cuCtxGetFlags(unsigned* flags) {
  return query([&] { out(flags) = current_context().flags; });
}

PTXEMU_ENTRY Status cuCtxSetFlags(unsigned flags) {
  return enter([&] {
    require(flags <= known_context_flags);
    current_context().flags = flags;
  });
}

PTXEMU_ENTRY Status cuCtxGetId(Context* context, std::uint64_t* id) {
  return query([&] { out(id) = given_or_current(context).id; });
}

PTXEMU_ENTRY Status cuCtxGetApiVersion(Context* context, unsigned* version) {
  return query([&] {
    given_or_current(context);
    out(version) = 3020;  // The release that made sizes and addresses 64 bits wide.
  });
}

PTXEMU_ENTRY Status cuCtxGetLimit(std::size_t* value, int limit) {
  return query([&](Context& context) {
    require_limit(limit);
    out(value) = *limit_of(context, limit);
  });
}

PTXEMU_ENTRY Status cuCtxSetLimit(int limit, std::size_t value) {
  return enter([&](Context& context) {
    require_limit(limit);
    const ServicesUsed used = device().services_used();
    require(limit != limit_heap || !used.malloc, Status::invalid_value,
            "the heap's size is fixed, since a kernel that calls malloc has been launched");
    require(limit != limit_printf || !used.printf, Status::invalid_value,
            "the size of printf's buffer is fixed, since a kernel that calls it has been launched");
    if (limit == limit_stack) device().set_stack_bytes(value);
    if (limit == limit_heap) device().set_heap_bytes(value);
    context.limits[limit] = value;
  });
}

PTXEMU_ENTRY Status cuCtxGetCacheConfig(int* config) {
  return query([&](Context& context) { out(config) = context.cache_config; });
}

PTXEMU_ENTRY Status cuCtxSetCacheConfig(int config) {
  return enter([&](Context& context) {
    require(config >= 0 && config <= 3);
    context.cache_config = config;
  });
}

PTXEMU_ENTRY Status cuCtxGetSharedMemConfig(int* config) {
  return query([&](Context& context) { out(config) = context.shared_config; });
}

PTXEMU_ENTRY Status cuCtxSetSharedMemConfig(int config) {
  return enter([&](Context& context) {
    require(config >= 0 && config <= 2);
    context.shared_config = config;
  });
}

// With no cache and no profiler attached, these three have nothing to do, as on a GPU.
PTXEMU_ENTRY Status cuCtxResetPersistingL2Cache() {
  return enter([](Context&) {});
}
PTXEMU_EXPORT_AS(cuProfilerStart, cuCtxResetPersistingL2Cache);
PTXEMU_EXPORT_AS(cuProfilerStop, cuCtxResetPersistingL2Cache);

// The reference gives it no other answer.
PTXEMU_ENTRY Status cuProfilerInitialize(const char*, const char*, int) { return Status::not_supported; }

}  // namespace ptxemu::driver
