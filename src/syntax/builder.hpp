// Puts statements together from the pieces that the grammar recognises.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/debug_strings.hpp"
#include "syntax/expr_stack.hpp"
#include "syntax/lines.hpp"
#include "syntax/tree.hpp"

namespace ptxemu::syntax {

// What a piece of the grammar covered, and the expressions in it that no smaller piece has taken.
struct Match {
  std::string_view text;
  std::span<const Expr> exprs;
};

// The comment on each action lists the expressions that it gets; those in brackets may be missing.
class Builder {
 public:
  Builder(Arena& arena, const Lines& lines) : arena_(arena), lines_(lines) {}

  // Around each module-scope statement.
  void start();
  const Statement* finish();

  // Statements.
  void instruction(Match match);  // [guard] spelling operands...
  void loc(Match match);          // file line column [label [offset] file line column]
  void label(Match match);        // name
  void directive(Match match);    // [label] word arguments...
  void block_begin(Match match);
  void block_end(Match match);
  bool in_block() const { return block_depth_ > 0; }

  // The pieces of a declaration, and then the whole.
  void alignment(Match match);          // integer
  void attributes(Match match);         // attribute...
  void space(Match match);              // word [bank]
  void type(Match match);               // [vector] word
  void pointer(Match match);            // [space [bank]]
  void pointee_alignment(Match match);  // integer
  void count(Match match);              // integer
  void unsized(Match match);
  void initializer(Match match);  // value
  void declarator(Match match);   // name dimensions...
  void variables(Match match);    // [linkage]
  void parameter(Match match);

  // The pieces of a function, and then the whole.
  void results(Match match);
  void parameters(Match match);
  void function_attributes(Match match);  // attribute...
  void function_directive(Match match);   // word arguments...
  void header(Match match);               // [linkage] "entry" or "func", name; or: label "callprototype"
  void body(Match match);
  void function(Match match);

  // The pieces of a section, and then the whole.
  void section_name(Match match);   // word
  void section_label(Match match);  // name
  void section_data(Match match);   // type values...
  void section(Match match);        // word

  DebugStrings& debug_strings() { return debug_strings_; }

 private:
  struct OpenFunction {
    Function* function = nullptr;
    std::uint32_t line = 0;
  };

  template <class What>
  void emit(const What& what, std::string_view text) {
    statements_.push_back({what, text, lines_.line_of(text.data())});
  }
  Directive make_directive(std::span<const Expr> exprs);
  Declaration take_declaration();
  void sample(const Expr& content);

  Arena& arena_;
  const Lines& lines_;

  // What is being put together. The last of the statements is the one at module scope, and the rest its body.
  struct Pending {
    Declarator declarator;
    Declaration declaration;
    Function function;
    std::vector<Expr> alignments;
    std::vector<Expr> attributes;
    std::vector<Declarator> declarators;
    std::vector<Declaration> parameters;
    std::vector<Directive> directives;
    std::vector<OpenFunction> functions;
    std::vector<Expr> section_arguments;
  } pending_;
  std::vector<Statement> statements_;
  unsigned block_depth_ = 0;

  bool in_debug_str_ = false;
  DebugStrings debug_strings_;
};

}  // namespace ptxemu::syntax
