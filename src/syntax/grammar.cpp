// One grammar for PTX ISA 1.0 to 9.0. It takes what the grammar of ptxas takes, and leaves it to the
// validator which version has what.
#include "syntax/grammar.hpp"

#include <array>
#include <boost/spirit/home/x3.hpp>

#include "syntax/combinators.hpp"

namespace ptxemu::syntax::grammar {
namespace {

using Kind = Expr::Kind;

// ---- Terminals

// An opcode and its modifiers, as one word.
bool take_spelling(Parse& parse, Cursor& cursor, const Token& opcode) {
  if (opcode.leaf != Kind::name) return false;
  Token whole = opcode;
  std::string* compact = nullptr;
  for (const Token* next = nullptr; (next = &parse.tokens.at(whole.end()))->leaf == Kind::word;) {
    if (compact == nullptr && next->text.data() != whole.end()) {
      compact = &parse.spellings.emplace_back(whole.text);
    }
    if (compact != nullptr) *compact += next->text;
    whole.text = {whole.text.data(), next->end()};
  }
  return push(parse, cursor, whole, Kind::word, compact != nullptr ? *compact : whole.text);
}

bool take_operator(Parse& parse, Cursor& cursor, const Token& token) {
  const std::optional<Kind> kind = binary_operator(token.text);
  return kind && push(parse, cursor, token, *kind, token.text);
}

// Tables are written byte by byte and can be megabytes long, so a run of bytes is one leaf.
bool take_bytes(Parse& parse, Cursor& cursor, const Token& first) {
  const char* start = first.text.data();
  const char* end = nullptr;
  std::string values;
  for (Token value = first; value.leaf == Kind::integer && value.bits <= 0xff;) {
    const Token& after = parse.tokens.at(value.end());
    if (after.text != "," && after.text != "}") break;
    values += static_cast<char>(value.bits);
    end = value.end();
    if (after.text == "}") break;
    value = parse.tokens.at(after.end());
  }
  return !values.empty() && push(parse, cursor, {{start, end}}, Kind::bytes,
                                 {parse.arena.copy<char>(values).data(), values.size()});
}

// `.const[2]`, as a word and an integer.
bool take_bank(Parse& parse, Cursor& cursor, const Token& token) {
  if (!token.text.starts_with(".const[")) return false;
  const std::size_t open = token.text.find('[');
  push(parse, cursor, token, Kind::word, token.text.substr(1, open - 1));
  return push(parse, cursor, token, Kind::integer, token.text.substr(open + 1, token.text.size() - open - 2));
}

bool take_version(Parse& parse, Cursor& cursor, const Token& token) {
  if (token.leaf || !token.text.starts_with(version_prefix)) return false;
  push(parse, cursor, token, Kind::word, token.text.substr(1, version_prefix.size() - 1));
  return push(parse, cursor, token, Kind::name, token.text.substr(token.text.find_last_of(" \t") + 1));
}

bool take_dwarf(Parse& parse, Cursor& cursor, const Token& token) {
  return token.text.starts_with(dwarf_prefix) &&
         push(parse, cursor, token, Kind::word, token.text.substr(0, dwarf_prefix.size()));
}

constexpr Scanned spelling{{}, take_spelling, "an instruction"};
constexpr Scanned binary{{}, take_operator};
constexpr Scanned bytes{{}, take_bytes};
constexpr Scanned constant_bank{{}, take_bank};
constexpr Scanned version{{}, take_version};
constexpr Scanned dwarf{{}, take_dwarf};

constexpr Leaf name{{}, Kind::name, Kind::name, "a name"};
constexpr Leaf word{{}, Kind::word, Kind::word};
constexpr Leaf type{{}, Kind::word, Kind::word, "a type"};
constexpr Leaf string{{}, Kind::string, Kind::string, "a string"};
constexpr Leaf integer{{}, Kind::integer, Kind::huge_integer, "an integer"};
constexpr Leaf f32{{}, Kind::f32, Kind::f32};
constexpr Leaf f64{{}, Kind::f64, Kind::f64};

template <std::size_t size>
using Words = std::array<std::string_view, size>;

constexpr Words<4> linkages{"extern", "visible", "weak", "common"};
constexpr Words<7> spaces{"reg", "const", "global", "local", "param", "shared", "tex"};
constexpr Words<4> pointee_spaces{"const", "global", "local", "shared"};
constexpr Words<2> vectors{"v2", "v4"};
constexpr Words<3> shapes{"maxntid", "reqntid", "reqnctapercluster"};
constexpr Words<4> bounds{"maxnreg", "minnctapersm", "maxnctapersm", "maxclusterrank"};
constexpr Words<2> switches{"explicitcluster", "blocksareclusters"};
constexpr Words<2> conventions{"abi_preserve", "abi_preserve_control"};
constexpr Words<2> target_lists{"branchtargets", "calltargets"};
constexpr Words<4> data_types{"b8", "b16", "b32", "b64"};

constexpr OneOf one_of(std::span<const std::string_view> words, std::string_view description = {}) {
  return {{}, words, description};
}

constexpr auto comma = ","_t;
constexpr auto semicolon = ";"_t;
constexpr auto sink = "_"_kept;

// Rules: for recursion, and so that what several places use is compiled once.
constexpr x3::rule<struct ConstantRule> constant = "constant";
constexpr x3::rule<struct UnaryRule> unary = "unary";
constexpr x3::rule<struct ElementRule> element = "element";
constexpr x3::rule<struct OperandRule> operand = "operand";
constexpr x3::rule<struct InitializerRule> initializer = "initializer";
constexpr x3::rule<struct StorageRule> storage = "storage";
constexpr x3::rule<struct DeclaratorRule> declarator = "declarator";
constexpr x3::rule<struct ParameterListRule> parameter_list = "parameter list";
constexpr x3::rule<struct FuncHeaderRule> func_header = "function header";
constexpr x3::rule<struct BodyStatementRule> body_statement = "statement";

// clang-format off

// ---- Constant expressions. The bits of an .f32 stand alone or in parentheses.

constexpr auto number = f32 | constant;

constexpr auto unary_def = called("a number")[
      integer
    | f64
    | node(Kind::negate)["-"_t >> nested[unary]]
    | node(Kind::plus)["+"_t >> nested[unary]]
    | node(Kind::logical_not)["!"_t >> nested[unary]]
    | node(Kind::complement)["~"_t >> nested[unary]]
    | node(Kind::to_s64)["("_t >> ".s64"_t >> ")"_t >> nested[unary]]
    | node(Kind::to_u64)["("_t >> ".u64"_t >> ")"_t >> nested[unary]]
    | node(Kind::parentheses)["("_t >> nested[number] >> ")"_t]];

constexpr auto constant_def =
       by_precedence[unary >> *(binary >> unary)]
    >> -suffix(Kind::conditional)[called({})["?"_t] >> nested[constant >> ":"_t >> constant]];

// ---- Instructions

constexpr auto offset = suffix(Kind::add)["+"_t >> constant];
constexpr auto members = *suffix(Kind::member)[word];
constexpr auto address = called("an address")[(name >> -offset) | number];
constexpr auto negated = node(Kind::negate)["-"_t >> name >> members]
                       | node(Kind::logical_not)["!"_t >> name >> members];

constexpr auto element_def = called("a register or a number")[(name >> members) | sink | negated | number];
constexpr auto vector = node(Kind::braces)["{"_t >> element % comma >> "}"_t];

constexpr auto operand_def = called("an operand")[
      (name >> members >> -suffix(Kind::index)["["_t >> address >> "]"_t] >> -offset)
    | (node(Kind::brackets)["["_t >> address >> *(comma >> (vector | address)) >> "]"_t] >> members)
    | (vector >> members)
    | (node(Kind::parentheses)["("_t >> -(element % comma) >> ")"_t] >> &(comma | semicolon))
    | element];

constexpr auto guard = "@"_t >> (name | node(Kind::logical_not)["!"_t >> name]);
constexpr auto operands = operand >> -suffix(Kind::bit_or)["|"_t >> (name | sink)] >> *(comma >> operand);
constexpr auto instruction = on(&Builder::instruction)[-guard >> spelling >> -operands >> semicolon];

// ---- Variables and parameters

constexpr auto symbol = (node(Kind::apply)["generic"_kept >> "("_t >> name >> ")"_t] | name) >> -offset;

constexpr auto initializer_def = called("a value")[
      node(Kind::braces)["{"_t >> -((bytes | nested[initializer]) % comma) >> "}"_t]
    | node(Kind::apply)[integer >> "("_t >> (symbol | constant) >> ")"_t]
    | number
    | node(Kind::field)[name >> "="_t >> (name | number)]
    | symbol];

constexpr auto attribute = ".managed"_kept
                         | node(Kind::apply)[".unified"_kept >> "("_t >> integer >> comma >> integer >> ")"_t];
constexpr auto attributes = ".attribute"_t >> "("_t >> attribute % comma >> ")"_t;
constexpr auto qualifiers = *(on(&Builder::alignment)[".align"_t >> integer] | on(&Builder::attributes)[attributes]);
constexpr auto subscript = "["_t >> integer >> "]"_t;

constexpr auto storage_def =
       called("a state space")[qualifiers >> on(&Builder::space)[one_of(spaces) | constant_bank]]
    >> called("a type")[qualifiers >> on(&Builder::type)[-one_of(vectors) >> type]];

constexpr auto unsized = on(&Builder::unsized)["["_t >> "]"_t];

constexpr auto declarator_def = on(&Builder::declarator)[
    name >> (  on(&Builder::count)["<"_t >> integer >> ">"_t]
             | (-unsized >> *subscript >> -on(&Builder::initializer)["="_t >> initializer]))];

constexpr auto variables = storage >> declarator % comma >> semicolon;

constexpr auto parameter = on(&Builder::parameter)[
       storage
    >> -on(&Builder::pointer)[".ptr"_t >> -(one_of(pointee_spaces) | constant_bank)]
    >> -on(&Builder::pointee_alignment)[".align"_t >> integer]
    >> on(&Builder::declarator)[(name | sink) >> -(unsized | subscript)]];

constexpr auto parameter_list_def = "("_t >> -(parameter % comma) >> ")"_t;

// ---- Functions

constexpr auto linkage = one_of(linkages);
constexpr auto pragma = ".pragma"_kept >> string % comma >> semicolon;
constexpr auto results = on(&Builder::results)[parameter_list];
constexpr auto parameters = on(&Builder::parameters)[parameter_list];

constexpr auto entry_header =
       ".entry"_kept >> name >> -parameters
    >> *on(&Builder::function_directive)[called("a directive of a kernel")[
             (one_of(shapes) >> integer >> x3::repeat(0, 2)[comma >> integer])
           | (one_of(bounds) >> integer)
           | one_of(switches)
           | pragma]];

constexpr auto func_directives = -on(&Builder::function_directive)[".noreturn"_kept]
                              >> *on(&Builder::function_directive)[one_of(conventions) >> integer];

constexpr auto func_header_def = ".func"_kept >> -on(&Builder::function_attributes)[attributes]
                              >> -results >> name >> -parameters >> func_directives;

constexpr auto prototype = name >> ":"_t >> ".callprototype"_kept
                        >> -results >> "_"_t >> -parameters >> func_directives;

constexpr auto place = integer >> integer >> integer;
constexpr auto loc = ".loc"_t >> place >> -(comma >> "function_name"_t >> (name | word) >> -("+"_t >> integer)
                                            >> comma >> "inlined_at"_t >> place);

constexpr auto target = ".target"_kept >> name % comma;
constexpr auto alias = ".alias"_kept >> name >> comma >> name >> semicolon;
constexpr auto target_list = name >> ":"_t >> one_of(target_lists)
                          >> (name >> -suffix(Kind::index)["<"_t >> integer >> ">"_t]) % comma >> semicolon;

// Blocks do not recurse: their braces are statements, which the builder counts.
constexpr Scanned in_block{{}, [](Parse& parse, Cursor&, const Token&) { return parse.builder.in_block(); }};

constexpr auto body_statement_def = called("an instruction, a label, a declaration")[
      instruction
    | on(&Builder::loc)[loc]
    | on(&Builder::variables)[variables]
    | on(&Builder::block_begin)["{"_t]
    | (in_block >> on(&Builder::block_end)["}"_t])
    | on(&Builder::directive)[pragma | target_list | target | alias]
    | on(&Builder::function)[on(&Builder::header)[prototype | (-linkage >> func_header)] >> semicolon]
    | on(&Builder::label)[name >> ":"_t]];

// After an opening brace.
constexpr Scanned omission{{}, [](Parse& parse, Cursor& cursor, const Token&) {
  const auto found = std::ranges::lower_bound(parse.omitted, cursor.place, {}, &std::string_view::data);
  if (found != parse.omitted.end() && found->data() == cursor.place) cursor.place += found->size();
  return true;
}};

constexpr auto function = on(&Builder::header)[-linkage >> (entry_header | func_header)]
                       >> -(on(&Builder::body)["{"_t >> omission >> *body_statement >> "}"_t] | semicolon);

// ---- Module scope

constexpr auto datum = integer | node(Kind::negate)["-"_t >> integer];
constexpr auto reference = (name | word) >> -(  suffix(Kind::add)["+"_t >> integer]
                                              | suffix(Kind::subtract)["-"_t >> name]);

constexpr auto section =
       ".section"_kept >> on(&Builder::section_name)[called("the name of a section")[word]] >> "{"_t >> omission
    >> *(  on(&Builder::section_data)[one_of(data_types, "a type from .b8 to .b64") >> (datum % comma | reference)]
         | on(&Builder::section_label)[name >> ":"_t])
    >> "}"_t;

constexpr auto file = ".file"_kept >> integer >> string >> x3::repeat(0, 2)[comma >> integer];

constexpr auto module_statement = called("a directive, a variable or a function")[
      on(&Builder::function)[function]
    | on(&Builder::variables)[-linkage >> variables]
    | on(&Builder::directive)[version | target | (".address_size"_kept >> integer) | file | pragma | alias | dwarf]
    | on(&Builder::section)[section]];

// clang-format on

BOOST_SPIRIT_DEFINE(constant, unary, element, operand, initializer, storage, declarator, parameter_list,
                    func_header, body_statement)

}  // namespace
}  // namespace ptxemu::syntax::grammar

namespace ptxemu::syntax {

const char* parse_statement(Parse& parse, const char* place) {
  namespace x3 = boost::spirit::x3;
  grammar::Cursor cursor{place};
  parse.builder.start();
  const bool matched = grammar::module_statement.parse(
      cursor, grammar::Cursor{}, x3::make_context<Parse>(parse), x3::unused, x3::unused);
  // If the grammar has been beyond the next token, an optional part of this statement began and went wrong.
  const char* next = parse.tokens.at(cursor.place).text.data();
  return matched && parse.tokens.furthest() == next ? cursor.place : nullptr;
}

}  // namespace ptxemu::syntax
