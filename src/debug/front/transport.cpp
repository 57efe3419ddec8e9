#include "debug/front/transport.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

namespace ptxemu::debug {
namespace {

constexpr std::size_t most_message_bytes = 16 << 20;

// A thread of its own reads the requests, so that `pause` is heard while a launch runs.
class Inbox {
 public:
  void fill_from(std::istream& input) {
    for (bool goes_on = true; goes_on;) {
      std::optional<std::string> message = read_message(input);
      goes_on = message.has_value();
      if (interrupts(message)) ++interruptions_;
      const std::lock_guard lock(mutex_);
      messages_.push_back(std::move(message));
      filled_.notify_one();
    }
  }
  std::optional<std::string> take() {
    std::unique_lock lock(mutex_);
    filled_.wait(lock, [&] { return !messages_.empty(); });
    std::optional<std::string> message = std::move(messages_.front());
    messages_.pop_front();
    if (interrupts(message)) --interruptions_;
    return message;
  }
  bool holds_an_interruption() const { return interruptions_ != 0; }

 private:
  static bool interrupts(const std::optional<std::string>& message) {
    return !message || Adapter::interrupts(*message);
  }

  std::mutex mutex_;
  std::condition_variable filled_;
  std::deque<std::optional<std::string>> messages_;
  std::atomic<unsigned> interruptions_ = 0;
};

// So that nothing else, such as a program that we start, can use it. `other` takes its place.
int take_over(int standard, int other) {
  const int own = fcntl(standard, F_DUPFD_CLOEXEC, 3);
  if (own < 0 || dup2(other, standard) < 0) throw suite::UsageError("--dap needs standard input and output");
  return own;
}

// Unlike a FILE, it has no lock for the end of the process to wait for.
class DescriptorBuffer final : public std::streambuf {
 public:
  explicit DescriptorBuffer(int descriptor) : descriptor_(descriptor) {}

 private:
  int_type underflow() override {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, bytes_.data(), bytes_.size()));
    if (count <= 0) return traits_type::eof();
    setg(bytes_.data(), bytes_.data(), bytes_.data() + count);
    return traits_type::to_int_type(bytes_[0]);
  }

  int descriptor_;
  std::array<char, 4096> bytes_{};
};

}  // namespace

// What comes before the length is skipped, so that the rest of a message with a wrong one does no more harm.
std::optional<std::string> read_message(std::istream& input) {
  static constexpr std::string_view key = "Content-Length:";
  std::string header;
  while (!header.ends_with("\r\n\r\n")) {
    const int letter = input.get();
    if (letter == EOF) return std::nullopt;
    if (header.size() == most_message_bytes) header.erase(0, header.size() / 2);
    header += static_cast<char>(letter);
  }
  const std::size_t found = header.rfind(key);
  if (found == std::string::npos) return "";
  std::size_t size = 0;
  std::from_chars(&header[header.find_first_not_of(' ', found + key.size())], header.data() + header.size(),
                  size);
  std::string message(size <= most_message_bytes ? size : 0, '\0');
  if (!input.read(message.data(), static_cast<std::streamsize>(message.size()))) return std::nullopt;
  return message;
}

suite::Exit serve_editor(const OpenTarget& open) {
  const int input = take_over(STDIN_FILENO, ::open("/dev/null", O_RDONLY | O_CLOEXEC));
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> output(
      fdopen(take_over(STDOUT_FILENO, STDERR_FILENO), "w"), std::fclose);
  if (!output) throw suite::UsageError("cannot write to standard output");
  const auto inbox = std::make_shared<Inbox>();
  std::thread([inbox, input] {
    DescriptorBuffer buffer(input);
    std::istream stream(&buffer);
    inbox->fill_from(stream);
  }).detach();
  const auto send = [&](const std::string& message) {
    fmt::print(output.get(), "Content-Length: {}\r\n\r\n{}", message.size(), message);
    std::fflush(output.get());
  };
  Adapter adapter(open, send, [&] { return inbox->holds_an_interruption(); });
  for (std::optional<std::string> message; (message = inbox->take()) && adapter.handle(*message);) {
  }
  return suite::Exit::success;
}

}  // namespace ptxemu::debug
