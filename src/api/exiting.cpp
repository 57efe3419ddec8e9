#include "api/exiting.hpp"

#include <atomic>
#include <mutex>
#include <vector>

namespace ptxemu::api {
namespace {

std::atomic<bool> exiting = false;

// It is made after the statics of the libraries that we use, and so destroyed before them.
const struct ExitNotice {
  ~ExitNotice() { exiting = true; }
} exit_notice;

}  // namespace

bool is_exiting() { return exiting; }

void keep_to_the_end(const void* object) {
  static std::mutex mutex;
  static auto& kept = *new std::vector<const void*>;
  const std::lock_guard lock(mutex);
  kept.push_back(object);
}

}  // namespace ptxemu::api
