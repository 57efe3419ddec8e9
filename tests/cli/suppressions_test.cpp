#include "host/suppressions.hpp"

#include <gtest/gtest.h>

namespace ptxemu::test {
namespace {

TEST(TheLineToPaste, IsOfThisKernelAlone) {
  Finding finding;
  finding.kind = Finding::Kind::race;
  finding.place.source = {{"include/copy.hpp", 7, "library::copy(float*)"},
                          {"src/attention.hpp", 457, "Attention::operator()(float*)"},
                          {"include/launcher.h", 123, ""}};
  finding.kernel = "_Z8launcherI9AttentionEvPf";  // launcher<Attention>(float*)
  EXPECT_EQ(host::suppression_for(finding), "race attention.hpp:457");
  finding.kernel = "_Z8launcherPf";
  EXPECT_EQ(host::suppression_for(finding), "race launcher.h:123");
}

}  // namespace
}  // namespace ptxemu::test
