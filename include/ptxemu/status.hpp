// How a call ends: the driver's status codes, and the exception that carries one.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#define PTXEMU_API __attribute__((visibility("default")))

namespace ptxemu {

// The values are those of the driver's CUresult.
enum class Status : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  invalid_image = 200,
  no_binary_for_gpu = 209,
  invalid_ptx = 218,
  unsupported_ptx_version = 222,
  file_not_found = 301,
  not_found = 500,
  illegal_address = 700,
  launch_out_of_resources = 701,
  launch_timeout = 702,
  assertion = 710,
  illegal_instruction = 715,
  misaligned_address = 716,
  launch_failed = 719,
  cooperative_launch_too_large = 720,
  tensor_memory_leak = 721,
  not_supported = 801,
  invalid_cluster_size = 912,
};

// The driver's name for it, such as "CUDA_ERROR_INVALID_PTX".
PTXEMU_API std::string_view name(Status status);
PTXEMU_API std::vector<Status> statuses();

// One thing that is wrong with a module or a launch.
struct Diagnostic {
  enum class Severity { warning, error, fatal };

  Severity severity = Severity::error;
  std::string message;  // In the words of ptxas, where it has any.
  std::string file;
  int line = 0;       // From 1; 0 if it has no place.
  int column = 0;     // From 1; 0 if unknown.
  std::string text;   // The line itself.
  std::string cause;  // One plain sentence, or empty where the message says it all.
  std::string cure;   // Likewise.
};

// A refusal: of a module, an allocation, an option or the arguments of a launch.
class PTXEMU_API Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message);
  Error(Status status, std::vector<Diagnostic> diagnostics, std::string log);

  Status status() const { return status_; }
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  // What the driver would put in its error log; empty where it compiles nothing.
  const std::string& log() const { return log_; }

 private:
  Status status_;
  std::vector<Diagnostic> diagnostics_;
  std::string log_;
};

// Each diagnostic with its place, the line, a caret, the cause and the cure.
PTXEMU_API std::string to_text(const std::vector<Diagnostic>& diagnostics);

}  // namespace ptxemu
