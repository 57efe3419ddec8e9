// Asking the ptxas on the PATH how many registers it gives. Its answers are kept on disk.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "image/registers.hpp"

namespace ptxemu::api {

// For one kernel, or if `kernel` is empty for all the functions of a unit that is to be linked. Of `options`,
// which come from the user's files, it takes only those that steer the code. Gives no counts if there is no
// ptxas, or it does not know the GPU or the PTX.
image::RegisterCounts ask_ptxas(std::string_view ptx, const std::string& kernel, int sm,
                                std::span<const std::string> options);

// Whether those options let it fuse `mul` and `add`.
bool permit_fusion(std::span<const std::string> options);

}  // namespace ptxemu::api
