#include <complex>
#include <random>

#include "libraries/in_library.hpp"

namespace ptxemu::driver {
namespace {

constexpr int f32 = 0, f16 = 2, bf16 = 14, compute_f32 = 68;
constexpr int invalid_value = 7, not_supported = 15;
constexpr float one = 1, zero = 0;

class Blas : public InLibrary {
 protected:
  void SetUp() override {
    InLibrary::SetUp();
    ASSERT_EQ(library("cublasCreate_v2", &blas), 0);
  }

  // Of 2 by 2 matrices.
  int sgemm(Address a, Address b, const float* beta, Address c, int leading = 2) const {
    return library("cublasSgemm_v2", blas, 0, 0, 2, 2, 2, &one, a, leading, b, 2, beta, c, 2);
  }

  void* blas = nullptr;
};

TEST_F(Blas, ProductsOfAnyShapeAgreeWithTheirDefinition) {
  using Complex = std::complex<float>;
  std::mt19937 engine(1);
  const auto below = [&](int limit) { return static_cast<int>(engine() % limit); };
  const auto small = [&] {
    return Complex(static_cast<float>(below(7) - 3), static_cast<float>(below(7) - 3));
  };
  constexpr int room = 64, batches = 2;
  for (int round = 0; round < 60; ++round) {
    const int m = 1 + below(5), n = 1 + below(5), k = below(5), a_as = below(3), b_as = below(3);
    const int lda = std::max(a_as ? k : m, 1) + below(3), ldb = std::max(b_as ? n : k, 1) + below(3),
              ldc = m + below(3);
    std::vector<Complex> a(room * batches), b(a), c(a);
    for (auto* matrix : {&a, &b, &c}) std::ranges::generate(*matrix, small);
    const Complex alpha = small(), beta = small();
    const auto element = [](const Complex* matrix, int as, int leading, int row, int column) {
      const Complex value = as ? matrix[row * leading + column] : matrix[column * leading + row];
      return as == 2 ? std::conj(value) : value;
    };
    const Address result = put(c);
    const long long step = room;
    ASSERT_EQ(library("cublasCgemmStridedBatched", blas, a_as, b_as, m, n, k, &alpha, put(a), lda, step,
                      put(b), ldb, step, &beta, result, ldc, step, batches),
              0);
    for (int at = 0; at < room * batches; ++at) {
      const int start = at / room * room, row = at % room % ldc, column = at % room / ldc;
      if (row >= m || column >= n) continue;
      c[at] *= beta;
      for (int i = 0; i < k; ++i)
        c[at] += alpha * element(&a[start], a_as, lda, row, i) * element(&b[start], b_as, ldb, i, column);
    }
    ASSERT_EQ(got<Complex>(result, c.size()), c) << "round " << round;
  }
}

TEST_F(Blas, NarrowTypesAreSummedWideAndRoundedOnce) {
  using Halves = std::vector<std::uint16_t>;
  // 2048 + 1 + 1 in f16, and 256 + 1 + 1 in bf16: a sum in the narrow type would lose both ones.
  for (const auto& [type, big, unit] : {std::array{f16, 0x6800, 0x3c00}, std::array{bf16, 0x4380, 0x3f80}}) {
    const Halves ones(3, unit);
    const Address sum = unwritten(2);
    EXPECT_EQ(
        library("cublasGemmEx", blas, 0, 0, 1, 1, 3, &one, put(Halves{std::uint16_t(big), ones[0], ones[0]}),
                type, 1, put(ones), type, 3, &zero, sum, type, 1, compute_f32, -1),
        0);
    EXPECT_EQ(got<std::uint16_t>(sum, 1)[0], big + 1);
  }
}

TEST_F(Blas, ScalarsAndListsOfPointersMayLieOnTheDevice) {
  const Address first = unwritten(4), second = unwritten(4);
  EXPECT_EQ(library("cublasSetPointerMode_v2", blas, 1), 0);
  EXPECT_EQ(library("cublasSgemmBatched_64", blas, 0, 0, 1L, 1L, 2L, put({10}),
                    put<Address>({put({1, 2}), put({3, 4})}), 1L, put<Address>({put({5, 6}), put({7, 8})}),
                    2L, put({0}), put<Address>({first, second}), 1L, 2L),
            0);
  EXPECT_EQ(got(first, 1), Floats{170});
  EXPECT_EQ(got(second, 1), Floats{530});
}

TEST_F(Blas, VectorsHaveStepsOfEitherSign) {
  const Address x = put({3, 9, -4}), y = put({10, 20});
  float number = 0;
  int index = 0;
  EXPECT_EQ(library("cublasSnrm2_v2", blas, 2, x, 2, &number), 0);
  EXPECT_EQ(number, 5);
  EXPECT_EQ(library("cublasSasum_v2", blas, 3, x, 1, &number), 0);
  EXPECT_EQ(number, 16);
  EXPECT_EQ(library("cublasIsamax_v2", blas, 3, x, 1, &index), 0);
  EXPECT_EQ(index, 2);
  EXPECT_EQ(library("cublasSdot_v2", blas, 2, x, -2, y, 1, &number), 0);
  EXPECT_EQ(number, -4 * 10 + 3 * 20);
  EXPECT_EQ(library("cublasSaxpy_v2", blas, 2, &one, x, 2, y, -1), 0);
  EXPECT_EQ(got(y, 2), (Floats{6, 23}));

  const Address matrix = put({1, 2, 3, 4});
  EXPECT_EQ(library("cublasSgemv_v2", blas, 1, 2, 2, &one, matrix, 2, x, 1, &zero, y, 1), 0);
  EXPECT_EQ(got(y, 2), (Floats{21, 45}));
  EXPECT_EQ(library("cublasSger_v2", blas, 2, 2, &one, x, 1, y, 1, matrix, 2), 0);
  EXPECT_EQ(got(matrix, 4), (Floats{64, 191, 138, 409}));
}

TEST_F(Blas, LtTakesRowsABiasAndAnActivation) {
  void *product = nullptr, *square = nullptr;
  const int by_rows = 1, relu_and_bias = 6;
  const Address bias = put({1, -100}), d = unwritten(16);
  EXPECT_EQ(library("cublasLtMatmulDescCreate", &product, compute_f32, f32), 0);
  EXPECT_EQ(library("cublasLtMatmulDescSetAttribute", product, 7, &relu_and_bias, sizeof(int)), 0);
  EXPECT_EQ(library("cublasLtMatmulDescSetAttribute", product, 8, &bias, sizeof bias), 0);
  EXPECT_EQ(library("cublasLtMatrixLayoutCreate", &square, f32, 2L, 2L, 2L), 0);
  EXPECT_EQ(library("cublasLtMatrixLayoutSetAttribute", square, 1, &by_rows, sizeof(int)), 0);
  EXPECT_EQ(library("cublasLtMatmul", blas, product, &one, put({1, 2, 3, 4}), square, put({5, 6, 7, 8}),
                    square, &zero, d, square, d, square, nullptr, nullptr, 0L, nullptr),
            0);
  EXPECT_EQ(got(d, 4), (Floats{20, 23, 0, 0}));
  EXPECT_EQ(library("cublasLtMatmulDescDestroy", product), 0);
  EXPECT_EQ(library("cublasLtMatrixLayoutDestroy", square), 0);
}

TEST_F(Blas, AGraphComputesAtEachLaunchAndNotBefore) {
  Stream* stream = nullptr;
  Graph* graph = nullptr;
  Executable* executable = nullptr;
  const Address identity = put({1, 0, 0, 1}), sum = put({0, 0, 0, 0});
  EXPECT_OK(call("cuStreamCreate", &stream, 0));
  EXPECT_EQ(library("cublasSetStream_v2", blas, stream), 0);
  EXPECT_OK(call("cuStreamBeginCapture_v2", stream, 0));
  EXPECT_EQ(sgemm(identity, identity, &one, sum), 0);
  EXPECT_OK(call("cuStreamEndCapture", stream, &graph));
  EXPECT_OK(call("cuGraphInstantiateWithFlags", &executable, graph, 0L));
  for (int time = 0; time < 2; ++time) EXPECT_OK(call("cuGraphLaunch", executable, stream));
  EXPECT_EQ(got(sum, 4), (Floats{2, 0, 0, 2}));
  EXPECT_OK(call("cuGraphDestroy", graph));
}

TEST_F(Blas, CallsInTwoStreamsRace) {
  const Address a = put({1, 2, 3, 4}), c = unwritten(16);
  EXPECT_OK(cuStreamSynchronize(nullptr));
  const auto in_new_stream = [&] {
    Stream* stream = nullptr;
    EXPECT_OK(call("cuStreamCreate", &stream, 1));
    EXPECT_EQ(library("cublasSetStream_v2", blas, stream), 0);
    sgemm(a, a, &zero, c);
  };
  EXPECT_EQ(errors_of(in_new_stream), "");
  EXPECT_HOLDS(errors_of(in_new_stream), "race");
}

TEST_F(Blas, AnUnwrittenMatrixIsFoundOnlyIfItIsRead) {
  const Address a = put({1, 2, 3, 4}), c = unwritten(16);
  EXPECT_EQ(errors_of([&] { sgemm(a, a, &zero, c), sgemm(a, a, &one, c); }), "");
  EXPECT_HOLDS(errors_of([&] { sgemm(a, a, &one, unwritten(16)); }),
               "an uninitialised value of `C` goes into the result in cublasSgemm");
}

TEST_F(Blas, AMatrixThatOverrunsItsAllocationIsAFault) {
  const Address a = put({1, 2, 3, 4});
  EXPECT_HOLDS(errors_of([&] { sgemm(a, a, &zero, unwritten(16), 3); }),
               "out-of-bounds read of `A` in cublasSgemm");
  EXPECT_EQ(cuStreamSynchronize(nullptr), Status::illegal_address);
}

TEST_F(Blas, WhatItCannotDoIsRefusedByName) {
  const Address a = put({1, 2, 3, 4});
  EXPECT_HOLDS(errors_of([&] { EXPECT_EQ(sgemm(a, a, &zero, a, 1), invalid_value); }),
               "cublasSgemm: a leading dimension is 1, and has to be at least 2");
  EXPECT_HOLDS(errors_of([&] { EXPECT_EQ(library("cublasStrsm_v2", blas), not_supported); }),
               "cublasStrsm: this call is not implemented");
  EXPECT_EQ(library("cublasDestroy_v2", blas), 0);
  EXPECT_HOLDS(errors_of([&] { EXPECT_EQ(sgemm(a, a, &zero, a), 1); }), "or has been destroyed");
}

}  // namespace
}  // namespace ptxemu::driver
