// Level 1: the functions of vectors.

#include <cmath>

#include "libraries/blas/call.hpp"

namespace ptxemu::libraries::blas {
namespace {

using enum Operand::Role;
using Scalars = std::span<const Number>;
using Matrices = std::span<Dense>;

void run_on_vectors(const Variant& variant, Handle* handle, std::vector<Scalar> scalars,
                    std::vector<Operand> operands, void (*compute)(Scalars, Matrices)) {
  submit({variant.name, Handles<Handle>::checked(handle), std::move(scalars), std::move(operands), compute});
}

// The functions of one vector take it as empty unless its step is positive.
Layout forward(Type type, Count count, Count step) {
  return Layout::vector(type, step > 0 ? count : 0, step);
}

double sum_of_parts(Number value) { return std::abs(value.real()) + std::abs(value.imag()); }

void axpy_ex(const Variant& variant, Handle* handle, Count n, const void* alpha, Type alpha_type,
             const void* x, Type x_type, Count x_step, void* y, Type y_type, Count y_step, Type) {
  run_on_vectors(variant, handle, {{"alpha", alpha, alpha_type}},
                 {{"x", factor, x, Layout::vector(x_type, n, x_step)},
                  {"y", updated, y, Layout::vector(y_type, n, y_step)}},
                 [](Scalars scalars, Matrices v) {
                   for (Count i = 0; i < v[1].size(); ++i) v[1].set(i, times(scalars[0], v[0][i]) + v[1][i]);
                 });
}

void axpy(const Variant& variant, Handle* handle, Count n, const void* alpha, const void* x, Count x_step,
          void* y, Count y_step) {
  const Type type = variant.type;
  axpy_ex(variant, handle, n, alpha, type, x, type, x_step, y, type, y_step, type);
}

void scal_ex(const Variant& variant, Handle* handle, Count n, const void* alpha, Type alpha_type, void* x,
             Type type, Count step, Type) {
  run_on_vectors(variant, handle, {{"alpha", alpha, alpha_type}}, {{"x", updated, x, forward(type, n, step)}},
                 [](Scalars scalars, Matrices v) {
                   for (Count i = 0; i < v[0].size(); ++i) v[0].set(i, times(scalars[0], v[0][i]));
                 });
}

template <bool by_real>
void scal(const Variant& variant, Handle* handle, Count n, const void* alpha, void* x, Count step) {
  const Type type = variant.type;
  scal_ex(variant, handle, n, alpha, by_real ? real_type(type) : type, x, type, step, type);
}

void copy(const Variant& variant, Handle* handle, Count n, const void* x, Count x_step, void* y,
          Count y_step) {
  run_on_vectors(variant, handle, {},
                 {{"x", read, x, Layout::vector(variant.type, n, x_step)},
                  {"y", written, y, Layout::vector(variant.type, n, y_step)}},
                 [](Scalars, Matrices v) { v[1] = v[0]; });
}

std::vector<Operand> two_updated(Type type, Count n, void* x, Count x_step, void* y, Count y_step) {
  return {{"x", updated, x, Layout::vector(type, n, x_step)},
          {"y", updated, y, Layout::vector(type, n, y_step)}};
}

void exchange(const Variant& variant, Handle* handle, Count n, void* x, Count x_step, void* y, Count y_step) {
  run_on_vectors(variant, handle, {}, two_updated(variant.type, n, x, x_step, y, y_step),
                 [](Scalars, Matrices v) { std::swap(v[0], v[1]); });
}

void rot(const Variant& variant, Handle* handle, Count n, void* x, Count x_step, void* y, Count y_step,
         const void* cosine, const void* sine) {
  run_on_vectors(variant, handle, {{"c", cosine, real_type(variant.type)}, {"s", sine, variant.type}},
                 two_updated(variant.type, n, x, x_step, y, y_step), [](Scalars by, Matrices v) {
                   for (Count i = 0; i < v[0].size(); ++i) {
                     const Number first = v[0][i], second = v[1][i];
                     v[0].set(i, times(by[0], first) + times(by[1], second));
                     v[1].set(i, times(by[0], second) - times(std::conj(by[1]), first));
                   }
                 });
}

template <bool conjugates>
void dot_ex(const Variant& variant, Handle* handle, Count n, const void* x, Type x_type, Count x_step,
            const void* y, Type y_type, Count y_step, void* sum, Type sum_type, Type) {
  const Transform to_row = conjugates ? Transform::conjugate_transpose : Transform::transpose;
  run_on_vectors(variant, handle, {},
                 {{"x", read, x, Layout::vector(x_type, n, x_step).transformed(to_row)},
                  {"y", read, y, Layout::vector(y_type, n, y_step)},
                  {"result", result, sum, {sum_type}}},
                 [](Scalars, Matrices v) { v[2].add_product(v[0], v[1]); });
}

template <bool conjugates>
void dot(const Variant& variant, Handle* handle, Count n, const void* x, Count x_step, const void* y,
         Count y_step, void* sum) {
  const Type type = variant.type;
  dot_ex<conjugates>(variant, handle, n, x, type, x_step, y, type, y_step, sum, type, type);
}

void nrm2_ex(const Variant& variant, Handle* handle, Count n, const void* x, Type type, Count step,
             void* norm, Type norm_type, Type) {
  run_on_vectors(variant, handle, {},
                 {{"x", read, x, forward(type, n, step)}, {"result", result, norm, {real_type(norm_type)}}},
                 [](Scalars, Matrices v) {
                   long double squares = 0;  // Its range holds the square of any double.
                   for (Count i = 0; i < v[0].size(); ++i)
                     squares += std::norm(std::complex<long double>(v[0][i]));
                   v[1].set(0, static_cast<double>(std::sqrt(squares)));
                 });
}

void nrm2(const Variant& variant, Handle* handle, Count n, const void* x, Count step, void* norm) {
  nrm2_ex(variant, handle, n, x, variant.type, step, norm, variant.type, variant.type);
}

void asum(const Variant& variant, Handle* handle, Count n, const void* x, Count step, void* sum) {
  run_on_vectors(
      variant, handle, {},
      {{"x", read, x, forward(variant.type, n, step)}, {"result", result, sum, {real_type(variant.type)}}},
      [](Scalars, Matrices v) {
        for (Count i = 0; i < v[0].size(); ++i) v[1].set(0, v[1][0] + sum_of_parts(v[0][i]));
      });
}

// Of the first that is greatest, or least, counted from 1.
template <int sign>
void extreme(const Variant& variant, Handle* handle, Count n, const void* x, Count step, void* index) {
  run_on_vectors(variant, handle, {},
                 {{"x", read, x, forward(variant.type, n, step)},
                  {"result", result, index, {variant.is_64 ? Type::i64 : Type::i32}}},
                 [](Scalars, Matrices v) {
                   Count best = 0;
                   for (Count i = 1; i < v[0].size(); ++i) {
                     if (sign * sum_of_parts(v[0][i]) > sign * sum_of_parts(v[0][best])) best = i;
                   }
                   v[1].set(0, v[0].size() > 0 ? static_cast<double>(best + 1) : 0);
                 });
}

}  // namespace

PTXEMU_BLAS_ALL_TYPES(axpy, _v2, axpy);
PTXEMU_BLAS_ALL_TYPES(scal, _v2, scal<false>);
PTXEMU_BLAS_ALL_TYPES(copy, _v2, copy);
PTXEMU_BLAS_ALL_TYPES(swap, _v2, exchange);
PTXEMU_BLAS_ALL_TYPES(rot, _v2, rot);
PTXEMU_BLAS(cublasCsscal, _v2, c32, scal<true>);
PTXEMU_BLAS(cublasZdscal, _v2, c64, scal<true>);

PTXEMU_BLAS(cublasSdot, _v2, f32, dot<false>);
PTXEMU_BLAS(cublasDdot, _v2, f64, dot<false>);
PTXEMU_BLAS(cublasCdotu, _v2, c32, dot<false>);
PTXEMU_BLAS(cublasZdotu, _v2, c64, dot<false>);
PTXEMU_BLAS(cublasCdotc, _v2, c32, dot<true>);
PTXEMU_BLAS(cublasZdotc, _v2, c64, dot<true>);

#define PTXEMU_BLAS_REDUCTIONS(prefix, index_prefix, type) \
  PTXEMU_BLAS(prefix##nrm2, _v2, type, nrm2);              \
  PTXEMU_BLAS(prefix##asum, _v2, type, asum);              \
  PTXEMU_BLAS(index_prefix##amax, _v2, type, extreme<1>);  \
  PTXEMU_BLAS(index_prefix##amin, _v2, type, extreme<-1>)
PTXEMU_BLAS_REDUCTIONS(cublasS, cublasIs, f32);
PTXEMU_BLAS_REDUCTIONS(cublasD, cublasId, f64);
PTXEMU_BLAS_REDUCTIONS(cublasSc, cublasIc, c32);
PTXEMU_BLAS_REDUCTIONS(cublasDz, cublasIz, c64);

PTXEMU_BLAS(cublasAxpyEx, , f32, axpy_ex);
PTXEMU_BLAS(cublasScalEx, , f32, scal_ex);
PTXEMU_BLAS(cublasDotEx, , f32, dot_ex<false>);
PTXEMU_BLAS(cublasDotcEx, , f32, dot_ex<true>);
PTXEMU_BLAS(cublasNrm2Ex, , f32, nrm2_ex);

}  // namespace ptxemu::libraries::blas
