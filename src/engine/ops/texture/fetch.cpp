// tex and tld4. Multi-sample and depth textures come only from graphics APIs, and have no handler.
#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <utility>

#include "engine/lanes/texture_loops.hpp"
#include "engine/ops/texture/binders.hpp"
#include "engine/ops/texture/handle.hpp"
#include "semantics/float_format.hpp"

namespace ptxemu::engine {
namespace {

// The numbers are places among the step's sources.
struct FetchForm {
  texture::LookupKind kind;
  HandleOperand image;
  std::optional<HandleOperand> sampler{};
  std::size_t coordinates = 0;
  std::optional<std::size_t> layer{}, level{}, along_x{}, along_y{}, offset{};

  unsigned gathered = 0;  // The channel that tld4 takes.
  isa::Type result = isa::Type::none;
};

[[noreturn, gnu::noinline]] void refuse_anisotropy(const Cta& cta, const Op& op) {
  throw Error(Status::not_supported, fmt::format("{}:{}: anisotropic filtering is not implemented",
                                                 cta.launch->module().name, op.step->origin->line));
}

// One run of the op.
class Fetch final : TexelSource {
 public:
  Fetch(Cta& cta, const Op& op)
      : cta_(cta),
        op_(op),
        form_(op.kept<FetchForm>()),
        images_(cta, op, form_.image, DescriptorReader::Needs::texels),
        samplers_(cta, op, form_.sampler ? *form_.sampler : form_.image, DescriptorReader::Needs::texels) {}

  void run() {
    for (const Slot result : op_.step->results) cta_.registers.modify(result);
    const auto is_uniform = [&](const HandleOperand& handle) {
      return cta_.registers[handle.slot].shape == Shape::uniform && !handle.in_parameter;
    };
    const bool has_one_texture = is_uniform(form_.image) && (!form_.sampler || is_uniform(*form_.sampler));
    for_each_bit(cta_.active().warps, [&](std::uint32_t warp) {
      warp_ = warp;
      const std::uint32_t active = cta_.active().lanes[warp];
      std::uint32_t done = 0;
      for_each_bit(has_one_texture ? active & -active : active, [&](std::uint32_t lane) {
        const std::uint32_t thread = warp * warp_size + lane, before = active & ((1U << lane) - 1);
        const bool has_new_image = images_.turn_to(thread),
                   has_new_sampler = form_.sampler && samplers_.turn_to(thread);
        if (from_ && !has_new_image && !has_new_sampler) return;
        sample(before & ~std::exchange(done, before));
        take_texture();
      });
      sample(active & ~done);
    });
  }

 private:
  void take_texture() {
    Sampler sampler = (form_.sampler ? samplers_ : images_).current().sampler;
    sampler.coordinates = std::min(sampler.coordinates, images_.current().sampler.coordinates);
    if (form_.along_x && sampler.anisotropy > 1) refuse_anisotropy(cta_, op_);
    from_.emplace(images_.current().image, sampler, form_.kind);
  }

  Lookups::Words words_of(std::optional<std::size_t> source, unsigned axis = 0) const {
    return source ? cta_.registers.view(op_.step->sources[*source + axis]).warp<std::uint32_t>(warp_)
                  : nullptr;
  }

  void sample(std::uint32_t lanes) {
    if (lanes == 0) return;
    Lookups lookups{.layer = words_of(form_.layer),
                    .level = words_of(form_.level),
                    .gathered = form_.gathered,
                    .lanes = lanes};
    for (unsigned axis = 0; axis < form_.kind.axes; ++axis) {
      lookups.at[axis] = words_of(form_.coordinates, axis);
      lookups.offset[axis] = words_of(form_.offset, axis);
      lookups.along_x[axis] = words_of(form_.along_x, axis);
      lookups.along_y[axis] = words_of(form_.along_y, axis);
    }
    WarpTexels texels;
    texture_sampler()[cta_.launch->code.mode.instructions](texels, *from_, lookups, *this);
    give_results(texels, lanes);
  }

  void give_results(WarpTexels& texels, std::uint32_t lanes) const {
    const bool in_pairs = form_.result == isa::Type::f16x2;
    for (std::uint32_t lane = 0; (in_pairs || form_.result == isa::Type::f16) && lane < warp_size; ++lane) {
      for (auto& channel : texels)
        channel[lane] = semantics::encode(semantics::formats::f16, std::bit_cast<float>(channel[lane]));
      for (std::size_t pair = 0; in_pairs && pair < 2; ++pair)
        texels[pair][lane] = texels[2 * pair][lane] | texels[2 * pair + 1][lane] << 16;
    }
    // After the channels may come a predicate, which says that the texels are resident.
    const std::size_t words = in_pairs ? 2 : 4, first = std::size_t{warp_} * warp_size;
    for (std::size_t index = 0; index < op_.step->results.size(); ++index) {
      const Slot slot = op_.step->results[index];
      if (lanes == all_lanes && cta_.registers[slot].bank == Bank::narrow) {
        std::memcpy(cta_.registers.modify(slot) + first * sizeof(std::uint32_t), &texels[index],
                    sizeof texels[index]);
        continue;
      }
      for_each_bit(lanes, [&](std::uint32_t lane) {
        cta_.registers.set(slot, first + lane, index < words ? texels[index][lane] : 1);
      });
    }
  }

  const std::byte* all_of(std::uint64_t address, std::uint64_t bytes) override {
    if (address == whole_.address && bytes == whole_.bytes) return whole_.host;
    const Request request{isa::Space::global, address, bytes};
    const auto region = find_region(cta_, request);
    const bool is_plain = region && (!cta_.watch || cta_.watch->ignores_load(op_, request));
    whole_ = {address, bytes, is_plain ? region->host + (address - region->address) : nullptr};
    return whole_.host;
  }

  const std::byte* texel_for(std::uint32_t lane, std::uint64_t address) override {
    return reach_texel(cta_, op_, warp_ * warp_size + lane,
                       {isa::Space::global, address, texture::bytes_per_texel(from_->image)});
  }

  Cta& cta_;
  const Op& op_;
  const FetchForm& form_;
  DescriptorReader images_, samplers_;
  std::optional<texture::Texture> from_;
  Region whole_;  // The last level that was asked for.
  std::uint32_t warp_ = 0;
};

const Op* fetch_texels(Cta& cta, const Op* op) {
  run_opaque(cta, *op, cta.active(), [&] { Fetch(cta, *op).run(); });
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
  for (unsigned channel = 0; channel < channels.size(); ++channel) {
    if (operation.has(channels[channel])) form.gathered = channel;
  }
  op.keep(form);
  binding.touches_memory(op);
  return fetch_texels;
}

}  // namespace ptxemu::engine
