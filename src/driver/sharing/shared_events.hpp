// Events that processes share. Each recording gets a number, and the byte of the event's file that has that
// number is locked until its stream has come to it. So a process that ends leaves nobody waiting.
#pragma once

#include "driver/streams/streams.hpp"

namespace ptxemu::driver {

// For an event that has a file. Other processes then see that it has been recorded at the end of that queue.
void announce_recording(const Turn& turn, Event& event);
// If another process has recorded it since, its point becomes that one.
void catch_up(Event& event);

}  // namespace ptxemu::driver
