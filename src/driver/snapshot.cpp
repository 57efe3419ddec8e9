#include "driver/snapshot.hpp"

#include <fmt/core.h>

#include <cstring>

#include "driver/allocations.hpp"

namespace ptxemu::driver {
namespace {

class PointerWalk {
 public:
  explicit PointerWalk(const Module& module) : word_bytes_(module.address_bytes()) {
    for (const auto& [start, bytes] : state().freed) known_[start] = {Region::Kind::freed, start, bytes};
    for (const Allocation* each = Allocation::at_or_after({}); each;
         each = Allocation::at_or_after(each->start + 1)) {
      const bool written = device().find(each->start).value().written;
      known_[each->start] = {written ? Region::Kind::buffer : Region::Kind::unwritten, each->start,
                             each->memory.bytes()};
    }
    for (const std::string& name : module.variable_names()) {
      const Memory variable = module.variable(name);
      if (variable.bytes() == 0) continue;
      reached_.push_back(&(
          known_[variable.address()] = {Region::Kind::variable, variable.address(), variable.bytes(), name}));
    }
  }

  PointerNames pointers_in(std::span<const std::byte> bytes) {
    PointerNames pointers;
    for (std::size_t at = 0; at + word_bytes_ <= bytes.size(); at += word_bytes_) {
      Address word{};
      std::memcpy(&word, &bytes[at], word_bytes_);
      const auto after = known_.upper_bound(word);
      if (after == known_.begin()) continue;
      Region& target = std::prev(after)->second;
      const std::uint64_t offset =
          static_cast<std::uint64_t>(word) - static_cast<std::uint64_t>(target.start);
      if (offset > target.bytes) continue;
      if (target.name.empty()) {
        target.name = fmt::format("buffer{}", buffers_++);
        reached_.push_back(&target);
      }
      pointers[at] = offset == 0 ? target.name : fmt::format("{} + {} bytes", target.name, offset);
    }
    return pointers;
  }

  // The list grows as it is walked.
  std::vector<Region> read_all_reached() {
    std::vector<Region> regions;
    while (regions.size() < reached_.size()) {
      Region& region = regions.emplace_back(*reached_[regions.size()]);
      if (region.kind == Region::Kind::freed || region.kind == Region::Kind::unwritten) continue;
      region.contents.resize(region.bytes);
      device().read(region.contents, region.start);
      region.pointers = pointers_in(region.contents);
    }
    return regions;
  }

 private:
  std::size_t word_bytes_;
  std::map<Address, Region> known_;
  std::vector<const Region*> reached_;
  int buffers_ = 0;
};

}  // namespace

Snapshot take_snapshot(const Launch& launch) {
  PointerWalk walk(launch.module);
  Snapshot taken;
  for (const Parameter& parameter : launch.kernel.info().parameters) {
    taken.argument_pointers.push_back(
        walk.pointers_in(std::span(launch.parameters).subspan(parameter.offset, parameter.bytes)));
  }
  taken.regions = walk.read_all_reached();
  return taken;
}

}  // namespace ptxemu::driver
