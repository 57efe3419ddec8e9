// A launch that can be stopped at any instruction, looked at, and run forwards or backwards.
//
// To go back, it is undone and run again. Blocks and threads are given by their number, with x fastest.
// Addresses are generic ones, so they reach every state space.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptxemu/module.hpp"

namespace ptxemu {

namespace api {
struct DebuggerState;
}

struct ThreadId {
  std::uint64_t block = 0;
  std::uint32_t thread = 0;

  bool operator==(const ThreadId&) const = default;
};

// A time in a launch. Threads of a block that are at the same instruction run it together, as one step.
struct Moment {
  std::uint64_t epoch = 0;  // The block, where blocks run one after another. Else there is only one.
  std::uint64_t step = 0;   // From 1. The moment lies before that step.

  auto operator<=>(const Moment&) const = default;
};

// An instruction of the kernel, or of a function that it can call.
struct Statement {
  Place place;
  std::uint32_t function = 0;  // The same number for all of one function.
  std::size_t offset = 0;      // In Module::ptx().
};

// The step that is about to run.
struct Turn {
  std::uint32_t statement = 0;  // Into Debugger::statements().
  std::uint64_t block = 0;
  std::span<const std::uint32_t> lanes;  // A word for each warp.

  bool has(ThreadId id) const {
    return id.block == block && (lanes[id.thread / 32] >> id.thread % 32 & 1) != 0;
  }
};

// Bytes whose stores are looked for. Shared and local ones are those that the thread sees.
struct Watched {
  Address address{};
  std::uint64_t bytes = 1;
  ThreadId owner;
};

// Where to stop.
struct Goal {
  std::optional<BlockRange>
      blocks{};  // Only these can reach it, and the others run at full speed. None, if empty.
  // Gives the thread to stop for, if any. It may look at the launch, and must not throw. Going backwards, it
  // hears of each block from its start, and its last answer counts.
  std::function<std::optional<std::uint32_t>(const Turn&)> test{};
  std::vector<Watched> stores{};  // Forwards it stops after the store, and backwards before it.
  bool nan = false;               // Before a load or a computation that gives one.
  bool findings = true;           // At those that let the launch go on. The others always stop it.
};

struct Stop {
  enum class Reason {
    test,
    store,
    nan,
    finding,
    interrupted,  // Or out of time.
    end,          // Of the launch. Going backwards, nothing was found, and it has not moved.
  };

  Reason reason = Reason::end;
  ThreadId thread;                // Whom it is for.
  std::uint32_t statement = 0;    // The store,
  std::size_t watched = 0;        // and its entry in Goal::stores.
  std::vector<Finding> findings;  // Those that the next step makes.
  std::vector<Finding> passed;    // Earlier ones that no stop has given yet.
};

struct ThreadState {
  enum class Kind {
    absent,  // Its block is not running.
    exited,
    running,  // It is in the next step.
    ready,
    yielded,  // In a loop, so that others can run.
    waiting,
  };

  Kind kind = Kind::absent;
  std::vector<std::uint32_t> frames;  // Its next statement, and then each call that is open.
  std::string awaited;                // "barrier 0"
};

// A register or a special register.
struct RegisterValue {
  std::string name;
  std::string_view type;           // As PTX spells it, without the dot.
  std::vector<std::byte> bytes{};  // Empty if the thread has not set it.
};

// A variable or a kernel's parameter.
struct VariablePlace {
  Address address{};
  std::uint64_t bytes = 0;
  std::string_view type;  // Of an element.
  bool array = false;
};

// Nothing else may use the device while it lives. It leaves memory as it was before the launch.
class PTXEMU_API Debugger {
 public:
  // It starts before the first step. `interrupted` is asked often while it runs, from any thread. Throws
  // Error if the launch is refused.
  Debugger(const Kernel& kernel, const LaunchConfig& config, std::span<const Argument> arguments,
           std::function<bool()> interrupted = {});
  ~Debugger();
  Debugger(const Debugger&) = delete;
  Debugger& operator=(const Debugger&) = delete;

  const LaunchConfig& config() const;
  const std::vector<Statement>& statements() const;  // Each function's in a row, as they are written.

  // These throw Error if the launch has overwritten more than the 2 GiB that can be put back.
  Stop forward(const Goal& goal);
  Stop backward(const Goal& goal);
  Stop go_to(Moment moment);
  Moment now() const;
  // The last at which it is sure that the block has not begun.
  Moment before(std::uint64_t block) const;
  // As a plain launch gives it. Null until the debugger has seen how the launch ends.
  const LaunchResult* result() const;

  ThreadState state(ThreadId id) const;
  // Those of the function in that frame. For a thread that is absent or has exited, there are none.
  std::vector<RegisterValue> registers(ThreadId id, std::size_t frame) const;
  std::optional<RegisterValue> find_register(ThreadId id, std::size_t frame, std::string_view name) const;

  // False unless all of the bytes lie in one object.
  bool read(ThreadId id, Address address, std::span<std::byte> to) const;
  // From `offset` on. It takes the name that the PTX has, or the last part of that in the source.
  std::optional<VariablePlace> find_variable(std::string_view name, std::uint64_t offset = 0) const;
  // Of an address in "global", "shared", "local", "const" or "param". Throws Error for any other.
  Address generic(std::string_view space, std::uint64_t address) const;
  // "data", "data+16" or "data-8". Empty if it is near nothing that has a name.
  std::string describe(Address address) const;

 private:
  std::unique_ptr<api::DebuggerState> state_;
};

}  // namespace ptxemu
