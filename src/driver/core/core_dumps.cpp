// The settings of a GPU's core dumps. No dump is ever written, so to switch them on is refused.

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "driver/core/state.hpp"

namespace ptxemu::driver {
namespace {

enum class DumpSetting { on_exception = 1, aborts_host, lightweight, on_trigger, file, pipe, flags };

std::string default_dump_name(const char* prefix) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}.cuda.{}.{}", prefix, host.data(), getpid());
}

class DumpSettings : public Object {
 public:
  // With no context, those of the process. A context has these until it changes its own.
  static DumpSettings& of(Context* context, bool to_change) {
    static auto& of_process = *new DumpSettings;
    if (!context) return of_process;
    DumpSettings* own = nullptr;
    context->for_each_child([&](Object& child) { own = own ? own : dynamic_cast<DumpSettings*>(&child); });
    if (!own && to_change) (own = context->make<DumpSettings>())->values_ = of_process.values_;
    return own ? *own : of_process;
  }

  void get(DumpSetting which, void* value, std::size_t room) {
    const bool is_on = which == DumpSetting::aborts_host ? (values_.flags & skips_abort) == 0
                                                         : which == DumpSetting::lightweight &&
                                                               (values_.flags & skips_memory) == skips_memory;
    const std::string* const name = name_for(which);
    const void* const kept = name                          ? name->c_str()
                             : which == DumpSetting::flags ? static_cast<const void*>(&values_.flags)
                                                           : &is_on;
    const std::size_t bytes = name ? name->size() + 1 : bytes_of(which);
    require(room >= bytes);
    std::memcpy(value, kept, bytes);
  }

  void set(DumpSetting which, const void* value, std::size_t room) {
    const auto* const text = static_cast<const char*>(value);
    if (std::string* const name = name_for(which)) {
      require(strnlen(text, room) < bytes_of(which));
      name->assign(text, strnlen(text, room));
      return;
    }
    require(room >= bytes_of(which));
    const auto turn = [&](unsigned bits, bool on) {
      values_.flags = on ? values_.flags | bits : values_.flags & ~bits;
    };
    if (which == DumpSetting::flags) {
      std::memcpy(&values_.flags, value, sizeof values_.flags);
    } else if (which == DumpSetting::aborts_host) {
      turn(skips_abort, *text == 0);
    } else if (which == DumpSetting::lightweight) {
      turn(skips_memory, *text != 0);
    } else {
      require(*text == 0, Status::not_supported, "core dumps of the GPU are not implemented");
    }
  }

  static std::size_t bytes_of(DumpSetting which) {
    using enum DumpSetting;
    require(which >= on_exception && which <= flags);
    return which == flags ? sizeof(unsigned) : which >= file ? 1024 : sizeof(bool);
  }

 private:
  static constexpr unsigned skips_memory = 0x2f, skips_abort = 0x10;

  std::string* name_for(DumpSetting which) {
    return which == DumpSetting::file ? &values_.file : which == DumpSetting::pipe ? &values_.pipe : nullptr;
  }

  struct {
    std::string file = default_dump_name("core"), pipe = default_dump_name("corepipe");
    unsigned flags = 0;
  } values_;
};

// With no value, it gives the size of one.
template <bool sets, bool is_global>
Status use_dump_setting(DumpSetting which, void* value, std::size_t* size) {
  return enter(
      sets ? Act::call : Act::query,
      [&] {
        Context* const context = is_global ? nullptr : &current_context();
        const std::size_t bytes = DumpSettings::bytes_of(which);
        require(!sets || is_global || (which != DumpSetting::on_trigger && which != DumpSetting::pipe),
                status::not_permitted);
        if (!value) {
          out(size) = bytes;
          return;
        }
        DumpSettings& settings = DumpSettings::of(context, sets);
        sets ? settings.set(which, value, in(size)) : settings.get(which, value, in(size));
      },
      !is_global);
}

}  // namespace

PTXEMU_EXPORT_AS(cuCoredumpGetAttribute, use_dump_setting<false, false>);
PTXEMU_EXPORT_AS(cuCoredumpGetAttributeGlobal, use_dump_setting<false, true>);
PTXEMU_EXPORT_AS(cuCoredumpSetAttribute, use_dump_setting<true, false>);
PTXEMU_EXPORT_AS(cuCoredumpSetAttributeGlobal, use_dump_setting<true, true>);

}  // namespace ptxemu::driver
