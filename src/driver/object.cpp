#include "driver/object.hpp"

#include <unordered_set>

namespace ptxemu::driver {
namespace {

std::unordered_set<const void*>& live_objects() {
  static auto& objects = *new std::unordered_set<const void*>;
  return objects;
}

}  // namespace

Object::Object() { live_objects().insert(this); }

Object::~Object() {
  destroy_children();
  live_objects().erase(this);
}

// One at a time, since a child's destructor may destroy another.
void Object::destroy_children() {
  while (!children_.empty()) children_.extract(children_.begin());
}

Object* Object::at(const void* handle) {
  return live_objects().contains(handle) ? static_cast<Object*>(const_cast<void*>(handle)) : nullptr;
}

}  // namespace ptxemu::driver
