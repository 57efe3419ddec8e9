#include "host/programs.hpp"

#define BOOST_PROCESS_USE_STD_FS
#define BOOST_POSIX_HAS_VFORK 1
#include <boost/algorithm/string/split.hpp>
#include <boost/process.hpp>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <boost/process/extend.hpp>
#include <csignal>
#include "host/environment.hpp"
#include "host/files.hpp"

namespace ptxemu::host {

std::optional<std::filesystem::path> find_program(const std::string& name) {
  // Boost's own list of folders would take a variable `path` for PATH.
  std::vector<std::filesystem::path> folders;
  const std::string list = name.find('/') == std::string::npos ? variable("PATH") : "";
  boost::split(folders, list, [](char letter) { return letter == ':'; });
  const std::filesystem::path found = boost::process::search_path(name, folders);
  return found.empty() ? std::nullopt : std::optional(absolute(found));
}

bool run_program(const std::vector<std::string>& words, const std::filesystem::path& folder,
                 const std::filesystem::path& log) {
  namespace process = boost::process;
  std::error_code error;
  remove(log, error);  // Boost would write over its beginning.
  // A plain fork would copy the page tables of a large program, and run its handlers.
  process::child child(process::exe = words.front(),
                       process::args = std::vector(words.begin() + 1, words.end()),
                       process::start_dir = folder.native(),
                       process::std_in<process::null, (process::std_out & process::std_err)> log,
                       process::posix::use_vfork, error);
  if (error) throw FileError("run", words.front(), error.message());
  child.wait(error);
  return !error && child.native_exit_code() == 0;
}

int run_in_foreground(const std::vector<std::string>& words, std::atomic<unsigned>& interrupts) {
  namespace process = boost::process;
  sigset_t awaited, before;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP}) sigaddset(&awaited, number);
  for (const int number : {SIGCHLD, SIGXFSZ}) std::signal(number, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  std::string name = words.front();  // The program sees it as it was typed.
  const auto prepare = [&](auto& executor) {
    *const_cast<char**>(executor.cmd_line) = name.data();
    sigprocmask(SIG_SETMASK, &before, nullptr);
  };
  std::error_code error;
  process::child child(process::exe = find_program(name).value_or(name).native(),
                       process::args = std::vector(words.begin() + 1, words.end()),
                       process::extend::on_exec_setup = prepare, error);
  if (error) throw FileError("run", name, std::strerror(error.value()));
  while (child.running()) {
    siginfo_t signal{};
    if (sigwaitinfo(&awaited, &signal) > 0 && signal.si_signo != SIGCHLD && signal.si_code != SI_KERNEL)
      kill(child.id(), signal.si_signo);
    if (signal.si_signo == SIGINT) ++interrupts;
  }
  return child.native_exit_code();
}

ScratchFolder::ScratchFolder() {
  std::string pattern = absolute(std::filesystem::temp_directory_path() / "ptxemu-XXXXXX");
  if (!mkdtemp(pattern.data())) throw FileError("make", pattern, std::strerror(errno));
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

}  // namespace ptxemu::host
