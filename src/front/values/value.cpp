#include "front/values/value.h"

namespace gk::front {
namespace {

std::string with_article(RType type, const char* kind) {
  return (type == RType::Integer ? "an " : "a ") + std::string(ir::info(type).noun) + kind;
}

struct Describer {
  std::string operator()(const Null& /*null*/) const { return "NULL"; }
  std::string operator()(const Scalar& scalar) const { return with_article(scalar.type, " value"); }
  std::string operator()(const OptionalScalar& optional) const {
    return (*this)(optional.scalar) + " or NULL";
  }
  std::string operator()(const Vector& vector) const {
    return with_article(vector.elements.front().type, " vector of length ") +
           std::to_string(vector.elements.size());
  }
  std::string operator()(const Array& array) const {
    const std::size_t rank = array.extents.size();
    return with_article(array.type, rank == 0 ? " vector" : rank == 2 ? " matrix" : " array");
  }
  std::string operator()(const Sequence& sequence) const {
    return with_article(sequence.type, " vector");
  }
  std::string operator()(const List& /*list*/) const { return "a list"; }
  std::string operator()(const Record& record) const {
    const std::string what = info(record.kind).description;
    return record.kind == RecordKind::Classed
               ? what + ' ' + record.fields.elements[1].as<Text>()->text()
               : what;
  }
  std::string operator()(const ExternalList& list) const { return r::describe(list.object); }
  std::string operator()(const Text& /*text*/) const { return "a string"; }
  std::string operator()(const TypeName& /*type*/) const { return "a type"; }
  std::string operator()(const Callable& /*callable*/) const { return "a function"; }
  std::string operator()(const Opaque& unusable) const { return unusable.what; }
};

}  // namespace

bool holds_function(const Value& value) {
  bool found = false;
  for_each_leaf(value, [&](const Value& leaf) { found = found || leaf.as<Callable>() != nullptr; });
  return found;
}

bool holds_local_array(const Value& value) {
  bool found = false;
  for_each_leaf(value, [&](const Value& leaf) {
    found = found || (leaf.as<Array>() != nullptr && leaf.as<Array>()->is_local());
  });
  return found;
}

std::string conversion_hint(const Value& value) {
  if (value.parts() == nullptr && value.as<ExternalList>() == nullptr) return "";
  if (is_record(value, RecordKind::Classed))
    return "Its class gives it a meaning of its own. Use `as.numeric()` first.";
  if (is_record(value, RecordKind::Factor))
    return "Use `as.integer()` for its codes, or `as.character()` for its labels.";
  return "Take an element with `$` or `[[`, or use `unlist()` or `as.matrix()`.";
}

std::string describe(const Value& value) {
  return std::visit(Describer{}, static_cast<const Value::variant&>(value));
}

}  // namespace gk::front
