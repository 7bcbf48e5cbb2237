// `[`, `[[` and `$`.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

using ir::Op;
using ir::Type;

void require_position(const Lowering& cx, const Scalar& subscript) {
  if (subscript.type <= RType::Logical || subscript.type == RType::Complex) {
    cx.errors.refuse("A subscript must be a number, not " + describe(subscript) + ".",
                     "Use `if` to choose, or convert with `as.integer()`.");
  }
}

const char* bounds_hint(const Lowering& cx, ir::Value index) {
  if (cx.f.is_constant(index) || cx.worklist)
    return "It must pick one element that exists: none is dropped or added.";
  if (r::mentions(cx.errors.location.code, {Rf_install("threadIdx"), Rf_install("blockIdx")}))
    return "`threadIdx` and `blockIdx` count from 0, and R's subscripts from 1.";
  return "The launch may have more threads than there are elements, so test an index first: "
         "`if (i <= length(x))`.";
}

// Gives the offset. `noun` says what the extent is, and `first` is the least subscript.
ir::Value check_subscript(Lowering& cx, const Scalar& subscript, ir::Value extent,
                          const std::string& array, const std::string& noun, int first) {
  ir::Builder& b = cx.b;
  const ir::Value index = truncated(cx, subscript);
  const ir::Value offset = b.sub(index, b.like(index, first));
  if (!cx.options().check_bounds) return offset;
  ir::Value within = b.apply(Op::Within, {b.add(index, b.like(index, 1 - first)), extent});
  if (first == 0 && is_real(subscript.type)) {  // truncated() gives 0 for a bad subscript too.
    const ir::Value size = b.apply(Op::Abs, {subscript.number});
    within = b.and_(within, b.less_equal(size, b.like(size, std::int64_t{1} << 60)));
  }
  // The range is checked first: an integer from memory that passes cannot be NA, so the second
  // check can be removed.
  for (const ir::Value holds : {within, b.not_(subscript.missing)}) {
    cx.errors.check(holds,
                    {"Subscript ", detail(0, subscript.type),
                     " is out of bounds for " + array + ", whose " + noun + " is ",
                     detail(1, RType::Int64), first == 0 ? " (counting from 0)." : "."},
                    {subscript, known(b, RType::Int64, extent)}, bounds_hint(cx, index));
  }
  return offset;
}

bool counts_from_zero(const Lowering& cx, SEXP subscript) {
  if (cx.options().zero_based.empty()) return false;
  for (std::vector<SEXP> pending = {subscript}; !pending.empty();) {
    SEXP code = pending.back();
    pending.pop_back();
    if (TYPEOF(code) == SYMSXP && cx.options().zero_based.count(r::text(code)) != 0) {
      const Frame* owner = cx.scopes.owner(cx.frame, code);
      if (owner != nullptr && owner->callee.definition != nullptr) return true;
    }
    if (TYPEOF(code) != LANGSXP || r::is_call_to(code, "[") || r::is_call_to(code, "[[")) continue;
    for (SEXP part = CDR(code); part != R_NilValue; part = CDR(part)) pending.push_back(CAR(part));
  }
  return false;
}

Scalar one_subscript(Lowering& cx, SEXP subscript) {
  if (subscript == R_MissingArg) {
    cx.errors.refuse("An empty subscript selects many elements.",
                     "A kernel works on one element at a time: use a loop.");
  }
  return cx.scalar(as_subscript(cx, cx.evaluate(subscript)), subscript);
}

void require_rank(Lowering& cx, const Array& array, const std::string& name, std::size_t rank) {
  cx.inputs.need_hidden_parameters("More than one subscript");
  cx.inputs.want_array(array, static_cast<int>(rank));
  if (rank == array.extents.size()) return;
  cx.errors.refuse("Incorrect number of dimensions: " + name + " is " + describe(array) +
                   ", but has " + std::to_string(rank) + " subscripts.");
}

using Offsets = std::function<ir::Value(std::size_t axis)>;

ir::Value flat_offset(Lowering& cx, const Array& array, const Offsets& offset_along) {
  ir::Value offset = offset_along(0);
  ir::Value stride = cx.b.like(offset, 1);
  for (std::size_t axis = 1; axis < array.extents.size(); ++axis) {
    stride = cx.b.mul(stride, array.extents[axis - 1]);
    offset = cx.b.add(offset, cx.b.mul(offset_along(axis), stride));
  }
  return offset;
}

// A value is subscripted as in R: NA selects NA, and so does `[` beyond the end of a vector.
Value subscript_value(Lowering& cx, const Value& whole, const std::string& name,
                      const std::vector<Scalar>& subscripts, bool is_exact) {
  ir::Builder& b = cx.b;
  const auto* array = whole.as<Array>();
  const ir::Value length = length_of(cx, whole);
  const std::size_t rank = subscripts.size();
  if (rank > 1 && array == nullptr)
    cx.errors.refuse("Incorrect number of dimensions: " + name + " is a vector.");
  if (rank > 1) require_rank(cx, *array, name, rank);
  ir::Value selects_na = cx.f.boolean(false);
  if (!is_exact) {
    for (const Scalar& subscript : subscripts) selects_na = b.or_(selects_na, is_na(b, subscript));
  }
  if (!is_exact && rank == 1) {
    const Scalar beyond = known(b, RType::Int64, b.add(length, b.like(length, 1)));
    selects_na = b.or_(selects_na, compare(cx, Op::LessEqual, beyond, subscripts[0]).number);
  }
  return cx.flow.branch(
      selects_na,
      [&]() -> Value {
        Scalar absent = na(b, element_type(whole).value());
        const auto vector = as_vector(whole);
        absent.is_literal = vector && vector->elements[0].is_literal;
        return absent;
      },
      [&]() -> Value {
        if (rank == 1)
          return element_at(cx, whole, checked_offset(cx, subscripts[0], length, name));
        return element_at(cx, whole, flat_offset(cx, *array, [&](std::size_t axis) {
                            return check_subscript(cx, subscripts[axis], array->extents[axis], name,
                                                   extent_noun(axis, rank), 1);
                          }));
      });
}

bool is_list(const Value& value) {
  return value.as<List>() != nullptr || value.as<ExternalList>() != nullptr;
}

const char* subscript_hint(const Value& whole) {
  if (is_list(whole)) return "Use `$` or `[[` to take a column or a field first.";
  if (whole.as<Null>() != nullptr) return "A column or a field that does not exist is NULL.";
  return "A kernel's vectors hold numbers. Give strings as codes: `match(x, unique(x))`.";
}

// A string, or a variable that holds one. Either can be lowered twice with no harm.
std::optional<Text> as_name(Lowering& cx, SEXP subscript) {
  if (subscript == R_MissingArg || TYPEOF(subscript) == LANGSXP) return std::nullopt;
  const Value value = cx.lower(subscript);
  return value.as<Text>() != nullptr ? std::optional(*value.as<Text>()) : std::nullopt;
}

Value named(Lowering& cx, const Value& whole, const std::string& name, const Text& label) {
  const auto* array = whole.as<Array>();
  if (array != nullptr && array->inputs.size() == 1) {
    cx.inputs.will_snapshot(*array);
    const AccessPath source = cx.program.inputs[*array->inputs.begin()].source;
    return list_element(cx, ExternalList{source, cx.inputs.peek(source)}, label, false);
  }
  const auto* vector = whole.as<Vector>();
  const auto found = vector != nullptr && !label.text().empty()
                         ? r::match_name(vector->names, label.text(), false)
                         : std::nullopt;
  if (!found)
    cx.errors.refuse("No element of " + name + " is known by the name " + quoted(label.text()) +
                     ".");
  return vector->elements[*found];
}

template <bool kExact>
Value lower_subscript(Lowering& cx, const Call& call) {
  Value whole = cx.lower(call["x"]);
  std::vector<Argument> given = call.dots();
  const auto* table = whole.as<ExternalList>();
  if (table != nullptr && given.size() == 2 && Rf_inherits(table->object, "data.frame")) {
    whole = list_element(cx, whole, cx.lower(given[1].expression), false);
    given.pop_back();
    if (whole.as<Array>() != nullptr && !whole.as<Array>()->extents.empty())
      cx.errors.refuse("This column is a matrix.");
  }
  if (kExact && is_list(whole) && given.size() == 1)
    return list_element(cx, whole, cx.lower(given[0].expression), false);
  cx.inputs.want_array(whole, 1);
  const auto* array = whole.as<Array>();
  const std::string name = mention(cx, call["x"], "the vector");
  if (given.size() == 1 && element_type(whole)) {
    const auto label = holds_local_array(whole) ? std::nullopt : as_name(cx, given[0].expression);
    if (label) return named(cx, whole, name, *label);
  }
  if (array != nullptr && array->is<Reference>())
    return element_at(cx, whole, locate(cx, *array, call["x"], given));
  if (!element_type(whole) || given.empty()) {
    cx.errors.refuse("Cannot take one element of " + describe(whole) + " in this way.",
                     subscript_hint(whole));
  }
  Value element = cx.locals.holding(whole, [&] {
    std::vector<Scalar> subscripts;
    for (const Argument& argument : given) {
      const Scalar subscript = one_subscript(cx, argument.expression);
      require_position(cx, subscript);
      const Scalar one = known(cx.b, RType::Integer, cx.f.integer(Type::Int32, 1));
      subscripts.push_back(counts_from_zero(cx, argument.expression)
                               ? arithmetic(cx, Op::Add, subscript, one)
                               : subscript);
    }
    return subscript_value(cx, whole, name, subscripts, kExact);
  });
  element.classes = whole.classes;  // It may be a data frame's column.
  return element;
}

Value lower_field(Lowering& cx, const Call& call) {
  const Value whole = cx.lower(call["x"]);
  if (whole.as<Null>() != nullptr && cx.is_whole_function()) return whole;
  if (!is_list(whole)) {
    cx.errors.refuse("`$` needs a list, not " + describe(whole) + ".",
                     whole.as<Opaque>() != nullptr
                         ? "Give it all its fields or columns before the loop or the `if`."
                         : "");
  }
  return list_element(cx, whole, Text{field_name(cx, call["name"])}, true);
}

}  // namespace

ir::Value truncated(Lowering& cx, const Scalar& subscript) {
  ir::Builder& b = cx.b;
  require_position(cx, subscript);
  const ir::Value x = subscript.number;
  const ir::Value integral = b.convert(x, Type::Int64);
  if (!is_real(subscript.type)) return integral;
  const ir::Value is_sane = b.less_equal(b.apply(Op::Abs, {x}), b.like(x, std::int64_t{1} << 60));
  return b.select(is_sane, integral, b.like(integral, 0));
}

Value list_element(Lowering& cx, const Value& whole, const Value& subscript, bool partly) {
  using Step = AccessPath::Step;
  const auto* name = subscript.as<Text>();
  const auto* scalar = subscript.as<Scalar>();
  const double position = scalar != nullptr ? constant_value(cx.f, *scalar).value_or(0) : 0;
  if (name == nullptr && !(position >= 1 && position < 0x1p31)) {
    cx.errors.refuse("A list's element must be chosen by a name or a constant position.");
  }
  const int offset = static_cast<int>(position) - 1;
  if (const auto* external = whole.as<ExternalList>()) {
    if (name == nullptr) {
      return cx.inputs.element_of(*external, {Step::Kind::Position, "", offset},
                                  "[[" + std::to_string(offset + 1) + "]]");
    }
    return cx.inputs.element_of(*external,
                                {partly ? Step::Kind::PartialName : Step::Kind::Name, name->text()},
                                partly ? '$' + name->text() : "[[\"" + name->text() + "\"]]");
  }
  if (whole.as<List>() == nullptr)
    cx.errors.refuse("A list is needed, but this is " + describe(whole) + ".");
  const List& list = *whole.as<List>();
  if (name == nullptr) {
    if (offset >= static_cast<int>(list.elements.size()))
      cx.errors.refuse("The list's subscript is out of bounds.");
    return list.elements[offset];
  }
  const auto found = r::match_name(list.names, name->text(), partly);
  return found ? list.elements[*found] : Null{};
}

std::string extent_noun(std::size_t axis, std::size_t rank) {
  if (rank == 2) return axis == 0 ? "number of rows" : "number of columns";
  return "extent " + std::to_string(axis + 1);
}

std::string field_name(const Lowering& cx, SEXP name) {
  if (TYPEOF(name) != SYMSXP && (TYPEOF(name) != STRSXP || Rf_length(name) != 1)) {
    cx.errors.refuse("`$` must be followed by a name.");
  }
  return r::text(name);
}

Value as_subscript(Lowering& cx, const Value& value) {
  const bool is_position =
      possible_types(value).lowest() > RType::Logical && held_type(value) <= RType::Double;
  return is_position ? untagged(value) : cx.types.resolve_type(value);
}

ir::Value checked_offset(Lowering& cx, const Scalar& subscript, ir::Value length,
                         const std::string& name) {
  return check_subscript(cx, subscript, length, name, "length", 1);
}

ir::Value locate(Lowering& cx, const Array& array, SEXP name,
                 const std::vector<Argument>& subscripts) {
  const std::string called = mention(cx, name, "the array");
  const std::size_t rank = subscripts.size();
  ir::Values given;
  const auto offset_along = [&](std::size_t axis) {
    SEXP code = subscripts.empty() ? R_MissingArg : subscripts[axis].expression;
    const Scalar subscript = one_subscript(cx, code);
    require_position(cx, subscript);
    const int first = counts_from_zero(cx, code) ? 0 : 1;
    given.push_back(cx.b.sub(subscript.number, cx.b.like(subscript.number, first)));
    return check_subscript(cx, subscript, rank > 1 ? array.extents[axis] : array.length, called,
                           rank > 1 ? extent_noun(axis, rank) : "length", first);
  };
  if (rank > 1) require_rank(cx, array, called, rank);
  const ir::Value offset = rank > 1 ? flat_offset(cx, array, offset_along) : offset_along(0);
  cx.subscripts[offset] = std::move(given);
  return offset;
}

Builtins subscript_builtins() {
  return {
      {"[",
       {"x", "...", "drop"},
       lower_subscript<false>,
       kRearranges | kSelects,
       dispatch_subscript<false>},
      {"[[", {"x", "..."}, lower_subscript<true>, kRearranges | kSelects, dispatch_subscript<true>},
      {"$", {"x", "name"}, lower_field, kPassesValues | kSelects},
  };
}

}  // namespace gk::front
