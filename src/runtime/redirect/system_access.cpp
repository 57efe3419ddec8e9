// The calls by which the system reads or writes a program's buffer. The driver has to hear of them first,
// since it protects the pages that a stream is using.

#include <dlfcn.h>

#include <atomic>
#include <cstddef>

#include "host/inheritance.hpp"

extern "C" {
__attribute__((visibility("default"))) constinit std::atomic<ptxemu::host::SystemAccessHook>
    ptxemu_system_access_hook = nullptr;
}

// Their own names are declared in too many ways, and so stand only in the symbols.
#define PTXEMU_INTERPOSE(name, writes, bytes, parameters, ...)                           \
  __attribute__((visibility("default"))) std::size_t own_##name parameters asm(#name);   \
  std::size_t own_##name parameters {                                                    \
    static constinit std::atomic<void*> real = nullptr;                                  \
    if (!real) real = dlsym(RTLD_NEXT, #name);                                           \
    if (const auto hook = ptxemu_system_access_hook.load()) hook(buffer, bytes, writes); \
    return reinterpret_cast<decltype(&own_##name)>(real.load())(__VA_ARGS__);            \
  }

using std::size_t;

// clang-format off
PTXEMU_INTERPOSE(read,        true,  bytes, (int file, void* buffer, size_t bytes), file, buffer, bytes)
PTXEMU_INTERPOSE(write,       false, bytes, (int file, void* buffer, size_t bytes), file, buffer, bytes)
PTXEMU_INTERPOSE(pread,       true,  bytes, (int file, void* buffer, size_t bytes, long at), file, buffer, bytes, at)
PTXEMU_INTERPOSE(pread64,     true,  bytes, (int file, void* buffer, size_t bytes, long at), file, buffer, bytes, at)
PTXEMU_INTERPOSE(pwrite,      false, bytes, (int file, void* buffer, size_t bytes, long at), file, buffer, bytes, at)
PTXEMU_INTERPOSE(pwrite64,    false, bytes, (int file, void* buffer, size_t bytes, long at), file, buffer, bytes, at)
PTXEMU_INTERPOSE(recv,        true,  bytes, (int file, void* buffer, size_t bytes, int flags), file, buffer, bytes, flags)
PTXEMU_INTERPOSE(send,        false, bytes, (int file, void* buffer, size_t bytes, int flags), file, buffer, bytes, flags)
PTXEMU_INTERPOSE(__read_chk,  true,  bytes, (int file, void* buffer, size_t bytes, size_t room), file, buffer, bytes, room)
PTXEMU_INTERPOSE(fread,       true,  size * count, (void* buffer, size_t size, size_t count, void* file), buffer, size, count, file)
PTXEMU_INTERPOSE(fwrite,      false, size * count, (void* buffer, size_t size, size_t count, void* file), buffer, size, count, file)
PTXEMU_INTERPOSE(__fread_chk, true,  size * count, (void* buffer, size_t room, size_t size, size_t count, void* file), buffer, room, size, count, file)
// clang-format on
