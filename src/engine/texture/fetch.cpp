// tex and tld4. Multi-sample and depth textures come only from graphics APIs, and have no handler.
#include <bit>

#include "engine/texture/binders.hpp"
#include "engine/texture/handle.hpp"
#include "semantics/float_format.hpp"
#include "semantics/texture/sampling.hpp"

namespace ptxemu::engine {
namespace {

// The numbers are places among the step's sources.
struct FetchForm {
  TextureGeometry geometry;
  HandleOperand image;
  std::optional<HandleOperand> sampler{};
  bool integral = false;
  std::size_t coordinates = 0;  // The layer is just before them.
  std::optional<std::size_t> level{}, along_x{}, along_y{}, offset{};

  std::optional<std::size_t> gathered{};  // The channel that tld4 takes.
  isa::Type result = isa::Type::none;
};

texture::Lookup lookup_of(const Cta& cta, const Op& op, std::uint32_t thread, const Image& image,
                          const Sampler& sampler) {
  const FetchForm& form = op.kept<FetchForm>();
  const auto word = [&](std::size_t source) {
    return static_cast<std::uint32_t>(cta.registers.get(op.step->sources[source], thread));
  };
  const auto number = [&](std::size_t source, bool integral) {
    const std::uint32_t bits = word(source);
    return integral ? static_cast<double>(std::bit_cast<std::int32_t>(bits)) : std::bit_cast<float>(bits);
  };
  const auto point = [&](std::size_t first, bool integral) {
    texture::Point at{};
    for (unsigned axis = 0; axis < form.geometry.axes; ++axis) at[axis] = number(first + axis, integral);
    return at;
  };
  texture::Lookup lookup{.axes = form.geometry.axes,
                         .cube = form.geometry.cube,
                         .integral = form.integral,
                         .at = point(form.coordinates, form.integral),
                         .layer = form.geometry.layered ? word(form.coordinates - 1) : 0};
  if (form.offset) lookup.offset = point(*form.offset, true);
  if (form.level) lookup.level = number(*form.level, form.integral);
  if (form.along_x && form.along_y) {
    lookup.level =
        texture::level_of_gradients(image, sampler, point(*form.along_x, false), point(*form.along_y, false));
  }
  return lookup;
}

texture::Texel fetch_texel(Cta& cta, const Op& op, std::uint32_t thread, const Image& image,
                           const Sampler& sampler) {
  const FetchForm& form = op.kept<FetchForm>();
  const texture::Lookup lookup = lookup_of(cta, op, thread, image, sampler);
  const texture::Footprint footprint = form.gathered ? texture::gather_footprint(image, sampler, lookup)
                                                     : texture::filter_footprint(image, sampler, lookup);
  std::array<texture::Texel, texture::most_taps> texels;
  for (std::size_t tap = 0; tap < footprint.size(); ++tap) {
    if (const auto address = footprint[tap].address) {
      const Request request{isa::Space::global, *address, texture::bytes_per_texel(image)};
      texels[tap] = texture::unpack_texel(image, reach_texel(cta, op, thread, request));
    } else {
      texels[tap] = std::bit_cast<texture::Texel>(sampler.border);
    }
  }
  if (!form.gathered) return texture::mix(footprint, texels);
  const std::size_t channel = *form.gathered;
  return {texels[0][channel], texels[1][channel], texels[2][channel], texels[3][channel]};
}

void write_texel(Cta& cta, const Op& op, std::uint32_t thread, texture::Texel texel) {
  const isa::Type type = op.kept<FetchForm>().result;
  if (type == isa::Type::f16 || type == isa::Type::f16x2) {
    for (std::uint32_t& bits : texel)
      bits =
          static_cast<std::uint32_t>(semantics::encode(semantics::formats::f16, std::bit_cast<float>(bits)));
  }
  if (type == isa::Type::f16x2) texel = {texel[0] | texel[1] << 16, texel[2] | texel[3] << 16};
  // After the channels may come a predicate, which says that the texels are resident.
  const std::size_t words = type == isa::Type::f16x2 ? 2 : 4;
  for (std::size_t index = 0; index < op.step->results.size(); ++index)
    cta.registers.set(op.step->results[index], thread, index < words ? texel[index] : 1);
}

const Op* fetch_texels(Cta& cta, const Op* op) {
  const FetchForm& form = op->kept<FetchForm>();
  DescriptorReader images(cta, *op, form.image, DescriptorReader::Needs::texels);
  DescriptorReader samplers(cta, *op, form.sampler ? *form.sampler : form.image,
                            DescriptorReader::Needs::texels);
  cta.active().for_each([&](std::uint32_t thread) {
    const texture::Descriptor& descriptor = images.of(thread);
    Sampler sampler = form.sampler ? samplers.of(thread).sampler : descriptor.sampler;
    sampler.coordinates = std::min(sampler.coordinates, descriptor.sampler.coordinates);
    write_texel(cta, *op, thread, fetch_texel(cta, *op, thread, descriptor.image, sampler));
  });
  return op + 1;
}

}  // namespace

Handler* bind_texture_fetch(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();
  if (operation.opcode != "tex" && operation.opcode != "tld4") return nullptr;
  FetchForm form{.geometry = TextureGeometry(operation),
                 .image = {op, binding, 0, Opaque::texture},
                 .integral = operation.type(1) == isa::Type::s32,
                 .result = operation.type(0)};
  if (form.geometry.axes == 0) return nullptr;

  const auto& operands = op.step->form->operands;
  std::size_t next = bracketed_operand(op);
  if (isa::bits(operands[next++].values[1].type) == 64) form.sampler.emplace(op, binding, 1, Opaque::sampler);
  form.coordinates = (form.sampler ? 2 : 1) + (form.geometry.layered ? 1 : 0);
  const auto take = [&] { return lower::first_value(*op.step, next++); };
  if (operation.has("level")) form.level = take();
  if (operation.has("grad")) {
    form.along_x = take();
    form.along_y = take();
  }
  if (next < operands.size() && operands[next].values[0].type == isa::Type::s32) form.offset = take();
  const bool compares_depth = next < operands.size();
  if (compares_depth || (form.geometry.cube && (form.along_x || form.offset))) return nullptr;

  const std::array<std::string_view, 4> channels{"r", "g", "b", "a"};
  for (std::size_t channel = 0; channel < channels.size(); ++channel) {
    if (operation.has(channels[channel])) form.gathered = channel;
  }
  op.keep(form);
  binding.touches_memory(op);
  return fetch_texels;
}

}  // namespace ptxemu::engine
