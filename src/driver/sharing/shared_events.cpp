#include "driver/sharing/shared_events.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "driver/abi/sharing_api.hpp"
#include "driver/sharing/shared_file.hpp"

namespace ptxemu::driver {

class EventFile {
 public:
  struct Counters {
    std::atomic<off_t> given, latest;
  };

  explicit EventFile(std::shared_ptr<SharedFile> its_file)
      : file(std::move(its_file)),
        page_(mmap(nullptr, sizeof(Counters), PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor(), 0),
              [](void* page) { munmap(page, sizeof(Counters)); }) {
    require(page_.get() != MAP_FAILED, Status::out_of_memory);
  }

  Counters& counters() const { return *static_cast<Counters*>(page_.get()); }
  bool set_pending(off_t number, bool is_pending) const {
    struct flock byte{
        .l_type = static_cast<short>(is_pending ? F_WRLCK : F_UNLCK), .l_start = number, .l_len = 1};
    return fcntl(file->descriptor(), F_OFD_SETLK, &byte) == 0;
  }
  bool is_pending_elsewhere(off_t number) const {
    struct flock byte{.l_type = F_WRLCK, .l_start = number, .l_len = 1};
    return fcntl(file->descriptor(), F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
  }

  const std::shared_ptr<SharedFile> file;
  off_t known = 0;  // The recording that the event's point stands for.

 private:
  std::shared_ptr<void> page_;
};

// The other process may pass on to this one's host that the work has ended.
void announce_recording(const Turn& turn, Event& event) {
  const off_t number = ++event.file->counters().given;
  require(event.file->set_pending(number, true), Status::not_supported,
          "the host cannot lock the file of a shared event");
  // It also ends if the work is dropped.
  std::shared_ptr<void> pending(nullptr,
                                [file = event.file, number](void*) { file->set_pending(number, false); });
  event.file->counters().latest = event.file->known = number;
  turn.submit({.name = "the recording of a shared event",
               .run =
                   [pending = std::move(pending)](const Queue&) mutable {
                     pending = nullptr;
                     return Chore::Next::end;
                   },
               .tells_host = true});
  keep_work_going();
}

void catch_up(Event& event) {
  if (!event.file) return;
  const off_t number = event.file->counters().latest;
  if (std::exchange(event.file->known, number) == number) return;
  const Queue queue = queue_after(event.context(), {});
  queue.submit({.name = "a wait for another process", .run = [file = event.file, number](const Queue&) {
                  return file->is_pending_elsewhere(number) ? Chore::Next::ask_soon : Chore::Next::end;
                }});
  event.is_recorded = true;
  event.point = queue.record();
}

PTXEMU_ENTRY Status cuIpcGetEventHandle(SharedName* name, Event* handle) {
  return enter([&] {
    Event& event = checked(handle);
    require(name && event.is_shareable);
    if (!event.file) {
      event.file = std::make_shared<EventFile>(
          SharedFile::make(SharedFile::Kind::event, 0, sizeof(EventFile::Counters)));
      if (event.is_recorded)
        announce_recording({event.context(), queue_after(event.context(), {&event.point, 1}), {}}, event);
    }
    *name = event.file->file->name();
  });
}

PTXEMU_ENTRY Status cuIpcOpenEventHandle(Event** event, SharedName name) {
  return enter([&](Context& context) {
    require(event != nullptr);
    const auto file = SharedFile::open(SharedFile::Kind::event, name);
    require(file && file->bytes() == sizeof(EventFile::Counters), status::invalid_handle,
            "the handle names no event: it has been destroyed, its process has ended, or it is none that the "
            "driver has given out");
    require(!SharedFile::is_of_this_process(name), status::invalid_context,
            "a process cannot open its own handle");
    auto mapped = std::make_shared<EventFile>(file);
    (*event = context.make<Event>())->file = std::move(mapped);
    (*event)->timed = false;
  });
}

}  // namespace ptxemu::driver
