#include "driver/state.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <new>

#include "driver/call_site.hpp"
#include "report/text.hpp"

namespace ptxemu::driver {
namespace {

Status explain_exception() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure.status;
  } catch (const Error& error) {
    // Programs find out how much room there is by asking for too much.
    if (error.status() == Status::out_of_memory) return error.status();
    say(fmt::format("{}  in the call from {}", to_text(error.diagnostics()), call_site()));
    return error.status();
  } catch (const std::bad_alloc&) {
    return Status::out_of_memory;
  } catch (const std::exception& error) {
    say(error.what());
  } catch (...) {
    say("a callback threw an exception");
  }
  return status::unknown;
}

}  // namespace

State& state() {
  static auto& the_state = *new State;
  return the_state;
}

const Device& device() {
  State& driver = state();
  if (!driver.device) driver.device.emplace(driver.options);
  return *driver.device;
}

void say(std::string_view text) { std::fprintf(stderr, "ptxemu: %s\n", printable(text).c_str()); }

Status run_entry(bool needs_init, const void* body, void (*call)(const void*)) noexcept {
  try {
    State& driver = state();
    const std::lock_guard lock(driver.mutex);
    if (needs_init && !driver.initialized) return status::not_initialized;
    try {
      call(body);
      return Status::success;
    } catch (...) {
      return explain_exception();
    }
  } catch (const std::bad_alloc&) {
    return Status::out_of_memory;
  }
}

}  // namespace ptxemu::driver
