// A copy or a memset whose ranges have been checked. One that fails has changed nothing.
#pragma once

#include <memory>

#include "driver/streams/work.hpp"

namespace ptxemu::driver {

// The rows at one end of a copy.
struct Rows {
  enum class Place { device, shared, pageable };  // The host and the device can both reach what is shared.

  Address at(std::size_t y, std::size_t z) const {
    return first + static_cast<std::int64_t>(y * pitch + z * slice_pitch);
  }

  Place place;
  Address first;
  std::size_t pitch, slice_pitch;
  Context* owner = nullptr;  // Of device memory that the program has allocated.
};

class Transfer {
 public:
  // The copy must not be empty.
  explicit Transfer(const Copy& copy);

  static void enqueue(const Turn& turn, const std::shared_ptr<Transfer>& transfer);
  // The program may change a pageable source as soon as the call has returned.
  void stage_if_pending();

  Rows from, to;

 private:
  void perform();

  Device device_ = device();
  std::size_t width_, height_, depth_;
  std::vector<std::byte> staged_;
  bool is_done_ = false;
};

inline bool is_empty(const Copy& copy) {
  return copy.width_bytes == 0 || copy.height == 0 || copy.depth == 0;
}

}  // namespace ptxemu::driver
