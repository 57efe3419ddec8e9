#include "driver/telling/refusals.hpp"

#include <fmt/core.h>

#include <new>
#include <ranges>

#include "driver/abi/error_names.hpp"
#include "driver/core/state.hpp"
#include "driver/telling/call_site.hpp"

namespace ptxemu::driver {
namespace {

using Kind = host::Incident::Kind;

struct Purpose {
  Kind kind;
  const char* noun;
};

// In the order of Act.
constexpr auto purposes = std::to_array<Purpose>({{Kind::refused_call, "query"},
                                                  {Kind::refused_call, "call"},
                                                  {Kind::refused_module, "module"},
                                                  {Kind::refused_launch, "launch"},
                                                  {Kind::refused_copy, "copy or memset"},
                                                  {Kind::refused_free, "free"}});

std::string why_omitted(std::string_view call) {
  constexpr std::pair<std::string_view, std::string_view> omissions[] = {
#define OMITTED(words, need) {words, need},
#include "driver/abi/omissions.def"
#undef OMITTED
  };
  for (const auto& [words, need] : omissions) {
    for (const auto word : std::views::split(words, '|')) {
      if (call.find(std::string_view(word.begin(), word.end())) != std::string_view::npos)
        return fmt::format("It needs {}.", need);
    }
  }
  return {};
}

class FailedCall {
 public:
  FailedCall(Act act, const std::string& kernel) : act_(act), kernel_(kernel) {}

  void explain(const std::exception_ptr& exception) {
    try {
      std::rethrow_exception(exception);
    } catch (const Failure& failure) {
      status = failure.status;
      if (failure.told) return;
      failure.why ? explain_error({{.message = failure.why}}) : explain_status();
    } catch (const Refusal& refusal) {
      status = refusal.status();
      tell(incident(refusal.kind, refusal.diagnostics(), refusal.subject));
    } catch (const Error& error) {
      status = error.status();
      explain_error(error.diagnostics());
    } catch (const std::bad_alloc&) {
      status = Status::out_of_memory;
      explain_status();
    } catch (const std::exception& error) {
      explain_error({{.message = error.what()}});
    } catch (...) {
      explain_error({{.message = "a callback threw an exception"}});
    }
  }

  Status status = status::unknown;

 private:
  const Purpose& purpose() const { return purposes[static_cast<std::size_t>(act_)]; }

  // Programs find out how much room there is by asking for too much. And a forked child, which can use
  // nothing, runs its parent's destructors.
  bool is_harmless() const {
    if (status == Status::out_of_memory) return act_ != Act::launch && act_ != Act::copy;
    return status == status::not_initialized && act_ == Act::free;
  }

  void explain_status() const {
    if (act_ == Act::query || act_ == Act::call || is_harmless()) return;
    explain_error(
        {{.message = fmt::format("the {} is refused: {}", purpose().noun, error_name(status).text)}});
  }

  void explain_error(const std::vector<Diagnostic>& diagnostics) const {
    if (is_harmless()) return;
    if (status == Status::not_supported) return tell(incident(Kind::not_implemented, diagnostics));
    if (act_ == Act::query) return warn(incident(Kind::refused_call, diagnostics));
    tell(incident(purpose().kind, diagnostics));
  }

  host::Incident incident(Kind kind, const std::vector<Diagnostic>& diagnostics,
                          const std::string& subject = {}) const {
    const ErrorName names = error_name(status);
    return {kind,        names.in_driver ? names.in_driver : names.in_runtime,
            diagnostics, kernel_,
            subject,     locate_caller(kernel_)};
  }

  Act act_;
  const std::string& kernel_;
};

}  // namespace

Status conclude(Act act, const std::exception_ptr& exception, const std::string& kernel) noexcept {
  FailedCall call(act, kernel);
  try {
    call.explain(exception);
  } catch (...) {
    if (act != Act::query) tell_of_unexplained_refusal();
  }
  return call.status;
}

PTXEMU_ENTRY Status ptxemu_refuse(Act act, Status status, const char* why) {
  return enter_early(act, [&] { throw Failure{status, why, status == fault_of_current_context()}; });
}

PTXEMU_ENTRY Status ptxemu_unimplemented(const char* name) {
  return enter_early(Act::call, [&] {
    const Diagnostic why{.message = fmt::format("{} is not implemented", name), .cause = why_omitted(name)};
    throw Refusal(Kind::not_implemented, Error(Status::not_supported, {why}, {}), name);
  });
}

}  // namespace ptxemu::driver
