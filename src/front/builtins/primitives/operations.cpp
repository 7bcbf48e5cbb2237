// The array operations from which the prelude builds R's. Offsets count from 0 and are not checked.
// A rule is a function of an offset or an element; where it gives NULL, its iteration is left out.
#include "front/builtins/primitives/operations.h"
#include "front/builtins/broadcast.h"
#include "front/values/flat_arrays.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

using ir::Monoid;
using ir::Op;
using ir::Type;

ir::Value one(Lowering& cx) { return cx.f.integer(Type::Int64, 1); }

// The scalar, and whether there is one.
std::pair<Scalar, ir::Value> optional_scalar(Lowering& cx, const Value& value) {
  if (value.tag.code) return optional_scalar(cx, cx.types.resolve_type(value));
  if (const auto* optional = value.as<OptionalScalar>())
    return {optional->scalar, optional->exists};
  if (value.as<Null>() != nullptr) return {na(cx.b, RType::Logical), cx.f.boolean(false)};
  return {cx.element(value), cx.f.boolean(true)};
}

Value lower_map(Lowering& cx, const Call& call) {
  const ir::Value length = offset_argument(cx, call["n"]);
  const RuleArgument rule(cx, call, "rule");
  const auto element = [&](ir::Value offset) {
    Scalar x = cx.element(rule.at(offset));
    x.label = {};
    return x;
  };
  if (!cx.f.is_constant(length) || cx.f[length].integer < 1 ||
      cx.f[length].integer > kMaxShortLength)
    return make_map(cx, length, one(cx),
                    [&](ir::Value row, ir::Value, ir::Value) { return element(row); });
  Vector vector;
  for (std::int64_t k = 0; k < cx.f[length].integer; ++k)
    vector.elements.push_back(element(cx.b.like(length, k)));
  return combine(cx, std::move(vector));
}

Value lower_draw_each(Lowering& cx, const Call& call) {
  const ir::Value length = offset_argument(cx, call["n"]);
  const RuleArgument rule(cx, call, "rule");
  return draw_each(cx, length, [&](ir::Value offset) { return cx.element(rule.at(offset)); });
}

Value lower_map_matrix(Lowering& cx, const Call& call) {
  const ir::Values extents = {offset_argument(cx, call["rows"]),
                              offset_argument(cx, call["columns"])};
  const RuleArgument rule(cx, call, "rule");
  Array matrix =
      make_map(cx, extents[0], extents[1], [&](ir::Value row, ir::Value column, ir::Value) {
        return cx.element(
            rule({known(cx.b, RType::Int64, row), known(cx.b, RType::Int64, column)}));
      });
  matrix.extents = extents;
  return matrix;
}

Value lower_broadcast(Lowering& cx, const Call& call) {
  const RuleArgument rule(cx, call, "rule");
  std::vector<Value> operands;
  for (const Argument& argument : call.dots()) operands.push_back(cx.lower(argument.expression));
  return broadcast(cx, operands, AttributeRule::Any, true,
                   [&](const std::vector<Scalar>& elements) {
                     return rule({elements.begin(), elements.end()});
                   });
}

Value lower_at(Lowering& cx, const Call& call) {
  const Value x = as_data(cx, cx.lower(call["x"]));
  const ir::Value offset = offset_argument(cx, call["offset"]);
  if (const auto* optional = x.as<OptionalScalar>()) return optional->scalar;
  if (x.as<Null>() != nullptr) return na(cx.b, RType::Logical);
  space_for(cx, x);
  return element_at(cx, x, offset);
}

Value lower_offset(Lowering& cx, const Call& call) {
  const ir::Values in = {offset_argument(cx, call["row"]), offset_argument(cx, call["column"]),
                         offset_argument(cx, call["rows"])};
  return known(cx.b, RType::Int64, cx.b.apply(Op::Offset, in));
}

Monoid monoid_argument(Lowering& cx, const Call& call) {
  const std::string name = lower_to<Text>(cx, call["operator"]).text();
  return static_cast<Monoid>(std::find(ir::kMonoidNames.begin(), ir::kMonoidNames.end(), name) -
                             ir::kMonoidNames.begin());
}

// The number is not NA. A monoid has no logical values, and sums in doubles.
Scalar operand_of(Lowering& cx, Monoid monoid, const Scalar& x) {
  const bool is_real_only =
      monoid == Monoid::Sum || monoid == Monoid::Residue || monoid == Monoid::Product;
  return promote(cx.b, known(cx.b, cx.number(x).type, x.number),
                 is_real_only ? RType::Double : std::max(x.type, RType::Integer));
}

Value lower_fold(Lowering& cx, const Call& call) {
  const Monoid monoid = monoid_argument(cx, call);
  Value x = cx.lower(call["x"]);
  if (const auto* optional = x.as<OptionalScalar>()) x = flatten(cx.b, x, optional->scalar.type);
  const auto rule =
      call.given("rule") != nullptr ? std::optional(RuleArgument(cx, call, "rule")) : std::nullopt;
  Scalar total;
  parallel_for(cx, space_for(cx, x), [&](ir::ParallelForBuilder& loop) {
    const Scalar element = element_at(cx, x, loop.offset());
    const auto [value, counts] = optional_scalar(cx, rule ? (*rule)({element}) : element);
    const Scalar operand = operand_of(cx, monoid, value);
    ir::Values operands = {counts, operand.number};
    if (monoid == Monoid::WhichMin) operands.push_back(loop.offset());
    total = known(cx.b, monoid == Monoid::WhichMin ? RType::Int64 : operand.type,
                  loop.yield(Op::Reduce, operands,
                             ir::result_type(monoid, machine_type(operand.type)), monoid));
  });
  return total;
}

Value lower_scan(Lowering& cx, const Call& call) {
  const Monoid monoid = monoid_argument(cx, call);
  const ir::Value length = offset_argument(cx, call["n"]);
  const RuleArgument rule(cx, call, "rule");
  return make_map(cx, length, one(cx), [&](ir::Value row, ir::Value, ir::Value) {
    const Scalar operand = operand_of(cx, monoid, cx.element(rule.at(row)));
    ir::Node& scan = cx.b.insert(Op::Scan, {operand.number}, machine_type(operand.type));
    scan.attribute = monoid;
    return known(cx.b, operand.type, scan.result());
  });
}

Value lower_filter(Lowering& cx, const Call& call) {
  const Value mask = cx.lower(call["mask"]);
  const RuleArgument keeps(cx, call, "keeps");
  const RuleArgument rule(cx, call, "rule");
  Array kept;
  parallel_for(cx, space_for(cx, mask), [&](ir::ParallelForBuilder& loop) {
    const Scalar test = element_at(cx, mask, loop.offset());
    const ir::Value is_kept = to_logical(cx.b, cx.element(keeps({test}))).number;
    const Scalar element = cx.element(rule({known(cx.b, RType::Int64, loop.offset()), test}));
    const ir::Value pointer = loop.collect(stored_parts(cx.b, element), is_kept);
    kept = flat_array(element.type, pointer, loop.yield(Op::Count, {is_kept}, Type::Int64));
  });
  return kept;
}

// No two offsets are the same, unless their values are too. An NA among them is passed over.
Value lower_scatter(Lowering& cx, const Call& call) {
  const Value whole = cx.lower(call["x"]);
  const Value offsets = cx.lower(call["offsets"]);
  const RuleArgument rule(cx, call, "rule");
  Array array = flatten(cx.b, whole, element_type(whole).value());
  array.inputs.clear();
  for (int part = 0; part < info(array.type).parts; ++part) {
    const ir::Value base = own_elements(cx.b, array);
    parallel_for(cx, space_for(cx, offsets), [&](ir::ParallelForBuilder& loop) {
      const Scalar offset = promote(cx.b, element_at(cx, offsets, loop.offset()), RType::Int64);
      const Scalar value = promote(cx.b, cx.element(rule.at(loop.offset())), array.type);
      array.pointer = loop.yield(
          Op::Scatter,
          {cx.b.not_(offset.missing), base, part_offset(cx.b, array.type, offset.number, part),
           stored_parts(cx.b, value)[part]},
          Type::Pointer);
    });
  }
  return array;
}

Value lower_histogram(Lowering& cx, const Call& call) {
  const Monoid monoid = monoid_argument(cx, call);
  const ir::Value bins = offset_argument(cx, call["bins"]);
  const ir::Value length = offset_argument(cx, call["n"]);
  const RuleArgument bin_of(cx, call, "bin");
  const RuleArgument rule(cx, call, "rule");
  Array totals;
  parallel_for(cx, {length, one(cx)}, [&](ir::ParallelForBuilder& loop) {
    const auto [bin, has_bin] = optional_scalar(cx, bin_of.at(loop.row()));
    const auto [value, counts] = optional_scalar(cx, rule.at(loop.row()));
    const Scalar operand = operand_of(cx, monoid, value);
    const ir::Values operands = {cx.b.and_(has_bin, counts), bins,
                                 cx.b.convert(bin.number, Type::Int64), operand.number};
    totals =
        flat_array(operand.type, loop.yield(Op::Histogram, operands, Type::Pointer, monoid), bins);
  });
  return totals;
}

Value lower_set(Lowering& cx, const Call& call) {
  const Value whole = cx.lower(call["x"]);
  const ir::Value offset = offset_argument(cx, call["offset"]);
  const Scalar value = cx.element(as_data(cx, cx.lower(call["value"])));
  const auto* array = whole.as<Array>();
  if (array == nullptr || array->is<FlatArray>()) return with_element(cx, whole, offset, value);
  if (array->is<Reference>()) cx.inputs.will_write(*array, "the array");
  store_element(cx, *array, offset, cx.convert_exactly(value, array->type, "the array"));
  return whole;
}

// The new elements have no value yet.
Value lower_grow(Lowering& cx, const Call& call) {
  const Value x = cx.lower(call["x"]);
  const ir::Value length = offset_argument(cx, call["n"]);
  const Array old = flatten(cx.b, x, element_type(x).value());
  const ir::Values in = {own_elements(cx.b, old), count_parts(cx.b, old.type, old.length),
                         count_parts(cx.b, old.type, length)};
  return flat_array(old.type, ir::make_array(cx.b, Op::Grow, info(old.type).stored, in).result(),
                    length);
}

Value lower_library(Lowering& cx, const Call& call) {
  const std::string name = lower_to<Text>(cx, call["routine"]).text();
  const auto routine = std::find(ir::kLibraryNames.begin(), ir::kLibraryNames.end(), name) -
                       ir::kLibraryNames.begin();
  ir::Values operands = {offset_argument(cx, call["n"])};
  std::optional<RType> type;
  for (const Argument& argument : call.dots()) {
    const Value value = cx.lower(argument.expression);
    const bool is_array = argument.name == "array";
    if (!type) type = element_type(value);
    operands.push_back(is_array ? flatten(cx.b, value, element_type(value).value()).pointer
                                : cx.b.convert(cx.element(value).number, Type::Int64));
  }
  const bool orders = static_cast<ir::Library>(routine) == ir::Library::Order;
  ir::Node& node = ir::make_array(cx.b, Op::Library, info(type.value()).stored, operands);
  node.attribute = static_cast<ir::Library>(routine);
  node.site = cx.errors.site({});
  return flat_array(orders ? RType::Integer : *type, node.result(), operands[0]);
}

// The list of what a function gives for 1, 2, ... up to a constant. With `kHasStreams`, each call
// has the random numbers that it would have in a loop.
template <bool kHasStreams>
Value lower_unroll(Lowering& cx, const Call& call) {
  const std::optional<double> count = constant_value(cx.f, cx.number(call["n"]));
  if (!count) cx.errors.refuse("The length of this list is not known until the function runs.");
  const Callable rule = lower_to<Callable>(cx, call["rule"]);
  List list;
  const auto iteration = [&](std::int64_t offset) {
    const int k = static_cast<int>(offset) + 1;
    const Scalar position = known(cx.b, RType::Integer, cx.f.integer(Type::Int32, k));
    list.elements.push_back(
        cx.calls.call_values(rule, cx.calls.copy_of(call.code(), k), {position}, {""}));
    list.names.emplace_back();
  };
  if (kHasStreams) cx.iterations.unroll(static_cast<std::int64_t>(*count), iteration);
  for (std::int64_t offset = 0; !kHasStreams && static_cast<double>(offset + 1) <= *count; ++offset)
    iteration(offset);
  return make_list(cx, std::move(list));
}

}  // namespace

RuleArgument::RuleArgument(Lowering& cx, const Call& call, const char* formal)
    : cx_(cx), code_(call.code()) {
  const Value value = cx.lower(call[formal]);
  if (value.as<Callable>() == nullptr)
    cx.errors.refuse("A function is needed, but this is " + describe(value) + ".");
  callee_ = *value.as<Callable>();
}

Value RuleArgument::operator()(const std::vector<Value>& values) const {
  return as_data(
      cx_, cx_.calls.call_values(callee_, code_, values, std::vector<std::string>(values.size())));
}

std::pair<ir::Value, ir::Value> space_for(Lowering& cx, const Value& x) {
  const ir::Value length = length_of(cx, x);
  if (!length)
    cx.errors.refuse("Numbers are needed, but this is " + describe(x) + ".", conversion_hint(x));
  return x.as<Array>() != nullptr ? space_of(cx.b, *x.as<Array>()) : std::pair(length, one(cx));
}

void parallel_for(Lowering& cx, std::pair<ir::Value, ir::Value> space,
                  const std::function<void(ir::ParallelForBuilder&)>& body) {
  ensure(cx.iterations.parallel_for(space.first, space.second, body),
         "the prelude's rules are independent");
}

ir::Value offset_argument(Lowering& cx, SEXP expression) {
  return cx.b.convert(cx.number(expression).number, Type::Int64);
}

Builtins operation_builtins() {
  return {
      {".map", {"n", "rule"}, lower_map, kPrimitive},
      {".map_matrix", {"rows", "columns", "rule"}, lower_map_matrix, kPrimitive},
      {".broadcast", {"rule", "..."}, lower_broadcast, kPrimitive},
      {".at", {"x", "offset"}, lower_at, kPrimitive},
      {".offset", {"row", "column", "rows"}, lower_offset, kPrimitive},
      {".fold", {"operator", "x", "rule"}, lower_fold, kPrimitive},
      {".scan", {"operator", "n", "rule"}, lower_scan, kPrimitive},
      {".filter", {"mask", "keeps", "rule"}, lower_filter, kPrimitive},
      {".scatter", {"x", "offsets", "rule"}, lower_scatter, kPrimitive},
      {".histogram", {"operator", "bins", "n", "bin", "rule"}, lower_histogram, kPrimitive},
      {".set", {"x", "offset", "value"}, lower_set, kPrimitive},
      {".grow", {"x", "n"}, lower_grow, kPrimitive},
      {".library", {"routine", "n", "..."}, lower_library, kPrimitive},
      {".unroll", {"n", "rule"}, lower_unroll<false>, kPrimitive},
      {".unroll_loop", {"n", "rule"}, lower_unroll<true>, kPrimitive},
      {".draw_each", {"n", "rule"}, lower_draw_each, kPrimitive},
  };
}

}  // namespace gk::front
