// Allocations and pools that processes share. An allocation moves into a file when it is first exported.

#include <fcntl.h>

#include "driver/abi/sharing_api.hpp"
#include "driver/memory/allocations.hpp"
#include "driver/sharing/shared_file.hpp"
#include "driver/telling/caller.hpp"
#include "ptxemu/sharing.hpp"

namespace ptxemu::driver {
namespace {

using FileKind = SharedFile::Kind;

SharedName export_allocation(Allocation& allocation, FileKind kind, SharedFile::Token pool = {}) {
  if (!allocation.file) {
    const int ordinal = static_cast<int>(device().find(allocation.start).value().device);
    auto file = SharedFile::make(kind, slot_of(ordinal).card, allocation.memory.bytes(), pool);
    share_memory(allocation.memory, file->descriptor(), true);
    allocation.file = std::move(file);
  }
  return allocation.file->name();
}

// That of its card, if this process can see that.
int home_of(const SharedFile& file) {
  const auto found = std::ranges::find(state().devices, file.label().card, &DeviceSlot::card);
  return found != state().devices.end() ? found->primary->ordinal : current_ordinal();
}

// It lies among the context's own, whichever device it is of, so that it lasts as long.
Allocation& import_allocation(Context& context, const std::shared_ptr<SharedFile>& file) {
  const Memory memory = device().allocate_bytes(file->bytes(), {}, call_site());
  share_memory(memory, file->descriptor(), false);
  Allocation& allocation = *context.make<Allocation>(memory, Allocation::Kind::device);
  allocation.file = file;
  allocation.imported_from = home_of(*file);
  return allocation;
}

}  // namespace

PTXEMU_ENTRY Status cuIpcGetMemHandle(SharedName* name, Address address) {
  return enter([&](Context&) {
    Allocation* const found = allocation_at(address);
    require(name && found && found->is_exportable());
    require(found->start == address, Status::invalid_value,
            "only the start of an allocation can be exported");
    *name = export_allocation(*found, FileKind::memory);
  });
}

PTXEMU_ENTRY Status cuIpcOpenMemHandle_v2(Address* address, SharedName name, unsigned flags) {
  constexpr unsigned with_peer_access = 1;
  return enter([&](Context& context) {
    require(address && flags <= with_peer_access);
    const auto file = SharedFile::open(FileKind::memory, name);
    require(file != nullptr, status::invalid_handle,
            "the handle names no memory: it has been freed, its process has ended, or it is none that the "
            "driver has given out");
    require(!SharedFile::is_of_this_process(name), status::invalid_context,
            "a process cannot open its own handle");
    Allocation* opened = nullptr;
    context.for_each_child([&](Object& child) {
      auto* const each = dynamic_cast<Allocation*>(&child);
      if (each && each->file && each->file->label() == file->label()) opened = each;
    });
    if (!opened) opened = &import_allocation(context, file);
    if (opened->imported_from != context.ordinal) opened->memory.restrict_to(~0u, ~0u);
    ++opened->openings;
    *address = opened->start;
  });
}
PTXEMU_EXPORT_AS(cuIpcOpenMemHandle, cuIpcOpenMemHandle_v2);

PTXEMU_ENTRY Status cuIpcCloseMemHandle(Address address) {
  const Caller caller = Caller::here();
  return enter(act_to_free(address), [&](Context& context) {
    Allocation* const found = Allocation::starting_at(address);
    require(address != Address{});
    require(found && found->openings > 0, Status::invalid_value,
            "no memory of another process is open at that address");
    if (--found->openings == 0) wait_and_free(context, *found, caller);
  });
}

PTXEMU_ENTRY Status cuMemPoolExportToShareableHandle(int* file, Pool* handle, int type, std::uint64_t flags) {
  return enter([&] {
    const Pool& pool = checked(handle, Status::invalid_value);
    require(file && pool.file && type == file_handle && flags == 0);
    require((*file = fcntl(pool.file->descriptor(), F_DUPFD, 0)) >= 0, Status::out_of_memory);
  });
}

PTXEMU_ENTRY Status cuMemPoolImportFromShareableHandle(Pool** pool, std::intptr_t descriptor, int type,
                                                       std::uint64_t flags) {
  return enter([&] {
    require(pool && type == file_handle && flags == 0);
    const auto file = SharedFile::duplicate(FileKind::pool, static_cast<int>(descriptor));
    require(file != nullptr, Status::invalid_value, "the file is not that of a memory pool");
    *pool =
        state().objects.make<Pool>(PoolProperties{AllocationType::pinned, file_handle, {1, home_of(*file)}});
    (*pool)->file = file;
    (*pool)->is_imported = true;
  });
}

PTXEMU_ENTRY Status cuMemPoolExportPointer(SharedName* name, Address address) {
  return enter([&] {
    Allocation* const found = Allocation::starting_at(address);
    require(name && found && find_object<Pool>(found->pool) && found->pool->file);
    *name = export_allocation(*found, FileKind::pooled_memory, found->pool->file->label().token);
  });
}

// Programs try each pool in turn.
PTXEMU_ENTRY Status cuMemPoolImportPointer(Address* address, Pool* handle, const SharedName* name) {
  return enter([&](Context& context) {
    Pool& pool = checked(handle, Status::invalid_value);
    const auto file = SharedFile::open(FileKind::pooled_memory, in(name));
    require(address && pool.is_imported && file && file->label().pool == pool.file->label().token);
    Allocation& allocation = import_allocation(context, file);
    allocation.pool = &pool;
    allocation.is_ordered = true;
    allocation.memory.restrict_to(pool.rights.readers, pool.rights.writers);
    pool.most_used = std::max(pool.most_used, pool.used += allocation.memory.bytes());
    *address = allocation.start;
  });
}

}  // namespace ptxemu::driver
