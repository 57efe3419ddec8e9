// What stands behind a handle. Objects form a tree, so that destroying a context destroys all that
// was made in it, and each is registered, so that a stale or wild handle is refused and not followed.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "driver/abi.hpp"

namespace ptxemu::driver {

// What ends a call that has nothing to say but its status.
struct Failure {
  Status status;
};

// Ends the call with a status. A `why` is printed; leave it out where programs probe.
[[noreturn]] void fail(Status status, const std::string& why = {});

inline void require(bool condition, Status status = Status::invalid_value) {
  if (!condition) fail(status);
}

// Where a call puts an answer. The caller must have given a place.
template <class T>
T& out(T* place) {
  require(place != nullptr);
  return *place;
}

// What a call is given by pointer.
template <class T>
const T& in(const T* given) {
  return out(given);
}

// An answer that the caller may do without.
template <class T>
void give(T* place, std::type_identity_t<T> value) {
  if (place) *place = value;
}

class Object {
 public:
  Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  // A new object, which lives until it is destroyed or this one is.
  template <class T, class... Arguments>
  T* make(Arguments&&... arguments) {
    auto child = std::make_unique<T>(std::forward<Arguments>(arguments)...);
    T* handle = child.get();
    handle->owner_ = this;
    children_.emplace(handle, std::move(child));
    return handle;
  }

  Object* owner() const { return owner_; }
  void destroy() { owner_->children_.extract(this); }
  void destroy_children();

  // Null unless a live object lies at that address.
  static Object* at(const void* handle);

 private:
  Object* owner_ = nullptr;
  std::unordered_map<Object*, std::unique_ptr<Object>> children_;
};

// Null unless the handle is that of a live T.
template <class T>
T* find_object(const void* handle) {
  return dynamic_cast<T*>(Object::at(handle));
}

// Answers a call that asks for a list: its length if there is no place for it, else as much as fits.
template <class T>
void give_list(const std::vector<T>& items, T* place, std::size_t* room) {
  if (place) {
    std::fill_n(place, out(room), T{});
    std::copy_n(items.begin(), std::min(items.size(), *room), place);
  }
  out(room) = place ? std::min(items.size(), *room) : items.size();
}

template <class T>
T& checked(T* handle, Status otherwise = status::invalid_handle) {
  require(find_object<T>(handle) != nullptr, otherwise);
  return *handle;
}

}  // namespace ptxemu::driver
