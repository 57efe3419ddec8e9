// Host memory that starts as zeros and, when it is large, costs nothing until it is touched.
#pragma once

#include <cstddef>
#include <memory>

namespace ptxemu::memory {

class Pages {
 public:
  Pages() = default;
  // Aligned for any vector instruction, and with all of its last word. Throws std::bad_alloc.
  explicit Pages(std::size_t bytes);

  std::byte* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? data_.get_deleter().bytes : 0; }

 private:
  struct Release {
    std::size_t bytes, lead;
    void operator()(std::byte* data) const;
  };

  std::unique_ptr<std::byte, Release> data_;
};

}  // namespace ptxemu::memory
