#include "cli/run/syntax.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <cctype>
#include <vector>

#include "cli/vocabulary.hpp"
#include "report/text.hpp"
#include "suite/format/data_keys.hpp"

namespace ptxemu::cli {
namespace {

// At most `most` fields: the last one takes the rest.
std::vector<std::string> split_fields(const std::string& text, char separator, std::size_t most = SIZE_MAX) {
  std::vector<std::string> fields;
  for (std::size_t begin = 0, end = 0; end != std::string::npos; begin = end + 1) {
    end = fields.size() + 1 < most ? text.find(separator, begin) : std::string::npos;
    fields.push_back(text.substr(begin, end - begin));
  }
  return fields;
}

void parse_fill(std::string text, DataSpec& spec) {
  if (const auto named = named_fill(text)) {
    spec.source = *named;
    return;
  }
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<Number> numbers;
  for (const std::string& item : split_fields(text, ',')) {
    const auto number = parse_number(boost::trim_copy(item));
    if (!number)
      throw UsageError("`{}` is not a number; FILL is a number, a list, iota, random or uninit", item);
    numbers.push_back(*number);
  }
  spec.numbers = shared(std::move(numbers));
}

// [TYPE:]@FILE or TYPE:COUNT[:FILL]
void parse_buffer(const std::string& text, DataSpec& spec) {
  const std::size_t at = text.find('@');
  if (at == 0 || (at != std::string::npos && text[at - 1] == ':')) {
    if (at > 0) spec.type = &element_type(text.substr(0, at - 1));
    spec.source = DataSpec::Source::file;
    spec.file = text.substr(at + 1);
    return;
  }
  const std::vector<std::string> fields = split_fields(text, ':', 3);
  if (fields.size() < 2) throw UsageError("a buffer is [NAME=]TYPE:COUNT[:FILL] or [NAME=]@FILE");
  spec.type = &element_type(fields[0]);
  spec.count = parse_count(fields[1]);
  if (fields.size() == 3) parse_fill(fields[2], spec);
}

ArgumentSpec parse_aggregate(const std::string& text) {
  try {
    const TomlValue document = parse_toml("--arg = " + text);
    if (document.items.size() != 1) throw UsageError("something follows the value");
    return read_argument(document.items.front());
  } catch (const Mistake& mistake) {
    throw UsageError("{}", mistake.what());
  }
}

// X[,Y[,Z]], where an axis that is left out is the least.
Dim3 parse_axes(const std::string& text, std::uint32_t least, Dim3 most) {
  const std::vector<std::string> axes = split_fields(text, ',');
  if (axes.size() > 3) throw UsageError("there are at most three numbers, X,Y,Z");
  for (const std::string& axis : axes) {
    if (axis.size() == 3 && axis.starts_with('0') && axis[1] != 'x') {
      throw UsageError("commas part X, Y and Z here; write thousands without them");
    }
  }
  const auto along = [&](std::size_t axis, std::uint32_t limit) {
    return axis < axes.size()
               ? static_cast<std::uint32_t>(parse_count(boost::trim_copy(axes[axis]), least, limit))
               : least;
  };
  return {along(0, most.x), along(1, most.y), along(2, most.z)};
}

// A lone colon parts fields; two belong to a C++ name.
std::size_t last_lone_colon(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  return colon != std::string::npos && colon > 0 && text[colon - 1] == ':' ? std::string::npos : colon;
}

}  // namespace

std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto number = parse_number(text);
  // 1.000 may be meant as a thousand.
  const auto whole =
      number && text.find('.') == std::string_view::npos ? whole_number(*number) : std::nullopt;
  if (whole && *whole >= least && *whole <= most) return *whole;
  if (most == UINT64_MAX) throw UsageError("`{}` is not a whole number, {} or more", text, least);
  throw UsageError("`{}` is not a whole number from {} to {}", text, least, with_commas(most));
}

Dim3 parse_extent(const std::string& text) {
  return parse_axes(text, 1, {UINT32_MAX, UINT32_MAX, UINT32_MAX});
}

Dim3 parse_position(const std::string& text, Dim3 extent) {
  return parse_axes(text, 0, {extent.x - 1, extent.y - 1, extent.z - 1});
}

BlockRange parse_blocks(const std::string& text) {
  const std::vector<std::string> ends = split_fields(text, ':', 2);
  return {parse_count(ends.front()), parse_count(ends.back())};
}

BlockRange parse_blocks(const std::string& text, Dim3 grid) {
  const BlockRange blocks = parse_blocks(text);
  if (!lies_in(blocks, grid)) {
    throw UsageError("the grid's blocks are 0 to {}, and FIRST comes before LAST", grid.count() - 1);
  }
  return blocks;
}

Shard parse_shard(const std::string& text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) throw UsageError("it takes I/N, such as 1/4");
  const std::uint64_t count = parse_count(text.substr(slash + 1), 1);
  return {parse_count(text.substr(0, slash), 1, count), count};
}

RunArgument parse_argument(const std::string& text, std::size_t position) {
  if (text.starts_with('[') || text.starts_with('{')) return {parse_aggregate(text)};
  if (text.find_first_of("=@") == std::string::npos && last_lone_colon(text) == std::string::npos) {
    const bool like_a_number = text.empty() || std::isdigit(static_cast<unsigned char>(text.front()));
    if (like_a_number && !parse_number(text)) throw UsageError("it is not a number");
    return {number_or_pointer(text)};
  }
  DataSpec buffer{.name = std::to_string(position)};
  const std::size_t mark = text.find_first_of("=@:");
  const bool named = text[mark] == '=';
  if (named) check_buffer_name(buffer.name = text.substr(0, mark));
  parse_buffer(text.substr(named ? mark + 1 : 0), buffer);
  return {{Pointer{buffer.name}}, buffer};
}

Output parse_print(const std::string& text) {
  const std::size_t colon = last_lone_colon(text);
  if (colon == std::string::npos) return {text};
  return {text.substr(0, colon), &element_type(text.substr(colon + 1))};
}

Output parse_save(const std::string& text) {
  const std::vector<std::string> sides = split_fields(text, '=', 2);
  if (sides.size() < 2 || sides[1].empty()) throw UsageError("it takes NAME=FILE");
  Output output = parse_print(sides[0]);
  output.file = sides[1];
  return output;
}

}  // namespace ptxemu::cli
