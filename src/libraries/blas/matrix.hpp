// Matrices as they lie in a device's memory, and as we compute with them.
#pragma once

#include <complex>
#include <cstddef>
#include <vector>

#include "ptxemu/host_view.hpp"

namespace ptxemu::libraries::blas {

// A size or a step. It is an `int` in the functions whose names do not end in _64; a `long long` never is.
using Count = long;
using Number = std::complex<double>;

// With the numbers of cudaDataType.
enum class Type { f32 = 0, f64 = 1, f16 = 2, i8 = 3, c32 = 4, c64 = 5, i32 = 10, bf16 = 14, i64 = 24 };

// Rejects a type that is not among those.
std::size_t size_of(Type type);
inline bool is_complex(Type type) { return type == Type::c32 || type == Type::c64; }
inline Type real_type(Type type) {
  return type == Type::c32 ? Type::f32 : type == Type::c64 ? Type::f64 : type;
}
Number read_number(const std::byte* at, Type type);

// Real numbers stay real, even where one is infinite.
inline Number times(Number a, Number b) {
  return a.imag() == 0 && b.imag() == 0 ? a.real() * b.real() : a * b;
}

enum class Transform { none, transpose, conjugate_transpose };

// Steps count elements. One of the two steps within a matrix is 1.
struct Layout {
  // By columns, with `rows` and `columns` as they are after the transform. Rejects what cuBLAS does.
  static Layout matrix(Type type, Count rows, Count columns, Count leading,
                       Transform transform = Transform::none);
  // One column. With a negative step it starts at its far end.
  static Layout vector(Type type, Count count, Count step);

  Layout transformed(Transform transform) const;
  bool empty() const { return rows <= 0 || columns <= 0; }
  // The bytes of so many matrices, of which the first was given at that address.
  ByteRows bytes(Address given, Count batches) const;

  Type type = Type::f32;
  Count rows = 1, columns = 1;
  Count row_step = 1, column_step = 1, batch_step = 0;
  Count start = 0;
  bool conjugate = false;
};

// By columns, with no gaps, in double precision whatever its type was.
class Dense {
 public:
  explicit Dense(const Layout& layout);  // Zeros.

  // `given` is the host's address for the one that the program gave.
  void load(const Layout& layout, const std::byte* given);
  void store(const Layout& layout, std::byte* given) const;

  Count rows() const { return rows_; }
  Count size() const { return static_cast<Count>(real_.size()); }
  Number operator[](Count index) const { return {real_[index], imaginary_.empty() ? 0 : imaginary_[index]}; }
  void set(Count index, Number value);
  // Adds the product of `a` and `b`.
  void add_product(const Dense& a, const Dense& b);

 private:
  Count rows_, columns_;
  std::vector<double> real_, imaginary_;
};

}  // namespace ptxemu::libraries::blas
