// PTX text to a checked module, or to the refusal that a driver would give.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptxemu/gpu.hpp"
#include "validate/module.hpp"

namespace ptxemu::validate {

// Parses and checks `text` as `driver` would for `gpu`. Throws Error, with that driver's status and log.
Module check(std::string_view text, const std::string& name, const Gpu& gpu, const Driver& driver);

// The same for several texts, in which each .extern name finds its definition in the others.
Module link(std::span<const std::string_view> texts, const std::string& name, const Gpu& gpu,
            const Driver& driver);

// What a kernel can reach, as indices in increasing order: through calls, and through the addresses of
// functions that it takes or that variables hold. A call with a prototype reaches all whose address is taken.
struct Reach {
  std::vector<std::uint32_t> functions;  // The kernel among them.
  std::vector<std::uint32_t> variables;
};

Reach reach(const Module& module, std::uint32_t kernel);

}  // namespace ptxemu::validate
