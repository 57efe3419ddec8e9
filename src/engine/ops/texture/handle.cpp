#include "engine/ops/texture/handle.hpp"

#include <fmt/core.h>

#include <cstring>

#include "engine/state/fault.hpp"
#include "report/text.hpp"
#include "semantics/texture/layout.hpp"

namespace ptxemu::engine {
namespace {

std::string_view opaque_name(Opaque kind) {
  return kind == Opaque::surface ? "surface" : kind == Opaque::sampler ? "sampler" : "texture";
}

[[noreturn]] void fail_handle(const Cta& cta, const Op& op, std::uint32_t thread, std::uint64_t handle,
                              Opaque wanted, const std::string& why) {
  const auto object = cta.launch->memory.nearest(handle);
  const bool is_named = object && object->address == handle && !object->name.empty();
  std::vector<std::string> notes;
  if (is_named && object->freed()) {
    if (object->origin.is_known()) notes.push_back("it was made at " + object->origin.text());
    fail(cta, op, thread, Finding::Kind::use_after_free,
         fmt::format("use of a {} that has been destroyed", opaque_name(wanted)), std::move(notes));
  }
  notes.push_back(fmt::format("the handle {:#x}{} {}", handle,
                              is_named ? fmt::format(" (`{}`)", demangle(object->name)) : "", why));
  fail(cta, op, thread, Finding::Kind::out_of_bounds,
       fmt::format("use of an invalid {}", opaque_name(wanted)), std::move(notes));
}

// Empty if nothing is wrong with it.
std::string why_unusable(const texture::Descriptor& descriptor, Opaque wanted, bool needs_texels) {
  const Opaque kind = descriptor.kind();
  if (kind == Opaque::none) return "names no texture, sampler or surface";
  if (wanted == Opaque::none ? kind == Opaque::surface : kind != wanted)
    return fmt::format("names a {}", opaque_name(kind));
  if (!needs_texels) return {};
  const char* defect = texture::defect(descriptor.sampler);
  if (kind != Opaque::sampler && defect == nullptr) {
    if (descriptor.image.address == Address{}) return "is bound to no memory";
    defect = texture::defect(descriptor.image);
  }
  return defect != nullptr ? fmt::format("has been overwritten: {}", defect) : "";
}

}  // namespace

std::size_t bracketed_operand(const Op& op) {
  const auto& operands = op.step->form->operands;
  return std::ranges::find(operands, validate::Operand::Kind::address, &validate::Operand::kind) -
         operands.begin();
}

HandleOperand::HandleOperand(const Op& op, const Binding& binding, std::size_t index, Opaque its_kind)
    : slot(op.step->sources[index]), kind(its_kind) {
  const validate::Value& value = op.step->form->operands[bracketed_operand(op)].values[index];
  in_parameter = value.kind == validate::Value::Kind::variable &&
                 binding.code.program.module->variables[value.index].space == isa::Space::param;
}

TextureGeometry::TextureGeometry(const isa::Operation& operation) {
  for (std::string_view word : operation.modifiers) {
    const bool is_array = word.starts_with('a');
    word.remove_prefix(is_array ? 1 : 0);
    if (word != "1d" && word != "2d" && word != "3d" && word != "cube") continue;
    layered = is_array;
    cube = word == "cube";
    axes = cube ? 3 : word[0] - '0';
  }
}

texture::Descriptor descriptor_at(const Cta& cta, std::uint64_t address) {
  texture::Descriptor descriptor;
  if (const memory::Allocation* allocation = cta.launch->memory.find(address, sizeof descriptor))
    std::memcpy(&descriptor, allocation->host + (address - allocation->address), sizeof descriptor);
  return descriptor;
}

bool DescriptorReader::read(std::uint32_t thread, std::uint64_t value) {
  std::uint64_t handle = value;
  if (operand_.in_parameter)
    std::memcpy(&handle, locate(cta_, op_, thread, {.address = value, .bytes = sizeof handle}),
                sizeof handle);
  if (handle == known_) return false;
  descriptor_ = descriptor_at(cta_, handle);
  const std::string why = why_unusable(descriptor_, operand_.kind, needs_ == Needs::texels);
  if (!why.empty()) fail_handle(cta_, op_, thread, handle, operand_.kind, why);
  known_ = handle;
  return true;
}

}  // namespace ptxemu::engine
