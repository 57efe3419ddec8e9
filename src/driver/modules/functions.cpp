// The attributes of functions and kernels.

#include <algorithm>

#include "driver/modules/modules.hpp"

namespace ptxemu::driver {
namespace {

// Where they are unknown, a number that limits nothing.
int registers_claimed(const Kernel& kernel) {
  const std::uint32_t nominal = std::min(
      {32u, limits().registers_per_sm / limits().threads_per_sm, kernel.info().max_registers.value_or(32)});
  return static_cast<int>(kernel.registers().value_or(nominal));
}

int attribute_of(const Function& function, FunctionAttribute attribute) {
  if (const std::optional<int> set = function.setting(attribute)) return *set;
  const KernelInfo& info = function.kernel.info();
  const Dim3 cluster = info.required_cluster.value_or(Dim3{0, 0, 0});
  switch (attribute) {
    using enum FunctionAttribute;
      // clang-format off
    case max_threads:         return int(function.kernel.max_threads());
    case shared_bytes:        return int(info.shared_bytes);
    case const_bytes:         return int(info.const_bytes);
    case local_bytes:         return int(info.local_bytes);
    case registers:           return registers_claimed(function.kernel);
    case ptx_version:         return info.target;
    case binary_version:      return gpu().sm;
    case max_dynamic_shared:  return int(function.max_dynamic_shared());
    case shared_carveout:     return -1;
    case cluster_must_be_set: return info.required_cluster.has_value();
    case cluster_width:       return int(cluster.x);
    case cluster_height:      return int(cluster.y);
    case cluster_depth:       return int(cluster.z);
    case cache_mode_ca:
    case non_portable_cluster:
    case cluster_policy:      return 0;
      // clang-format on
  }
  fail(Status::invalid_value);
}

void require_settable(const KernelInfo& info, FunctionAttribute attribute, int value) {
  using enum FunctionAttribute;
  if (attribute == max_dynamic_shared) {
    require(value >= 0 && info.shared_bytes + value <= limits().shared_opt_in);
  } else if (attribute == shared_carveout) {
    require(value >= -1 && value <= 100);
  } else {
    require(attribute >= cluster_width && attribute <= cluster_policy && value >= 0);
    require(attribute > cluster_depth || !info.required_cluster, status::not_permitted);
  }
}

int ordinal_for(const Function& function) {
  const auto* const context = dynamic_cast<const Context*>(function.owner()->owner());
  return context ? context->ordinal : current_ordinal();
}

void set_attribute(Function* function, FunctionAttribute attribute, int value) {
  require_settable(checked(function).kernel.info(), attribute, value);
  function->settings[{ordinal_for(*function), attribute}] = value;
}

bool is_device(int ordinal) { return cuDeviceGet(&ordinal, ordinal) != status::invalid_device; }

// For a preference about caches or banks, which there are none of.
template <int most>
Status check_preference(Function* function, int preference) {
  return enter([&] {
    checked(function);
    require(preference >= 0 && preference <= most);
  });
}

}  // namespace

std::optional<int> Function::setting(FunctionAttribute attribute) const {
  if (const auto set = settings.find({ordinal_for(*this), attribute}); set != settings.end())
    return set->second;
  return made_from ? made_from->setting(attribute) : std::nullopt;
}

std::uint32_t Function::largest_cluster() const {
  const std::uint32_t portable = limits().cluster_blocks;
  return portable > 1 && setting(FunctionAttribute::non_portable_cluster).value_or(0) != 0 ? 2 * portable
                                                                                           : portable;
}

std::size_t Function::max_dynamic_shared() const {
  if (const std::optional<int> set = setting(FunctionAttribute::max_dynamic_shared)) return *set;
  return limits().shared_static - std::min<std::size_t>(kernel.info().shared_bytes, limits().shared_static);
}

PTXEMU_ENTRY Status cuFuncGetAttribute(int* value, FunctionAttribute attribute, Function* function) {
  return query([&] { out(value) = attribute_of(checked(function), attribute); });
}

PTXEMU_ENTRY Status cuKernelGetAttribute(int* value, FunctionAttribute attribute, Function* kernel,
                                         int ordinal) {
  return query([&] {
    const Visiting visiting(*slot_of(ordinal).primary);
    out(value) = attribute_of(checked(kernel), attribute);
  });
}

PTXEMU_ENTRY Status cuFuncSetAttribute(Function* function, FunctionAttribute attribute, int value) {
  return enter([&] { set_attribute(function, attribute, value); });
}

PTXEMU_ENTRY Status cuKernelSetAttribute(FunctionAttribute attribute, int value, Function* kernel,
                                         int ordinal) {
  return enter([&] {
    const Visiting visiting(*slot_of(ordinal).primary);
    set_attribute(kernel, attribute, value);
  });
}

PTXEMU_EXPORT_AS(cuFuncSetCacheConfig, check_preference<3>);
PTXEMU_EXPORT_AS(cuFuncSetSharedMemConfig, check_preference<2>);

PTXEMU_ENTRY Status cuKernelSetCacheConfig(Function* kernel, int preference, int ordinal) {
  return is_device(ordinal) ? cuFuncSetCacheConfig(kernel, preference) : status::invalid_device;
}

PTXEMU_ENTRY Status cuFuncGetName(const char** name, Function* function) {
  return query([&] { out(name) = checked(function).kernel.info().name.c_str(); });
}
PTXEMU_EXPORT_AS(cuKernelGetName, cuFuncGetName);

PTXEMU_ENTRY Status cuFuncGetParamInfo(Function* function, std::size_t index, std::size_t* offset,
                                       std::size_t* bytes) {
  return query([&] {
    const std::vector<Parameter>& parameters = checked(function).kernel.info().parameters;
    require(index < parameters.size());
    out(offset) = parameters[index].offset;
    give(bytes, parameters[index].bytes);
  });
}
PTXEMU_EXPORT_AS(cuKernelGetParamInfo, cuFuncGetParamInfo);

PTXEMU_ENTRY Status cuFuncGetParamCount(Function* function, std::size_t* count) {
  return query([&] { out(count) = checked(function).kernel.info().parameters.size(); });
}
PTXEMU_EXPORT_AS(cuKernelGetParamCount, cuFuncGetParamCount);

PTXEMU_ENTRY Status cuFuncLoad(Function* function) {
  return query([&] { checked(function); });
}

PTXEMU_ENTRY Status cuFuncIsLoaded(int* loaded, Function* function) {
  return query([&] {
    checked(function);
    out(loaded) = 1;
  });
}

}  // namespace ptxemu::driver
