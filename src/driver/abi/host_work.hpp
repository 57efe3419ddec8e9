// Work that the host does in place of kernels: a call of cuBLAS, an operator of PyTorch. It takes its place
// in a stream, and its memory is checked. python/ptxemu_clients/driver.py mirrors these types.
#pragma once

#include "driver/abi/abi.hpp"
#include "ptxemu/host_view.hpp"

namespace ptxemu::driver {

struct HostOperand {
  enum class Use : std::uint64_t {
    read,     // A byte that is unwritten is a finding.
    inspect,  // A read that may meet such bytes.
    write,
  };

  ByteRows rows;  // Not empty.
  Use use;
  const char* name;
};

// All names have to last as long as the process.
struct HostWork {
  const char* name;
  const HostOperand* operands;
  std::size_t count;
  // Gets the host's address of each operand. It must not call the driver, and may give work that is to follow
  // at once, which has to stay valid until it is run again or released. Null for work that has been done
  // already.
  const HostWork* (*run)(void* data, std::byte* const* hosts);
  // Null, or called once `run` cannot be called again. A graph runs it at each launch.
  void (*release)(void* data);
  void* data;
  // `run` may wait for the program's other threads, as Python does for its lock. Nothing can follow it then.
  bool needs_own_thread = false;
};

// With no current context, it takes the primary one, as the runtime does.
extern "C" Status ptxemu_submit(Stream* stream, const HostWork* work);
// Fails the run. `subject` is what has been called, and `status` the name of what it returns, or empty.
extern "C" void ptxemu_tell_of_refusal(bool is_unimplemented, const char* subject, const char* status,
                                       const char* message) noexcept;
// A line for the summary of `exec`.
extern "C" void ptxemu_note(const char* text) noexcept;

}  // namespace ptxemu::driver
