#include "cli/run/launch_words.hpp"

#include <utility>

#include "cli/run/syntax.hpp"
#include "suite/input.hpp"

namespace ptxemu::cli {

std::vector<Option> with_launch_options(Option module, LaunchWords& words, const std::vector<Option>& more) {
  std::vector<Option> options{
      std::move(module),
      {"--kernel", "NAME", "As in the source; needless if the module has only one", &words.kernel},
      {"--grid", "X[,Y[,Z]]", "Blocks in the grid; 1 by default", &words.grid},
      {"--block", "X[,Y[,Z]]", "Threads in a block; 1 by default", &words.block},
      {"--cluster", "X[,Y[,Z]]", "Blocks in a cluster", &words.cluster},
      {"--shared", "BYTES", "Dynamic shared memory", &words.shared},
      {"--cooperative", "", "A cooperative launch: the whole grid may synchronise", &words.cooperative},
      {"--blocks", "FIRST[:LAST]", "Run only these blocks, counted from 0 in grid order", &words.blocks},
      {"--arg", "VALUE", "The next argument: see below", &words.arguments},
      {"--buffer", "NAME=BUFFER", "A buffer that is no argument, for a struct to point to", &words.buffers},
  };
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

LaunchConfig launch_config(const LaunchWords& words) {
  LaunchConfig config{.cooperative = words.cooperative};
  config.grid = for_option("--grid", words.grid, [&] { return parse_extent(words.grid); });
  config.block = for_option("--block", words.block, [&] { return parse_extent(words.block); });
  config.shared = for_option("--shared", words.shared, [&] { return parse_count(words.shared); });
  if (!words.cluster.empty()) {
    config.cluster = for_option("--cluster", words.cluster, [&] { return parse_extent(words.cluster); });
  }
  if (!words.blocks.empty()) {
    config.blocks =
        for_option("--blocks", words.blocks, [&] { return parse_blocks(words.blocks, config.grid); });
  }
  return config;
}

Workspace load_workspace(const LaunchWords& words, const DeviceOptions& options) {
  Workspace workspace = Workspace::load({.parts = {read_module(words.module, words.recipe, options.gpu)},
                                         .name = image_name(input_name(words.module)),
                                         .ptxas_options = words.recipe.ptxas_options()},
                                        options);
  for (const std::string& note : workspace.notes()) print_message("note: " + note + '\n');
  return workspace;
}

std::vector<ArgumentSpec> make_arguments(const LaunchWords& words, Workspace& workspace, Claims& claims) {
  const auto add = [&](const DataSpec& buffer) {
    workspace.add_buffer(buffer);
    if (!buffer.file.empty() && buffer.file != "-")
      claims.reads(buffer.file, fmt::format("the input of buffer `{}`", buffer.name));
  };
  std::vector<ArgumentSpec> arguments;
  for (const std::string& text : words.arguments) {
    for_option("--arg", text, [&] {
      const RunArgument parsed = parse_argument(text, arguments.size());
      if (parsed.buffer) add(*parsed.buffer);
      arguments.push_back(parsed.argument);
    });
  }
  for (const std::string& text : words.buffers) {
    for_option("--buffer", text, [&] {
      const auto buffer = parse_argument(text, 0).buffer;
      if (!buffer || !text.starts_with(buffer->name + '=')) throw UsageError("it takes NAME=, then a buffer");
      add(*buffer);
    });
  }
  return arguments;
}

}  // namespace ptxemu::cli
