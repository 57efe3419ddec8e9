#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "ptxemu/launch.hpp"
#include "report/text.hpp"

namespace ptxemu {
namespace {

Finding overrun() {
  const auto at = [](int line, const char* text) { return Place{"k.ptx", line, text, "scale"}; };
  Finding finding{.kind = Finding::Kind::out_of_bounds,
                  .status = Status::illegal_address,
                  .message = "out-of-bounds read of 4 bytes",
                  .kernel = "_Z5scalePfi",
                  .place = at(59, "\tld.global.f32 \t%f1, [%r22];"),
                  .block = {7, 0, 0},
                  .thread = {1, 0, 0},
                  .notes = {"the address is 4 bytes before `x`"}};
  finding.place.source = {{"at.h", 3, "at"}, {"scale.cu", 12}};
  finding.history = {{at(9, "mad.lo.s32 %r1, %r2, 4, %r3;"), "-4", "overflows s32"},
                     {at(58, "@%p add.s32 %r22, %r0, %r1;"), "x - 4"}};
  return finding;
}

TEST(FindingText, SaysWhatWhereWhoAndWhy) {
  EXPECT_EQ(to_text(overrun()), R"(error: out-of-bounds read of 4 bytes in scale (CUDA_ERROR_ILLEGAL_ADDRESS)
  --> k.ptx:59   ld.global.f32 %f1, [%r22];
      from at.h:3 in at
      inlined at scale.cu:12
  block (7,0,0), thread (1,0,0): the first in grid order
  the address is 4 bytes before `x`
how the address came about:
   9  mad.lo.s32  %r1, %r2, 4, %r3   -4   <- overflows s32
  58  @%p add.s32 %r22, %r0, %r1     x - 4
)");
}

TEST(FindingJson, IsOneLineOfAsciiWhateverItHolds) {
  const Finding finding{.kind = Finding::Kind::assertion,
                        .status = Status::assertion,
                        .message = "\"\xc3\xa9\"\n\xff",
                        .kernel = "k",
                        .place = {"k.ptx", 41, "trap;", "k", {{"k.cu", 7}}},
                        .block = {2, 0, 0}};
  EXPECT_EQ(to_json(finding),
            R"({"kind":"assert","message":"\"\u00e9\"\n\ufffd","kernel":"k","module":"k.ptx","function":"k",)"
            R"("ptx_line":41,"instruction":"trap;","source":{"file":"k.cu","line":7},"block":[2,0,0],)"
            R"("thread":[0,0,0],"status":"CUDA_ERROR_ASSERT","count":1})");
}

TEST(FindingKinds, AreFoundByTheirNames) {
  EXPECT_EQ(finding_kind("use-after-free"), Finding::Kind::use_after_free);
  EXPECT_EQ(finding_kind("timeout"), Finding::Kind::timeout);
  EXPECT_EQ(finding_kind("overflow"), std::nullopt);
}

TEST(DiagnosticText, PutsTheCaretUnderTheColumnDespiteTabsAndAccents) {
  const Diagnostic diagnostic{.message = "bad",
                              .file = "a.ptx",
                              .line = 3,
                              .column = 5,
                              .text = "\t\xc3\xa9 x;\r\n",
                              .cause = "Why.",
                              .cure = "How."};
  EXPECT_EQ(to_text({diagnostic}),
            "a.ptx:3:5: error: bad\n    3 | \t\xc3\xa9 x;\n      | \t  ^\n  cause: Why.\n  cure:  How.\n");
}

TEST(DiagnosticText, ShowsOnlyTheSurroundingsInAHugeLine) {
  const std::string side(100'000, 'a');
  EXPECT_EQ(to_text({{.message = "bad", .line = 1, .column = 100'001, .text = side + "X" + side}}),
            "line 1:100001: error: bad\n    1 | ..." + side.substr(0, 80) + "X" + side.substr(0, 79) +
                "...\n      | " + std::string(83, ' ') + "^\n");
}

TEST(LaunchText, NamesTheStatusUnlessAFindingDoes) {
  EXPECT_EQ(problems_text({}), "");
  EXPECT_EQ(problems_text({.status = Status::invalid_value, .refusal = {{.message = "too wide"}}}),
            "the launch is refused with CUDA_ERROR_INVALID_VALUE (1)\nerror: too wide\n");
  EXPECT_EQ(problems_text({.status = Status::illegal_address, .findings = {overrun()}}), to_text(overrun()));
}

TEST(Printable, EscapesWhatATerminalWouldObeyAndKeepsTheRest) {
  EXPECT_EQ(printable("caf\xc3\xa9\t\n"), "caf\xc3\xa9\t\n");
  EXPECT_EQ(printable(std::string("\033[2J\r\0", 6)), R"(\x1b[2J\x0d\x00)");
  EXPECT_EQ(printable("\xc2\x9b \xef\xbf\xbf \xc3"), R"(\xc2\x9b \xef\xbf\xbf \xc3)");
}

TEST(Numbers, HaveCommasAndPlurals) {
  EXPECT_EQ(with_commas(999), "999");
  EXPECT_EQ(with_commas(13'691'407), "13,691,407");
  EXPECT_EQ(counted(1, "byte"), "1 byte");
  EXPECT_EQ(counted(4096, "byte"), "4,096 bytes");
}

TEST(Names, AreDemangledOnlyIfMangled) {
  EXPECT_EQ(demangle("f"), "f");
  EXPECT_EQ(demangle("_Z5scalePfi"), "scale(float*, int)");
  EXPECT_EQ(function_name("_ZN2ns4fillIiEEvPT_"), "ns::fill<int>");
  EXPECT_EQ(function_name("_ZN12_GLOBAL__N_14stepEi"), "(anonymous namespace)::step");
  EXPECT_EQ(function_name("_ZN2ns4fillI" + std::string(3000, 'i') + "EEvv"), "ns::fill<...>");
  EXPECT_EQ(function_name("_ZN2ns40fill"), "_ZN2ns40fill");
}

TEST(Names, TheNearestForgivesSwapsAndCase) {
  const std::vector<std::string> names{"grid", "block", "blocks"};
  EXPECT_EQ(nearest_name("GIRD", names), "grid");
  EXPECT_EQ(nearest_name("blokc", names), "block");
  EXPECT_EQ(nearest_name("grid", {}), "");
}

}  // namespace
}  // namespace ptxemu
