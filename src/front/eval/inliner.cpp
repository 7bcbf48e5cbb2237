#include "front/eval/lowering.h"
#include "front/reads.h"

namespace gk::front {
namespace {

[[gnu::noinline]] Value clone_call(Lowering& cx, const Summary& summary,
                                   const std::vector<Argument>& arguments) {
  const ir::Value offset = cx.number(arguments.at(0).expression).number;
  return cx.summaries.clone(summary, cx.b.convert(offset, ir::Type::Int64));
}

[[gnu::noinline]] Value call_union(Lowering& cx, const Callable& callee, SEXP call,
                                   const std::vector<Argument>& arguments) {
  return with_each_form(cx, *callee.choices, [&](const Value& form) {
    if (form.as<Callable>() == nullptr)
      cx.errors.refuse("Cannot call " + quoted(callee.name) + ", which is " + describe(form) + ".");
    return cx.calls.call(*form.as<Callable>(), call, arguments);
  });
}

// Most functions of the prelude leave by `if (constant) return(value)`, and an exception for each
// would take a fifth of the time of lowering. Gives whether the code has returned in that way.
bool evaluate_until_return(Lowering& cx, SEXP code, Value& last) {
  if (r::is_call_to(code, "{")) {
    for (SEXP rest = CDR(code); rest != R_NilValue; rest = CDR(rest)) {
      if (evaluate_until_return(cx, CAR(rest), last)) return true;
    }
    return false;
  }
  if (!r::is_call_to(code, "if")) {
    const bool returns = r::is_call_to(code, "return");
    last = cx.evaluate(returns ? CADR(code) : code);
    return returns;
  }
  const ir::Value test = cx.condition(CADR(code));
  // A missing `else` reads as NULL.
  if (cx.f.is_constant(test))
    return evaluate_until_return(cx, cx.f.equals(test, 1) ? CADDR(code) : CADDDR(code), last);
  last = cx.flow.branch(
      test, [&] { return cx.evaluate(CADDR(code)); }, [&] { return cx.evaluate(CADDDR(code)); });
  return false;
}

// The `...` of a function that R has called, and whose frame the compiled code captures.
std::vector<Argument> captured_dots(Lowering& cx) {
  const AccessPath source = cx.scopes.outer_source(R_DotsSymbol, false);
  SEXP given = cx.inputs.peek(source);
  if (given == nullptr) cx.errors.refuse("`...` is used in a function that does not have it.");
  std::vector<Argument> dots;
  for (const std::string& name : cx.inputs.names_of({source, cx.keep(given)}))
    dots.push_back({name, r::symbol(".." + std::to_string(dots.size() + 1))});
  return dots;
}

// Refuses what the builtin's row rules out.
[[gnu::noinline]] void check_use(Lowering& cx, const Callable& callee, SEXP call,
                                 const std::vector<Argument>& arguments) {
  if (callee.builtin->has(kNeedsAttributes) && !cx.is_whole_function() && !cx.frame->in_prelude) {
    cx.errors.refuse(quoted(callee.name + "()") +
                         " is not supported in a kernel, which sees no names or classes.",
                     "Do this beforehand, in R, or use `gpuFunction()`.");
  }
  for (const std::string& formal : callee.builtin->refused) {
    SEXP given = Call(cx, call, callee, arguments).given(formal);
    if (given != nullptr && !cx.calls.is_left_out(given))
      cx.errors.refuse("The argument " + quoted(formal) + " is not supported here.",
                       "Leave it out, or do this beforehand, in R.");
  }
}

}  // namespace

std::vector<Argument> Inliner::arguments_of(SEXP call) {
  std::vector<Argument> arguments;
  for (SEXP cell = CDR(call); cell != R_NilValue; cell = CDR(cell)) {
    if (CAR(cell) != R_DotsSymbol) {
      arguments.push_back({TAG(cell) == R_NilValue ? "" : r::text(TAG(cell)), CAR(cell)});
      continue;
    }
    const Frame* holder = cx.scopes.owner(cx.frame, R_DotsSymbol);
    const std::vector<Argument> dots = holder != nullptr ? holder->dots : captured_dots(cx);
    arguments.insert(arguments.end(), dots.begin(), dots.end());
  }
  return arguments;
}

Value Inliner::call(const Callable& callee, SEXP call, const std::vector<Argument>& arguments) {
  const Builtin* builtin = callee.builtin;
  if (callee.choices) return call_union(cx, callee, call, arguments);
  if (builtin == nullptr) return call_directly(callee, call, arguments);
  const Code own_code = [&] {
    check_use(cx, callee, call, arguments);
    return builtin->dispatcher != nullptr ? builtin->dispatcher(cx, callee, call, arguments)
                                          : call_directly(callee, call, arguments);
  };
  const Code with_methods = [&] { return cx.s3.call(callee, call, arguments, own_code); };
  const Code& code = cx.inferred.classes.empty() ? own_code : with_methods;
  if (!callee.is_public) return code();
  const int draws = cx.r_draws.count();
  Value value = cx.types.call_builtin(callee, call, code);
  if (cx.r_draws.count() != draws) cx.r_draws.check_order(callee, call, arguments, draws);
  return value;
}

Value Inliner::call_values(const Callable& callee, SEXP call, const std::vector<Value>& values,
                           const std::vector<std::string>& names) {
  if (callee.rewriter != nullptr)
    cx.errors.refuse("A handler that is written in R must be called by its name.");
  std::deque<EvaluatedOperand> operands;
  std::vector<Argument> arguments;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const bool is_missing = is_record(values[k], RecordKind::Missing);
    arguments.push_back({names[k], is_missing ? R_MissingArg : placeholder(k)});
    operands.emplace_back(cx, placeholder(k), values[k]);
  }
  return this->call(callee, call, arguments);
}

Value Inliner::call_prelude(const std::string& name, const std::string& called, SEXP call,
                            const std::vector<Value>& values) {
  return call_values(cx.names.prelude_function(name, called), call, values,
                     std::vector<std::string>(values.size()));
}

SEXP Inliner::copy_of(SEXP call, int number) {
  SEXP& copy = copies_[{call, number}];
  if (copy == nullptr) copy = cx.keep(Rf_lcons(CAR(call), CDR(call)));
  return copy;
}

Value Inliner::call_directly(const Callable& callee, SEXP call,
                             const std::vector<Argument>& arguments) {
  if (has_handler(callee)) return callee.builtin->handler(cx, Call(cx, call, callee, arguments));
  if (callee.summary && cx.summaries.can_clone(*callee.summary))
    return clone_call(cx, *callee.summary, arguments);
  if (callee.external != nullptr) return call_external(callee, arguments);
  if (callee.rewriter == nullptr) return inline_call(callee, call, arguments);
  ReadLog::add_unrepeatable();  // The user's handler may read anything.
  SEXP& code = rewritten_[{callee.rewriter, call}];
  if (code == nullptr) code = cx.keep(r::call_with(callee.rewriter, call));
  const Scoped rewriting(rewriting_, rewriting_ != nullptr ? rewriting_ : call);
  return cx.evaluate(code);
}

Frame& Inliner::enter(const Callable& callee, SEXP call) {
  for (const Frame* active = cx.frame; active != nullptr; active = active->caller) {
    // The prelude meets itself again wherever one `sapply()` is within another.
    if (!active->in_prelude && active->call == call &&
        active->callee.closure.body == callee.closure.body) {
      cx.errors.refuse(quoted(callee.name + "()") +
                           " calls itself, and recursion is not supported " + cx.setting() + ".",
                       "Write it as a loop.");
    }
  }
  Frame& entered = frames_[{cx.frame, call, callee.closure.body}];
  if (entered.has_escaped) cx.scopes.retire_closures(entered);
  entered.callee = callee;
  entered.call = call;
  entered.caller = cx.frame;
  if (callee.definition != nullptr) {
    entered.options = &options_.try_emplace(callee.definition, callee.definition).first->second;
  } else {
    entered.options = (callee.frame != nullptr ? callee.frame : cx.frame)->options;
  }
  entered.absent.clear();
  entered.assigned.clear();
  entered.dots.clear();
  entered.in_prelude = callee.frame != nullptr ? callee.frame->in_prelude
                                               : callee.closure.environment == cx.names.prelude();
  entered.keeps_types = !entered.in_prelude;
  const bool from_prelude = cx.frame != nullptr && cx.frame->in_prelude;
  entered.branches_at_entry = from_prelude ? cx.frame->branches_at_entry : cx.flow.branches();
  entered.is_called_in_loop = cx.frame != nullptr && cx.flow.is_in_user_loop();
  cx.scopes.forget_all(entered);
  return entered;
}

Value Inliner::inline_call(const Callable& callee, SEXP call,
                           const std::vector<Argument>& arguments) {
  const Call matched(cx, call, callee, arguments);
  const std::vector<std::string>& names = matched.formals();
  SEXP types = callee.definition != nullptr ? r::element(callee.definition, "types") : R_NilValue;
  Frame& inner = enter(callee, call);
  inner.given = arguments;
  if (callee.dispatch)
    cx.scopes.set(inner, Rf_install(".Generic"), Text{callee.dispatch->generics[0]});

  R_xlen_t position = 0;
  for (SEXP formal = callee.closure.formals; formal != R_NilValue;
       formal = CDR(formal), ++position) {
    if (TAG(formal) == R_DotsSymbol) {
      cx.scopes.set(inner, R_DotsSymbol, Opaque{"the `...` argument"});
      for (const Argument& argument : matched.dots()) {
        SEXP symbol = r::symbol(".." + std::to_string(inner.dots.size() + 1));
        inner.dots.push_back({argument.name, symbol});
        bind_argument(inner, symbol, argument.expression);
      }
      continue;
    }
    SEXP given = matched.given(names[position]);
    const auto type =
        types != R_NilValue ? declared_type(VECTOR_ELT(types, position)) : std::nullopt;
    if (given == nullptr || is_left_out(given)) inner.absent.insert(TAG(formal));
    if (given == nullptr) {
      cx.scopes.bind(inner, TAG(formal), {CAR(formal), &inner, cx.errors.location});
    } else if (type) {
      cx.scopes.set(inner, TAG(formal),
                    as_declared(cx.lower(given), *type, quoted(names[position]), given));
    } else {
      bind_argument(inner, TAG(formal), given);
    }
  }
  return run_body(inner);
}

void Inliner::bind_argument(Frame& inner, SEXP symbol, SEXP given) {
  if (given == R_MissingArg && inner.in_prelude)
    return cx.scopes.set(inner, symbol, Record{RecordKind::Missing, {}});
  if (const auto position = cx.operands.find(given)) {
    // The prelude settles the type of an operand as it forces it.
    const Value& value = cx.operands.all()[*position].value;
    if (inner.in_prelude && !is_hidden(given) && (value.tag.code || cx.types.existence(value)))
      return cx.scopes.bind(inner, symbol, {given, cx.frame, cx.errors.location});
    return cx.scopes.set(inner, symbol,
                         cx.locals.own_variable(inner, symbol, cx.evaluate(given), true));
  }
  // The prelude passes its rules on from loop to loop, and making a closure has no effect.
  if (inner.in_prelude && cx.frame->in_prelude && r::is_call_to(given, "function"))
    return cx.scopes.set(inner, symbol, cx.evaluate(given));
  // An array that was forced in only one branch would have to be copied where they join.
  Frame* holder = TYPEOF(given) == SYMSXP ? cx.scopes.owner(cx.frame, given) : nullptr;
  const BindingPtr binding = holder != nullptr ? cx.scopes.binding(*holder, given) : nullptr;
  // The prelude's numbers are passed at once, so that no inner loop is the first to use one.
  if (cx.frame->in_prelude && binding && f.equals(binding->is_set, 1) &&
      binding->value->as<Scalar>() != nullptr)
    return cx.scopes.set(inner, symbol, *binding->value);
  // So are a library kernel's arrays: a join would hide whether one is in shared memory.
  if (cx.is_library_kernel() && binding && f.equals(binding->is_set, 1))
    return cx.scopes.set(inner, symbol, *binding->value);
  const auto cannot_change = [&] {
    return inner.in_prelude || (inner.callee.frame == nullptr &&
                                !r::mentions(inner.callee.closure.body, {Rf_install("function")}));
  };
  if (binding && f.equals(binding->is_set, 1) &&
      (is_flat(*binding->value) ||
       (cx.frame->in_prelude && binding->value->as<Callable>() != nullptr)) &&
      !binding->value->tag.code && !cx.types.existence(*binding->value) &&
      binding->value->classes.empty() && cannot_change())
    return cx.scopes.set(inner, symbol, *binding->value);
  cx.scopes.bind(inner, symbol, {given, cx.frame, cx.errors.location});
}

// Whether this is the name of one of the caller's own arguments, which is missing with no default.
bool Inliner::is_left_out(SEXP expression) {
  if (TYPEOF(expression) != SYMSXP || cx.frame->absent.count(expression) == 0) return false;
  const BindingPtr binding = cx.scopes.binding(*cx.frame, expression);
  return binding && !binding->value &&
         (binding->promise->expression == R_MissingArg || binding->promise->frame != cx.frame);
}

Value Inliner::run_body(Frame& callee) {
  const Scoped lending(cx.frame->is_lending, cx.frame != &callee);
  const Scoped inside(cx.frame, &callee);
  const Scoped active = cx.types.hide_call(!callee.in_prelude);
  SEXP definition = callee.callee.definition;
  const Value result = cx.flow.block(
      callee.on_return,
      [&]() -> Value {
        Value last;
        if (callee.in_prelude) {
          evaluate_until_return(cx, callee.callee.closure.body, last);
        } else {
          last = cx.evaluate(callee.callee.closure.body);
        }
        if (cx.is_outermost_frame()) cx.results.return_from_function(last);
        if (definition == nullptr || Rf_asLogical(r::element(definition, "insert_return")) == 1)
          return last;
        if (!declared_type(r::element(definition, "return_type"))) return Null{};
        const std::string message =
            quoted(callee.callee.name + "()") + " ends without a `return()`.";
        if (callee.on_return->arrivals.empty())
          cx.errors.refuse(message, "Add one, or leave `.insertReturn` TRUE.");
        cx.errors.fail({message});
      },
      true);
  if (definition == nullptr) return result;
  const auto type = declared_type(r::element(definition, "return_type"));
  if (!type) return Null{};
  return as_declared(result, *type, "the result of " + quoted(callee.callee.name + "()"),
                     R_NilValue);
}

Value Inliner::as_declared(const Value& value, DeclaredType type, const std::string& what,
                           SEXP code) {
  if (!type.is_pointer) return cx.convert_exactly(cx.scalar(value, code), type.type, what);
  cx.inputs.want_array(value, 1);
  const auto* array = value.as<Array>();
  if (array == nullptr || array->type != type.type) {
    cx.errors.refuse(what + " must be an array of " + info(type.type).noun + " values, not " +
                     describe(value) + ".");
  }
  return value;
}

Value Inliner::call_external(const Callable& callee, const std::vector<Argument>& arguments) {
  const std::size_t count = Rf_length(callee.external) - 1;
  if (arguments.size() != count) {
    cx.errors.refuse(quoted(callee.name + "()") + " takes " + std::to_string(count) +
                     (count == 1 ? " argument." : " arguments."));
  }
  ir::Routine routine{callee.name, std::nullopt, {}};
  ir::Values operands;
  for (std::size_t k = 0; k < count; ++k) {
    const DeclaredType type =
        declared_type(VECTOR_ELT(callee.external, static_cast<R_xlen_t>(k + 1))).value();
    const std::string what =
        "argument " + std::to_string(k + 1) + " of " + quoted(callee.name + "()");
    const Value value =
        as_declared(cx.lower(arguments[k].expression), type, what, arguments[k].expression);
    if (type.type == RType::Complex && !type.is_pointer)
      cx.errors.refuse("An external routine cannot take a complex number.");
    const auto* array = value.as<Array>();
    if (array != nullptr) cx.inputs.will_write(*array, what);
    operands.push_back(array != nullptr ? array->pointer : to_stored(b, *value.as<Scalar>()));
    routine.parameters.push_back(f.type(operands.back()));
  }
  const auto result = declared_type(VECTOR_ELT(callee.external, 0));
  if (result && result->type == RType::Complex)
    cx.errors.refuse("An external routine cannot return a complex number.");
  if (result) routine.result = info(result->type).stored;
  ir::Node& node = b.insert(ir::Op::Call, std::move(operands), routine.result);
  node.attribute = ir::RoutineId{static_cast<int>(f.routines.size())};
  f.routines.push_back(std::move(routine));
  return result ? Value(from_stored(b, result->type, node.result())) : Null{};
}

Frame& Inliner::enter_with(const Callable& callee, SEXP call,
                           const std::vector<Argument>& arguments) {
  const std::vector<std::string> names = formal_names(callee.closure);
  if (std::find(names.begin(), names.end(), "...") != names.end())
    cx.errors.refuse("A kernel cannot have `...` among its arguments.");
  const Call matched(cx, call, callee, arguments);
  Frame& inner = enter(callee, call);
  for (SEXP formal = callee.closure.formals; formal != R_NilValue; formal = CDR(formal)) {
    if (SEXP given = matched.given(r::text(TAG(formal)))) {
      cx.scopes.set(inner, TAG(formal),
                    cx.locals.own_variable(inner, TAG(formal), cx.evaluate(given), true));
    } else {
      inner.absent.insert(TAG(formal));
      cx.scopes.bind(inner, TAG(formal), {CAR(formal), &inner, cx.errors.location});
    }
  }
  return inner;
}

}  // namespace gk::front
