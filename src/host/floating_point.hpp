// The floating-point mode of the calling thread.
#pragma once

#include <cfenv>

namespace ptxemu::host {

// The program that we run in may have set another rounding, flush subnormals or trap exceptions. While one of
// these lives, the thread computes in the default mode. Then the program gets its mode and its flags back.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    fegetmode(&mode_);
    fesetmode(FE_DFL_MODE);
  }
  // To save and restore the whole environment would be a tenth of a small launch.
  ~DefaultFloatingPoint() {
    if (const int raised = std::fetestexcept(FE_ALL_EXCEPT) & ~flags_; raised != 0)
      std::feclearexcept(raised);
    fesetmode(&mode_);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;

 private:
  femode_t mode_{};
  const int flags_ = std::fetestexcept(FE_ALL_EXCEPT);
};

}  // namespace ptxemu::host
