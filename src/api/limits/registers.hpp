// How many registers each thread of a kernel has on the GPU. PTX does not say, so the count comes from the
// machine code that the GPU would take, or else from ptxas, which stands in for the driver's compiler.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "image/registers.hpp"
#include "ptxemu/gpu.hpp"
#include "validate/module.hpp"

namespace ptxemu::api {

class Registers {
 public:
  // Of the images of one module, which must have loaded. `options` are those that the driver was given.
  Registers(std::span<const std::string_view> images, const Gpu& gpu, std::span<const std::string> options);

  // None if neither source has it. `units` are the texts of `module`, if it has several.
  std::optional<std::uint32_t> of(std::uint32_t kernel, const validate::Module& module,
                                  std::span<const std::string> units);
  // The same, if that has been worked out already.
  std::optional<std::uint32_t> known(std::uint32_t kernel) const;
  // Whether the options of every unit let ptxas fuse `mul` and `add`.
  bool options_permit_fusion() const;

 private:
  void add(const image::RegisterCounts& counts);
  std::vector<std::string> options_for(std::string_view unit) const;
  std::vector<std::string> options_after(const std::string& own) const;
  std::optional<std::uint32_t> look_up(std::uint32_t kernel, const validate::Module& module) const;
  void compile(const std::string& kernel, std::span<const std::string_view> units);

  mutable std::mutex mutex_;
  int sm_ = 0;
  std::vector<std::string> options_;
  std::map<std::size_t, std::string> options_of_unit_;  // From its fat binary, by the digest of its text.
  std::map<std::string, std::uint32_t> linked_, unlinked_;
  bool compiled_for_linking_ = false;
  std::map<std::uint32_t, std::optional<std::uint32_t>> of_kernel_;
};

}  // namespace ptxemu::api
