// The .texref and .surfref variables of modules, whose state is set call by call.

#include "driver/modules/modules.hpp"
#include "driver/textures/textures.hpp"

namespace ptxemu::driver {

struct ReferenceState {
  Resource resource{.type = Resource::Type::linear, .format = {ArrayFormat::f32, 1}};
  TextureSettings settings{.anisotropy = 1};
};

// It belongs to its module. One that the program has made belongs to its context, and no kernel sees it.
struct Reference : Object, ReferenceState {
  static constexpr const char* noun = "reference";

  Reference() = default;
  explicit Reference(const Memory& its_variable) : variable(its_variable), kind(opaque_kind(its_variable)) {}

  void bind(const auto&... parts) const {
    if (variable) bind_reference(*variable, parts...);
  }

  std::optional<Memory> variable;
  Opaque kind = Opaque::texture;
};

namespace {

Reference& reference_of(Reference* handle, Opaque kind = Opaque::texture) {
  require(checked(handle).kind == kind, status::invalid_handle);
  return *handle;
}

template <Opaque kind>
Status give_reference(Reference** reference, LoadedModule* module, const char* name) {
  return query([&] {
    const Memory variable = checked(module).variable(name);
    require(opaque_kind(variable) == kind, Status::not_found);
    Reference*& known = module->references[variable.address()];
    out(reference) = known = known ? known : module->make<Reference>(variable);
  });
}

// A call that fails leaves the reference as it was.
template <class Change>
Status change_reference(Reference* handle, const Change& change) {
  return enter([&](Context&) {
    ReferenceState next = reference_of(handle);
    change(next);
    const Resource& resource = next.resource;
    const bool has_texels = resource.type >= Resource::Type::linear
                                ? resource.width != 0
                                : Object::at(pointer_to(resource.place)) != nullptr;
    if (has_texels) {
      const auto [image, sampler] = texture_of(resource, next.settings);
      handle->bind(image, sampler);
    }
    static_cast<ReferenceState&>(*handle) = next;
  });
}

template <auto member, class Value>
Status set_setting(Reference* handle, Value value) {
  return change_reference(handle, [&](ReferenceState& state) { state.settings.*member = value; });
}

template <auto member>
Status set_filter(Reference* handle, unsigned filter) {
  return filter <= 1 ? set_setting<member>(handle, filter) : Status::invalid_value;
}

template <auto member, class Value>
Status get_setting(Value* value, Reference* handle) {
  return query([&] { out(value) = reference_of(handle).settings.*member; });
}

template <class Kind, Resource::Type type>
Status set_array(Reference* handle, Kind* array, unsigned /*flags*/) {
  return change_reference(handle, [&](ReferenceState& state) {
    state.resource = {.type = type, .place = address_of(array), .format = checked(array).shape.format};
  });
}

template <Resource::Type type, Opaque kind = Opaque::texture>
Status get_place(Address* place, Reference* handle) {
  return query([&] {
    const Resource& resource = reference_of(handle, kind).resource;
    require(std::min(resource.type, Resource::Type::linear) == type && resource.place != Address{});
    out(place) = resource.place;
  });
}

}  // namespace

PTXEMU_ENTRY Status cuTexRefCreate(Reference** reference) {
  return enter([&](Context& context) {
    require(reference != nullptr);
    *reference = context.make<Reference>();
  });
}

PTXEMU_ENTRY Status cuTexRefDestroy(Reference* handle) {
  return enter_to_destroy(handle, Status::invalid_value, [&] {
    require(!checked(handle, Status::invalid_value).variable, Status::invalid_value,
            "the reference goes only with its module");
    handle->destroy();
  });
}

// The texture begins at the aligned address below, and ends no later than the allocation.
PTXEMU_ENTRY Status cuTexRefSetAddress_v2(std::size_t* offset, Reference* handle, Address address,
                                          std::size_t bytes) {
  return change_reference(handle, [&](ReferenceState& state) {
    const auto lead = static_cast<std::uint64_t>(address) % texture_limit(Attribute::texture_alignment);
    require(offset != nullptr || lead == 0);
    give(offset, lead);
    state.resource = {.type = Resource::Type::linear, .place = address, .format = state.resource.format};
    if (address == Address{}) return;
    require_allocated(state.resource);
    const AllocationInfo allocation = device().find(address).value_or(AllocationInfo{});
    const std::size_t room = allocation.bytes - (pointer_to(address) - pointer_to(allocation.address));
    state.resource.place = address + -static_cast<std::int64_t>(lead);
    state.resource.width = lead + std::min(bytes, room);
  });
}

PTXEMU_ENTRY Status cuTexRefSetAddress2D_v3(Reference* handle, const ArrayShape2D* shape, Address address,
                                            std::size_t pitch) {
  return change_reference(handle, [&](ReferenceState& state) {
    require(in(shape).width != 0);
    state.resource = {Resource::Type::pitched, address, shape->format, shape->width, shape->height, pitch};
    require_allocated(state.resource);
  });
}
PTXEMU_EXPORT_AS(cuTexRefSetAddress2D_v2, cuTexRefSetAddress2D_v3);

PTXEMU_ENTRY Status cuTexRefSetFormat(Reference* handle, ArrayFormat type, unsigned channels) {
  return change_reference(handle, [&](ReferenceState& state) {
    state.resource.format = {type, channels};
    image_of(state.resource.format);
  });
}

PTXEMU_ENTRY Status cuTexRefGetFormat(ArrayFormat* type, unsigned* channels, Reference* handle) {
  return query([&] {
    give(type, reference_of(handle).resource.format.type);
    give(channels, handle->resource.format.channels);
  });
}

PTXEMU_ENTRY Status cuTexRefSetAddressMode(Reference* handle, unsigned axis, unsigned edge) {
  return change_reference(handle, [&](ReferenceState& state) {
    require(axis < state.settings.edges.size() && edge <= 3);
    state.settings.edges[axis] = edge;
  });
}

PTXEMU_ENTRY Status cuTexRefGetAddressMode(unsigned* edge, Reference* handle, unsigned axis) {
  return query([&] {
    require(axis < reference_of(handle).settings.edges.size());
    out(edge) = handle->settings.edges[axis];
  });
}

PTXEMU_ENTRY Status cuTexRefSetMipmapLevelClamp(Reference* handle, float least, float greatest) {
  return change_reference(handle, [&](ReferenceState& state) {
    state.settings.min_level = least;
    state.settings.max_level = greatest;
  });
}

PTXEMU_ENTRY Status cuTexRefGetMipmapLevelClamp(float* least, float* greatest, Reference* handle) {
  return query([&] {
    out(least) = reference_of(handle).settings.min_level;
    out(greatest) = handle->settings.max_level;
  });
}

PTXEMU_ENTRY Status cuTexRefSetBorderColor(Reference* handle, const std::array<float, 4>* colour) {
  return change_reference(handle, [&](ReferenceState& state) { state.settings.border = in(colour); });
}

PTXEMU_ENTRY Status cuSurfRefSetArray(Reference* handle, Array* array, unsigned flags) {
  return enter([&](Context&) {
    const Resource resource{.type = Resource::Type::array, .place = address_of(array)};
    require(flags == 0);
    require((checked(array).shape.flags & ArrayShape::for_surfaces) != 0, Status::invalid_value,
            "the array of a surface reference needs the flag SURFACE_LDST");
    reference_of(handle, Opaque::surface).bind(surface_of(resource));
    handle->resource = resource;
  });
}

// A kernel reaches every reference of its module without this.
PTXEMU_ENTRY Status cuParamSetTexRef(Function* function, int /*unit*/, Reference* handle) {
  return enter([&] {
    checked(function);
    reference_of(handle);
  });
}

PTXEMU_EXPORT_AS(cuModuleGetTexRef, give_reference<Opaque::texture>);
PTXEMU_EXPORT_AS(cuModuleGetSurfRef, give_reference<Opaque::surface>);
PTXEMU_EXPORT_AS(cuTexRefSetArray, set_array<Array, Resource::Type::array>);
PTXEMU_EXPORT_AS(cuTexRefSetMipmappedArray, set_array<MipmappedArray, Resource::Type::mipmapped_array>);
PTXEMU_EXPORT_AS(cuTexRefGetArray, get_place<Resource::Type::array>);
PTXEMU_EXPORT_AS(cuTexRefGetMipmappedArray, get_place<Resource::Type::mipmapped_array>);
PTXEMU_EXPORT_AS(cuTexRefGetAddress_v2, get_place<Resource::Type::linear>);
PTXEMU_EXPORT_AS(cuSurfRefGetArray, get_place<Resource::Type::array, Opaque::surface>);
PTXEMU_EXPORT_AS(cuTexRefSetFilterMode, set_filter<&TextureSettings::filter>);
PTXEMU_EXPORT_AS(cuTexRefGetFilterMode, get_setting<&TextureSettings::filter, unsigned>);
PTXEMU_EXPORT_AS(cuTexRefSetMipmapFilterMode, set_filter<&TextureSettings::level_filter>);
PTXEMU_EXPORT_AS(cuTexRefGetMipmapFilterMode, get_setting<&TextureSettings::level_filter, unsigned>);
PTXEMU_EXPORT_AS(cuTexRefSetFlags, set_setting<&TextureSettings::flags, unsigned>);
PTXEMU_EXPORT_AS(cuTexRefGetFlags, get_setting<&TextureSettings::flags, unsigned>);
PTXEMU_EXPORT_AS(cuTexRefSetMaxAnisotropy, set_setting<&TextureSettings::anisotropy, unsigned>);
PTXEMU_EXPORT_AS(cuTexRefGetMaxAnisotropy, get_setting<&TextureSettings::anisotropy, unsigned>);
PTXEMU_EXPORT_AS(cuTexRefSetMipmapLevelBias, set_setting<&TextureSettings::level_bias, float>);
PTXEMU_EXPORT_AS(cuTexRefGetMipmapLevelBias, get_setting<&TextureSettings::level_bias, float>);
PTXEMU_EXPORT_AS(cuTexRefGetBorderColor, get_setting<&TextureSettings::border, std::array<float, 4>>);

}  // namespace ptxemu::driver
