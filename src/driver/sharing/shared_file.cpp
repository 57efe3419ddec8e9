#include "driver/sharing/shared_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <filesystem>
#include <sstream>

#include "driver/abi/calls.hpp"

namespace ptxemu::driver {
namespace {

struct NameFields {
  SharedFile::Label label;
  int process, descriptor;
  std::array<std::byte, 16> unused;
};

constexpr std::string_view shared_file_prefix = "ptxemu-shared";

std::string path_of_descriptor(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

// Of no kind, for any other file.
SharedFile::Label label_at(const std::string& link) {
  std::error_code ignored;
  std::istringstream words(std::filesystem::read_symlink(link, ignored).native());
  std::string prefix;
  unsigned kind = 0;
  SharedFile::Label label;
  words >> prefix >> kind >> label.card >> label.token[0] >> label.token[1] >> label.pool[0] >> label.pool[1];
  if (words && prefix == fmt::format("/memfd:{}", shared_file_prefix)) label.kind = SharedFile::Kind{kind};
  return label;
}

}  // namespace

SharedFile::SharedFile(int descriptor)
    : descriptor_(descriptor), label_(label_at(path_of_descriptor(descriptor))) {}

SharedFile::~SharedFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::shared_ptr<SharedFile> SharedFile::make(Kind kind, unsigned card, std::size_t bytes, Token pool) {
  Token token{};
  require(getrandom(token.data(), sizeof token, 0) == sizeof token, Status::not_supported,
          "the host gives no random numbers");
  const std::string name =
      fmt::format("{} {} {} {} {} {} {}", shared_file_prefix, static_cast<unsigned>(kind), card, token[0],
                  token[1], pool[0], pool[1]);
  auto file = std::make_shared<SharedFile>(memfd_create(name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING));
  require(ftruncate(file->descriptor_, static_cast<off_t>(bytes)) == 0 &&
              fcntl(file->descriptor_, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0,
          Status::out_of_memory);
  require(file->label_.kind == kind, Status::not_supported, "processes can share nothing without /proc");
  return file;
}

// The link is read before it is opened, so that no other file ever is; and again afterwards.
std::shared_ptr<SharedFile> SharedFile::open(Kind kind, const SharedName& name) {
  const auto fields = std::bit_cast<NameFields>(name);
  const std::string link = fmt::format("/proc/{}/fd/{}", fields.process, fields.descriptor);
  if (fields.label.kind != kind || label_at(link) != fields.label) return nullptr;
  auto file = std::make_shared<SharedFile>(::open(link.c_str(), O_RDWR | O_CLOEXEC));
  return file->label_ == fields.label ? file : nullptr;
}

std::shared_ptr<SharedFile> SharedFile::duplicate(Kind kind, int descriptor) {
  if (label_at(path_of_descriptor(descriptor)).kind != kind) return nullptr;
  auto file = std::make_shared<SharedFile>(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  return file->label_.kind == kind ? file : nullptr;
}

std::size_t SharedFile::bytes() const {
  struct stat facts{};
  return fstat(descriptor_, &facts) == 0 ? static_cast<std::size_t>(facts.st_size) : 0;
}

SharedName SharedFile::name() const {
  return std::bit_cast<SharedName>(NameFields{label_, getpid(), descriptor_});
}

bool SharedFile::is_of_this_process(const SharedName& name) {
  return std::bit_cast<NameFields>(name).process == getpid();
}

}  // namespace ptxemu::driver
