#include "driver/saved/saved_launch.hpp"

#include <fmt/format.h>

#include <cctype>
#include <cstring>
#include <filesystem>

#include <toml++/toml.h>
#include <boost/algorithm/hex.hpp>
#include <sstream>
#include "driver/memory/allocations.hpp"
#include "driver/saved/snapshot.hpp"
#include "driver/telling/tally.hpp"
#include "host/files.hpp"
#include "report/kernel_names.hpp"
#include "report/text.hpp"

namespace ptxemu::driver {
namespace {

constexpr int most_saves_of_a_kernel = 16;
constexpr std::uint64_t threads_that_always_fit = 256;

// Several processes may be saving into one place.
std::filesystem::path new_folder_for(const std::string& kernel) {
  std::string stem = plain_name(kernel).substr(0, 100);
  std::ranges::replace_if(stem, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  for (int number = 1;; ++number) {
    std::filesystem::path folder = state().capture_folder / fmt::format("{}-{}", stem, number);
    if (!exists(folder) && create_directory(folder)) return folder;
  }
}

toml::array as_list(Dim3 extent) { return toml::array{extent.x, extent.y, extent.z}; }

std::int64_t as_number(std::uint64_t count) { return static_cast<std::int64_t>(count); }

toml::table with_pointers(toml::table table, const PointerNames& pointers) {
  toml::table entries;
  for (const auto& [at, target] : pointers) entries.insert(std::to_string(at), target);
  if (!pointers.empty()) table.insert("pointers", std::move(entries));
  table.is_inline(true);
  return table;
}

// It writes a key at a time, so that the file ends in its [[test]], where a user adds more.
class TestWriter {
 public:
  TestWriter(const Launch& launch, std::filesystem::path folder)
      : launch_(launch), folder_(std::move(folder)) {}

  void describe_outcome(const LaunchResult& result) {
    if (result.findings.empty()) {
      text_ << "# A launch that ran clean, with what it computed.\n";
    } else {
      text_ << "# A launch that failed. This test fails in the same way until the PTX is mended;\n"
            << "# to expect the failure, add: finding = \"" << name(result.findings.front().kind) << "\"\n";
    }
  }

  void describe_device() {
    const DeviceOptions& options = state().options;
    toml::array files;
    for (const std::string_view unit : launch_.module.units())
      files.push_back(store(fmt::format("module{}.ptx", files.size()), std::as_bytes(std::span(unit))));
    put("module", files.size() == 1 ? files[0] : static_cast<toml::node&>(files));
    put("gpu", toml::value(std::string(gpu().name)));
    if (!options.driver.empty()) put("driver", toml::value(to_text(device().driver().cuda)));
    put("check", toml::value(options.check.empty() ? "all" : options.check));
    // By itself, the PTX might get more than a block of this size can have.
    if (launch_.config.block.count() > threads_that_always_fit) {
      if (const auto registers = launch_.kernel.registers())
        put("flags", toml::array{fmt::format("-maxrregcount={}", std::max(*registers, 32U))});
    }
    put("stack", toml::value(as_number(device().stack_bytes())));
    put("heap", toml::value(as_number(device().heap_bytes())));
    if (options.schedule) put("schedule", toml::value(std::to_string(*options.schedule)));
    if (options.schedules != 0) put("schedules", toml::value(as_number(options.schedules)));
    if (options.timeout > 0) put("timeout", toml::value(options.timeout));
  }

  void describe_launch(Snapshot& before) {
    const KernelInfo& info = launch_.kernel.info();
    const LaunchConfig& config = launch_.config;
    text_ << "\n[[test]]\n";
    put("name", toml::value(folder_.filename().string()));
    put("kernel", toml::value(info.name));
    put("grid", as_list(config.grid));
    put("block", as_list(config.block));
    if (config.cluster) put("cluster", as_list(*config.cluster));
    if (config.shared > 0) put("shared", toml::value(as_number(config.shared)));
    if (config.cooperative) put("cooperative", toml::value(true));
    toml::array arguments;
    for (const Parameter& parameter : info.parameters) {
      const auto bytes = std::span(launch_.parameters).subspan(parameter.offset, parameter.bytes);
      add_argument(arguments, parameter, bytes, before.pointers_in(bytes));
    }

    put("args", arguments);
  }

  void describe_memory(const Region& region) {
    const RecalledAllocation& allocation = region.allocation;
    const auto& [bytes, unwritten] = region.contents;
    toml::table keys{{"type", "u8"}};
    if (bytes.empty()) {
      keys.insert("count", as_number(allocation.bytes));
      keys.insert("fill", "uninit");
    } else {
      keys.insert("file", store(file_stem(region) + ".in", bytes));
      if (!unwritten.empty())
        keys.insert("unwritten",
                    store(file_stem(region) + ".unwritten", std::as_bytes(std::span(unwritten))));
    }
    if (allocation.freed) keys.insert("freed", true);
    if (allocation.on_heap) keys.insert("heap", true);
    if (allocation.row_bytes != allocation.pitch) {
      keys.insert("row", as_number(allocation.row_bytes));
      keys.insert("pitch", as_number(allocation.pitch));
    }
    put_entry(region.is_variable ? "variables" : "buffers", region,
              with_pointers(std::move(keys), region.pointers));
  }

  // Pointers differ from run to run, so memory that holds some is not compared. Nor can unwritten bytes be,
  // so a region that the launch fills only in part starts as written.
  void describe_memory_and_change(Region& region, Snapshot& snapshot) {
    const RecalledAllocation& allocation = region.allocation;
    if (allocation.freed || allocation.on_heap) return describe_memory(region);
    std::vector<std::byte> after(allocation.bytes);
    device().read(after, allocation.address);
    const Allocation* const owner = allocation_at(allocation.address);
    const std::vector<ByteRange> holes = owner ? owner->memory.unwritten() : std::vector<ByteRange>();
    const bool has_changed = holes != region.contents.unwritten ||
                             (!region.contents.bytes.empty() && after != region.contents.bytes);
    const bool is_compared = has_changed && region.pointers.empty() && !snapshot.holds_pointers(after);
    if (is_compared && !holes.empty()) {
      region.contents.bytes.resize(allocation.bytes);
      region.contents.unwritten.clear();
    }
    describe_memory(region);
    if (!is_compared) return;
    put_entry(
        "expect", region,
        with_pointers(toml::table{{"type", "u8"}, {"file", store(file_stem(region) + ".out", after)}}, {}));
  }

  // It comes last, so that a test file is never found without its data.
  std::filesystem::path finish() const {
    std::filesystem::path path = folder_ / "launch.test.toml";
    host::replace_file(path, {text_.view()});
    return path;
  }

 private:
  static toml::toml_formatter as_text(const toml::node& value) { return toml::toml_formatter(value, {}); }
  void put(std::string_view key, const toml::node& value) { text_ << key << " = " << as_text(value) << '\n'; }
  void put_entry(std::string_view table, const Region& region, const toml::table& entry) {
    text_ << table << '.' << as_text(toml::value(region.name)) << " = " << as_text(entry) << '\n';
  }

  // The name of a variable may be too long for a file.
  static std::string file_stem(const Region& region) {
    return region.is_variable ? fmt::format("variable_{:x}", std::uint64_t(region.allocation.address))
                              : region.name;
  }

  std::string store(const std::string& file, std::span<const std::byte> bytes) const {
    host::replace_file(folder_ / file, {{reinterpret_cast<const char*>(bytes.data()), bytes.size()}});
    return file;
  }

  void add_argument(toml::array& arguments, const Parameter& parameter, std::span<const std::byte> bytes,
                    const PointerNames& pointers) const {
    if (!parameter.array && parameter.bytes == launch_.module.address_bytes() && !pointers.empty()) {
      arguments.push_back(pointers.at(0));
    } else if (parameter.array || parameter.bytes > 4 || parameter.type.starts_with('f')) {
      arguments.push_back(with_pointers(
          toml::table{{"bytes", boost::algorithm::hex_lower(
                                    std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()))}},
          pointers));
    } else {
      std::uint32_t number = 0;
      std::memcpy(&number, bytes.data(), bytes.size());
      arguments.push_back(with_pointers(toml::table{{fmt::format("u{}", bytes.size() * 8), number}}, {}));
    }
  }

  const Launch& launch_;
  std::filesystem::path folder_;
  std::ostringstream text_;
};

std::filesystem::path write_test(const Launch& launch, const LaunchResult& result,
                                 const std::filesystem::path& folder) {
  Snapshot before(launch.module);
  TestWriter test(launch, folder);
  test.describe_outcome(result);
  test.describe_device();
  test.describe_launch(before);
  while (std::optional<Region> region = before.next_region()) {
    if (result.findings.empty()) {
      test.describe_memory_and_change(*region, before);
    } else {
      test.describe_memory(*region);
    }
  }
  if (const std::size_t bytes = before.heap_out_of_reach())
    test.describe_memory({.allocation = {.bytes = bytes, .on_heap = true}, .name = "other_blocks"});
  return test.finish();
}

std::map<std::string, int>& saves_by_kernel() {
  static auto& saves = *new std::map<std::string, int>;
  return saves;
}

}  // namespace

bool may_save(const Launch& launch) {
  return !state().capture_folder.empty() && launch.function &&
         saves_by_kernel()[launch.kernel.info().name] < most_saves_of_a_kernel;
}

void save_if_wanted(const Launch& launch, const LaunchResult& result) {
  const std::string& kernel = launch.kernel.info().name;
  // A race with other work would not show in the launch alone.
  if (std::ranges::none_of(result.findings, &Finding::has_thread) && !goes_by(kernel, state().capture_kernel))
    return;
  ++saves_by_kernel()[kernel];
  std::filesystem::path folder;
  try {
    folder = new_folder_for(kernel);
    const std::filesystem::path test = write_test(launch, result, folder);
    ++tally().captures;
    say(fmt::format("the launch of {} is saved as {}", plain_name(kernel), test.string()));
    if (const auto& suppress = state().options.suppress; !suppress.empty())
      say(fmt::format("to end in the same way, it may need --suppress {}", suppress.string()));
  } catch (const std::exception& error) {
    std::error_code ignored;
    remove_all(folder, ignored);
    ++tally().unsaved;
    say(fmt::format("the launch of {} is not saved: {}", plain_name(kernel), error.what()));
  }
}

}  // namespace ptxemu::driver
