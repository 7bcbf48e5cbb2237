// Generic functions, and questions about classes.
#include <algorithm>

#include "front/builtins/families.h"
#include "front/eval/unions.h"

namespace gk::front {
namespace {

void require_own_call(Lowering& cx, const Call& call) {
  if (cx.frame->caller != nullptr && cx.is_whole_function()) return;
  cx.errors.refuse(quoted(call.callee() + "()") + " is supported only in a helper of a function " +
                   "for `gpuFunction()`.");
}

// R hands a method the arguments as they came, whatever has been assigned to them since.
std::vector<Argument> unchanged(Lowering& cx, const Call& call, std::vector<Argument> arguments) {
  for (const Argument& argument : arguments) {
    if (cx.frame->assigned.count(argument.expression) == 0) continue;
    cx.errors.refuse(quoted(call.callee() + "()") + " cannot follow an assignment to " +
                     quoted(r::text(argument.expression)) + ".");
  }
  return arguments;
}

// How the compiled function's own arguments were written is not known. The first goes by position,
// and the others by name.
std::vector<Argument> outermost_arguments(Lowering& cx) {
  std::vector<Argument> arguments;
  for (const std::string& name : formal_names(cx.frame->callee.closure)) {
    if (name == "...") {
      arguments.insert(arguments.end(), cx.frame->dots.begin(), cx.frame->dots.end());
    } else if (cx.frame->absent.count(r::symbol(name)) == 0) {
      arguments.push_back({arguments.empty() ? "" : name, r::symbol(name)});
    }
  }
  return arguments;
}

Value lower_use_method(Lowering& cx, const Call& call) {
  // In a region, R has made the call, and may see methods that the generic cannot.
  if (!cx.is_outermost_frame() || r::element(cx.definition(), "region") != R_NilValue)
    require_own_call(cx, call);
  Frame& frame = *cx.frame;
  SEXP first =
      frame.callee.closure.formals != R_NilValue ? TAG(frame.callee.closure.formals) : nullptr;
  if (first == R_DotsSymbol) first = frame.dots.empty() ? nullptr : frame.dots[0].expression;
  // Whether a method sees the generic's variables depends on the version of R.
  if (first == nullptr || frame.absent.count(first) != 0 || !frame.assigned.empty() ||
      frame.on_return == nullptr)
    cx.errors.refuse("`UseMethod()` needs a first argument, and must come before any assignment.");
  SEXP object = call.given("object") != nullptr ? call["object"] : first;
  Dispatch dispatch = cx.s3.begin(lower_to<Text>(cx, call["generic"]).text());
  const std::vector<Argument> arguments =
      cx.is_outermost_frame() ? outermost_arguments(cx) : bound_arguments(cx, frame);
  const auto call_method = [&](SEXP stand_in) {
    SEXP given = cx.constants.list_of({{constant_object(stand_in)}, {""}});
    dispatch.classes = r::texts(std::get<SEXP>(cx.constants.call_in_r(".class2", given)));
    const Scoped outside = cx.types.hide_call(true);
    return cx.s3.call_next(dispatch, call.code(), arguments);
  };
  const Value whole = cx.evaluate(object);
  Value value = with_each_form(cx, whole, [&](const Value& form) {
    if (is_union(whole) && object == first) cx.scopes.set(frame, first, form);
    return cx.types.by_type(call.code(), [&] {
      return with_stand_in(cx, cx.types.resolve_type(form), true, call_method);
    });
  });
  if (cx.is_outermost_frame()) cx.results.return_from_function(value);
  cx.flow.leave(*frame.on_return, std::move(value));
}

Value lower_next_method(Lowering& cx, const Call& call) {
  const Frame& frame = *cx.frame;
  if (!frame.callee.dispatch || !call.dots().empty()) {
    cx.errors.refuse(
        "`NextMethod()` is supported only in a method that dispatch has reached, and with no new "
        "arguments.");
  }
  return cx.s3.call_next(*frame.callee.dispatch, call.code(),
                         unchanged(cx, call, bound_arguments(cx, frame)));
}

Value lower_nargs(Lowering& cx, const Call& call) {
  require_own_call(cx, call);
  const auto count = static_cast<std::int64_t>(cx.frame->given.size());
  return known(cx.b, RType::Integer, cx.f.integer(ir::Type::Int32, count));
}

// R answers for a stand-in of the first argument. Any others are constants.
template <bool kNeedsClass>
Value lower_question(Lowering& cx, const Call& call) {
  const Value x = cx.lower(call["x"]);
  List arguments{{Null{}}, {""}};
  for (const Argument& argument : call.dots()) {
    arguments.elements.push_back(cx.lower(argument.expression));
    arguments.names.push_back(argument.name);
  }
  return with_stand_in(cx, x, kNeedsClass, [&](SEXP stand_in) {
    arguments.elements[0] = constant_object(stand_in);
    const std::optional<Value> answer = cx.constants.call(*call.builtin(), arguments);
    if (!answer) cx.errors.refuse("The classes must be known as the code is compiled.");
    return *answer;
  });
}

}  // namespace

Builtins generic_builtins() {
  Builtins rows = {
      {"UseMethod", {"generic", "object"}, lower_use_method, kSyntax | kKeepsVisibility},
      {"NextMethod", {"generic", "object", "..."}, lower_next_method, kSyntax | kKeepsVisibility},
      {"nargs", {}, lower_nargs, kNotGeneric},
  };
  constexpr Traits kQuestion = kNeedsAttributes | kNotGeneric;
  rows.push_back({"inherits", {"x", "..."}, lower_question<true>, kQuestion});
  for (const char* name : {"class", "oldClass", "data.class", "is.object", "is.table"})
    rows.push_back({name, {"x", "..."}, lower_question<true>, kQuestion});
  for (const char* name : {"mode", "storage.mode", "is.atomic", "is.recursive", "is.environment",
                           "is.call", "is.name", "is.symbol", "is.language", "is.expression"})
    rows.push_back({name, {"x", "..."}, lower_question<false>, kQuestion});
  return rows;
}

}  // namespace gk::front
