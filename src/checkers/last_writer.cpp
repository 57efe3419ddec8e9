// Finds the thread that was the last to write one byte of global memory.
#include "checkers/checkers.hpp"
#include "engine/fault.hpp"

namespace ptxemu::checkers {
namespace {

struct LastWriter final : Checker {
  explicit LastWriter(const engine::Launch& of)
      : launch(of), address(static_cast<std::uint64_t>(*of.config.watch)) {}

  std::unique_ptr<CtaChecker> watch(engine::Cta& cta) override;
  void finish(LaunchResult& result) override {
    if (op == nullptr) return;
    result.last_writer = {engine::place_of(launch.code.program, *op->step), block,
                          engine::position_of(thread, launch.config.block)};
  }

  const engine::Launch& launch;
  std::uint64_t address;
  const engine::Op* op = nullptr;
  Dim3 block;
  std::uint32_t thread = 0;
};

class CtaLastWriter final : public CtaChecker {
 public:
  CtaLastWriter(engine::Cta& watched, LastWriter& last) : CtaChecker(watched), last_(last) {}

  void touch(const Footprint& footprint) override {
    if (footprint.intent == engine::Intent::read ||
        !holds({footprint.area, footprint.first, footprint.end - footprint.first})) {
      return;
    }
    footprint.threads->for_each([&](std::uint32_t thread) {
      access(*footprint.op, thread, {footprint.area, footprint.offset(thread), footprint.bytes},
             footprint.intent, {});
    });
  }
  void access(const engine::Op& op, std::uint32_t thread, const Span& span, engine::Intent intent,
              const std::optional<engine::Phase>& /*until*/) override {
    if (intent == engine::Intent::read || !holds(span)) return;
    last_.op = &op;
    last_.block = cta.position;
    last_.thread = thread;
  }

 private:
  bool holds(const Span& span) const {
    return span.area->space == isa::Space::global &&
           last_.address - span.area->address - span.offset < span.bytes;
  }

  LastWriter& last_;
};

std::unique_ptr<CtaChecker> LastWriter::watch(engine::Cta& cta) {
  return std::make_unique<CtaLastWriter>(cta, *this);
}

}  // namespace

std::unique_ptr<Checker> last_writer_finder(const engine::Launch& launch) {
  return std::make_unique<LastWriter>(launch);
}

}  // namespace ptxemu::checkers
