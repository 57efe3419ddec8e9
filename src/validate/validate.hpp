// PTX text to a checked module, or to the refusal that a driver would give.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ptxemu/gpu.hpp"
#include "validate/module.hpp"

namespace ptxemu::validate {

// Parses and checks `text` as `driver` would for `gpu`. Throws Error, with that driver's status and log.
Module check(std::string_view text, const std::string& name, const Gpu& gpu, const Driver& driver);

// The same for several texts, in which each .extern name finds its definition in the others.
Module link(std::span<const std::string_view> texts, const std::string& name, const Gpu& gpu,
            const Driver& driver);

}  // namespace ptxemu::validate
