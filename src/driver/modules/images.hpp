// What a program hands over to be loaded, and the logs that it gets back.
#pragma once

#include <string>
#include <vector>

#include "driver/core/state.hpp"

namespace ptxemu::driver {

// One image, or several to link. It is a copy, since a library is loaded again in each context.
struct Code {
  std::string name = "<ptx>";
  std::vector<std::string> images;
  std::vector<std::string> ptxas_options;
  bool takes_stand_in = false;  // See ptxemu/stand_in.hpp.
};

Code code_at(const void* image);
Code code_in_file(const char* path);
// What cuLinkComplete gives out, and code_at takes back.
std::string bundle(const Code& code);

// The options of the compiler. Only those that ask for an answer, or bear on registers, matter here.
struct JitOptions {
  // Adds the latter to those of the code.
  Code applied_to(Code code) const;

  unsigned count = 0;
  const int* keys = nullptr;
  void** values = nullptr;
};

// Where the logs go. The driver writes each one's length over the size that it was given.
class JitLogs {
 public:
  explicit JitLogs(const JitOptions& options = {});

  bool wants_info() const { return info_.buffer != nullptr; }
  void write(std::string_view info, std::string_view errors) const;

 private:
  struct Log {
    char* buffer = nullptr;
    std::size_t room = 0;
    void** length = nullptr;
  };

  Log info_, errors_;
};

// Loads it on the device. A refusal is logged and thrown on.
Module load_code(const Code& code, const JitLogs& logs = JitLogs());
// Refuses it likewise, if it would not load whatever it was linked with.
void check_link_input(const Code& code, const JitLogs& logs);

}  // namespace ptxemu::driver
