// Any bytes are refused with a cause, or give an array that is the same once written and read again.

#include "cli/data/npy.hpp"

#include <cstdint>
#include <cstdlib>

#include "cli/exit.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace cli = ptxemu::cli;
  cli::Array array;
  try {
    array = cli::parse_npy({reinterpret_cast<const char*>(data), size});
  } catch (const cli::UsageError&) {
    return 0;
  }
  const cli::Array again = cli::parse_npy(cli::npy_header(array) + array.bytes);
  if (again.bytes != array.bytes || again.count() != array.count()) std::abort();
  return 0;
}
