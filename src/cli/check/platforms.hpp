// The pairs of a GPU and a driver that `check` answers for.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ptxemu/gpu.hpp"
#include "ptxemu/inspect.hpp"

namespace ptxemu::cli {

// What --gpu and --driver name, each once, in the order of age. A list is empty if its option is not given.
struct Promise {
  std::vector<const Gpu*> gpus;
  std::vector<const Driver*> drivers;
};

// Each word is a list with commas. Throws if a name is unknown, or if one has no partner in the other list.
Promise read_promise(std::span<const std::string> gpus, std::span<const std::string> drivers);

struct Answer {
  const Gpu* gpu = nullptr;
  const Driver* driver = nullptr;
  Verdict verdict;
};

// For each pair in which the driver supports the GPU, GPU by GPU. With no GPU named it takes one that suits
// the image, and with no driver the newest.
std::vector<Answer> answer_promise(const Inspection& inspection, const Promise& promise);
// The same, but with no GPU or driver named it takes them all.
std::vector<Answer> answer_matrix(const Inspection& inspection, const Promise& promise);

}  // namespace ptxemu::cli
