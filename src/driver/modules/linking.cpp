// The linker. It gathers the inputs and checks that they link; they are linked again when they are loaded.

#include <algorithm>
#include <cstring>

#include "driver/modules/images.hpp"

namespace ptxemu::driver {

struct Link : Object {
  static constexpr const char* noun = "linker";

  explicit Link(const JitOptions& options) : logs(options), code(options.applied_to({"<linked>"})) {}

  JitLogs logs;
  Code code;
  std::string output;
};

namespace {

enum LinkInput { cubin_input, ptx_input, fat_binary_input, object_input, archive_input };

// The emulator has it built in.
bool is_device_runtime(std::string_view archive) {
  constexpr std::size_t index_bytes = 1 << 16;
  return archive.starts_with("!<arch>\n") &&
         archive.substr(0, index_bytes).find("cuda_device_runtime.o/") != std::string_view::npos;
}

void add_link_input(Link& link, int kind, const Code& input) {
  if (kind == archive_input && std::ranges::all_of(input.images, is_device_runtime)) return;
  if (kind < cubin_input || kind > object_input) {
    constexpr const char* why =
        "linking archives and LTO-IR is not implemented: only PTX, and what holds PTX";
    link.logs.write({}, why);
    fail(Status::not_supported, why);
  }
  check_link_input(input, link.logs);
  link.code.images.insert(link.code.images.end(), input.images.begin(), input.images.end());
  std::ranges::copy(input.ptxas_options, std::back_inserter(link.code.ptxas_options));
}

}  // namespace

PTXEMU_ENTRY Status cuLinkCreate_v2(unsigned count, const int* keys, void** values, Link** link) {
  return enter([&](Context& context) {
    require(link != nullptr);
    *link = context.make<Link>(JitOptions{count, keys, values});
  });
}
PTXEMU_EXPORT_AS(cuLinkCreate, cuLinkCreate_v2);

PTXEMU_ENTRY Status cuLinkAddData_v2(Link* link, int kind, const void* data, std::size_t bytes,
                                     const char* name, unsigned count, const int* keys, void** values) {
  return enter(Act::module, [&] {
    require(data && bytes > 0);
    const auto* start = static_cast<const char*>(data);
    const std::string image(start, kind == ptx_input ? strnlen(start, bytes) : bytes);
    add_link_input(checked(link), kind,
                   JitOptions{count, keys, values}.applied_to({name ? name : "<ptx>", {image}}));
  });
}
PTXEMU_EXPORT_AS(cuLinkAddData, cuLinkAddData_v2);

PTXEMU_ENTRY Status cuLinkAddFile_v2(Link* link, int kind, const char* path, unsigned count, const int* keys,
                                     void** values) {
  return enter(Act::module, [&] {
    add_link_input(checked(link), kind, JitOptions{count, keys, values}.applied_to(code_in_file(path)));
  });
}
PTXEMU_EXPORT_AS(cuLinkAddFile, cuLinkAddFile_v2);

PTXEMU_ENTRY Status cuLinkComplete(Link* link, void** image, std::size_t* bytes) {
  return enter(Act::module, [&] {
    require(!checked(link).code.images.empty());
    load_code(link->code, link->logs);
    link->output = bundle(link->code);
    give(image, link->output.data());
    give(bytes, link->output.size());
  });
}

PTXEMU_ENTRY Status cuLinkDestroy(Link* link) {
  return enter_to_destroy(link, status::invalid_handle, [&] { checked(link).destroy(); });
}

}  // namespace ptxemu::driver
