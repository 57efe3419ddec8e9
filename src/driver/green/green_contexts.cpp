// A green context is a part of its device's primary context, with fewer SMs and its own order of streams. All
// that is made in it belongs to the primary one.

#include "driver/green/resources.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {

// It belongs to the Context that stands for it.
struct GreenContext : Object {
  static constexpr const char* noun = "green context";

  Context& context() const { return static_cast<Context&>(*owner()); }
};

namespace {

Context& converted(GreenContext* green) {
  return live_context(&checked(green, status::invalid_context).context());
}

template <auto function>
struct OfGreen;
template <class... Rest, Status (*function)(Context*, Rest...)>
struct OfGreen<function> {
  static Status call(GreenContext* green, Rest... rest) {
    Context* context = nullptr;
    const Status result = cuCtxFromGreenCtx(&context, green);
    return result == Status::success ? function(context, rest...) : result;
  }
};

}  // namespace

PTXEMU_ENTRY Status cuGreenCtxCreate(GreenContext** green, ResourceSet* set, int ordinal, unsigned flags) {
  constexpr unsigned with_default_stream = 1;
  return enter([&] {
    require_device(ordinal);
    require(green && flags <= with_default_stream && checked(set, Status::invalid_value).ordinal == ordinal);
    auto* const part = state().objects.make<Context>();
    part->ordinal = ordinal;
    part->alive = true;
    part->id = next_id();
    part->resources = set;
    part->has_default_stream = flags == with_default_stream;
    part->part_of = &retain_primary(ordinal);
    part->part_of->parts.insert(part);
    state().has_side_streams = true;
    *green = part->green = part->make<GreenContext>();
  });
}

// Its work goes on, as the primary context's.
PTXEMU_ENTRY Status cuGreenCtxDestroy(GreenContext* green) {
  return enter_to_destroy(green, status::invalid_context, [&] {
    Context& part = converted(green);
    for (const auto& weak : part.captures) {
      if (const auto capture = weak.lock()) capture->invalidated = true;
    }
    for (const auto& [thread, stream] : part.default_streams) stream->destroy();
    static_cast<ContextContents&>(part) = {};
    part.alive = false;
    part.part_of->parts.erase(&part);
    release_primary(part.ordinal);
  });
}

PTXEMU_ENTRY Status cuCtxFromGreenCtx(Context** context, GreenContext* green) {
  return enter([&] { out(context) = &converted(green); });
}

PTXEMU_ENTRY Status ptxemu_green_context_of(GreenContext** green, Context* context) {
  return enter([&] { out(green) = live_context(context).green; });
}

PTXEMU_ENTRY Status cuGreenCtxGetId(GreenContext* green, std::uint64_t* id) {
  return query([&] {
    require(green || current_scope().green, status::invalid_context);
    out(id) = (green ? converted(green) : current_scope()).id;
  });
}

PTXEMU_ENTRY Status cuGreenCtxStreamCreate(Stream** stream, GreenContext* green, unsigned flags,
                                           int priority) {
  return enter([&] {
    converted(green).require_sound();
    require(stream && flags == 1, Status::invalid_value,
            "a stream of a green context has to be non-blocking");
    *stream = create_stream(converted(green), flags, priority);
  });
}

PTXEMU_ENTRY Status cuStreamGetGreenCtx(Stream* stream, GreenContext** green) {
  return query([&] { out(green) = stream_of(stream).scope().green; });
}

PTXEMU_EXPORT_AS(cuGreenCtxGetDevResource, OfGreen<cuCtxGetDevResource>::call);
PTXEMU_EXPORT_AS(cuGreenCtxRecordEvent, OfGreen<cuCtxRecordEvent>::call);
PTXEMU_EXPORT_AS(cuGreenCtxWaitEvent, OfGreen<cuCtxWaitEvent>::call);

}  // namespace ptxemu::driver
