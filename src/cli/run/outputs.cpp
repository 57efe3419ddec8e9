#include "cli/run/outputs.hpp"

#include <fmt/core.h>

#include "cli/command_line.hpp"
#include "report/text.hpp"
#include "suite/data/array_file.hpp"
#include "suite/data/unwritten.hpp"

namespace ptxemu::cli {
namespace {

void print_array(const std::string& name, const Array& array, std::span<const ElementRun> unwritten) {
  constexpr std::size_t width = 100;
  std::string line = printable(name) + " = [";
  for (std::uint64_t i = 0; i < array.count(); ++i) {
    if (!unwritten.empty() && unwritten.front().end == i) unwritten = unwritten.subspan(1);
    const bool known = unwritten.empty() || i < unwritten.front().first;
    const std::string text = known ? element_text(element_at(array.bytes, i, *array.type), *array.type) : "?";
    if (i > 0 && line.size() + text.size() + 3 > width) {
      fmt::print("{},\n", line);
      line = "  ";
    } else if (i > 0) {
      line += ", ";
    }
    line += text;
  }
  fmt::print("{}]\n", line);
}

}  // namespace

std::vector<Output> plan_outputs(std::span<const std::string> prints, std::span<const std::string> saves,
                                 const Workspace& workspace, Claims& claims) {
  std::vector<Output> outputs;
  const auto plan = [&](Output output) {
    const NamedMemory source = workspace.find(output.name);
    if (!output.type) output.type = source.type ? source.type : &element_type("u8");
    source.check_part(*output.type, {}, source.memory.bytes() / output.type->bytes);
    if (output.file) host::check_replaceable(*output.file);
    outputs.push_back(output);
  };
  for (const std::string& text : prints) for_option("--print", text, [&] { plan(parse_print(text)); });
  for (const std::string& text : saves) {
    for_option("--save", text, [&] { plan(parse_save(text)); });
    claims.writes(*outputs.back().file, "--save " + outputs.back().name, Claims::Contents::elements);
  }
  return outputs;
}

std::optional<std::string> deliver(const Output& output, const Workspace& workspace) {
  const NamedMemory source = workspace.find(output.name);
  const Array array = source.read(*output.type);
  const std::vector<ElementRun> unwritten =
      unwritten_elements(source.memory, *output.type, {0, array.count()});
  output.file ? write_array(*output.file, array) : print_array(output.name, array, unwritten);
  if (unwritten.empty()) return std::nullopt;
  return unwritten_text(output.name, unwritten, array.count());
}

}  // namespace ptxemu::cli
