#include "validate/on_demand.hpp"

#include <algorithm>
#include <functional>

#include "validate/unit/analysis.hpp"

namespace ptxemu::validate {
namespace {

// To pass over text still takes the time that this part of it would take to read.
constexpr std::size_t passing_is_quicker_by = 64;

bool is_kernel(const syntax::Inside& inside) { return !inside.kernel.empty(); }

}  // namespace

std::unique_ptr<OnDemand> OnDemand::of(std::string& text, const std::string& name, const Gpu& gpu,
                                       const Driver& driver) {
  auto shared = std::make_shared<std::string>(std::move(text));
  auto insides = syntax::find_insides(*shared).value_or(std::vector<syntax::Inside>());
  std::size_t bytes = 0;
  for (const syntax::Inside& inside : insides) bytes += inside.text.size();
  if (std::ranges::count_if(insides, is_kernel) < 2 || bytes < shared->size() / 2) {
    text = std::move(*shared);
    return nullptr;
  }
  std::unique_ptr<OnDemand> made(new OnDemand(name, gpu, driver));
  made->text_ = std::move(shared);
  made->insides_ = std::move(insides);
  made->bytes_in_insides_ = bytes;
  return made;
}

template <class Test>
Module OnDemand::read_without(Test is_omitted) {
  std::vector<std::string_view> omitted;
  for (const syntax::Inside& inside : insides_) {
    if (is_omitted(inside)) omitted.push_back(inside.text);
  }
  return accepted(analyse_without(text_, name_, {omitted, &strings_}), gpu_, driver_);
}

Module OnDemand::bare() {
  const std::lock_guard lock(mutex_);
  return read_without(is_kernel);
}

const Module& OnDemand::with_body_of(const std::string& kernel) {
  const std::lock_guard lock(mutex_);
  if (const auto known = with_body_.find(kernel); known != with_body_.end()) return known->second;
  // So all readings together take at most about twice as long as one of the whole.
  const std::size_t repeated = text_->size() - bytes_in_insides_ + text_->size() / passing_is_quicker_by;
  if (whole_ || with_body_.size() * repeated > text_->size()) return whole_while_locked();
  const auto is_another = [&](const syntax::Inside& inside) { return inside.kernel != kernel; };
  return with_body_.emplace(kernel, read_without(is_another)).first->second;
}

const Module& OnDemand::whole() {
  const std::lock_guard lock(mutex_);
  return whole_while_locked();
}

const Module& OnDemand::whole_while_locked() {
  if (!whole_) whole_ = read_without(std::not_fn(is_kernel));
  return *whole_;
}

}  // namespace ptxemu::validate
