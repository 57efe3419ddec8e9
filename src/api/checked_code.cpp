#include "api/checked_code.hpp"

#include <algorithm>
#include <exception>
#include <iterator>
#include <utility>

#include "image/image.hpp"
#include "isa/platforms/drivers.hpp"
#include "semantics/texture/descriptor.hpp"
#include "validate/validate.hpp"

namespace ptxemu::api {
namespace {

// A texture, sampler or surface variable holds its own descriptor.
validate::Module with_descriptors(validate::Module module) {
  for (validate::Variable& variable : module.variables) {
    if (!is_resident(variable) || isa::kind(variable.type) != isa::TypeKind::opaque) continue;
    const auto descriptor = semantics::texture::initial_descriptor(variable);
    const auto bytes = std::as_bytes(std::span(&descriptor, 1));
    variable.initial.assign(bytes.begin(), bytes.end());
    variable.bytes = bytes.size();
  }
  return module;
}

Symbols symbols_of(const auto& all, auto wanted) {
  std::map<std::string_view, std::uint32_t> indices;
  std::vector<std::string> names;
  for (std::uint32_t index = 0; index < all.size(); ++index) {
    if (!wanted(all[index])) continue;
    indices.emplace(all[index].name, index);
    names.push_back(all[index].name);
  }
  return {std::move(indices), SourceNames(std::move(names))};
}

std::shared_ptr<const CheckedCode> check_ptx(image::Ptx ptx, const std::string& name,
                                             std::uint32_t first_line, const Gpu& gpu, const Driver& driver) {
  const Driver reader = ptx.compiled ? isa::for_machine_code(driver) : driver;
  const bool is_one_program = ptx.texts.size() == 1 && !ptx.relocatable;
  if (auto bodies = is_one_program && ptx.assembled ? validate::OnDemand::of(ptx.texts[0], name, gpu, reader)
                                                    : nullptr) {
    validate::Module bare = bodies->bare();
    return std::make_shared<const CheckedCode>(std::move(bare), std::vector<std::string>(),
                                               std::move(bodies));
  }
  const std::vector<std::string_view> texts(ptx.texts.begin(), ptx.texts.end());
  validate::Module module = is_one_program ? validate::check(texts[0], name, gpu, reader, first_line)
                                           : validate::link(texts, name, gpu, reader);
  if (texts.size() == 1) ptx.texts.clear();
  return std::make_shared<const CheckedCode>(std::move(module), std::move(ptx.texts));
}

}  // namespace

CheckedCode::CheckedCode(validate::Module checked, std::vector<std::string> parts,
                         std::unique_ptr<validate::OnDemand> bodies)
    : on_demand(std::move(bodies)),
      module(with_descriptors(std::move(checked))),
      units(std::move(parts)),
      kernels(symbols_of(module.functions, [](const auto& each) { return each.entry && each.defined; })),
      variables(symbols_of(module.variables, is_resident)) {}

std::shared_ptr<const CheckedCode> check_image(std::string_view image, const std::string& name,
                                               std::uint32_t first_line, const Gpu& gpu,
                                               const Driver& driver) {
  return check_ptx(image::ptx_for(image, name, gpu), name, first_line, gpu, driver);
}

std::shared_ptr<const CheckedCode> link_images(std::span<const std::string_view> images,
                                               const std::string& name, const Gpu& gpu,
                                               const Driver& driver) {
  image::Ptx all{.relocatable = images.size() > 1};
  // nvcc -rdc always adds its device runtime, which has no PTX for most GPUs. A use of it stays unresolved.
  std::exception_ptr without_ptx;
  for (const std::string_view image : images) {
    try {
      image::Ptx ptx = image::ptx_for(image, name, gpu);
      std::ranges::move(ptx.texts, std::back_inserter(all.texts));
      all.compiled &= ptx.compiled;
      all.assembled &= ptx.assembled;
      all.relocatable |= ptx.relocatable;
    } catch (const Error& error) {
      if (error.status() != Status::no_binary_for_gpu) throw;
      if (!without_ptx) without_ptx = std::current_exception();
    }
  }
  if (all.texts.empty() && without_ptx) std::rethrow_exception(without_ptx);
  if (all.texts.empty()) throw Error(Status::invalid_value, "there is nothing to link");
  return check_ptx(std::move(all), name, 1, gpu, driver);
}

}  // namespace ptxemu::api
