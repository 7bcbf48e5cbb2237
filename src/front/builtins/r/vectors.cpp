// Short vectors and lists, and the elements of anything that has them.
#include "front/builtins/broadcast.h"
#include "front/builtins/families.h"
#include "front/values/flat_arrays.h"
#include "front/values/strings.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

// Each statement such as `v <- c(v, v)` or `l <- list(l, l)` could otherwise double the work.
constexpr std::size_t kMaxParts = 100000;
constexpr int kMaxListDepth = 32;

void require_few_parts(const Lowering& cx, std::size_t parts) {
  if (parts <= kMaxParts) return;
  cx.errors.refuse(
      "A vector or list made in a kernel can have at most " + std::to_string(kMaxParts) + " parts.",
      "Make it beforehand, in R.");
}

std::size_t count_parts(const Lowering& cx, const List& list, int depth) {
  if (depth > kMaxListDepth)
    cx.errors.refuse("A list is nested more than " + std::to_string(kMaxListDepth) + " deep.");
  std::size_t parts = list.elements.size();
  for (const Value& element : list.elements) {
    if (const auto* inner = element.as<List>()) parts += count_parts(cx, *inner, depth + 1);
    if (const auto* vector = element.as<Vector>()) parts += vector->elements.size();
  }
  return parts;
}

// R joins an argument's name to that of each element, or to its position.
void name_elements(Lowering& cx, const std::string& name, std::vector<Scalar>& elements) {
  ir::Builder& b = cx.b;
  std::int64_t position = 0;
  for (Scalar& element : elements) {
    const Scalar number =
        to_string(b, known(b, RType::Integer, cx.f.integer(ir::Type::Int32, ++position)));
    const Scalar plain =
        elements.size() == 1 ? string_constant(b, name) : with_prefix(cx, name, number);
    const ir::Value own = element.label;
    element.label = plain.number;
    if (!own) continue;
    const ir::Value is_unnamed =
        b.or_(b.equal(own, b.like(own, 0)), b.equal(own, string_constant(b, R_BlankString).number));
    element.label = b.select(is_unnamed, plain.number,
                             with_prefix(cx, name + '.', known(b, RType::String, own)).number);
  }
}

Value lower_c(Lowering& cx, const Call& call) {
  Vector all;
  bool has_names = false;
  for (const Argument& argument : call.dots()) {
    const Value value = as_data(cx, cx.lower(argument.expression));
    if (value.as<Null>() != nullptr) continue;
    Vector part = as_vector(value).value_or(Vector{});
    if (part.elements.empty()) part.elements = {cx.scalar(value, argument.expression)};
    if (!argument.name.empty() && cx.is_whole_function()) {
      name_elements(cx, argument.name, part.elements);
    } else if (!argument.name.empty()) {
      // R numbers the names of a longer part; such names cannot be asked for here.
      part.names.assign(part.elements.size(),
                        part.elements.size() == 1 && part.names.empty() ? argument.name : "");
    }
    has_names = has_names || !part.names.empty();
    part.names.resize(part.elements.size());
    all.elements.insert(all.elements.end(), part.elements.begin(), part.elements.end());
    all.names.insert(all.names.end(), part.names.begin(), part.names.end());
    require_few_parts(cx, all.elements.size());
  }
  if (!has_names) all.names.clear();
  return all.elements.empty() ? Null{} : combine(cx, std::move(all));
}

Value dispatch_c(Lowering& cx, const Callable& callee, SEXP call, const Arguments& arguments) {
  EvaluatedCall evaluated(cx, callee, call, arguments);
  evaluated.evaluate_all();
  // A kernel has no character vectors, but R can join constants.
  const auto is_text = [](const Value& value) { return value.as<Text>() != nullptr; };
  if (!cx.is_whole_function() && !arguments.empty() &&
      std::all_of(evaluated.values.begin(), evaluated.values.end(), is_text)) {
    if (auto strings = cx.constants.call(*callee.builtin, {evaluated.values, evaluated.names()}))
      return *strings;
  }
  const Code code = [&] {
    if (auto result = evaluated.by_record()) return *result;
    if (evaluated.has_short_operands(true)) return evaluated.as_written();
    return evaluated.null_if_all_are(evaluated.call_method("array"), evaluated.values);
  };
  const Promotion promotion(evaluated.values, RType::Logical);
  if (EvaluatedCall::can_promote(promotion, evaluated.values))
    return evaluated.promoted(promotion, evaluated.values, code);
  evaluated.resolve_types();
  return code();
}

Value lower_list(Lowering& cx, const Call& call) {
  List list;
  for (const Argument& argument : call.dots()) {
    // Each is copied at once, as a later one may change it.
    const std::string part = std::to_string(list.elements.size()) + ':';
    list.elements.push_back(cx.locals.own(cx.evaluate(argument.expression),
                                          {cx.frame, call.code(), part}, std::nullopt));
    list.names.push_back(argument.name);
  }
  return make_list(cx, std::move(list));
}

Value lower_unname(Lowering& cx, const Call& call) {
  Value value = cx.evaluate(call["obj"]);
  if (as_vector(value))
    return with_tag(cx.f, combine(cx, {elements_of(cx, untagged(value), call["obj"]), {}}),
                    value.tag);
  if (is_flat(value)) value.as<Array>()->get<FlatArray>().labels.clear();
  if (is_flat(value) && value.as<Array>()->flat().attributes)
    return cx.calls.call_prelude("without_empty_dimnames", call.callee(), call.code(), {value});
  if (auto* list = value.as<List>()) list->names.assign(list->names.size(), "");
  if (!element_type(value) && value.as<List>() == nullptr) return cx.scalar(value, call["obj"]);
  return value;
}

}  // namespace

Value make_list(const Lowering& cx, List list) {
  require_few_parts(cx, count_parts(cx, list, 1));
  for (Value& element : list.elements) {
    auto* array = element.as<Array>();
    if (array != nullptr && array->is<Reference>()) array->get<Reference>().is_alias = true;
  }
  return list;
}

void require_alike(const Lowering& cx, RType a, RType b) {
  if ((a == RType::Raw) != (b == RType::Raw))
    cx.errors.refuse("Raw values cannot be mixed with others.");
  if (std::min(a, b) == RType::Complex && a != b)
    cx.errors.refuse("Complex numbers cannot be mixed with strings.");
}

Value combine(Lowering& cx, Vector vector) {
  Scalar model = vector.elements[0];
  for (const Scalar& element : vector.elements) {
    require_alike(cx, model.type, element.type);
    model = common_model(model, element);
  }
  for (Scalar& element : vector.elements) {
    const ir::Value label = element.label;
    element = promote(cx.b, element, model.type);
    element.label = label;
    element.is_literal = model.is_literal;
    element.input = -1;
  }
  return vector.elements.size() == 1 && vector.names.empty() ? Value(vector.elements[0]) : vector;
}

Builtins vector_builtins() {
  return {
      {"c", {"..."}, lower_c, kCommonClass, dispatch_c},
      {"unname", {"obj"}, lower_unname, kRearranges},
      {"list", {"..."}, lower_list, kPassesValues | kTakesUnions},
  };
}

}  // namespace gk::front
