#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <string_view>
#include <utility>

#include "api/state.hpp"
#include "host/environment.hpp"
#include "isa/platforms/drivers.hpp"
#include "isa/platforms/gpus.hpp"
#include "report/text.hpp"

namespace ptxemu {
namespace {

constexpr unsigned most_threads = 4096;

template <class Number>
std::optional<Number> number_in(const char* name, std::string_view wanted) {
  const std::string text = host::variable(name);
  if (text.empty()) return std::nullopt;
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw Error(Status::invalid_value,
                fmt::format("{} is `{}`, and should be {}", name, printable(text), wanted));
  }
  return number;
}

bool wants_any_order() {
  const std::string order = host::variable("PTXEMU_ORDER");
  if (order.empty() || order == "grid" || order == "any") return order == "any";
  throw Error(Status::invalid_value,
              fmt::format("PTXEMU_ORDER is `{}`, and should be grid or any", printable(order)));
}

DeviceOptions within_limits(DeviceOptions options) {
  if (options.threads > most_threads) {
    throw Error(Status::invalid_value,
                fmt::format("{} host threads are more than the limit of {}", options.threads, most_threads));
  }
  if (!std::isfinite(options.timeout) || options.timeout < 0) {
    throw Error(Status::invalid_value,
                fmt::format("the timeout is {}, and should be a number of seconds", options.timeout));
  }
  return options;
}

checkers::Checks parse_checks(const std::string& option) {
  if (option == "none") return {};
  if (option.empty() || option == "all") return {.race = true, .uninitialized = true};
  if (option == "race") return {.race = true};
  if (option == "uninitialized") return {.uninitialized = true};
  throw Error(
      Status::invalid_value,
      fmt::format("unknown check `{}`: it can be race, uninitialized, all or none", printable(option)));
}

engine::InstructionSet parse_engine(const std::string& option) {
  using engine::InstructionSet;
  if (option.empty()) return engine::best_instruction_set();
  if (option == "plain" || option == "baseline") return InstructionSet::baseline;
  if (option != "avx2" && option != "avx512") {
    throw Error(
        Status::invalid_value,
        fmt::format("unknown engine `{}`: it can be avx512, avx2, baseline or plain", printable(option)));
  }
  const InstructionSet wanted = option == "avx2" ? InstructionSet::avx2 : InstructionSet::avx512;
  if (wanted > engine::best_instruction_set()) {
    throw Error(Status::invalid_value,
                fmt::format("the engine `{}` needs instructions that this host lacks", option));
  }
  return wanted;
}

}  // namespace

DeviceOptions DeviceOptions::from_environment() {
  return {.gpu = host::variable("PTXEMU_GPU"),
          .driver = host::variable("PTXEMU_DRIVER"),
          .check = host::variable("PTXEMU_CHECK"),
          .threads = number_in<unsigned>("PTXEMU_THREADS", "a number of host threads").value_or(0),
          .schedule = number_in<std::uint64_t>("PTXEMU_SCHEDULE", "a whole number"),
          .report = host::variable("PTXEMU_REPORT"),
          .timeout = number_in<double>("PTXEMU_TIMEOUT", "a number of seconds").value_or(0),
          .engine = host::variable("PTXEMU_ENGINE"),
          .suppress = host::variable("PTXEMU_SUPPRESS"),
          .schedules = number_in<unsigned>("PTXEMU_SCHEDULES", "a number of seeds").value_or(0),
          .any_order = wants_any_order()};
}

api::DeviceState::DeviceState(DeviceOptions given, std::shared_ptr<const memory::Part> part,
                              std::shared_ptr<Machine> its_machine, unsigned number)
    : options(within_limits(std::move(given))),
      gpu(isa::find_gpu(options.gpu)),
      driver(isa::choose_driver(options.driver, gpu)),
      checks(parse_checks(options.check)),
      mode{parse_engine(options.engine), options.engine == "plain", options.any_order},
      suppressions(options.suppress),
      machine(its_machine ? std::move(its_machine) : std::make_shared<Machine>(options, suppressions)),
      memory(gpu.memory_bytes, checks.uninitialized, std::move(part), machine->space, number) {}

}  // namespace ptxemu
