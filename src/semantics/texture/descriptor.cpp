#include "semantics/texture/descriptor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "semantics/texture/texel.hpp"

namespace ptxemu::semantics::texture {
namespace {

constexpr auto filter_words = std::to_array<std::string_view>({"nearest", "linear"});
constexpr auto edge_words =
    std::to_array<std::string_view>({"wrap", "mirror", "clamp_ogl", "clamp_to_edge", "clamp_to_border"});

// OpenCL's CL_R, CL_RG and CL_RGBA, by the number of channels.
constexpr std::array<u32, 5> opencl_orders{0, 0x10b0, 0x10b2, 0, 0x10b5};

template <auto member>
u32 size_at_level(const Descriptor& of, u32 level) {
  const u32 size = of.image.*member;
  return size == 0 ? 0 : std::max(size >> std::min(level, 31U), 1U);
}

template <auto member>
u32 image_field(const Descriptor& of, u32 /*level*/) {
  return of.image.*member;
}

template <auto member>
u32 sampler_field(const Descriptor& of, u32 /*level*/) {
  return static_cast<u32>(of.sampler.*member);
}

template <std::size_t axis>
u32 edge_field(const Descriptor& of, u32 /*level*/) {
  return static_cast<u32>(of.sampler.edges[axis]);
}

struct OpaqueField {
  std::string_view name;
  Query get;
  void (*set)(Descriptor&, u32) = nullptr;  // It may store something else, if the field lacks the value.
  std::span<const std::string_view> words{};
};

template <auto member>
void set_size(Descriptor& of, u32 value) {
  of.image.*member = value;
}

template <std::size_t axis>
void set_edge(Descriptor& of, u32 value) {
  of.sampler.edges[axis] = static_cast<Sampler::Edge>(value % edge_words.size());
}

void set_normalized(Descriptor& of, u32 value) {
  of.sampler.coordinates = value != 0 ? Sampler::Coordinates::normalized : Sampler::Coordinates::texels;
}

u32 get_channel_type(const Descriptor& of, u32 /*level*/) {
  return of.image.channel <= Image::Channel::srgb8 ? channel_format(of.image).opencl_type : 0;
}

void set_channel_type(Descriptor& of, u32 value) {
  const auto* format = std::ranges::find(channel_formats, value, &ChannelFormat::opencl_type);
  if (format != channel_formats.end())
    of.image.channel = static_cast<Image::Channel>(format - channel_formats.begin());
}

u32 get_channel_order(const Descriptor& of, u32 /*level*/) {
  return of.image.channels < opencl_orders.size() ? opencl_orders[of.image.channels] : 0;
}

void set_channel_order(Descriptor& of, u32 value) {
  const auto* order = std::ranges::find(opencl_orders, value);
  if (order != opencl_orders.end()) of.image.channels = static_cast<u8>(order - opencl_orders.begin());
}

constexpr auto opaque_fields = std::to_array<OpaqueField>({
    {"width", size_at_level<&Image::width>, set_size<&Image::width>},
    {"height", size_at_level<&Image::height>, set_size<&Image::height>},
    {"depth", size_at_level<&Image::depth>, set_size<&Image::depth>},
    {"array_size", image_field<&Image::layers>, set_size<&Image::layers>},
    {"num_mipmap_levels", image_field<&Image::levels>, set_size<&Image::levels>},
    {"num_samples", [](const Descriptor&, u32) { return 0U; }},
    {"memory_layout", [](const Descriptor& of, u32) { return of.image.pitch != 0 ? 1U : 0U; }},
    {"channel_data_type", get_channel_type, set_channel_type},
    {"channel_order", get_channel_order, set_channel_order},
    {"normalized_coords", sampler_field<&Sampler::coordinates>, set_normalized},
    {"force_unnormalized_coords",
     [](const Descriptor& of, u32) {
       return of.sampler.coordinates == Sampler::Coordinates::texels ? 1U : 0U;
     },
     [](Descriptor& of, u32 value) { set_normalized(of, value == 0 ? 1 : 0); }},
    {"filter_mode", sampler_field<&Sampler::filter>,
     [](Descriptor& of, u32 value) { of.sampler.filter = static_cast<Sampler::Filter>(value % 2); },
     filter_words},
    {"addr_mode_0", edge_field<0>, set_edge<0>, edge_words},
    {"addr_mode_1", edge_field<1>, set_edge<1>, edge_words},
    {"addr_mode_2", edge_field<2>, set_edge<2>, edge_words},
});

const OpaqueField* find_field(std::string_view name) {
  const auto* field = std::ranges::find(opaque_fields, name, &OpaqueField::name);
  return field != opaque_fields.end() ? field : nullptr;
}

// Whether the field now has that value.
bool set_field(Descriptor& descriptor, const OpaqueField& field, std::string_view text) {
  const auto word = std::ranges::find(field.words, text);
  auto value = static_cast<u32>(word - field.words.begin());
  if (word == field.words.end() && std::from_chars(text.begin(), text.end(), value).ec != std::errc{})
    return false;
  if (field.set != nullptr) field.set(descriptor, value);
  return field.get(descriptor, 0) == value;
}

}  // namespace

Opaque kind_of(isa::Type type) {
  return type == isa::Type::texref       ? Opaque::texture
         : type == isa::Type::samplerref ? Opaque::sampler
         : type == isa::Type::surfref    ? Opaque::surface
                                         : Opaque::none;
}

Descriptor initial_descriptor(const validate::Variable& variable) {
  Descriptor descriptor(kind_of(variable.type), {}, {});
  set_normalized(descriptor, descriptor.kind() == Opaque::sampler ? 1 : 0);
  for (const auto& [name, text] : variable.fields) {
    const OpaqueField* field = find_field(name);
    if (field == nullptr || !set_field(descriptor, *field, text)) {
      throw Error(
          Status::not_supported,
          fmt::format("`{} = {}`, in the initialiser of `{}`, is not supported", name, text, variable.name));
    }
  }
  return descriptor;
}

Query find_query(std::string_view field) {
  const OpaqueField* found = find_field(field);
  return found != nullptr ? found->get : nullptr;
}

}  // namespace ptxemu::semantics::texture
