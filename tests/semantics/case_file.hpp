// The files of cases/: instructions, each with rows of sources and of the results that they must give.
//
//   # A comment.
//   add.f32 f32 = f32 f32 as=f32
//     3f800000 40000000 -> 40400000
//
// The first line is a WrittenForm, and the rows are in hexadecimal. Results are compared bit for bit, with
// those of a signed type extended to 64 bits. With as=TYPE each element is read as that type instead: any NaN
// matches any other, and a number may be off by ulp=, abs= or rel=.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace ptxemu::semantics {

struct CaseFileOutcome {
  std::size_t rows = 0;
  std::vector<std::string> failures;
};

CaseFileOutcome run_case_file(const std::filesystem::path& path);

}  // namespace ptxemu::semantics
