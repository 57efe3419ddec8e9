#include "host/suppressions.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <sstream>

#include "host/files.hpp"
#include "report/text.hpp"

namespace ptxemu::host {
namespace {

constexpr std::size_t most_suppression_bytes = std::size_t{1} << 20;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// All that a pattern can name something by.
struct Names {
  explicit Names(const Finding& finding) {
    add_symbol(finding.kernel);
    add_place(finding.place);
    for (const Finding::Related& related : finding.related) add_place(related.place);
    if (!finding.has_thread) add_lines({innermost_call(finding.launched_from)});
  }

  explicit Names(const Incident& incident) : all{incident.subject, incident.status} {
    add_symbol(incident.kernel);
    add_line(main_diagnostic(incident).file, main_diagnostic(incident).line);
    add_lines(incident.site.frames);
  }

  void add_function(const std::string& function) {
    all.insert(all.end(), {function, function.substr(0, function.find('('))});
  }
  void add_symbol(const std::string& symbol) {
    all.insert(all.end(), {symbol, function_name(symbol)});
    add_function(demangle(symbol));
  }
  void add_line(const std::string& path, int line) {
    for (const std::string& file : {path, file_name(path)})
      all.insert(all.end(), {file, fmt::format("{}:{}", file, line)});
  }
  void add_lines(const std::vector<SourceLine>& lines) {
    for (const SourceLine& source : lines) {
      add_function(source.function);
      add_line(source.file, source.line);
    }
  }

  void add_place(const Place& place) {
    add_function(place.function);
    add_line(place.module, place.ptx_line);
    add_lines(place.source);
  }

  std::vector<std::string> all;
};

std::vector<std::string> kind_words() {
  std::vector<std::string> words;
  for (const Finding::Kind kind : finding_kinds()) words.emplace_back(name(kind));
  for (const Incident::Kind kind : incident_kinds()) words.emplace_back(name(kind));
  return words;
}

// What a line of the file cannot hold becomes a wildcard, and so does the end of a long template's name.
std::string rule_for(std::string_view kind, std::string_view whole) {
  constexpr std::size_t longest = 200;
  const std::string_view exact = whole.substr(0, longest);
  std::string pattern;
  const bool plain = printable(exact) == exact;
  for (const unsigned char letter : exact) {
    if (letter == '#' || letter < ' ' || (letter > '~' && !plain)) {
      pattern += '*';
      continue;
    }
    if (std::string_view("*?[\\").find(static_cast<char>(letter)) != std::string_view::npos) pattern += '\\';
    pattern += static_cast<char>(letter);
  }
  if (whole.size() > longest) pattern += '*';
  if (pattern.starts_with(' ')) pattern.front() = '?';
  if (pattern.ends_with(' ')) pattern.back() = '?';
  return fmt::format("{} {}", kind, pattern.empty() ? "*" : pattern);
}

std::string file_and_line(const SourceLine& source) {
  return fmt::format("{}:{}", file_name(source.file), source.line);
}

// Not one that was inlined, which may be of a header that all kernels use. But a template that calls a
// function object, as CUTLASS's and Kokkos's kernels do, is such a header itself.
const SourceLine& kernels_own_line(const Finding& finding) {
  const std::vector<SourceLine>& lines = finding.place.source;
  const bool is_template = function_name(finding.kernel).ends_with('>');
  std::size_t own = lines.size() - 1;
  while (is_template && own > 0 && lines[own - 1].function.find("::operator()") != std::string::npos) --own;
  return lines[own];
}

}  // namespace

Suppressions::Suppressions(const std::filesystem::path& file) {
  if (file.empty()) return;
  std::string text = host::read_file(file, most_suppression_bytes);
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
  const std::vector<std::string> kinds = kind_words();
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    std::istringstream words(line.substr(0, line.find('#')));
    std::string word, pattern;
    if (!(words >> word)) continue;
    std::getline(words >> std::ws, pattern);
    pattern.erase(pattern.find_last_not_of(" \t") + 1);
    const bool is_kind = std::ranges::count(kinds, word) != 0;
    if (!is_kind || pattern.empty()) {
      throw Error(Status::invalid_value,
                  fmt::format("{}:{}: a suppression is a kind of finding and a pattern, as in `{} reverse`",
                              printable(file.string()), number, is_kind ? word : nearest_name(word, kinds)));
    }
    rules_.push_back({word, pattern});
  }
}

bool Suppressions::covers(std::string_view kind, const std::vector<std::string>& names) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    return rule.kind == kind && std::ranges::any_of(names, [&](const std::string& name) {
             return fnmatch(rule.pattern.c_str(), name.c_str(), 0) == 0;
           });
  });
}

bool Suppressions::covers(const Finding& finding) const {
  return !rules_.empty() && covers(name(finding.kind), Names(finding).all);
}

bool Suppressions::covers(const Incident& incident) const {
  return !rules_.empty() && covers(name(incident.kind), Names(incident).all);
}

std::string suppression_for(const Finding& finding) {
  if (finding.kernel.empty()) {
    const SourceLine call = innermost_call(finding.launched_from);
    return rule_for(name(finding.kind), call.line > 0 ? file_and_line(call) : call.function);
  }
  return rule_for(name(finding.kind), finding.place.source.empty()
                                          ? function_name(finding.kernel)
                                          : file_and_line(kernels_own_line(finding)));
}

std::string suppression_for(const Incident& incident) {
  const std::string_view kind = name(incident.kind);
  if (!incident.subject.empty()) return rule_for(kind, incident.subject);
  if (!incident.kernel.empty()) return rule_for(kind, function_name(incident.kernel));
  if (incident.site.frames.empty()) return rule_for(kind, incident.status);
  const SourceLine& caller = incident.site.frames.front();
  return rule_for(kind, caller.line > 0            ? file_and_line(caller)
                        : !caller.function.empty() ? caller.function
                                                   : file_name(caller.file));
}

}  // namespace ptxemu::host
