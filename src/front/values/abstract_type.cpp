#include "front/values/abstract_type.h"

#include <algorithm>

#include "front/eval/data_classes.h"
#include "front/values/flat_arrays.h"
#include "front/values/strings.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

// In a model, it marks a part that a value may or may not have.
constexpr ir::Value kPresent{0};

// A loop such as `l <- list(l)` makes a new form each time, so these limits end its lowering.
constexpr std::size_t kMaxForms = 8;
constexpr int kMaxNestedUnions = 3;

bool are_alike(RType a, RType b) {
  return (a == RType::Raw) == (b == RType::Raw) &&
         ((a == RType::String) == (b == RType::String) || std::min(a, b) == RType::Logical);
}

struct Setting {
  // In a whole function vectors of any lengths can be joined, and in a kernel those that are flat.
  const ir::Function& function;
  bool keeps_types;
  // A NULL there is a part that is absent, and is never taken for a vector.
  bool is_in_record = false;
  int unions = 0;  // How many are around the value.
};

bool widen(Value& model, const Value& value, Setting setting);

// Each of these widens `model` and sets `changed`, or returns false if the two cannot be joined.
struct Widener {
  bool& changed;
  Setting setting;

  template <class T>
  void update(T& field, const T& wider) const {
    changed = changed || field != wider;
    field = wider;
  }

  bool operator()(Scalar& model, const Scalar& scalar) const {
    if (!are_alike(model.type, scalar.type)) return false;
    if (scalar.label != model.label) update(model.label, kPresent);
    const Scalar common = common_model(model, scalar);
    update(model.type, common.type);
    update(model.is_literal, common.is_literal);
    if (model.input != scalar.input) update(model.input, -1);
    return true;
  }

  bool operator()(OptionalScalar& model, const OptionalScalar& optional) const {
    return (*this)(model.scalar, optional.scalar);
  }
  bool operator()(OptionalScalar& model, const Scalar& scalar) const {
    return (*this)(model.scalar, scalar);
  }
  bool operator()(OptionalScalar& /*model*/, const Null& /*null*/) const { return true; }

  bool operator()(Vector& model, const Vector& vector) const {
    if (model.elements.size() != vector.elements.size() || model.names != vector.names)
      return false;
    for (std::size_t k = 0; k < model.elements.size(); ++k) {
      if (!(*this)(model.elements[k], vector.elements[k])) return false;
    }
    return true;
  }

  bool operator()(Array& model, const Array& array) const {
    if (model.is<FlatArray>() || array.is<FlatArray>()) return false;
    if (model.is<Reference>())
      update(model.get<Reference>().is_alias, model.is_alias() || array.is_alias());
    for (const int input : array.inputs) changed = model.inputs.insert(input).second || changed;
    return model.type == array.type && model.extents.size() == array.extents.size() &&
           model.kind.index() == array.kind.index() && model.is_local() == array.is_local();
  }

  bool operator()(Sequence& a, const Sequence& b) const {
    return a.type == b.type && a.is_reversed == b.is_reversed && !a.pointer == !b.pointer &&
           !a.last == !b.last && a.in_doubles == b.in_doubles;
  }

  bool operator()(List& model, const List& list) const {
    if (model.names != list.names) return false;
    for (std::size_t k = 0; k < model.elements.size(); ++k) {
      changed = widen(model.elements[k], list.elements[k], setting) || changed;
    }
    return true;
  }

  bool operator()(Record& a, const Record& b) const {
    const Widener inner{changed, {setting.function, setting.keeps_types, true, setting.unions}};
    if (a.kind != b.kind || a.fields.names != b.fields.names) return false;
    // The code that takes a record relies on the kinds of its fields.
    List fields = a.fields;
    inner(fields, b.fields);
    for (std::size_t k = 0; k < fields.elements.size(); ++k) {
      const Value& field = fields.elements[k];
      const bool was_text = a.fields.elements[k].as<Text>() != nullptr;
      if (field.as<Opaque>() != nullptr || (was_text && field.as<Text>() == nullptr)) return false;
    }
    a.fields = std::move(fields);
    return true;
  }

  bool operator()(Callable& a, const Callable& b) const {
    const auto identity = [](const Callable& c) {
      return std::tie(c.builtin, c.rewriter, c.external, c.closure.formals, c.closure.body,
                      c.closure.environment, c.frame, c.definition, c.writes_through);
    };
    // A summary serves only in the region where it was made.
    if (a.summary != b.summary) update(a.summary, {});
    return identity(a) == identity(b);
  }

  bool operator()(ExternalList& a, const ExternalList& b) const {
    return a.object == b.object && a.source.name == b.source.name &&
           a.source.environment == b.source.environment;
  }
  bool operator()(Text& a, const Text& b) const { return a.is_same(b); }
  bool operator()(TypeName& a, const TypeName& b) const { return a.type == b.type; }
  bool operator()(Null& /*a*/, const Null& /*b*/) const { return true; }

  template <class A, class B>
  bool operator()(A& /*a*/, const B& /*b*/) const {
    return false;
  }
};

// The flat array that a value would become. Its type means nothing if it is NULL.
std::optional<Array> flat_model(const Value& value) {
  if (const auto* array = value.as<Array>()) {
    if (array->is<Reference>()) return std::nullopt;
    Array model = flat_array(array->type, {}, {});
    model.take_shape(*array);
    model.get<FlatArray>().exists = array->flat().exists;
    model.get<FlatArray>().labels.resize(axes_of(model));
    return model;
  }
  Array model = flat_array(RType::Logical, {}, {});
  model.get<FlatArray>().labels.resize(1);
  const auto take = [&](const Scalar& element) {
    model.type = element.type;
    if (element.label) model.get<FlatArray>().labels[0].pointer = kPresent;
  };
  if (const auto* scalar = value.as<Scalar>()) {
    take(*scalar);
  } else if (const auto* vector = value.as<Vector>()) {
    std::for_each(vector->elements.begin(), vector->elements.end(), take);
  } else if (const auto* sequence = value.as<Sequence>()) {
    model.type = sequence->type;
  } else if (value.as<Text>() != nullptr) {
    model.type = RType::String;
  } else if (value.as<OptionalScalar>() != nullptr || value.as<Null>() != nullptr) {
    if (value.as<OptionalScalar>() != nullptr) take(value.as<OptionalScalar>()->scalar);
    model.get<FlatArray>().exists = kPresent;
  } else {
    return std::nullopt;
  }
  return model;
}

Value attribute_of(const Array& array, const std::string& name) {
  const auto found = array.flat().attributes
                         ? r::match_name(array.flat().attributes->names, name, false)
                         : std::nullopt;
  return found ? array.flat().attributes->elements[*found] : Null{};
}

// An attribute that an array lacks is NULL.
bool widen_attributes(const ir::Function& function, Array& model, const Array& array) {
  if (!model.flat().attributes && !array.flat().attributes) return false;
  List all = model.flat().attributes ? *model.flat().attributes : List{};
  for (const std::string& name : (array.flat().attributes ? *array.flat().attributes : all).names) {
    if (r::match_name(all.names, name, false)) continue;
    all.names.push_back(name);
    all.elements.emplace_back(Null{});
  }
  bool changed = false;
  for (std::size_t k = 0; k < all.names.size(); ++k)
    changed = widen(all.elements[k], attribute_of(array, all.names[k]), {function, true, true}) ||
              changed;
  model.get<FlatArray>().attributes = std::make_shared<const List>(std::move(all));
  return changed;
}

// It stands for any structure of arrays, all of them empty.
bool is_empty_store(const Value& value) {
  return value.as<Record>() != nullptr && value.as<Record>()->kind == RecordKind::Empty;
}

// Gives whether the model changed, or nothing if no array can hold both.
std::optional<bool> widen_to_array(const ir::Function& function, Value& old, const Value& value) {
  std::optional<Array> model = flat_model(old);
  std::optional<Array> other = flat_model(value);
  if (!model || !other) return std::nullopt;
  const auto make_like = [](Array& absent, const Array& present) {
    absent.type = present.type;
    absent.extents = present.extents;
  };
  if (old.as<Null>() != nullptr) make_like(*model, *other);
  if (value.as<Null>() != nullptr) make_like(*other, *model);
  const std::size_t ranks[] = {model->extents.size(), other->extents.size()};
  if (!are_alike(model->type, other->type) ||
      (ranks[0] != ranks[1] && ranks[0] != 0 && ranks[1] != 0))
    return std::nullopt;
  bool changed = !is_flat(old) || other->type > model->type || ranks[1] > ranks[0];
  const auto mark = [&](ir::Value& part, bool is_needed) {
    changed = changed || (is_needed && !part);
    if (is_needed) part = kPresent;
  };
  model->type = std::max(model->type, other->type);
  model->extents.resize(std::max(ranks[0], ranks[1]));
  FlatArray& flat = model->get<FlatArray>();
  mark(flat.has_dim, other->flat().has_dim || ranks[0] != ranks[1]);
  mark(flat.exists, static_cast<bool>(other->flat().exists));
  model->get<FlatArray>().labels.resize(axes_of(*model));
  for (std::size_t axis = 0; axis < axes_of(*model); ++axis)
    mark(flat.labels[axis].pointer, static_cast<bool>(labels_of(*other, axis).pointer));
  changed = widen_attributes(function, *model, *other) || changed;
  old = std::move(*model);
  return changed;
}

// Gives whether the model changed, or nothing if no one form can hold both.
std::optional<bool> widen_elements(Value& model, const Value& value, Setting setting) {
  const bool is_whole_function = setting.function.is_whole_function;
  const auto* text = value.as<Text>();
  if (is_whole_function && text != nullptr && model.as<Scalar>() != nullptr)
    return widen_elements(model, Scalar{RType::String, {}, {}}, setting);
  if (is_whole_function && model.as<Text>() != nullptr &&
      (text != nullptr ? !text->is_same(*model.as<Text>()) : value.as<Scalar>() != nullptr)) {
    model = Scalar{RType::String, {}, {}};
    return widen_elements(model, value, setting) ? std::optional(true) : std::nullopt;
  }
  const auto* scalar = value.as<Scalar>();
  const auto* optional = value.as<OptionalScalar>();
  if (model.as<Null>() != nullptr && (scalar != nullptr || optional != nullptr)) {
    model = optional != nullptr ? *optional : OptionalScalar{*scalar, {}};
    return true;
  }
  bool changed =
      model.as<Scalar>() != nullptr && (optional != nullptr || value.as<Null>() != nullptr);
  if (changed) model = OptionalScalar{*model.as<Scalar>(), {}};
  if (std::visit(Widener{changed, setting}, static_cast<Value::variant&>(model),
                 static_cast<const Value::variant&>(value))) {
    return changed;
  }
  if (is_whole_function || is_flat(model) || is_flat(value))
    return widen_to_array(setting.function, model, value);
  return std::nullopt;
}

// A model remembers every type that it has met, even while it needs no tag.
std::optional<bool> widen_form(Value& model, const Value& value, Setting setting) {
  const TypeTag old = model.tag;
  TypeSet types = old.types;
  const auto add_types_of = [&](const Value& each) {
    if (each.as<Null>() == nullptr || !setting.is_in_record) types.add(possible_types(each));
  };
  if (types.empty()) add_types_of(model);
  add_types_of(value);
  const ClassSet classes = join_classes(setting.function, model, value);
  const bool is_invisible = model.is_invisible && value.is_invisible;

  const bool has_new_class = classes != model.classes;
  const std::optional<bool> widened = widen_elements(model, value, setting);
  if (!widened) return std::nullopt;
  const bool changed = *widened || has_new_class;
  model.classes = classes;
  model.is_invisible = is_invisible;
  model.tag = {{}, types};
  const std::optional<RType> held = held_type(model);
  if (!held || held == RType::Raw || !needs_tag(types, *held) ||
      !(setting.keeps_types || old.code || value.tag.code))
    return changed;
  model.tag.code = kPresent;
  return changed || !old.code || old.types != types;
}

std::vector<Value> forms_of(const Value& value) {
  return is_union(value) ? value.as<Opaque>()->forms : std::vector{value};
}

// The first of a union's forms that can be joined with the value, or else their number.
std::size_t find_form(const Opaque& model, const Value& value, const ir::Function& function) {
  const auto fits = [&](Value form) {
    return widen_form(form, value, {function, true}).has_value();
  };
  return std::find_if(model.forms.begin(), model.forms.end(), fits) - model.forms.begin();
}

std::string describe_conflict(const Value& model, const Value& value) {
  if (value.as<Opaque>() != nullptr) return describe(value);
  if (model.as<Opaque>() != nullptr) return describe(model);
  const std::string first = describe(model);
  const std::string second = describe(value);
  if (first != second) return first + " on one path and " + second + " on another";
  return first + (model.parts() != nullptr ? " whose form" : " that") +
         " depends on the path taken";
}

// The union has no forms, and so cannot be used, if it would be too large.
bool widen_to_union(Value& model, const Value& value, Setting setting) {
  Opaque joined{describe_conflict(model, value), true, forms_of(model), kPresent};
  bool changed = !is_union(model);
  bool is_usable = setting.function.is_whole_function && ++setting.unions <= kMaxNestedUnions;
  for (const Value& form : forms_of(value)) {
    is_usable = is_usable && form.as<Opaque>() == nullptr;
    if (!is_usable) break;
    const std::size_t k = find_form(joined, form, setting.function);
    const bool is_new = k == joined.forms.size();
    if (is_new) joined.forms.push_back(form);
    changed = is_new || widen(joined.forms[k], form, setting) || changed;
  }
  if (!is_usable || joined.forms.size() > kMaxForms) {
    joined.forms.clear();
    changed = true;
  }
  model = std::move(joined);
  return changed;
}

bool widen(Value& model, const Value& value, Setting setting) {
  const auto is_unusable = [](const Value& x) { return x.as<Opaque>() != nullptr && !is_union(x); };
  if (is_empty_store(value)) return false;
  if (is_unusable(model)) {
    // It is a constant only if it is the same one on every path.
    SEXP& object = model.as<Opaque>()->object;
    if (is_unusable(value) && value.as<Opaque>()->object == object) return false;
    return std::exchange(object, nullptr) != nullptr;
  }
  if (is_empty_store(model) || is_unusable(value)) {
    model = value;
    if (is_unusable(model)) model.as<Opaque>()->object = nullptr;
    return true;
  }
  const std::optional<bool> changed = widen_form(model, value, setting);
  return changed ? *changed : widen_to_union(model, value, setting);
}

// Visits each scalar in `value`, attributes included, and each leaf that it came from.
template <class VisitScalar, class VisitOther>
void for_each_piece(Value& value, const VisitScalar& visit_scalar, const VisitOther& visit_other) {
  for_each_leaf(value, [&](Value& leaf) {
    if (auto* scalar = leaf.as<Scalar>()) visit_scalar(*scalar);
    if (auto* optional = leaf.as<OptionalScalar>()) visit_scalar(optional->scalar);
    if (auto* vector = leaf.as<Vector>())
      std::for_each(vector->elements.begin(), vector->elements.end(), visit_scalar);
    visit_other(leaf);
    auto* array = leaf.as<Array>();
    if (array == nullptr || !array->flat().attributes) return;
    Value attributes = *array->flat().attributes;
    for_each_piece(attributes, visit_scalar, visit_other);
    array->get<FlatArray>().attributes =
        std::make_shared<const List>(std::move(*attributes.as<List>()));
  });
}

template <class Visit>
void for_each_scalar(Value& value, const Visit& visit) {
  for_each_piece(value, visit, [](Value& /*other*/) {});
}

// Calls `visit(part, type)` on each machine value in `whole`.
template <class Visit>
void for_each_part(Value& whole, const Visit& visit) {
  const auto visit_scalar = [&](Scalar& scalar) {
    visit(scalar.number, machine_type(scalar.type));
    if (scalar.type == RType::Complex) visit(scalar.imaginary, ir::Type::Double);
    if (has_na_flag(scalar.type)) visit(scalar.missing, ir::Type::Bool);
    if (scalar.label) visit(scalar.label, ir::Type::Int64);
  };
  for_each_piece(whole, visit_scalar, [&](Value& value) {
    if (value.tag.code) visit(value.tag.code, ir::Type::Int32);
    if (is_union(value)) visit(value.as<Opaque>()->which, ir::Type::Int32);
    if (auto* optional = value.as<OptionalScalar>()) visit(optional->exists, ir::Type::Bool);
    if (auto* array = value.as<Array>()) {
      array->pin();
      visit(array->pointer, ir::Type::Pointer);
      visit(array->length, ir::Type::Int64);
      for (ir::Value& extent : array->extents) visit(extent, ir::Type::Int64);
      if (!array->is<FlatArray>()) return;
      FlatArray& flat = array->get<FlatArray>();
      for (ir::Value* flag : {&flat.has_dim, &flat.exists}) {
        if (*flag) visit(*flag, ir::Type::Bool);
      }
      for (Labels& labels : flat.labels) {
        if (!labels.pointer) continue;
        visit(labels.pointer, ir::Type::Pointer);
        visit(labels.exists, ir::Type::Bool);
      }
      array->inputs.clear();
    }
    if (auto* sequence = value.as<Sequence>()) {
      visit(sequence->length, ir::Type::Int64);
      if (sequence->pointer) visit(sequence->pointer, ir::Type::Pointer);
      for (ir::Value* part : {&sequence->first, &sequence->step, &sequence->last}) {
        if (*part) visit(*part, sequence->in_doubles ? ir::Type::Double : ir::Type::Int64);
      }
    }
  });
}

Value conform(ir::Builder& b, const Value& model, Value value);

Scalar conform(ir::Builder& b, const Scalar& model, const Scalar& scalar) {
  Scalar result = promote(b, scalar, model.type);
  if (model.label)
    result.label = scalar.label ? scalar.label : b.function().integer(ir::Type::Int64, 0);
  return result;
}

Array conform(ir::Builder& b, const Array& model, const Value& value) {
  ir::Function& f = b.function();
  Array array = flatten(b, value, model.type);
  const bool had_dim = !array.extents.empty() || value.as<Null>() != nullptr;
  for (std::size_t axis = array.extents.size(); axis < model.extents.size(); ++axis)
    array.extents.push_back(axis == 0 || had_dim ? array.length : b.like(array.length, 1));
  if (model.flat().has_dim && !array.flat().has_dim)
    array.get<FlatArray>().has_dim = f.boolean(had_dim);
  if (model.flat().exists && !array.flat().exists) array.get<FlatArray>().exists = f.boolean(true);
  if (model.flat().attributes) {
    List attributes = *model.flat().attributes;
    for (std::size_t k = 0; k < attributes.names.size(); ++k)
      attributes.elements[k] =
          conform(b, attributes.elements[k], attribute_of(array, attributes.names[k]));
    array.get<FlatArray>().attributes = std::make_shared<const List>(std::move(attributes));
  }
  std::vector<bool> has_labels;
  for (const Labels& labels : model.flat().labels)
    has_labels.push_back(static_cast<bool>(labels.pointer));
  return own_whole(b, std::move(array), has_labels);
}

// A value of the model's form that is not there. It may yet be copied, so it has no elements.
Value blank(ir::Function& f, Value model) {
  for_each_part(model, [&](ir::Value& part, ir::Type type) {
    part = type == ir::Type::Pointer ? f.undefined(type) : f.number(type, 0);
  });
  return model;
}

Value conform_to_union(ir::Builder& b, const Value& model, const Value& value) {
  ir::Function& f = b.function();
  const Opaque& wanted = *model.as<Opaque>();
  Value result = blank(f, model);
  Opaque& made = *result.as<Opaque>();
  std::set<std::size_t> filled;
  for (const Value& form : forms_of(value)) {
    const std::size_t k = find_form(wanted, form, f);
    const ir::Value own = b.like(made.which, static_cast<std::int64_t>(filled.size()));
    ensure(k < wanted.forms.size() && filled.insert(k).second, "a union has each form once");
    made.forms[k] = conform(b, wanted.forms[k], form);
    const ir::Value is_current =
        is_union(value) ? b.equal(value.as<Opaque>()->which, own) : f.boolean(true);
    made.which = b.select(is_current, b.like(own, static_cast<std::int64_t>(k)), made.which);
  }
  return result;
}

Value conform_elements(ir::Builder& b, const Value& model, Value value) {
  if (is_union(model) && !is_empty_store(value)) return conform_to_union(b, model, value);
  if (model.as<Opaque>() != nullptr) return blank(b.function(), model);
  if (is_empty_store(value)) {
    value = blank(b.function(), model);
    for_each_leaf(value, [&](Value& leaf) {
      if (is_flat(leaf)) leaf = listed(b, leaf.as<Array>()->type, {});
    });
    if (is_empty_store(model)) return value;
  }
  if (is_flat(model)) return conform(b, *model.as<Array>(), value);
  if (value.as<Text>() != nullptr && model.as<Text>() == nullptr)
    value = string_of(b, *value.as<Text>());
  if (const auto* wanted = model.as<OptionalScalar>()) {
    OptionalScalar optional{na(b, wanted->scalar.type),
                            b.function().boolean(value.as<Null>() == nullptr)};
    if (value.as<OptionalScalar>() != nullptr) optional = *value.as<OptionalScalar>();
    if (value.as<Scalar>() != nullptr) optional.scalar = *value.as<Scalar>();
    optional.scalar = conform(b, wanted->scalar, optional.scalar);
    return optional;
  }
  if (auto* scalar = value.as<Scalar>()) return conform(b, *model.as<Scalar>(), *scalar);
  if (auto* vector = value.as<Vector>()) {
    for (std::size_t k = 0; k < vector->elements.size(); ++k) {
      vector->elements[k] = conform(b, model.as<Vector>()->elements[k], vector->elements[k]);
    }
  }
  if (List* list = value.parts()) {
    for (std::size_t k = 0; k < list->elements.size(); ++k) {
      list->elements[k] = conform(b, model.parts()->elements[k], list->elements[k]);
    }
  }
  return value;
}

// `value` with the model's types, or with no parts where the model has none.
Value conform(ir::Builder& b, const Value& model, Value value) {
  TypeTag tag;
  if (model.tag.code) {
    const bool has_type = held_type(value) || value.as<Null>() != nullptr;
    tag = {type_code(b.function(), has_type ? value : untagged(model)), model.tag.types};
  }
  Value result = conform_elements(b, model, std::move(value));
  result.tag = tag;
  return result;
}

}  // namespace

void for_each_ir_value(Value& value, const std::function<void(ir::Value&)>& visit) {
  for_each_part(value, [&](ir::Value& part, ir::Type /*type*/) { visit(part); });
}

bool AbstractType::join(const ir::Function& function, const Binding* binding, bool keeps_types) {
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
  if (value_) return widen(*value_, *binding->value, {function, keeps_types}) || changed;
  value_ = binding->value;
  return true;
}

ir::Values AbstractType::pack(ir::Builder& b, const Binding* binding) const {
  ir::Function& f = b.function();
  ir::Values parts;
  if (!value_) return parts;
  const bool has_value = binding != nullptr && binding->value;
  Value value = has_value ? conform(b, *value_, *binding->value) : *value_;
  bool has_flat_array = false;
  for_each_leaf(value, [&](const Value& leaf) {
    has_flat_array = has_flat_array || is_flat(leaf) || is_union(leaf);
  });
  for_each_part(value, [&](ir::Value& part, ir::Type type) {
    // An array that is not there may yet be copied, so it is given no elements.
    const bool may_be_length =
        has_flat_array && (type == ir::Type::Int64 || type == ir::Type::Bool);
    parts.push_back(has_value ? part : may_be_length ? f.integer(type, 0) : f.undefined(type));
  });
  if (may_be_unset_) parts.push_back(has_value ? binding->is_set : f.boolean(false));
  return parts;
}

BindingPtr AbstractType::unpack(ir::Function& function, const ir::Values& parts) const {
  Binding binding{value_, function.boolean(value_.has_value()), promise_};
  if (binding.value) {
    auto part = parts.begin();
    ir::Values labels;
    for_each_scalar(*binding.value, [&](Scalar& scalar) {
      scalar.missing = function.boolean(false);  // One that was promoted to a real has no NA flag.
      labels.push_back(scalar.label);
    });
    for_each_part(*binding.value, [&](ir::Value& place, ir::Type /*type*/) { place = *part++; });
    for_each_piece(
        *binding.value, [](Scalar& /*scalar*/) {},
        [&](Value& leaf) {
          if (!leaf.tag.code) leaf.tag = {};
          if (leaf.tag.code) leaf = with_tag(function, leaf, leaf.tag);
        });
    // A name that is the same constant on every path can still be known.
    auto label = labels.begin();
    for_each_scalar(*binding.value, [&](Scalar& scalar) {
      const ir::Value known = *label++;
      if (known && known != kPresent && function.is_constant(known)) scalar.label = known;
    });
    if (may_be_unset_) binding.is_set = *part;
  }
  return std::make_shared<const Binding>(std::move(binding));
}

}  // namespace gk::front
