#include "driver/telling/host_accesses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <future>
#include <utility>

#include "driver/memory/allocations.hpp"
#include "driver/telling/busy_pages.hpp"
#include "driver/telling/call_site.hpp"
#include "driver/telling/host_cpu.hpp"
#include "driver/telling/tally.hpp"
#include "host/address_map.hpp"
#include "report/text.hpp"

namespace ptxemu::driver {
namespace {

std::atomic<std::uint64_t> highest_given = 0;

// Most of the device's range is far from any allocation, and a wild pointer may lie there by chance.
bool is_device_address(std::uint64_t address) {
  constexpr std::uint64_t reach = 256 * address_map::wide.gap;  // For variables that only kernels have named.
  constexpr std::uint64_t header = 4096;                        // Which `free` looks for before a block.
  if (address >= address_map::wide_heap.first - header) return address < address_map::wide_heap.first + reach;
  return address >= address_map::wide.first - header && address < highest_given + reach;
}

std::string whereabouts(Address address) {
  // The fault may have struck in a call of the driver.
  const std::unique_lock lock(state().mutex, std::try_to_lock);
  const Allocation* found = lock ? allocation_at(address) : nullptr;
  if (!found) return "Only kernels and CUDA's copies can reach such an address.";
  return fmt::format("It lies {} into the device's allocation at {:#x}, of {}.",
                     counted(pointer_to(address) - pointer_to(found->start), "byte"),
                     std::uint64_t(found->start), counted(found->memory.bytes(), "byte"));
}

// The fault is this thread's own doing, at an access to the program's data, so it holds none of the C
// library's locks. But it may be on a small stack.
void tell_of_access(std::uint64_t address, const mcontext_t& machine) {
  const auto site = locate_fault(machine);
  std::async(std::launch::async, [&] {
    const Diagnostic what{
        .message = fmt::format("the host reads or writes device memory, at {:#x}", address),
        .cause = whereabouts(Address{address}),
        .cure = "Copy it with cudaMemcpy, free it with cudaFree, or use cudaMallocManaged."};
    tell(host::Incident{.kind = host::Incident::Kind::host_access, .diagnostics = {what}, .site = site()});
  }).get();
}

// A host with 48-bit addresses faults without saying at which.
void examine_fault(const siginfo_t& signal, const mcontext_t& machine) {
  if (signal.si_code <= 0) return;  // It was sent.
  const std::array<std::uint64_t, 2> addresses =
      signal.si_code == SI_KERNEL
          ? memory_operands(machine)
          : std::array<std::uint64_t, 2>{reinterpret_cast<std::uintptr_t>(signal.si_addr)};
  const auto* address = std::ranges::find_if(addresses, is_device_address);
  // The program's handler may pass it on to an older one of ours.
  thread_local std::pair<std::uint64_t, std::uint64_t> last;
  if (address == addresses.end()) return;
  const std::pair fault(*address, instruction_address(machine));
  if (std::exchange(last, fault) == fault) return;
  try {
    tell_of_access(*address, machine);
  } catch (const std::exception&) {
    tell_of_unexplained_refusal();
  }
}

// Each of the program's handlers gets one of ours in front of it, which always leads to the same. So the
// program can save, restore and chain them as it would its own.
constexpr std::size_t most_handlers = 16;
std::array<struct sigaction, most_handlers> behind;
std::size_t handlers_in_use = 0;

template <std::size_t index>
void in_front(int number, siginfo_t* signal, void* context) {
  const int error = errno;
  mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  const bool is_served = serve_guard(*signal, machine);
  if (!is_served && number != SIGTRAP) examine_fault(*signal, machine);
  errno = error;
  if (is_served) return;
  const struct sigaction& next = behind[index];
  if (next.sa_handler != SIG_DFL)
    return (next.sa_flags & SA_SIGINFO) != 0 ? next.sa_sigaction(number, signal, context)
                                             : next.sa_handler(number);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

constexpr auto own_handlers = []<std::size_t... index>(std::index_sequence<index...>) {
  return std::array{&in_front<index>...};
}(std::make_index_sequence<most_handlers>());

void step_in_front(int number) {
  struct sigaction action{};
  sigaction(number, nullptr, &action);
  if (action.sa_handler == SIG_IGN || std::ranges::count(own_handlers, action.sa_sigaction) != 0) return;
  const std::span known(behind.data(), handlers_in_use);
  const std::size_t index =
      std::ranges::find(known, action.sa_handler, [](auto& each) { return each.sa_handler; }) - known.begin();
  if (index == most_handlers) return;
  if (index == handlers_in_use) behind[handlers_in_use++] = action;
  action.sa_sigaction = own_handlers[index];
  action.sa_flags |= SA_SIGINFO;
  sigaction(number, &action, nullptr);
}

}  // namespace

std::function<host::CallSite()> locate_fault(const mcontext_t& machine) {
  if (const std::optional<host::CallSite> in_python = python_call_site())
    return [site = *in_python] { return site; };
  auto* const instruction = reinterpret_cast<std::byte*>(instruction_address(machine));
  std::vector<void*> calls = return_addresses();
  calls.erase(calls.begin(), std::ranges::find(calls, instruction));
  if (!calls.empty()) calls.front() = instruction + 1;  // As if it were a return address.
  return [calls] { return describe_calls(calls); };
}

void watch_for_faults() {
  step_in_front(SIGSEGV);
  step_in_front(SIGTRAP);
}

void watch_for_host_accesses(Address given) {
  const auto address = static_cast<std::uint64_t>(given);
  if (address < address_map::wide.first || !under_exec()) return;
  highest_given = std::max<std::uint64_t>(highest_given, address);
  step_in_front(SIGSEGV);
  step_in_front(SIGBUS);  // For an address in the frame pointer's register.
}

}  // namespace ptxemu::driver
