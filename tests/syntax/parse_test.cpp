// What is refused, and near which token, is what ptxas 13.0 says of the same text.
#include "syntax/parse.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <bit>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace ptxemu::syntax {
namespace {

using Kind = Expr::Kind;

std::string repeated(std::string_view piece, std::size_t count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

std::string in_body(std::string_view statements) { return fmt::format(".entry k {{ {} }}", statements); }

const Function& next_function(Parser& parser) { return *std::get<const Function*>(parser.next()->what); }

// Leaves as they are written, and the rest as (children...).
std::string shape(const Expr& expr) {
  if (expr.size == 0) return std::string(expr.text);
  std::vector<std::string> parts;
  for (const Expr& child : expr.children()) parts.push_back(shape(child));
  if (expr.kind == Kind::member || expr.kind == Kind::field) parts.emplace_back(expr.text);
  return fmt::format("({})", fmt::join(parts, " "));
}

std::optional<SyntaxError> error_of(std::string_view text) {
  try {
    for (Parser parser(text); parser.next() != nullptr;) {
    }
  } catch (const SyntaxError& error) {
    return error;
  }
  return std::nullopt;
}

std::string message_of(std::string_view text) {
  const auto error = error_of(text);
  return error ? error->what() : "accepted";
}

// Keeps the text and the parser of one instruction alive.
struct OneInstruction {
  explicit OneInstruction(std::string_view written) : text(in_body(written)) {}

  std::string text;
  Parser parser{text};
  Instruction instruction = std::get<Instruction>(next_function(parser).body.front().what);
};

TEST(Parser, TakesTheSamplesOfOldAndNewSyntax) {
  for (const auto& [file, statements] : {std::pair("legacy", 9), std::pair("modern", 15)}) {
    std::stringstream text;
    text << std::ifstream(fmt::format("{}/tests/syntax/samples/{}.ptx", PTXEMU_SOURCE_DIR, file)).rdbuf();
    Parser parser(text.view());
    int count = 0;
    while (parser.next() != nullptr) ++count;
    EXPECT_EQ(count, statements) << file;
  }
}

TEST(Parser, SplitsAnInstructionIntoGuardSpellingAndOperands) {
  const OneInstruction one("@!p ld.global.L1::evict_last.v2.u32 {a, _}, [b + 8];");
  EXPECT_EQ(one.instruction.guard, "p");
  EXPECT_TRUE(one.instruction.guard_negated);
  EXPECT_EQ(one.instruction.spelling, "ld.global.L1::evict_last.v2.u32");
  ASSERT_EQ(one.instruction.operands.size(), 2U);
  EXPECT_EQ(one.instruction.operands[0].kind, Kind::braces);
  EXPECT_EQ(one.instruction.operands[1].kind, Kind::brackets);
  EXPECT_EQ(one.instruction.operands[1].text, "[b + 8]");
}

TEST(Parser, JoinsModifiersThatStandApart) {
  EXPECT_EQ(OneInstruction("tex .2d /* c */ .v4\n.f32 a;").instruction.spelling, "tex.2d.v4.f32");
  EXPECT_EQ(OneInstruction("ld.const[10].u32 a, [b];").instruction.spelling, "ld.const[10].u32");
}

TEST(Parser, GroupsOperatorsAsCDoes) {
  for (const auto& [operand, expected] : std::vector<std::pair<const char*, const char*>>{
           {"1 + 2 * 3", "(1 (2 3))"},
           {"1 * 2 + 3", "((1 2) 3)"},
           {"1 - 2 - 3", "((1 2) 3)"},
           {"1 | 2 ^ 3 & 4 == 5 < 6 << 7", "(1 (2 (3 (4 (5 (6 7))))))"},
           {"1 || 2 && 3 * 4 || 5", "((1 (2 (3 4))) 5)"},
           {"1 ? 2 : 3 ? 4 : 5", "(1 2 (3 4 5))"},
           {"-1 % ~2", "((1) (2))"},
           {"(1 + 2) * 3", "(((1 2)) 3)"},
           {"a + 4 << 1", "(a (4 1))"},
           {"%tid.x", "(%tid x)"},
           {"a[i + 1] + 4", "((a (i 1)) 4)"},
           {"p|_", "(p _)"},
           {"[t, s, {x, y}]", "(t s (x y))"}}) {
    EXPECT_EQ(shape(OneInstruction(fmt::format("op {};", operand)).instruction.operands[0]), expected)
        << operand;
  }
}

TEST(Parser, ReadsEveryFormOfNumber) {
  struct Case {
    const char* text;
    Kind kind;
    std::uint64_t bits;
  };
  for (const Case& each : std::vector<Case>{{"0", Kind::integer, 0},
                                            {"017", Kind::integer, 15},
                                            {"0XfF", Kind::integer, 255},
                                            {"0b101U", Kind::unsigned_integer, 5},
                                            {"WARP_SZ", Kind::integer, 32},
                                            {"18446744073709551615", Kind::integer, UINT64_MAX},
                                            {"18446744073709551617", Kind::huge_integer, 1},
                                            {"0f3F800000", Kind::f32, 0x3f800000},
                                            {"0D7ff8000000000001", Kind::f64, 0x7ff8000000000001},
                                            {".5", Kind::f64, std::bit_cast<std::uint64_t>(0.5)},
                                            {"09.e+1", Kind::f64, std::bit_cast<std::uint64_t>(90.0)},
                                            {"1e-1", Kind::f64, std::bit_cast<std::uint64_t>(0.1)}}) {
    const OneInstruction one(fmt::format("op {};", each.text));
    EXPECT_EQ(one.instruction.operands[0].kind, each.kind) << each.text;
    EXPECT_EQ(one.instruction.operands[0].bits, each.bits) << each.text;
  }
}

TEST(Parser, RefusesNumbersOutOfRange) {
  for (const char* number : {"99999999999999999999", "1e999", "1e-310"}) {
    EXPECT_EQ(message_of(in_body(fmt::format("op {};", number))), "Constant overflow") << number;
  }
}

TEST(Parser, KeepsRunsOfBytesInOneLeaf) {
  Parser parser(".global .u32 a[] = {1, 2, 256, 3 + 4, 0, 255};");
  const Declarator& a = std::get<const Declaration*>(parser.next()->what)->declarators[0];
  EXPECT_TRUE(a.unsized);
  const auto values = a.initializer->children();
  ASSERT_EQ(values.size(), 4U);
  EXPECT_EQ(values[0].text, "\1\2");
  EXPECT_EQ(values[1].bits, 256U);
  EXPECT_EQ(values[2].kind, Kind::add);
  EXPECT_EQ(values[3].kind, Kind::bytes);
  EXPECT_EQ(values[3].text, std::string_view("\0\xff", 2));
}

TEST(Parser, ReadsEachPartOfADeclaration) {
  Parser parser(".visible .align 8 .const[2] .attribute(.managed) .v2 .f32 a[3][4], b<5>;");
  const Declaration& declaration = *std::get<const Declaration*>(parser.next()->what);
  EXPECT_EQ(fmt::format("{} {} {} {} {} {} {}", declaration.linkage, declaration.alignments[0].bits,
                        declaration.space, declaration.bank->bits, declaration.attributes[0].text,
                        declaration.vector, declaration.type),
            "visible 8 const 2 managed v2 f32");
  ASSERT_EQ(declaration.declarators.size(), 2U);
  EXPECT_EQ(declaration.declarators[0].dimensions[1].bits, 4U);
  EXPECT_EQ(declaration.declarators[1].count->bits, 5U);
}

TEST(Parser, KeepsAFunctionApartFromThePrototypeInItsBody) {
  Parser parser(
      ".weak .func (.reg .u32 r) f(.param .u64 .ptr .global .align 4 p, .param .b8 q[]) .noreturn\n"
      "{\n s: .callprototype _ (.reg .u32 _);\n {\n L: ret; }\n}");
  const Function& f = next_function(parser);
  EXPECT_EQ(fmt::format("{} {} {} {} {}", f.linkage, f.name, f.results.size(), f.parameters.size(),
                        f.directives[0].name),
            "weak f 1 2 noreturn");
  EXPECT_EQ(f.parameters[0].pointer_space, "global");
  std::vector<std::string> body;
  for (const Statement& statement : f.body)
    body.push_back(fmt::format("{} {}", statement.line, statement.text));
  EXPECT_EQ(body, (std::vector<std::string>{"3 s: .callprototype _ (.reg .u32 _);", "4 {", "5 L:", "5 ret;",
                                            "5 }"}));
  const Function& prototype = *std::get<const Function*>(f.body[0].what);
  EXPECT_EQ(prototype.kind, Function::Kind::prototype);
  EXPECT_EQ(prototype.name, "s");
  EXPECT_EQ(prototype.parameters.size(), 1U);
}

TEST(Parser, FindsTheNameOfAnInlinedFunction) {
  Parser parser(
      ".entry k { .loc 1 2 3, function_name b + 1, inlined_at 4 5 6 }"
      ".section .debug_str { a: .b8 65, 0 b: .b8 95 .b8 102, 103, 0 }");
  const Loc loc = std::get<Loc>(next_function(parser).body[0].what);
  EXPECT_EQ(loc.inlined_at.line, 5U);
  parser.next();
  EXPECT_EQ(parser.debug_strings().at(loc.function_label, loc.function_offset), "fg");
  EXPECT_EQ(parser.debug_strings().at("b", 4), "");
}

TEST(Parser, StopsAtTheTokenThatPtxasNames) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {in_body("ld.u32 a, [b-4];"), "-"},
      {in_body("ld.u32 a, [4+b];"), "b"},
      {in_body("add.u32 a, b * 2, c;"), "*"},
      {in_body("add.u32 a, b, c;;"), ";"},
      {in_body("mov.u32 a, 089;"), "89"},
      {in_body("mov.u32 a, 5%3;"), "%3"},
      {in_body("mov.u32 a, 1u;"), "u"},
      {in_body("mov.f32 a, 0f3f80;"), "f3f80"},
      {in_body("mov.f32 a, -0f3f800000;"), "0f3f800000"},
      {in_body("mov.b64 a, {};"), "}"},
      {in_body("setp.eq.u32 p, a, b|q;"), "|"},
      {in_body("@p L: exit;"), ":"},
      {in_body(".reg .u32 _;"), "_"},
      {in_body(".reg .u32 inlined_at;"), "inlined_at"},
      {in_body(".local .u32 a[2+2];"), "+"},
      {in_body(".extern .shared .u32 a[];"), ".shared"},
      {in_body(".func f() { ret; }"), "{"},
      {in_body(".loc 1 2 3, inlined_at 1 2 3"), "inlined_at"},
      {in_body("\v"), "\v"},
      {in_body("/* a /* b */ c */"), "*"},
      {".entry k { exit;", ""},
      {".entry k(.param .u32 a,) { exit; }", ")"},
      {".entry k .maxntid 1, 2, 3, 4 { exit; }", ","},
      {".func f .maxntid 64 { ret; }", ".maxntid"},
      {".global .u32 a[2][] = {{1}, {2}};", "]"},
      {".file 1 \"a\\\"b\"", "b"},
      {".section .debug_info { .b8 1; }", ";"},
      {"#define N 3\n", "#"},
      {"#line 40\n", "#"},
      {"exit;", "exit"},
  };
  for (const auto& [text, token] : cases) {
    EXPECT_EQ(message_of(text), fmt::format("Parsing error near '{}': syntax error", token)) << text;
  }
}

TEST(Parser, SaysWhatItWouldHaveTaken) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, const char*>>{
           {in_body("mov.u32 a, b\n  exit;"), "A ';' should come before this."},
           {in_body("ld.u32 a, [b;"), "PTX takes '+', ',' or ']' here."},
           {in_body("add.u32 a,, b;"), "PTX takes an operand here."},
           {in_body("ld.u32 a, [b-4];"), "An offset is always added: write a+-4 for a-4."},
           {"\n/* a\nb", "The comment that starts on line 2 does not end."},
           {"\xef\xbb\xbf.version 7.0",
            "PTX is ASCII text, without a byte-order mark, and this byte is not."}}) {
    EXPECT_EQ(error_of(text).value().cause(), cause) << text;
  }
}

TEST(Parser, TakesTheBlanksAndCommentsThatADriverTakes) {
  for (const char* text :
       {"", ".version\t7.0\r\n.target sm_70\r\n", ".version 7.0.target sm_70\f\x1a", "// a\r b",
        "// a \\\n.version 7.0", "/* gr\xc3\xb6\xc3\x9f */", "# 4 \"a.cu\" 2\r\n", "/***/"}) {
    EXPECT_EQ(message_of(text), "accepted") << text;
  }
  EXPECT_EQ(up_to_nul(std::string_view("ab\0c", 4)), "ab");
  EXPECT_EQ(find_non_ascii("a\x7f\x80\x81"), "\x80");
}

TEST(Parser, BoundsNestingOfEveryKind) {
  constexpr std::size_t deep = 100'000;
  for (const std::string& text :
       {in_body("op " + repeated("(", deep)), in_body("op " + repeated("-", deep)),
        in_body("op 1" + repeated("?1:1", deep)), in_body("op 1" + repeated("+(1", deep)),
        in_body("op a" + repeated(".x", deep)), ".global .u8 a = " + repeated("{", deep)}) {
    EXPECT_EQ(message_of(text), "Expression is nested too deeply") << text.substr(0, 30);
  }
  EXPECT_EQ(message_of(in_body("op 1" + repeated("+1", deep) + ";")), "accepted");
  const std::size_t fitting = max_expression_depth - 1;
  EXPECT_EQ(message_of(in_body("op " + repeated("(", fitting) + "1" + repeated(")", fitting) + ";")),
            "accepted");
  EXPECT_EQ(message_of(in_body(repeated("{", max_block_depth) + repeated("}", max_block_depth))), "accepted");
  EXPECT_EQ(message_of(in_body(repeated("{", max_block_depth + 1))), "Blocks are nested too deeply");
}

TEST(Lines, GivesLineAndColumnInAnyOrder) {
  constexpr std::string_view text = "ab\r\ncd\n\nef";
  const Lines lines(text);
  for (const auto& [offset, expected] :
       {std::pair(9, "4:2 ef"), std::pair(0, "1:1 ab"), std::pair(10, "4:3 ef"), std::pair(5, "2:2 cd")}) {
    const Position position = lines.locate(text.substr(offset));
    EXPECT_EQ(fmt::format("{}:{} {}", position.line, position.column, position.text), expected);
  }
}

TEST(Lines, RenumbersOnlyTheLogAfterALineMarker) {
  Parser parser(".version 7.0\n#line 40 \"a.cu\"\n\n.target sm_70");
  const std::string_view before = parser.next()->text;
  const Position after = parser.lines().locate(parser.next()->text);
  EXPECT_EQ(fmt::format("{} {} {}", after.line, after.log_line, after.log_file), "4 41 a.cu");
  EXPECT_EQ(parser.lines().locate(before).log_line, 1U);
}

}  // namespace
}  // namespace ptxemu::syntax
