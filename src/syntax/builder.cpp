#include "syntax/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "syntax/parse.hpp"

namespace ptxemu::syntax {
namespace {

constexpr std::string_view debug_str_section = "debug_str";

Loc::Place place_of(std::span<const Expr> numbers) {
  return {static_cast<std::uint32_t>(numbers[0].bits), static_cast<std::uint32_t>(numbers[1].bits),
          static_cast<std::uint32_t>(numbers[2].bits)};
}

}  // namespace

void Builder::start() {
  arena_.clear();
  pending_ = {};
  statements_.clear();
  block_depth_ = 0;
}

const Statement* Builder::finish() {
  if (!pending_.functions.empty()) {
    pending_.functions.front().function->body = std::span(statements_).first(statements_.size() - 1);
  }
  return &statements_.back();
}

void Builder::instruction(Match match) {
  Instruction instruction;
  std::span<const Expr> exprs = match.exprs;
  if (const Expr& guard = exprs.front(); guard.kind != Expr::Kind::word) {
    instruction.guard_negated = guard.kind == Expr::Kind::logical_not;
    instruction.guard = instruction.guard_negated ? guard.first->text : guard.text;
    exprs = exprs.subspan(1);
  }
  instruction.spelling = exprs.front().text;
  instruction.operands = arena_.copy(exprs.subspan(1));
  emit(instruction, match.text);
}

void Builder::loc(Match match) {
  Loc loc{place_of(match.exprs)};
  if (const auto inlined = match.exprs.subspan(3); !inlined.empty()) {
    loc.function_label = inlined.front().text;
    if (inlined.size() == 5) loc.function_offset = static_cast<std::uint32_t>(inlined[1].bits);
    loc.inlined_at = place_of(inlined.last(3));
  }
  emit(loc, match.text);
}

void Builder::label(Match match) { emit(Label{match.exprs.front().text}, match.text); }

Directive Builder::make_directive(std::span<const Expr> exprs) {
  const bool labelled = exprs.front().kind == Expr::Kind::name;
  const std::span<const Expr> rest = exprs.subspan(labelled ? 1 : 0);
  return {rest.front().text, arena_.copy(rest.subspan(1)),
          labelled ? exprs.front().text : std::string_view()};
}

void Builder::directive(Match match) { emit(make_directive(match.exprs), match.text); }

void Builder::block_begin(Match match) {
  if (++block_depth_ > max_block_depth) {
    throw PastLimit("Blocks are nested too deeply", match.text,
                    fmt::format("ptxemu's limit is {} blocks, one inside the other.", max_block_depth));
  }
  emit(BlockBegin{}, match.text);
}

void Builder::block_end(Match match) {
  --block_depth_;
  emit(BlockEnd{}, match.text);
}

void Builder::alignment(Match match) { pending_.alignments.push_back(match.exprs.front()); }

void Builder::attributes(Match match) {
  pending_.attributes.insert(pending_.attributes.end(), match.exprs.begin(), match.exprs.end());
}

void Builder::space(Match match) {
  pending_.declaration.space = match.exprs.front().text;
  if (match.exprs.size() > 1) pending_.declaration.bank = arena_.keep(match.exprs.back());
}

void Builder::type(Match match) {
  if (match.exprs.size() > 1) pending_.declaration.vector = match.exprs.front().text;
  pending_.declaration.type = match.exprs.back().text;
}

void Builder::pointer(Match match) {
  pending_.declaration.pointer = true;
  if (!match.exprs.empty()) pending_.declaration.pointer_space = match.exprs.front().text;
}

void Builder::pointee_alignment(Match match) {
  pending_.declaration.pointer_alignment = arena_.keep(match.exprs.front());
}

void Builder::count(Match match) { pending_.declarator.count = arena_.keep(match.exprs.front()); }

void Builder::unsized(Match) { pending_.declarator.unsized = true; }

void Builder::initializer(Match match) { pending_.declarator.initializer = arena_.keep(match.exprs.front()); }

void Builder::declarator(Match match) {
  pending_.declarator.name = match.exprs.front().text;
  pending_.declarator.dimensions = arena_.copy(match.exprs.subspan(1));
  pending_.declarators.push_back(std::exchange(pending_.declarator, {}));
}

Declaration Builder::take_declaration() {
  pending_.declaration.alignments = arena_.take(pending_.alignments);
  pending_.declaration.attributes = arena_.take(pending_.attributes);
  pending_.declaration.declarators = arena_.take(pending_.declarators);
  return std::exchange(pending_.declaration, {});
}

void Builder::variables(Match match) {
  if (!match.exprs.empty()) pending_.declaration.linkage = match.exprs.front().text;
  emit<const Declaration*>(arena_.keep(take_declaration()), match.text);
}

void Builder::parameter(Match) { pending_.parameters.push_back(take_declaration()); }

void Builder::results(Match) { pending_.function.results = arena_.take(pending_.parameters); }

void Builder::parameters(Match) {
  pending_.function.has_parameter_list = true;
  pending_.function.parameters = arena_.take(pending_.parameters);
}

void Builder::function_attributes(Match match) { pending_.function.attributes = arena_.copy(match.exprs); }

void Builder::function_directive(Match match) { pending_.directives.push_back(make_directive(match.exprs)); }

void Builder::header(Match match) {
  Function& function = pending_.function;
  const std::span<const Expr> exprs = match.exprs;
  if (exprs.front().kind == Expr::Kind::name) {
    function.kind = Function::Kind::prototype;
    function.name = exprs.front().text;
  } else {
    function.kind = exprs.last(2).front().text == "entry" ? Function::Kind::entry : Function::Kind::func;
    function.name = exprs.back().text;
    if (exprs.size() == 3) function.linkage = exprs.front().text;
  }
  function.directives = arena_.take(pending_.directives);
  pending_.functions.push_back({arena_.keep(std::exchange(function, {})), lines_.line_of(match.text.data())});
}

void Builder::body(Match) { pending_.functions.back().function->defined = true; }

void Builder::function(Match match) {
  const OpenFunction open = pending_.functions.back();
  // A definition stays, for finish() to give it its body once the statements no longer move.
  if (!open.function->defined) pending_.functions.pop_back();
  statements_.push_back({open.function, match.text, open.line});
}

void Builder::section_name(Match match) {
  const Expr& name = match.exprs.front();
  pending_.section_arguments = {name};
  in_debug_str_ = name.text == debug_str_section;
  if (in_debug_str_) debug_strings_.labels.try_emplace(debug_str_section, 0);
}

void Builder::sample(const Expr& content) {
  const auto same_form = [&](const Expr& seen) {
    return seen.kind == content.kind && (seen.kind != Expr::Kind::word || seen.text == content.text);
  };
  std::vector<Expr>& arguments = pending_.section_arguments;
  if (std::none_of(arguments.begin() + 1, arguments.end(), same_form)) arguments.push_back(content);
}

void Builder::section_label(Match match) {
  sample(match.exprs.front());
  if (in_debug_str_) debug_strings_.labels.try_emplace(match.exprs.front().text, debug_strings_.bytes.size());
}

void Builder::section_data(Match match) {
  sample(match.exprs.front());
  for (const Expr& value : match.exprs.subspan(1)) {
    if (value.size > 0) sample(value);
    if (in_debug_str_)
      debug_strings_.bytes += static_cast<char>(value.size == 1 ? -value.first->bits : value.bits);
  }
}

void Builder::section(Match match) {
  emit(Directive{match.exprs.front().text, arena_.take(pending_.section_arguments)}, match.text);
}

}  // namespace ptxemu::syntax
