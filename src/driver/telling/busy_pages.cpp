#include "driver/telling/busy_pages.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <boost/align/align_down.hpp>
#include <boost/align/align_up.hpp>
#include <climits>
#include <fstream>
#include <future>
#include <map>
#include <mutex>

#include "driver/telling/call_site.hpp"
#include "driver/telling/host_accesses.hpp"
#include "driver/telling/host_cpu.hpp"
#include "driver/telling/tally.hpp"
#include "driver/telling/telling.hpp"
#include "host/environment.hpp"
#include "host/inheritance.hpp"
#include "ptxemu/host_guard.hpp"

namespace ptxemu::driver {
namespace {

// Each takes up to four of the process's mappings, of which it has some 65,000.
constexpr std::size_t most_protected = 4096;
// An access to other bytes of a protected page costs two signals. After so many, such pages are left open.
constexpr unsigned most_steps = 256;

const std::uint64_t page = static_cast<std::uint64_t>(getpagesize());

// Addresses, from the one up to the other.
struct Span {
  bool empty() const { return first >= end; }
  bool holds(std::uint64_t address) const { return address >= first && address < end; }
  Span within(Span other) const { return {std::max(first, other.first), std::min(end, other.end)}; }
  Span pages() const {
    return empty() ? Span{}
                   : Span{boost::alignment::align_down(first, page), boost::alignment::align_up(end, page)};
  }
  void allow(int rights) const {
    if (!empty()) mprotect(reinterpret_cast<void*>(first), end - first, rights);
  }

  std::uint64_t first = 0, end = 0;
};

struct Guarded {
  std::uint64_t start() const { return static_cast<std::uint64_t>(memory->address); }
  Span busy(bool for_writing) const {
    const ByteRange range = memory->span(for_writing);
    return {start() + range.offset, start() + range.offset + range.bytes};
  }
  // The part of it that lies in the allocation.
  ByteRange range_of(Span span) const {
    const Span part = span.within({start(), start() + memory->bytes});
    return part.empty() ? ByteRange{} : ByteRange{part.first - start(), part.end - part.first};
  }
  bool is_race(Span span, bool writes) const {
    return range_of(span).bytes != 0 && memory->is_busy(range_of(span), writes);
  }
  // Where a page is not protected, writes still show afterwards.
  void keep_copy(Span span) {
    const Span part = span.within(busy(true));
    const auto* const first = reinterpret_cast<const std::byte*>(part.first);
    if (!part.empty() && copies.size() < most_steps)
      copies.try_emplace(part.first, first, first + (part.end - part.first));
  }
  void close(Span span) const {
    span.within(unwritable).allow(PROT_READ);
    span.within(unreadable).allow(PROT_NONE);
  }
  void open() {
    std::exchange(unwritable, {}).allow(PROT_READ | PROT_WRITE);
    unreadable = {};
  }

  const BusyMemory* memory;
  Span unwritable{}, unreadable{};  // Whole pages.
  std::map<std::uint64_t, std::vector<std::byte>> copies{};
  unsigned steps = 0;
};

// A signal's handler may call `write`, and so come here, while its thread holds the lock.
thread_local bool is_in_guard = false;

class PageGuard final : public HostGuard {
 public:
  static PageGuard& get() {
    static auto& guard = *new PageGuard;
    return guard;
  }

  void guard(const BusyMemory& memory) override {
    watch_for_faults();
    const Lock lock(*this);
    Guarded& entry = guarded_[static_cast<std::uint64_t>(memory.address)] = {&memory};
    const Span whole{entry.start(), entry.start() + memory.bytes};
    const Span own = memory.has_own_pages ? whole.pages()
                                          : Span{boost::alignment::align_up(whole.first, page),
                                                 boost::alignment::align_down(whole.end, page)};
    if (!memory.has_own_pages) {
      entry.keep_copy({whole.first, own.first});
      entry.keep_copy({std::max(own.first, own.end), whole.end});
    }
    if (guarded_.size() <= most_protected) {
      entry.unwritable = entry.busy(true).pages().within(own);
      entry.unreadable = entry.busy(false).pages().within(own);
      entry.close(own);
    }
    count_ = guarded_.size();
  }

  void release(const BusyMemory& memory) override {
    const Lock lock(*this);
    Guarded entry = std::move(guarded_.extract(static_cast<std::uint64_t>(memory.address)).mapped());
    entry.open();
    count_ = guarded_.size();
    ++changes_;
    for (const auto& [first, bytes] : entry.copies) {
      const auto* const now = reinterpret_cast<const std::byte*>(first);
      for (std::size_t offset = 0; offset < bytes.size(); ++offset) {
        const Span byte{first + offset, first + offset + 1};
        if (now[offset] == bytes[offset] || !entry.is_race(byte, true)) continue;
        return report(entry, byte, true,
                      [] { return "some place before " + describe_calls(return_addresses()).text; });
      }
    }
  }

  bool serve_fault(std::uint64_t address, mcontext_t& machine) {
    thread_local std::uint64_t changes_seen = 0;
    const Span byte{address, address + 1};
    const bool writes = is_write(machine);
    if (is_in_guard) return false;
    if (is_race(byte, writes))
      report_if_race(byte, writes, [site = locate_fault(machine)] { return site().text; });
    const Lock lock(*this);
    Guarded* const entry = entry_at(address);
    // Another thread may have opened the page since.
    if (!entry || !entry->unwritable.holds(address)) return std::exchange(changes_seen, changes_) != changes_;
    byte.pages().allow(PROT_READ | PROT_WRITE);
    if (++entry->steps <= most_steps && stepped_count < stepped.size() && trap_after_next(machine, true)) {
      stepped[stepped_count++] = address;
    } else {
      entry->keep_copy(byte.pages());
    }
    return true;
  }

  bool serve_trap(mcontext_t& machine) {
    if (stepped_count == 0) return false;
    trap_after_next(machine, false);
    const Lock lock(*this);
    for (const std::uint64_t address : std::span(stepped.data(), std::exchange(stepped_count, 0))) {
      if (const Guarded* const entry = entry_at(address)) entry->close(Span{address, address + 1}.pages());
    }
    return true;
  }

  // The system does not fault on a protected page: it fails the call.
  static void before_system_access(const void* first, std::size_t bytes, bool writes) {
    PageGuard& self = get();
    if (self.count_ == 0 || is_in_guard || bytes == 0) return;
    const Span span{reinterpret_cast<std::uintptr_t>(first), reinterpret_cast<std::uintptr_t>(first) + bytes};
    if (self.is_race(span, writes))
      self.report_if_race(span, writes, [text = locate_caller().text] { return text; });
    const Lock lock(self);
    Guarded* const entry = self.entry_at(span.first);
    if (entry)
      span.pages().within(writes ? entry->unwritable : entry->unreadable).allow(PROT_READ | PROT_WRITE);
  }

 private:
  struct Lock {
    explicit Lock(PageGuard& guard) : held(guard.mutex_) { is_in_guard = true; }
    ~Lock() { is_in_guard = false; }

    std::lock_guard<std::mutex> held;
  };

  PageGuard() {
    pthread_atfork([] { get().mutex_.lock(); }, [] { get().mutex_.unlock(); }, [] { get().mutex_.unlock(); });
  }

  // The one whose bytes or protected pages hold it.
  Guarded* entry_at(std::uint64_t address) {
    auto next = guarded_.upper_bound(address);
    if (next != guarded_.end() && next->second.unwritable.holds(address)) return &next->second;
    if (next == guarded_.begin()) return nullptr;
    Guarded& entry = (--next)->second;
    return address - entry.start() < entry.memory->bytes || entry.unwritable.holds(address) ? &entry
                                                                                            : nullptr;
  }

  bool is_race(Span span, bool writes) {
    const Lock lock(*this);
    const Guarded* const entry = entry_at(span.first);
    return entry && entry->steps != UINT_MAX && entry->is_race(span, writes);
  }

  // One finding is enough for an allocation, until other work uses it. The thread may be on a small stack.
  void report_if_race(Span span, bool writes, const Origin& origin) {
    const Lock lock(*this);
    Guarded* const entry = entry_at(span.first);
    if (!entry) return;
    entry->open();
    entry->copies.clear();
    entry->steps = UINT_MAX;
    ++changes_;
    std::async(std::launch::async, [&] {
      is_in_guard = true;
      report(*entry, span, writes, origin);
    }).get();
  }

  static void report(const Guarded& entry, Span span, bool writes, const Origin& origin) {
    if (const auto finding = entry.memory->report(entry.range_of(span), writes, origin)) tell(*finding);
  }

  // The pages that one instruction has been let into.
  static inline thread_local std::array<std::uint64_t, 8> stepped{};
  static inline thread_local std::size_t stepped_count = 0;

  std::mutex mutex_;
  std::map<std::uint64_t, Guarded> guarded_;
  std::atomic<std::size_t> count_ = 0;
  std::uint64_t changes_ = 0;
};

bool is_under_another_tool() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("TracerPid:"))
      return !line.ends_with("\t0") || host::variable("LD_PRELOAD").find("vgpreload") != std::string::npos;
  }
  return false;
}

}  // namespace

void guard_busy_memory(const Device& device) {
  if (!under_exec() || is_under_another_tool()) return;
  set_host_guard(device, PageGuard::get());
  if (void* const hook = dlsym(RTLD_DEFAULT, host::system_access_hook))
    static_cast<std::atomic<host::SystemAccessHook>*>(hook)->store(PageGuard::before_system_access);
}

bool serve_guard(const siginfo_t& signal, mcontext_t& machine) {
  if (signal.si_signo == SIGTRAP) return PageGuard::get().serve_trap(machine);
  return signal.si_signo == SIGSEGV && signal.si_code == SEGV_ACCERR &&
         PageGuard::get().serve_fault(reinterpret_cast<std::uintptr_t>(signal.si_addr), machine);
}

}  // namespace ptxemu::driver
