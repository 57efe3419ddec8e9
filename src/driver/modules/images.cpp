#include "driver/modules/images.hpp"

#include <fmt/core.h>

#include <cstring>

#include "driver/core/gpu_choice.hpp"
#include "driver/telling/refusals.hpp"
#include "host/files.hpp"
#include "ptxemu/inspect.hpp"
#include "ptxemu/stand_in.hpp"

namespace ptxemu::driver {
namespace {

// A bundle is this, and then each image after its size in 8 bytes, and then a size of 0. Programs keep
// bundles in their caches, so another layout would need another mark.
constexpr std::string_view bundle_mark = "\x7fptxemu link";
// In the place of an image, this and then an option of ptxas.
constexpr std::string_view option_mark = "\x7foption ";

Code unbundle(std::string name, std::string_view rest) {
  Code code{std::move(name)};
  rest.remove_prefix(bundle_mark.size());
  for (std::uint64_t size = 0;; rest.remove_prefix(size)) {
    require(rest.size() >= sizeof size, Status::invalid_image);
    std::memcpy(&size, rest.data(), sizeof size);
    rest.remove_prefix(sizeof size);
    if (size == 0) return code;
    require(size <= rest.size(), Status::invalid_image);
    const std::string_view part = rest.substr(0, size);
    if (part.starts_with(option_mark)) {
      code.ptxas_options.emplace_back(part.substr(option_mark.size()));
    } else {
      code.images.emplace_back(part);
    }
  }
}

Verdict verdict_on(std::string_view image, const std::string& name) {
  return Inspection::of(image, name, {.threads = 1, .relocatable = true}).verdict(gpu(), device().driver());
}

// A real GPU would take the machine code.
bool lacks_only_ptx(const Code& code, const Error& error) {
  const auto misses_ptx = [&](const std::string& image) {
    try {
      return verdict_on(image, code.name).missing_ptx.has_value();
    } catch (const Error&) {
      return false;  // Machine code that is too old to be read.
    }
  };
  return error.status() == Status::no_binary_for_gpu && std::ranges::any_of(code.images, misses_ptx);
}

// Runs `load`, on another GPU if the code needs one and it is not too late. A refusal is logged and thrown
// on.
template <class Load>
std::invoke_result_t<Load> load_or_refuse(const Code& code, const JitLogs& logs, const Load& load) {
  const bool settled = has_met_gpu();
  try {
    return load();
  } catch (const Error& error) {
    if (error.status() == Status::out_of_memory || code.images.empty()) throw;
    std::vector<Diagnostic> diagnostics = error.diagnostics();
    if (const Gpu* other = other_gpu_for(code.images.front())) {
      if (!settled) {
        switch_to(*other);
        device();
        return load_or_refuse(code, logs, load);
      }
      diagnostics.front().cure =
          fmt::format("Give `--gpu sm_{}`: the program had met the GPU before it loaded this. {}", other->sm,
                      diagnostics.front().cure);
    }
    logs.write({}, error.log());
    const Error refusal(error.status(), std::move(diagnostics), error.log());
    if (lacks_only_ptx(code, error)) throw Refusal(host::Incident::Kind::not_emulated, refusal);
    throw Error(refusal);
  }
}

}  // namespace

Code code_at(const void* image) {
  require(image != nullptr);
  // strncmp reads no further than the end of a short text.
  const char* const start = static_cast<const char*>(image);
  if (std::strncmp(start, bundle_mark.data(), bundle_mark.size()) == 0)
    return unbundle("<linked>", {start, std::size_t{1} << 40});
  const std::vector<std::string_view> images = images_at(image);
  return {.images = {images.begin(), images.end()}};
}

Code code_in_file(const char* path) {
  std::string contents = host::read_file(&in(path));
  if (contents.starts_with(bundle_mark)) return unbundle(path, contents);
  return {path, {std::move(contents)}};
}

std::string bundle(const Code& code) {
  std::string bytes(bundle_mark);
  const auto add = [&](std::string_view image) {
    const std::uint64_t size = image.size();
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(image);
  };
  for (const std::string& image : code.images) add(image);
  for (const std::string& option : code.ptxas_options) add(std::string(option_mark) + option);
  add({});
  return bytes;
}

Code JitOptions::applied_to(Code code) const {
  enum Key { max_registers, target_threads, optimisation = 7, min_blocks = 31, max_threads, overriding };
  require(count == 0 || (keys && values));
  for (unsigned i = 0; i < count; ++i) {
    const auto value = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(values[i]));
    const auto add = [&](const char* option) {
      code.ptxas_options.push_back(option + std::to_string(value));
    };
    if (keys[i] == optimisation && value <= 3) add("--opt-level=");
    if (value == 0) continue;
    if (keys[i] == max_registers) add("--maxrregcount=");
    if (keys[i] == target_threads || keys[i] == max_threads) add("--maxntid=");
    if (keys[i] == min_blocks) add("--minnctapersm=");
    if (keys[i] == overriding) code.ptxas_options.emplace_back("--override-directive-values");
  }
  return code;
}

JitLogs::JitLogs(const JitOptions& options) {
  enum Key { wall_time = 2, info_buffer, info_size, error_buffer, error_size };
  require(options.count == 0 || (options.keys && options.values));
  for (unsigned i = 0; i < options.count; ++i) {
    const int key = options.keys[i];
    void*& value = options.values[i];
    Log& log = key < error_buffer ? info_ : errors_;
    if (key == wall_time) value = nullptr;
    if (key == info_buffer || key == error_buffer) log.buffer = static_cast<char*>(value);
    if (key == info_size || key == error_size) {
      log.room = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(value));
      log.length = &value;
    }
  }
}

void JitLogs::write(std::string_view info, std::string_view errors) const {
  for (const auto& [log, text] : {std::pair(info_, info), std::pair(errors_, errors)}) {
    if (!log.buffer || log.room == 0) continue;
    const std::size_t length = text.copy(log.buffer, log.room - 1);
    log.buffer[length] = '\0';
    *log.length = reinterpret_cast<void*>(length);
  }
}

Module load_code(const Code& code, const JitLogs& logs) {
  return load_or_refuse(code, logs, [&]() -> Module {
    const std::vector<std::string_view> images(code.images.begin(), code.images.end());
    if (code.takes_stand_in && images.size() == 1) {
      if (std::optional<Module> stand_in = load_stand_in(device(), images[0], code.name)) {
        note_for_summary("in installed packages, PTX for a newer GPU has stood in for machine code");
        return *std::move(stand_in);
      }
    }
    Module module = device().link(images, code.name, code.ptxas_options);
    logs.write(logs.wants_info() ? to_text(module.warnings()) : "", {});
    return module;
  });
}

void check_link_input(const Code& code, const JitLogs& logs) {
  load_or_refuse(code, logs, [&] {
    for (const std::string& image : code.images) {
      const Verdict verdict = verdict_on(image, code.name);
      if (verdict.refusal) throw Error(*verdict.refusal);
      if (verdict.missing_ptx) throw Error(Status::no_binary_for_gpu, {*verdict.missing_ptx}, {});
    }
  });
}

}  // namespace ptxemu::driver
