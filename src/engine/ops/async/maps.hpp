// A tensor map in memory.
#pragma once

#include <cstring>

#include "engine/ops/async/transfer.hpp"
#include "semantics/async/tensor_map.hpp"

namespace ptxemu::engine {

using semantics::TensorMap;

inline Request map_request(isa::Space space, std::uint64_t address, Intent intent) {
  return {space, address, sizeof(TensorMap), TensorMap::alignment, intent};
}

inline TensorMap map_in(const Bytes& bytes) {
  TensorMap map;
  std::memcpy(static_cast<void*>(&map), bytes.host, sizeof map);
  return map;
}

}  // namespace ptxemu::engine
