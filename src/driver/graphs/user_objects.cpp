// Things of the program's that live for as long as a graph needs them.

#include <climits>

#include "driver/graphs/graphs.hpp"

namespace ptxemu::driver {

struct UserObject : Object {
  static constexpr const char* noun = "user object";

  HostCall destructor{};
  std::uint64_t of_program = 0, of_graphs = 0;  // References.
};

namespace {

UserObject& counted_object(UserObject* handle, unsigned count) {
  require(count > 0 && count <= INT_MAX);
  return checked(handle, Status::invalid_value);
}

// Nothing waits long for the destructor.
void destroy_if_unused(UserObject& object) {
  if (object.of_program + object.of_graphs != 0) return;
  const HostCall destructor = object.destructor;
  object.destroy();
  OwnThread([destructor]() noexcept { destructor.function(destructor.data); }).has_ended();
}

}  // namespace

Graph::~Graph() { release_all(); }

void Graph::release_all() {
  while (!references.empty()) release(*references.begin()->first, references.begin()->second);
}

void Graph::retain(UserObject& object, unsigned count) {
  references[&object] += count;
  object.of_graphs += count;
}

void Graph::release(UserObject& object, unsigned count) {
  references[&object] -= count;
  if (references[&object] == 0) references.erase(&object);
  object.of_graphs -= count;
  destroy_if_unused(object);
}

PTXEMU_ENTRY Status cuUserObjectCreate(UserObject** object, void* data, void (*destroy)(void*),
                                       unsigned count, unsigned flags) {
  constexpr unsigned unsynchronised = 1;
  return enter([&] {
    require(object && destroy && count > 0 && count <= INT_MAX && flags == unsynchronised);
    *object = state().objects.make<UserObject>();
    (*object)->destructor = {destroy, data};
    (*object)->of_program = count;
  });
}

PTXEMU_ENTRY Status cuUserObjectRetain(UserObject* object, unsigned count) {
  return enter([&] { counted_object(object, count).of_program += count; });
}

PTXEMU_ENTRY Status cuUserObjectRelease(UserObject* object, unsigned count) {
  return enter(Act::free, [&] {
    require(count <= counted_object(object, count).of_program, Status::invalid_value,
            "the program does not hold that many references");
    object->of_program -= count;
    destroy_if_unused(*object);
  });
}

PTXEMU_ENTRY Status cuGraphRetainUserObject(Graph* graph, UserObject* object, unsigned count,
                                            unsigned moves) {
  return enter([&] {
    require(moves <= 1 && moves * count <= counted_object(object, count).of_program);
    graph_of(graph).retain(*object, count);
    if (moves != 0) object->of_program -= count;
  });
}

PTXEMU_ENTRY Status cuGraphReleaseUserObject(Graph* graph, UserObject* object, unsigned count) {
  return enter([&] {
    const auto held = graph_of(graph).references.find(&counted_object(object, count));
    require(held != graph->references.end() && count <= held->second);
    graph->release(*object, count);
  });
}

}  // namespace ptxemu::driver
