#include "ptxemu/stand_in.hpp"

#include <algorithm>

#include "api/host_memory.hpp"
#include "api/state.hpp"
#include "image/image.hpp"

namespace ptxemu {

std::optional<Module> load_stand_in(const Device& device, std::string_view image, const std::string& name) {
  const std::vector<image::Container> containers = image::containers(image);
  const auto has_ptx = [&](const Gpu& gpu) { return image::best_ptx(containers[0], gpu.sm) != nullptr; };
  if (containers.size() != 1 || has_ptx(device.gpu()) ||
      image::best_cubin(containers[0], device.gpu().sm) == nullptr)
    return std::nullopt;
  const auto newer =
      std::ranges::find_if(gpus(), [&](const Gpu& gpu) { return gpu.sm > device.gpu().sm && has_ptx(gpu); });
  if (newer == gpus().end()) return std::nullopt;
  return Module(api::within_host_memory([&] {
    auto module =
        api::load_module(api::state_of(device), api::check_image(image, name, 1, *newer, drivers().back()));
    module->registers =
        std::make_shared<api::Registers>(std::span(&image, 1), *newer, std::span<const std::string>());
    return module;
  }));
}

}  // namespace ptxemu
