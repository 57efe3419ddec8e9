// Defects of libraries and frameworks that no GPU shows, and that their users cannot mend.
#pragma once

#include <optional>
#include <string>

#include "host/incident.hpp"
#include "ptxemu/finding.hpp"

namespace ptxemu::host {

// Whose it is, and why it does no harm; nothing if it is not on the list.
std::optional<std::string> why_known(const Finding& finding);
std::optional<std::string> why_known(const Incident& incident);

}  // namespace ptxemu::host
