#include "checkers/uninitialized/marks.hpp"

#include <algorithm>
#include "engine/run/finding_log.hpp"

namespace ptxemu::checkers {
namespace {

// A load that spans no more than this is first tested as one range.
constexpr std::uint64_t most_bytes_at_once = 16384;

}  // namespace

bool Marks::prepare_to_unset(Area& area, std::uint64_t offset, std::uint64_t bytes) {
  if (area.written == nullptr) return false;
  if (area.space == isa::Space::shared) forget();
  if (area.space == isa::Space::local) local().dissolve(offset % cta_.storage.local_stride, bytes);
  if (area.written->is_shared() && cta_.launch->log->ask_for_care) cta_.launch->log->ask_for_care();
  return !area.written->is_shared();
}

bool Marks::is_solid(const Footprint& footprint) const {
  if (footprint.area->space == isa::Space::local)
    return local().is_common(footprint.first, footprint.end - footprint.first);
  return footprint.area->owner == &cta_ && std::ranges::any_of(solid_shared_, [&](ByteRange range) {
           return footprint.first >= range.offset && footprint.end <= range.offset + range.bytes;
         });
}

bool Marks::becomes_solid(const Footprint& footprint) {
  const memory::Written& written = *footprint.area->written;
  const std::uint64_t span = footprint.end - footprint.first;
  if (footprint.area->space == isa::Space::global)
    return span <= most_bytes_at_once && written.all(footprint.first, span);
  if (footprint.area->space == isa::Space::local) {
    local().spell_out(footprint.first, span);
    bool is_everywhere = span <= 256;
    cta_.schedule.live().for_each([&](std::uint32_t thread) {
      is_everywhere = is_everywhere && written.all(footprint.first + footprint.copy_offset(thread), span);
    });
    if (is_everywhere) local().set_common(footprint.first, span);
    return is_everywhere;
  }
  // Another CTA of a cluster could make them unwritten, so there nothing is remembered.
  const bool is_alone = cta_.place.cluster.size() == 1;
  std::uint64_t first = 0, end = UINT64_MAX;
  for (std::uint64_t copy = 0, start = 0; copy < cta_.place.batched; ++copy, start += footprint.copy_stride) {
    if (!written.all(start + footprint.first, span)) return false;
    if (!is_alone) continue;
    ByteRange lines = written.lines_around((start + footprint.first + 63) / 64);
    if (lines.offset > start + footprint.end) lines = {start + footprint.first, span};
    first = std::max(first, std::max(lines.offset, start) - start);
    end = std::min(end, lines.offset + lines.bytes - start);
  }
  if (is_alone) {
    first = std::min(first, footprint.first);
    solid_shared_[next_solid_++ % solid_shared_.size()] = {first, std::max(end, footprint.end) - first};
  }
  return true;
}

[[gnu::flatten]] bool Marks::are_all_written(const Footprint& footprint) {
  if (is_solid(footprint) || becomes_solid(footprint)) return true;
  const memory::Written& written = *footprint.area->written;
  bool are_all = true;
  footprint.for_each_piece<false>(
      [&](std::uint64_t first, std::uint64_t end) { are_all &= written.all(first, end - first); },
      [&](std::uint64_t line, std::uint64_t bytes) { are_all &= written.all_in_line(line, bytes); });
  return are_all;
}

[[gnu::flatten]] void Marks::mark(const Footprint& footprint) {
  memory::Written* const written = footprint.area->written;
  if (written == nullptr || written->all() || is_solid(footprint)) return;
  if (footprint.area->space == isa::Space::local) {
    const std::uint64_t span = footprint.end - footprint.first;
    if (span == footprint.bytes && footprint.threads->threads == cta_.schedule.live().threads)
      return local().set_common(footprint.first, span);
    local().spell_out(footprint.first, span);
  }
  std::uint64_t more = 0;
  footprint.for_each_piece<false>(
      [&](std::uint64_t first, std::uint64_t end) { written->set(first, end - first); },
      [&](std::uint64_t line, std::uint64_t bytes) { more += written->set_in_line(line, bytes); });
  written->add_to_count(more);
}

}  // namespace ptxemu::checkers
