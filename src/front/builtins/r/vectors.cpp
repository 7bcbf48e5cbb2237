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
  cx.refuse(
      "A vector or list made in a kernel can have at most " + std::to_string(kMaxParts) + " parts.",
      "Make it beforehand, in R.");
}

std::size_t count_parts(const Lowering& cx, const List& list, int depth) {
  if (depth > kMaxListDepth)
    cx.refuse("A list is nested more than " + std::to_string(kMaxListDepth) + " deep.");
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
    list.elements.push_back(
        cx.own(cx.evaluate(argument.expression), {cx.frame, call.code(), part}, std::nullopt));
    list.names.push_back(argument.name);
  }
  return make_list(cx, std::move(list));
}

Value lower_unname(Lowering& cx, const Call& call) {
  Value value = cx.evaluate(call["obj"]);
  if (as_vector(value))
    return with_tag(cx.f, combine(cx, {elements_of(cx, untagged(value), call["obj"]), {}}),
                    value.tag);
  if (auto* array = value.as<Array>()) array->labels.clear();
  if (auto* list = value.as<List>()) list->names.assign(list->names.size(), "");
  if (!element_type(value) && value.as<List>() == nullptr) return cx.scalar(value, call["obj"]);
  return value;
}

Scalar load(Lowering& cx, const Array& array, ir::Value offset) {
  if (array.is_alias) cx.will_snapshot(array);
  return array_element(cx.b, array, offset, [&] { return access_site(cx, array, offset); });
}

Scalar load(Lowering& cx, RType type, ir::Value pointer, ir::Value offset) {
  return load(cx, Array{type, pointer, {}, {}, false, {}}, offset);
}

Scalar vector_element(Lowering& cx, const std::vector<Scalar>& elements, ir::Value offset) {
  ir::Builder& b = cx.b;
  if (cx.f.is_constant(offset)) {
    // A constant beyond the end has failed its check already.
    return elements[std::clamp<std::int64_t>(cx.f[offset].integer, 0,
                                             static_cast<std::int64_t>(elements.size()) - 1)];
  }
  constexpr std::size_t kMaxSelects = 4;
  const auto is_constant = [&](const Scalar& x) {
    return cx.f.is_constant(x.number) && cx.f.is_constant(x.missing) && !x.imaginary;
  };
  if (elements.size() > kMaxSelects && std::all_of(elements.begin(), elements.end(), is_constant)) {
    ir::Values stored;
    for (const Scalar& element : elements) stored.push_back(to_stored(b, element));
    Scalar found = load(cx, elements[0].type, cx.table(stored), offset);
    found.is_literal = elements[0].is_literal;
    return found;
  }
  Scalar found = elements[0];
  for (std::size_t k = 1; k < elements.size(); ++k) {
    found = select(b, b.equal(offset, b.like(offset, static_cast<std::int64_t>(k))), elements[k],
                   found);
  }
  return found;
}

}  // namespace

int access_site(Lowering& cx, const Array& array, ir::Value offset, std::vector<Phrase> warning) {
  if (!array.is_reference) return 0;
  const int site = cx.site(std::move(warning));
  const auto given = cx.subscripts.find(offset);
  cx.program.sites.back().array = {array.extents, info(array.type).parts,
                                   given != cx.subscripts.end() ? given->second : ir::Values{},
                                   array.maker != nullptr && array.maker->in_prelude};
  return site;
}

Value make_list(const Lowering& cx, List list) {
  require_few_parts(cx, count_parts(cx, list, 1));
  for (Value& element : list.elements) {
    if (auto* array = element.as<Array>()) array->is_alias = array->is_reference;
  }
  return list;
}

void require_alike(const Lowering& cx, RType a, RType b) {
  if ((a == RType::Raw) != (b == RType::Raw)) cx.refuse("Raw values cannot be mixed with others.");
  if (std::min(a, b) == RType::Complex && a != b)
    cx.refuse("Complex numbers cannot be mixed with strings.");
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

std::optional<Vector> as_vector(const Value& value) {
  if (const auto* scalar = value.as<Scalar>()) return Vector{{*scalar}, {}};
  return value.as<Vector>() != nullptr ? std::optional(*value.as<Vector>()) : std::nullopt;
}

std::vector<Scalar> elements_of(Lowering& cx, const Value& value, SEXP code) {
  std::vector<Scalar> elements = value.as<Vector>() != nullptr
                                     ? value.as<Vector>()->elements
                                     : std::vector{cx.element(value, code)};
  for (Scalar& element : elements) element.label = {};
  return elements;
}

std::optional<RType> element_type(const Value& value) {
  if (const auto* scalar = value.as<Scalar>()) return scalar->type;
  if (const auto* vector = value.as<Vector>()) return vector->elements[0].type;
  if (const auto* array = value.as<Array>()) return array->type;
  if (const auto* sequence = value.as<Sequence>()) return sequence->type;
  return std::nullopt;
}

ir::Value length_of(Lowering& cx, const Value& value) {
  if (const auto* array = value.as<Array>()) {
    if (array->is_reference) cx.need_hidden_parameters("An array's length");
    return array->length;
  }
  if (const auto* sequence = value.as<Sequence>()) return sequence->length;
  const auto vector = as_vector(value);
  return vector ? cx.f.integer(ir::Type::Int64, static_cast<std::int64_t>(vector->elements.size()))
                : ir::Value{};
}

Scalar element_at(Lowering& cx, const Value& value, ir::Value offset) {
  if (const auto* array = value.as<Array>()) return load(cx, *array, offset);
  if (const auto* sequence = value.as<Sequence>()) return sequence_element(cx.b, *sequence, offset);
  return vector_element(cx, elements_of(cx, value, R_NilValue), offset);
}

void store_element(Lowering& cx, const Array& array, ir::Value offset, const Scalar& value) {
  int part = 0;
  for (const ir::Value stored : stored_parts(cx.b, value)) {
    cx.b.store(array.pointer, memory_offset(cx.b, array, offset, part++), stored,
               access_site(cx, array, offset));
  }
}

Builtins vector_builtins() {
  return {
      {"c", {"..."}, lower_c, kCommonClass, dispatch_c},
      {"unname", {"obj"}, lower_unname, kRearranges},
      {"list", {"..."}, lower_list, kPassesValues},
  };
}

}  // namespace gk::front
