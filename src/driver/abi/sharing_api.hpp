// The calls by which processes share memory and events, for the runtime and the tests.
#pragma once

#include "driver/abi/exports.hpp"

namespace ptxemu::driver {
#pragma GCC visibility push(default)
extern "C" {

// shared_memory.cpp
Status cuIpcGetMemHandle(SharedName* name, Address address);
Status cuIpcOpenMemHandle_v2(Address* address, SharedName name, unsigned flags);
Status cuIpcCloseMemHandle(Address address);
Status cuMemPoolExportToShareableHandle(int* file, Pool* pool, int type, std::uint64_t flags);
Status cuMemPoolImportFromShareableHandle(Pool** pool, std::intptr_t file, int type, std::uint64_t flags);
Status cuMemPoolExportPointer(SharedName* name, Address address);
Status cuMemPoolImportPointer(Address* address, Pool* pool, const SharedName* name);

// shared_events.cpp
Status cuIpcGetEventHandle(SharedName* name, Event* event);
Status cuIpcOpenEventHandle(Event** event, SharedName name);
}
#pragma GCC visibility pop
}  // namespace ptxemu::driver
