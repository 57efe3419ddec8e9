// --sarif: findings in the format that code review reads.
#pragma once

#include <string>
#include <string_view>

#include "cli/command_line.hpp"
#include "ptxemu/status.hpp"
#include "suite/claims.hpp"

namespace ptxemu::cli {

// With no path it does nothing.
class SarifFile {
 public:
  static Option option(std::string& path);

  // Throws if the file cannot be written, or holds something else. The results of an earlier run go now,
  // so that no ending of this one leaves them to be taken for its own.
  explicit SarifFile(std::string path);

  void claim(Claims& claims) const;

  // Lines of the report. `file` is the place of those that have none of their own.
  void add(std::string_view lines, const std::string& file, int line = 0);
  // What the report has no line for.
  void add(std::string_view kind, const std::string& message, const std::string& file, int line);

  void write() const { write(true); }

 private:
  void write(bool has_ended) const;

  std::string path_;
  std::string results_;  // One a line.
};

}  // namespace ptxemu::cli
