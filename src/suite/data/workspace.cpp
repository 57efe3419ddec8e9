#include "suite/data/workspace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/align/align_up.hpp>
#include <exception>
#include <iterator>
#include <set>
#include <utility>

#include <cstring>
#include "ptxemu/inspect.hpp"
#include "report/text.hpp"
#include "suite/data/contents.hpp"
#include "suite/errors.hpp"

namespace ptxemu::suite {
namespace {

std::string parameter_type(const Parameter& parameter) {
  return parameter.array ? "a struct of " + counted(parameter.bytes, "byte") : "." + parameter.type;
}

std::string number_bytes(Number number, const Parameter& parameter) {
  const ElementType* type = find_element_type(parameter.type);
  if (parameter.array || !type) throw UsageError("a number needs a type here, as in {{ f16 = 1.5 }}");
  // Compilers declare an int as .u32, so the sign of a parameter's type says nothing.
  if (!type->is_floating() && type->kind != ElementType::Kind::bits) {
    type = &element_type(fmt::format("{}{}", number.value < 0 ? 's' : 'u', 8 * type->bytes));
  }
  std::string bytes;
  append_element(bytes, encode(number, *type), *type);
  return bytes;
}

Module load_images(const Device& device, const Images& images) {
  std::vector<std::string_view> parts;
  std::ranges::transform(images.parts, std::back_inserter(parts), &host::FileContents::bytes);
  return parts.size() == 1 && images.ptxas_options.empty()
             ? device.load(parts[0], images.name, images.first_line)
             : device.link(parts, images.name, images.ptxas_options);
}

Memory allocate_as(const DataSpec& spec, const Device& device, std::uint64_t bytes) {
  if (spec.on_heap) return device.allocate_on_heap(bytes);
  const std::string name = parse_number(spec.name) ? "" : spec.name;
  if (spec.pitch == 0) return device.allocate_bytes(bytes, name);
  if (bytes % spec.pitch != 0) throw UsageError("its {} are no whole number of rows", counted(bytes, "byte"));
  return device.allocate_rows(spec.row_bytes, spec.pitch, bytes / spec.pitch, name);
}

void mark_unwritten(const Memory& memory, const std::filesystem::path& file) {
  const host::FileContents list(file);
  if (list.bytes().size() % sizeof(ByteRange) != 0)
    throw UsageError("{} does not hold pairs of 64-bit numbers", file.string());
  for (std::size_t at = 0; at < list.bytes().size(); at += sizeof(ByteRange)) {
    ByteRange range;
    std::memcpy(&range, &list.bytes()[at], sizeof range);
    if (range.bytes > memory.bytes() || range.offset > memory.bytes() - range.bytes)
      throw UsageError("{} names bytes that lie outside it", file.string());
    memory.mark_unwritten(range);
  }
}

void pad_to(std::string& bytes, std::size_t alignment) {
  bytes.resize(boost::alignment::align_up(bytes.size(), alignment));
}

}  // namespace

void NamedMemory::check_part(const ElementType& element, std::optional<std::uint64_t> offset,
                             std::uint64_t count) const {
  const std::uint64_t held = memory.bytes() / element.bytes;
  const bool whole = count == held && memory.bytes() % element.bytes == 0;
  if (offset ? *offset <= held && count <= held - *offset : whole) return;
  const std::string size = memory.bytes() % element.bytes == 0
                               ? counted(held, fmt::format("{} element", element.name))
                               : counted(memory.bytes(), "byte");
  if (offset) throw UsageError("`{}` has {}, too few for {} from offset {}", name, size, count, *offset);
  throw UsageError("`{}` has {}, and not {}", name, size,
                   counted(count, fmt::format("{} element", element.name)));
}

Array NamedMemory::read(const ElementType& element, std::optional<std::uint64_t> offset,
                        std::optional<std::uint64_t> count) const {
  const std::uint64_t held = memory.bytes() / element.bytes;
  if (!count) count = held - std::min(held, offset.value_or(0));
  check_part(element, offset, *count);
  Array array{&element, std::string(*count * element.bytes, '\0')};
  if (!offset && type && type->bytes == element.bytes) array.shape = shape;
  memory.read(std::as_writable_bytes(std::span(array.bytes)), offset.value_or(0) * element.bytes);
  return array;
}

Workspace::Workspace(const Images& images, const DeviceOptions& options)
    : options_(options), device_(Device::isolated(options)), module_(load_images(device_, images)) {}

Workspace::Workspace(const Workspace& loaded, const DeviceOptions& options)
    : options_(options),
      device_(Device::isolated(options)),
      module_(device_.load(loaded.module_)),
      notes_(loaded.notes_) {}

Workspace Workspace::load(const Images& images, const DeviceOptions& options) {
  try {
    return {images, options};
  } catch (const Error&) {
    // Each part may rule out what suits another.
    std::exception_ptr refusal = std::current_exception();
    std::set<std::pair<std::string, std::string>> tried;
    for (const host::FileContents& part : images.parts) {
      FittedOptions fitted = fit_options(part.bytes(), options);
      if (fitted.notes.empty() || !tried.emplace(fitted.options.gpu, fitted.options.driver).second) continue;
      try {
        Workspace workspace(images, fitted.options);
        workspace.notes_ = std::move(fitted.notes);
        return workspace;
      } catch (const Error&) {
        refusal = std::current_exception();
      }
    }
    std::rethrow_exception(refusal);
  }
}

Workspace Workspace::afresh(DeviceOptions options) const {
  options.gpu = options_.gpu;
  options.driver = options_.driver;
  return {*this, options};
}

Kernel Workspace::kernel(const std::string& name) const {
  return name.empty() ? module_.kernel() : module_.kernel(name);
}

void Workspace::add_buffer(const DataSpec& spec) {
  if (named_.contains(spec.name)) throw UsageError("there is already a buffer `{}`", spec.name);
  const Contents contents(spec);
  const Memory memory = allocate_as(spec, device_, contents.bytes());
  contents.write_to(memory, 0);
  named_.emplace(spec.name, NamedMemory{spec.name, memory, &contents.type(), contents.shape()});
}

void Workspace::set_variable(const DataSpec& spec) {
  if (named_.contains(spec.name)) throw UsageError("there is already a buffer `{}`", spec.name);
  NamedMemory variable{spec.name, module_.variable(spec.name)};
  DataSpec sized = spec;
  if (spec.type && !spec.lists_every_element())
    sized.count = variable.read(*spec.type, spec.offset, spec.count).count();
  const Contents contents(sized);
  variable.type = &contents.type();
  variable.check_part(contents.type(), spec.offset, contents.count());
  contents.write_to(variable.memory, spec.offset.value_or(0) * contents.type().bytes);
  named_.emplace(spec.name, std::move(variable));
}

void Workspace::finish(const DataSpec& spec) const {
  const Memory memory = find(spec.name).memory;
  for (const auto& [at, pointer] : spec.pointers) {
    const std::string bytes = pointer_bytes(pointer, at, memory.bytes());
    memory.write(std::as_bytes(std::span(bytes)), at);
  }
  if (!spec.unwritten.empty()) mark_unwritten(memory, spec.unwritten);
}

void Workspace::free_buffer(const std::string& name) {
  freed_.emplace(name, start_of(name));
  named_.erase(name);
}

NamedMemory Workspace::find(const std::string& name) const {
  if (freed_.contains(name)) throw UsageError("`{}` has been freed", name);
  if (const auto found = named_.find(name); found != named_.end()) return found->second;
  try {
    return {name, module_.variable(name)};
  } catch (const Error&) {
    std::vector<std::string> names = module_.variable_names();
    for (const auto& [known, memory] : named_) names.push_back(known);
    throw UsageError("there is no buffer or variable `{}`{}", name,
                     names.empty() ? "" : fmt::format("; the nearest is `{}`", nearest_name(name, names)));
  }
}

const NamedMemory* Workspace::find_typed(const std::string& name) const {
  const auto found = named_.find(name);
  return found != named_.end() ? &found->second : nullptr;
}

Workspace::Start Workspace::start_of(const std::string& name) const {
  if (const auto freed = freed_.find(name); freed != freed_.end()) return freed->second;
  if (const auto function = functions_.find(name); function != functions_.end() && !named_.contains(name))
    return {function->second, nullptr};
  const NamedMemory live = find(name);
  return {live.memory.address(), live.type};
}

Address Workspace::address(const Pointer& pointer) const {
  const auto [start, type] = start_of(pointer.name);
  if (pointer.in_bytes || pointer.offset == 0) return start + pointer.offset;
  if (!type) throw UsageError("`{}` has no type, so give the offset in bytes", pointer.name);
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(pointer.offset, type->bytes, &bytes)) {
    throw UsageError("the offset {} leaves the address space", pointer.offset);
  }
  return start + bytes;
}

std::string Workspace::pointer_bytes(const Pointer& pointer, std::uint64_t at, std::uint64_t room) const {
  const ElementType& type = element_type(module_.address_bytes() == 4 ? "u32" : "u64");
  if (at > room || type.bytes > room - at) {
    throw UsageError("a pointer at byte {} does not fit into {}", at, counted(room, "byte"));
  }
  std::string bytes;
  append_element(bytes, static_cast<std::uint64_t>(address(pointer)), type);
  return bytes;
}

ArgumentSpec::Object Workspace::lay_out(const ArgumentSpec& argument) const {
  ArgumentSpec::Object whole;
  if (const auto* pointer = std::get_if<Pointer>(&argument.value)) {
    whole.bytes = pointer_bytes(*pointer, 0, SIZE_MAX);
    whole.alignment = whole.bytes.size();
  } else if (const auto* object = std::get_if<ArgumentSpec::Object>(&argument.value)) {
    whole = *object;
    for (const auto& [at, inner] : object->pointers) {
      const std::string bytes = pointer_bytes(inner, at, whole.bytes.size());
      whole.bytes.replace(at, bytes.size(), bytes);
    }
  } else if (const auto* fields = std::get_if<ArgumentSpec::Fields>(&argument.value)) {
    for (const ArgumentSpec& field : *fields) {
      const ArgumentSpec::Object part = lay_out(field);
      pad_to(whole.bytes, part.alignment);
      whole.bytes += part.bytes;
      whole.alignment = std::max(whole.alignment, part.alignment);
    }
    pad_to(whole.bytes, whole.alignment);
  } else {
    throw UsageError("a number in a struct needs a type, as in {{ s32 = 3 }}");
  }
  return whole;
}

std::string Workspace::parameter_bytes(const Parameter& parameter, const ArgumentSpec& argument) const {
  if (const auto* number = std::get_if<Number>(&argument.value)) return number_bytes(*number, parameter);
  const bool pointer = std::holds_alternative<Pointer>(argument.value);
  if (pointer && parameter.type.starts_with('f')) throw UsageError("it is given a pointer");
  std::string bytes = lay_out(argument).bytes;
  if (pointer && !parameter.array && parameter.bytes > bytes.size()) bytes.resize(parameter.bytes);
  if (bytes.size() != parameter.bytes) {
    throw UsageError("it is given {}{}", pointer ? "a pointer of " : "", counted(bytes.size(), "byte"));
  }
  return bytes;
}

std::vector<Argument> Workspace::bind(const KernelInfo& kernel,
                                      std::span<const ArgumentSpec> arguments) const {
  if (arguments.size() != kernel.parameters.size()) {
    std::string list;
    for (const Parameter& parameter : kernel.parameters) {
      list += fmt::format("\n  {}: {}", parameter.name, parameter_type(parameter));
    }
    throw UsageError("`{}` takes {}, and is given {}{}", demangle(kernel.name),
                     counted(kernel.parameters.size(), "argument"), arguments.size(), list);
  }
  std::vector<Argument> bound;
  for (const Parameter& parameter : kernel.parameters) {
    try {
      const std::string bytes = parameter_bytes(parameter, arguments[bound.size()]);
      bound.emplace_back(std::as_bytes(std::span(bytes)));
    } catch (const UsageError& error) {
      throw UsageError("argument {} (`{}`, {}): {}", bound.size(), parameter.name, parameter_type(parameter),
                       error.what());
    }
  }
  return bound;
}

}  // namespace ptxemu::suite
