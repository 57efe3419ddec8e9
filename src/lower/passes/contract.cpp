// Fuses products with the sums that take them, where ptxas does. docs/arithmetic.md has the rules.
#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>

#include "lower/passes/constants.hpp"
#include "lower/passes/liveness.hpp"
#include "lower/steps/emitter.hpp"

namespace ptxemu::lower {
namespace {

using isa::Family;
using isa::Type;

// Zero for a type that is never fused.
std::uint64_t sign_bits(const isa::Operation& operation) {
  switch (operation.types.size() == 1 ? operation.type() : Type::none) {
    case Type::f16:
    case Type::bf16:
      return 0x8000;
    case Type::f16x2:
    case Type::bf16x2:
      return 0x8000'8000;
    case Type::f32:
      return 0x8000'0000;
    case Type::f32x2:
      return 0x8000'0000'8000'0000;
    case Type::f64:
      return 0x8000'0000'0000'0000;
    default:
      return 0;
  }
}

bool names_rounding(const isa::Operation& operation) {
  return operation.has("rn") || operation.has("rz") || operation.has("rm") || operation.has("rp");
}

// A stretch is what ptxas takes for a basic block. It makes a branch or a call of these, or treats them as
// one.
bool ends_stretch(const Step& step) {
  if (step.kind == Step::Kind::service || step.is(Family::fence)) return true;
  if (!step.is(Family::arithmetic)) return false;
  const isa::Operation& operation = *step.form->operation;
  const std::string& opcode = operation.opcode;
  if (opcode == "rsqrt") return operation.type() == Type::f64 && !operation.has("ftz");
  if (opcode != "div" && opcode != "rem" && opcode != "rcp" && opcode != "sqrt") return false;
  return sign_bits(operation) != 0 ? names_rounding(operation) : isa::bits(operation.type()) != 32;
}

struct Product {
  const isa::Operation& operation() const { return *step->form->operation; }

  Step* step = nullptr;
  std::uint32_t stretch = 0;
  bool is_scaling = false;  // A factor is fixed, so it is fused with sums of other stretches too.
  std::array<Slot, 2> factors{};
  std::array<std::uint32_t, 2> versions{};  // Of the factors, as it read them.
  std::vector<Step*> copies;                // Steps that only pass it on, or negate it.
  std::uint32_t sums = 0;                   // That may take it, and have not yet been fused.
  bool is_needed = false;                   // By anything else.
  bool is_fused = false;
};

struct Term {
  Product* product = nullptr;
  bool negated = false;
  std::array<bool, 2> is_overwritten{};  // Each factor's register, by the time of the sum.
};

struct Sum {
  Step* step = nullptr;
  std::array<Term, 2> terms;
};

struct Tracked {
  // Wherever it is read from here on, it holds that product.
  bool lasts() const {
    return term.product != nullptr && term.product->is_scaling && writes == 1 && !may_lag;
  }

  Term term;
  std::uint32_t writes = 0, version = 0;  // In all, and so far.
  bool is_fixed = false;                  // A constant or a parameter, which takes no register on a GPU.
  bool may_lag = false;  // It is read above its write, or is a copy that not every product reaches.
};

class Contraction {
 public:
  Contraction(Draft& draft, const Constants& constants)
      : draft_(draft), constants_(constants), emit_(draft), registers_(draft.registers.size()) {
    for_each_step(draft, [&](const Step& step) {
      for (const Slot reg : step.results) ++registers_[reg].writes;
    });
    for (const Input& input : draft.program.inputs) registers_[input.slot].is_fixed = true;
  }

  void run(Body& body, bool drops_products) {
    std::vector<std::uint32_t> entries(body.blocks.size());
    for (const Block& block : body.blocks)
      for_each_successor(block, [&](std::uint32_t next) { ++entries[next]; });
    std::optional<Liveness> liveness;
    for (std::uint32_t index = 0; index < body.blocks.size(); ++index) {
      Block& block = body.blocks[index];
      for (Step& step : block.steps) scan(step, false);
      if (guards_arithmetic(block, index)) {
        for (Step& step : body.blocks[++index].steps) scan(step, true);
        continue;
      }
      const bool goes_straight_on = block.next == index + 1 && entries[index + 1] == 1 &&
                                    (block.steps.empty() || block.steps.back().targets.empty());
      if (goes_straight_on) continue;
      ++stretch_;
      if (std::ranges::any_of(passing_, [&](Slot reg) { return may_be_fused(registers_[reg].term); })) {
        if (!liveness) liveness = analyse_liveness(body, draft_.registers);
        for_each_successor(block, [&](std::uint32_t next) {
          for (const Slot reg : liveness->live_in[next]) {
            if (!registers_[reg].lasts()) need(reg);
          }
        });
      }
      for (const Slot reg : std::exchange(passing_, {})) registers_[reg].term = {};
    }
    choose(drops_products);
    if (!inserted_.empty()) insert_steps(body);
    sums_.clear();
  }

 private:
  // ptxas computes such an instruction whatever its guard says, and then selects.
  static bool guards_arithmetic(const Block& block, std::uint32_t index) {
    if (block.steps.empty()) return false;
    const Step& last = block.steps.back();
    return last.kind == Step::Kind::branch && last.origin != nullptr && last.targets[0] == index + 2 &&
           (last.origin->operation->is(Family::arithmetic) || last.origin->operation->is(Family::move));
  }

  static bool may_be_fused(const Term& term) { return term.product != nullptr && !term.product->is_needed; }

  void need(Slot reg) const {
    if (Product* const product = registers_[reg].term.product) product->is_needed = true;
  }

  // Which source it passes on, and whether it negates it.
  std::optional<std::pair<Slot, bool>> copied_by(const Step& step) const {
    if (step.kind == Step::Kind::move) return {{step.sources[0], false}};
    if (!step.is(Family::arithmetic)) return {};
    const isa::Operation& operation = *step.form->operation;
    if (operation.spelling == "cvt.f32.f32") return {{step.sources[0], false}};
    if (sign_bits(operation) == 0 || operation.has("sat")) return {};
    if (operation.opcode == "neg") return {{step.sources[0], true}};
    for (std::size_t index = 0; operation.opcode == "mul" && index < 2; ++index) {
      const std::optional<double> factor = constants_.number(step.sources[index], operation.type());
      if (factor == 1 || factor == -1) return {{step.sources[1 - index], factor == -1}};
    }
    return {};
  }

  // An approximate quotient is a product with a reciprocal. So is a reciprocal that has to be scaled.
  std::optional<std::array<Slot, 2>> factors_of(const Step& step) {
    if (!step.is(Family::arithmetic)) return {};
    const isa::Operation& operation = *step.form->operation;
    if (sign_bits(operation) == 0 || names_rounding(operation) || operation.has("sat") ||
        std::ranges::all_of(step.sources, [&](Slot source) { return constants_.contains(source); })) {
      return {};
    }
    if (operation.spelling == "rcp.approx.f32")
      return {{emit_.constant(Bank::narrow, std::bit_cast<std::uint32_t>(1.0F)), step.sources[0]}};
    if (operation.opcode == "mul" || (operation.opcode == "div" && operation.type() == Type::f32))
      return {{step.sources[0], step.sources[1]}};
    return {};
  }

  std::uint32_t version(Slot reg) const { return reg < registers_.size() ? registers_[reg].version : 0; }

  bool scan_sum(Step& step) {
    if (!step.is(Family::arithmetic)) return false;
    const isa::Operation& operation = *step.form->operation;
    if ((operation.opcode != "add" && operation.opcode != "sub") || sign_bits(operation) == 0 ||
        names_rounding(operation)) {
      return false;
    }
    Sum sum{&step, {registers_[step.sources[0]].term, registers_[step.sources[1]].term}};
    if (sum.terms[0].product == sum.terms[1].product) return false;
    for (Term& term : sum.terms) {
      if (term.product == nullptr) continue;
      Product& product = *term.product;
      const isa::Operation& its = product.operation();
      const bool is_far = product.stretch != stretch_;
      product.is_needed |= (is_far && !product.is_scaling) || its.type() != operation.type() ||
                           its.has("ftz") != operation.has("ftz") ||
                           (its.opcode != "mul" && operation.has("sat"));
      ++product.sums;
      for (std::size_t index = 0; index < 2; ++index)
        term.is_overwritten[index] = is_far || version(product.factors[index]) != product.versions[index];
    }
    sums_.push_back(sum);
    return true;
  }

  Term scan_copy(Step& step, Slot source, bool negates) {
    Term term = registers_[source].term;
    if (term.product == nullptr) return term;
    term.negated ^= negates;
    term.product->copies.push_back(&step);
    if (step.form != nullptr) {
      const isa::Operation &operation = *step.form->operation, &its = term.product->operation();
      term.product->is_needed |= operation.type() != its.type() || (operation.has("ftz") && !its.has("ftz"));
    }
    return term;
  }

  Term scan_product(Step& step) {
    const auto factors = factors_of(step);
    if (!factors) return {};
    const auto [a, b] = *factors;
    const bool is_scaling =
        step.form->operation->opcode == "mul" && (registers_[a].is_fixed || registers_[b].is_fixed);
    return {&products_.emplace_back(Product{&step, stretch_, is_scaling, {a, b}, {version(a), version(b)}})};
  }

  void scan(Step& step, bool is_guarded) {
    const bool is_followed = !is_guarded && step.results.size() == 1 &&
                             draft_.registers[step.results[0]].role == Register::Role::local;
    for (const Slot source : step.sources) registers_[source].may_lag |= registers_[source].version == 0;
    Term result;
    if (const auto copied = is_followed ? copied_by(step) : std::nullopt) {
      result = scan_copy(step, copied->first, copied->second);
    } else if (!scan_sum(step)) {
      for (const Slot source : step.sources) need(source);
      if (is_followed) result = scan_product(step);
    }
    const bool passes_fixed =
        (step.kind == Step::Kind::move ||
         (step.kind == Step::Kind::load && step.access.space == isa::Space::constant)) &&
        registers_[step.sources[0]].is_fixed;
    for (const Slot reg : step.results) {
      if (is_guarded) need(reg);
      Tracked& tracked = registers_[reg];
      ++tracked.version;
      tracked.term = result;
      tracked.may_lag |= result.product != nullptr && result.product->stretch != stretch_;
      tracked.is_fixed = passes_fixed && !is_guarded && tracked.writes == 1;
      if (result.product != nullptr && !tracked.lasts()) passing_.push_back(reg);
    }
    if (!passing_.empty() && ends_stretch(step)) ++stretch_;
  }

  // Products with one sum go first. Of two, a sum takes the one with fewer sums left, and else its first.
  void choose(bool drops_products) {
    for (const std::uint32_t most_sums : {1U, UINT32_MAX}) {
      for (Sum& sum : sums_) {
        const auto rank = [](const Term& term) {
          return may_be_fused(term) ? term.product->sums : UINT64_MAX;
        };
        const std::size_t best = rank(sum.terms[1]) < rank(sum.terms[0]) ? 1 : 0;
        if (rank(sum.terms[best]) <= most_sums) fuse(sum, best);
      }
    }
    for (; !products_.empty(); products_.pop_back()) {
      const Product& product = products_.back();
      if (!drops_products || !product.is_fused || product.is_needed) continue;
      for (Step* const step : product.copies) drop(*step);
      drop(*product.step);
    }
  }

  static void drop(Step& step) { step = {.origin = step.origin, .weight = step.weight}; }

  void fuse(Sum& sum, std::size_t chosen) {
    const Term term = sum.terms[chosen];
    Product& product = *term.product;
    if (Product* const other = sum.terms[1 - chosen].product) other->is_needed = true;
    sum.terms = {};
    --product.sums;
    product.is_fused = true;

    Step& step = *sum.step;
    const isa::Operation& operation = *step.form->operation;
    for (std::size_t index = 0; index < 2; ++index) {
      if (!term.is_overwritten[index] || product.factors[index] >= registers_.size()) continue;
      const Slot kept = emit_.fresh(emit_.bank(product.factors[index]));
      inserted_[product.step].push_back({.kind = Step::Kind::move,
                                         .sources = {std::exchange(product.factors[index], kept)},
                                         .results = {kept}});
    }
    const auto with_sign = [&](Slot reg, bool negated) {
      if (!negated) return reg;
      const Bank bank = emit_.bank(reg);
      const Slot negation = emit_.fresh(bank);
      inserted_[&step].push_back(emit_.computation(bank == Bank::wide ? "xor.b64" : "xor.b32", negation,
                                                   {reg, emit_.constant(bank, sign_bits(operation))}));
      return negation;
    };
    const bool subtracts = operation.opcode == "sub";
    const Slot first = with_sign(product.factors[0], term.negated != (subtracts && chosen == 1));
    const Slot addend = with_sign(step.sources[1 - chosen], subtracts && chosen == 0);
    const Step fused = emit_.computation(fused_spelling(product.operation(), operation), step.results[0],
                                         {first, product.factors[1], addend});
    step.sources = fused.sources;
    step.form = fused.form;
  }

  // A `div` takes the addend as a third source. The `mad` of the oldest GPUs is no `fma`.
  static std::string fused_spelling(const isa::Operation& product, const isa::Operation& sum) {
    if (product.opcode != "mul") return product.opcode == "div" ? product.spelling : "div.full.f32";
    const bool has_mad = sum.type() == Type::f32 || sum.type() == Type::f64;
    return (has_mad ? "mad" : "fma.rn") + sum.spelling.substr(sum.opcode.size());
  }

  void insert_steps(Body& body) {
    for (Block& block : body.blocks) {
      std::vector<Step> steps;
      for (Step& step : block.steps) {
        if (auto before = inserted_.extract(&step)) {
          for (Step& made : before.mapped()) {
            made.origin = step.origin;
            made.weight = std::exchange(step.weight, 0);
            steps.push_back(std::move(made));
          }
        }
        steps.push_back(std::move(step));
      }
      block.steps = std::move(steps);
    }
  }

  Draft& draft_;
  const Constants& constants_;
  Emitter emit_;
  std::vector<Tracked> registers_;  // Those that the pass began with.
  std::uint32_t stretch_ = 0;
  std::deque<Product> products_;
  std::vector<Sum> sums_;
  std::vector<Slot> passing_;  // Those that hold a product until the next branch or join.
  std::unordered_map<const Step*, std::vector<Step>> inserted_;  // Before that step.
};

}  // namespace

void contract(Draft& draft, const Constants& constants, bool drops_products) {
  Contraction contraction(draft, constants);
  for (Body& body : draft.bodies) {
    if (!draft.program.module->functions[body.function].is_debug) contraction.run(body, drops_products);
  }
}

}  // namespace ptxemu::lower
