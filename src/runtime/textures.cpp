// Texture and surface objects.

#include "runtime/arrays.hpp"

namespace ptxemu::runtime {
namespace {

constexpr Status invalid_filter_setting{26};
constexpr Status invalid_norm_setting{27};

// As much of it as both releases have. The gaps are members so that they are given back as zeros.
struct ResourceRequest {
  Resource::Type type;
  unsigned first_gap = 0;
  Address place;
  ChannelLayout layout;
  unsigned second_gap = 0;
  std::size_t width, height, pitch;
};

struct TextureRequest {
  std::array<unsigned, 3> edges;
  unsigned filter;
  int reads_normalized, srgb;
  std::array<float, 4> border;
  int normalized_coordinates;
  unsigned anisotropy, level_filter;
  float level_bias, min_level, max_level;
  int exact_trilinear, seamless;
};

constexpr auto texture_switches = std::to_array<std::pair<int TextureRequest::*, unsigned>>({
    {&TextureRequest::srgb, TextureSettings::srgb},
    {&TextureRequest::normalized_coordinates, TextureSettings::normalized_coordinates},
    {&TextureRequest::exact_trilinear, TextureSettings::exact_trilinear},
    {&TextureRequest::seamless, TextureSettings::seamless},
});

// The members that the two APIs have under one name.
template <class To, class From>
To with_modes_of(const From& from) {
  return {.edges = from.edges,
          .filter = from.filter,
          .anisotropy = from.anisotropy,
          .level_filter = from.level_filter,
          .level_bias = from.level_bias,
          .min_level = from.min_level,
          .max_level = from.max_level};
}

Resource resource_of(const ResourceRequest& request) {
  if (request.type < Resource::Type::linear) return {.type = request.type, .place = request.place};
  return {request.type,  request.place,  texel_format(request.layout),
          request.width, request.height, request.pitch};
}

TexelFormat format_in(const Resource& resource) {
  if (resource.type >= Resource::Type::linear) return resource.format;
  auto* array = reinterpret_cast<Array*>(resource.place);
  if (resource.type == Resource::Type::mipmapped_array)
    check(cuMipmappedArrayGetLevel(&array, reinterpret_cast<MipmappedArray*>(resource.place), 0));
  return shape_of(array).format;
}

TextureSettings settings_of(const TextureRequest& request, const Resource& resource,
                            const ResourceView* view) {
  const ArrayFormat type =
      view && view->has_plain_format() ? view->texel_format().type : format_in(resource).type;
  if (request.reads_normalized != 0) {
    require(type != ArrayFormat::u32 && type != ArrayFormat::s32, invalid_norm_setting);
  } else if (resource.type != Resource::Type::linear) {
    require(request.filter == 0 || type >= ArrayFormat::f16, invalid_filter_setting);
  }
  auto settings = with_modes_of<TextureSettings>(request);
  settings.border = request.border;
  settings.flags = request.reads_normalized != 0 ? 0 : TextureSettings::read_as_integer;
  for (const auto& [member, flag] : texture_switches) settings.flags |= request.*member != 0 ? flag : 0;
  return settings;
}

template <auto ask_driver>
Status give_resource_request(ResourceRequest* request, Address handle) {
  return enter([&] {
    Resource resource{};
    check(ask_driver(&resource, handle));
    const ChannelLayout layout =
        resource.type >= Resource::Type::linear ? channel_layout(resource.format) : ChannelLayout{};
    out(request) = {.type = resource.type,
                    .place = resource.place,
                    .layout = layout,
                    .width = resource.width,
                    .height = resource.height,
                    .pitch = resource.pitch};
    return Status::success;
  });
}

}  // namespace

PTXEMU_ENTRY Status cudaCreateTextureObject(Address* texture, const ResourceRequest* texels,
                                            const TextureRequest* request, const ResourceView* view) {
  return enter([&] {
    const Resource resource = resource_of(in(texels));
    const TextureSettings settings = settings_of(in(request), resource, view);
    return cuTexObjectCreate(texture, &resource, &settings, view);
  });
}

PTXEMU_ENTRY Status cudaCreateSurfaceObject(Address* surface, const ResourceRequest* texels) {
  return enter([&] {
    const Resource resource = resource_of(in(texels));
    return cuSurfObjectCreate(surface, &resource);
  });
}

PTXEMU_ENTRY Status cudaGetTextureObjectTextureDesc(TextureRequest* request, Address texture) {
  return enter([&] {
    TextureSettings settings{};
    check(cuTexObjectGetTextureDesc(&settings, texture));
    out(request) = with_modes_of<TextureRequest>(settings);
    request->border = settings.border;
    request->reads_normalized = (settings.flags & TextureSettings::read_as_integer) == 0 ? 1 : 0;
    for (const auto& [member, flag] : texture_switches)
      request->*member = (settings.flags & flag) != 0 ? 1 : 0;
    return Status::success;
  });
}

PTXEMU_ENTRY Status cudaDeviceGetTexture1DLinearMaxWidth(std::size_t* width, const ChannelLayout* layout,
                                                         int ordinal) {
  return enter([&] {
    const TexelFormat format = texel_format(in(layout));
    return cuDeviceGetTexture1DLinearMaxWidth(width, format.type, format.channels, ordinal);
  });
}

PTXEMU_EXPORT_AS(cudaGetTextureObjectResourceDesc, give_resource_request<cuTexObjectGetResourceDesc>);
PTXEMU_EXPORT_AS(cudaGetSurfaceObjectResourceDesc, give_resource_request<cuSurfObjectGetResourceDesc>);
PTXEMU_FORWARD(cudaGetTextureObjectResourceViewDesc, cuTexObjectGetResourceViewDesc);
PTXEMU_FORWARD(cudaDestroyTextureObject, cuTexObjectDestroy);
PTXEMU_FORWARD(cudaDestroySurfaceObject, cuSurfObjectDestroy);

}  // namespace ptxemu::runtime
