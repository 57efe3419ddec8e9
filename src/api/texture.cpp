#include "ptxemu/texture.hpp"

#include <fmt/core.h>

#include "semantics/texture/descriptor.hpp"
#include "semantics/texture/layout.hpp"
#include "semantics/texture/texel.hpp"

namespace ptxemu {
namespace {

using semantics::texture::Descriptor;

template <class Part>
Part sound(const Part& part) {
  if (const char* defect = semantics::texture::defect(part)) {
    throw Error(Status::invalid_value, fmt::format("the {} is not valid: {}",
                                                   std::same_as<Part, Image> ? "image" : "sampler", defect));
  }
  return part;
}

Memory describe_in(const Memory& memory, Opaque kind, const Image& image, const Sampler& sampler) {
  const Descriptor descriptor(kind, kind == Opaque::sampler ? Image{} : sound(image), sound(sampler));
  memory.write(std::as_bytes(std::span(&descriptor, 1)));
  return memory;
}

}  // namespace

std::size_t texel_bytes(const Image& image) { return semantics::texture::bytes_per_texel(sound(image)); }

std::size_t image_bytes(const Image& image) { return semantics::texture::total_bytes(sound(image)); }

Image mipmap_level(const Image& image, unsigned level) {
  if (level >= std::max(image.levels, 1U))
    throw Error(Status::invalid_value, fmt::format("the image has no mipmap level {}", level));
  return semantics::texture::level_of(sound(image), level);
}

Memory make_texture(const Device& device, const Image& image, const Sampler& sampler,
                    const HostSite& origin) {
  return describe_in(device.allocate_bytes(sizeof(Descriptor), "texture object", origin), Opaque::texture,
                     image, sampler);
}

Memory make_surface(const Device& device, const Image& image, const HostSite& origin) {
  return describe_in(device.allocate_bytes(sizeof(Descriptor), "surface object", origin), Opaque::surface,
                     image, {});
}

Memory make_sampler(const Device& device, const Sampler& sampler) {
  return describe_in(device.allocate_bytes(sizeof(Descriptor), "sampler object"), Opaque::sampler, {},
                     sampler);
}

Opaque opaque_kind(const Memory& memory) {
  Descriptor descriptor;
  if (memory.bytes() == sizeof descriptor) memory.read(std::as_writable_bytes(std::span(&descriptor, 1)));
  return descriptor.kind();
}

void bind_reference(const Memory& reference, const Image& image, const Sampler& sampler) {
  const Opaque kind = opaque_kind(reference);
  if (kind == Opaque::none)
    throw Error(Status::invalid_value, "only a texture, a sampler or a surface can be bound");
  describe_in(reference, kind, image, sampler);
}

}  // namespace ptxemu
