#include "syntax/outline.hpp"

#include <algorithm>
#include <array>

namespace ptxemu::syntax {
namespace {

constexpr std::string_view blanks_between = " \t\r\n";

template <class Test>
constexpr std::array<bool, 256> table_of(Test test) {
  std::array<bool, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) table[byte] = test(static_cast<char>(byte));
  return table;
}

constexpr auto is_mark =
    table_of([](char c) { return std::string_view("{}/\".").find(c) != std::string_view::npos; });
constexpr auto is_in_name = table_of([](char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         c == '%';
});

std::string_view name_at(std::string_view text, std::size_t at) {
  text.remove_prefix(std::min(at, text.size()));
  return {text.begin(), std::ranges::find_if(text, [](unsigned char c) { return !is_in_name[c]; })};
}

class Outliner {
 public:
  explicit Outliner(std::string_view text) : text_(text) {}

  std::optional<std::vector<Inside>> scan() && {
    for (std::size_t at = 0; at < text_.size(); ++at) {
      if (!is_mark[static_cast<unsigned char>(text_[at])]) continue;
      if (text_[at] != '.') {
        at = end_of_mark(at);
      } else if (at == 0 || !is_in_name[static_cast<unsigned char>(text_[at - 1])]) {
        const std::string_view word = name_at(text_, at + 1);
        if (word == "callprototype" || word == "calltargets") return std::nullopt;
        note_directive(word, at + 1 + word.size());
      }
    }
    return std::move(found_);
  }

 private:
  std::size_t last_of(std::string_view end, std::size_t from) const {
    return std::min(text_.find(end, from), text_.size()) + end.size() - 1;
  }

  std::size_t end_of_mark(std::size_t at) {
    const std::string_view two = text_.substr(at, 2);
    if (two == "//" || two == "/*") return last_of(two == "//" ? "\n" : "*/", at + 2);
    if (two[0] == '"') return last_of("\"", at + 1);
    if (two[0] == '{' && depth_++ == 0) start_ = at + 1;
    if (two[0] == '}' && --depth_ == 0 && owner_) {
      found_.push_back({*owner_, text_.substr(start_, at - start_)});
      owner_.reset();
    }
    return at;
  }

  void note_directive(std::string_view word, std::size_t end) {
    if (word == "func" || word == "global" || word == "const" || word == "tex") {
      // Among a kernel's parameters, that is the space that a pointer points into.
      if (depth_ != 0 || !is_after_ptr_) owner_.reset();
    } else if (depth_ == 0 && word == "section") {
      owner_.emplace();
    } else if (depth_ == 0 && word == "entry") {
      owner_ = name_at(text_, text_.find_first_not_of(blanks_between, end));
      if (owner_->empty()) owner_.reset();
    }
    is_after_ptr_ = word == "ptr";
  }

  std::string_view text_;
  std::vector<Inside> found_;
  std::optional<std::string_view> owner_;  // Of the braces that are open or come next, if they count.
  std::size_t start_ = 0;
  int depth_ = 0;
  bool is_after_ptr_ = false;
};

}  // namespace

std::optional<std::vector<Inside>> find_insides(std::string_view text) { return Outliner(text).scan(); }

}  // namespace ptxemu::syntax
