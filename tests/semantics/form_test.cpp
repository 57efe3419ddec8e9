#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "semantics/case_file.hpp"
#include "semantics/written_form.hpp"

namespace ptxemu::semantics {
namespace {

std::filesystem::path cases_folder() { return PTXEMU_SOURCE_DIR "/tests/semantics/cases"; }

std::vector<std::string> case_file_names() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(cases_folder()))
    names.push_back(entry.path().stem());
  return names;
}

using CaseFile = testing::TestWithParam<std::string>;

TEST_P(CaseFile, EveryRowGivesItsResults) {
  const CaseFileOutcome outcome = run_case_file(cases_folder() / (GetParam() + ".txt"));
  EXPECT_GT(outcome.rows, 0U);
  for (const std::string& failure : outcome.failures) ADD_FAILURE() << failure;
}

INSTANTIATE_TEST_SUITE_P(Semantics, CaseFile, testing::ValuesIn(case_file_names()),
                         [](const auto& named) { return named.param; });

TEST(LaneFunction, AModifierThatIsNotImplementedIsNeverIgnored) {
  for (const char* line :
       {"add.sat.u32 u32 = u32 u32", "add.relu.f32 f32 = f32 f32", "add.sat.f64 f64 = f64 f64",
        "mul.lo.hi.s32 s32 = s32 s32", "add.rz.f16 f16 = f16 f16", "popc.sat.b32 u32 = b32",
        "add.relu.f64 f64 = f64 f64 device=10"}) {
    EXPECT_FALSE(lane_function(WrittenForm(line).usage())) << line;
  }
}

TEST(LaneFunction, AnInstructionThatTouchesMoreThanItsOperandsHasNone) {
  for (const char* line :
       {"ld.global.f32 f32 = u64", "cvta.to.global.u64 u64 = u64", "ret", "vote.all.pred pred = pred",
        "atom.add.f64 f64 = u64 f64", "st.f64 = u64 f64 device=10"}) {
    EXPECT_FALSE(lane_function(WrittenForm(line).usage())) << line;
  }
}

}  // namespace
}  // namespace ptxemu::semantics
