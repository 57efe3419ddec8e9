// Texture and surface objects.

#include "driver/textures/textures.hpp"

#include <fmt/core.h>

#include "driver/core/addressed.hpp"
#include "driver/telling/caller.hpp"

namespace ptxemu::driver {
namespace {

struct Bindless : Addressed<Bindless> {
  Bindless(Memory its_descriptor, const Resource& its_resource, std::optional<TextureSettings> its_settings,
           std::optional<ResourceView> its_view = {})
      : Addressed(its_descriptor.address()),
        descriptor(std::move(its_descriptor)),
        resource(its_resource),
        settings(its_settings),
        view(its_view) {}

  Memory descriptor;
  Resource resource;
  std::optional<TextureSettings> settings;  // A surface has none.
  std::optional<ResourceView> view;
};

Bindless& bindless_at(Address handle, Opaque kind) {
  Bindless* found = Bindless::starting_at(handle);
  if (!found || found->settings.has_value() != (kind == Opaque::texture)) {
    fail(Status::invalid_value,
         fmt::format("{:#x} is no {} object, or has been destroyed", std::uint64_t(handle),
                     kind == Opaque::texture ? "texture" : "surface"));
  }
  return *found;
}

template <Opaque kind>
Status destroy_bindless(Address handle) {
  return enter(act_to_free(handle), [&](Context&) {
    if (handle != Address{}) bindless_at(handle, kind).destroy();
  });
}

template <Opaque kind>
Status give_resource(Resource* resource, Address handle) {
  return query([&] { out(resource) = bindless_at(handle, kind).resource; });
}

void require_multiple(std::string_view what, std::uint64_t value, Attribute alignment) {
  if (value % texture_limit(alignment) == 0) return;
  fail(Status::invalid_value, fmt::format("the {} of a texture must be a multiple of {}, and {:#x} is not",
                                          what, texture_limit(alignment), value));
}

Image image_in(const Resource& resource) {
  using enum Resource::Type;
  require(resource.flags == 0);
  if (resource.type == array) return checked(reinterpret_cast<Array*>(resource.place)).image;
  if (resource.type == mipmapped_array)
    return checked(reinterpret_cast<MipmappedArray*>(resource.place)).image;
  require(resource.type == linear || resource.type == pitched);
  require_multiple("address", static_cast<std::uint64_t>(resource.place), Attribute::texture_alignment);
  Image image = image_of(resource.format);
  image.address = resource.place;
  if (resource.type == linear) {
    const std::size_t width = resource.width / texel_bytes(image);
    require(width <= texture_limit(Attribute::texture_1d_linear));
    image.width = static_cast<std::uint32_t>(width);
    return image;
  }
  require_multiple("pitch", resource.pitch, Attribute::texture_pitch_alignment);
  int next = 0;
  for (const std::size_t size : {resource.width, resource.height, resource.pitch})
    require(size != 0 && size <= texture_limit(Attribute::texture_2d_linear, next++));
  image.width = static_cast<std::uint32_t>(resource.width);
  image.height = static_cast<std::uint32_t>(resource.height);
  image.pitch = static_cast<std::uint32_t>(resource.pitch);
  return image;
}

void take_format_of(const ResourceView& view, Image& image) {
  require(view.format <= ResourceView::last_compressed);
  if (!view.has_plain_format())
    fail(Status::not_supported, "block-compressed views of textures are not implemented");
  const Image texel = image_of(view.texel_format());
  require(texel_bytes(texel) == texel_bytes(image), Status::invalid_value,
          "the texels of a texture's view must have the size of its array's");
  image.channel = texel.channel;
  image.channels = texel.channels;
}

Image seen_through(const ResourceView& view, Image image) {
  if (view.format != 0) take_format_of(view, image);
  // Programs give 0 or 1 for an axis that the array lacks.
  const auto same = [](std::size_t given, std::size_t own) {
    return std::max<std::size_t>(given, 1) == std::max<std::size_t>(own, 1);
  };
  const std::uint32_t layers = std::max(image.layers, 1U), levels = std::max(image.levels, 1U);
  require(same(view.width, image.width) && same(view.height, image.height) &&
              (same(view.depth, image.depth) || same(view.depth, std::size_t{layers} * image.faces)),
          Status::invalid_value, "a texture's view must have the width, height and depth of its array");
  require(view.first_level <= view.last_level && view.last_level < levels &&
              view.first_layer <= view.last_layer && view.last_layer < layers,
          Status::invalid_value, "a texture's view must have levels and layers that its array has");
  const std::uint32_t levels_seen = image.levels != 0 ? view.last_level - view.first_level + 1 : 0;
  image = mipmap_level(image, view.first_level);
  if (const std::uint32_t seen = view.last_layer - view.first_layer + 1; seen != layers) {
    if (levels_seen > 1)
      fail(Status::not_supported, "views of some of the layers of several mipmap levels are not implemented");
    image.address =
        Address{static_cast<std::uint64_t>(image.address) + image_bytes(image) / layers * view.first_layer};
    image.layers = seen;
  }
  image.levels = levels_seen;
  return image;
}

// Integers of 8 and 16 bits become floats, unless the flags keep them.
Image::Channel read_as(Image::Channel stored, unsigned flags) {
  using enum Image::Channel;
  if ((flags & TextureSettings::read_as_integer) == 0)
    stored = stored == u8    ? unorm8
             : stored == u16 ? unorm16
             : stored == s8  ? snorm8
             : stored == s16 ? snorm16
                             : stored;
  return stored == unorm8 && (flags & TextureSettings::srgb) != 0 ? srgb8 : stored;
}

Sampler sampler_of(const TextureSettings& settings) {
  using enum Sampler::Edge;
  constexpr std::array edges{wrap, clamp_to_edge, mirror, clamp_to_border};
  require(std::ranges::max(settings.edges) < edges.size() &&
          std::max(settings.filter, settings.level_filter) <= 1);
  return {.edges = {edges[settings.edges[0]], edges[settings.edges[1]], edges[settings.edges[2]]},
          .filter = static_cast<Sampler::Filter>(settings.filter),
          .coordinates = (settings.flags & TextureSettings::normalized_coordinates) != 0
                             ? Sampler::Coordinates::normalized
                             : Sampler::Coordinates::texels,
          .level_filter = static_cast<Sampler::Filter>(settings.level_filter),
          .level_bias = settings.level_bias,
          .min_level = settings.min_level,
          .max_level = settings.max_level,
          .border = settings.border,
          .anisotropy = settings.anisotropy};
}

}  // namespace

Sampled texture_of(const Resource& resource, const TextureSettings& settings, const ResourceView* view) {
  Sampled texture{image_in(resource), sampler_of(settings)};
  auto& [image, sampler] = texture;
  if (view) {
    require(resource.type < Resource::Type::linear, Status::invalid_value, "only an array can have a view");
    image = seen_through(*view, image);
  }
  image.channel = read_as(image.channel, settings.flags);
  // Linear memory has no modes, and zeros around it.
  if (resource.type == Resource::Type::linear) sampler = {.edges = {Sampler::Edge::clamp_to_border}};
  if ((settings.flags & TextureSettings::seamless) != 0) {
    require(image.faces != 1);
    if (sampler.filter == Sampler::Filter::linear)
      fail(Status::not_supported, "seamless filtering of cube maps is not implemented");
    sampler.edges = Sampler{}.edges;
  }
  return texture;
}

Image surface_of(const Resource& resource) {
  require(resource.type == Resource::Type::array);
  return image_in(resource);
}

void require_allocated(const Resource& resource) {
  if (resource.type < Resource::Type::linear || device().find(resource.place)) return;
  fail(Status::invalid_value, fmt::format("the memory of the texture, {:#x}, is not in any live allocation",
                                          static_cast<std::uint64_t>(resource.place)));
}

PTXEMU_ENTRY Status cuTexObjectCreate(Address* texture, const Resource* resource,
                                      const TextureSettings* settings, const ResourceView* view) {
  return enter([&](Context& context) {
    const HostSite origin = call_site();
    require(texture != nullptr);
    const auto [image, sampler] = texture_of(in(resource), in(settings), view);
    require_allocated(*resource);
    if (image.levels > 1 && sampler.coordinates != Sampler::Coordinates::normalized)
      fail(Status::invalid_value, "a mipmapped texture must have normalised coordinates");
    *texture = context
                   .make<Bindless>(make_texture(device(), image, sampler, origin), *resource, *settings,
                                   view ? std::optional(*view) : std::nullopt)
                   ->start;
  });
}

PTXEMU_ENTRY Status cuSurfObjectCreate(Address* surface, const Resource* resource) {
  return enter([&](Context& context) {
    const HostSite origin = call_site();
    require(surface != nullptr);
    const Memory descriptor = make_surface(device(), surface_of(in(resource)), origin);
    *surface = context.make<Bindless>(descriptor, *resource, std::nullopt)->start;
  });
}

PTXEMU_ENTRY Status cuTexObjectGetTextureDesc(TextureSettings* settings, Address texture) {
  return query(
      [&] { out(settings) = bindless_at(texture, Opaque::texture).settings.value_or(TextureSettings{}); });
}

PTXEMU_ENTRY Status cuTexObjectGetResourceViewDesc(ResourceView* view, Address texture) {
  return query([&] {
    const std::optional<ResourceView>& own = bindless_at(texture, Opaque::texture).view;
    if (!own) fail(Status::invalid_value);
    out(view) = *own;
  });
}

PTXEMU_ENTRY Status cuDeviceGetTexture1DLinearMaxWidth(std::size_t* width, ArrayFormat type,
                                                       unsigned channels, int ordinal) {
  return query([&] {
    require_device(ordinal);
    image_of({type, channels});
    out(width) = texture_limit(Attribute::texture_1d_linear);
  });
}

PTXEMU_EXPORT_AS(cuTexObjectDestroy, destroy_bindless<Opaque::texture>);
PTXEMU_EXPORT_AS(cuSurfObjectDestroy, destroy_bindless<Opaque::surface>);
PTXEMU_EXPORT_AS(cuTexObjectGetResourceDesc, give_resource<Opaque::texture>);
PTXEMU_EXPORT_AS(cuSurfObjectGetResourceDesc, give_resource<Opaque::surface>);

}  // namespace ptxemu::driver
