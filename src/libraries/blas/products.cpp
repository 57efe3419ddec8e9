// Levels 2 and 3, and the functions of whole matrices.

#include "libraries/blas/products.hpp"

#include <fmt/core.h>

namespace ptxemu::libraries::blas {
namespace {

using Role = Operand::Role;

struct Given {
  const void* at;
  Type type;
  Count leading;
  long long batch_step = 0;
};

struct Batches {
  Count count = 1;
  bool are_listed = false;
};

void general_product(const Variant& variant, Handle* handle, Transform a_as, Transform b_as, Count m, Count n,
                     Count k, const void* alpha, Given a, Given b, const void* beta, Given c, Type scale,
                     Batches batches) {
  const auto operand = [&](const char* name, Role role, Given given, Count rows, Count columns,
                           Transform as) {
    Layout layout = Layout::matrix(given.type, rows, columns, given.leading, as);
    layout.batch_step = given.batch_step;
    return Operand{name, role, given.at, layout, batches.are_listed};
  };
  submit({variant.name,
          Handles<Handle>::checked(handle),
          {{"alpha", alpha, scale}, {"beta", beta, scale}},
          {operand("A", Role::factor, a, m, k, a_as), operand("B", Role::factor, b, k, n, b_as),
           operand("C", Role::addend, c, m, n, Transform::none),
           operand("C", Role::written, c, m, n, Transform::none)},
          multiply_and_add,
          batches.count});
}

void gemm_strided(const Variant& variant, Handle* handle, Transform a_as, Transform b_as, Count m, Count n,
                  Count k, const void* alpha, const void* a, Count lda, long long a_step, const void* b,
                  Count ldb, long long b_step, const void* beta, void* c, Count ldc, long long c_step,
                  Count batches) {
  const Type type = variant.type;
  general_product(variant, handle, a_as, b_as, m, n, k, alpha, {a, type, lda, a_step}, {b, type, ldb, b_step},
                  beta, {c, type, ldc, c_step}, type, {batches});
}

void gemm(const Variant& variant, Handle* handle, Transform a_as, Transform b_as, Count m, Count n, Count k,
          const void* alpha, const void* a, Count lda, const void* b, Count ldb, const void* beta, void* c,
          Count ldc) {
  gemm_strided(variant, handle, a_as, b_as, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
}

void gemm_listed(const Variant& variant, Handle* handle, Transform a_as, Transform b_as, Count m, Count n,
                 Count k, const void* alpha, const void* a, Count lda, const void* b, Count ldb,
                 const void* beta, void* c, Count ldc, Count batches) {
  const Type type = variant.type;
  general_product(variant, handle, a_as, b_as, m, n, k, alpha, {a, type, lda}, {b, type, ldb}, beta,
                  {c, type, ldc}, type, {batches, true});
}

void gemm_strided_ex(const Variant& variant, Handle* handle, Transform a_as, Transform b_as, Count m, Count n,
                     Count k, const void* alpha, const void* a, Type a_type, Count lda, long long a_step,
                     const void* b, Type b_type, Count ldb, long long b_step, const void* beta, void* c,
                     Type c_type, Count ldc, long long c_step, Count batches, int compute) {
  general_product(variant, handle, a_as, b_as, m, n, k, alpha, {a, a_type, lda, a_step},
                  {b, b_type, ldb, b_step}, beta, {c, c_type, ldc, c_step},
                  scale_type(compute, a_type, b_type, c_type), {batches});
}

void gemm_ex(const Variant& variant, Handle* handle, Transform a_as, Transform b_as, Count m, Count n,
             Count k, const void* alpha, const void* a, Type a_type, Count lda, const void* b, Type b_type,
             Count ldb, const void* beta, void* c, Type c_type, Count ldc, int compute) {
  gemm_strided_ex(variant, handle, a_as, b_as, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0, beta, c,
                  c_type, ldc, 0, 1, compute);
}

void gemm_single_ex(const Variant& variant, Handle* handle, Transform a_as, Transform b_as, Count m, Count n,
                    Count k, const void* alpha, const void* a, Type a_type, Count lda, const void* b,
                    Type b_type, Count ldb, const void* beta, void* c, Type c_type, Count ldc) {
  gemm_ex(variant, handle, a_as, b_as, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc,
          static_cast<int>(variant.type));
}

void gemm_listed_ex(const Variant& variant, Handle* handle, Transform a_as, Transform b_as, Count m, Count n,
                    Count k, const void* alpha, const void* a, Type a_type, Count lda, const void* b,
                    Type b_type, Count ldb, const void* beta, void* c, Type c_type, Count ldc, Count batches,
                    int compute) {
  general_product(variant, handle, a_as, b_as, m, n, k, alpha, {a, a_type, lda}, {b, b_type, ldb}, beta,
                  {c, c_type, ldc}, scale_type(compute, a_type, b_type, c_type), {batches, true});
}

Layout stepped(Type type, Count count, Count step) {
  require(step != 0, "a vector's step is 0");
  return Layout::vector(type, count, step);
}

void gemv_strided(const Variant& variant, Handle* handle, Transform as, Count m, Count n, const void* alpha,
                  const void* a, Count lda, long long a_step, const void* x, Count x_step,
                  long long x_batch_step, const void* beta, void* y, Count y_step, long long y_batch_step,
                  Count batches) {
  const Type type = variant.type;
  Layout matrix = Layout::matrix(type, m, n, lda).transformed(as);
  Layout in = stepped(type, matrix.columns, x_step),
         out = stepped(type, matrix.empty() ? 0 : matrix.rows, y_step);
  matrix.batch_step = a_step;
  in.batch_step = x_batch_step;
  out.batch_step = y_batch_step;
  submit({variant.name,
          Handles<Handle>::checked(handle),
          {{"alpha", alpha, type}, {"beta", beta, type}},
          {{"A", Role::factor, a, matrix},
           {"x", Role::factor, x, in},
           {"y", Role::addend, y, out},
           {"y", Role::written, y, out}},
          multiply_and_add,
          batches});
}

void gemv(const Variant& variant, Handle* handle, Transform as, Count m, Count n, const void* alpha,
          const void* a, Count lda, const void* x, Count x_step, const void* beta, void* y, Count y_step) {
  gemv_strided(variant, handle, as, m, n, alpha, a, lda, 0, x, x_step, 0, beta, y, y_step, 0, 1);
}

template <Transform to_row>
void ger(const Variant& variant, Handle* handle, Count m, Count n, const void* alpha, const void* x,
         Count x_step, const void* y, Count y_step, void* a, Count lda) {
  const Type type = variant.type;
  const Layout matrix = Layout::matrix(type, m, n, lda);
  submit({variant.name,
          Handles<Handle>::checked(handle),
          {{"alpha", alpha, type}},
          {{"x", Role::factor, x, stepped(type, m, x_step)},
           {"y", Role::factor, y, stepped(type, n, y_step).transformed(to_row)},
           {"A", Role::read, a, matrix},
           {"A", Role::written, a, matrix}},
          [](std::span<const Number> scalars, std::span<Dense> matrices) {
            multiply_and_add(std::array{scalars[0], Number(1)}, matrices);
          }});
}

void geam(const Variant& variant, Handle* handle, Transform a_as, Transform b_as, Count m, Count n,
          const void* alpha, const void* a, Count lda, const void* beta, const void* b, Count ldb, void* c,
          Count ldc) {
  const Type type = variant.type;
  submit({variant.name,
          Handles<Handle>::checked(handle),
          {{"alpha", alpha, type}, {"beta", beta, type}},
          {{"A", Role::factor, a, Layout::matrix(type, m, n, lda, a_as)},
           {"B", Role::addend, b, Layout::matrix(type, m, n, ldb, b_as)},
           {"C", Role::written, c, Layout::matrix(type, m, n, ldc)}},
          [](std::span<const Number> by, std::span<Dense> v) {
            for (Count i = 0; i < v[2].size(); ++i)
              v[2].set(i, times(by[0], v[0][i]) + times(by[1], v[1][i]));
          }});
}

void dgmm(const Variant& variant, Handle* handle, int side, Count m, Count n, const void* a, Count lda,
          const void* x, Count x_step, void* c, Count ldc) {
  require(side == 0 || side == 1, "the side is unknown");
  const Type type = variant.type;
  submit({variant.name,
          Handles<Handle>::checked(handle),
          {},
          {{"A", Role::read, a, Layout::matrix(type, m, n, lda)},
           {"x", Role::read, x, Layout::vector(type, side == 0 ? m : n, x_step)},
           {"C", Role::written, c, Layout::matrix(type, m, n, ldc)}},
          [side, m](std::span<const Number>, std::span<Dense> v) {
            for (Count i = 0; i < v[2].size(); ++i)
              v[2].set(i, times(v[0][i], v[1][side == 0 ? i % m : i / m]));
          }});
}

// Before CUDA 11 this was a cudaDataType, and the library still takes those.
Type type_to_compute_in(int compute) {
  switch (compute) {
    case 64:
    case 65:
      return Type::f16;
    case 68:
    case 69:
    case 74:
    case 75:
    case 77:
    case 78:
      return Type::f32;
    case 70:
    case 71:
    case 79:
      return Type::f64;
    case 72:
    case 73:
      return Type::i32;
    default:
      return real_type(static_cast<Type>(compute));
  }
}

}  // namespace

Type scale_type(int compute, Type a, Type b, Type c) {
  using enum Type;
  const Type in = type_to_compute_in(compute);
  for (const Type type : {a, b, c}) size_of(type);
  const bool is_narrow = a == f16 || a == bf16;
  const bool suits =
      in == i32   ? a == i8 && (c == i32 || c == i8)
      : in == f32 ? (c == a && (is_narrow || real_type(a) == f32)) || (c == f32 && (is_narrow || a == i8))
                  : real_type(a) == in && c == a;
  if (a != b || !suits) {
    throw Rejection{
        Outcome::unsupported,
        fmt::format("cuBLAS has no product of the data types {} and {} into {}, with the compute type {}",
                    static_cast<int>(a), static_cast<int>(b), static_cast<int>(c), compute)};
  }
  return is_complex(a) ? a : in;
}

void multiply_and_add(std::span<const Number> scalars, std::span<Dense> matrices) {
  Dense& sum = matrices.back();
  if (scalars[0] != 0.0) sum.add_product(matrices[0], matrices[1]);
  for (Count i = 0; i < sum.size(); ++i)
    sum.set(i, times(scalars[0], sum[i]) + times(scalars[1], matrices[2][i]));
}

PTXEMU_BLAS_ALL_TYPES(gemm, _v2, gemm);
PTXEMU_BLAS_ALL_TYPES(gemmBatched, , gemm_listed);
PTXEMU_BLAS_ALL_TYPES(gemmStridedBatched, , gemm_strided);
PTXEMU_BLAS(cublasHgemm, , f16, gemm);
PTXEMU_BLAS(cublasHgemmBatched, , f16, gemm_listed);
PTXEMU_BLAS(cublasHgemmStridedBatched, , f16, gemm_strided);
PTXEMU_BLAS(cublasCgemm3m, , c32, gemm);
PTXEMU_BLAS(cublasZgemm3m, , c64, gemm);
PTXEMU_BLAS(cublasSgemmEx, , f32, gemm_single_ex);
PTXEMU_BLAS(cublasCgemmEx, , c32, gemm_single_ex);
// These are also given an algorithm, last.
PTXEMU_BLAS(cublasGemmEx, , f32, gemm_ex);
PTXEMU_BLAS(cublasGemmBatchedEx, , f32, gemm_listed_ex);
PTXEMU_BLAS(cublasGemmStridedBatchedEx, , f32, gemm_strided_ex);

PTXEMU_BLAS_ALL_TYPES(gemv, _v2, gemv);
PTXEMU_BLAS_ALL_TYPES(gemvStridedBatched, , gemv_strided);
PTXEMU_BLAS(cublasSger, _v2, f32, ger<Transform::transpose>);
PTXEMU_BLAS(cublasDger, _v2, f64, ger<Transform::transpose>);
PTXEMU_BLAS(cublasCgeru, _v2, c32, ger<Transform::transpose>);
PTXEMU_BLAS(cublasZgeru, _v2, c64, ger<Transform::transpose>);
PTXEMU_BLAS(cublasCgerc, _v2, c32, ger<Transform::conjugate_transpose>);
PTXEMU_BLAS(cublasZgerc, _v2, c64, ger<Transform::conjugate_transpose>);
PTXEMU_BLAS_ALL_TYPES(geam, , geam);
PTXEMU_BLAS_ALL_TYPES(dgmm, , dgmm);

}  // namespace ptxemu::libraries::blas
