// From addresses to areas.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "checkers/footprint.hpp"
#include "checkers/provenance.hpp"

namespace ptxemu::checkers {

// The allocations and malloc blocks that a launch has touched.
class GlobalAreas {
 public:
  GlobalAreas(const engine::Launch& launch, const Provenance& provenance, WrittenMemory* written)
      : launch_(launch), writable_(provenance.written_by(launch)), written_(written) {}

  // Null if nothing lives there.
  Area* find(std::uint64_t address);
  void add_malloc_block(std::uint64_t address, std::uint64_t bytes);
  void remove_malloc_block(std::uint64_t address);
  bool tracks_writes() const { return written_ != nullptr; }

 private:
  const engine::Launch& launch_;
  std::optional<std::vector<std::uint64_t>> writable_;
  WrittenMemory* written_;
  std::map<std::uint64_t, Area> areas_;
};

// The areas as one CTA sees them.
class CtaAreas {
 public:
  class Visitor {
   public:
    virtual void touch(const Footprint& footprint) = 0;

   protected:
    ~Visitor() = default;
  };

  explicit CtaAreas(GlobalAreas& global) : global_(global) {}

  // Shared and local memory become unwritten.
  void begin(engine::Cta& cta);
  // For a load, store or atomic that is about to run: a footprint in each area. It leaves out the threads
  // that will fault, and const and param memory.
  void visit(const engine::Op& op, Visitor& visitor);
  // Whether the op is a load that keeps its address, and has cached memory that is all written and read-only.
  bool last_loaded_settled_memory(const engine::Op& op) const {
    const auto& [region, area, lasts] = windows_[op.cache];
    return area != nullptr && area->read_only && (area->written == nullptr || area->written->all()) &&
           op.step->kind == lower::Step::Kind::load && cta_->regions[op.cache].region.host == region.host &&
           std::ranges::count(op.step->results, op.sources[0]) == 0;
  }
  // Without an area, if it is one of those.
  Span find(std::uint32_t thread, const engine::Request& request);

 private:
  // A variable or an allocation, as one op's addresses see it.
  struct Window {
    engine::Region region;
    Area* area = nullptr;
    bool lasts = true;
  };

  Window open(isa::Space space, std::uint64_t address, std::uint64_t bytes);
  bool fit_affine(Footprint& footprint, const Window& window, std::uint64_t width_mask) const;
  template <class Lane>
  bool fit_lanes(Footprint& footprint, const Window& window, std::uint64_t width_mask);
  bool fit(Footprint& footprint, const Window& window, std::uint64_t width_mask);
  void visit_in_parts(Footprint footprint, std::uint64_t width_mask, Visitor& visitor);

  GlobalAreas& global_;
  engine::Cta* cta_ = nullptr;
  Area shared_, local_;
  Written shared_written_, local_written_;
  std::vector<Window> windows_;  // The last of each op.
  Footprint footprint_;          // Of the op that is being visited.
  std::array<std::uint64_t, engine::max_threads> offsets_;
};

// Of a CTA of a watched launch.
CtaAreas& areas_of(const engine::Cta& cta);

}  // namespace ptxemu::checkers
