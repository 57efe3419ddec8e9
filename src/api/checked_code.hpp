// All of a module that does not depend on a device's memory. Devices with one GPU and driver can share it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptxemu/gpu.hpp"
#include "report/source_names.hpp"
#include "validate/module.hpp"
#include "validate/on_demand.hpp"

namespace ptxemu::api {

// The kernels or the variables of a module, by name.
struct Symbols {
  std::map<std::string_view, std::uint32_t> indices;  // Into the checked module.
  SourceNames names;                                  // In the order of the text.
};

struct CheckedCode {
  CheckedCode(validate::Module checked, std::vector<std::string> parts,
              std::unique_ptr<validate::OnDemand> bodies = {});

  // These throw Error if a body that is read only now is refused.
  const validate::Module& with_body_of(std::uint32_t kernel) const {
    return on_demand ? on_demand->with_body_of(module.functions[kernel].name) : module;
  }
  const validate::Module& with_all_bodies() const { return on_demand ? on_demand->whole() : module; }

  const std::unique_ptr<validate::OnDemand> on_demand;  // If there is one, the kernels of `module` are empty.
  const validate::Module module;
  const std::vector<std::string> units;  // Empty unless it was linked from several.
  const Symbols kernels;
  const Symbols variables;  // Those that have memory on the device.
};

// These throw Error where the driver would refuse.
std::shared_ptr<const CheckedCode> check_image(std::string_view image, const std::string& name,
                                               std::uint32_t first_line, const Gpu& gpu,
                                               const Driver& driver);
std::shared_ptr<const CheckedCode> link_images(std::span<const std::string_view> images,
                                               const std::string& name, const Gpu& gpu, const Driver& driver);

// Whether a device gives it memory when it loads the module.
inline bool is_resident(const validate::Variable& variable) {
  return variable.space != isa::Space::shared && variable.space != isa::Space::local &&
         variable.space != isa::Space::param;
}

}  // namespace ptxemu::api
