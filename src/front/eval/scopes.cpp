// Reading and setting variables, by R's rules of scope.
#include "front/builtins/families.h"

namespace gk::front {

Slot Lowering::slot(Frame& owner, SEXP symbol) {
  const auto [entry, is_new] =
      owner.slots.try_emplace(symbol, static_cast<Slot>(slot_owners_.size()));
  if (is_new) slot_owners_.push_back(&owner);
  return entry->second;
}

Frame* Lowering::owner(Frame* start, SEXP symbol) const {
  for (; start != nullptr; start = start->callee.frame) {
    const auto slot = start->slots.find(symbol);
    if (slot != start->slots.end() && state_[slot->second]) return start;
  }
  return nullptr;
}

// Arguments may trade names, as buffers that are swapped do, but each has only one at a time.
void Lowering::name_reference(Frame& owner, SEXP symbol, Array& array) {
  const auto held_in = [&](Slot variable) {
    const BindingPtr binding = state_[variable];
    return binding && binding->value ? binding->value->as<Array>() : nullptr;
  };
  SEXP formal = owner.callee.closure.formals;
  while (formal != R_NilValue && TAG(formal) != symbol) formal = CDR(formal);
  const Array* old = held_in(slot(owner, symbol));
  array.is_alias = formal == R_NilValue || old == nullptr || !old->is_reference;
  if (array.is_alias) return;
  for (const auto& [name, variable] : owner.slots) {
    const Array* other = held_in(variable);
    if (other == nullptr || other->pointer != array.pointer) continue;
    Binding displaced = *state_[variable];
    displaced.value->as<Array>()->is_alias = true;
    state_.set(variable, std::make_shared<const Binding>(std::move(displaced)));
  }
}

// A call in a loop has one frame for all its rounds, so an earlier round's closures lose theirs.
void Lowering::retire_closures(const Frame& reused) {
  for (const auto& [path, holder] : frames_) {
    for (const auto& [name, variable] : holder.slots) {
      const BindingPtr binding = state_[variable];
      if (!binding || !binding->value) continue;
      Binding changed = *binding;
      bool is_stale = false;
      for_each_leaf(*changed.value, [&](Value& leaf) {
        const Frame* maker = leaf.as<Callable>() != nullptr ? leaf.as<Callable>()->frame : nullptr;
        while (maker != nullptr && maker != &reused) maker = maker->caller;
        if (maker == nullptr) return;
        leaf = Opaque{"a function made in an earlier round of a loop"};
        is_stale = true;
      });
      if (is_stale) state_.set(variable, std::make_shared<const Binding>(std::move(changed)));
    }
  }
}

void Lowering::assign(Frame& owner, SEXP symbol, Value value) {
  const auto& declared = owner.options->local_types;
  if (owner.callee.definition != nullptr && !declared.empty()) {
    if (const auto type = declared.find(r::text(symbol)); type != declared.end()) {
      value = convert_exactly(scalar(value, R_NilValue), type->second, quoted(type->first));
    }
  }
  owner.assigned.insert(symbol);
  assignments_.emplace_back(&owner, symbol);
  auto* array = value.as<Array>();
  if (array != nullptr && !array->inputs.empty() && array->is_reference)
    name_reference(owner, symbol, *array);
  const bool may_hold_closure = value.as<Callable>() != nullptr || value.as<List>() != nullptr;
  closure_escaped_ = closure_escaped_ || (&owner != frame && may_hold_closure);
  set(owner, symbol, own_variable(owner, symbol, std::move(value), false));
}

// The count is a hidden variable, so it passes through branches and loops like any other.
ir::Value Lowering::count_draw() {
  const ir::Value count = read_in(*kernel_, stream_variable(kDrawCount)).as<Scalar>()->number;
  set_draw_count(b.add(count, b.like(count, 1)));
  return count;
}

ir::Value Lowering::exchange_spare_draw(ir::Value spare) {
  SEXP symbol = stream_variable(kSpareDraw);
  const ir::Value kept = read_in(*kernel_, symbol).as<Scalar>()->number;
  set(*kernel_, symbol, known(b, RType::Double, spare));
  return kept;
}

void Lowering::set_draw_count(ir::Value count) {
  set(*kernel_, stream_variable(kDrawCount), known(b, RType::Int64, count));
}

void Lowering::set(Frame& owner, SEXP symbol, Value value) {
  state_.set(slot(owner, symbol), std::make_shared<const Binding>(
                                      Binding{std::move(value), f.boolean(true), std::nullopt}));
}

void Lowering::bind(Frame& owner, SEXP symbol, const Promise& promise) {
  state_.set(slot(owner, symbol),
             std::make_shared<const Binding>(Binding{std::nullopt, f.boolean(false), promise}));
}

bool Lowering::has_default(SEXP symbol) {
  const BindingPtr binding = state_[slot(*frame, symbol)];
  return binding && !binding->value && binding->promise && binding->promise->frame == frame &&
         binding->promise->expression != nullptr;
}

Value Lowering::read(SEXP symbol) {
  Value value = read_from(frame, symbol);
  value.is_invisible = false;
  return value;
}

Value Lowering::read_from(Frame* start, SEXP symbol) {
  Frame* found = owner(start, symbol);
  return found != nullptr ? read_in(*found, symbol) : read_outside(symbol);
}

Value Lowering::force(Frame& owner, SEXP symbol, const Promise& promise) {
  const std::string name = quoted(r::text(symbol));
  if (promise.expression == R_MissingArg)
    refuse("The argument " + name + " is missing, with no default.");
  if (!forcing_.insert(slot(owner, symbol)).second)
    refuse("The default of " + name + " depends on itself.");
  const std::shared_ptr<void> done(nullptr, [&](void*) { forcing_.erase(slot(owner, symbol)); });
  forcings_.emplace_back(&owner, symbol);
  // The prelude asks for the type of an operand many times, so that is settled as it arrives.
  const bool is_operand = builtin_ != nullptr && builtin_->frame == promise.frame;
  const Scoped there(frame, promise.frame);
  const Scoped where(place, promise.place);
  Value value =
      is_operand && !owner.keeps_types ? lower(promise.expression) : evaluate(promise.expression);
  value = own_variable(owner, symbol, std::move(value), true);
  set(owner, symbol, value);
  return value;
}

Value Lowering::read_in(Frame& owner, SEXP symbol) {
  const BindingPtr binding = state_[slot(owner, symbol)];
  const Code current = [&] { return *binding->value; };
  if (f.equals(binding->is_set, 1)) return current();
  if (binding->promise && binding->promise->expression != nullptr) {
    Value value =
        branch(binding->is_set, current, [&] { return force(owner, symbol, *binding->promise); });
    set(owner, symbol, value);
    return value;
  }

  // Until the variable is set, R would find one further out. Only a number there can stand in.
  const bool could_be_number = !binding->value || binding->value->as<Scalar>() != nullptr;
  if (!binding->promise &&
      (could_be_number || (is_whole_function() && element_type(*binding->value)))) {
    Frame* further = owner.callee.frame;
    const AccessPath source = outer_source(symbol, false);
    SEXP outer = peek(source);
    if (!frame->in_prelude && (outer == nullptr || Rf_isFunction(outer))) guard(source, outer);
    const auto data = outer != nullptr ? r::data(outer) : std::nullopt;
    if (this->owner(further, symbol) != nullptr ||
        (data && data->length == 1 && !data->on_device) || (data && is_whole_function())) {
      return branch(binding->is_set, current, [&] { return read_from(further, symbol); });
    }
  }
  const Phrase message = "The variable " + quoted(r::text(symbol)) + " is used before it is set.";
  if (f.equals(binding->is_set, 0)) fail({message});
  check(binding->is_set, {message}, {}, "Give it a value before the branch or loop that sets it.");
  set(owner, symbol, *binding->value);
  return current();
}

AccessPath Lowering::outer_source(SEXP symbol, bool is_called) const {
  const Frame* outermost = frame;
  while (outermost->callee.frame != nullptr) outermost = outermost->callee.frame;
  return {r::text(symbol), -1, outermost->callee.closure.environment, symbol, is_called, {}};
}

Value Lowering::read_outside(SEXP symbol) {
  const AccessPath source = outer_source(symbol, false);
  // These come first, as a script may well have a `blockDim` of its own to launch with.
  const Builtin* builtin = find_builtin(source.name);
  if (builtin != nullptr && builtin->has(kVariable) && !is_whole_function()) {
    if (const auto variable = resolve_builtin(source.name)) return call(*variable, symbol, {});
  }
  SEXP object = peek(source);
  if (object == nullptr) {
    if (const auto function = resolve_builtin(source.name)) return *function;
    // The package's types serve even where it is not attached, as in the prelude.
    SEXP type = r::lookup_here(r::own_namespace(), symbol);
    if (type != nullptr && Rf_inherits(type, "gpukernel_type"))
      return import({source.name}, type, true);
    refuse("The object " + quoted(source.name) + " was not found.");
  }
  if (frame->in_prelude) return import({source.name}, object, true);
  // `pi` and its kin are constants until something masks them.
  const bool is_constant = object == r::lookup_here(R_BaseEnv, symbol);
  return import(source, object, is_constant);
}

}  // namespace gk::front
