// What to tell the user of a race between pieces of work.
#pragma once

#include "checkers/streams/busy_memory.hpp"

namespace ptxemu::checkers {

// `is_only_early` says that it would be none if the later kernel had waited for the grids before it.
Finding describe_race(const memory::Allocation& allocation, std::uint64_t offset, const Entry& earlier,
                      const Use& later, const Actor& actor, bool is_only_early);
Finding describe_race_with_host(const memory::Allocation& allocation, std::uint64_t offset,
                                const Entry& earlier, bool writes, std::string origin);

}  // namespace ptxemu::checkers
