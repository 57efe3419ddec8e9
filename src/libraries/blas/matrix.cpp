#include "libraries/blas/matrix.hpp"

#include <cblas.h>
#include <fmt/core.h>

#include <bit>
#include <climits>
#include <cmath>
#include <cstring>
#include <limits>

#include "libraries/entry.hpp"

namespace ptxemu::libraries::blas {
namespace {

struct BFloat {
  BFloat() = default;
  explicit BFloat(double value) {
    const auto word = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    bits = static_cast<std::uint16_t>(std::isnan(value) ? 0x7fff : (word + 0x7fff + (word >> 16 & 1)) >> 16);
  }
  explicit operator double() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  std::uint16_t bits;
};

#ifdef __aarch64__
using Half = __fp16;  // There, GCC 12 has no _Float16 in C++.
#else
using Half = _Float16;
#endif

// Calls `use` with a value of the type that an element has, or each of its two parts.
template <class Use>
auto with_part_type(Type type, const Use& use) {
  switch (real_type(type)) {
    case Type::f32:
      return use(float{});
    case Type::f64:
      return use(double{});
    case Type::f16:
      return use(Half{});
    case Type::bf16:
      return use(BFloat{});
    case Type::i8:
      return use(std::int8_t{});
    case Type::i32:
      return use(std::int32_t{});
    case Type::i64:
      return use(std::int64_t{});
    default:
      not_implemented(fmt::format("the data type {}", static_cast<int>(type)));
  }
}

template <class Part>
double read_part(const std::byte* at) {
  Part part;
  std::memcpy(&part, at, sizeof part);
  return static_cast<double>(part);
}

template <class Part>
void write_part(std::byte* at, double value) {
  if constexpr (std::is_integral_v<Part> && sizeof(Part) < 8) {
    using Limits = std::numeric_limits<Part>;
    value = std::fmin(std::fmax(std::nearbyint(value), Limits::min()), Limits::max());
  }
  const auto part = static_cast<Part>(value);
  std::memcpy(at, &part, sizeof part);
}

// Calls `visit(index in the dense matrix, offset in bytes)`.
template <class Visit>
void each_element(const Layout& layout, const Visit& visit) {
  const auto size = static_cast<Count>(size_of(layout.type));
  for (Count column = 0; column < layout.columns; ++column) {
    for (Count row = 0; row < layout.rows; ++row) {
      visit(column * layout.rows + row,
            (layout.start + column * layout.column_step + row * layout.row_step) * size);
    }
  }
}

// One that is too large lies in no allocation.
std::size_t bytes_in(Count elements, std::size_t size) {
  std::size_t bytes = 0;
  const auto magnitude =
      elements < 0 ? 0 - static_cast<std::size_t>(elements) : static_cast<std::size_t>(elements);
  return __builtin_mul_overflow(magnitude, size, &bytes) ? SIZE_MAX : bytes;
}

}  // namespace

std::size_t size_of(Type type) {
  return with_part_type(type, [](auto part) { return sizeof part; }) * (is_complex(type) ? 2 : 1);
}

Number read_number(const std::byte* at, Type type) {
  return with_part_type(type, [&]<class Part>(Part) {
    return Number(read_part<Part>(at), is_complex(type) ? read_part<Part>(at + sizeof(Part)) : 0);
  });
}

Layout Layout::matrix(Type type, Count rows, Count columns, Count leading, Transform transform) {
  require(rows >= 0 && columns >= 0, "a size is negative");
  if (transform != Transform::none) std::swap(rows, columns);
  if (leading < std::max<Count>(rows, 1)) {
    throw Rejection{Outcome::invalid, fmt::format("a leading dimension is {}, and has to be at least {}",
                                                  leading, std::max<Count>(rows, 1))};
  }
  return Layout{type, rows, columns, 1, leading}.transformed(transform);
}

Layout Layout::vector(Type type, Count count, Count step) {
  Layout layout{type, std::max<Count>(count, 0), 1, step, 1};
  if (step < 0) __builtin_mul_overflow(1 - layout.rows, step, &layout.start);
  return layout;
}

Layout Layout::transformed(Transform transform) const {
  require(transform >= Transform::none && transform <= Transform::conjugate_transpose,
          "an operation is unknown");
  if (transform == Transform::none) return *this;
  return {type,     columns,    rows,  column_step,
          row_step, batch_step, start, transform == Transform::conjugate_transpose};
}

ByteRows Layout::bytes(Address given, Count batches) const {
  const std::size_t size = size_of(type);
  const bool by_columns = row_step == 1 && (rows > 1 || column_step != 1);
  ByteRows all{.first = given,
               .row_bytes = bytes_in(by_columns ? rows : columns, size),
               .rows = static_cast<std::size_t>(by_columns ? columns : rows),
               .pitch = bytes_in(by_columns ? column_step : row_step, size),
               .slices = static_cast<std::size_t>(batch_step != 0 ? batches : 1),
               .slice_pitch = bytes_in(batch_step, size)};
  if (all.pitch == 0) all.rows = 1;
  if (all.pitch == all.row_bytes)
    all.row_bytes = bytes_in(static_cast<Count>(std::exchange(all.rows, 1)), all.pitch);
  if (batch_step < 0) all.first = given + static_cast<std::int64_t>((1 - all.slices) * all.slice_pitch);
  return all;
}

Dense::Dense(const Layout& layout)
    : rows_(layout.rows),
      columns_(layout.columns),
      real_(bytes_in(rows_, columns_)),
      imaginary_(is_complex(layout.type) ? real_.size() : 0) {}

void Dense::load(const Layout& layout, const std::byte* given) {
  with_part_type(layout.type, [&]<class Part>(Part) {
    each_element(layout, [&](Count index, Count offset) {
      real_[index] = read_part<Part>(given + offset);
      if (!imaginary_.empty())
        imaginary_[index] = read_part<Part>(given + offset + sizeof(Part)) * (layout.conjugate ? -1 : 1);
    });
  });
}

void Dense::store(const Layout& layout, std::byte* given) const {
  with_part_type(layout.type, [&]<class Part>(Part) {
    each_element(layout, [&](Count index, Count offset) {
      write_part<Part>(given + offset, real_[index]);
      if (!imaginary_.empty()) write_part<Part>(given + offset + sizeof(Part), imaginary_[index]);
    });
  });
}

void Dense::set(Count index, Number value) {
  real_[index] = value.real();
  if (!imaginary_.empty()) imaginary_[index] = value.imag();
}

void Dense::add_product(const Dense& a, const Dense& b) {
  if (std::max({rows_, columns_, a.columns_}) > INT_MAX)
    throw std::length_error("a matrix is too long for OpenBLAS");
  const auto m = static_cast<int>(rows_), n = static_cast<int>(columns_), k = static_cast<int>(a.columns_);
  const auto add = [&](std::vector<double>& sum, double sign, const auto& left, const auto& right) {
    if (sum.empty() || left.empty() || right.empty()) return;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, sign, left.data(), m, right.data(), k, 1,
                sum.data(), m);
  };
  add(real_, 1, a.real_, b.real_);
  add(real_, -1, a.imaginary_, b.imaginary_);
  add(imaginary_, 1, a.real_, b.imaginary_);
  add(imaginary_, 1, a.imaginary_, b.real_);
}

}  // namespace ptxemu::libraries::blas
