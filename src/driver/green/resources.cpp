#include "driver/green/resources.hpp"

#include <charconv>

#include "driver/streams/streams.hpp"
#include "host/environment.hpp"

namespace ptxemu::driver {
namespace {

using ResourceType = DeviceResource::Type;

constexpr unsigned sm_pair = 2;

DeviceResource::Sms all_sms() {
  return {gpu().sm_count, gpu().sm >= 90 ? 8 : gpu().sm >= 80 ? 4 : sm_pair, gpu().sm >= 90 ? 8 : sm_pair};
}

DeviceResource::QueueSettings all_queues(int ordinal) {
  unsigned connections = 8;
  const std::string given(host::variable("CUDA_DEVICE_MAX_CONNECTIONS"));
  std::from_chars(given.data(), given.data() + given.size(), connections);
  return {ordinal, std::clamp(connections, 1u, 32u)};
}

// With no set, all of the device's.
DeviceResource resource_in(int ordinal, const ResourceSet* set, ResourceType type) {
  require(type == ResourceType::sms || type == ResourceType::queue_settings || type == ResourceType::queues,
          status::invalid_resource_type);
  DeviceResource found{type, ordinal};
  if (type == ResourceType::sms) found.sms = set ? set->sms : all_sms();
  if (type == ResourceType::queue_settings)
    found.queue_settings = set ? set->queue_settings : all_queues(ordinal);
  return found;
}

// Deals out the SMs of a resource.
class Split {
 public:
  explicit Split(const DeviceResource* whole) : whole_(in(whole)) {
    require(whole_.type == ResourceType::sms, status::invalid_resource_type);
    require_device(whole_.ordinal);
    require(whole_.split == 0, status::invalid_resource_configuration);
    whole_.split = next_id();
  }

  unsigned left() const { return whole_.sms.count; }

  DeviceResource take(unsigned count, unsigned alignment, unsigned flags = 0) {
    DeviceResource part = whole_;
    part.sms = {count, whole_.sms.least_part, alignment, flags};
    whole_.sms.count -= count;
    ++whole_.place;
    return count != 0 ? part : DeviceResource{};
  }

 private:
  DeviceResource whole_;
};

}  // namespace

PTXEMU_ENTRY Status cuDeviceGetDevResource(int ordinal, DeviceResource* resource, ResourceType type) {
  return query([&] {
    require_device(ordinal);
    out(resource) = resource_in(ordinal, nullptr, type);
  });
}

PTXEMU_ENTRY Status cuCtxGetDevResource(Context* context, DeviceResource* resource, ResourceType type) {
  return query([&] {
    const Context& scope = live_context(context);
    out(resource) = resource_in(scope.ordinal, scope.resources, type);
  });
}

PTXEMU_ENTRY Status cuStreamGetDevResource(Stream* stream, DeviceResource* resource, ResourceType type) {
  return query([&] {
    const Context& scope = stream_of(stream).scope();
    require(type == ResourceType::sms, status::invalid_resource_type);
    out(resource) = resource_in(scope.ordinal, scope.resources, type);
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamGetDevResource);

PTXEMU_ENTRY Status cuDevSmResourceSplitByCount(DeviceResource* groups, unsigned* count,
                                                const DeviceResource* whole, DeviceResource* rest,
                                                unsigned flags, unsigned least) {
  enum : unsigned { ignores_clusters = 1, for_largest_clusters };
  return query([&] {
    Split split(whole);
    require(count && least <= split.left() &&
            flags <= (gpu().sm >= 90 ? for_largest_clusters : ignores_clusters));
    const unsigned alignment = flags == ignores_clusters ? sm_pair : all_sms().alignment;
    least = std::max(least, flags == ignores_clusters ? sm_pair : all_sms().least_part);
    const unsigned size = std::min((least + alignment - 1) / alignment * alignment, split.left());
    require(size > 0);
    *count = groups ? std::min(*count, split.left() / size) : split.left() / size;
    for (unsigned i = 0; i < *count; ++i) give(groups ? groups + i : nullptr, split.take(size, alignment));
    give(rest, split.take(split.left(), alignment));
  });
}

PTXEMU_ENTRY Status cuDevSmResourceSplit(DeviceResource* groups, unsigned count, const DeviceResource* whole,
                                         DeviceResource* rest, unsigned flags, SmGroup* requests) {
  constexpr unsigned backfills = 1;
  return query([&] {
    Split split(whole);
    const unsigned all = split.left();
    require(count > 0 && requests && flags == 0);
    for (SmGroup& group : std::span(requests, count)) {
      if (group.together == 0) group.together = all_sms().alignment;
      if (group.preferred_together == 0) group.preferred_together = group.together;
      require(group.flags <= backfills && group.together % sm_pair == 0 &&
              group.together <= (gpu().sm >= 90 ? 32 : sm_pair));
      const unsigned step = group.flags == backfills ? sm_pair : group.together;
      require(group.count <= all && group.count % step == 0);
      if (group.count == 0 && split.left() >= group.together) group.count = split.left() / step * step;
      require(group.count <= split.left() && (!groups || group.count >= group.together),
              status::invalid_resource_configuration);
      give(groups ? groups++ : nullptr, split.take(group.count, group.together, group.flags));
    }
    give(rest, split.take(split.left(), all_sms().alignment));
  });
}

// What is not given is all of the device's.
PTXEMU_ENTRY Status cuDevResourceGenerateDesc(ResourceSet** set, const DeviceResource* resources,
                                              unsigned count) {
  return query([&] {
    require(set && resources && count > 0);
    const auto ordinal_in = [](const DeviceResource& each) {
      return each.type == ResourceType::queue_settings ? each.queue_settings.ordinal : each.ordinal;
    };
    const int ordinal = ordinal_in(*resources);
    std::optional<DeviceResource> sms;
    DeviceResource::QueueSettings settings = all_queues(ordinal);
    std::set<unsigned> places;
    for (const DeviceResource& each : std::span(resources, count)) {
      resource_in(0, nullptr, each.type);
      require(ordinal_in(each) == ordinal && std::size_t(ordinal) < state().devices.size(),
              status::invalid_resource_configuration);
      if (each.type == ResourceType::queue_settings) settings = each.queue_settings;
      if (each.type != ResourceType::sms) continue;
      require(each.sms.count > 0 && places.insert(each.place).second &&
                  (!sms || (sms->split == each.split && sms->sms.alignment == each.sms.alignment)),
              status::invalid_resource_configuration);
      sms ? void(sms->sms.count += each.sms.count) : void(sms = each);
    }
    require(settings.scope <= 1 && (!sms || sms->sms.count <= gpu().sm_count),
            status::invalid_resource_configuration);
    *set = state().objects.make<ResourceSet>();
    (*set)->ordinal = ordinal;
    (*set)->sms = sms ? sms->sms : all_sms();
    (*set)->queue_settings = settings;
  });
}

unsigned Context::sm_count() const {
  return resources ? resources->sms.count : device(ordinal).gpu().sm_count;
}

}  // namespace ptxemu::driver
