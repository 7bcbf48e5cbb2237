// A call of one of the compiler's functions, with the values of those arguments that have been
// evaluated in order to choose its form.
#pragma once

#include <sstream>

#include "front/eval/lowering.h"
#include "front/values/type_tags.h"

namespace gk::front {

using Values = std::vector<Value>;

class EvaluatedCall {
 public:
  EvaluatedCall(Lowering& cx, const Callable& callee, SEXP call,
                const std::vector<Argument>& arguments)
      : cx_(cx), callee_(callee), name_(callee.built_in), call_(call), arguments_(arguments) {}

 protected:
  void evaluate(std::size_t k);
  void evaluate_all();
  void resolve_types();
  static bool can_promote(const Promotion& promotion, const Values& operands);
  // Works on the operands as they are held, and tags the result.
  Value promoted(const Promotion& promotion, const Values& operands, const Lowering::Code& code);
  std::string record_kind(const Value& value) const;
  // As R finds a method by the class of one of the first arguments.
  std::optional<Value> by_record(std::size_t reach = 2);
  Value call_scalar_form(const Values& values);
  Value in_prelude(const std::string& name);
  // The prelude's function is given the callee, and then the arguments.
  Value through(const std::string& name);
  std::vector<std::string> names() const;
  std::string formal_of(std::size_t position) const;
  Value as_written() { return call_scalar_form(values_); }

  Lowering& cx_;
  const Callable& callee_;
  const std::string& name_;
  SEXP call_;
  const std::vector<Argument>& arguments_;
  Values values_;
};

bool is_elementwise(const std::string& name);
Value call_elementwise(Lowering& cx, const Callable& callee, SEXP call,
                       const std::vector<Argument>& arguments);
// `[` and `[[`, and assignment by them.
Value call_subscript(Lowering& cx, const Callable& callee, SEXP call,
                     const std::vector<Argument>& arguments);

inline bool converts_strings(const std::string& name) {
  return name == "as.numeric" || name == "as.double" || name == "as.integer";
}

// Whether it is neither a vector nor a number with a name.
bool is_plain(const Value& value);

// Enters each of the names, which are separated by spaces.
template <class Entry>
void add_names(std::map<std::string, Entry>& table, const std::string& names, Entry value) {
  std::istringstream words(names);
  for (std::string name; words >> name;) table.emplace(name, value);
}

}  // namespace gk::front
