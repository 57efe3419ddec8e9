// The files that `exec` writes once its command has ended, from what the processes below it have appended.
#pragma once

#include <optional>
#include <string>

#include "cli/sarif.hpp"
#include "host/programs.hpp"
#include "host/tally.hpp"

namespace ptxemu::cli {

class ResultFiles {
 public:
  // Each path may be empty. Throws if one cannot be written, or holds something else.
  ResultFiles(const std::string& sarif, std::string coverage, Claims& claims);

  void ask_for(host::Tally::Requests& requests) const;
  // `program` is the place of a finding that has no other. A failure is told, and counted.
  void write(host::Tally& tally, const std::string& program);

 private:
  SarifFile sarif_;
  bool wants_problems_;
  std::string coverage_;
  std::optional<host::ScratchFolder> scratch_;
};

}  // namespace ptxemu::cli
