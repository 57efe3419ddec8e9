// Whether the process is ending.
#pragma once

namespace ptxemu::api {

// True from just before TBB's statics are destroyed, after which it cannot be given work. A program that
// opened the driver with dlopen runs its own static destructors later still.
bool is_exiting();

// For an object that can no longer be destroyed, and is no leak.
void keep_to_the_end(const void* object);

}  // namespace ptxemu::api
