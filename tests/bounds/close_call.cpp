#include "bounds/close_call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <random>
#include <string_view>
#include <vector>

namespace ptxemu::test {
namespace {

// A thread's number is counted in its row, its block or the grid. Its index is `(number * factor) mix
// operand`, less `bias`. It makes `count` accesses, side by side, from `index * stride` on.
class Pattern {
 public:
  explicit Pattern(std::mt19937& random) : random_(random) {}

  // None if the variable would be too large.
  std::optional<CloseCall> make() {
    std::vector<std::int64_t> least(grid_, INT64_MAX), most(grid_, INT64_MIN);
    for (std::uint32_t thread = 0; thread < threads_; ++thread) {
      if ((thread & skipped_) != 0) continue;
      const std::uint32_t block = thread / block_.count();
      least[block] = std::min(least[block], offset(thread));
      most[block] = std::max(most[block], offset(thread) + count_ * bytes_);
    }
    const std::int64_t start = std::ranges::min(least) + one_of({0, 0, 0, bytes_});
    const std::int64_t end = std::ranges::max(most) - one_of({0, 0, 0, 1});
    if (end <= start || end - start > (space_ == "global" ? 200'000 : 8192)) return std::nullopt;

    CloseCall call{grid_, block_, text(-start, end - start)};
    for (std::uint32_t block = grid_; block-- > 0;) {
      if (least[block] < start || most[block] > end) call.first_bad_block = block;
    }
    return call;
  }

 private:
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  std::string_view word(std::initializer_list<std::string_view> choices) { return one_of(choices); }

  std::int64_t offset(std::uint32_t thread) const {
    const auto number =
        counted_ == "%grid" ? thread : thread % (counted_ == "%row" ? block_.x : block_.count());
    const auto scaled = static_cast<std::int64_t>(number) * factor_;
    const std::int64_t mixed = mix_ == "add.s"   ? scaled + operand_
                               : mix_ == "rem.u" ? scaled % operand_
                               : mix_ == "div.u" ? scaled / operand_
                               : mix_ == "min.u" ? std::min<std::int64_t>(scaled, operand_)
                                                 : scaled ^ operand_;
    return (mixed - bias_) * stride_;
  }

  std::string address() {
    const char sign = bias_ == 0 ? one_of({'s', 'u'}) : 's';
    if (space_ != "global" && one_of({false, true}))
      return fmt::format("mov.u32 %a, object; mad.lo.s32 %a, %i, {}, %a; cvt.s64.s32 %at, %a;", stride_);
    if (stride_ == bytes_ && one_of({false, true}))
      return fmt::format("cvt.{0}64.{0}32 %d, %i; shl.b64 %d, %d, {1}; add.s64 %at, %d, %at;", sign, shift_);
    return fmt::format("mad.wide.{}32 %at, %i, {}, %at;", sign, stride_);
  }

  std::string accesses(std::int64_t base) {
    const bool is_generic = one_of({false, false, true}), stores = one_of({false, false, true});
    std::string text = is_generic ? fmt::format("cvta.{}.u64 %at, %at;\n", space_) : "";
    const std::string form =
        fmt::format("{}{}.u{}", is_generic ? "" : ".", is_generic ? "" : space_, 8 * bytes_);
    for (int index = 0; index < count_; ++index) {
      const std::string value = fmt::format("%{}{}", bytes_ == 8 ? 'w' : 'v', index);
      const std::string place = fmt::format("[%at+{}]", index * bytes_);
      text += stores ? fmt::format("st{} {}, 1;\n", form, place)
                     : fmt::format("ld{} {}, {};\n", form, value, place);
    }
    return fmt::format("add.s64 %at, %at, {};\n{}", base, text);
  }

  std::string text(std::int64_t base, std::int64_t size) {
    const std::string located = address(), accessed = accesses(base);
    return fmt::format(R"(.version 8.0
.target sm_80
.address_size 64
.entry k {{
.{} .align 16 .b8 object[{}];
.reg .pred %p;
.reg .b32 %row, %block, %grid, %i, %a, %b, %v<5>;
.reg .b64 %at, %d, %w<5>;
mov.u32 %row, %tid.x; mov.u32 %a, %tid.y; mov.u32 %b, %ctaid.x;
mad.lo.u32 %block, %a, {}, %row; mad.lo.u32 %grid, %b, {}, %block;
setp.ge.u32 %p, %grid, {}; @%p bra done;
and.b32 %a, %grid, {}; setp.ne.u32 %p, %a, 0; @%p bra done;
mul.lo.u32 %i, {}, {}; {}32 %i, %i, {}; sub.s32 %i, %i, {};
mov.u64 %at, object;
{}
{}done:
ret;
}}
)",
                       space_, size, block_.x, block_.count(), threads_, skipped_, counted_, factor_, mix_,
                       operand_, bias_, located, accessed);
  }

  std::mt19937& random_;
  std::uint32_t grid_ = one_of({1, 3, 67, 131});  // The long ones run in batches.
  Dim3 block_ = one_of<Dim3>({{1}, {7}, {32}, {45}, {64}, {100}, {256}, {16, 4}, {5, 7}, {1, 40}});
  std::uint32_t threads_ =
      std::max<std::int64_t>(1, static_cast<std::int64_t>(grid_* block_.count()) - one_of({0, 0, 1, 20}));
  std::uint32_t skipped_ = one_of({0, 0, 0, 1, 8, 16, 32});  // Threads that have these bits make no access.
  std::string_view space_ = word({"global", "global", "shared", "local"});
  std::string_view counted_ = word({"%row", "%block", "%grid", "%grid"});
  std::string_view mix_ = word({"add.s", "rem.u", "div.u", "min.u", "xor.b"});
  int factor_ = one_of({1, 1, 1, 2, 7});
  int operand_ = one_of({1, 3, 16, 50, 333, 1024});
  int bias_ = one_of({0, 0, 9, 100'000});
  int shift_ = one_of({0, 1, 2, 2, 3});
  int bytes_ = 1 << shift_;
  int stride_ = bytes_ * one_of({1, 1, 1, 2, 3, 4, 8});
  int count_ = one_of({1, 1, 2, 3, 4, 5});
};

}  // namespace

CloseCall close_call(std::uint32_t seed) {
  std::mt19937 random(seed);
  while (true) {
    if (auto call = Pattern(random).make()) return *call;
  }
}

}  // namespace ptxemu::test
