#include "host/incident.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include <charconv>
#include "report/text.hpp"

namespace ptxemu::host {
namespace {

constexpr auto incident_names = std::to_array<std::string_view>(
    {"refused-module", "refused-launch", "refused-copy", "refused-free", "refused-call", "not-implemented",
     "not-emulated", "host-access", "unfinished", "leak"});
static_assert(incident_names.size() == static_cast<std::size_t>(Incident::Kind::leak) + 1);

}  // namespace

SourceLine innermost_call(const std::string& calls) {
  const std::string call = calls.substr(0, calls.find(", from "));
  const std::size_t open = call.rfind(" ("), colon = call.rfind(':');
  SourceLine line{.function = call.substr(0, open)};
  if (open == std::string::npos || colon == std::string::npos || colon < open) return line;
  line.file = call.substr(open + 2, colon - open - 2);
  std::from_chars(&call[colon + 1], call.data() + call.size(), line.line);
  return line;
}

std::string_view name(Incident::Kind kind) { return incident_names.at(static_cast<std::size_t>(kind)); }

std::vector<Incident::Kind> incident_kinds() {
  std::vector<Incident::Kind> kinds;
  for (std::size_t i = 0; i < incident_names.size(); ++i) kinds.push_back(static_cast<Incident::Kind>(i));
  return kinds;
}

const Diagnostic& main_diagnostic(const Incident& incident) {
  const auto error = std::ranges::find_if(incident.diagnostics, [](const Diagnostic& each) {
    return each.severity != Diagnostic::Severity::warning;
  });
  return error != incident.diagnostics.end() ? *error : incident.diagnostics.front();
}

std::string to_text(const Incident& incident) {
  std::string text = to_text(incident.diagnostics);
  if (!incident.kernel.empty()) text += fmt::format("  the kernel is {}\n", function_name(incident.kernel));
  if (!incident.status.empty()) {
    text += fmt::format("  {} is returned to {}\n", incident.status, incident.site.text);
  } else if (!incident.site.text.empty()) {
    text += fmt::format("  in {}\n", incident.site.text);
  }
  return printable(text);
}

std::string to_json(const Incident& incident) {
  using Json = nlohmann::ordered_json;
  const Diagnostic& diagnostic = main_diagnostic(incident);
  Json object = {{"kind", name(incident.kind)}, {"message", diagnostic.message}};
  const auto add = [&](const char* key, const std::string& value) {
    if (!value.empty()) object[key] = value;
  };
  add("kernel", incident.kernel);
  add("module", diagnostic.file);
  if (diagnostic.line > 0) object["ptx_line"] = diagnostic.line;
  add("status", incident.status);
  add("called_from", incident.site.text);
  for (const std::string& note : {diagnostic.cause, diagnostic.cure}) {
    if (!note.empty()) object["notes"].push_back(note);
  }
  return object.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace ptxemu::host
