// What the modifiers and the instruction descriptor of a tcgen05.mma say, and where its D lies in tensor
// memory.
#pragma once

#include <string>

#include "isa/operation.hpp"
#include "semantics/matrix/tensor_memory.hpp"

namespace ptxemu::semantics::matrix {

struct TensorForm {
  enum class Kind : u8 { f16, tf32, f8f6f4, i8, mxf8f6f4, mxf4, mxf4nvf4 };

  explicit TensorForm(const isa::Operation& operation);

  bool is_scaled() const { return kind >= Kind::mxf8f6f4; }
  // The room that an element takes in tensor memory.
  unsigned room_bits() const {
    return kind == Kind::tf32 ? 32 : kind == Kind::f16 ? 16 : kind >= Kind::mxf4 ? 4 : 8;
  }

  Kind kind = Kind::f16;
  unsigned ctas;
  unsigned scale_block;  // How many stored elements of A share a scale.
  bool is_sparse, keeps_weights;
};

struct TensorProduct : TensorForm {
  struct Operand {
    isa::Type type = isa::Type::none;
    bool is_transposed = false;
    unsigned scale_byte = 0;  // Of the cell that holds a line's first scale.
  };
  // The part of a CTA's D that lies in one quadrant. A's rows, their metadata and all scales lie there too.
  struct Part {
    unsigned first_row = 0, rows = 0, first_column = 0, columns = 0;
  };

  TensorProduct(const TensorForm& form, u32 descriptor);

  // Why no GPU of that compute capability takes it; empty if it does. The rest is for one without a defect.
  std::string defect(int sm) const;
  unsigned rows_of_a_cta() const { return shape.m / ctas; }
  Part part(unsigned quadrant) const;
  // Of .ws, by its zero-column mask descriptor.
  bool is_zeroed(u64 mask, unsigned column) const;
  static unsigned column_shift(u64 mask) { return mask >> 56 & 63; }

  u32 bits;
  Shape shape;
  Operand a, b;
  isa::Type d = isa::Type::f32, scale = isa::Type::none;
  unsigned selector = 0;  // Of the metadata's column.
  bool negates, saturates = false;

 private:
  std::string shape_defect() const;
};

}  // namespace ptxemu::semantics::matrix
