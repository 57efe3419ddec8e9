// A finding as a line of the report. docs/run.md lists the fields.

#include <nlohmann/json.hpp>
#include <utility>

#include "ptxemu/finding.hpp"

namespace ptxemu {
namespace {

using Json = nlohmann::ordered_json;

Json source_json(const SourceLine& source) {
  Json object = {{"file", source.file}, {"line", source.line}};
  if (!source.function.empty()) object["function"] = source.function;
  return object;
}

Json with_place(Json object, const Place& place) {
  object["module"] = place.module;
  object["function"] = place.function;
  object["ptx_line"] = place.ptx_line;
  object["instruction"] = place.text;
  for (const SourceLine& source : place.source) {
    if (&source == place.source.data()) {
      object["source"] = source_json(source);
    } else {
      object["inlined_at"].push_back(source_json(source));
    }
  }
  return object;
}

}  // namespace

std::string to_json(const Finding& finding) {
  Json object =
      with_place({{"kind", name(finding.kind)}, {"message", finding.message}, {"kernel", finding.kernel}},
                 finding.place);
  if (finding.has_thread) {
    object["block"] = {finding.block.x, finding.block.y, finding.block.z};
    object["thread"] = {finding.thread.x, finding.thread.y, finding.thread.z};
  }
  object["status"] = name(finding.status);
  object["count"] = finding.count;
  if (!finding.launched_from.empty()) object["launched_from"] = finding.launched_from;
  for (const std::string& note : finding.notes) object["notes"].push_back(note);
  for (const Finding::Related& related : finding.related) {
    object["related"].push_back(with_place({{"message", related.message}}, related.place));
  }
  for (const Place& call : finding.call_stack)
    object["call_stack"].push_back(with_place(Json::object(), call));
  for (const Finding::Step& step : finding.history) {
    object["history"].push_back(with_place({{"values", step.values}, {"remark", step.remark}}, step.place));
  }
  return object.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace ptxemu
