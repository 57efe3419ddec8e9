// What stands behind a handle. Objects form a tree, so that destroying a context destroys all that
// was made in it, and each is registered, so that a stale or wild handle is refused and not followed.
#pragma once

#include <memory>
#include <unordered_map>
#include <utility>

#include "driver/abi/calls.hpp"
#include "driver/core/handles.hpp"

namespace ptxemu::driver {

class Object {
 public:
  Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  static void* operator new(std::size_t bytes) { return allocate_handle(bytes); }
  static void operator delete(void* object) { free_handle(object); }

  // A new object, which lives until it is destroyed or this one is.
  template <class T, class... Arguments>
  T* make(Arguments&&... arguments) {
    static_assert(sizeof(T) <= most_object_bytes);
    auto child = std::make_unique<T>(std::forward<Arguments>(arguments)...);
    T* handle = child.get();
    handle->owner_ = this;
    children_.emplace(handle, std::move(child));
    return handle;
  }

  Object* owner() const { return owner_; }
  void destroy() { owner_->children_.extract(this); }
  void destroy_children();
  void for_each_child(const auto& visit) const {
    for (const auto& child : children_) visit(*child.first);
  }
  // The caller then owns it.
  Object* release_from_owner() {
    return std::exchange(owner_, nullptr)->children_.extract(this).mapped().release();
  }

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

[[noreturn]] void refuse_handle(const void* handle, const char* noun, Status status);

template <class T>
T& checked(T* handle, Status otherwise = status::invalid_handle) {
  if (!find_object<T>(handle)) refuse_handle(handle, T::noun, otherwise);
  return *handle;
}

}  // namespace ptxemu::driver
