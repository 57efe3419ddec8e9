#include "api/limits/registers.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>
#include <utility>

#include "api/limits/ptxas.hpp"
#include "image/image.hpp"
#include "lower/call_graph.hpp"

namespace ptxemu::api {
namespace {

// Damage to machine code that is never run must not refuse the module.
std::string unpacked_or_empty(const image::Entry& entry) {
  try {
    return image::unpack(entry);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Registers::Registers(std::span<const std::string_view> images, const Gpu& gpu,
                     std::span<const std::string> options)
    : sm_(gpu.sm), options_(options.begin(), options.end()) {
  for (const std::string_view bytes : images) {
    for (const image::Container& container : image::containers(bytes)) {
      if (const image::Entry* cubin = image::best_cubin(container, sm_))
        add(image::read_register_counts(unpacked_or_empty(*cubin)));
      if (const image::Entry* ptx = image::best_ptx(container, sm_); ptx != nullptr && !ptx->options.empty())
        options_of_unit_[std::hash<std::string_view>()(unpacked_or_empty(*ptx))] = ptx->options;
    }
  }
}

// Several units may each have a copy of a template, and the program may use any.
void Registers::add(const image::RegisterCounts& counts) {
  for (const auto& [name, count] : counts.of_function) {
    std::uint32_t& least = (counts.relocatable ? unlinked_ : linked_).try_emplace(name, count).first->second;
    least = std::min(least, count);
  }
}

std::vector<std::string> Registers::options_for(std::string_view unit) const {
  const auto own = options_of_unit_.find(std::hash<std::string_view>()(unit));
  return options_after(own != options_of_unit_.end() ? own->second : "");
}

bool Registers::options_permit_fusion() const {
  return permit_fusion(options_) && std::ranges::all_of(options_of_unit_, [&](const auto& unit) {
           return permit_fusion(options_after(unit.second));
         });
}

std::vector<std::string> Registers::options_after(const std::string& own) const {
  std::istringstream text(own);
  std::vector<std::string> words(std::istream_iterator<std::string>{text}, {});
  words.insert(words.end(), options_.begin(), options_.end());
  return words;
}

// The linker gives a kernel as many as the greediest function that it can reach.
std::optional<std::uint32_t> Registers::look_up(std::uint32_t kernel, const validate::Module& module) const {
  const std::string& name = module.functions[kernel].name;
  if (const auto found = linked_.find(name); found != linked_.end()) return found->second;
  if (!unlinked_.contains(name)) return std::nullopt;
  std::uint32_t most = 0;
  const lower::CallGraph calls(module, kernel);
  for (const lower::CallGraph::Family& family : calls.families()) {
    for (const std::uint32_t function : family.functions) {
      const auto found = unlinked_.find(module.functions[function].name);
      if (found != unlinked_.end()) most = std::max(most, found->second);
    }
  }
  return most;
}

// A unit is a whole program, unless its options say otherwise or it does not compile without the others.
void Registers::compile(const std::string& kernel, std::span<const std::string_view> units) {
  bool needs_linking = units.size() > 1;
  for (const std::string_view unit : units) {
    if (unit.find(kernel) == std::string_view::npos) continue;
    const std::vector<std::string> options = options_for(unit);
    if (std::ranges::count(options, "--compile-only") != 0) {
      needs_linking = true;
      continue;
    }
    add(ask_ptxas(unit, kernel, sm_, options));
    if (linked_.contains(kernel)) return;
  }
  if (!needs_linking || compiled_for_linking_) return;
  for (const std::string_view unit : units) add(ask_ptxas(unit, {}, sm_, options_for(unit)));
  compiled_for_linking_ = true;
}

std::optional<std::uint32_t> Registers::of(std::uint32_t kernel, const validate::Module& module,
                                           std::span<const std::string> units) {
  const std::lock_guard lock(mutex_);
  if (const auto found = of_kernel_.find(kernel); found != of_kernel_.end()) return found->second;
  // ptxas writes out the padding, which for 2 GiB takes it minutes and three times that memory.
  const auto needs_much_padding = [](const validate::Variable& each) { return each.alignment > 1U << 24; };
  if (!look_up(kernel, module) && std::ranges::none_of(module.variables, needs_much_padding)) {
    std::vector<std::string_view> texts(units.begin(), units.end());
    if (texts.empty()) texts.emplace_back(*module.text);
    compile(module.functions[kernel].name, texts);
  }
  return of_kernel_[kernel] = look_up(kernel, module);
}

std::optional<std::uint32_t> Registers::known(std::uint32_t kernel) const {
  const std::lock_guard lock(mutex_);
  const auto found = of_kernel_.find(kernel);
  return found != of_kernel_.end() ? found->second : std::nullopt;
}

}  // namespace ptxemu::api
