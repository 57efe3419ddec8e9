// The parts of `ptxemu test` and of the progress bar that need no device.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "cli/terminal.hpp"
#include "cli/vocabulary.hpp"
#include "host/coverage.hpp"
#include "host/files.hpp"
#include "host/programs.hpp"
#include "suite/running/comparison.hpp"
#include "suite/running/selection.hpp"

namespace ptxemu::cli {
namespace {

Array one_float(const char* text) {
  Array array{&element_type("f32")};
  append_element(array.bytes, encode(parse_number(text).value(), *array.type), *array.type);
  return array;
}

TEST(Comparison, PassesJustWhatTheToleranceAllows) {
  const struct {
    const char *got, *expected;
    Tolerance tolerance;
    bool passes;
  } rows[] = {
      {"-0.0", "0", {}, true},
      {"-nan", "nan", {}, true},
      {"inf", "inf", {}, true},
      {"1.0000001", "1", {}, false},
      {"1.0000001", "1", {.ulp = 1}, true},
      {"1.0000002", "1", {.ulp = 1}, false},
      {"1.5", "1", {.abs = 0.5}, true},
      {"1.5", "1", {.abs = 0.4}, false},
      {"3", "2", {.rel = 0.5}, true},
      {"3", "2", {.rel = 0.4}, false},
      {"3", "2", {.abs = 0.5, .rel = 0.25}, true},
      {"inf", "3.4028235e38", {.ulp = 9}, false},
      {"1", "inf", {.rel = 1}, false},
      {"nan", "1", {.ulp = UINT64_MAX}, false},
      {"1", "nan", {.abs = 1e300}, false},
  };
  for (const auto& row : rows) {
    EXPECT_EQ(!compare(one_float(row.got), one_float(row.expected), row.tolerance), row.passes)
        << row.got << ' ' << row.expected;
  }
}

TEST(Coverage, CountsASourceLineByItsBusiestInstructionAndAddsUpLaunches) {
  const host::ScratchFolder scratch;
  host::replace_file(scratch.path() / "k.cu", {"\n\n\n\n"});
  const auto at = [](int line) {
    Place place{.source = {{"missing.h", 9}, {"k.cu", line}}};
    place.function = "k";
    return place;
  };
  const std::vector<Covered> launch{{at(2), 32}, {at(2), 32, true, 29}, {at(2), 3}, {at(3), 0, true, 0}};
  host::ModuleCoverage module(scratch.path(), "k.ptx");
  module.add(launch);
  module.add(launch);
  host::Coverage coverage;
  coverage.add(module);
  EXPECT_EQ(coverage.lcov(), "TN:\nSF:" + canonical(scratch.path() / "k.cu").native() +
                                 "\nFN:2,k\nFNDA:64,k\nFNF:1\nFNH:1\n"
                                 "BRDA:2,0,0,58\nBRDA:2,0,1,6\nBRDA:3,0,0,-\nBRDA:3,0,1,-\nBRF:4\nBRH:2\n"
                                 "DA:2,64\nDA:3,0\nLF:2\nLH:1\nend_of_record\n");
}

TEST(Filter, MatchesPiecesInOrder) {
  EXPECT_TRUE(matches_filter("sum.test.toml: a ragged block", "sum*ragged"));
  EXPECT_FALSE(matches_filter("sum.test.toml: a ragged block", "ragged*sum"));
  EXPECT_TRUE(matches_filter("runs [sm_52]", "[sm_52]"));
  EXPECT_FALSE(matches_filter("aba", "ab*ba"));
}

TEST(ProgressLine, ShowsThePartDoneAndTheTimeLeft) {
  EXPECT_EQ(progress_line(1000, 4000, "block", std::chrono::seconds(30)),
            "[#####---------------]  25%  1,000 of 4,000 blocks, 1 min 30 s left");
  EXPECT_EQ(progress_line(0, 1, "block", std::chrono::seconds(2)),
            "[--------------------]   0%  0 of 1 block");
}

}  // namespace
}  // namespace ptxemu::cli
