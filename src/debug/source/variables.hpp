// The variables of the source, in a module that was built with -G.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "debug/source/dwarf.hpp"
#include "debug/values/type.hpp"
#include "ptxemu/debug.hpp"

namespace ptxemu::debug {

// One call that a thread has open. 0 is the innermost.
struct Frame {
  ThreadId thread;
  std::size_t number = 0;
};

// Members throw UsageError if the module's DWARF is malformed.
class SourceVariables {
 public:
  enum class Kind { local, parameter };

  SourceVariables(std::string_view ptx, const Debugger& debugger, Types& types)
      : ptx_(ptx), debugger_(debugger), types_(types) {}

  bool exist() const { return exist_; }
  // Of the function, or of the one that was inlined there. Those of the innermost block come first.
  std::vector<NamedValue> list(Frame frame, Kind kind);
  std::optional<Value> find(Frame frame, std::string_view name);

 private:
  // The entries around a frame's instruction, innermost first and up to its unit.
  struct Scopes {
    const dwarf::Info* info = nullptr;
    std::uint64_t address = 0;
    std::vector<const dwarf::Entry*> entries{};
  };

  const Scopes& scopes_of(Frame frame);
  const Type& type_of(const dwarf::Info& info, const dwarf::Entry& user, int depth = 0);
  const Type& make_type(const dwarf::Info& info, const dwarf::Entry& entry, int depth);
  const Type& make_structure(const dwarf::Info& info, const dwarf::Entry& entry, int depth);
  Value value_of(const Scopes& scopes, const dwarf::Entry& variable, Frame frame);
  std::optional<Value> locate(const dwarf::Info& info, std::string_view expression,
                              std::uint64_t address_class, const Type& type, Frame frame) const;

  std::string_view ptx_;
  const Debugger& debugger_;
  Types& types_;
  const bool exist_ = ptx_.find(".debug_info") != std::string_view::npos;
  std::map<std::size_t, dwarf::Info> infos_;  // By where each text begins.
  std::map<std::uint32_t, Scopes> scopes_;    // By statement.
  std::map<const dwarf::Entry*, const Type*> known_types_;
  const Type& void_ = types_.add({.name = "void"});
};

}  // namespace ptxemu::debug
