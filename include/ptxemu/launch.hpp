// What a launch is given, and what it gives back.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ptxemu/buffer.hpp"
#include "ptxemu/finding.hpp"
#include "ptxemu/status.hpp"

namespace ptxemu {

// CTAs `first` to `last`, both included, counted in grid order: x fastest.
struct BlockRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

// One thread to follow.
struct Trace {
  Dim3 block{0, 0, 0};
  Dim3 thread{0, 0, 0};
  // Called for each instruction that it reaches, with the values. It must not use the device.
  std::function<void(const Finding::Step&)> step{};
};

// What a kernel can ask of the driver that launches it.
class DriverServices {
 public:
  DriverServices(const DriverServices&) = delete;
  DriverServices& operator=(const DriverServices&) = delete;

  virtual std::optional<int> attribute(int which, int device) const = 0;
  virtual const char* error_text(Status status, bool as_name) const = 0;
  virtual std::optional<std::size_t> limit(int which, int device) const = 0;
  virtual bool set_condition(std::uint64_t handle, std::uint32_t value) const = 0;

 protected:
  DriverServices() = default;
  ~DriverServices() = default;
};

struct LaunchConfig {
  Dim3 grid{};
  Dim3 block{};
  std::size_t shared = 0;  // Bytes of dynamic shared memory.
  std::optional<Dim3> cluster{};
  bool cooperative = false;
  std::optional<BlockRange> blocks{};  // Runs only these CTAs, with their true %ctaid and %nctaid.
  // Called about ten times a second while the launch lasts, from one thread at a time. Returning
  // false ends the launch as a timeout does. It must not use the device.
  std::function<bool(std::uint64_t blocks_done, std::uint64_t blocks)> progress{};
  bool coverage = false;           // Fills in LaunchResult::coverage.
  std::optional<Address> watch{};  // Fills in LaunchResult::last_writer, for the byte at this address.
  bool statistics = false;         // Fills in LaunchResult::statistics.
  std::optional<Trace> trace{};
  // Says where the host makes this launch. It is called only if there are findings.
  std::function<std::string()> origin{};
  // With `coverage`: lists only the functions that the kernel can reach, and spends no time on the others.
  bool coverage_of_reachable = false;
  bool recallable = false;  // Keeps what it overwrites, even with no check on: see recall.hpp.
  const DriverServices* driver = nullptr;
  std::optional<std::uint32_t> sm_count{};  // Only so many of the GPU's SMs hold its blocks.
};

struct Counters {
  std::uint64_t blocks = 0;
  std::uint64_t thread_instructions = 0;  // Each PTX instruction, once for each thread that reached it.
  std::chrono::duration<double> time{};
};

// How often a launch reached one instruction.
struct Covered {
  Place place;
  std::uint64_t threads = 0;  // That reached it.
  bool branch = false;        // A bra with a guard.
  std::uint64_t taken = 0;
};

// What one instruction did in a launch.
struct Statistics {
  Place place;
  std::string opcode;                // "ld"
  std::uint64_t warps = 0;           // How often a warp reached it,
  std::uint64_t threads = 0;         // and with how many lanes in all.
  std::uint64_t transactions = 0;    // The 32-byte sectors of global memory that those warps touched.
  std::uint64_t bank_conflicts = 0;  // Their extra passes over shared memory's 32 banks.
};

// A store, and the thread that made it.
struct Writer {
  Place place;
  Dim3 block;
  Dim3 thread;
};

struct LaunchResult {
  Status status = Status::success;
  std::vector<Diagnostic> refusal;  // Why no thread ran; empty if the launch began.
  std::vector<Finding> findings;
  std::string output;        // What the kernel printed.
  std::string warnings;      // Of what fails no launch. Only a kernel's first launch has them.
  std::string error_output;  // What a GPU's driver would write to standard error, such as a failed assert.
  Counters counters;
  std::vector<Covered> coverage;  // Every instruction of the module, run or not, in order.
  std::optional<Writer> last_writer;
  std::vector<Statistics> statistics;  // The instructions that ran, in order.
  std::string report_failure;          // Why the findings are not in DeviceOptions::report; else empty.
  // Harmless defects of libraries, one of each that docs/known.md lists. The last note says which.
  std::vector<Finding> known_findings;

  bool clean() const { return status == Status::success && findings.empty(); }
};

// Why a launch was refused, or its findings. Empty if it is clean.
PTXEMU_API std::string problems_text(const LaunchResult& result);

}  // namespace ptxemu
