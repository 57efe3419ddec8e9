#include "driver/telling/logs.hpp"

#include <deque>
#include <fstream>
#include <map>
#include <mutex>

#include "driver/core/state.hpp"

namespace ptxemu::driver {
namespace {

constexpr std::size_t most_logged_bytes = 25600;
constexpr std::string_view lines_are_missing = "[earlier messages are left out]\n";

// The driver's lock is not held when a line is added.
struct Log {
  static Log& get() {
    static auto& log = *new Log;
    return log;
  }

  void add(const std::string& message) {
    constexpr std::size_t longest = 1024;
    bytes += lines.emplace_back(message.substr(0, longest) + '\n').size();
    ++end;
    for (; bytes + lines_are_missing.size() >= most_logged_bytes; lines.pop_front())
      bytes -= lines.front().size();
  }

  // The newest lines that fit, of those from `next` on, which then moves to the end.
  std::string dump(unsigned* next, std::size_t room) {
    const std::lock_guard lock(mutex);
    const std::size_t wanted = end - (next ? *next : 0);
    require(wanted <= end);
    auto first = lines.end() - static_cast<std::ptrdiff_t>(std::min(wanted, lines.size()));
    std::size_t length = 0;
    for (auto each = first; each != lines.end(); ++each) length += each->size();
    std::string text(wanted > lines.size() || length > room ? lines_are_missing : "");
    while (first != lines.end() && text.size() + length > room) length -= first++->size();
    require(wanted == 0 || first != lines.end());
    for (; first != lines.end(); ++first) text += *first;
    give(next, end);
    return text;
  }

  std::mutex mutex;
  std::map<std::uintptr_t, std::pair<LogFunction, void*>> readers;  // By handle.
  std::uintptr_t last_handle = 0;
  std::deque<std::string> lines;
  std::size_t bytes = 0;
  unsigned end = 0;  // How many lines there have been.
};

}  // namespace

void log_error(std::string message) {
  std::unique_lock lock(Log::get().mutex);
  Log::get().add(message);
  const auto readers = Log::get().readers;
  lock.unlock();
  for (const auto& [handle, reader] : readers) reader.first(reader.second, 0, message.data(), message.size());
}

PTXEMU_ENTRY Status cuLogsRegisterCallback(LogFunction function, void* data, std::uintptr_t* handle) {
  return enter_early(Act::call, [&] {
    require(function != nullptr);
    Log& log = Log::get();
    const std::lock_guard lock(log.mutex);
    log.readers[++log.last_handle] = {function, data};
    give(handle, log.last_handle);
  });
}

PTXEMU_ENTRY Status cuLogsUnregisterCallback(std::uintptr_t handle) {
  return enter_early(Act::call, [&] {
    const std::lock_guard lock(Log::get().mutex);
    require(Log::get().readers.erase(handle) != 0);
  });
}

PTXEMU_ENTRY Status cuLogsCurrent(unsigned* next, unsigned flags) {
  return enter_early(Act::query, [&] {
    require(flags == 0);
    const std::lock_guard lock(Log::get().mutex);
    out(next) = Log::get().end;
  });
}

PTXEMU_ENTRY Status cuLogsDumpToFile(unsigned* next, const char* path, unsigned flags) {
  return enter_early(Act::query, [&] {
    require(path && flags == 0);
    std::ofstream file(path);
    require(file && file << Log::get().dump(next, most_logged_bytes) << std::flush);
  });
}

PTXEMU_ENTRY Status cuLogsDumpToMemory(unsigned* next, char* buffer, std::size_t* size, unsigned flags) {
  return enter_early(Act::query, [&] {
    const std::size_t room = std::exchange(out(size), 0);
    require(buffer && room > 0 && flags == 0);
    *buffer = '\0';
    const std::string text = Log::get().dump(next, room - 1);
    std::copy_n(text.c_str(), text.size() + 1, buffer);
    *size = text.size();
  });
}

}  // namespace ptxemu::driver
