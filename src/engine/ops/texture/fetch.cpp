// tex and tld4. Multi-sample and depth textures come only from graphics APIs, and have no handler.
#include <fmt/core.h>

#include <bit>

#include "engine/ops/texture/binders.hpp"
#include "engine/ops/texture/handle.hpp"
#include "semantics/float_format.hpp"
#include "semantics/texture/sampling.hpp"

namespace ptxemu::engine {
namespace {

// The numbers are places among the step's sources.
struct FetchForm {
  texture::LookupKind kind;
  HandleOperand image;
  std::optional<HandleOperand> sampler{};
  std::size_t coordinates = 0;
  std::optional<std::size_t> layer{}, level{}, along_x{}, along_y{}, offset{};

  std::size_t gathered = 0;  // The channel that tld4 takes.
  isa::Type result = isa::Type::none;
};

// One thread's part in the instruction.
struct Fetch {
  Cta& cta;
  const Op& op;
  const FetchForm& form;
  const texture::Texture& from;
  std::uint32_t thread;

  std::uint32_t word(std::size_t source) const {
    return static_cast<std::uint32_t>(cta.registers.get(op.step->sources[source], thread));
  }
  double number(std::size_t source, bool integral) const {
    const std::uint32_t bits = word(source);
    return integral ? static_cast<double>(std::bit_cast<std::int32_t>(bits)) : std::bit_cast<float>(bits);
  }
  texture::Point point(std::size_t first, bool integral) const {
    const auto along = [&](unsigned axis) {
      return axis < form.kind.axes ? number(first + axis, integral) : 0;
    };
    return {along(0), along(1), along(2)};
  }

  texture::Lookup lookup() const {
    texture::Lookup wanted{.at = point(form.coordinates, form.kind.integral)};
    if (form.layer) wanted.layer = word(*form.layer);
    if (form.offset) wanted.offset = point(*form.offset, true);
    if (form.level) wanted.level = number(*form.level, form.kind.integral);
    if (form.along_x && form.along_y)
      wanted.level =
          from.level_of_gradients(wanted.at, point(*form.along_x, false), point(*form.along_y, false));
    return wanted;
  }

  texture::Texel read(const texture::Tap& tap) const {
    if (tap.in_border) return std::bit_cast<texture::Texel>(from.sampler.border);
    const Request request{isa::Space::global, tap.address, texture::bytes_per_texel(from.image)};
    return texture::unpack_texel(from.image, reach_texel(cta, op, thread, request));
  }

  texture::Texel answer() const {
    const texture::Footprint footprint = from.footprint(lookup());
    if (footprint.size() == 1) return read(footprint[0]);
    std::array<texture::Texel, texture::most_taps> texels;
    for (std::size_t tap = 0; tap < footprint.size(); ++tap) texels[tap] = read(footprint[tap]);
    if (!form.kind.gathers) return texture::mix(footprint, texels);
    const std::size_t channel = form.gathered;
    return {texels[0][channel], texels[1][channel], texels[2][channel], texels[3][channel]};
  }

  void run() const {
    texture::Texel texel = answer();
    const bool in_pairs = form.result == isa::Type::f16x2;
    if (in_pairs || form.result == isa::Type::f16) {
      for (std::uint32_t& bits : texel)
        bits = static_cast<std::uint32_t>(
            semantics::encode(semantics::formats::f16, std::bit_cast<float>(bits)));
    }
    if (in_pairs) texel = {texel[0] | texel[1] << 16, texel[2] | texel[3] << 16};
    // After the channels may come a predicate, which says that the texels are resident.
    const std::size_t words = in_pairs ? 2 : 4;
    for (std::size_t index = 0; index < op.step->results.size(); ++index)
      cta.registers.set(op.step->results[index], thread, index < words ? texel[index] : 1);
  }
};

[[noreturn, gnu::noinline]] void refuse_anisotropy(const Cta& cta, const Op& op) {
  throw Error(Status::not_supported, fmt::format("{}:{}: anisotropic filtering is not implemented",
                                                 cta.launch->module().name, op.step->origin->line));
}

[[gnu::flatten]] void fetch_for_each(Cta& cta, const Op* op) {
  const FetchForm& form = op->kept<FetchForm>();
  DescriptorReader images(cta, *op, form.image, DescriptorReader::Needs::texels);
  DescriptorReader samplers(cta, *op, form.sampler ? *form.sampler : form.image,
                            DescriptorReader::Needs::texels);
  std::optional<texture::Texture> from;
  cta.active().for_each([&](std::uint32_t thread) {
    const bool has_new_image = images.turn_to(thread),
               has_new_sampler = form.sampler && samplers.turn_to(thread);
    if (!from || has_new_image || has_new_sampler) {
      Sampler sampler = (form.sampler ? samplers : images).current().sampler;
      sampler.coordinates = std::min(sampler.coordinates, images.current().sampler.coordinates);
      if (form.along_x && sampler.anisotropy > 1) refuse_anisotropy(cta, *op);
      from.emplace(images.current().image, sampler, form.kind);
    }
    Fetch{cta, *op, form, *from, thread}.run();
  });
}

const Op* fetch_texels(Cta& cta, const Op* op) {
  run_opaque(cta, *op, cta.active(), [&] { fetch_for_each(cta, op); });
  return op + 1;
}

}  // namespace

Handler* bind_texture_fetch(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();

  const TextureGeometry geometry(operation);

  FetchForm form{
      .kind = {geometry.axes, geometry.cube, operation.type(1) == isa::Type::s32, operation.opcode == "tld4"},
      .image = {op, binding, 0, Opaque::texture},
      .result = operation.type(0)};

  const auto& operands = op.step->form->operands;
  std::size_t next = bracketed_operand(op);
  if (isa::bits(operands[next++].values[1].type) == 64) form.sampler.emplace(op, binding, 1, Opaque::sampler);
  form.coordinates = form.sampler ? 2 : 1;
  if (geometry.layered) form.layer = form.coordinates++;
  const auto take = [&] { return lower::first_value(*op.step, next++); };
  if (operation.has("level")) form.level = take();
  if (operation.has("grad")) {
    form.along_x = take();
    form.along_y = take();
  }
  if (next < operands.size() && operands[next].values[0].type == isa::Type::s32) form.offset = take();
  const bool compares_depth = next < operands.size();
  if (compares_depth || (geometry.cube && form.offset)) return nullptr;

  const std::array<std::string_view, 4> channels{"r", "g", "b", "a"};
  for (std::size_t channel = 0; channel < channels.size(); ++channel) {
    if (operation.has(channels[channel])) form.gathered = channel;
  }
  op.keep(form);
  binding.touches_memory(op);
  return fetch_texels;
}

}  // namespace ptxemu::engine
