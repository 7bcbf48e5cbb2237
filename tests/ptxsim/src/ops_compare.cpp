// Comparison, classification and selection.
#include "float_modes.h"
#include "lanewise.h"

namespace ptxsim {
namespace {

// clang-format off
template <class T> bool equal(T a, T b) { return a == b; }
template <class T> bool less(T a, T b) { return a < b; }
template <class T> bool less_equal(T a, T b) { return a <= b; }
template <class T> bool less_or_greater(T a, T b) { return a < b || a > b; }
template <class T> bool ordered(T a, T b) { return !std::isunordered(a, b); }
// clang-format on

// The other comparisons are these five, with the operands swapped or the answer inverted.
enum Relation { kEqual, kLess, kLessEqual, kLessOrGreater, kOrdered };

struct Comparison {
  std::string_view name;
  Relation relation;
  bool swapped;
  bool inverted;
};

constexpr Comparison kComparisons[] = {
    {"eq", kEqual, false, false},         {"ne", kLessOrGreater, false, false},
    {"lt", kLess, false, false},          {"le", kLessEqual, false, false},
    {"gt", kLess, true, false},           {"ge", kLessEqual, true, false},
    {"lo", kLess, false, false},          {"ls", kLessEqual, false, false},
    {"hi", kLess, true, false},           {"hs", kLessEqual, true, false},
    {"equ", kLessOrGreater, false, true}, {"neu", kEqual, false, true},
    {"ltu", kLessEqual, true, true},      {"leu", kLess, true, true},
    {"gtu", kLessEqual, false, true},     {"geu", kLess, false, true},
    {"num", kOrdered, false, false},      {"nan", kOrdered, false, true},
};

template <class T>
Handler relation_handler(Relation relation) {
  const Handler handlers[] = {lanewise<equal<T>>, lanewise<less<T>>, lanewise<less_equal<T>>,
                              lanewise<less_or_greater<T>>, lanewise<ordered<T>>};
  return handlers[relation];
}

enum Combination : uint32_t { kAnd, kOr, kXor };

// rows: p, q, the relation, the extra predicate. `offset` inverts the relation.
void combine(const Instruction& in, Warp& warp, Lanes lanes) {
  const Lanes holds = warp.predicate(in.rows[2]) ^ in.offset;
  const Lanes extra = warp.predicate(in.rows[3]);
  const auto with_extra = [&](Lanes value) {
    return in.mode == kAnd ? value & extra : in.mode == kOr ? value | extra : value ^ extra;
  };
  warp.set_predicate(in.rows[0], lanes, with_extra(holds));
  warp.set_predicate(in.rows[1], lanes, with_extra(~holds));
}

void select(const Instruction& in, Warp& warp, Lanes lanes) {
  const uint64_t *yes = warp.row(in.rows[1]), *no = warp.row(in.rows[2]);
  const uint64_t holds = warp.predicate(in.rows[3]);
  assign(warp.row(in.rows[0]), lanes, [&](int lane) {
    const uint64_t a = yes[lane], b = no[lane];
    return holds & kLaneBits[lane] ? a : b;
  });
}

const Comparison& take_comparison(Decoder& d) {
  for (const Comparison& comparison : kComparisons)
    if (d.take(comparison.name)) return comparison;
  d.reject("missing comparison");
}

// Compares operands 1 and 2 into `p`, and puts the opposite answer in `q`.
void emit_comparison(Decoder& d, Type type, Row p, Row q) {
  const Comparison& comparison = take_comparison(d);
  const int combination = d.take_one_of({"and", "or", "xor"});
  FloatModes modes(d);
  Row a = modes.input(1, type), b = modes.input(2, type);
  if (comparison.swapped) std::swap(a, b);
  const Handler run = by_number(
      type, [&](auto sample) { return relation_handler<decltype(sample)>(comparison.relation); });
  if (!comparison.inverted && combination < 0 && q == kSinkRow) return d.emit(run, {p, a, b});

  const Row relation = d.linker().temporary();
  d.emit(run, {relation, a, b});
  Instruction in = combination < 0
                       ? d.make(combine, {p, q, relation, kTrueRow}, kAnd)
                       : d.make(combine, {p, q, relation, d.input(3, kPred)}, combination);
  in.results = 0b11;
  in.offset = comparison.inverted ? kAllLanes : 0;
  d.emit(in);
}

void decode_setp(Decoder& d) {
  const auto [p, q] = d.result_pair(0, kPred);
  emit_comparison(d, d.take_type(), p, q);
}

void decode_set(Decoder& d) {
  Linker& linker = d.linker();
  const Type type = d.take_type();
  const Row holds = linker.temporary();
  emit_comparison(d, d.take_type(), holds, kSinkRow);
  const uint64_t truth = type.kind == Type::kFloat ? to_bits(1.f) : ~0ull;
  d.emit(select, {d.result(0, type), linker.constant(truth), linker.constant(0), holds});
}

void decode_selp(Decoder& d) {
  const Type type = d.take_type();
  d.emit(select, {d.result(0, type), d.input(1, type), d.input(2, type), d.input(3, kPred)});
}

void decode_slct(Decoder& d) {
  const Type type = d.take_type();
  const Type tested = d.take_type();
  const Row holds = d.linker().temporary();
  d.emit(by_number(tested, PTXSIM_LANEWISE(less_equal)),
         {holds, d.linker().constant(0), FloatModes(d).input(3, tested)});
  d.emit(select, {d.result(0, type), d.input(1, type), d.input(2, type), holds});
}

template <class T>
bool in_classes(T value, uint32_t classes) {
  return classes >> std::fpclassify(value) & 1;
}

void decode_testp(Decoder& d) {
  constexpr uint32_t kNormal = 1 << FP_NORMAL | 1 << FP_ZERO;  // PTX counts zero as normal.
  constexpr uint32_t kSubnormal = 1 << FP_SUBNORMAL;
  constexpr uint32_t kNan = 1 << FP_NAN;
  constexpr uint32_t kClasses[] = {
      kNormal | kSubnormal, 1 << FP_INFINITE, ~kNan, kNan, kNormal, kSubnormal};
  const int test =
      d.take_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  d.require(test >= 0);
  const Type type = d.take_type();
  d.emit(by_float(type, PTXSIM_LANEWISE(in_classes)),
         {d.result(0, kPred), d.input(1, type), d.linker().constant(kClasses[test])});
}

}  // namespace

Rules compare_rules() {
  return {{"setp", decode_setp},
          {"set", decode_set},
          {"selp", decode_selp},
          {"slct", decode_slct},
          {"testp", decode_testp}};
}

}  // namespace ptxsim
