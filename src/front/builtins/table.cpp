#include "front/builtins/families.h"

namespace gk::front {
namespace {

const std::map<std::string, Handler>& table() {
  static const auto handlers = [] {
    std::map<std::string, Handler> by_name;
    for (const auto family :
         {arithmetic_handlers,  array_handlers,     assignment_handlers, atomic_handlers,
          coercion_handlers,    complex_handlers,   condition_handlers,  control_handlers,
          cooperation_handlers, logic_handlers,     matching_handlers,   math_handlers,
          prelude_handlers,     random_handlers,    sequence_handlers,   shape_handlers,
          subscript_handlers,   summary_handlers,   thread_handlers,     vector_handlers,
          for_all_handlers,     graph_handlers,     lock_handlers,       worklist_handlers,
          claim_handlers,       operation_handlers, structure_handlers,  text_handlers,
          record_handlers,      type_tag_handlers}) {
      for (const Handler& handler : family()) by_name.emplace(handler.name, handler);
    }
    return by_name;
  }();
  return handlers;
}

}  // namespace

const Handler* find_handler(const std::string& name) {
  const auto found = table().find(name);
  return found == table().end() ? nullptr : &found->second;
}

std::vector<std::string> handler_names() {
  std::vector<std::string> names;
  for (const auto& [name, handler] : table()) {
    if (handler.use != Handler::Use::Prelude) names.push_back(name);
  }
  return names;
}

}  // namespace gk::front
