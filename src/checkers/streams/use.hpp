// What a piece of work in a stream has done to memory, as far as other work and the host are concerned.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "memory/byte_set.hpp"
#include "ptxemu/stream.hpp"
#include "validate/module.hpp"

namespace ptxemu::checkers {

// With whom an access is atomic, or a fence orders.
enum class Reach : std::uint8_t { launch, device, system };

struct UseManner {
  enum class Kind : std::uint8_t {
    ordinary,
    flag,  // A strong store, a strong load of a kernel that polls, or a stream's write of a value.
    word,  // A copy or memset that is so short that it can set or read a flag.
    poll,  // A stream's wait for a value.
    allocation,
    release,
  };

  bool operator==(const UseManner&) const = default;
  // Whether it conflicts with everything.
  bool is_plain_write() const { return writes && reach == Reach::launch && kind != Kind::word; }

  bool reads = false;  // An atomic whose result is unused does not.
  bool writes = false;
  Reach reach = Reach::launch;
  Kind kind = Kind::ordinary;
};

// An instruction, and the range that holds what it has touched.
struct Site {
  const validate::Function* function = nullptr;
  const validate::Instruction* instruction = nullptr;
  std::uint64_t first = UINT64_MAX, end = 0;
};

struct Use {
  std::uint64_t allocation = 0;  // Its address.
  UseManner manner;
  bool is_early = false;  // Before griddepcontrol.wait.
  bool is_rough = false;  // `bytes` may hold more than was touched.
  memory::ByteSet bytes;
  boost::container::small_vector<Site, 2> sites;
};

// A launch is cut where it is put aside, and where it launches others.
struct Segment {
  std::vector<Use> uses;
  std::size_t requests = 0;  // How many its runtime had had when it ended.
};

// What a kernel's code can do to order itself with other work.
struct Conduct {
  Reach acquires = Reach::launch, releases = Reach::launch;
  bool triggers = false;         // It lets dependent kernels start while it runs.
  bool awaits_grids = false;     // It has a griddepcontrol.wait.
  bool may_be_answered = false;  // It polls global memory.
};

struct Actor {
  // "the kernel `k` in stream 3, from main (app.cu:12)"
  std::string describe() const;

  std::string_view name;                           // Of the kernel, or as Work::name.
  std::shared_ptr<const validate::Module> module;  // Null unless it is a kernel.
  std::shared_ptr<const StreamLabel> stream;
  Origin origin;
  unsigned device = 0;
  Conduct conduct;
};

}  // namespace ptxemu::checkers
