#include "front/model.h"

#include "front/scalars.h"

namespace gk::front {
namespace {

bool widen(Value& model, const Value& value);

// Each of these widens `model` and sets `changed`, or returns false if the two cannot be joined.
struct Widener {
  bool& changed;

  template <class T>
  void update(T& field, const T& wider) const {
    changed = changed || field != wider;
    field = wider;
  }

  bool operator()(Scalar& model, const Scalar& scalar) const {
    if ((model.type == RType::Raw) != (scalar.type == RType::Raw)) return false;
    const Scalar common = common_model(model, scalar);
    update(model.type, common.type);
    update(model.is_literal, common.is_literal);
    if (model.input != scalar.input) update(model.input, -1);
    return true;
  }

  bool operator()(Partial& model, const Partial& partial) const {
    return (*this)(model.scalar, partial.scalar);
  }
  bool operator()(Partial& model, const Scalar& scalar) const {
    return (*this)(model.scalar, scalar);
  }
  bool operator()(Partial& /*model*/, const Null& /*null*/) const { return true; }

  bool operator()(Vector& model, const Vector& vector) const {
    if (model.elements.size() != vector.elements.size() || model.names != vector.names)
      return false;
    for (std::size_t k = 0; k < model.elements.size(); ++k) {
      if (!(*this)(model.elements[k], vector.elements[k])) return false;
    }
    return true;
  }

  bool operator()(Array& model, const Array& array) const {
    update(model.is_alias, model.is_alias || array.is_alias);
    for (const int input : array.inputs) changed = model.inputs.insert(input).second || changed;
    return model.type == array.type && model.extents.size() == array.extents.size() &&
           model.is_reference == array.is_reference && model.is_local == array.is_local;
  }

  bool operator()(Sequence& a, const Sequence& b) const {
    return a.type == b.type && a.is_reversed == b.is_reversed && !a.pointer == !b.pointer &&
           !a.last == !b.last;
  }

  bool operator()(List& model, const List& list) const {
    if (model.names != list.names) return false;
    for (std::size_t k = 0; k < model.elements.size(); ++k) {
      changed = widen(model.elements[k], list.elements[k]) || changed;
    }
    return true;
  }

  bool operator()(Callable& a, const Callable& b) const {
    const auto identity = [](const Callable& c) {
      return std::tie(c.handler, c.rewriter, c.external, c.closure.formals, c.closure.body,
                      c.closure.environment, c.frame, c.definition, c.writes_through);
    };
    return identity(a) == identity(b);
  }

  bool operator()(OuterList& a, const OuterList& b) const {
    return a.object == b.object && a.source.name == b.source.name &&
           a.source.environment == b.source.environment;
  }
  bool operator()(Text& a, const Text& b) const { return a.text == b.text; }
  bool operator()(TypeName& a, const TypeName& b) const { return a.type == b.type; }
  bool operator()(Null& /*a*/, const Null& /*b*/) const { return true; }

  template <class A, class B>
  bool operator()(A& /*a*/, const B& /*b*/) const {
    return false;
  }
};

bool widen(Value& model, const Value& value) {
  if (model.as<Unusable>() != nullptr) return false;
  const auto* scalar = value.as<Scalar>();
  const auto* partial = value.as<Partial>();
  if (model.as<Null>() != nullptr && (scalar != nullptr || partial != nullptr)) {
    model = partial != nullptr ? *partial : Partial{*scalar, {}};
    return true;
  }
  bool changed =
      model.as<Scalar>() != nullptr && (partial != nullptr || value.as<Null>() != nullptr);
  if (changed) model = Partial{*model.as<Scalar>(), {}};
  if (std::visit(Widener{changed}, static_cast<Value::variant&>(model),
                 static_cast<const Value::variant&>(value))) {
    return changed;
  }
  const std::string first = describe(model);
  const std::string second = describe(value);
  if (value.as<Unusable>() != nullptr) {
    model = value;
  } else if (first == second) {
    model = Unusable{first + " that depends on the path taken"};
  } else {
    model = Unusable{first + " on one path and " + second + " on another"};
  }
  return true;
}

// Calls `visit(part, type)` on each machine value in `value`.
template <class Visit>
void for_each_part(Value& value, const Visit& visit) {
  const auto visit_scalar = [&](Scalar& scalar) {
    visit(scalar.number, machine_type(scalar.type));
    if (scalar.type == RType::Complex) visit(scalar.imaginary, ir::Type::Double);
    if (has_na_flag(scalar.type)) visit(scalar.missing, ir::Type::Bool);
  };
  if (auto* scalar = value.as<Scalar>()) visit_scalar(*scalar);
  if (auto* partial = value.as<Partial>()) {
    visit_scalar(partial->scalar);
    visit(partial->exists, ir::Type::Bool);
  }
  if (auto* vector = value.as<Vector>()) {
    for (Scalar& element : vector->elements) visit_scalar(element);
  }
  if (auto* list = value.as<List>()) {
    for (Value& element : list->elements) for_each_part(element, visit);
  }
  if (auto* array = value.as<Array>()) {
    array->allocation = nullptr;
    visit(array->pointer, ir::Type::Pointer);
    visit(array->length, ir::Type::Int64);
    for (ir::Value& extent : array->extents) visit(extent, ir::Type::Int64);
  }
  if (auto* sequence = value.as<Sequence>()) {
    visit(sequence->length, ir::Type::Int64);
    if (sequence->pointer) visit(sequence->pointer, ir::Type::Pointer);
    for (ir::Value* part : {&sequence->first, &sequence->step, &sequence->last}) {
      if (*part) visit(*part, is_real(sequence->type) ? ir::Type::Double : ir::Type::Int64);
    }
  }
}

// `value` with the model's types, or with no parts where the model has none.
Value conform(ir::Builder& b, const Value& model, Value value) {
  if (model.as<Unusable>() != nullptr) return model;
  if (const auto* wanted = model.as<Partial>()) {
    Partial partial{na(b, wanted->scalar.type), b.function().boolean(value.as<Null>() == nullptr)};
    if (value.as<Partial>() != nullptr) partial = *value.as<Partial>();
    if (value.as<Scalar>() != nullptr) partial.scalar = *value.as<Scalar>();
    partial.scalar = promote(b, partial.scalar, wanted->scalar.type);
    return partial;
  }
  if (auto* scalar = value.as<Scalar>()) return promote(b, *scalar, model.as<Scalar>()->type);
  if (auto* vector = value.as<Vector>()) {
    for (std::size_t k = 0; k < vector->elements.size(); ++k) {
      vector->elements[k] = promote(b, vector->elements[k], model.as<Vector>()->elements[k].type);
    }
  }
  if (auto* list = value.as<List>()) {
    for (std::size_t k = 0; k < list->elements.size(); ++k) {
      list->elements[k] = conform(b, model.as<List>()->elements[k], list->elements[k]);
    }
  }
  return value;
}

// A scalar that was promoted to a real no longer has an NA flag.
void clear_flags(ir::Function& function, Value& value) {
  if (auto* scalar = value.as<Scalar>()) scalar->missing = function.boolean(false);
  if (auto* partial = value.as<Partial>()) partial->scalar.missing = function.boolean(false);
  if (auto* vector = value.as<Vector>()) {
    for (Scalar& element : vector->elements) element.missing = function.boolean(false);
  }
  if (auto* list = value.as<List>()) {
    for (Value& element : list->elements) clear_flags(function, element);
  }
}

}  // namespace

bool Model::admit(const ir::Function& function, const Binding* binding) {
  bool changed = false;
  if (!may_be_unset_ && (binding == nullptr || !function.equals(binding->is_set, 1))) {
    may_be_unset_ = changed = true;
  }
  if (binding == nullptr) return changed;
  if (binding->promise && (!promise_ || (promise_->expression && !binding->promise->expression))) {
    promise_ = binding->promise;
    changed = true;
  }
  if (!binding->value) return changed;
  if (value_) return widen(*value_, *binding->value) || changed;
  value_ = binding->value;
  return true;
}

ir::Values Model::pack(ir::Builder& b, const Binding* binding) const {
  ir::Function& f = b.function();
  ir::Values parts;
  if (!value_) return parts;
  const bool has_value = binding != nullptr && binding->value;
  Value value = has_value ? conform(b, *value_, *binding->value) : *value_;
  for_each_part(value, [&](ir::Value& part, ir::Type type) {
    parts.push_back(has_value ? part : f.undefined(type));
  });
  if (may_be_unset_) parts.push_back(has_value ? binding->is_set : f.boolean(false));
  return parts;
}

BindingPtr Model::unpack(ir::Function& function, const ir::Values& parts) const {
  Binding binding{value_, function.boolean(value_.has_value()), promise_};
  if (binding.value) {
    auto part = parts.begin();
    clear_flags(function, *binding.value);
    for_each_part(*binding.value, [&](ir::Value& place, ir::Type /*type*/) { place = *part++; });
    if (may_be_unset_) binding.is_set = *part;
  }
  return std::make_shared<const Binding>(std::move(binding));
}

}  // namespace gk::front
