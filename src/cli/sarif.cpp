#include "cli/sarif.hpp"

#include <fmt/core.h>

#include <cctype>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <sstream>
#include <utility>
#include <vector>

#include "host/files.hpp"
#include "report/text.hpp"

namespace ptxemu::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Spot {
  std::string file;
  int line = 0;
};

std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

// In SARIF, braces make a placeholder, and "](" a link.
Json sarif_message(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '(' && escaped.ends_with(']')) escaped += ' ';
    escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  }
  return {{"text", escaped}};
}

// From here, if it lies below this folder, which is how reviewers' tools find it. Else absolute.
std::filesystem::path as_seen_from_here(const std::string& file) {
  std::error_code unknown;
  const std::filesystem::path whole =
      std::filesystem::weakly_canonical(std::filesystem::current_path() / file, unknown);
  const std::filesystem::path below = whole.lexically_relative(std::filesystem::current_path());
  return unknown ? std::filesystem::path(file) : below.empty() || *below.begin() == ".." ? whole : below;
}

Json sarif_location(const Spot& spot) {
  const std::filesystem::path path = as_seen_from_here(spot.file);
  std::string uri = path.is_absolute() ? "file://" : "";
  for (const unsigned char letter : path.native()) {
    const bool is_plain = std::isalnum(letter) != 0 ||
                          std::string_view("/-._~").find(static_cast<char>(letter)) != std::string_view::npos;
    uri += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  Json place = {{"artifactLocation", {{"uri", uri}}}};
  if (spot.line > 0) place["region"] = {{"startLine", spot.line}};
  return {{"physicalLocation", place}};
}

// Of "step (app.cu:24), from main (app.cu:40)".
std::vector<Spot> host_spots(const Json& problem) {
  const std::string calls = problem.value("launched_from", problem.value("called_from", "")) + ", from ";
  std::vector<Spot> spots;
  for (std::size_t first = 0, end = 0; (end = calls.find("), from ", first)) != std::string::npos;
       first = end + 1) {
    const std::size_t colon = calls.rfind(':', end), open = calls.find(" (", first);
    if (colon != std::string::npos && open < colon)
      spots.push_back({calls.substr(open + 2, colon - open - 2),
                       static_cast<int>(std::strtol(&calls[colon + 1], nullptr, 10))});
  }
  return spots;
}

// From the innermost source line outwards, and then the PTX.
std::vector<Spot> kernel_spots(const Json& place) {
  std::vector<Spot> spots;
  const auto add = [&](const Json& source) {
    spots.push_back({source.value("file", ""), source.value("line", 0)});
  };
  if (place.contains("source")) add(place["source"]);
  for (const Json& source : place.value("inlined_at", Json::array())) add(source);
  spots.push_back({place.value("module", ""), place.value("ptx_line", 0)});
  return spots;
}

// The first in a file of the project, or else the first in any file that is there.
std::optional<Spot> best_spot(const std::vector<Spot>& spots) {
  std::optional<Spot> outside;
  for (const Spot& spot : spots) {
    std::error_code unknown;
    if (spot.line <= 0 || !std::filesystem::is_regular_file(spot.file, unknown)) continue;
    const std::filesystem::path path = as_seen_from_here(spot.file);
    if (path.is_relative() && path.native().find("site-packages/") == std::string::npos) return spot;
    if (!outside) outside = spot;
  }
  return outside;
}

Json sarif_result(const Json& problem, const Spot& otherwise) {
  std::vector<Spot> spots = kernel_spots(problem);
  const std::vector<Spot> calls = host_spots(problem);
  spots.insert(spots.end(), calls.begin(), calls.end());
  const Spot own = best_spot(spots).value_or(otherwise);

  std::string text = problem.value("message", "");
  if (problem.contains("kernel")) text += " in " + function_name(problem.value("kernel", ""));
  if (const std::string instruction = problem.value("instruction", ""); !instruction.empty()) {
    text += fmt::format("\nblock {}, thread {}: {}", json_text(problem["block"]),
                        json_text(problem["thread"]), instruction);
  }
  for (const Json& note : problem.value("notes", Json::array())) text += '\n' + note.get<std::string>();

  Json related = Json::array();
  const auto relate = [&](const Spot& spot, const std::string& message) {
    Json location = sarif_location(spot);
    location["id"] = related.size() + 1;
    location["message"] = sarif_message(message);
    related.push_back(std::move(location));
  };
  for (const Json& other : problem.value("related", Json::array())) {
    const std::string message =
        fmt::format("{}: {}", other.value("message", ""), other.value("instruction", ""));
    relate(best_spot(kernel_spots(other)).value_or(own), message);
    text += '\n' + message;
  }
  if (const auto call = best_spot(calls); call && problem.contains("launched_from"))
    relate(*call, "launched from here");

  Json result = {{"ruleId", problem["kind"]},
                 {"level", "error"},
                 {"message", sarif_message(text)},
                 {"locations", Json::array({sarif_location(own)})}};
  if (!related.empty()) result["relatedLocations"] = std::move(related);
  return result;
}

}  // namespace

Option SarifFile::option(std::string& path) {
  return {"--sarif", "FILE", "Write the findings as SARIF 2.1.0, for code review", &path};
}

SarifFile::SarifFile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) return;
  host::check_replaceable(path_);
  if (host::is_stream(path_) || !std::filesystem::is_regular_file(path_) || std::filesystem::is_empty(path_))
    return;
  constexpr std::size_t head_bytes = 300;
  const host::FileContents old(path_);
  const std::string_view head = old.bytes().substr(0, head_bytes);
  if (!head.starts_with('{') || head.find("sarif-") == std::string_view::npos)
    throw UsageError("--sarif would write to `{}`, and that is no SARIF file; name another file", path_);
  write(false);
}

void SarifFile::claim(Claims& claims) const {
  if (!path_.empty()) claims.writes(path_, "--sarif", Claims::Contents::text);
}

void SarifFile::add(std::string_view lines, const std::string& file, int line) {
  if (path_.empty()) return;
  std::istringstream all{std::string(lines)};
  for (std::string one; std::getline(all, one);) {
    // A process that is killed may leave half of a line.
    const Json problem = Json::parse(one, nullptr, /*allow_exceptions=*/false);
    if (problem.is_object()) results_ += json_text(sarif_result(problem, {file, line})) + '\n';
  }
}

void SarifFile::add(std::string_view kind, const std::string& message, const std::string& file, int line) {
  add(json_text({{"kind", kind}, {"message", message}}), file, line);
}

void SarifFile::write(bool has_ended) const {
  if (path_.empty()) return;
  Json results = Json::array(), rules = Json::array();
  std::set<std::string> met;
  std::istringstream all(results_);
  for (std::string one; std::getline(all, one);) {
    if (!met.insert(one).second) continue;
    results.push_back(Json::parse(one));
    const std::string kind = results.back()["ruleId"];
    if (met.insert(kind).second)
      rules.push_back({{"id", kind}, {"shortDescription", {{"text", "ptxemu: " + kind}}}});
  }
  Json run = {{"tool", {{"driver", {{"name", "ptxemu"}, {"rules", rules}}}}},
              {"invocations", Json::array({{{"executionSuccessful", has_ended}}})}};
  // An empty list would say that nothing was found.
  if (has_ended) run["results"] = std::move(results);
  const Json log = {
      {"$schema",
       "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
      {"version", "2.1.0"},
      {"runs", Json::array({run})}};
  host::replace_file(path_, {json_text(log, 1), "\n"});
}

}  // namespace ptxemu::cli
