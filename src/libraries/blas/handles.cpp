// Handles and their settings, versions, and copies of matrices.

#include "driver/abi/api.hpp"
#include "libraries/blas/call.hpp"

namespace ptxemu::libraries::blas {
namespace {

constexpr int release = 13;

void create(const Variant&, Handle** handle) {
  given(handle);
  // No work at all, which starts the driver and gives the thread a context.
  const driver::HostWork nothing{"cublasCreate"};
  driver::Context* context = nullptr;
  if (driver::cuCtxGetCurrent(&context) != Status::success || !context)
    require(ptxemu_submit(nullptr, &nothing) == Status::success, "", Outcome::not_initialized);
  *handle = Handles<Handle>::add({});
}

void destroy(const Variant&, Handle* handle) { Handles<Handle>::destroy(handle); }

template <class T, T Handle::* setting>
void set(const Variant&, Handle* handle, T value) {
  Handles<Handle>::checked(handle).*setting = value;
}

template <class T, T Handle::* setting>
void get(const Variant&, Handle* handle, T* value) {
  given(value) = Handles<Handle>::checked(handle).*setting;
}

void set_pointer_mode(const Variant&, Handle* handle, int mode) {
  require(mode == 0 || mode == 1, "the mode is unknown");
  Handles<Handle>::checked(handle).pointer_mode = mode;
}

void set_workspace(const Variant&, Handle* handle, void* workspace, std::size_t) {
  Handles<Handle>::checked(handle);
  require(reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0,
          "the workspace is not aligned to 256 bytes");
}

void get_version(const Variant&, Handle*, int* version) { given(version) = release * 10000; }

void get_property(const Variant&, int property, int* value) {
  given(value) = version_part(property, release);
}

const char* status_name(int status) {
  const auto found = std::ranges::find(codes, status, &Code::number);
  return found != codes.end() ? found->name : "<unknown>";
}

void copy_matrix_in(const Variant&, Count rows, Count columns, Count size, const void* from,
                    Count from_leading, void* to, Count to_leading, driver::Stream* stream) {
  require(rows >= 0 && columns >= 0 && size > 0 && from_leading > 0 && to_leading > 0,
          "a size is not positive");
  const auto end = [&](const void* at, Count leading) {
    return driver::CopyEnd{.type = driver::MemoryType::unified,
                           .device = driver::address_of(at),
                           .pitch = static_cast<std::size_t>(leading) * size,
                           .height = static_cast<std::size_t>(columns)};
  };
  const driver::Copy copy{end(from, from_leading), end(to, to_leading), static_cast<std::size_t>(rows) * size,
                          static_cast<std::size_t>(columns), 1};
  if (rows > 0 && columns > 0) require_success(driver::cuMemcpy3DAsync_v2(&copy, stream));
}

void copy_matrix(const Variant& variant, Count rows, Count columns, Count size, const void* from,
                 Count from_leading, void* to, Count to_leading) {
  copy_matrix_in(variant, rows, columns, size, from, from_leading, to, to_leading, nullptr);
  require_success(driver::cuStreamSynchronize(nullptr));
}

void copy_vector_in(const Variant& variant, Count count, Count size, const void* from, Count from_step,
                    void* to, Count to_step, driver::Stream* stream) {
  if (from_step == 1 && to_step == 1 && count > 0)
    return copy_matrix_in(variant, count, 1, size, from, count, to, count, stream);
  copy_matrix_in(variant, 1, count, size, from, from_step, to, to_step, stream);
}

void copy_vector(const Variant& variant, Count count, Count size, const void* from, Count from_step, void* to,
                 Count to_step) {
  copy_vector_in(variant, count, size, from, from_step, to, to_step, nullptr);
  require_success(driver::cuStreamSynchronize(nullptr));
}

constexpr auto set_stream = set<driver::Stream*, &Handle::stream>;
constexpr auto get_stream = get<driver::Stream*, &Handle::stream>;
template <int Handle::* setting>
constexpr auto set_number = set<int, setting>;
template <int Handle::* setting>
constexpr auto get_number = get<int, setting>;

}  // namespace

PTXEMU_BLAS_ONLY(cublasCreate_v2, create);
PTXEMU_BLAS_ONLY(cublasDestroy_v2, destroy);
PTXEMU_BLAS_ONLY(cublasLtCreate, create);
PTXEMU_BLAS_ONLY(cublasLtDestroy, destroy);
PTXEMU_BLAS_ONLY(cublasSetStream_v2, set_stream);
PTXEMU_BLAS_ONLY(cublasGetStream_v2, get_stream);
PTXEMU_BLAS_ONLY(cublasSetPointerMode_v2, set_pointer_mode);
PTXEMU_BLAS_ONLY(cublasGetPointerMode_v2, get_number<&Handle::pointer_mode>);
PTXEMU_BLAS_ONLY(cublasSetMathMode, set_number<&Handle::math_mode>);
PTXEMU_BLAS_ONLY(cublasGetMathMode, get_number<&Handle::math_mode>);
PTXEMU_BLAS_ONLY(cublasSetAtomicsMode, set_number<&Handle::atomics_mode>);
PTXEMU_BLAS_ONLY(cublasGetAtomicsMode, get_number<&Handle::atomics_mode>);
PTXEMU_BLAS_ONLY(cublasSetSmCountTarget, set_number<&Handle::sm_count>);
PTXEMU_BLAS_ONLY(cublasGetSmCountTarget, get_number<&Handle::sm_count>);
PTXEMU_BLAS_ONLY(cublasSetWorkspace_v2, set_workspace);

PTXEMU_BLAS_ONLY(cublasGetVersion_v2, get_version);
PTXEMU_BLAS_ONLY(cublasGetProperty, get_property);
PTXEMU_BLAS_ONLY(cublasLtGetProperty, get_property);
PTXEMU_ENTRY std::size_t cublasLtGetVersion() { return std::size_t{release} * 10000; }
PTXEMU_ENTRY std::size_t cublasGetCudartVersion() { return std::size_t{release} * 1000; }
PTXEMU_EXPORT_AS(cublasLtGetCudartVersion, cublasGetCudartVersion);
PTXEMU_EXPORT_AS(cublasGetStatusName, status_name);
PTXEMU_EXPORT_AS(cublasGetStatusString, status_name);
PTXEMU_EXPORT_AS(cublasLtGetStatusName, status_name);
PTXEMU_EXPORT_AS(cublasLtGetStatusString, status_name);

PTXEMU_BLAS(cublasSetMatrix, , f32, copy_matrix);
PTXEMU_BLAS(cublasGetMatrix, , f32, copy_matrix);
PTXEMU_BLAS(cublasSetMatrixAsync, , f32, copy_matrix_in);
PTXEMU_BLAS(cublasGetMatrixAsync, , f32, copy_matrix_in);
PTXEMU_BLAS(cublasSetVector, , f32, copy_vector);
PTXEMU_BLAS(cublasGetVector, , f32, copy_vector);
PTXEMU_BLAS(cublasSetVectorAsync, , f32, copy_vector_in);
PTXEMU_BLAS(cublasGetVectorAsync, , f32, copy_vector_in);

}  // namespace ptxemu::libraries::blas
