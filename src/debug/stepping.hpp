// Where each way of stepping one thread ends.
#pragma once

#include <functional>

#include "debug/source/listing.hpp"
#include "ptxemu/debug.hpp"

namespace ptxemu::debug {

// As gdb has them.
enum class Move { go_on, step, next, stepi, nexti, finish };
enum class Direction { forward, backward };

// Of each turn that the thread is in, in order: whether the move could end before it.
using StepTest = std::function<bool()>;

// From where the thread is now. A move of `go_on` never ends.
StepTest step_test(Move move, Direction direction, const Debugger& debugger, const Listing& listing,
                   ThreadId thread);

}  // namespace ptxemu::debug
