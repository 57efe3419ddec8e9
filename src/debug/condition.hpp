// The condition of a breakpoint, and what it says about blocks and threads before any has run.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "debug/values/expression.hpp"
#include "ptxemu/debug.hpp"

namespace ptxemu::debug {

// With x fastest.
Dim3 position_of(std::uint64_t number, Dim3 extent);
std::uint64_t number_of(Dim3 position, Dim3 extent);

// A name such as `blockIdx.x`, `%ntid.y`, or `$thread` for a thread's number.
struct Coordinate {
  enum class Of { block, thread, grid_size, block_size };
  static constexpr std::size_t number = 3;  // In place of an axis.

  static std::optional<Coordinate> named(std::string_view name);
  std::uint64_t value(ThreadId id, const LaunchConfig& config) const;

  Of of = Of::block;
  std::size_t axis = 0;
};

class Condition {
 public:
  // An empty one always holds. Throws UsageError.
  Condition(std::string its_text, Types& types, const LaunchConfig& config);

  // No other block, and no thread that is not admitted, can meet it.
  BlockRange blocks() const;
  bool admits_block(std::uint64_t block) const { return admits(block_bounds_, block, config_->grid); }
  bool admits_thread(std::uint32_t thread) const { return admits(thread_bounds_, thread, config_->block); }

  std::string text;
  std::optional<Expression> expression;

 private:
  struct Bounds {
    long double least = 0, most = UINT64_MAX;
  };
  using Box = std::array<Bounds, 4>;  // By Coordinate::axis.

  static bool admits(const Box& box, std::uint64_t number, Dim3 extent);
  void narrow(const Expression& part);

  const LaunchConfig* config_;
  Box block_bounds_, thread_bounds_;
};

}  // namespace ptxemu::debug
