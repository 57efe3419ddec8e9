// Which work is known to have ended: a vector clock.
//
// A lane is a chain of work, each piece of which comes after the one before. Work joins any lane that it can,
// so streams and graphs need no lanes of their own. What the host has waited for precedes all new work, and
// no clock keeps it.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <memory>

namespace ptxemu::queue {

struct Lane {
  std::uint64_t number = 0;
  std::uint64_t latest = 0;
  std::uint64_t known_to_host = 0;
};

struct Stamp {
  bool is_known_to_host() const { return time <= lane->known_to_host; }

  std::shared_ptr<Lane> lane;
  std::uint64_t time = 0;
};

class Clock {
 public:
  bool covers(const Stamp& stamp) const;
  void join(const Stamp& stamp);
  void join(const Clock& other);
  // Stamps new work that comes after all that this covers, and covers that too.
  Stamp tick();
  // False if the host knew it all.
  bool tell_host() const;

 private:
  boost::container::small_vector<Stamp, 2> stamps_;  // By their lanes' numbers.
};

}  // namespace ptxemu::queue
