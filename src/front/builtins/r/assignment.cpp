// `<-` and its kin, and the replacement functions.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

class Assignment {
 public:
  Assignment(Lowering& cx, bool is_outer) : cx_(cx), is_outer_(is_outer) {}

  void assign(SEXP target, const Value& value) {
    const Scoped nested = cx_.go_deeper();
    if (TYPEOF(target) == STRSXP && Rf_length(target) == 1) target = r::symbol(r::text(target));
    if (TYPEOF(target) == SYMSXP && target != R_MissingArg) return assign_variable(target, value);
    if (TYPEOF(target) != LANGSXP || TYPEOF(CAR(target)) != SYMSXP || CDR(target) == R_NilValue) {
      cx_.errors.refuse("The left side of this assignment is not a variable or a part of one.");
    }
    SEXP whole = CADR(target);
    if (assign_cell(target, value)) return;
    const Callable replace = cx_.names.resolve(r::symbol(r::text(CAR(target)) + "<-"));
    // As in R, the old value and the new part reach the replacement function in hidden variables.
    std::vector<Argument> arguments = cx_.calls.arguments_of(target);
    const Value old = read(whole);
    const bool is_value = !has_handler(replace) || cx_.is_whole_function() || is_flat(old);
    if (!is_value) require_permission(whole, old, value);
    arguments[0].expression = hide("*tmp*", old);
    arguments.push_back({"value", hide("*value*", value)});
    const Value changed = cx_.calls.call(replace, target, arguments);
    for (SEXP hidden : {arguments.front().expression, arguments.back().expression})
      cx_.scopes.forget(*cx_.frame, hidden);
    const auto* array = old.as<Array>();
    if (is_value || array == nullptr) return assign(whole, changed);
    // A local array is changed where it is, but R may have widened it.
    if (old.tag.code && TYPEOF(whole) == SYMSXP)
      cx_.scopes.set(is_outer_ ? outer_owner(whole) : *cx_.frame, whole, changed);
  }

  // `x[[k]] <- c(x[[k]], more)`, without a copy of the element. Gives the new element, or nothing
  // if the general code is needed.
  std::optional<Value> append_to_element(SEXP target, SEXP value) {
    if (!is_long_list_element(target) || !cx_.names.is_unmasked(CAR(value)) ||
        Rf_length(value) != 3 || TAG(CDR(value)) != R_NilValue || TAG(CDDR(value)) != R_NilValue ||
        CADDR(value) == R_DotsSymbol || TYPEOF(CADR(target)) != SYMSXP || is_outer_)
      return std::nullopt;
    const Checkpoint start = cx_.flow.checkpoint();
    const Value list = read(CADR(target));
    Value changed = Null{};
    if (is_record(list, RecordKind::Growable)) {
      const Value position = cx_.evaluate(CADDR(target));
      const Value offset =
          cx_.calls.call_prelude("existing_offset", "[[", target, {list, position});
      if (offset.as<Null>() == nullptr) {
        changed = cx_.calls.call_prelude("with_appended", "[[<-", target,
                                         {list, offset, cx_.evaluate(CADDR(value))});
      }
      if (changed.as<Null>() == nullptr && !cx_.flow.has_changed(start)) {
        assign(CADR(target), changed);
        return cx_.calls.call_prelude("stored_element", "[[", target, {changed, offset});
      }
    }
    cx_.flow.go_back(start);
    return std::nullopt;
  }

 private:
  bool is_subscript(SEXP code) const {
    return (r::is_call_to(code, "[") || r::is_call_to(code, "[[")) &&
           cx_.names.is_unmasked(CAR(code)) &&
           cx_.names.is_unmasked(r::symbol(r::text(CAR(code)) + "<-"));
  }

  // Whether the code may stand for an element of a growable list, with no method to call.
  bool is_long_list_element(SEXP code) const {
    return cx_.is_whole_function() && !cx_.frame->in_prelude && r::is_call_to(code, "[[") &&
           Rf_length(code) == 3 && is_subscript(code) && cx_.inferred.classes.empty();
  }

  // Copying the element out of a long list and back would cost its length, where R pays nothing.
  bool assign_cell(SEXP target, const Value& value) {
    SEXP element = CADR(target);
    if (!is_long_list_element(element) || !is_subscript(target)) return false;
    const Checkpoint start = cx_.flow.checkpoint();
    const Value changed = with_cell(target, value);
    // R evaluates the subscript of the list twice, which shows if it has effects.
    if (changed.as<Null>() != nullptr || cx_.flow.has_changed(start)) {
      cx_.flow.go_back(start);
      return false;
    }
    assign(CADR(element), changed);
    return true;
  }

  // NULL if the prelude's function of this name does not serve.
  Value with_cell(SEXP target, const Value& value) {
    const std::vector<Argument> given = cx_.calls.arguments_of(target);
    const auto is_special = [](const Argument& argument) {
      return !argument.name.empty() || argument.expression == R_MissingArg;
    };
    if (given.size() < 2 || given.size() > 3 || std::any_of(given.begin(), given.end(), is_special))
      return Null{};
    const Value list = read(CADR(CADR(target)));
    if (!is_record(list, RecordKind::Growable)) return Null{};
    const Value position = cx_.evaluate(CADDR(CADR(target)));
    List subscripts{{}, std::vector<std::string>(given.size() - 1)};
    for (std::size_t k = 1; k < given.size(); ++k) {
      subscripts.elements.push_back(cx_.evaluate(given[k].expression));
      if (possible_types(subscripts.elements.back()).lowest() <= RType::Logical) return Null{};
    }
    return cx_.calls.call_prelude("with_cell", "[<-", target,
                                  {list, position, untagged(value), subscripts});
  }

  SEXP hide(std::string name, const Value& value) {
    // A subscript may hold an assignment of its own.
    while (cx_.scopes.owner(cx_.frame, r::symbol(name)) == cx_.frame) name += '*';
    SEXP symbol = r::symbol(name);
    cx_.scopes.set(*cx_.frame, symbol, value);
    return symbol;
  }

  Frame& outer_owner(SEXP symbol) {
    Frame* found = cx_.scopes.owner(cx_.frame->callee.frame, symbol);
    if (found != nullptr) return *found;
    if (cx_.is_whole_function()) return cx_.environments.will_assign(symbol);
    cx_.errors.refuse(
        "`<<-` would change " + quoted(r::text(symbol)) + ", which is outside the compiled code.",
        "Pass it to the kernel as an array argument.");
  }

  void assign_variable(SEXP symbol, Value value) {
    auto* function = value.as<Callable>();
    if (function != nullptr && function->name == "function") function->name = r::text(symbol);
    cx_.scopes.assign(is_outer_ ? outer_owner(symbol) : *cx_.frame, symbol, std::move(value));
  }

  // R would read the field by a part of its name, but write a new one.
  void require_full_name(SEXP field) {
    const Value holder = cx_.lower(CADR(field));
    const std::string name = field_name(cx_, CADDR(field));
    if (holder.as<List>() != nullptr && !r::match_name(holder.as<List>()->names, name, false))
      cx_.errors.refuse("The list has no field " + quoted(name) + " to change.",
                        "Spell its name in full.");
  }

  // The old value of what is being changed.
  Value read(SEXP whole) {
    if (!is_outer_) return cx_.evaluate(whole);
    if (TYPEOF(whole) == SYMSXP) {
      Frame& owner = outer_owner(whole);
      cx_.environments.will_update(owner, whole);
      return cx_.scopes.read_in(owner, whole);
    }
    SEXP variable = whole;
    while (TYPEOF(variable) == LANGSXP) variable = CADR(variable);
    if (TYPEOF(variable) != SYMSXP || cx_.scopes.owner(cx_.frame, variable) == cx_.frame)
      cx_.errors.refuse("`<<-` cannot tell which variable this is a part of.",
                        "Rename the local one.");
    return cx_.evaluate(whole);
  }

  // The variable gets a copy of its own, of a type that can hold the part.
  void change_value(SEXP whole, const std::string& name, const Value& old, const Value& part) {
    SEXP variable = whole;
    for (; TYPEOF(variable) == LANGSXP; variable = CADR(variable)) {
      if (r::is_call_to(variable, "$")) require_full_name(variable);
    }
    if (TYPEOF(variable) != SYMSXP)
      cx_.errors.refuse("The left side of this assignment has no variable.");
    Frame* owner = is_outer_ ? &outer_owner(variable) : cx_.scopes.owner(cx_.frame, variable);
    if (owner == nullptr || (!is_outer_ && owner != cx_.frame)) {
      cx_.errors.refuse(
          "This would make a local copy of " + name + " and change that.",
          "Give the copy a name of its own first; or, to change the kernel's variable, use `<<-`.");
    }
    const RType type = element_type(old).value();
    const bool is_long = element_type(part) && !as_vector(part);
    const Scalar model =
        is_long ? Scalar{*element_type(part), {}, {}} : elements_of(cx_, part, R_NilValue)[0];
    const RType wanted = common_model({type, {}, {}}, model).type;
    cx_.locals.will_change(*owner, variable,
                           variable == whole && type != RType::Raw ? wanted : RType::Raw);
    if (old.as<Array>() == nullptr || !old.as<Array>()->is_local()) {
      cx_.errors.refuse(
          "Cannot write to " + name + ", which is not one of the kernel's array arguments.",
          "Pass it to the kernel as an argument of its own.");
    }
  }

  void require_permission(SEXP whole, const Value& old, const Value& part) {
    cx_.inputs.want_array(old, 1);
    const auto* array = old.as<Array>();
    if (array == nullptr && old.as<Sequence>() == nullptr) return;
    const std::string name = mention(cx_, whole, "the array");
    if (array == nullptr || !array->is<Reference>()) return change_value(whole, name, old, part);
    cx_.inputs.will_write(*array, name);
    if (is_outer_ || cx_.frame->callee.writes_through || array->get<Reference>().maker == cx_.frame)
      return;
    const std::string helper = cx_.frame->callee.name;
    cx_.errors.refuse(
        "In R, " + quoted(helper + "()") + " would change only its own copy of " + name + ".",
        "To write to the kernel's array, mark the helper: " +
            quoted(helper + " <- deviceFunction(" + helper + ")") + "." +
            (cx_.frame->callee.frame != nullptr ? " Or use `<<-`." : ""));
  }

  Lowering& cx_;
  const bool is_outer_;
};

template <bool kOuter>
Value lower_assignment(Lowering& cx, const Call& call) {
  if (appends(call["x"], call["value"])) {
    if (auto element = Assignment(cx, kOuter).append_to_element(call["x"], call["value"]))
      return *element;
  }
  const bool extends = appends(call["x"], call["value"], {"c", "append", "cbind", "rbind"});
  const Scoped append(cx.frame->append, extends ? call["value"] : SEXP{});
  Value value = open_appended(cx, call, cx.evaluate(call["value"]));
  Assignment(cx, kOuter).assign(call["x"], value);
  // In `u <- v <- numeric(n)` the array is now v's, so u must copy it.
  if (auto* array = value.as<Array>()) array->pin();
  return value;
}

// The position that a name or a constant selects, which is the length if it is a new one.
std::optional<std::size_t> fixed_position(Lowering& cx, const Value& subscript,
                                          std::vector<std::string>& names, std::size_t length) {
  if (const auto* name = subscript.as<Text>()) {
    names.resize(length);
    const std::size_t position =
        std::find(names.begin(), names.end(), name->text()) - names.begin();
    if (position == length) names.push_back(name->text());
    return position;
  }
  const auto* scalar = subscript.as<Scalar>();
  const auto number = scalar != nullptr && scalar->type > RType::Logical
                          ? constant_value(cx.f, *scalar)
                          : std::nullopt;
  if (!number || *number < 1 || *number >= static_cast<double>(length) + 2) return std::nullopt;
  const auto position = static_cast<std::size_t>(*number) - 1;
  if (position == length && !names.empty()) names.emplace_back();
  return position;
}

Value replace_in_list(Lowering& cx, List list, const Value& subscript, const Value& value) {
  const auto position = fixed_position(cx, subscript, list.names, list.elements.size());
  if (!position || value.as<Null>() != nullptr) {
    cx.errors.refuse("A list's element can only be set, and by a name or a constant position.");
  }
  list.elements.resize(std::max(list.elements.size(), *position + 1));
  list.names.resize(list.elements.size());
  list.elements[*position] = value;
  return make_list(cx, std::move(list));
}

Value replace_in_vector(Lowering& cx, Vector vector, SEXP name, SEXP subscript,
                        const Scalar& value) {
  std::vector<Scalar>& elements = vector.elements;
  const Value index = cx.lower(subscript);
  if (const auto position = fixed_position(cx, index, vector.names, elements.size())) {
    elements.resize(std::max(elements.size(), *position + 1));
    elements[*position] = value;
    return combine(cx, std::move(vector));
  }
  const ir::Value offset = checked_offset(cx, cx.scalar(index, subscript), length_of(cx, vector),
                                          mention(cx, name, "the vector"));
  elements.push_back(value);
  const std::vector<Scalar> alike = as_vector(combine(cx, vector)).value().elements;
  elements.pop_back();
  for (std::size_t k = 0; k < elements.size(); ++k) {
    const ir::Value is_it = cx.b.equal(offset, cx.b.like(offset, static_cast<std::int64_t>(k)));
    elements[k] = select(cx.b, is_it, alike.back(), alike[k]);
  }
  return combine(cx, std::move(vector));
}

template <bool kExact>
Value lower_replace_element(Lowering& cx, const Call& call) {
  if (!is_hidden(call["x"])) {
    cx.errors.refuse(quoted(call.callee()) + " cannot be called directly.",
                     "Write `x[i] <- value`.");
  }
  SEXP name = CADR(call.code());
  Value whole = cx.lower(call["x"]);
  const Value part = cx.evaluate(call["value"]);
  const std::vector<Argument>& subscripts = call.dots();
  if (kExact && whole.as<List>() != nullptr && subscripts.size() == 1) {
    return replace_in_list(cx, *whole.as<List>(), cx.lower(subscripts[0].expression), part);
  }
  const Scalar value = cx.scalar(part, R_NilValue);
  if (const auto* array = whole.as<Array>()) {
    return cx.locals.holding(whole, [&] {
      const ir::Value offset = locate(cx, *array, name, subscripts);
      const Scalar stored = cx.convert_exactly(value, array->type, mention(cx, name, "the array"));
      store_element(cx, *array, offset, stored);
      return whole;
    });
  }
  const auto vector = as_vector(whole);
  if (!vector || subscripts.size() != 1) {
    cx.errors.refuse("Cannot assign to an element of " + describe(whole) + " in this way.");
  }
  return replace_in_vector(cx, *vector, name, subscripts[0].expression, value);
}

Value lower_replace_field(Lowering& cx, const Call& call) {
  Value whole = cx.lower(call["x"]);
  if (cx.is_whole_function()) {
    const Text name{field_name(cx, call["name"])};
    return cx.calls.call_prelude("replace_field", call.callee(), call.code(),
                                 {whole, name, cx.types.null_or_not(cx.evaluate(call["value"]))});
  }
  if (whole.as<List>() == nullptr) {
    cx.errors.refuse(
        "Cannot assign to a field of " + describe(whole) + " that was not made in the kernel.",
        "Pass what is to be written as an array argument of its own.");
  }
  return replace_in_list(cx, *whole.as<List>(), Text{field_name(cx, call["name"])},
                         cx.evaluate(call["value"]));
}

}  // namespace

Builtins assignment_builtins() {
  return {
      {"<-", {"x", "value"}, lower_assignment<false>, kSyntax | kInvisible},
      {"=", {"x", "value"}, lower_assignment<false>, kSyntax | kInvisible},
      {"<<-", {"x", "value"}, lower_assignment<true>, kSyntax | kInvisible},
      {"[<-",
       {"x", "...", "value"},
       lower_replace_element<false>,
       kSelects | kAssigns,
       dispatch_subscript<false>},
      {"[[<-",
       {"x", "...", "value"},
       lower_replace_element<true>,
       kSelects | kAssigns,
       dispatch_subscript<true>},
      {"$<-", {"x", "name", "value"}, lower_replace_field, kSelects},
  };
}

}  // namespace gk::front
