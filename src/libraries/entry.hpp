// How a function of cuBLAS or cuRAND gets its C name, and how it fails.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <unordered_set>

#include "driver/abi/exports.hpp"
#include "driver/abi/host_work.hpp"

namespace ptxemu::libraries {

// Each library has its own number for these.
enum class Outcome { success, not_initialized, no_memory, invalid, not_a_multiple, failed, unsupported };

struct Code {
  int number;
  const char* name;
};
using Codes = std::array<Code, 7>;  // In the order of Outcome.

struct Rejection {
  Outcome outcome;
  std::string why;  // Empty if the run goes on: the user has heard of it, or the program was only asking.
};

inline void require(bool condition, const char* why, Outcome outcome = Outcome::invalid) {
  if (!condition) throw Rejection{outcome, why};
}
[[noreturn]] inline void not_implemented(const std::string& what) {
  throw Rejection{Outcome::unsupported, what + " is not implemented"};
}
// For the status of a call of the driver, which tells of its own failures.
inline void require_success(Status status) { require(status == Status::success, "", Outcome::failed); }

template <class T>
T& given(T* place) {
  require(place != nullptr, "a pointer is null");
  return *place;
}

// Runs the body of the function with that name. What it throws becomes the code, and its cause is told.
int run_entry(const Codes& codes, const char* name, const std::function<void()>& body) noexcept;
int refuse_entry(const Codes& codes, const char* name) noexcept;

template <std::size_t size>
struct Name {
  constexpr Name(const char (&text)[size]) { std::copy_n(text, size, letters.data()); }
  std::array<char, size> letters{};
};

// The live objects of one type, so that a stale or wild handle is refused and not followed.
template <class T>
class Handles {
 public:
  static T* add(T object) {
    const std::lock_guard lock(get().mutex_);
    return *get().live_.insert(new T(std::move(object))).first;
  }
  static T& checked(T* handle) {
    const std::lock_guard lock(get().mutex_);
    require(get().live_.contains(handle), "its handle was never created, or has been destroyed",
            Outcome::not_initialized);
    return *handle;
  }
  static void destroy(T* handle) {
    require(handle != nullptr, "", Outcome::not_initialized);
    checked(handle);
    const std::lock_guard lock(get().mutex_);
    get().live_.erase(handle);
    delete handle;
  }

 private:
  static Handles& get() {
    static auto& handles = *new Handles;
    return handles;
  }

  std::mutex mutex_;
  std::unordered_set<T*> live_;
};

// Gives the driver work that it then owns: an object with `const HostWork* run(std::byte* const* hosts)`.
template <class Job>
void submit(driver::Stream* stream, const char* name, std::span<const driver::HostOperand> operands,
            Job* job) {
  const driver::HostWork work{
      name,
      operands.data(),
      operands.size(),
      [](void* data, std::byte* const* hosts) { return static_cast<Job*>(data)->run(hosts); },
      [](void* data) { delete static_cast<Job*>(data); },
      job};
  require_success(ptxemu_submit(stream, &work));
}

// The release that the libraries claim, by the number of its property: major, minor or patch.
inline int version_part(int property, int major) {
  require(property >= 0 && property <= 2, "");
  return property == 0 ? major : 0;
}

}  // namespace ptxemu::libraries
