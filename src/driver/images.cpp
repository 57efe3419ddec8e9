#include "driver/images.hpp"

#include <cstring>

#include "driver/tally.hpp"
#include "host/files.hpp"
#include "ptxemu/inspect.hpp"

namespace ptxemu::driver {
namespace {

// A bundle is this, and then each image after its size in 8 bytes, and then a size of 0. Programs keep
// bundles in their caches, so another layout would need another mark.
constexpr std::string_view bundle_mark = "\x7fptxemu link";

std::vector<std::string> unbundle(std::string_view rest) {
  std::vector<std::string> images;
  for (rest.remove_prefix(bundle_mark.size());; rest.remove_prefix(images.back().size())) {
    std::uint64_t size = 0;
    require(rest.size() >= sizeof size, Status::invalid_image);
    std::memcpy(&size, rest.data(), sizeof size);
    rest.remove_prefix(sizeof size);
    if (size == 0) return images;
    require(size <= rest.size(), Status::invalid_image);
    images.emplace_back(rest.substr(0, size));
  }
}

[[noreturn]] void refuse_code(const Error& error, const JitLogs& logs) {
  logs.write({}, error.log());
  ++tally().refusals;
  throw error;
}

}  // namespace

Code code_at(const void* image) {
  require(image != nullptr);
  // strncmp reads no further than the end of a short text.
  const char* const start = static_cast<const char*>(image);
  if (std::strncmp(start, bundle_mark.data(), bundle_mark.size()) == 0)
    return {"<linked>", unbundle({start, std::size_t{1} << 40})};
  const std::vector<std::string_view> images = images_at(image);
  return {.images = {images.begin(), images.end()}};
}

Code code_in_file(const char* path) {
  std::string contents = host::read_file(&in(path));
  if (contents.starts_with(bundle_mark)) return {path, unbundle(contents)};
  return {path, {std::move(contents)}};
}

std::string bundle(const Code& code) {
  std::string bytes(bundle_mark);
  const auto add = [&](std::string_view image) {
    const std::uint64_t size = image.size();
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(image);
  };
  for (const std::string& image : code.images) add(image);
  add({});
  return bytes;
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
  try {
    const std::vector<std::string_view> images(code.images.begin(), code.images.end());
    Module module =
        images.size() == 1 ? device().load(images[0], code.name) : device().link(images, code.name);
    logs.write(logs.wants_info() ? to_text(module.warnings()) : "", {});
    return module;
  } catch (const Error& error) {
    refuse_code(error, logs);
  }
}

void check_link_input(const Code& code, const JitLogs& logs) {
  for (const std::string& image : code.images) {
    const Inspection inspection = Inspection::of(image, code.name, {.threads = 1, .relocatable = true});
    const Verdict verdict = inspection.verdict(gpu(), device().driver());
    if (verdict.refusal) refuse_code(*verdict.refusal, logs);
    if (verdict.missing_ptx) refuse_code(Error(Status::no_binary_for_gpu, {*verdict.missing_ptx}, {}), logs);
  }
}

}  // namespace ptxemu::driver
