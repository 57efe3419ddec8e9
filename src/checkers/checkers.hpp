// The checkers that there are. Each is an observer, which the launch must outlive.
#pragma once

#include <memory>

#include "engine/run/engine.hpp"
#include "engine/watch/watch.hpp"
#include "host/suppressions.hpp"

namespace ptxemu::checkers {

using engine::Area;
using engine::CtaObserver;
using engine::Footprint;
using engine::Observer;

using isa::Scope;

struct CheckedKernel;
struct RaceDoubts;
class LoadUses;

// It checks the global areas that are exact, and adds to the doubts. Given what a run of the same launch has
// found, it leaves out the loads that were dropped.
std::unique_ptr<Observer> race_checker(bool checks_shared, RaceDoubts& doubts, const LoadUses* uses);
bool may_hand_over_volatile_data(const lower::Program& program);
std::unique_ptr<Observer> handover_checker(const engine::Launch& launch);
std::unique_ptr<Observer> load_follower(const engine::Launch& launch, LoadUses& uses);
std::unique_ptr<Observer> uninitialized_checker();
// Accesses to the locals of a function that has returned.
std::unique_ptr<Observer> frame_checker(const engine::Launch& launch);
// Writes to the padding between rows.
std::unique_ptr<Observer> padding_checker();
std::unique_ptr<Observer> last_writer_finder(const engine::Launch& launch);

// The text of the warnings about wgmma's registers, which need no run.
std::string accumulator_warnings(const lower::Program& program);

// These need a program that is not optimised.
std::unique_ptr<Observer> coverage_counter(const engine::Launch& launch);
std::unique_ptr<Observer> statistics_counter(const engine::Launch& launch);
std::unique_ptr<Observer> tracer(const engine::Launch& launch);

// Whether `explain` could have something to say.
bool is_about_an_address(const Finding& finding);
// Fills in the history of the bad address that ended a launch, by running its CTA again, as that kernel and
// not optimised. Memory stays as it is.
void explain(engine::Engine& engine, const CheckedKernel& kernel, const engine::Launch& launch,
             const host::Suppressions& suppressions, Finding& finding);

}  // namespace ptxemu::checkers
