#include "cli/run/trace.hpp"

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "cli/run/syntax.hpp"
#include "cli/vocabulary.hpp"

namespace ptxemu::cli {
namespace {

std::string source_line(const Place& place) {
  return place.source.empty() ? "" : fmt::format("{}:{}", place.source[0].file, place.source[0].line);
}

}  // namespace

Trace printed_trace(const std::string& text, const LaunchConfig& config) {
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos) throw UsageError("it takes BLOCK:THREAD, such as 0:5 or 2,1:0,3");
  const auto print = [last_source = std::string()](const Finding::Step& step) mutable {
    std::string line;
    if (std::string source = source_line(step.place); !source.empty() && source != last_source) {
      line = source + '\n';
      last_source = std::move(source);
    }
    line += fmt::format("{:>6}  {:48} {}", step.place.ptx_line, step.place.text, step.values);
    if (!step.remark.empty()) line += "   <- " + step.remark;
    line.erase(line.find_last_not_of(' ') + 1);
    print_message(line + '\n');
  };
  return {parse_position(text.substr(0, colon), config.grid),
          parse_position(text.substr(colon + 1), config.block), print};
}

}  // namespace ptxemu::cli
