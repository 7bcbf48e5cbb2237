#include "front/eval/unions.h"

#include "front/eval/lowering.h"

namespace gk::front {

Value branch_on_form(Lowering& cx, const Opaque& value,
                     const std::function<Value(std::size_t)>& code) {
  std::exception_ptr refusal;
  bool has_code = false;
  const auto arm = [&](std::size_t k) -> Value {
    const Checkpoint start = cx.flow.checkpoint();
    const bool is_null = value.forms[k].as<Null>() != nullptr;
    const bool had_code = std::exchange(has_code, has_code || !is_null);
    try {
      return code(k);
    } catch (const UserError& error) {
      if (cx.has_met_limit || (cx.inferred.forbids_side_exits && !is_null)) throw;
      has_code = had_code;
      if (!refusal || !is_null) refusal = std::current_exception();
      cx.flow.go_back(start);
      cx.exits.leave_for(error, !is_null);
    }
  };
  const std::function<Value(std::size_t)> from = [&](std::size_t k) {
    if (k + 1 == value.forms.size()) return arm(k);
    const Scoped exact(cx.frame->keeps_types, true);
    return cx.flow.branch(
        cx.b.equal(value.which, cx.b.like(value.which, static_cast<std::int64_t>(k))),
        [&] { return arm(k); }, [&] { return from(k + 1); });
  };
  try {
    Value result = from(0);
    if (has_code || !refusal) return result;
  } catch (const Unreachable&) {
    if (has_code || !refusal) throw;
  }
  std::rethrow_exception(refusal);
}

Value with_each_form(Lowering& cx, const Value& value,
                     const std::function<Value(const Value&)>& code) {
  if (!is_union(value)) return code(value);
  const Opaque& choices = *value.as<Opaque>();
  return branch_on_form(cx, choices, [&](std::size_t k) { return code(choices.forms[k]); });
}

Callable union_callee(const Value& value, const std::string& name) {
  Callable callee;
  callee.choices = std::make_shared<const Value>(value);
  callee.name = name;
  return callee;
}

}  // namespace gk::front
