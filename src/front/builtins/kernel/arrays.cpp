// Making arrays: a block's shared ones, and a thread's own.
#include "front/builtins/families.h"
#include "front/values/flat_arrays.h"

namespace gk::front {
namespace {

using ir::Op;
using ir::Type;

// No array is anywhere near this long, and products of a few such extents cannot overflow.
constexpr std::int64_t kMaxExtent = std::int64_t{1} << 30;

ir::Value extent(Lowering& cx, const Scalar& given) {
  ir::Builder& b = cx.b;
  const Scalar n = promote(b, cx.number(given), is_real(given.type) ? RType::Double : RType::Int64);
  const ir::Value is_sane = b.and_(b.less_equal(b.like(n.number, 0), n.number),
                                   b.less(n.number, b.like(n.number, kMaxExtent)));
  cx.errors.check(b.and_(is_sane, b.not_(n.missing)),
                  {"An array cannot have the size ", detail(0, n.type), "."}, {n});
  return b.convert(n.number, Type::Int64);
}

// A captured size is compiled in, which lets loops over a tile be unrolled.
ir::Values extents(Lowering& cx, SEXP expression, bool fixes_captures) {
  const Scoped fixing(cx.inputs.fixes_captures, fixes_captures);
  const Value dim = cx.lower(expression);
  ir::Values found;
  for (const Scalar& n : elements_of(cx, dim, expression)) found.push_back(extent(cx, n));
  return found;
}

Array make(Lowering& cx, const Call& call, RType type, bool is_shared, ir::Values dim) {
  ir::Builder& b = cx.b;
  ir::Value length = dim[0];
  for (std::size_t k = 1; k < dim.size(); ++k) {
    length = b.mul(b.apply(Op::Min, {length, b.like(length, kMaxExtent)}), dim[k]);
  }
  if (dim.size() == 1) dim.clear();
  return cx.locals.allocate({cx.frame, call.code(), ""}, type, is_shared, length, std::move(dim));
}

// An array filled from `data`, recycled. `order`, if given, maps each offset in the array to one in
// `data`.
Value filled(Lowering& cx, const Call& call, const Value& data, const ir::Values& dim,
             const std::function<ir::Value(ir::Value)>& order = {}) {
  const std::optional<RType> type = element_type(data);
  if (!type) cx.errors.refuse("Cannot fill an array with " + describe(data) + ".");
  const auto vector = as_vector(data);
  if (vector && !order && dim.size() == 1 && cx.f.is_constant(dim[0]) &&
      cx.f[dim[0]].integer >= 1 && cx.f[dim[0]].integer <= kMaxShortLength) {
    Vector made;
    for (std::int64_t k = 0; k < cx.f[dim[0]].integer; ++k)
      made.elements.push_back(vector->elements[k % vector->elements.size()]);
    return combine(cx, std::move(made));
  }
  const ir::Value period = length_of(cx, data);
  cx.errors.check(cx.b.less(cx.b.like(period, 0), period),
                  {"Cannot fill an array from an empty vector."});
  Array array = make(cx, call, *type, false, dim);
  cx.locals.fill_array(array, [&](ir::Value offset) {
    if (order) offset = order(offset);
    return element_at(
        cx, data,
        cx.f.equals(period, 1) ? cx.b.like(offset, 0) : cx.b.apply(Op::FloorMod, {offset, period}));
  });
  if (data.as<Array>() != nullptr) array.pin();  // It must not reuse the storage of its source.
  return array;
}

Scalar zero(Lowering& cx, RType type) {
  return promote(cx.b, known(cx.b, RType::Raw, cx.f.integer(Type::Byte, 0)), type);
}

Value zeros(Lowering& cx, const Call& call, RType type, const ir::Values& dim) {
  return filled(cx, call,
                type == RType::Logical ? known(cx.b, type, cx.f.boolean(false)) : zero(cx, type),
                dim);
}

RType type_argument(Lowering& cx, SEXP given) {
  if (given == nullptr) return RType::Double;
  const Value value = cx.lower(given);
  const auto* type = value.as<TypeName>();
  if (type == nullptr)
    cx.errors.refuse("`type` must be a scalar type, such as `DoubleType`, not " + describe(value) +
                     ".");
  return type->type;
}

Value lower_shared_array(Lowering& cx, const Call& call) {
  ir::Values dim = extents(cx, call["dim"], true);
  Array array = make(cx, call, type_argument(cx, call.given("type")), true, std::move(dim));
  array.pin();
  return array;
}

Value lower_local_array(Lowering& cx, const Call& call) {
  const ir::Values dim = extents(cx, call["dim"], false);
  return zeros(cx, call, type_argument(cx, call.given("type")), dim);
}

ir::Value extent_or(Lowering& cx, SEXP given, int otherwise) {
  return given != nullptr ? extent(cx, cx.scalar(given)) : cx.f.integer(Type::Int64, otherwise);
}

template <RType kType>
Value lower_vector(Lowering& cx, const Call& call) {
  return zeros(cx, call, kType, {extent_or(cx, call.given("length"), 0)});
}

Value lower_vector_of_mode(Lowering& cx, const Call& call) {
  static const std::map<std::string, RType> types = {
      {"logical", RType::Logical}, {"integer", RType::Integer}, {"numeric", RType::Double},
      {"double", RType::Double},   {"complex", RType::Complex}, {"raw", RType::Raw}};
  const Value mode = call.given("mode") != nullptr ? cx.lower(call["mode"]) : Text{"logical"};
  const auto type = mode.as<Text>() != nullptr ? types.find(mode.as<Text>()->text()) : types.end();
  if (type == types.end())
    cx.errors.refuse("`mode` must name a type of number, such as \"numeric\".");
  return zeros(cx, call, type->second, {extent_or(cx, call.given("length"), 0)});
}

Value make_matrix(Lowering& cx, const Call& call, const Value& data) {
  ir::Builder& b = cx.b;
  ir::Values dim = {extent_or(cx, call.given("nrow"), 1), extent_or(cx, call.given("ncol"), 1)};
  const ir::Value by_row = flag(cx, call.given("byrow"));
  // An extent that is left out is as small as will hold the data.
  const int free = call.given("nrow") == nullptr ? 0 : call.given("ncol") == nullptr ? 1 : -1;
  if (const ir::Value length = length_of(cx, data); length && free >= 0) {
    const ir::Value other = dim[1 - free];
    cx.errors.check(b.less(b.like(other, 0), other),
                    {"A matrix with data cannot have an extent of 0."});
    dim[free] = b.apply(Op::FloorDiv, {b.add(length, b.sub(other, b.like(other, 1))), other});
  }
  return filled(cx, call, data, dim, [&](ir::Value offset) {
    const ir::Value row = b.apply(Op::FloorMod, {offset, dim[0]});
    const ir::Value column = b.apply(Op::FloorDiv, {offset, dim[0]});
    return b.select(by_row, b.add(b.mul(row, dim[1]), column), offset);
  });
}

Value make_array(Lowering& cx, const Call& call, const Value& data) {
  return filled(cx, call, data, extents(cx, call["dim"], false));
}

template <Value (*kMake)(Lowering&, const Call&, const Value&)>
Value lower_from_data(Lowering& cx, const Call& call) {
  const Value data =
      call.given("data") != nullptr ? cx.lower(call["data"]) : na(cx.b, RType::Logical);
  return cx.locals.holding(data, [&] { return kMake(cx, call, data); });
}

Value lower_rep(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const Value data = cx.lower(call["x"]);
  const ir::Value length = length_of(cx, data);
  if (!length) cx.errors.refuse("Cannot repeat " + describe(data) + ".");
  return cx.locals.holding(data, [&] {
    const auto times = [&](ir::Value n, ir::Value factor) {
      return b.mul(extent(cx, known(b, RType::Int64, n)), factor);
    };
    const ir::Value repeats = extent_or(cx, call.given("times"), 1);
    const ir::Value each = extent_or(cx, call.given("each"), 1);
    cx.errors.check(b.less(b.like(each, 0), each), {"`each` must be at least 1."});
    const ir::Value total = call.given("length.out") != nullptr
                                ? extent(cx, cx.scalar(call["length.out"]))
                                : times(times(length, each), repeats);
    if (cx.f.equals(each, 1)) return filled(cx, call, data, {total});
    return filled(cx, call, data, {total},
                  [&](ir::Value offset) { return b.apply(Op::FloorDiv, {offset, each}); });
  });
}

Value lower_rep_len(Lowering& cx, const Call& call) {
  const Value data = cx.lower(call["x"]);
  return cx.locals.holding(
      data, [&] { return filled(cx, call, data, {extent(cx, cx.scalar(call["length.out"]))}); });
}

// A kernel makes these in local arrays, and a whole function leaves them to the prelude.
Value dispatch_constructor(Lowering& cx, const Callable& callee, SEXP call,
                           const Arguments& arguments) {
  EvaluatedCall evaluated(cx, callee, call, arguments);
  evaluated.evaluate_all();
  evaluated.resolve_types();
  const Values& values = evaluated.values;
  return evaluated.call_overload(!cx.is_whole_function() &&
                                 std::none_of(values.begin(), values.end(), is_flat));
}

}  // namespace

Builtins array_builtins() {
  return {
      {"sharedArray", {"dim", "type"}, lower_shared_array},
      {"localArray", {"dim", "type"}, lower_local_array},
      {"numeric", {"length"}, lower_vector<RType::Double>, 0, dispatch_constructor},
      {"double", {"length"}, lower_vector<RType::Double>, 0, dispatch_constructor},
      {"integer", {"length"}, lower_vector<RType::Integer>, 0, dispatch_constructor},
      {"logical", {"length"}, lower_vector<RType::Logical>, 0, dispatch_constructor},
      {"raw", {"length"}, lower_vector<RType::Raw>, 0, dispatch_constructor},
      {"vector", {"mode", "length"}, lower_vector_of_mode, 0, dispatch_constructor},
      {"matrix",
       {"data", "nrow", "ncol", "byrow"},
       lower_from_data<make_matrix>,
       0,
       dispatch_constructor},
      {"array", {"data", "dim"}, lower_from_data<make_array>, 0, dispatch_constructor},
      {"rep", {"x", "times", "length.out", "each"}, lower_rep, kRearranges, dispatch_constructor},
      {"rep_len", {"x", "length.out"}, lower_rep_len, 0, dispatch_constructor},
  };
}

}  // namespace gk::front
