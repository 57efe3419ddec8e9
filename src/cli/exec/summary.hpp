// What `exec` says when its program has ended. Test runners swallow the rest.
#pragma once

#include <filesystem>
#include <string>

#include "host/suppressions.hpp"
#include "host/tally.hpp"

namespace ptxemu::cli {

// Makes an incident of each launch that has not ended.
void count_unfinished_launches(host::Tally& tally, const host::Suppressions& suppressions,
                               const std::filesystem::path& report);

// Whether --kernel has named one that no launch fitted.
bool has_missed_its_kernel(const host::Tally& tally);

// Its last line has the counts. `capture` is the folder of saved launches, or empty.
std::string summary_of(const host::Tally& tally, const std::string& capture);

}  // namespace ptxemu::cli
