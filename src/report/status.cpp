#include "ptxemu/status.hpp"

#include <utility>

namespace ptxemu {
namespace {

constexpr std::pair<Status, std::string_view> status_names[] = {
    {Status::success, "CUDA_SUCCESS"},
    {Status::invalid_value, "CUDA_ERROR_INVALID_VALUE"},
    {Status::out_of_memory, "CUDA_ERROR_OUT_OF_MEMORY"},
    {Status::invalid_image, "CUDA_ERROR_INVALID_IMAGE"},
    {Status::no_binary_for_gpu, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
    {Status::invalid_ptx, "CUDA_ERROR_INVALID_PTX"},
    {Status::unsupported_ptx_version, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"},
    {Status::file_not_found, "CUDA_ERROR_FILE_NOT_FOUND"},
    {Status::not_found, "CUDA_ERROR_NOT_FOUND"},
    {Status::illegal_address, "CUDA_ERROR_ILLEGAL_ADDRESS"},
    {Status::launch_out_of_resources, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"},
    {Status::launch_timeout, "CUDA_ERROR_LAUNCH_TIMEOUT"},
    {Status::assertion, "CUDA_ERROR_ASSERT"},
    {Status::illegal_instruction, "CUDA_ERROR_ILLEGAL_INSTRUCTION"},
    {Status::misaligned_address, "CUDA_ERROR_MISALIGNED_ADDRESS"},
    {Status::launch_failed, "CUDA_ERROR_LAUNCH_FAILED"},
    {Status::cooperative_launch_too_large, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"},
    {Status::tensor_memory_leak, "CUDA_ERROR_TENSOR_MEMORY_LEAK"},
    {Status::not_supported, "CUDA_ERROR_NOT_SUPPORTED"},
    {Status::invalid_cluster_size, "CUDA_ERROR_INVALID_CLUSTER_SIZE"},
};

}  // namespace

std::string_view name(Status status) {
  for (const auto& [known, spelling] : status_names) {
    if (known == status) return spelling;
  }
  return "CUDA_ERROR_UNKNOWN";
}

std::vector<Status> statuses() {
  std::vector<Status> all;
  for (const auto& [status, spelling] : status_names) all.push_back(status);
  return all;
}

}  // namespace ptxemu
