#include "ptxemu/status.hpp"

#include <utility>

namespace ptxemu {

Error::Error(Status status, const std::string& message)
    : std::runtime_error(message), status_(status), diagnostics_{{.message = message}} {}

Error::Error(Status status, std::vector<Diagnostic> diagnostics, std::string log)
    : std::runtime_error(to_text(diagnostics)),
      status_(status),
      diagnostics_(std::move(diagnostics)),
      log_(std::move(log)) {}

}  // namespace ptxemu
