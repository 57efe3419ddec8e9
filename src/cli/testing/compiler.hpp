// CUDA source to PTX, by nvcc or Clang.
#pragma once

#include <filesystem>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "cli/format/test.hpp"

namespace ptxemu::cli {

// Compiles each source once for each set of flags, and keeps the PTX on disk for later runs.
class Compiler {
 public:
  // `module` gives the compiler and its flags, which are relative to `folder`. `gpu` may be empty. Any thread
  // may call it. Throws UsageError with what the compiler said.
  std::string ptx_of(const std::filesystem::path& source, const ModuleSpec& module,
                     const std::filesystem::path& folder, const std::string& gpu);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_future<std::string>> compiled_;
};

// The prerequisites of the rule in a dependency file, as compilers write one for make.
std::vector<std::string> prerequisites(const std::string& rule);

}  // namespace ptxemu::cli
