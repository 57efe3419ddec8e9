// What processes share lies in a file that has no path. Another process of the same user opens it through
// /proc, for as long as its maker has it open. So nothing is ever left behind.
#pragma once

#include <memory>

#include "driver/abi/abi.hpp"

namespace ptxemu::driver {

class SharedFile {
 public:
  enum class Kind : unsigned { memory = 1, pooled_memory, pool, event };
  using Token = std::array<std::uint64_t, 2>;

  // The file's own name says all of this, so a handle that has been changed opens nothing.
  struct Label {
    bool operator==(const Label&) const = default;

    Kind kind{};
    unsigned card = 0;
    Token token{};
    Token pool{};  // The token of its pool, if it is of one.
  };

  // A new one, of zeros.
  static std::shared_ptr<SharedFile> make(Kind kind, unsigned card, std::size_t bytes, Token pool = {});
  // These give null unless it is a file of that kind.
  static std::shared_ptr<SharedFile> open(Kind kind, const SharedName& name);
  static std::shared_ptr<SharedFile> duplicate(Kind kind, int descriptor);

  explicit SharedFile(int descriptor);
  ~SharedFile();
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  int descriptor() const { return descriptor_; }
  const Label& label() const { return label_; }
  std::size_t bytes() const;
  // Good for as long as this object lives.
  SharedName name() const;
  static bool is_of_this_process(const SharedName& name);

 private:
  int descriptor_;
  Label label_;
};

}  // namespace ptxemu::driver
