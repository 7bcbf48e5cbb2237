// What a call refers to, and the inlining of R functions.
#include "front/builtins/broadcast.h"

namespace gk::front {
namespace {

// The namespace of a function of R's own or of ours, which a handler must stand for; else null.
SEXP home_of(SEXP function) {
  if (TYPEOF(function) != CLOSXP) return R_BaseNamespace;
  SEXP environment = r::closure(function).environment;
  if (R_IsNamespaceEnv(environment) == FALSE) return nullptr;
  if (environment == r::own_namespace()) return environment;
  static const std::set<std::string> homes = {"base",     "stats",     "utils", "methods",
                                              "graphics", "grDevices", "tools", "parallel"};
  return homes.count(r::text(R_NamespaceEnvSpec(environment))) != 0 ? environment : nullptr;
}

// What its home calls a function that the code calls `name`. Serialising a function, or cloning a
// namespace, makes a copy; several of ours have the same code, so a copy must match only one.
template <class Table>
std::optional<std::string> name_in(SEXP home, SEXP function, const std::string& name,
                                   const Table& handlers) {
  constexpr int kWithEnvironments = 16;
  const auto original = [&](const std::string& key) {
    return r::lookup_here(home, r::symbol(key));
  };
  if (original(name) == function) return name;
  std::vector<std::string> alike;
  for (const auto& [other, entry] : handlers) {
    SEXP candidate = original(other);
    if (candidate == function) return other;
    if (candidate != nullptr && R_compute_identical(candidate, function, kWithEnvironments))
      alike.push_back(other);
  }
  if (std::find(alike.begin(), alike.end(), name) != alike.end()) return name;
  return alike.size() == 1 ? std::optional(alike[0]) : std::nullopt;
}

// The package bit64 masks `:`, `match()` and others, with generics that do the same for plain data.
bool masks_base_for_integer64(SEXP function, const std::string& name) {
  SEXP home = TYPEOF(function) == CLOSXP ? r::closure(function).environment : R_EmptyEnv;
  return R_IsNamespaceEnv(home) != FALSE && r::text(R_NamespaceEnvSpec(home)) == "bit64" &&
         r::lookup_here(home, r::symbol(name)) == function;
}

bool names_handler(SEXP symbol) {
  const Builtin* builtin = find_builtin(r::text(symbol));
  return builtin != nullptr && builtin->handler != nullptr;
}

// Refuses what the builtin's row rules out.
[[gnu::noinline]] void check_use(Lowering& cx, const Callable& callee, SEXP call,
                                 const std::vector<Argument>& arguments) {
  if (callee.builtin->has(kNeedsAttributes) && !cx.is_whole_function() && !cx.frame->in_prelude) {
    cx.refuse(quoted(callee.name + "()") +
                  " is not supported in a kernel, which sees no names or classes.",
              "Do this beforehand, in R, or use `gpuFunction()`.");
  }
  for (const std::string& formal : callee.builtin->refused) {
    SEXP given = Call(cx, call, callee, arguments).given(formal);
    if (given != nullptr && !cx.is_left_out(given))
      cx.refuse("The argument " + quoted(formal) + " is not supported here.",
                "Leave it out, or do this beforehand, in R.");
  }
}

SEXP definition_of(SEXP compiled) { return r::lookup_here(compiled, Rf_install("definition")); }

}  // namespace

Callable Lowering::from_definition(SEXP definition) {
  Callable callee;
  callee.closure = r::closure(r::element(definition, "fun"));
  callee.definition = definition;
  callee.writes_through = true;
  callee.name = r::text(r::element(definition, "name"));
  return callee;
}

std::optional<Callable> Lowering::resolve_builtin(const std::string& name) {
  Callable callee;
  callee.name = name;
  std::string built_in = name;
  if (!frame->in_prelude) {
    const auto entry = options().handlers.find(name);
    if (entry == options().handlers.end()) {
      if (SEXP routine = r::element(options().routines, name); routine != R_NilValue) {
        return from_definition(definition_of(routine));
      }
      callee.external = r::element(options().externals, name);
      return callee.external != R_NilValue ? std::optional(callee) : std::nullopt;
    }
    if (Rf_isFunction(entry->second)) {
      callee.rewriter = entry->second;
      return callee;
    }
    built_in = r::text(entry->second);
  }
  callee.builtin = find_builtin(built_in);
  callee.is_public = !frame->in_prelude;
  if (has_handler(callee)) return callee;
  SEXP function = r::lookup_here(prelude_, r::symbol(built_in));
  if (function == nullptr || TYPEOF(function) != CLOSXP) return std::nullopt;
  callee.closure = r::closure(function);
  return callee;
}

Callable Lowering::callable(SEXP function, const std::string& name) {
  if (Rf_inherits(function, "gpuFunction")) {
    SEXP compiled = r::lookup_here(r::closure(function).environment, Rf_install(".compiled"));
    if (compiled != nullptr) return callable(r::element(definition_of(compiled), "fun"), name);
  }
  if (Rf_inherits(function, "gpukernel_function")) {
    return from_definition(definition_of(function));
  }
  // A package such as Matrix masks R's functions with generics that do the same for plain data.
  if (Rf_inherits(function, "standardGeneric")) {
    SEXP package = Rf_getAttrib(function, Rf_install("package"));
    SEXP generic = Rf_getAttrib(function, Rf_install("generic"));
    if (TYPEOF(package) == STRSXP && TYPEOF(generic) == STRSXP && r::text(package) == "base") {
      if (const std::optional<Callable> known = resolve_builtin(r::text(generic))) return *known;
    }
  }
  // A whole function could not give its result bit64's class.
  if (masks_base_for_integer64(function, name) &&
      !(is_whole_function() && name == "as.integer64")) {
    if (const std::optional<Callable> known = resolve_builtin(name)) return *known;
  }
  if (SEXP home = home_of(function)) {
    const auto own_name = name_in(home, function, name, options().handlers);
    const std::optional<Callable> known = own_name ? resolve_builtin(*own_name) : std::nullopt;
    if (known) return *known;
    if (find_builtin(name) != nullptr)
      refuse(quoted(name) + " has been removed from `.compilerHandlers`.");
    refuse(quoted(name + "()") + " is not supported " + setting() + ".",
           "Do this beforehand, in R. `help(\"kernel-functions\")` lists what can be compiled.");
  }
  SEXP routine = r::element(options().routines, name);
  if (routine != R_NilValue && r::element(definition_of(routine), "fun") == function) {
    return from_definition(definition_of(routine));
  }
  Callable callee;
  callee.closure = r::closure(function);
  callee.writes_through = Rf_inherits(function, "deviceFunction");
  callee.name = name;
  return callee;
}

Callable Lowering::resolve_name(SEXP symbol) {
  for (Frame* found = owner(frame, symbol); found != nullptr;
       found = owner(found->callee.frame, symbol)) {
    // As in R, a call passes over variables that are not functions, but must force a promise.
    const BindingPtr binding = state_[slot(*found, symbol)];
    const bool is_promise = binding->promise && binding->promise->expression != nullptr;
    if (binding->value
            ? binding->value->as<Callable>() == nullptr && binding->value->as<Opaque>() == nullptr
            : !is_promise || (frame->in_prelude && names_handler(symbol))) {
      continue;
    }
    const Value value = read_in(*found, symbol);
    if (const auto* callee = value.as<Callable>()) return *callee;
    if (value.as<Opaque>() != nullptr) {
      refuse("Cannot call " + quoted(r::text(symbol)) + ", which is " + describe(value) + ".",
             "Put the calls themselves in the branches.");
    }
  }

  const AccessPath source = outer_source(symbol, true);
  const auto [entry, is_new] =
      outer_functions_.try_emplace({source.environment, symbol, frame->options});
  if (is_new) entry->second = resolve_outside(source);
  return entry->second;
}

Callable Lowering::resolve_outside(const AccessPath& source) {
  const auto by_name = resolve_builtin(source.name);
  if (by_name && frame->in_prelude) return *by_name;
  SEXP function = peek(source);
  // A user's handler stands in for their own function of its name, but not for one that masks R's.
  if (by_name && by_name->rewriter != nullptr &&
      r::lookup_here(R_BaseEnv, source.symbol) == nullptr) {
    return *by_name;
  }
  if (function == nullptr) {
    // The variable that holds a compiled routine can be called too.
    SEXP object = r::lookup(source.environment, source.symbol);
    if (object != nullptr && Rf_inherits(object, "gpukernel_function")) {
      guard(outer_source(source.symbol, false), object);
      return callable(object, source.name);
    }
    if (!by_name) refuse("Could not find the function " + quoted(source.name + "()") + ".");
  }
  guard(source, function);
  return function != nullptr ? callable(function, source.name) : *by_name;
}

bool Lowering::is_unmasked(SEXP symbol) const {
  return owner(frame, symbol) == nullptr &&
         peek(outer_source(symbol, true)) == r::lookup_here(R_BaseEnv, symbol);
}

Callable Lowering::resolve(SEXP head) {
  if (TYPEOF(head) == SYMSXP) return resolve_name(head);
  const Value value = lower(head);
  if (const auto* name = value.as<Text>()) return resolve_name(r::symbol(name->text));
  const auto* callee = value.as<Callable>();
  if (callee == nullptr) refuse("Cannot call " + describe(value) + ".");
  return *callee;
}

std::vector<Argument> Lowering::arguments_of(SEXP call) {
  std::vector<Argument> arguments;
  for (SEXP cell = CDR(call); cell != R_NilValue; cell = CDR(cell)) {
    if (CAR(cell) != R_DotsSymbol) {
      arguments.push_back({TAG(cell) == R_NilValue ? "" : r::text(TAG(cell)), CAR(cell)});
      continue;
    }
    const Frame* holder = owner(frame, R_DotsSymbol);
    if (holder == nullptr) refuse("`...` is used in a function that does not have it.");
    arguments.insert(arguments.end(), holder->dots.begin(), holder->dots.end());
  }
  return arguments;
}

Value Lowering::call(const Callable& callee, SEXP call, const std::vector<Argument>& arguments) {
  const Builtin* builtin = callee.builtin;
  if (builtin == nullptr) return call_directly(callee, call, arguments);
  const Code code = [&] {
    std::optional<std::deque<EvaluatedOperand>> evaluated;  // Even an empty deque allocates.
    if (!inferred_.classes.empty()) refuse_methods(*builtin, arguments, evaluated.emplace());
    check_use(*this, callee, call, arguments);
    return builtin->dispatcher != nullptr ? builtin->dispatcher(*this, callee, call, arguments)
                                          : call_directly(callee, call, arguments);
  };
  return callee.is_public ? call_builtin(callee, call, code) : code();
}

Value Lowering::call_values(const Callable& callee, SEXP call, const std::vector<Value>& values,
                            const std::vector<std::string>& names) {
  if (callee.rewriter != nullptr)
    refuse("A handler that is written in R must be called by its name.");
  std::deque<EvaluatedOperand> operands;
  std::vector<Argument> arguments;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const bool is_missing = is_record(values[k], RecordKind::Missing);
    arguments.push_back({names[k], is_missing ? R_MissingArg : placeholder(k)});
    operands.emplace_back(*this, placeholder(k), values[k]);
  }
  return this->call(callee, call, arguments);
}

Callable Lowering::prelude_function(const std::string& name, const std::string& called) {
  SEXP function = r::lookup_here(prelude_, r::symbol(name));
  ensure(function != nullptr, "the prelude has each function that the compiler calls");
  Callable callee;
  callee.closure = r::closure(function);
  callee.name = called;
  return callee;
}

SEXP Lowering::copy_of(SEXP call, int number) {
  SEXP& copy = copies_[{call, number}];
  if (copy == nullptr) copy = keep(Rf_lcons(CAR(call), CDR(call)));
  return copy;
}

Value Lowering::call_directly(const Callable& callee, SEXP call,
                              const std::vector<Argument>& arguments) {
  if (has_handler(callee))
    return callee.builtin->handler(*this, Call(*this, call, callee, arguments));
  if (callee.external != nullptr) return call_external(callee, arguments);
  if (callee.rewriter == nullptr) return inline_call(callee, call, arguments);
  SEXP& code = rewritten_[{callee.rewriter, call}];
  if (code == nullptr) code = keep(r::call_with(callee.rewriter, call));
  const Scoped rewriting(rewriting_, rewriting_ != nullptr ? rewriting_ : call);
  return evaluate(code);
}

Value Lowering::call_prelude(const std::string& name, SEXP call,
                             const std::vector<Scalar>& operands) {
  const Callable callee = prelude_function(name, "");
  Frame& inner = enter(callee, call);
  SEXP formal = callee.closure.formals;
  for (const Scalar& operand : operands)
    set(inner, TAG(std::exchange(formal, CDR(formal))), operand);
  return run_body(inner);
}

Frame& Lowering::enter(const Callable& callee, SEXP call) {
  for (const Frame* active = frame; active != nullptr; active = active->caller) {
    // The prelude meets itself again wherever one `sapply()` is within another.
    if (!active->in_prelude && active->call == call &&
        active->callee.closure.body == callee.closure.body) {
      refuse(quoted(callee.name + "()") + " calls itself, and recursion is not supported " +
                 setting() + ".",
             "Write it as a loop.");
    }
  }
  Frame& entered = frames_[{frame, call, callee.closure.body}];
  if (entered.has_escaped) retire_closures(entered);
  entered.callee = callee;
  entered.call = call;
  entered.caller = frame;
  if (callee.definition != nullptr) {
    entered.options = &options_.try_emplace(callee.definition, callee.definition).first->second;
  } else {
    entered.options = (callee.frame != nullptr ? callee.frame : frame)->options;
  }
  entered.absent.clear();
  entered.assigned.clear();
  entered.dots.clear();
  entered.in_prelude =
      callee.frame != nullptr ? callee.frame->in_prelude : callee.closure.environment == prelude_;
  entered.keeps_types = !entered.in_prelude;
  const bool from_prelude = frame != nullptr && frame->in_prelude;
  entered.branches_at_entry = from_prelude ? frame->branches_at_entry : branches_;
  for (const auto& [symbol, slot] : entered.slots) state_.set(slot, nullptr);
  return entered;
}

Value Lowering::inline_call(const Callable& callee, SEXP call,
                            const std::vector<Argument>& arguments) {
  const Call matched(*this, call, callee, arguments);
  const std::vector<std::string>& names = matched.formals();
  SEXP types = callee.definition != nullptr ? r::element(callee.definition, "types") : R_NilValue;
  Frame& inner = enter(callee, call);
  inner.given = arguments;

  R_xlen_t position = 0;
  for (SEXP formal = callee.closure.formals; formal != R_NilValue;
       formal = CDR(formal), ++position) {
    if (TAG(formal) == R_DotsSymbol) {
      set(inner, R_DotsSymbol, Opaque{"the `...` argument"});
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
      bind(inner, TAG(formal), {CAR(formal), &inner, place});
    } else if (type) {
      set(inner, TAG(formal), as_declared(lower(given), *type, quoted(names[position]), given));
    } else {
      bind_argument(inner, TAG(formal), given);
    }
  }
  return run_body(inner);
}

void Lowering::bind_argument(Frame& inner, SEXP symbol, SEXP given) {
  if (given == R_MissingArg && inner.in_prelude)
    return set(inner, symbol, Record{RecordKind::Missing, {}});
  if (const auto waits = find_waiting(given)) {
    // The prelude settles the type of an operand as it forces it.
    const Value& value = waiting_[*waits].value;
    if (inner.in_prelude && !is_hidden(given) && (value.tag.code || existence(value)))
      return bind(inner, symbol, {given, frame, place});
    return set(inner, symbol, own_variable(inner, symbol, evaluate(given), true));
  }
  // An array that was forced in only one branch would have to be copied where they join.
  Frame* holder = TYPEOF(given) == SYMSXP ? owner(frame, given) : nullptr;
  const BindingPtr binding = holder != nullptr ? state_[slot(*holder, given)] : nullptr;
  const auto cannot_change = [&] {
    return inner.in_prelude || (inner.callee.frame == nullptr &&
                                !r::mentions(inner.callee.closure.body, {Rf_install("function")}));
  };
  if (binding && f.equals(binding->is_set, 1) && is_flat(*binding->value) &&
      !binding->value->tag.code && !existence(*binding->value) && binding->value->classes.empty() &&
      cannot_change())
    return set(inner, symbol, *binding->value);
  bind(inner, symbol, {given, frame, place});
}

// Whether this is the name of one of the caller's own arguments, which is missing with no default.
bool Lowering::is_left_out(SEXP expression) {
  if (TYPEOF(expression) != SYMSXP || frame->absent.count(expression) == 0) return false;
  const BindingPtr binding = state_[slot(*frame, expression)];
  return binding && !binding->value &&
         (binding->promise->expression == R_MissingArg || binding->promise->frame != frame);
}

Value Lowering::run_body(Frame& callee) {
  const Scoped lending(frame->is_lending, frame != &callee);
  const Scoped inside(frame, &callee);
  const Scoped active(builtin_, callee.in_prelude ? builtin_ : nullptr);
  SEXP definition = callee.callee.definition;
  const Value result = block(
      callee.on_return,
      [&]() -> Value {
        Value last = evaluate(callee.callee.closure.body);
        if (is_outermost_frame()) return_from_function(last);
        if (definition == nullptr || Rf_asLogical(r::element(definition, "insert_return")) == 1)
          return last;
        if (!declared_type(r::element(definition, "return_type"))) return Null{};
        const std::string message =
            quoted(callee.callee.name + "()") + " ends without a `return()`.";
        if (callee.on_return->arrivals.empty())
          refuse(message, "Add one, or leave `.insertReturn` TRUE.");
        fail({message});
      },
      true);
  if (definition == nullptr) return result;
  const auto type = declared_type(r::element(definition, "return_type"));
  if (!type) return Null{};
  return as_declared(result, *type, "the result of " + quoted(callee.callee.name + "()"),
                     R_NilValue);
}

Value Lowering::as_declared(const Value& value, DeclaredType type, const std::string& what,
                            SEXP code) {
  if (!type.is_pointer) return convert_exactly(scalar(value, code), type.type, what);
  want_array(value, 1);
  const auto* array = value.as<Array>();
  if (array == nullptr || array->type != type.type) {
    refuse(what + " must be an array of " + info(type.type).noun + " values, not " +
           describe(value) + ".");
  }
  return value;
}

Value Lowering::call_external(const Callable& callee, const std::vector<Argument>& arguments) {
  const std::size_t count = Rf_length(callee.external) - 1;
  if (arguments.size() != count) {
    refuse(quoted(callee.name + "()") + " takes " + std::to_string(count) +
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
        as_declared(lower(arguments[k].expression), type, what, arguments[k].expression);
    if (type.type == RType::Complex && !type.is_pointer)
      refuse("An external routine cannot take a complex number.");
    const auto* array = value.as<Array>();
    if (array != nullptr) will_write(*array, what);
    operands.push_back(array != nullptr ? array->pointer : to_stored(b, *value.as<Scalar>()));
    routine.parameters.push_back(f.type(operands.back()));
  }
  const auto result = declared_type(VECTOR_ELT(callee.external, 0));
  if (result && result->type == RType::Complex)
    refuse("An external routine cannot return a complex number.");
  if (result) routine.result = info(result->type).stored;
  ir::Node& node = b.insert(ir::Op::Call, std::move(operands), routine.result);
  node.attribute = ir::RoutineId{static_cast<int>(f.routines.size())};
  f.routines.push_back(std::move(routine));
  return result ? Value(from_stored(b, result->type, node.result())) : Null{};
}

}  // namespace gk::front
