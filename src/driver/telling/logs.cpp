#include "driver/telling/logs.hpp"

#include <map>
#include <mutex>

#include "driver/core/state.hpp"

namespace ptxemu::driver {
namespace {

using LogFunction = void (*)(void* data, int level, char* message, std::size_t length);

struct LogReaders {
  static LogReaders& get() {
    static auto& readers = *new LogReaders;
    return readers;
  }

  std::mutex mutex;
  std::map<std::uintptr_t, std::pair<LogFunction, void*>> by_handle;
  std::uintptr_t last_handle = 0;
};

}  // namespace

void log_error(std::string message) {
  std::unique_lock lock(LogReaders::get().mutex);
  const auto readers = LogReaders::get().by_handle;
  lock.unlock();
  for (const auto& [handle, reader] : readers) reader.first(reader.second, 0, message.data(), message.size());
}

PTXEMU_ENTRY Status cuLogsRegisterCallback(LogFunction function, void* data, std::uintptr_t* handle) {
  return enter_early(Act::call, [&] {
    require(function != nullptr);
    LogReaders& readers = LogReaders::get();
    const std::lock_guard lock(readers.mutex);
    readers.by_handle[++readers.last_handle] = {function, data};
    give(handle, readers.last_handle);
  });
}

PTXEMU_ENTRY Status cuLogsUnregisterCallback(std::uintptr_t handle) {
  return enter_early(Act::call, [&] {
    const std::lock_guard lock(LogReaders::get().mutex);
    require(LogReaders::get().by_handle.erase(handle) != 0);
  });
}

}  // namespace ptxemu::driver
