// Where the host has done something, for findings.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace ptxemu {

// Gives such a place in words. It is called only for a finding, which may come much later.
using Origin = std::function<std::string()>;

// Such a place, from its words or from what gives them. It is cheap to copy.
class HostSite {
 public:
  HostSite() = default;
  HostSite(const char* words) : HostSite(std::string(words)) {}
  HostSite(std::string words) {
    if (!words.empty()) origin_ = std::make_shared<const Origin>([kept = std::move(words)] { return kept; });
  }
  HostSite(Origin origin) : origin_(origin ? std::make_shared<const Origin>(std::move(origin)) : nullptr) {}

  bool is_known() const { return origin_ != nullptr; }
  std::string text() const { return is_known() ? (*origin_)() : std::string(); }

 private:
  std::shared_ptr<const Origin> origin_;
};

}  // namespace ptxemu
