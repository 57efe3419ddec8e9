#include "cli/check/json.hpp"

#include <nlohmann/json.hpp>

namespace ptxemu::cli {
namespace {

using CheckJson = nlohmann::ordered_json;

CheckJson json_of(const Diagnostic& diagnostic) {
  return {{"message", diagnostic.message},
          {"line", diagnostic.line},
          {"column", diagnostic.column},
          {"cause", diagnostic.cause},
          {"cure", diagnostic.cure}};
}

CheckJson json_of(const Minimum::Use& use) { return {{"feature", use.feature}, {"line", use.line}}; }

CheckJson json_of(const Parameter& parameter) {
  return {{"name", parameter.name},
          {"type", parameter.type},
          {"array", parameter.array},
          {"offset", parameter.offset},
          {"bytes", parameter.bytes}};
}

CheckJson json_of(const Verdict::Choice& choice) {
  return {{"kind", choice.machine_code ? "cubin" : "ptx"}, {"target", choice.target}};
}

CheckJson json_of(const KernelInfo& kernel);
CheckJson json_of(const PtxInfo& module);
CheckJson json_of(const Answer& answer);

CheckJson json_list(const auto& values) {
  CheckJson list = CheckJson::array();
  for (const auto& value : values) list.push_back(json_of(value));
  return list;
}

CheckJson json_of(const Minimum& minimum) {
  if (minimum.value.empty()) return nullptr;
  return {{"value", minimum.value}, {"forced_by", json_list(minimum.forced_by)}};
}

CheckJson json_of(const KernelInfo& kernel) {
  return {{"name", kernel.name},
          {"parameters", json_list(kernel.parameters)},
          {"parameter_bytes", kernel.parameter_bytes},
          {"shared_bytes", kernel.shared_bytes},
          {"local_bytes", kernel.local_bytes},
          {"const_bytes", kernel.const_bytes}};
}

CheckJson json_of(const PtxInfo& module) {
  return {{"name", module.name},
          {"bytes", module.bytes},
          {"version", module.version},
          {"target", module.target},
          {"address_bits", module.address_bits},
          {"errors", json_list(module.errors)},
          {"warnings", json_list(module.warnings)},
          {"lowest_version", json_of(module.lowest_version)},
          {"lowest_target", json_of(module.lowest_target)},
          {"limits", module.limits},
          {"kernels", json_list(module.kernels)}};
}

CheckJson json_of(const Answer& answer) {
  const Verdict& verdict = answer.verdict;
  CheckJson json{{"gpu", "sm_" + std::to_string(answer.gpu->sm)},
                 {"card", answer.gpu->name},
                 {"generation", generation(*answer.gpu)},
                 {"driver", to_text(answer.driver->cuda)},
                 {"loads", !verdict.refusal},
                 {"status", name(verdict.refusal ? verdict.refusal->status() : Status::success)},
                 {"takes", json_list(verdict.takes)},
                 {"left_out", json_list(verdict.left_out)}};
  if (verdict.refusal) {
    json["reason"] = verdict.reason;
    json["log"] = verdict.refusal->log();
  }
  return json;
}

}  // namespace

std::string check_json(const Inspection& inspection, const std::string& file,
                       std::span<const Answer> answers) {
  const CheckJson json{{"file", file},
                       {"modules", json_list(inspection.modules())},
                       {"machine_code", inspection.machine_code()},
                       {"verdicts", json_list(answers)}};
  return json.dump(2, ' ', true, CheckJson::error_handler_t::replace) + '\n';
}

}  // namespace ptxemu::cli
