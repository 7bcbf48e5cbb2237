// A builtin needs operands whose types are known, and some have a tag instead (type_tags.h).
//
// A whole function first speculates that such an operand has its widest type. Otherwise the call is
// split: it is begun again in a branch for each type, after the operands that it had come to.
#pragma once

#include <list>

#include "front/eval/frame.h"
#include "front/eval/operands.h"

namespace gk::front {

// A call of a builtin from the user's code, while it is being lowered.
struct BuiltinCall {
  const Frame* frame;
  std::size_t older_operands;  // How many evaluated operands there were as it began.
  bool ignores_types = false;
  bool is_short = false;          // On scalars its code is, so a copy costs little.
  bool reads_empty_list = false;  // To it, `list()` is an empty vector.
  bool sees_null = false;         // It needs to know whether a vector is NULL.
  bool takes_unions = true;       // It only passes them on (unions.h).
  std::map<ir::Value, std::size_t> known_forms{};  // Of unions, in this branch of a split.
  bool keeps_visibility = false;                   // A method has served in its place.
  std::vector<SEXP> evaluated{};                   // Its operands so far, in order.
  std::vector<ClassSet> operand_classes{};         // Likewise, if any input has a class.
  std::map<ir::Value, RType> known_types{};        // By tag, in this branch of a split.
  std::map<std::string, int> warning_sites{};      // R warns once, however many elements there are.
};

class TypeSplitting : public Part {
 public:
  using Part::Part;

  Value call_builtin(const Callable& callee, SEXP call, const Code& code);
  // Lowers the code once for each type that it needs to know, of the values that exist already.
  Value by_type(SEXP call, const Code& code);
  // The value in the type that R would have.
  Value resolve_type(Value value);
  // The form that a union has in this branch of the call, which is split if need be.
  static Value form_in(const BuiltinCall& call, const Value& value);
  // For an assignment to a field, which NULL removes. The value is then surely NULL, or surely not.
  Value null_or_not(Value value);
  // Whether the vector is not NULL; nothing if that is certain, or if the call does not care.
  ir::Value existence(const Value& value) const;

  // Null while the user's own code is being lowered.
  BuiltinCall* active_call() const { return builtin_; }
  // Hides the active call, if `hides`, until the end of the scope.
  Scoped<BuiltinCall*> hide_call(bool hides) { return {builtin_, hides ? nullptr : builtin_}; }
  // How many calls of builtins the user's code has made.
  int call_count() const { return builtin_calls_; }
  void count_call() { ++builtin_calls_; }

 private:
  struct Attempt;

  void resolve_existence(Value& value);
  Value split_by_type(SEXP call, const Code& code);
  Value split(const std::vector<Operand>& operands, const Code& code);
  void offer(std::list<EvaluatedOperand>& ready, const Operand& operand);
  void require_older(const Attempt& attempt, ir::Value tag) const;
  Value split_by_form(const Attempt& attempt, const Opaque& value,
                      const std::vector<Operand>& operands, const Code& code);
  Value branch_on_type(const Attempt& attempt, const TypeTag& tag,
                       const std::vector<Operand>& operands, const Code& code);

  BuiltinCall* builtin_ = nullptr;
  std::map<std::pair<const Frame*, SEXP>, std::vector<SEXP>> early_operands_;  // By call.
  int builtin_calls_ = 0;
};

}  // namespace gk::front
