#include "cli/testing/compiler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <iomanip>
#include <iterator>
#include <optional>
#include <sstream>
#include <utility>

#include "cli/process.hpp"
#include "host/environment.hpp"
#include "host/files.hpp"

namespace ptxemu::cli {
namespace {

using std::filesystem::path;

path choose_compiler(std::string name) {
  if (name.empty()) name = host::variable("PTXEMU_COMPILER");
  if (!name.empty()) {
    if (const auto found = find_program(name)) return *found;
    throw UsageError("there is no compiler `{}`", name);
  }
  for (const char* usual : {"nvcc", "clang++"}) {
    if (const auto found = find_program(usual)) return *found;
  }
  throw UsageError("a .cu module needs nvcc or clang++ on the PATH, or a `compiler`");
}

bool has_flag(const ModuleSpec& module, std::initializer_list<std::string_view> beginnings) {
  return std::ranges::any_of(module.flags, [&](const std::string& flag) {
    return std::ranges::any_of(beginnings,
                               [&](std::string_view beginning) { return flag.starts_with(beginning); });
  });
}

std::vector<std::string> nvcc_flags(const ModuleSpec& module, int sm) {
  std::vector<std::string> flags{"-ptx", "-lineinfo"};
  if (!has_flag(module, {"-arch", "--gpu-architecture", "-gencode", "--generate-code"})) {
    flags.push_back(fmt::format("-arch=compute_{}", sm));
  }
  return flags;
}

std::vector<std::string> clang_flags(const ModuleSpec& module, int sm) {
  std::vector<std::string> flags{"-x", "cuda", "--cuda-device-only", "-S", "-O2", "-gline-tables-only"};
  if (!has_flag(module, {"--cuda-gpu-arch", "--offload-arch"}))
    flags.push_back(fmt::format("--cuda-gpu-arch=sm_{}", sm));
  if (has_flag(module, {"--cuda-path"})) return flags;
  // With no toolkit, Clang knows neither the keywords nor which ISA to write.
  const int isa = sm >= 100 ? 88 : sm > 86 ? 80 : 71;
  flags.insert(flags.end(),
               {"--cuda-path=/dev/null", "-nocudainc", "-nocudalib", "-Xclang", "-target-feature", "-Xclang",
                fmt::format("+ptx{}", isa), "-include", "__clang_cuda_builtin_vars.h",
                "-D__forceinline__=inline __attribute__((always_inline))",
                "-D__launch_bounds__(...)=__attribute__((launch_bounds(__VA_ARGS__)))",
                "-D__align__(n)=__attribute__((aligned(n)))"});
  for (const char* keyword : {"global", "device", "host", "shared", "constant"}) {
    flags.push_back(fmt::format("-D__{0}__=__attribute__(({0}))", keyword));
  }
  return flags;
}

std::vector<std::string> compile_command(const path& source, const ModuleSpec& module,
                                         const std::string& gpu) {
  const path compiler = choose_compiler(module.compiler);
  // sm_80 is one that Debian 12's Clang knows, and the default GPU runs it.
  const bool clang = compiler.filename().native().find("clang") != std::string::npos;
  const int sm = clang && gpu.empty() ? 80 : find_gpu(gpu).sm;
  std::vector<std::string> words = clang ? clang_flags(module, sm) : nvcc_flags(module, sm);
  words.insert(words.begin(), compiler);
  words.insert(words.end(), module.flags.begin(), module.flags.end());
  words.push_back(canonical(source));
  return words;
}

// All that decides the PTX, apart from the contents of files.
std::string cache_key(const std::vector<std::string>& words, const path& folder) {
  std::string key =
      fmt::format("{} {}", last_write_time(path(words.front())).time_since_epoch().count(), folder.native());
  for (const std::string& word : words) key += '\0' + word;
  for (const char* name :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"}) {
    key += '\0' + host::variable(name);
  }
  return key;
}

path cache_folder() {
  if (const std::string own = host::variable("PTXEMU_CACHE"); !own.empty()) return own;
  if (const std::string all = host::variable("XDG_CACHE_HOME"); !all.empty()) return path(all) / "ptxemu";
  return path(host::variable("HOME")) / ".cache/ptxemu";
}

std::size_t file_digest(const path& file) { return std::hash<std::string>{}(host::read_file(file)); }

// An entry has a line `DIGEST "PATH"` for each file that the compiler read, the word `ptx`, and the PTX.
std::optional<std::string> read_cache_entry(const path& entry) {
  try {
    std::istringstream text(host::read_file(entry));
    std::string word;
    for (path file; text >> word && word != "ptx";) {
      if (!(text >> file) || word != std::to_string(file_digest(file))) return std::nullopt;
    }
    if (text.get() == '\n') return std::string(std::istreambuf_iterator<char>(text), {});
  } catch (const host::FileError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

// Says whether it did. A cache that cannot be written only costs time.
bool write_cache_entry(const path& entry, const std::vector<path>& inputs,
                       std::filesystem::file_time_type began, const std::string& ptx) {
  try {
    std::ostringstream head;
    for (const path& input : inputs) {
      head << file_digest(input) << ' ' << input << '\n';
      if (last_write_time(input) > began) return false;
    }
    create_directories(entry.parent_path());
    host::replace_file(entry, {head.str(), "ptx\n", ptx});
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

std::string compile_or_recall(std::vector<std::string> words, const path& folder, const std::string& key) {
  const path entry = cache_folder() / fmt::format("{:016x}", std::hash<std::string>{}(key));
  if (auto ptx = read_cache_entry(entry)) return std::move(*ptx);

  const ScratchFolder scratch;
  const path log = scratch.path() / "log", rule = scratch.path() / "rule",
             output = scratch.path() / "module.ptx";
  const auto began = last_write_time(scratch.path());
  words.insert(words.end(), {"-MD", "-MF", rule, "-MT", "ptx", "-o", output});
  if (!run_program(words, folder, log)) {
    throw UsageError("{} cannot compile it:\n{}", path(words.front()).filename().native(),
                     host::read_file(log));
  }
  std::vector<path> inputs;
  for (const std::string& input : prerequisites(host::read_file(rule))) inputs.push_back(folder / input);
  std::string ptx = host::read_file(output);
  write_cache_entry(entry, inputs, began, ptx);
  return ptx;
}

}  // namespace

std::vector<std::string> prerequisites(const std::string& rule) {
  std::vector<std::string> files{""};
  for (std::size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const std::string_view pair = std::string_view(rule).substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      files.back() += rule[++i];
    } else if (pair == "\\\n" || std::isspace(static_cast<unsigned char>(rule[i]))) {
      files.emplace_back();
    } else {
      files.back() += rule[i];
    }
  }
  std::erase(files, "");
  return files;
}

std::string Compiler::ptx_of(const path& source, const ModuleSpec& module, const path& folder,
                             const std::string& gpu) {
  host::read_file(source);  // For the usual message if it is missing.
  const path base = canonical(std::filesystem::current_path() / folder);
  const std::vector<std::string> words = compile_command(source, module, gpu);
  const std::string key = cache_key(words, base);
  std::unique_lock lock(mutex_);
  std::shared_future<std::string>& known = compiled_[key];
  if (!known.valid()) known = std::async(std::launch::deferred, compile_or_recall, words, base, key);
  const std::shared_future<std::string> result = known;
  lock.unlock();
  return result.get();
}

}  // namespace ptxemu::cli
