// The nvidia-smi that `ptxemu exec` puts on the PATH. Build scripts and frameworks run it to find their GPU.
// Its options, its CSV and its statuses are those of NVIDIA's.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <vector>

#include "nvml/card_names.hpp"
#include "report/text.hpp"

namespace ptxemu::nvml {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view usage =
    "This is ptxemu's nvidia-smi, whose cards are emulated. It takes:\n"
    "  -L, --list-gpus\n"
    "  --query-gpu=FIELD,... --format=csv[,noheader][,nounits]\n"
    "  --query-compute-apps=FIELD,... --format=csv[,noheader][,nounits]\n"
    "  -i, --id=INDEX, UUID or BUS,...\n"
    "  --version, --help, --help-query-gpu\n";

// With the status that NVIDIA's gives for it.
struct Mistake : std::runtime_error {
  explicit Mistake(const std::string& text, int its_status = 2) : runtime_error(text), status(its_status) {}
  int status;
};

struct Listed : Card {
  unsigned index, count;
};

struct Field {
  std::string_view name, other_name, unit;
  std::string (*value)(const Listed&);  // Null for what an emulated card does not have.
};

std::string mebibytes(std::uint64_t bytes) { return std::to_string(bytes >> 20); }
std::string capability(const Listed& card) { return to_text(Version{card.gpu->sm / 10, card.gpu->sm % 10}); }
std::string zero(const Listed&) { return "0"; }
std::string disabled(const Listed&) { return "Disabled"; }

constexpr auto fields = std::to_array<Field>({
    {"index", "", "", [](const Listed& card) { return std::to_string(card.index); }},
    {"count", "", "", [](const Listed& card) { return std::to_string(card.count); }},
    {"name", "gpu_name", "", [](const Listed& card) { return card.gpu->name; }},
    {"uuid", "gpu_uuid", "", [](const Listed& card) { return uuid_text(card); }},
    {"pci.bus_id", "gpu_bus_id", "", [](const Listed& card) { return bus_text(card); }},
    {"driver_version", "", "", [](const Listed& card) { return driver_text(card); }},
    {"compute_cap", "", "", capability},
    {"compute_mode", "", "", [](const Listed&) { return std::string("Default"); }},
    {"memory.total", "", "MiB", [](const Listed& card) { return mebibytes(card.gpu->memory_bytes); }},
    {"memory.free", "", "MiB", [](const Listed& card) { return mebibytes(card.free_bytes); }},
    {"memory.used", "", "MiB", zero},
    {"memory.reserved", "", "MiB", zero},
    {"utilization.gpu", "", "%", zero},
    {"utilization.memory", "", "%", zero},
    {"persistence_mode", "", "", disabled},
    {"display_mode", "", "", disabled},
    {"display_active", "", "", disabled},
    {"serial", "gpu_serial"},
    {"timestamp"},
    {"vbios_version"},
    {"pstate"},
    {"fan.speed", "", "%"},
    {"temperature.gpu"},
    {"temperature.memory"},
    {"power.draw", "", "W"},
    {"power.limit", "", "W"},
    {"power.max_limit", "", "W"},
    {"enforced.power.limit", "", "W"},
    {"clocks.current.graphics", "clocks.gr", "MHz"},
    {"clocks.current.sm", "clocks.sm", "MHz"},
    {"clocks.current.memory", "clocks.mem", "MHz"},
    {"clocks.max.graphics", "clocks.max.gr", "MHz"},
    {"clocks.max.sm", "", "MHz"},
    {"clocks.max.memory", "clocks.max.mem", "MHz"},
    {"ecc.mode.current"},
    {"mig.mode.current"},
    {"pcie.link.gen.current"},
    {"pcie.link.gen.max"},
    {"pcie.link.width.current"},
    {"pcie.link.width.max"},
});

Words items_of(const std::string& list) {
  Words items;
  boost::split(items, list, [](char letter) { return letter == ','; });
  for (std::string& item : items) boost::trim(item);
  return items;
}

const Field& field_named(const std::string& name) {
  const auto* found = std::ranges::find_if(fields, [&](const Field& field) {
    return !name.empty() && (field.name == name || field.other_name == name);
  });
  if (found == fields.end()) throw Mistake(fmt::format("`{}` is no field that --help-query-gpu lists", name));
  return *found;
}

struct Request {
  std::string action, fields, format, ids;
};

Request parse(const Words& words) {
  Request request;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::size_t equals = words[at].find('=');
    const std::string option = words[at].substr(0, equals);
    const auto value = [&] {
      if (equals != std::string::npos) return words[at].substr(equals + 1);
      if (++at == words.size()) throw Mistake(fmt::format("{} needs a value", option));
      return words[at];
    };
    if (option == "-i" || option == "--id") {
      request.ids = value();
    } else if (option == "--format") {
      request.format = value();
    } else {
      if (!request.action.empty())
        throw Mistake(fmt::format("{} does not go with {}", option, request.action));
      request.action = option;
      if (option.starts_with("--query-")) request.fields = value();
    }
  }
  return request;
}

std::vector<Listed> cards_named(const std::string& ids) {
  constexpr int not_found = 6, no_driver = 9;
  const auto check = [](Status status) {
    if (status != Status::success) throw Mistake("the emulated driver cannot start", no_driver);
  };
  unsigned count = 0;
  check(driver::ptxemu_count_cards(&count));
  std::vector<Listed> all, named;
  for (unsigned index = 0; index < count; ++index)
    check(driver::ptxemu_describe_card(&all.emplace_back(Listed{{}, index, count}), index));
  if (ids.empty()) return all;
  for (const std::string& id : items_of(ids)) {
    const auto found = std::ranges::find_if(all, [&](const Listed& card) {
      return id == std::to_string(card.index) || has_uuid(card, id) || is_at_bus(card, id);
    });
    if (found == all.end()) throw Mistake(fmt::format("there is no GPU `{}`", id), not_found);
    named.push_back(*found);
  }
  return named;
}

struct Format {
  explicit Format(const std::string& text) {
    const Words items = items_of(text);
    header = std::ranges::count(items, "noheader") == 0;
    units = std::ranges::count(items, "nounits") == 0;
    if (std::ranges::count(items, "csv") != std::ssize(items) - (header ? 0 : 1) - (units ? 0 : 1) ||
        text.empty())
      throw Mistake("a query needs --format=csv[,noheader][,nounits]");
  }

  bool header, units;
};

void print_row(const Words& cells) { fmt::print("{}\n", fmt::join(cells, ", ")); }

void print_query(const Words& names, const Format& format, const std::vector<Listed>& cards) {
  Words heads;
  for (const std::string& name : names) {
    const Field& field = field_named(name);
    heads.push_back(field.unit.empty() ? std::string(field.name)
                                       : fmt::format("{} [{}]", field.name, field.unit));
  }
  if (format.header) print_row(heads);
  for (const Listed& card : cards) {
    Words cells;
    for (const std::string& name : names) {
      const Field& field = field_named(name);
      cells.push_back(field.value ? field.value(card) : "[N/A]");
      if (field.value && format.units && !field.unit.empty()) cells.back().append(" ").append(field.unit);
    }
    print_row(cells);
  }
}

// Scripts search it for the words before the two versions.
void print_table(const std::vector<Listed>& cards) {
  const Listed& first = cards.front();
  fmt::print("NVIDIA-SMI {0}    Driver Version: {0}    CUDA Version: {1}\n", driver_text(first),
             to_text(first.driver->cuda));
  fmt::print("Each card is emulated by ptxemu, on this machine's CPU.\n\n");
  constexpr auto row = "{:>3}  {:<34}{:<18}{:<12}{:>10}\n";
  fmt::print(row, "GPU", "Name", "Bus-Id", "Capability", "Memory");
  for (const Listed& card : cards) {
    fmt::print(row, card.index, card.gpu->name + " (emulated)", bus_text(card), capability(card),
               mebibytes(card.gpu->memory_bytes) + "MiB");
  }
}

void run(const Request& request) {
  const std::string& action = request.action;
  if (action == "-h" || action == "--help") return fmt::print("{}", usage);
  const std::vector<Listed> cards = cards_named(request.ids);
  if (action.empty() || action == "--version") {
    print_table(cards);
  } else if (action == "-L" || action == "--list-gpus") {
    for (const Listed& card : cards)
      fmt::print("GPU {}: {} (UUID: {})\n", card.index, card.gpu->name, uuid_text(card));
  } else if (action == "--query-gpu") {
    print_query(items_of(request.fields), Format(request.format), cards);
  } else if (action == "--query-compute-apps") {
    if (Format(request.format).header) print_row(items_of(request.fields));
  } else if (action == "--help-query-gpu") {
    for (const Field& field : fields) fmt::print("{}{}\n", field.name, field.value ? "" : " (always [N/A])");
  } else {
    throw Mistake(fmt::format("{} is not implemented. {}", action, usage.substr(0, usage.size() - 1)));
  }
}

}  // namespace
}  // namespace ptxemu::nvml

int main(int count, char** words) {
  using namespace ptxemu::nvml;
  try {
    run(parse({words + 1, words + count}));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nvidia-smi: %s\n", ptxemu::printable(error.what()).c_str());
    const auto* mistake = dynamic_cast<const Mistake*>(&error);
    return mistake ? mistake->status : 255;
  }
}
