#include "cli/exec/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <vector>

#include "cli/run/statistics.hpp"
#include "cli/vocabulary.hpp"
#include "host/files.hpp"
#include "host/suppressions.hpp"
#include "report/text.hpp"

namespace ptxemu::cli {
namespace {

std::string launches_text(std::uint64_t count) {
  return with_commas(count) + (count == 1 ? " launch" : " launches");
}

template <std::size_t room>
std::string listed(const host::Entries<room>& entries, const host::Occurrences& occurrences,
                   const char* noun) {
  const std::uint64_t count = entries.count;
  std::string text;
  for (const auto& entry : std::span(entries.first).first(std::min<std::uint64_t>(count, room))) {
    const std::uint64_t times = occurrences.count(entry.place);
    text += fmt::format("ptxemu: {}: {}{}\n", noun, entry.text.get(),
                        times > 1 ? " (" + counted(times, "time") + ")" : "");
    if (!entry.suppression.get().empty())
      text += fmt::format("    to suppress: {}\n", entry.suppression.get());
  }
  if (count > room)
    text += fmt::format("ptxemu: and {}; --report FILE lists all\n",
                        counted(count - room, std::string("more ") + noun));
  return text;
}

std::string times_text(const host::KernelTimes& times) {
  using Sum = host::KernelTimes::Sum;
  std::vector<const Sum*> sums;
  for (const Sum& sum : times.named) sums.push_back(&sum);
  std::ranges::stable_sort(sums, std::greater{}, [](const Sum* sum) { return sum->nanoseconds.load(); });
  sums.push_back(&times.others);
  std::string text;
  for (const Sum* sum : sums) {
    if (sum->launches == 0) continue;
    const Counters counters{sum->blocks, sum->thread_instructions,
                            std::chrono::nanoseconds(sum->nanoseconds)};
    text += "ptxemu: " +
            time_text(counters, fmt::format(" in {} of {}", launches_text(sum->launches),
                                            sum == &times.others ? "other kernels" : sum->kernel.get()));
  }
  return text;
}

std::string sample_text(const host::Tally& tally) {
  const host::Tally::Requests& requests = tally.requests;
  if (has_missed_its_kernel(tally)) {
    return fmt::format("ptxemu: no launch was of `{}`{}\n", requests.kernel.get(),
                       requests.samples ? fmt::format(", had a block {} and could be run in part",
                                                      with_commas(requests.first_block))
                                        : "");
  }
  if (tally.sampled_blocks == tally.blocks_of_sampled_grids) return {};
  return fmt::format("ptxemu: --blocks ran {} of the {} of {}, so the program's results are incomplete\n",
                     with_commas(tally.sampled_blocks), counted(tally.blocks_of_sampled_grids, "block"),
                     requests.kernel.get());
}

}  // namespace

bool has_missed_its_kernel(const host::Tally& tally) {
  if (tally.requests.kernel.get().empty()) return false;
  return tally.requests.samples ? tally.sampled_blocks == 0 : tally.times.named.front().launches == 0;
}

void count_unfinished_launches(host::Tally& tally, const host::Suppressions& suppressions,
                               const std::filesystem::path& report) {
  for (const host::Tally::Running& launch : tally.running) {
    if (!launch.taken) continue;
    const std::string kernel(launch.kernel.get());
    const std::string message =
        fmt::format("a launch of {} has not ended: its process has been ended, or is still running",
                    function_name(kernel));
    const host::Incident incident{
        .kind = host::Incident::Kind::unfinished, .diagnostics = {{.message = message}}, .kernel = kernel};
    if (suppressions.covers(incident)) continue;
    const auto [place, first] = tally.occurrences.meet(std::hash<std::string>()(message));
    if (first) tally.findings.add(place, message, suppression_for(incident));
    try {
      for (const std::string_view file :
           {tally.requests.problems_file.get(), std::string_view(report.native())}) {
        if (!file.empty()) host::append_to_file(file, {to_json(incident) + '\n'});
      }
    } catch (const host::FileError& error) {
      ++tally.unsaved;
      print_message(fmt::format("ptxemu: {}\n", error.what()));
    }
  }
}

std::string summary_of(const host::Tally& tally, const std::string& capture) {
  const auto is_taken = [](const host::Tally::Running& launch) -> bool { return launch.taken; };
  const bool has_launched = tally.launches != 0 || std::ranges::any_of(tally.running, is_taken);
  std::string text = !has_launched ? "ptxemu: no kernel was launched, so nothing was checked\n" : "";
  text += times_text(tally.times) + sample_text(tally);
  for (const auto& note : tally.notes.first) {
    if (!note.text.get().empty()) text += fmt::format("ptxemu: {}\n", note.text.get());
  }
  for (const auto& known : tally.known.first) {
    if (tally.requests.shows_known && !known.text.get().empty())
      text += fmt::format("ptxemu: {}\n", known.text.get());
  }
  text += listed(tally.findings, tally.occurrences, "finding") +
          listed(tally.refusals, tally.occurrences, "refusal");
  text +=
      fmt::format("ptxemu: {}, {}", launches_text(tally.launches), counted(tally.findings.count, "finding"));
  if (tally.refusals.count > 0) text += ", " + counted(tally.refusals.count, "refusal");
  if (tally.known.count > 0)
    text += fmt::format(", {} known{}", tally.known.count.load(),
                        tally.requests.shows_known ? "" : " (see --show-known)");
  if (!capture.empty()) text += fmt::format(", {} in {}", counted(tally.captures, "capture"), capture);
  if (tally.unsaved > 0) text += fmt::format(", {} not written", counted(tally.unsaved, "file"));
  return text + "\n";
}

}  // namespace ptxemu::cli
