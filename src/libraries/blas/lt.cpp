// cuBLASLt: a product that descriptors describe.

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <numbers>

#include "libraries/blas/products.hpp"

namespace ptxemu::libraries::blas {
namespace {

template <class T>
std::span<std::byte> bytes_of(T& field) {
  return std::as_writable_bytes(std::span(&field, 1));
}

[[noreturn]] void refuse_attribute(int attribute) {
  not_implemented(fmt::format("the attribute {}", attribute));
}

// A program may keep a descriptor in memory of its own, of a size that NVIDIA's header fixes.
struct MatrixDescriptor {
  static constexpr std::size_t room = 64;

  std::span<std::byte> field(int attribute) {
    switch (attribute) {
      case 0:
        return bytes_of(type);
      case 1:
        return bytes_of(order);
      case 2:
        return bytes_of(rows);
      case 3:
        return bytes_of(columns);
      case 4:
        return bytes_of(leading);
      case 5:
        return bytes_of(batches);
      case 6:
        return bytes_of(batch_step);
      case 8:
        return bytes_of(is_list);
      default:
        refuse_attribute(attribute);
    }
  }

  Operand operand(const char* name, Operand::Role role, const void* at, Transform transform) const {
    if (order != 0 && order != 1) not_implemented("a tiled order of a matrix");
    Layout layout =
        Layout::matrix(type, rows, columns, leading, order == 0 ? Transform::none : Transform::transpose);
    layout.batch_step = is_list != 0 ? 0 : batch_step;
    return {name, role, at, layout.transformed(transform), is_list != 0};
  }

  Type type;
  Count rows, columns, leading;
  int order = 0;  // 1: by rows.
  int batches = 1, is_list = 0;
  Count batch_step = 0;
};

struct ProductDescriptor {
  static constexpr std::size_t room = 256;
  enum Epilogue { plain = 1, relu = 2, with_bias = 4, gelu = 32 };

  std::span<std::byte> field(int attribute) {
    switch (attribute) {
      case 0:
        return bytes_of(compute);
      case 1:
        return bytes_of(scale);
      case 2:
        return bytes_of(pointer_mode);
      case 3:
        return bytes_of(a_as);
      case 4:
        return bytes_of(b_as);
      case 5:
        return bytes_of(c_as);
      case 7:
        return bytes_of(epilogue);
      case 8:
        return bytes_of(bias);
      case 10:
        return bytes_of(bias_step);
      case 15:
        return bytes_of(sm_count);
      case 25:
        return bytes_of(fast_sums);
      case 26:
        return bytes_of(bias_type);
      default:
        refuse_attribute(attribute);
    }
  }

  int compute;
  Type scale;
  int pointer_mode = 0;
  Transform a_as{}, b_as{}, c_as{};
  int epilogue = plain;
  Address bias{};
  Count bias_step = 0;
  int bias_type = -1, sm_count = 0;
  std::int8_t fast_sums = 0;
};

// It bears only on the choice of an algorithm, and we have one.
struct Preference {
  static constexpr std::size_t room = 64;

  std::span<std::byte> field(int attribute) {
    if (attribute == 1) return bytes_of(workspace);
    if (attribute == 12) return bytes_of(implementations);
    require(attribute >= 0 && attribute < static_cast<int>(words.size()), "the attribute is unknown");
    return bytes_of(words[attribute]);
  }

  std::uint64_t workspace = 0, implementations = UINT64_MAX;
  std::array<std::uint32_t, 10> words{0, 0, 0, 7, 0, 256, 256, 256, 256, 0};
};

struct Heuristic {
  std::array<std::uint64_t, 8> algorithm{};
  std::size_t workspace = 0;
  int status = 0;
  float waves = 1;
  std::array<int, 4> reserved{};
};

template <class Descriptor, class... Fields>
struct DescriptorCalls {
  static_assert(sizeof(Descriptor) <= Descriptor::room);

  static void create(const Variant&, Descriptor** place, Fields... fields) {
    given(place);
    *place = new Descriptor{fields...};
  }
  static void initialise(const Variant&, Descriptor* place, std::size_t bytes, Fields... fields) {
    require(bytes >= Descriptor::room, "the descriptor has too little room", Outcome::no_memory);
    new (&given(place)) Descriptor{fields...};
  }
  static void destroy(const Variant&, Descriptor* descriptor) { delete descriptor; }
  static void set(const Variant&, Descriptor* descriptor, int attribute, const std::byte* value,
                  std::size_t bytes) {
    const std::span<std::byte> field = given(descriptor).field(attribute);
    require(bytes == field.size(), "the size is not that of the attribute");
    std::memcpy(field.data(), &given(value), bytes);
  }
  static void get(const Variant&, Descriptor* descriptor, int attribute, std::byte* value, std::size_t bytes,
                  std::size_t* written) {
    const std::span<std::byte> field = given(descriptor).field(attribute);
    require(bytes == 0 ? written != nullptr : bytes == field.size(), "the size is not that of the attribute");
    if (bytes != 0) std::memcpy(&given(value), field.data(), bytes);
    if (written) *written = field.size();
  }
};

using MatrixCalls = DescriptorCalls<MatrixDescriptor, Type, long long, long long, long long>;
using ProductCalls = DescriptorCalls<ProductDescriptor, int, Type>;
using PreferenceCalls = DescriptorCalls<Preference>;

void find_algorithm(const Variant&, Handle* handle, void*, void*, void*, void*, void*, void*, int room,
                    Heuristic* results, int* count) {
  Handles<Handle>::checked(handle);
  require(room > 0, "no algorithm is asked for");
  given(results) = {};
  given(count) = 1;
}

double activated(double x, int epilogue) {
  if ((epilogue & ProductDescriptor::relu) != 0) return x < 0 ? 0 : x;
  if ((epilogue & ProductDescriptor::gelu) == 0) return x;
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

void matmul(const Variant& variant, Handle* handle, const ProductDescriptor* descriptor, const void* alpha,
            const void* a, const MatrixDescriptor* a_is, const void* b, const MatrixDescriptor* b_is,
            const void* beta, const void* c, const MatrixDescriptor* c_is, void* d,
            const MatrixDescriptor* d_is, const void*, void*, std::size_t, driver::Stream* stream) {
  using enum Operand::Role;
  Handles<Handle>::checked(handle);
  const ProductDescriptor& product = given(descriptor);
  const int epilogue = product.epilogue;
  const bool has_bias = (epilogue & ProductDescriptor::with_bias) != 0;
  if (const int rest = epilogue & ~ProductDescriptor::with_bias;
      rest > ProductDescriptor::relu && rest != ProductDescriptor::gelu)
    not_implemented(fmt::format("the epilogue {}", epilogue));
  if (product.pointer_mode != 0 && product.pointer_mode != 1) not_implemented("a vector for alpha");

  std::vector<Operand> operands{given(a_is).operand("A", factor, a, product.a_as),
                                given(b_is).operand("B", factor, b, product.b_as),
                                (c_is ? c_is : &given(d_is))->operand("C", addend, c, product.c_as)};
  const Operand output = given(d_is).operand("D", written, d, Transform::none);
  const Layout left = operands[0].layout, right = operands[1].layout, added = operands[2].layout,
               out = output.layout;
  require(left.rows == out.rows && left.columns == right.rows && right.columns == out.columns &&
              added.rows == out.rows && added.columns == out.columns,
          "the sizes of the matrices do not fit");
  require(a_is->batches == d_is->batches && b_is->batches == d_is->batches, "the counts of batches differ");
  scale_type(product.compute, left.type, right.type, out.type);
  size_of(product.scale);
  if (has_bias) {
    const Type usual = out.type == Type::i8 ? product.scale : out.type;
    Layout bias =
        Layout::vector(product.bias_type < 0 ? usual : static_cast<Type>(product.bias_type), out.rows, 1);
    bias.batch_step = product.bias_step;
    operands.push_back({"bias", read, driver::pointer_to(product.bias), bias});
  }
  operands.push_back(output);

  submit({variant.name,
          {stream, product.pointer_mode},
          {{"alpha", alpha, product.scale}, {"beta", beta, product.scale}},
          std::move(operands),
          [=](std::span<const Number> scalars, std::span<Dense> matrices) {
            multiply_and_add(scalars, matrices);
            Dense& sum = matrices.back();
            for (Count i = 0; epilogue != ProductDescriptor::plain && i < sum.size(); ++i) {
              const Number value = has_bias ? sum[i] + matrices[3][i % sum.rows()] : sum[i];
              sum.set(i, {activated(value.real(), epilogue), value.imag()});
            }
          },
          d_is->batches});
}

}  // namespace

#define PTXEMU_DESCRIPTOR(stem, Calls)                      \
  PTXEMU_BLAS_ONLY(stem##Create, Calls::create);            \
  PTXEMU_BLAS_ONLY(stem##Init_internal, Calls::initialise); \
  PTXEMU_BLAS_ONLY(stem##Destroy, Calls::destroy);          \
  PTXEMU_BLAS_ONLY(stem##SetAttribute, Calls::set);         \
  PTXEMU_BLAS_ONLY(stem##GetAttribute, Calls::get)
PTXEMU_DESCRIPTOR(cublasLtMatrixLayout, MatrixCalls);
PTXEMU_DESCRIPTOR(cublasLtMatmulDesc, ProductCalls);
PTXEMU_DESCRIPTOR(cublasLtMatmulPreference, PreferenceCalls);
PTXEMU_BLAS_ONLY(cublasLtMatmulAlgoGetHeuristic, find_algorithm);
PTXEMU_BLAS_ONLY(cublasLtMatmul, matmul);

}  // namespace ptxemu::libraries::blas
