// Checking in two steps: all that follows from the text alone, and then a cheap verdict for any GPU and
// driver.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/platforms/targets.hpp"
#include "ptxemu/gpu.hpp"
#include "ptxemu/status.hpp"
#include "syntax/debug_strings.hpp"
#include "validate/module.hpp"

namespace ptxemu::validate {

struct Problem {
  Diagnostic diagnostic;
  std::string log_place;  // "application ptx input, line 9"; empty if the log gives none.
  // The message of a driver that knows no ISA as new as `unknown_before`, and so no such instruction.
  Version unknown_before;
  std::string unknown_message;
  // It is past a limit of ptxemu, or newer than ptxemu: a driver may well take it.
  bool ours = false;
};

// The first use of a feature.
struct Use {
  std::string feature;  // "rsqrt.approx.ftz.f64", "%clock64", ".maxntid"
  std::uint32_t line = 0;
};

// The oldest header under which the code is legal, and the features that rule out an older one.
struct Needs {
  Version version{1, 0};  // Never older than the target's first ISA.
  const isa::Target* target = nullptr;
  std::vector<Use> for_version;  // Empty where the target alone decides.
  std::vector<Use> for_target;   // Empty for sm_10.
};

// In bytes, of all that a kernel can reach.
struct Footprint {
  std::uint32_t kernel = 0;  // Into Module::functions.
  std::uint64_t parameters = 0;
  std::uint64_t shared = 0;  // Static only.
};

struct Analysis {
  Module module;                  // Whole, and to be trusted, only if there are no problems.
  std::vector<Problem> problems;  // What every driver refuses, or ptxemu does, in the order of the text.

  // The header as written. `target` is null if it is missing or no release has it.
  std::string version_name;
  std::string target_name;
  const isa::Target* target = nullptr;

  Needs needs;
  std::vector<Footprint> footprints;
  Footprint largest;  // Each size on its own, over all kernels.
  std::uint64_t constant_bytes = 0;

  // The places that a verdict may blame, without their messages.
  std::optional<Problem> at_version;
  std::optional<Problem> at_target;
  std::optional<Problem> at_non_ascii;
  std::optional<Problem> at_32_bit_address;
};

enum class Linking : std::uint8_t {
  whole,     // A function that is called must be defined.
  separate,  // It may be defined in another module, as with `nvcc -rdc=true`.
  linked,    // A linker has dropped what no kernel can reach, and all else must be defined.
};

// Throws nothing for what is wrong with the text: that is in the problems.
Analysis analyse(std::string_view text, const std::string& name, Linking linking = Linking::whole,
                 std::uint32_t first_line = 1);

// What a reading passes over.
struct Omissions {
  std::span<const std::string_view> insides;  // As syntax::Parser takes them.
  syntax::DebugStrings* strings = nullptr;    // The first reading leaves its own there, for later ones.
};

// Of a whole program, whose text it shares. That holds no NUL.
Analysis analyse_without(std::shared_ptr<const std::string> text, const std::string& name,
                         Omissions omissions);

// The first gate that a module does not pass.
enum class Refusal : std::uint8_t {
  none,
  non_ascii,       // The driver takes no byte above 127.
  unknown_isa,     // The driver does not know its .version,
  unknown_target,  // or its .target.
  invalid,         // It has problems that are its own.
  device,          // The device does not run its .target.
  address_size,    // The driver compiles no 32-bit code for the device.
  ours,            // ptxemu cannot read it all.
  resources,       // It needs more shared, constant or parameter memory than the device has.
};

struct Verdict {
  Refusal refusal = Refusal::none;
  Status status = Status::success;
};

// Takes no time: it only compares numbers.
Verdict verdict(const Analysis& analysis, const Gpu& gpu, const Driver& driver);

// The same in words, with the driver's log; nothing if the module loads.
std::optional<Error> judge(const Analysis& analysis, const Gpu& gpu, const Driver& driver);

// Throws what `judge` gives.
Module accepted(Analysis analysis, const Gpu& gpu, const Driver& driver);

}  // namespace ptxemu::validate
