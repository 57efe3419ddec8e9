#include "image/image.hpp"

namespace ptxemu::image {

std::vector<std::string> ptx_for(std::string_view image, const std::string&, const Gpu&) {
  return {std::string(image.substr(0, image.find('\0')))};
}

std::string_view image_at(const void* start) { return static_cast<const char*>(start); }

}  // namespace ptxemu::image
