// Makes docs/instructions.md from the instruction table and the engine, and keeps it current.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include "isa/examples.hpp"
#include "ptxemu/ptxemu.hpp"

namespace ptxemu::test {
namespace {

const char* const page_introduction = R"(# Instructions

Each row is one name of the instruction table, with the oldest ISA and target that have a form of it. Some
modifiers need newer ones: `ptxemu check` names them. A form is tried in its plainest spelling. A refused form
still loads, with a warning, and launching a kernel that holds it gives `CUDA_ERROR_NOT_SUPPORTED`. So does any
modifier that is not implemented.

This page is generated: run the tests with `PTXEMU_WRITE_PAGE=1` to write it again.
)";

struct PageRow {
  std::string_view chapter;
  std::string_view name;
  Version isa;
  const isa::Target* target = nullptr;
  int running = 0;
  std::vector<std::string> refused;
};

// The spelling that is refused, or nothing.
std::string refusal_of(const isa::Example& example) {
  const auto runs_it = [&](const Gpu& gpu) { return gpu.sm >= 80 && isa::runs_on(*example.target, gpu.sm); };
  const Device device({.gpu = std::ranges::find_if(gpus(), runs_it)->name});
  const Module module = device.load(isa::example_module(example.instruction, example.isa, *example.target));
  const auto is_refusal = [](const Diagnostic& warning) {
    return warning.message.ends_with("is not implemented");
  };
  if (std::ranges::none_of(module.warnings(), is_refusal)) return {};
  return fmt::format("`{}`", example.instruction.substr(0, example.instruction.find_first_of(" ;")));
}

std::string instruction_page() {
  std::vector<PageRow> rows;
  for (const isa::Example& example : isa::examples()) {
    auto row = std::ranges::find(rows, example.name, &PageRow::name);
    if (row == rows.end())
      row = rows.insert(row, {example.chapter, example.name, example.first_isa, example.target});
    row->isa = std::min(row->isa, example.first_isa);
    if (example.target->sm < row->target->sm) row->target = example.target;
    if (const std::string refused = refusal_of(example); refused.empty()) {
      ++row->running;
    } else if (std::ranges::count(row->refused, refused) == 0) {
      row->refused.push_back(refused);
    }
  }
  std::string page = page_introduction;
  std::string_view chapter;
  for (const PageRow& row : rows) {
    if (std::exchange(chapter, row.chapter) != row.chapter) {
      page += fmt::format("\n## {}\n\n| Instruction | ISA | Target | Runs |\n| --- | --- | --- | --- |\n",
                          chapter);
    }
    const std::string verdict = row.refused.empty() ? "yes"
                                : row.running == 0
                                    ? "**no**"
                                    : fmt::format("yes, but not {}", fmt::join(row.refused, ", "));
    page += fmt::format("| `{}` | {}.{} | {} | {} |\n", row.name, row.isa.major, row.isa.minor,
                        isa::name(*row.target), verdict);
  }
  return page;
}

TEST(Manual, ListsWhatRunsAndWhatIsRefused) {
  const char* const path = PTXEMU_SOURCE_DIR "/docs/instructions.md";
  const std::string page = instruction_page();
  if (std::getenv("PTXEMU_WRITE_PAGE") != nullptr) std::ofstream(path) << page;
  std::ostringstream committed;
  committed << std::ifstream(path).rdbuf();
  EXPECT_EQ(committed.str(), page);
}

}  // namespace
}  // namespace ptxemu::test
