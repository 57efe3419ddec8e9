// Every name of the driver API is exported, since some clients bind them all as they load.

#include "driver/unwritten.hpp"

#define X(name, since) PTXEMU_UNWRITTEN(name, )
#define Z(name, since) PTXEMU_UNWRITTEN(name, ) PTXEMU_UNWRITTEN(name##_ptsz, )
#define D(name, since) PTXEMU_UNWRITTEN(name, ) PTXEMU_UNWRITTEN(name##_ptds, )
#include "driver/symbols.def"
