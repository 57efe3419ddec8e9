#include <cstdlib>

#include "libraries/in_library.hpp"

namespace ptxemu::driver {
namespace {

struct Random : InLibrary {
  Random() { setenv("CUDA_HOME", PTXEMU_TOOLKIT, 1); }
};

// The values are those of the CPU generators of NVIDIA's cuRAND 10.4, for the same calls.
TEST_F(Random, SequencesAreThoseOfCurand) {
  struct Recorded {
    int kind;
    std::uint32_t first, last;
    float uniform;
    double wide_uniform;
    float normal;
    double wide_normal;
  };
  for (const Recorded& recorded : std::initializer_list<Recorded>{
           {101, 1970644629, 3409601754, 0.78981638f, 0.5384585563288071, 3.3551116f, -2.505745802657172},
           {161, 3107360757, 1216880841, 0.00586881768f, 0.5375010966700022, 1.67464399f, 1.9728111296374626},
       }) {
    void* generator = nullptr;
    const Address to = unwritten(20000);
    ASSERT_EQ(library("curandCreateGenerator", &generator, recorded.kind), 0);
    EXPECT_EQ(library("curandSetPseudoRandomGeneratorSeed", generator, 5L), 0);
    EXPECT_EQ(library("curandSetGeneratorOffset", generator, 1'000'000'000'003L), 0);
    EXPECT_EQ(library("curandGenerate", generator, to, 5000L), 0);
    EXPECT_EQ(got<std::uint32_t>(to, 1)[0], recorded.first);
    EXPECT_EQ(got<std::uint32_t>(to, 5000).back(), recorded.last);
    EXPECT_EQ(library("curandGenerateUniform", generator, to, 3L), 0);
    EXPECT_EQ(got(to, 3).back(), recorded.uniform);
    EXPECT_EQ(library("curandGenerateUniformDouble", generator, to, 3L), 0);
    EXPECT_EQ(got<double>(to, 3).back(), recorded.wide_uniform);
    EXPECT_EQ(library("curandGenerateNormal", generator, to, 4L, 1.0f, 2.0f), 0);
    EXPECT_NEAR(got(to, 4).back(), recorded.normal, 1e-5);
    EXPECT_EQ(library("curandGenerateNormalDouble", generator, to, 4L, 1.0, 2.0), 0);
    EXPECT_NEAR(got<double>(to, 4).back(), recorded.wide_normal, 1e-12);
    EXPECT_EQ(library("curandDestroyGenerator", generator), 0);
  }
}

TEST_F(Random, OtherGeneratorsAndTablesAreTheToolkits) {
  void* generator = nullptr;
  const Address to = unwritten(16);
  ASSERT_EQ(library("curandCreateGenerator", &generator, 201), 0);
  EXPECT_EQ(library("curandSetGeneratorOffset", generator, 40L), 0);
  EXPECT_EQ(library("curandGenerate", generator, to, 4L), 0);
  EXPECT_EQ(library("curandSetGeneratorOffset", generator, 0L), 0);
  EXPECT_EQ(got<std::uint32_t>(to, 4), (std::vector<std::uint32_t>{40, 41, 42, 43}));
  EXPECT_HOLDS(errors_of([&] { EXPECT_EQ(library("curandGenerate", generator, to, 3L), 105); }),
               "has refused it");
  const std::uint32_t* table = nullptr;
  ASSERT_EQ(library("curandGetScrambleConstants32", &table), 0);
  EXPECT_EQ(*table, 77U);
  EXPECT_HOLDS(errors_of([&] { EXPECT_EQ(library("curandGetScrambleConstants64", &table), 103); }),
               "is not implemented");
}

TEST_F(Random, MistakesAreRefusedOrFound) {
  void* generator = nullptr;
  EXPECT_HOLDS(errors_of([&] { EXPECT_EQ(library("curandCreateGenerator", &generator, 7), 103); }),
               "has refused it");
  ASSERT_EQ(library("curandCreateGenerator", &generator, 100), 0);
  EXPECT_HOLDS(
      errors_of([&] { EXPECT_EQ(library("curandGenerateNormal", generator, data, 3L, 0.0f, 1.0f), 105); }),
      "has to be even");
  EXPECT_HOLDS(errors_of([&] { library("curandGenerateUniform", generator, data, 5L); }),
               "out-of-bounds write of `output` in curandGenerateUniform");
}

}  // namespace
}  // namespace ptxemu::driver
