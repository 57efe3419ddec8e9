#include "driver/streams/streams.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace ptxemu::driver {
namespace {

constexpr int highest_priority = -5;

template <class Answer, class Get>
Status ask_stream(Stream* handle, Answer* answer, const Get& get) {
  return query([&] { out(answer) = get(stream_of(handle)); });
}

Stream& uncaptured_stream(Stream* handle) {
  Stream& stream = stream_of(handle);
  stream.context().require_sound();
  if (stream.capture) invalidate(*stream.capture, status::capture_unsupported, "the stream was waited for");
  return stream;
}

// Findings count streams in the order of their making.
Stream* make_stream(Context& context, std::string name) {
  auto* const stream = context.whole().make<Stream>();
  if (context.green) stream->green = &context;
  if (state().devices.size() > 1) name += fmt::format(" of device {}", context.ordinal);
  stream->label = std::make_shared<StreamLabel>(StreamLabel{std::move(name)});
  return stream;
}

int stream_attribute(int attribute) {
  using enum LaunchAttribute::Id;
  require(std::ranges::count(std::array{access_window, sync_policy, priority, sync_domain_map, sync_domain},
                             LaunchAttribute::Id{attribute}) != 0);
  return attribute;
}

}  // namespace

Stream::~Stream() {
  if (!capture) return;
  capture->invalidated |= capture->streams.front() == this;
  capture->streams[place_in_capture] = nullptr;
}

Stream& default_stream(Context& scope, bool per_thread) {
  Context& context = scope.has_default_stream ? scope : scope.whole();
  Stream*& stream = context.default_streams[per_thread ? std::this_thread::get_id() : std::thread::id()];
  if (!stream)
    (stream = make_stream(context, per_thread      ? "a thread's default stream"
                                   : context.green ? "a green context's default stream"
                                                   : "the default stream"))
        ->legacy = !per_thread;
  return *stream;
}

Stream& stream_of(Stream* handle) {
  const bool per_thread = handle == per_thread_stream() || handle == implied_stream(true);
  const bool is_default = per_thread || !handle || handle == legacy_stream() || is_implied(handle);
  if (is_default) return default_stream(current_scope(), per_thread);
  require(checked(handle).scope().alive, status::stream_detached,
          "the stream's green context has been destroyed");
  return *handle;
}

Stream* create_stream(Context& scope, unsigned flags, int priority) {
  static std::uint64_t made = 0;
  Stream* const stream = make_stream(scope, fmt::format("stream {}", ++made));
  state().has_side_streams |= flags != 0;
  stream->blocking = flags == 0;
  stream->priority = std::clamp(priority, highest_priority, 0);
  return stream;
}

PTXEMU_ENTRY Status cuStreamCreateWithPriority(Stream** stream, unsigned flags, int priority) {
  return enter([&](Context&) {
    require(stream && flags <= 1);
    *stream = create_stream(current_scope(), flags, priority);
  });
}

PTXEMU_ENTRY Status cuStreamCreate(Stream** stream, unsigned flags) {
  return cuStreamCreateWithPriority(stream, flags, 0);
}

PTXEMU_ENTRY Status cuStreamDestroy_v2(Stream* stream) {
  return enter_to_destroy(stream, status::invalid_handle, [&] { checked(stream).destroy(); });
}
PTXEMU_EXPORT_AS(cuStreamDestroy, cuStreamDestroy_v2);

PTXEMU_ENTRY Status cuCtxGetStreamPriorityRange(int* lowest, int* highest) {
  return query([&](Context&) {
    give(lowest, 0);
    give(highest, highest_priority);
  });
}

PTXEMU_ENTRY Status cuStreamSynchronize(Stream* stream) {
  return enter([&] { synchronize(uncaptured_stream(stream)); });
}
PTXEMU_EXPORT_PTSZ(cuStreamSynchronize);

PTXEMU_ENTRY Status cuStreamQuery(Stream* handle) {
  return query([&] {
    Stream& stream = uncaptured_stream(handle);
    require_passed(begin_turn(stream).record());
    stream.context().require_sound();
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamQuery);

PTXEMU_ENTRY Status cuStreamGetFlags(Stream* handle, unsigned* flags) {
  return ask_stream(handle, flags, [](Stream& stream) { return stream.blocking ? 0u : 1u; });
}
PTXEMU_EXPORT_PTSZ(cuStreamGetFlags);

PTXEMU_ENTRY Status cuStreamGetPriority(Stream* handle, int* priority) {
  return ask_stream(handle, priority, [](Stream& stream) { return stream.priority; });
}
PTXEMU_EXPORT_PTSZ(cuStreamGetPriority);

PTXEMU_ENTRY Status cuStreamGetId(Stream* handle, std::uint64_t* id) {
  return ask_stream(handle, id, [](Stream& stream) { return stream.id; });
}
PTXEMU_EXPORT_PTSZ(cuStreamGetId);

PTXEMU_ENTRY Status cuStreamGetDevice(Stream* handle, int* ordinal) {
  return ask_stream(handle, ordinal, [](Stream& stream) { return stream.context().ordinal; });
}
PTXEMU_EXPORT_PTSZ(cuStreamGetDevice);

PTXEMU_ENTRY Status cuStreamGetCtx(Stream* handle, Context** context) {
  return ask_stream(handle, context, [](Stream& stream) { return &stream.scope(); });
}
PTXEMU_EXPORT_PTSZ(cuStreamGetCtx);

PTXEMU_ENTRY Status cuStreamGetCtx_v2(Stream* handle, Context** context, GreenContext** green) {
  return query([&] {
    require(handle != per_thread_stream() || !current_scope().green, status::invalid_handle);
    give(green, stream_of(handle).scope().green);
    out(context) = &stream_of(handle).context();
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamGetCtx_v2);

// The attributes are hints about caches and waiting. They are kept, to be read back.
PTXEMU_ENTRY Status cuStreamGetAttribute(Stream* handle, int attribute, AttributeValue* value) {
  return ask_stream(handle, value, [&](Stream& stream) {
    return LaunchAttribute::Id{attribute} == LaunchAttribute::Id::priority
               ? AttributeValue{static_cast<std::uint32_t>(stream.priority)}
               : stream.attributes[stream_attribute(attribute)];
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamGetAttribute);

PTXEMU_ENTRY Status cuStreamSetAttribute(Stream* stream, int attribute, const AttributeValue* value) {
  return enter([&] {
    stream_of(stream).attributes[stream_attribute(attribute)] = in(value);
    if (LaunchAttribute::Id{attribute} == LaunchAttribute::Id::priority)
      stream_of(stream).priority = std::clamp(static_cast<int>((*value)[0]), highest_priority, 0);
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamSetAttribute);

PTXEMU_ENTRY Status cuStreamCopyAttributes(Stream* to, Stream* from) {
  return enter([&] {
    require(&stream_of(to).context() == &stream_of(from).context());
    stream_of(to).attributes = stream_of(from).attributes;
    stream_of(to).priority = stream_of(from).priority;
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamCopyAttributes);

}  // namespace ptxemu::driver
