// The uses of one allocation that the host has not waited for.
#pragma once

#include <optional>

#include "checkers/streams/use.hpp"
#include "memory/arena.hpp"
#include "ptxemu/host_guard.hpp"
#include "queue/clock.hpp"

namespace ptxemu::checkers {

// What the uses of one segment share.
struct Deed {
  std::shared_ptr<const Actor> actor;
  queue::Stamp stamp;
  // What its strong writes release, with and without the fence for it.
  queue::Clock fenced, unfenced;
};

struct Entry {
  Use use;
  std::shared_ptr<const Deed> deed;
  bool has_followers = false;  // Later uses of its lane are merged into it.
};

// Whether some order is needed between two such uses of a byte.
bool conflict(UseManner one, UseManner other, Reach distance);

class Record final : public BusyMemory {
 public:
  Record(const memory::Allocation& of, const std::function<bool(const Finding&)>& report);

  void add(Entry entry, const queue::Clock& before);
  void drop_what_host_knows();

  ByteRange span(bool for_writing) const override;
  bool is_busy(ByteRange range, bool for_writing) const override {
    return obstacle(range, for_writing).first;
  }
  std::optional<Finding> report(ByteRange range, bool writes, const Origin& origin) const override;

  const memory::Allocation& allocation;
  std::vector<Entry> entries;  // The oldest first.

 private:
  std::pair<const Entry*, std::uint64_t> obstacle(ByteRange range, bool for_writing) const;

  const std::function<bool(const Finding&)>& report_;
};

}  // namespace ptxemu::checkers
