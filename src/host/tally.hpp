// What `ptxemu exec` and the drivers of the processes below it share: a file that each maps. It takes no lock
// and starts as zeros, so a process can be killed at any point, and what it has told stays.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ptxemu::host {

// The variables by which `exec` passes on what is no option of a device.
inline constexpr const char* capture_variable = "PTXEMU_CAPTURE";
inline constexpr const char* capture_kernel_variable = "PTXEMU_CAPTURE_KERNEL";

// Cut short if it is too long.
template <std::size_t room>
class SharedText {
 public:
  void set(std::string_view text) { size_ = text.copy(letters_.data(), room); }
  std::string_view get() const { return std::string_view(letters_.data(), room).substr(0, size_); }

 private:
  std::size_t size_;
  std::array<char, room> letters_;
};

// How often each key has been met, for the first few thousand.
class Occurrences {
 public:
  using Place = std::uint32_t;
  struct Met {
    Place place;
    bool first;  // Also every time, for a key that has found no room.
  };

  Met meet(std::uint64_t key);
  // 0 for a key that has found no room.
  std::uint64_t count(Place place) const { return place < counts_.size() ? counts_[place].load() : 0; }

 private:
  std::array<std::atomic<std::uint64_t>, 4096> keys_, counts_;
};

// The first few entries of the summary.
template <std::size_t room>
struct Entries {
  struct Entry {
    Occurrences::Place place;
    SharedText<1000> text;
    SharedText<1000> suppression;
  };

  void add(Occurrences::Place place, std::string_view text, std::string_view suppression) {
    const std::uint64_t index = count++;
    if (index >= room) return;
    first[index].place = place;
    first[index].text.set(text);
    first[index].suppression.set(suppression);
  }

  std::atomic<std::uint64_t> count;
  std::array<Entry, room> first;
};

// What the launches of each kernel have taken, for the first few dozen kernels.
struct KernelTimes {
  struct Sum {
    std::atomic<std::uint64_t> key;
    SharedText<200> kernel;
    std::atomic<std::uint64_t> launches, nanoseconds, thread_instructions, blocks;
  };

  Sum& of(std::string_view kernel);

  std::array<Sum, 64> named;
  Sum others;
};

struct Tally {
  // The command's options that bear on launches.
  struct Requests {
    SharedText<1000> kernel;  // Empty for all.
    bool leaks, times, samples, shows_known;
    std::uint64_t first_block, last_block;
    // Files to append to, or empty: each new finding or refusal as a line of the report, and lcov's records.
    SharedText<4096> problems_file, coverage_file;
  };

  // A launch that has begun and not ended.
  struct Running {
    std::atomic<bool> taken;
    SharedText<1000> kernel;
  };

  SharedText<64> path;        // Of this file, by which an inherited descriptor is known for it.
  SharedText<16384> options;  // NAME=VALUE and a NUL, for each PTXEMU_ variable.
  Requests requests;

  std::atomic<unsigned> interrupts;  // How often the command has got SIGINT.
  std::atomic<std::uint64_t> launches;
  std::atomic<std::uint64_t> captures;
  std::atomic<std::uint64_t> unsaved;  // Reports and captures that could not be written.
  std::atomic<std::uint64_t> sampled_blocks, blocks_of_sampled_grids;
  KernelTimes times;
  Occurrences occurrences;
  Entries<8> findings;
  Entries<8> refusals;
  Entries<16> known;
  Entries<4> notes;
  std::array<Running, 64> running;
};

}  // namespace ptxemu::host
