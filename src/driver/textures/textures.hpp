// From the driver API's description of a texture or a surface to the library's. Objects and references share
// it.
#pragma once

#include "driver/textures/arrays.hpp"

namespace ptxemu::driver {

struct Sampled {
  Image image;
  Sampler sampler;
};

// Each fails as the driver would. Linear memory need not be allocated.
Sampled texture_of(const Resource& resource, const TextureSettings& settings,
                   const ResourceView* view = nullptr);
Image surface_of(const Resource& resource);

// Fails unless a resource that is no array begins in an allocation.
void require_allocated(const Resource& resource);

}  // namespace ptxemu::driver
