// Work that runs in the order of its stream, and in no other order than streams and events give it. Two
// pieces that touch the same bytes in no order are a race, whichever ran first.
//
// Work starts when it is submitted, and runs until it ends or has to wait. Then it goes on within any later
// call that submits, asks or waits.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptxemu/device.hpp"

namespace ptxemu {

namespace api {
struct Machine;
struct StreamState;
}  // namespace api
namespace queue {
class Job;
}

// How the host passes the time while all work waits.
struct Waiting {
  std::function<void(const std::function<void()>& sleep)> around_sleep{};
  bool others_may_submit = false;  // Other threads may yet submit what it waits for.
};

// A point in a stream. At first it is one that has been passed.
class PTXEMU_API Event {
 public:
  // Whether the work before it has ended. If so, all that the host does next comes after that work.
  bool query() const;
  // Waits for that. Work that can never end gets a `deadlock`.
  void synchronize(const Waiting& waiting = {}) const;
  // A kernel that waits for this may start before the kernel before it has ended, as in a programmatic
  // dependent launch.
  Event at_trigger() const;

  bool operator==(const Event&) const = default;

 private:
  friend class Stream;

  std::shared_ptr<api::Machine> machine_;
  std::shared_ptr<queue::Job> job_;
  bool is_at_trigger_ = false;
};

class Stream;

// What work other than a kernel does to the device's memory, in slices of rows.
struct MemoryUse {
  enum class Kind { read, write, poll, signal, allocate, free };

  Kind kind = Kind::read;
  Address first{};
  std::size_t row_bytes = 0;
  std::size_t rows = 1, pitch = 0;
  std::size_t slices = 1, slice_pitch = 0;
};

// Work that the host does in a stream's order.
struct Work {
  enum class Next {
    end,      // Once what it has put in `inner` has ended,
    again,    // or then it runs again.
    ask_soon  // It goes on in another thread.
  };

  std::string_view name{};  // "a copy". It has to be a constant.
  std::vector<MemoryUse> uses{};
  // Work in `inner` comes after all that is before this work, and is a part of it.
  std::function<Next(const Stream& inner)> run{};
  std::function<bool()> is_ready{};  // Until it is, the work waits.
  bool tells_host = false;  // It is the program's own code, which may pass on that earlier work has ended.
  Origin origin{};
};

// For a caller that keeps account of work by itself.
struct Handling {
  std::function<bool()> is_wanted{};  // If not, what is left of the work is dropped.
  // Gets the result of a kernel and then that of each one that it launches, or else the findings of other
  // work.
  std::function<void(LaunchResult)> take{};
  // Nothing can run beside it, unless more streams are made. A kernel's reads are then noted only roughly.
  bool is_alone = false;
};

struct StreamLabel {
  std::string name = "a stream";
  std::string missing{};  // What would order two pieces of work that both have this label.
};

// Copies share one stream, and the last waits for its work. It may take the kernels and memory of any device
// of its device's machine.
class PTXEMU_API Stream {
 public:
  explicit Stream(const Device& device, StreamLabel label = {});
  // A stream that begins with those events, and shares this one's findings, and its label unless given
  // another. Nothing waits for its work by itself.
  Stream branch(std::span<const Event> after, std::shared_ptr<const StreamLabel> label = {}) const;

  // These throw Error for a launch that is refused, and for a range that lies in no allocation.
  template <class... Arguments>
  void launch(const Kernel& kernel, const LaunchConfig& config, const Arguments&... arguments) const {
    launch_with(kernel, config, std::array<Argument, sizeof...(Arguments)>{Argument(arguments)...});
  }
  void launch_with(const Kernel& kernel, const LaunchConfig& config,
                   std::span<const Argument> arguments) const;
  void launch_packed(const Kernel& kernel, LaunchConfig config, std::vector<std::byte> parameters,
                     Handling handling = {}) const;
  void copy(Address to, Address from, std::size_t bytes) const;
  void fill(Address to, std::byte value, std::size_t bytes) const;
  void submit(Work work, Handling handling = {}) const;

  Event record() const;
  void wait(const Event& event) const;
  // Waits for its work, and gives all that has come of it since the last time. Work after a fault is dropped.
  LaunchResult synchronize() const;

  explicit Stream(std::shared_ptr<api::StreamState> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<api::StreamState> state_;
};

// Lets the work of the device's machine go on as far as it can. False if none is left.
PTXEMU_API bool advance_work(const Device& device);
// Whether any has had to stop, and so needs such a call.
PTXEMU_API bool has_waiting_work(const Device& device);
// Waits for all of it, as Event::synchronize does, but not for the host: as when the program ends.
PTXEMU_API void finish_work(const Device& device);

}  // namespace ptxemu
