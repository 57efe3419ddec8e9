// One cooperative kernel on each of several devices.

#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

void join_streams(const std::vector<Stream*>& streams) {
  Point all;
  for (Stream* each : streams) all = both(each->context(), all, begin_turn(*each).record());
  for (Stream* each : streams) in_order(*each, {}, [&](const Turn& turn) { turn.queue.wait(all); });
}

}  // namespace

PTXEMU_ENTRY Status cuLaunchCooperativeKernelMultiDevice(const DeviceLaunch* requests, unsigned count,
                                                         unsigned flags) {
  enum : unsigned { starts_alone = 1, ends_alone };
  const Caller caller = Caller::here();
  return enter(Act::launch, [&] {
    require(requests && count > 0 && flags <= (starts_alone | ends_alone));
    std::vector<Stream*> streams;
    std::vector<Launch> launches;
    std::set<int> ordinals;
    for (const auto& [function, grid, block, shared, handle, arguments] : std::span(requests, count)) {
      require(find_object<Stream>(handle) != nullptr, status::invalid_handle,
              "a launch on several devices takes only streams that the program has made");
      Stream& stream = *streams.emplace_back(&stream_of(handle));
      stream.context().require_sound();
      if (stream.capture)
        invalidate(*stream.capture, status::capture_unsupported, "it got a launch on several devices");
      const Visiting visiting(stream.scope());
      Launch& launch =
          launches.emplace_back(prepare_launch(stream.scope(), {function, grid, block, shared, arguments}));
      launch.config.cooperative = true;
      require(ordinals.insert(stream.context().ordinal).second, Status::invalid_value,
              "two of the kernels are on one device");
      require(launch.kernel.info().name == launches[0].kernel.info().name && grid == requests->grid &&
                  block == requests->block && shared == requests->shared,
              Status::invalid_value,
              "the devices must all get the same kernel, grid, block and shared memory");
    }
    if ((flags & starts_alone) == 0) join_streams(streams);
    for (unsigned i = 0; i < count; ++i) {
      const Visiting visiting(streams[i]->scope());
      submit(*streams[i], caller, std::move(launches[i]));
    }
    if ((flags & ends_alone) == 0) join_streams(streams);
  });
}

}  // namespace ptxemu::driver
