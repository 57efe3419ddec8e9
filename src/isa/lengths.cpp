#include "isa/lengths.hpp"

#include <algorithm>
#include <cctype>

#include "isa/words.hpp"

namespace ptxemu::isa {
namespace {

// The modifier that is `letter` and then a number, such as "v4" or "m16n8k8"; empty if there is none.
std::string_view numbered(const Operation& operation, char letter) {
  const auto found = std::ranges::find_if(operation.modifiers, [&](const std::string& word) {
    return word.size() > 1 && word[0] == letter && std::isdigit(static_cast<unsigned char>(word[1]));
  });
  return found == operation.modifiers.end() ? std::string_view() : *found;
}

unsigned number_after(std::string_view word, char letter) {
  const std::size_t at = word.find(letter);
  return at == std::string_view::npos ? 0 : leading_number(word.substr(at + 1));
}

unsigned fragment_length(char matrix, Type element, const Operation& operation) {
  const unsigned m = shape_size(operation, 'm'), n = shape_size(operation, 'n'),
                 k = shape_size(operation, 'k');
  const bool sparse = operation.has("sp") || operation.has("sp::ordered_metadata");
  const unsigned elements = matrix == 'A' ? m * k / (sparse ? 2 : 1) : matrix == 'B' ? k * n : m * n;
  // wmma repeats f16 multiplicands to fill 8 registers.
  if (operation.opcode == "wmma" && element == Type::f16 && matrix != 'C') return 8;

  const bool quad_pairs = operation.opcode == "mma" && operation.has("m8n8k4") && element != Type::f64;
  const unsigned threads = operation.opcode == "wgmma" ? 128 : quad_pairs ? 8 : 32;
  const bool padded = operation.has("kind::f8f6f4") || operation.has("kind::mxf8f6f4");
  const unsigned width = padded ? std::max(bits(element), 8U) : bits(element);
  return elements * width / threads / std::max(width, 32U);
}

unsigned moved_registers(const Operation& operation) {
  const unsigned each = operation.has("16x256b")                              ? 4
                        : operation.has("16x128b") || operation.has("m16n16") ? 2
                                                                              : 1;
  return each * number_after(numbered(operation, 'x'), 'x');
}

unsigned tensor_rank(const Operation& operation) {
  const auto found = std::ranges::find_if(
      operation.modifiers, [](const std::string& word) { return word.size() == 2 && word[1] == 'd'; });
  return found == operation.modifiers.end() ? 0 : leading_number(*found);
}

}  // namespace

unsigned shape_size(const Operation& operation, char letter) {
  return number_after(numbered(operation, 'm'), letter);
}

unsigned vector_length(std::string_view length, Type element, const Operation& operation) {
  if (length == "vec") return number_after(numbered(operation, 'v'), 'v');
  if (length == "A" || length == "B" || length == "C") return fragment_length(length[0], element, operation);
  if (length == "num") return moved_registers(operation);
  if (length == "geom") return operation.has("1d") ? 1 : operation.has("2d") || operation.has("a1d") ? 2 : 4;
  if (length == "axes") {
    if (operation.has("1d") || operation.has("a1d")) return 1;
    return operation.has("3d") || operation.has("cube") || operation.has("acube") ? 4 : 2;
  }
  if (length == "dim") {
    return operation.has("tile::gather4") || operation.has("tile::scatter4") ? 5 : tensor_rank(operation);
  }
  if (length == "im2col") return operation.has("im2col") ? std::max(tensor_rank(operation), 3U) - 2 : 2;
  if (length == "lanes") return operation.has("cta_group::2") ? 8 : 4;
  return leading_number(length);
}

}  // namespace ptxemu::isa
