#include "front/eval/lowering.h"

namespace gk::front {

Slot Scopes::slot(Frame& owner, SEXP symbol) {
  const auto [entry, is_new] =
      owner.slots.try_emplace(symbol, static_cast<Slot>(slot_owners_.size()));
  if (is_new) slot_owners_.push_back(&owner);
  return entry->second;
}

Frame* Scopes::owner(Frame* start, SEXP symbol) const {
  for (; start != nullptr; start = start->callee.frame) {
    const auto slot = start->slots.find(symbol);
    if (slot != start->slots.end() && state_[slot->second]) return start;
  }
  return nullptr;
}

// Arguments may trade names, as buffers that are swapped do, but each has only one at a time.
void Scopes::name_reference(Frame& owner, SEXP symbol, Array& array) {
  const auto held_in = [&](Slot variable) {
    const BindingPtr binding = state_[variable];
    return binding && binding->value ? binding->value->as<Array>() : nullptr;
  };
  SEXP formal = owner.callee.closure.formals;
  while (formal != R_NilValue && TAG(formal) != symbol) formal = CDR(formal);
  const Array* old = held_in(slot(owner, symbol));
  const bool is_alias = formal == R_NilValue || old == nullptr || !old->is<Reference>();
  array.get<Reference>().is_alias = is_alias;
  if (is_alias) return;
  for (const auto& [name, variable] : owner.slots) {
    const Array* other = held_in(variable);
    if (other == nullptr || other->pointer != array.pointer || !other->is<Reference>()) continue;
    Binding displaced = *state_[variable];
    displaced.value->as<Array>()->get<Reference>().is_alias = true;
    state_.set(variable, std::make_shared<const Binding>(std::move(displaced)));
  }
}

void Scopes::retire_closures(const Frame& reused) {
  for (Slot variable = 0; variable < static_cast<Slot>(slot_owners_.size()); ++variable) {
    const BindingPtr binding = state_[variable];
    if (!binding || !binding->value) continue;
    Binding changed = *binding;
    bool is_stale = false;
    for_each_leaf(*changed.value, [&](Value& leaf) {
      const Frame* maker = leaf.as<Callable>() != nullptr ? leaf.as<Callable>()->frame : nullptr;
      while (maker != nullptr && maker != &reused) maker = maker->caller;
      if (maker == nullptr) return;
      leaf = Opaque{"a function made in an earlier iteration of a loop"};
      is_stale = true;
    });
    if (is_stale) state_.set(variable, std::make_shared<const Binding>(std::move(changed)));
  }
}

void Scopes::forget_all(const Frame& owner) {
  for (const auto& [symbol, variable] : owner.slots) state_.set(variable, nullptr);
}

void Scopes::go_back(const Mark& mark) {
  state_ = mark.state;
  assignments_.resize(mark.assignments);
  forcings_.resize(mark.forcings);
}

std::vector<Variable> Scopes::assigned_since(const Mark& mark) const {
  return {assignments_.begin() + static_cast<std::ptrdiff_t>(mark.assignments), assignments_.end()};
}

std::vector<Variable> Scopes::forced_since(const Mark& mark) const {
  return {forcings_.begin() + static_cast<std::ptrdiff_t>(mark.forcings), forcings_.end()};
}

void Scopes::assign(Frame& owner, SEXP symbol, Value value) {
  const auto& declared = owner.options->local_types;
  if (owner.callee.definition != nullptr && !declared.empty()) {
    if (const auto type = declared.find(r::text(symbol)); type != declared.end()) {
      value = cx.convert_exactly(cx.scalar(value, R_NilValue), type->second, quoted(type->first));
    }
  }
  owner.assigned.insert(symbol);
  assignments_.push_back({&owner, symbol});
  auto* array = value.as<Array>();
  if (array != nullptr && !array->inputs.empty() && array->is<Reference>())
    name_reference(owner, symbol, *array);
  const bool may_hold_closure = value.as<List>() != nullptr || holds_function(value);
  closure_escaped_ = closure_escaped_ || (&owner != cx.frame && may_hold_closure);
  set(owner, symbol, cx.locals.own_variable(owner, symbol, std::move(value), false));
}

void Scopes::set(Frame& owner, SEXP symbol, Value value) {
  state_.set(slot(owner, symbol), std::make_shared<const Binding>(
                                      Binding{std::move(value), f.boolean(true), std::nullopt}));
}

void Scopes::bind(Frame& owner, SEXP symbol, const Promise& promise) {
  state_.set(slot(owner, symbol),
             std::make_shared<const Binding>(Binding{std::nullopt, f.boolean(false), promise}));
}

Value Scopes::read(SEXP symbol) {
  Value value = read_from(cx.frame, symbol);
  value.is_invisible = false;
  return value;
}

Value Scopes::read_from(Frame* start, SEXP symbol) {
  Frame* found = owner(start, symbol);
  return found != nullptr ? read_in(*found, symbol) : read_outside(symbol);
}

Value Scopes::force(Frame& owner, SEXP symbol, const Promise& promise) {
  const std::string name = quoted(r::text(symbol));
  if (promise.expression == R_MissingArg)
    cx.errors.refuse("The argument " + name + " is missing, with no default.");
  cx.exits.leave_if_pending(promise.expression);
  if (!being_forced_.insert(slot(owner, symbol)).second)
    cx.errors.refuse("The default of " + name + " depends on itself.");
  const std::shared_ptr<void> done(nullptr,
                                   [&](void*) { being_forced_.erase(slot(owner, symbol)); });
  forcings_.push_back({&owner, symbol});
  // The prelude asks for the type of an operand many times, so that is settled as it arrives.
  const bool is_operand =
      cx.types.active_call() != nullptr && cx.types.active_call()->frame == promise.frame;
  const Scoped there(cx.frame, promise.frame);
  const Scoped where(cx.errors.location, promise.place);
  Value value = is_operand && !owner.keeps_types ? cx.lower(promise.expression)
                                                 : cx.evaluate(promise.expression);
  value = cx.locals.own_variable(owner, symbol, std::move(value), true);
  set(owner, symbol, value);
  return value;
}

Value Scopes::read_in(Frame& owner, SEXP symbol) {
  const BindingPtr binding = state_[slot(owner, symbol)];
  const Code current = [&] { return *binding->value; };
  if (f.equals(binding->is_set, 1)) return current();
  if (binding->promise && binding->promise->expression != nullptr) {
    Value value = cx.flow.branch(binding->is_set, current,
                                 [&] { return force(owner, symbol, *binding->promise); });
    set(owner, symbol, value);
    return value;
  }

  // Until the variable is set, R would find one further out. Only a number there can stand in.
  const bool could_be_number = !binding->value || binding->value->as<Scalar>() != nullptr;
  if (!binding->promise &&
      (could_be_number || (cx.is_whole_function() && element_type(*binding->value)))) {
    Frame* further = owner.callee.frame;
    const AccessPath source = outer_source(symbol, false);
    SEXP outer = cx.inputs.peek(source);
    if (!cx.frame->in_prelude && (outer == nullptr || Rf_isFunction(outer)))
      cx.inputs.guard(source, outer);
    const auto data = outer != nullptr ? r::data(outer) : std::nullopt;
    if (this->owner(further, symbol) != nullptr ||
        (data && data->length == 1 && !data->on_device) || (data && cx.is_whole_function())) {
      return cx.flow.branch(binding->is_set, current, [&] { return read_from(further, symbol); });
    }
  }
  const Phrase message = "The variable " + quoted(r::text(symbol)) + " is used before it is set.";
  if (f.equals(binding->is_set, 0)) cx.errors.fail({message});
  cx.errors.check(binding->is_set, {message}, {},
                  "Give it a value before the branch or loop that sets it.");
  set(owner, symbol, *binding->value);
  return current();
}

SEXP Scopes::outer_environment() const {
  const Frame* outermost = cx.frame;
  while (outermost->callee.frame != nullptr) outermost = outermost->callee.frame;
  return outermost->callee.closure.environment;
}

AccessPath Scopes::outer_source(SEXP symbol, bool is_called) const {
  return cx.environments.source_in(outer_environment(), symbol, is_called);
}

Value Scopes::read_outside(SEXP symbol) {
  const AccessPath source = outer_source(symbol, false);
  // These come first, as a script may well have a `blockDim` of its own to launch with.
  const Builtin* builtin = find_builtin(source.name);
  if (builtin != nullptr && builtin->has(kVariable) && !cx.is_whole_function()) {
    if (const auto variable = cx.names.resolve_builtin(source.name))
      return cx.calls.call(*variable, symbol, {});
  }
  if (Frame* holder = cx.environments.holder_of(source)) return read_in(*holder, symbol);
  SEXP object = cx.inputs.peek(source);
  if (object == nullptr) {
    if (!cx.frame->in_prelude && cx.is_whole_function()) cx.inputs.guard(source, nullptr);
    if (const auto function = cx.names.resolve_builtin(source.name)) return *function;
    // The package's types serve even where it is not attached, as in the prelude.
    SEXP type = r::lookup_here(r::own_namespace(), symbol);
    if (type != nullptr && Rf_inherits(type, "gpukernel_type"))
      return cx.inputs.import({source.name}, type, true);
    cx.errors.refuse("The object " + quoted(source.name) + " was not found.");
  }
  if (cx.frame->in_prelude) return cx.inputs.import({source.name}, object, true);
  // `pi` and its kin are constants until something masks them.
  const bool is_constant = object == r::lookup_here(R_BaseEnv, symbol);
  return cx.inputs.import(source, object, is_constant);
}

}  // namespace gk::front
