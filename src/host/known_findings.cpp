#include "host/known_findings.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>

namespace ptxemu::host {
namespace {

// An instruction that has a part in a finding.
struct Side {
  const char* function = "*";
  const char* instruction = "*";
  const char* inlined = nullptr;  // A function that it was inlined from.
};

// All but the first and the last are extended shell wildcards. docs/known.md lists the rows for users.
// Where a kernel also holds its user's code, a row must name something that such code cannot have.
struct KnownFinding {
  const char* owner;
  const char* kernel;  // As the PTX has it.
  const char* message;
  const char* first_note = "*";
  Side one{}, other{};  // In either order.
  const char* reason;
};

constexpr const char* taichi_kernel = "*_c+([0-9])_+([0-9])*_kernel_+([0-9])_*";
constexpr const char* gcc_kernel = "*$_omp_fn$*";
constexpr Side in_libgomp{.function = "@(gomp|GOMP|omp)_!(*$_omp_fn$*)"};
constexpr Side in_small_swap{.function = "__@(atomic_compare_exchange|sync_*_compare_and_swap)_[12]"};

constexpr auto known_findings = std::to_array<KnownFinding>({
    {.owner = "CUB's run-length sweep",
     .kernel = "*20DeviceRleSweepKernel*",
     .message = "race in shared memory: write after write",
     .reason = "lanes that have no run all store to one spare slot, which nothing reads"},
    {.owner = "Thrust's set operations",
     .kernel = "*16__set_operations10SetOpAgent*",
     .message = "an uninitialised value decides a branch",
     .reason = "threads past the end of a tile compare stale keys, and then drop the outcome"},
    {.owner = "Thrust's unique, in place",
     .kernel = "*@(8__unique11UniqueAgent|28DeviceUniqueByKeySweepKernel)*",
     .message = "race in global memory: ?(non-coherent )read after write",
     .reason = "a tile reads the key before it, which is overwritten that early only by itself"},
    {.owner = "CUTLASS's stream-K for sm_100",
     .kernel = "_ZN7cutlass13device_kernelINS_4gemm6kernel13GemmUniversal*16StreamKScheduler*",
     .message = "race in tensor memory: @(asynchronous read|deallocation) after asynchronous write",
     .one = {.instruction = "tcgen05.st.*"},
     .other = {.instruction = "tcgen05.@(ld|dealloc).*"},
     .reason = "a warp stores the reduced sums, and loads them back itself with no tcgen05.wait::st"},
    {.owner = "CuPy's partitions",
     .kernel = "?(arg)partition?(_merge)_kernel",
     .message = "race in global memory: *",
     .one = {.inlined = "void @(bitonic_sort_step|merge)<*>(CArray<*"},
     .reason = "one warp sorts each part, and its lanes come together again after each exchange"},
    {.owner = "PyCUDA's reductions",
     .kernel = "reduce_kernel_stage[12]",
     .message = "race in shared memory: *",
     .first_note = "both touch `sdata`*",
     .one = {.instruction = "ld.volatile.shared.*"},
     .other = {.instruction = "st.volatile.shared.*"},
     .reason = "the last warp takes no branch between its steps, so its lanes stay together"},
    {.owner = "Dr.Jit's block reductions",
     .kernel = "block_reduce_@(add|mul|min|max|and|or)_[uifs]+([0-9])_+([0-9])",
     .message = "out-of-bounds read of *",
     .one = {.instruction = "ld.shared.*"},
     .reason = "spare lanes read a few words past the dynamic shared memory, and drop them"},
    {.owner = "Dr.Jit's scans",
     .kernel = "@(block_prefix_reduce_*_1024|compress_large)",
     .message = "race in global memory: *",
     .one = {.instruction = "ld.volatile.global.*"},
     .other = {.instruction = "st.global.cg.*"},
     .reason =
         "a block's sum and its flag share one word, which is stored past the first cache and then polled"},
    {.owner = "Warp's trees of bounds",
     .kernel =
         "_ZN@(2wp+([0-9])@(bvh_refit?(_with_solid_angle)_kernel|build_hierarchy)E|5cuBQL4cuda9refit_run)*",
     .message = "race in global memory: *",
     .reason = "a node's second child to finish reads the first's bounds after an atomic, with no fence of "
               "its own"},
    {.owner = "Warp's count of finite elements' nodes",
     .kernel = "_scatter_node_counts_+([0-9a-f])_cuda_kernel_forward",
     .message = "race in global memory: *",
     .one = {.instruction = "@(atom|red)?(.global).add.[us]32 *, -1;"},
     .other = {.instruction = "ld?(.global).[usb]32 *"},
     .reason = "the last node takes itself off the count, and either value tells the other threads the same"},
    {.owner = "cuBQL, Warp's builder of trees",
     .kernel = "_ZN5cuBQL*",
     .message = "race in @(global|shared) memory: *",
     .one = {.instruction = "@(atom|red)*.@(min|max).*"},
     .other = {.instruction = "ld.*"},
     .reason = "a plain load only tells whether an atomic minimum or maximum is worth making"},
    {.owner = "Taichi's allocator",
     .kernel = taichi_kernel,
     .message = "race in global memory: *",
     .one = {.instruction = "atom?(.global).exch.b64 *"},
     .other = {.instruction = "ld?(.global).[ub]64 *"},
     .reason = "a pointer is set once, under a lock, and who finds it null looks again under that lock"},
    {.owner = "Taichi's dynamic fields",
     .kernel = taichi_kernel,
     .message = "race in global memory: *",
     .first_note = "*, which holds a pointer",
     .one = {.instruction = "st?(.global).[ub]64 *"},
     .other = {.instruction = "ld?(.global).[ub]64 *"},
     .reason = "a chunk is linked in once, under a lock, and who finds none looks again under that lock"},
    {.owner = "Taichi's bitmasked fields",
     .kernel = taichi_kernel,
     .message = "race in global memory: *",
     .one = {.instruction = "atom?(.global).@(and|or).b32 *"},
     .other = {.instruction = "ld?(.global).u8 *"},
     .reason = "a thread reads its own cell's bit, while atomics on the word change the others"},
    {.owner = "GCC's OpenMP runtime",
     .kernel = gcc_kernel,
     .message = "race in global memory: *",
     .one = in_libgomp,
     .other = in_libgomp,
     .reason = "it reads its barriers' counts and the number of teams with plain loads"},
    {.owner = "GCC's start of a team",
     .kernel = gcc_kernel,
     .message = "race in global memory: *",
     .one = {.function = "gomp_nvptx_main"},
     .other = {.function = "memcpy"},
     .reason = "each team stores the same defaults, while others copy them"},
    {.owner = "GCC's offloaded code",
     .kernel = gcc_kernel,
     .message = "divergent barrier",
     .reason = "the first warp and the others meet at different instructions, and a GPU counts whole warps"},
    {.owner = "GCC's atomics of one and two bytes",
     .kernel = gcc_kernel,
     .message = "an uninitialised value @(goes into an atomic|is updated by an atomic|decides a branch)",
     .one = in_small_swap,
     .other = in_small_swap,
     .reason = "they swap a whole word, and put its other bytes back as they were"},
    {.owner = "GCC's reductions of one and two bytes",
     .kernel = gcc_kernel,
     .message = "race in global memory: *",
     .one = in_small_swap,
     .other = {.instruction = "ld?(.global).[us]@(8|16) *"},
     .reason = "a plain load gives the first guess to a loop of swaps"},
    {.owner = "LLVM's OpenMP runtime",
     .kernel = "__omp_offloading_*",
     .message = "race in shared memory: *",
     .first_note = "both touch `ompx::state::TeamState` + 32",
     .reason =
         "the flag says that some thread has settings of its own, and each then looks only for its own"},
});

bool matches(const char* pattern, const std::string& text) {
  return fnmatch(pattern, text.c_str(), FNM_EXTMATCH) == 0;
}

bool matches(const Side& side, const Place& place) {
  const std::size_t after_guard =
      place.text.starts_with('@') ? place.text.find(' ', place.text.find('%')) + 1 : 0;
  const auto is_inlined = [&](const SourceLine& line) { return matches(side.inlined, line.function); };
  if (side.inlined != nullptr && std::ranges::none_of(place.source, is_inlined)) return false;
  return matches(side.function, place.function) && matches(side.instruction, place.text.substr(after_guard));
}

bool matches(const KnownFinding& known, const Finding& finding) {
  const Place &own = finding.place, &related = finding.related.empty() ? own : finding.related[0].place;
  return matches(known.message, finding.message) && matches(known.kernel, finding.kernel) &&
         matches(known.first_note, finding.notes.empty() ? "" : finding.notes[0]) &&
         ((matches(known.one, own) && matches(known.other, related)) ||
          (matches(known.one, related) && matches(known.other, own)));
}

}  // namespace

std::optional<std::string> why_known(const Finding& finding) {
  const auto* row = std::ranges::find_if(known_findings,
                                         [&](const KnownFinding& known) { return matches(known, finding); });
  if (row == known_findings.end()) return std::nullopt;
  return fmt::format("known in {}: {}", row->owner, row->reason);
}

std::optional<std::string> why_known(const Incident& incident) {
  if (incident.status != "CUDA_ERROR_INVALID_CONTEXT" ||
      !incident.site.text.starts_with("pycuda::context::detach"))
    return std::nullopt;
  return "known in PyCUDA's clean-up: it tries to detach the primary context, and goes on when that is "
         "refused";
}

}  // namespace ptxemu::host
