#pragma once

#include "libraries/entry.hpp"

namespace ptxemu::libraries::random {

inline constexpr Codes codes{{{0, "CURAND_STATUS_SUCCESS"},
                              {101, "CURAND_STATUS_NOT_INITIALIZED"},
                              {102, "CURAND_STATUS_ALLOCATION_FAILED"},
                              {104, "CURAND_STATUS_OUT_OF_RANGE"},
                              {105, "CURAND_STATUS_LENGTH_NOT_MULTIPLE"},
                              {201, "CURAND_STATUS_LAUNCH_FAILURE"},
                              {103, "CURAND_STATUS_TYPE_ERROR"}}};

}  // namespace ptxemu::libraries::random
