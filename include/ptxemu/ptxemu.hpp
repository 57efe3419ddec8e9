// ptxemu runs NVIDIA PTX on a CPU, and checks every access.
//
//   ptxemu::Device device;
//   auto saxpy = device.load_file("saxpy.ptx").kernel("saxpy");
//   auto x = device.upload(std::vector<float>{0, 1, 2});
//   auto y = device.upload(std::vector<float>{10, 20, 30});
//   auto result = saxpy.launch({.grid = 1, .block = 32}, 3, 2.0f, x, y);
//
// Handles share ownership, so none can dangle. A later release may add members at the end of a struct, and
// values to an enumeration. The namespace ptxemu::api is not for users.
#pragma once

#include "ptxemu/buffer.hpp"
#include "ptxemu/device.hpp"
#include "ptxemu/dim3.hpp"
#include "ptxemu/finding.hpp"
#include "ptxemu/gpu.hpp"
#include "ptxemu/inspect.hpp"
#include "ptxemu/launch.hpp"
#include "ptxemu/module.hpp"
#include "ptxemu/multicast.hpp"
#include "ptxemu/recall.hpp"
#include "ptxemu/status.hpp"
#include "ptxemu/stream.hpp"
#include "ptxemu/tensor_map.hpp"
#include "ptxemu/texture.hpp"
