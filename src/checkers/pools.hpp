#pragma once

#include "checkers/checkers.hpp"
#include "memory/pools.hpp"

namespace ptxemu::checkers {

// Accesses to a declared pool that lie in none of its live parts.
std::unique_ptr<Observer> pool_checker(const memory::DeclaredPools& pools);

}  // namespace ptxemu::checkers
