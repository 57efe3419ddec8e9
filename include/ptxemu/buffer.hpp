// Device memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ptxemu/status.hpp"

namespace ptxemu {

// An address in a device's global memory. It is not a host pointer.
enum class Address : std::uint64_t {};

constexpr Address operator+(Address address, std::int64_t bytes) {
  return Address{static_cast<std::uint64_t>(address) + static_cast<std::uint64_t>(bytes)};
}

// A part of some memory.
struct ByteRange {
  std::size_t offset = 0;
  std::size_t bytes = 0;

  bool operator==(const ByteRange&) const = default;
};

class Memory;
namespace api {
struct DeviceState;
struct MemoryState;
MemoryState& state_of(const Memory& memory);
PTXEMU_API const DeviceState* device_of(const Memory& memory);
}  // namespace api

// An allocation, or a variable of a module. Copies share it, and the last one frees it.
class PTXEMU_API Memory {
 public:
  explicit Memory(std::shared_ptr<api::MemoryState> state) : state_(std::move(state)) {}

  Address address() const;
  std::size_t bytes() const;

  // These throw Error if the range leaves the allocation.
  void read(std::span<std::byte> to, std::size_t offset = 0) const;
  void write(std::span<const std::byte> from, std::size_t offset = 0) const;
  // Makes those bytes count as unwritten again. They keep their values.
  void mark_unwritten(ByteRange range) const;
  // From now on, only the kernels of these devices may read and write it: a bit for the number of each.
  void restrict_to(std::uint32_t readers, std::uint32_t writers) const;

  // The longest runs of bytes that nothing has written, in order. None if the `uninitialized` check is off.
  std::vector<ByteRange> unwritten() const;

 private:
  friend api::MemoryState& api::state_of(const Memory& memory);

  std::shared_ptr<api::MemoryState> state_;
};

// Memory that holds an array of T.
template <class T>
  requires std::is_trivially_copyable_v<T>
class Buffer : public Memory {
 public:
  explicit Buffer(Memory memory) : Memory(std::move(memory)) {}

  std::size_t size() const { return bytes() / sizeof(T); }
  // The address of an element, to pass to a kernel.
  Address operator+(std::ptrdiff_t index) const { return address() + index * std::ptrdiff_t{sizeof(T)}; }

  void upload(std::span<const T> values) const { write(std::as_bytes(values)); }
  std::vector<T> download() const {
    std::vector<T> values(size());
    read(std::as_writable_bytes(std::span(values)));
    return values;
  }
};

}  // namespace ptxemu
