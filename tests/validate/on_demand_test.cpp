// A kernel that is read by itself is what it is in the whole module.
#include "validate/on_demand.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "isa/platforms/drivers.hpp"
#include "isa/platforms/gpus.hpp"
#include "validate/validate.hpp"

namespace ptxemu::validate {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const Gpu& gpu() { return isa::find_gpu("H100"); }

// Each kernel has braces in a block, a vector, comments and a string. `extra` goes into the second.
std::string module_of(int kernels, std::string_view extra = "") {
  std::string text =
      ".version 8.0\n.target sm_90\n.address_size 64\n.global .u32 first[2] = {1, 2};\n.file 1 \"}.cu\"\n"
      ".func callee() { ret; }\n";
  for (int index = 0; index < kernels; ++index) {
    text += fmt::format(R"(.const .u32 table{0} = {0};
.entry k{0}(.param .u64 .ptr .global .align 4 p) {{
  .shared .u32 tile[{2}]; .reg .u32 %a, %b; .reg .u64 %at; // }}
  .loc 1 3 0
  .loc 1 {0} 0, function_name inlined, inlined_at 1 3 0
  {{ ld.global.v2.u32 {{%a, %b}}, [first]; /* {{ */ }}
  .pragma "nounroll"; ld.const.u32 %a, [table{0}]; st.shared.u32 [tile], %a; call callee;
  add.u32 %a, %a, %b; add.u32 %a, %a, %b; add.u32 %a, %a, %b; {1}
}}
)",
                        index, index == 1 ? extra : "", index + 1);
  }
  return text + ".section .debug_str { inlined: .b8 102, 0 }\n";
}

std::unique_ptr<OnDemand> on_demand(std::string text) {
  return OnDemand::of(text, "m.ptx", gpu(), isa::find_driver("13.0"));
}

std::string listing(const Module& module, std::size_t function) {
  std::string text;
  for (const Instruction& instruction : module.functions[function].body) {
    const Source& source = module.sources.at(instruction.source);
    text += fmt::format("{} {} {}:{} {}", instruction.line, instruction.text, source.file, source.line,
                        source.function);
    for (const Operand& operand : instruction.operands) {
      const Value& value = operand.values.empty() ? Value{} : operand.values[0];
      if (value.kind == Value::Kind::variable)
        text +=
            fmt::format(" {}:{}", module.variables[value.index].name, module.variables[value.index].bytes);
    }
    text += '\n';
  }
  return text;
}

TEST(OnDemand, GivesEachKernelAsTheWholeHasIt) {
  constexpr int kernels = 12;
  const Module whole = check(module_of(kernels), "m.ptx", gpu(), isa::find_driver("13.0"));
  const auto code = on_demand(module_of(kernels));
  const Module bare = code->bare();
  ASSERT_EQ(bare.functions.size(), whole.functions.size());
  EXPECT_TRUE(code->with_body_of("k0").functions[2].body.empty());
  for (int index = 0; index < kernels; ++index) {
    EXPECT_TRUE(bare.functions[1 + index].body.empty());
    EXPECT_EQ(listing(code->with_body_of(fmt::format("k{}", index)), 1 + index), listing(whole, 1 + index));
  }
  EXPECT_THAT(listing(code->whole(), 3), HasSubstr("[table2]; }.cu:2 f table2:4"));
  EXPECT_EQ(&code->with_body_of("k11"), &code->whole());
}

TEST(OnDemand, RefusesABodyOnlyWhenItIsAskedFor) {
  const auto code = on_demand(module_of(8, "nonsense;"));
  code->bare();
  code->with_body_of("k0");
  EXPECT_THAT([&] { code->with_body_of("k1"); }, ThrowsMessage<Error>(HasSubstr("m.ptx:23")));
}

TEST(OnDemand, ReadsAtOnceWhatBearsOnOtherKernels) {
  EXPECT_FALSE(on_demand(module_of(8, ".global .u32 own;"))->bare().functions[2].body.empty());
  EXPECT_EQ(on_demand(module_of(8, "any: .callprototype _ (); call %at, any;")), nullptr);
}

}  // namespace
}  // namespace ptxemu::validate
