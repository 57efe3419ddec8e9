#include "ptxemu/device.hpp"
