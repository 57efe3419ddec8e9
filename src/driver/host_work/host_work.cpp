#include "driver/abi/host_work.hpp"

#include <memory>
#include <optional>
#include <vector>

#include "driver/host_work/faults.hpp"
#include "driver/streams/streams.hpp"
#include "driver/telling/call_site.hpp"
#include "driver/telling/caller.hpp"

namespace ptxemu::driver {
namespace {

// A copy of the work, which releases it with the last queue or graph that holds it.
struct HostJob {
  explicit HostJob(const HostWork& given)
      : work(given), operands(given.operands, given.operands + given.count) {}
  HostJob(const HostJob&) = delete;
  HostJob& operator=(const HostJob&) = delete;
  ~HostJob() {
    if (work.release) work.release(work.data);
  }

  const HostWork work;
  const std::vector<HostOperand> operands;
  std::shared_ptr<const HostJob> first_step;  // It keeps the data of the later ones.
};

void tell_of_work(Finding finding, const char* name, const std::string& origin) {
  finding.kernel = name;
  finding.launched_from = origin;
  finding.has_thread = false;
  tell_own(finding);
}

// The host's address of each operand; none after a fault.
std::optional<std::vector<std::byte*>> check_operands(Context& context, const HostJob& job,
                                                      const Origin& origin) {
  using enum HostOperand::Use;
  const Device& on = device(context.ordinal);
  std::vector<std::byte*> hosts;
  for (const auto& [rows, use, name] : job.operands) {
    if (hosts.emplace_back(host_view(on, rows)) != nullptr) continue;
    tell_of_work(stray_rows_finding(on, rows, use == write, name), job.work.name, origin());
    context.error = fault_to_keep(Status::illegal_address);
    return std::nullopt;
  }
  for (const auto& [rows, use, name] : job.operands) {
    const std::optional<Address> gap = use == read ? first_unwritten(on, rows) : std::nullopt;
    if (!gap) continue;
    tell_of_work(unwritten_finding(on, *gap, name), job.work.name, origin());
    break;
  }
  for (const HostOperand& operand : job.operands) {
    if (operand.use == write) mark_written(on, operand.rows);
  }
  return hosts;
}

void enqueue_job(const Turn& turn, const std::shared_ptr<const HostJob>& job) {
  Chore chore{.name = job->work.name};
  for (const auto& [rows, use, name] : job->operands) {
    // One that overruns is a fault, and may be of any size.
    if (!lies_in_allocation(device(turn.context.ordinal), rows)) continue;
    chore.uses.push_back({use == HostOperand::Use::write ? MemoryUse::Kind::write : MemoryUse::Kind::read,
                          rows.first, rows.row_bytes, rows.rows, rows.pitch, rows.slices, rows.slice_pitch});
  }
  chore.run = [job, &context = turn.context, caller = turn.caller](const Queue& inner) {
    const auto hosts = check_operands(context, *job, caller.origin());
    if (!hosts || !job->work.run) return Chore::Next::end;
    const Turn within{context, inner, caller};
    const auto run = [job, hosts] { return job->work.run(job->work.data, hosts->data()); };
    if (job->work.needs_own_thread) {
      within.submit({.name = job->work.name, .run = OwnThread(run)});
    } else if (const HostWork* next = run()) {
      const auto step = std::make_shared<HostJob>(*next);
      step->first_step = job;
      enqueue_job(within, step);
    }
    return Chore::Next::end;
  };
  turn.submit(std::move(chore));
}

void take_primary_context_if_none() {
  Context* context = nullptr;
  if (cuInit(0) == Status::success && cuCtxGetCurrent(&context) == Status::success && !context &&
      cuDevicePrimaryCtxRetain(&context, 0) == Status::success)
    cuCtxSetCurrent(context);
}

}  // namespace

PTXEMU_ENTRY Status ptxemu_submit(Stream* handle, const HostWork* work) {
  take_primary_context_if_none();
  std::shared_ptr<const HostJob> job;
  const Status result = enter_early(Act::launch, [&] { job = std::make_shared<HostJob>(in(work)); });
  if (!job) return result;
  return enter_stream(Act::launch, handle, [&](Stream& stream, const Caller& caller) {
    submit(stream, caller, OwnWork{[job](const Turn& turn) { enqueue_job(turn, job); }});
    if (!work->run) advance_work(device(stream.context().ordinal));  // A schedule would put it off.
  });
}

// What follows is for work whose caller needs its result at once, as to learn its shape. It waits for its
// turn, computes on views, and then submits work that has no `run`.

// Waits for the stream. That orders the host after it only if its work was blocked. It gives a fault that has
// been deferred, once.
PTXEMU_ENTRY Status ptxemu_await_turn(Stream* handle, bool* is_captured) {
  take_primary_context_if_none();
  const Status result = enter([&] {
    Stream& stream = stream_of(handle);
    const Context& context = stream.context();
    context.require_sound();
    out(is_captured) = stream.capture != nullptr;
    if (*is_captured) return;
    const Queue queue = begin_turn(stream);
    const auto has_come = std::make_shared<bool>(false);
    queue.submit({.name = "a wait", .run = [has_come](const Queue&) {
                    *has_come = true;
                    return Chore::Next::end;
                  }});
    advance_work(device(context.ordinal));
    if (!*has_come) wait_for(queue.record());
    context.require_sound();
  });
  return result != Status::success ? result : take_deferred_fault();
}

// Null unless the rows lie in one allocation.
PTXEMU_ENTRY std::byte* ptxemu_view(const ByteRows* rows, Address* unwritten) {
  std::byte* host = nullptr;
  enter([&] {
    host = host_view(device(), in(rows));
    out(unwritten) = host ? first_unwritten(device(), *rows).value_or(Address{}) : Address{};
  });
  return host;
}

PTXEMU_ENTRY Status ptxemu_get_unwritten(Address first, bool* flags, std::size_t count) {
  return enter([&] { get_unwritten(device(), first, {flags, count}); });
}

PTXEMU_ENTRY Status ptxemu_add_unwritten(Address first, const bool* flags, std::size_t count) {
  return enter([&] { add_unwritten(device(), first, {flags, count}); });
}

PTXEMU_ENTRY Status ptxemu_tell_of_unwritten(const char* work, const char* operand, Address at) {
  return enter([&] {
    const HostSite origin = call_site();
    tell_of_work(unwritten_finding(device(), at, operand), work, origin.text());
  });
}

PTXEMU_ENTRY void ptxemu_tell_of_refusal(bool is_unimplemented, const char* subject, const char* status,
                                         const char* message) noexcept {
  using enum host::Incident::Kind;
  try {
    tell(host::Incident{.kind = is_unimplemented ? not_implemented : refused_call,
                        .status = status,
                        .diagnostics = {{.message = message}},
                        .subject = subject,
                        .site = locate_caller()});
  } catch (const std::bad_alloc&) {
    tell_of_unexplained_refusal();
  }
}

PTXEMU_ENTRY void ptxemu_note(const char* text) noexcept {
  enter_early(Act::query, [&] { note_for_summary(text); });
}

}  // namespace ptxemu::driver
