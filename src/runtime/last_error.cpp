#include "runtime/last_error.hpp"

#include <utility>

#include "driver/abi/error_names.hpp"
#include "runtime/entry.hpp"

namespace ptxemu::runtime {
namespace {

thread_local Status last_error = Status::success;

const char* error_text(Status error, const char* ErrorName::* column) {
  const ErrorName row = error_name(error);
  return row.in_runtime ? row.*column : "unrecognized error code";
}

}  // namespace

Status remember(Status result) {
  if (result != Status::success && result != status::not_ready) last_error = result;
  return result;
}

PTXEMU_ENTRY Status cudaPeekAtLastError() { return last_error; }

// A kernel's fault cannot be cleared: any call in the context gives it again.
PTXEMU_ENTRY Status cudaGetLastError() {
  int unused = 0;
  if (last_error >= Status::illegal_address && cuCtxGetCacheConfig(&unused) == last_error) return last_error;
  return std::exchange(last_error, Status::success);
}

PTXEMU_ENTRY const char* cudaGetErrorName(Status error) { return error_text(error, &ErrorName::in_runtime); }
PTXEMU_ENTRY const char* cudaGetErrorString(Status error) { return error_text(error, &ErrorName::text); }

PTXEMU_EXPORT_AS(cudaLogsRegisterCallback, Forward<cuLogsRegisterCallback, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaLogsUnregisterCallback, Forward<cuLogsUnregisterCallback, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaLogsCurrent, Forward<cuLogsCurrent, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaLogsDumpToFile, Forward<cuLogsDumpToFile, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaLogsDumpToMemory, Forward<cuLogsDumpToMemory, Needs::driver>::call);

}  // namespace ptxemu::runtime
