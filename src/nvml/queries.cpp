// libnvidia-ml.so.1: what the table of GPUs can answer. A card has no sensors, clocks or links.

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstring>
#include <new>

#include "nvml/card_names.hpp"
#include "nvml/result.hpp"

namespace ptxemu::nvml {
namespace {

// One more than the card's index.
enum class Handle : std::uintptr_t {};

struct MemoryInfo {
  std::uint64_t total, free, used;
};

struct MemoryInfo2 {
  unsigned version;
  std::uint64_t total, reserved, free, used;
};

struct PciPlace {
  unsigned domain, bus, device, device_and_vendor, subsystem;
};

struct PciInfo {
  std::array<char, 16> short_text;
  PciPlace place;
  std::array<char, 32> text;
};

struct PciInfoExt {
  unsigned version;
  PciPlace place;
  unsigned base_class, sub_class;
  std::array<char, 32> text;
};

struct Utilization {
  unsigned gpu, memory;
};

struct FieldValue {
  unsigned field, scope;
  std::int64_t time, latency;
  unsigned type;
  Result result;
  std::uint64_t value;
};

std::atomic<int> initializations;

void demand(bool condition, Result otherwise = Result::invalid_argument) {
  if (!condition) throw otherwise;
}

template <class T>
T& place_of(T* answer) {
  demand(answer != nullptr);
  return *answer;
}

template <class Info>
Info& versioned(Info* info, unsigned version) {
  demand(place_of(info).version == (sizeof(Info) | version << 24), Result::version_mismatch);
  return *info;
}

void give_text(char* to, unsigned room, const std::string& text) {
  demand(to != nullptr);
  demand(text.size() < room, Result::insufficient_size);
  std::memcpy(to, text.c_str(), text.size() + 1);
}

template <class Body>
Result answer_early(const Body& body) noexcept {
  try {
    body();
    return Result::success;
  } catch (const Result& result) {
    return result;
  } catch (const std::bad_alloc&) {
    return Result::memory;
  }
}

template <class Body>
Result answer(const Body& body) noexcept {
  return initializations > 0 ? answer_early(body) : Result::uninitialized;
}

// The driver says what is wrong with the options.
unsigned card_count() {
  unsigned count = 0;
  demand(driver::ptxemu_count_cards(&count) == Status::success, Result::driver_not_loaded);
  return count;
}

Card card_at(std::uintptr_t index) {
  Card card{};
  demand(index < card_count());
  demand(driver::ptxemu_describe_card(&card, index) == Status::success, Result::driver_not_loaded);
  return card;
}

unsigned index_of(Handle handle) { return static_cast<std::uintptr_t>(handle) - 1; }

template <class Body>
Result answer_for(Handle handle, const Body& body) noexcept {
  return answer([&] { body(card_at(static_cast<std::uintptr_t>(handle) - 1)); });
}

template <class Test>
Result find_card(const char* text, Handle* handle, const Test& is_it) {
  return answer([&] {
    demand(text && handle);
    unsigned index = 0;
    while (index < card_count() && !is_it(card_at(index))) ++index;
    demand(index < card_count(), Result::not_found);
    *handle = Handle{index + 1};
  });
}

PciPlace pci_place(const Card& card) {
  constexpr unsigned vendor = 0x10de;
  return {.bus = card.pci_bus, .device_and_vendor = vendor};
}

// For what is the same for every card: a mode that is off, or a list that is empty.
Result give_zero(Handle handle, unsigned* value) {
  return answer_for(handle, [&](const Card&) { place_of(value) = 0; });
}

Result give_no_processes(Handle handle, unsigned* count, void*) { return give_zero(handle, count); }

}  // namespace

PTXEMU_ENTRY Result nvmlInit_v2() {
  return answer_early([] {
    card_at(0);
    ++initializations;
  });
}
PTXEMU_EXPORT_AS(nvmlInit, nvmlInit_v2);

PTXEMU_ENTRY Result nvmlInitWithFlags(unsigned) { return nvmlInit_v2(); }

PTXEMU_ENTRY Result nvmlShutdown() {
  return answer([] { --initializations; });
}

PTXEMU_ENTRY const char* nvmlErrorString(Result result) {
  switch (result) {
    case Result::success:
      return "success";
    case Result::uninitialized:
      return "NVML is not initialised";
    case Result::invalid_argument:
      return "invalid argument";
    case Result::not_supported:
      return "not supported by an emulated card";
    case Result::not_found:
      return "not found";
    case Result::insufficient_size:
      return "the buffer is too short";
    case Result::driver_not_loaded:
      return "the emulated driver cannot start";
    case Result::memory:
      return "out of memory";
    case Result::version_mismatch:
      return "the structure's version is not known";
  }
  return "unknown error";
}

PTXEMU_ENTRY Result nvmlSystemGetDriverVersion(char* text, unsigned room) {
  return answer([&] { give_text(text, room, driver_text(card_at(0))); });
}

PTXEMU_ENTRY Result nvmlSystemGetNVMLVersion(char* text, unsigned room) {
  return answer_early([&] {
    const Card card = card_at(0);
    give_text(text, room, fmt::format("{}.{}", card.driver->cuda.major, driver_text(card)));
  });
}

PTXEMU_ENTRY Result nvmlSystemGetCudaDriverVersion_v2(int* version) {
  return answer_early([&] {
    const Version release = card_at(0).driver->cuda;
    place_of(version) = release.major * 1000 + release.minor * 10;
  });
}
PTXEMU_EXPORT_AS(nvmlSystemGetCudaDriverVersion, nvmlSystemGetCudaDriverVersion_v2);

PTXEMU_ENTRY Result nvmlDeviceGetCount_v2(unsigned* count) {
  return answer([&] { place_of(count) = card_count(); });
}
PTXEMU_EXPORT_AS(nvmlDeviceGetCount, nvmlDeviceGetCount_v2);

PTXEMU_ENTRY Result nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* handle) {
  return answer([&] {
    demand(index < card_count());
    place_of(handle) = Handle{index + 1};
  });
}
PTXEMU_EXPORT_AS(nvmlDeviceGetHandleByIndex, nvmlDeviceGetHandleByIndex_v2);

PTXEMU_ENTRY Result nvmlDeviceGetHandleByUUID(const char* text, Handle* handle) {
  return find_card(text, handle, [&](const Card& card) { return has_uuid(card, text); });
}

PTXEMU_ENTRY Result nvmlDeviceGetHandleByPciBusId_v2(const char* text, Handle* handle) {
  return find_card(text, handle, [&](const Card& card) { return is_at_bus(card, text); });
}
PTXEMU_EXPORT_AS(nvmlDeviceGetHandleByPciBusId, nvmlDeviceGetHandleByPciBusId_v2);

PTXEMU_ENTRY Result nvmlDeviceGetIndex(Handle handle, unsigned* index) {
  return answer_for(handle, [&](const Card&) { place_of(index) = index_of(handle); });
}
PTXEMU_EXPORT_AS(nvmlDeviceGetMinorNumber, nvmlDeviceGetIndex);

PTXEMU_ENTRY Result nvmlDeviceGetName(Handle handle, char* text, unsigned room) {
  return answer_for(handle, [&](const Card& card) { give_text(text, room, card.gpu->name); });
}

PTXEMU_ENTRY Result nvmlDeviceGetUUID(Handle handle, char* text, unsigned room) {
  return answer_for(handle, [&](const Card& card) { give_text(text, room, uuid_text(card)); });
}

PTXEMU_ENTRY Result nvmlDeviceGetBrand(Handle handle, unsigned* brand) {
  constexpr unsigned tesla = 2, geforce = 5, nvidia = 14;
  return answer_for(handle, [&](const Card& card) {
    const std::string& name = card.gpu->name;
    place_of(brand) = name.starts_with("GeForce") ? geforce : name.starts_with("Tesla") ? tesla : nvidia;
  });
}

PTXEMU_ENTRY Result nvmlDeviceGetArchitecture(Handle handle, unsigned* architecture) {
  // By NVML's numbers.
  constexpr auto generations =
      std::to_array<std::string_view>({"", "", "Kepler", "Maxwell", "Pascal", "Volta", "Turing", "Ampere",
                                       "Ada", "Hopper", "Blackwell", "", "", "Rubin"});
  return answer_for(handle, [&](const Card& card) {
    const auto* found = std::ranges::find(generations, generation(*card.gpu));
    place_of(architecture) = found != generations.end() ? found - generations.begin() : UINT_MAX;
  });
}

PTXEMU_ENTRY Result nvmlDeviceGetCudaComputeCapability(Handle handle, int* major, int* minor) {
  return answer_for(handle, [&](const Card& card) {
    place_of(major) = card.gpu->sm / 10;
    place_of(minor) = card.gpu->sm % 10;
  });
}

PTXEMU_ENTRY Result nvmlDeviceGetMemoryInfo(Handle handle, MemoryInfo* info) {
  return answer_for(handle, [&](const Card& card) {
    place_of(info) = {card.gpu->memory_bytes, card.free_bytes, card.gpu->memory_bytes - card.free_bytes};
  });
}

PTXEMU_ENTRY Result nvmlDeviceGetMemoryInfo_v2(Handle handle, MemoryInfo2* info) {
  return answer_for(handle, [&](const Card& card) {
    const std::uint64_t total = card.gpu->memory_bytes;
    const unsigned version = versioned(info, 2).version;
    *info = {version, total, 0, card.free_bytes, total - card.free_bytes};
  });
}

PTXEMU_ENTRY Result nvmlDeviceGetPciInfo_v3(Handle handle, PciInfo* info) {
  return answer_for(handle, [&](const Card& card) {
    place_of(info) = {.place = pci_place(card)};
    give_text(info->text.data(), info->text.size(), bus_text(card));
    give_text(info->short_text.data(), info->short_text.size(), bus_text(card).substr(4));
  });
}

PTXEMU_ENTRY Result nvmlDeviceGetPciInfoExt(Handle handle, PciInfoExt* info) {
  constexpr unsigned display_controller = 3, without_screen = 2;
  return answer_for(handle, [&](const Card& card) {
    const unsigned version = versioned(info, 1).version;
    *info = {version, pci_place(card), display_controller, without_screen};
    give_text(info->text.data(), info->text.size(), bus_text(card));
  });
}

// The cores that emulate it.
PTXEMU_ENTRY Result nvmlDeviceGetCpuAffinity(Handle handle, unsigned words, unsigned long* cores) {
  return answer_for(handle, [&](const Card&) {
    demand(cores && words > 0);
    cpu_set_t usable{};
    sched_getaffinity(0, sizeof usable, &usable);
    std::fill_n(cores, words, 0);
    std::memcpy(cores, &usable, std::min(sizeof usable, words * sizeof *cores));
  });
}

PTXEMU_ENTRY Result nvmlDeviceGetUtilizationRates(Handle handle, Utilization* rates) {
  return answer_for(handle, [&](const Card&) { place_of(rates) = {}; });
}

PTXEMU_ENTRY Result nvmlDeviceGetFieldValues(Handle handle, int count, FieldValue* values) {
  return answer_for(handle, [&](const Card&) {
    demand(values && count > 0);
    for (FieldValue& value : std::span(values, count)) value.result = Result::not_supported;
  });
}

PTXEMU_EXPORT_AS(nvmlDeviceGetComputeMode, give_zero);
PTXEMU_EXPORT_AS(nvmlDeviceGetPersistenceMode, give_zero);
PTXEMU_EXPORT_AS(nvmlDeviceGetDisplayMode, give_zero);
PTXEMU_EXPORT_AS(nvmlDeviceGetDisplayActive, give_zero);
PTXEMU_EXPORT_AS(nvmlDeviceIsMigDeviceHandle, give_zero);
PTXEMU_EXPORT_AS(nvmlDeviceGetMaxMigDeviceCount, give_zero);
PTXEMU_EXPORT_AS(nvmlDeviceGetComputeRunningProcesses, give_no_processes);
PTXEMU_EXPORT_AS(nvmlDeviceGetComputeRunningProcesses_v2, give_no_processes);
PTXEMU_EXPORT_AS(nvmlDeviceGetComputeRunningProcesses_v3, give_no_processes);
PTXEMU_EXPORT_AS(nvmlDeviceGetGraphicsRunningProcesses, give_no_processes);
PTXEMU_EXPORT_AS(nvmlDeviceGetGraphicsRunningProcesses_v2, give_no_processes);
PTXEMU_EXPORT_AS(nvmlDeviceGetGraphicsRunningProcesses_v3, give_no_processes);

}  // namespace ptxemu::nvml
