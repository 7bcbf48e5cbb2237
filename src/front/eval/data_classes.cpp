#include "front/eval/data_classes.h"

#include <algorithm>

#include "front/eval/lowering.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

using Kind = DataClass::Kind;

int intern(Lowering& cx, const DataClass& wanted) {
  const auto is_it = [&](const DataClass& other) {
    return other.kind == wanted.kind && other.units == wanted.units &&
           other.source.name == wanted.source.name &&
           other.source.environment == wanted.source.environment;
  };
  std::vector<DataClass>& all = cx.inputs.data_classes;
  const auto position = std::find_if(all.begin(), all.end(), is_it) - all.begin();
  if (static_cast<std::size_t>(position) == all.size()) all.push_back(wanted);
  return static_cast<int>(position);
}

SEXP guarded_attribute(Lowering& cx, AccessPath source, const char* name) {
  source.steps.push_back({AccessPath::Step::Kind::Attribute, name});
  SEXP found = cx.inputs.peek(source);
  cx.inputs.guard(source, found);
  return found;
}

std::string describe(const DataClass& own) {
  switch (own.kind) {
    case Kind::Factor:
      return "the factor " + quoted(own.source.name);
    case Kind::Date:
      return "a date";
    case Kind::Time:
      return "a time";
    case Kind::Duration:
      return "a duration in " + own.units;
    default:
      return "a number";
  }
}

// Each rule takes one class for each operand, and gives that of the result.
class Rules {
 public:
  Rules(Lowering& cx, const Builtin& builtin, std::string name)
      : cx_(cx), builtin_(builtin), name_(std::move(name)) {}

  using Rule = int (Rules::*)(int, int);

  ClassSet apply(Rule rule, const ClassSet& first, const ClassSet& second) {
    std::set<int> results;
    for (const int a : first) {
      for (const int b : second) results.insert((this->*rule)(a, b));
    }
    return {results.begin(), results.end()};
  }

  int comparison(int a, int b) {
    if (kind(a) != Kind::Factor && kind(b) != Kind::Factor) {
      common(a, b);
      return kPlainNumber;
    }
    const bool orders = builtin_.has(kOrders);
    for (const int own : {a, b}) {
      if (kind(own) == Kind::Factor && orders && !at(own).is_ordered) refuse(a, b);
    }
    const bool agree = a >= 0 && b >= 0
                           ? have_same_levels(a, b)
                           : std::min(a, b) != kPlainLogical && has_codes_as_labels(std::max(a, b));
    if (!agree) refuse(a, b);
    return kPlainNumber;
  }

  // Such as `max()` and `c()`, which go by the class of the first operand.
  int common(int a, int b) {
    if (kind(a) == Kind::Factor || kind(b) == Kind::Factor || (a >= 0 && b >= 0 && a != b))
      refuse(a, b);
    return a;
  }

  int assignment(int target, int value) {
    if (target < 0 || value == kPlainNa) return target;
    if (kind(target) != Kind::Factor) return common(target, value);
    if (!have_same_levels(target, value)) refuse(target, value);
    return target;
  }

  int sum(int a, int b) {
    const bool subtracts = builtin_.has(kSubtracts);
    if (a < 0 && b >= 0 && (!subtracts || kind(b) == Kind::Duration)) std::swap(a, b);
    if (kind(a) == Kind::Duration && kind(b) != Kind::Duration && b >= 0 && !subtracts)
      std::swap(a, b);
    if (subtracts && kind(a) == Kind::Date && kind(b) == Kind::Date)
      return intern(cx_, {Kind::Duration, "days"});
    const bool is_step = b < 0 || (kind(b) == Kind::Duration && at(b).units == at(a).units);
    if (kind(a) == Kind::Factor || !is_step) refuse(a, b);
    return a;
  }

  int product(int a, int b) {
    if (builtin_.has(kMultiplies) && a < 0) std::swap(a, b);
    return duration(a, b);
  }

  int duration(int a, int b) {
    if (b >= 0 || (a >= 0 && kind(a) != Kind::Duration)) refuse(a, b);
    return a;
  }

  int unknown(int a, int b) {
    if (a >= 0 || b >= 0) refuse(a, b);
    return kPlainNumber;
  }

 private:
  DataClass at(int number) const {
    return number >= 0 ? cx_.inputs.data_classes[number] : DataClass{};
  }
  Kind kind(int number) const { return at(number).kind; }

  SEXP levels(int number) { return guarded_attribute(cx_, at(number).source, "levels"); }

  bool have_same_levels(int a, int b) {
    if (kind(a) != Kind::Factor || kind(b) != Kind::Factor) return false;
    return a == b || R_compute_identical(levels(a), levels(b), 0) != FALSE;
  }

  bool has_codes_as_labels(int factor) {
    SEXP labels = levels(factor);
    if (TYPEOF(labels) != STRSXP) return false;
    for (R_xlen_t k = 0; k < Rf_xlength(labels); ++k) {
      if (CHAR(STRING_ELT(labels, k)) != std::to_string(k + 1)) return false;
    }
    return true;
  }

  [[noreturn]] void refuse(int a, int b) const {
    std::string what = describe(at(a));
    if (b != kNoElements) what += " and " + describe(at(b));
    const bool has_factor = kind(a) == Kind::Factor || kind(b) == Kind::Factor;
    cx_.errors.refuse(
        "A kernel cannot give R's answer for " + quoted(name_) + " of " + what + ".",
        has_factor
            ? "For a factor's codes, pass `as.integer(f)`, or use `as.integer(f[i])`. For its "
              "labels as numbers, pass `as.numeric(as.character(f))`."
            : "Convert them to one class and one unit beforehand, or take `as.numeric()` of each.");
  }

  Lowering& cx_;
  const Builtin& builtin_;
  const std::string name_;
};

Rules::Rule rule_for(const Builtin& builtin, std::size_t operands) {
  if (builtin.has(kCompares)) return &Rules::comparison;
  if (builtin.has(kCommonClass)) return &Rules::common;
  if (builtin.has(kAdds | kSubtracts) && operands == 2) return &Rules::sum;
  if (builtin.has(kMultiplies | kDivides)) return &Rules::product;
  return builtin.has(kKeepsDuration) ? &Rules::duration : &Rules::unknown;
}

ClassSet as_stored(ClassSet classes) {
  const auto is_class = [](int number) { return number >= 0; };
  return std::any_of(classes.begin(), classes.end(), is_class) ? std::move(classes) : ClassSet{};
}

}  // namespace

ClassSet import_classes(Lowering& cx, const AccessPath& source, SEXP object) {
  if (r::attribute(object, R_ClassSymbol) == R_NilValue) return {};
  SEXP classes = guarded_attribute(cx, source, "class");
  const auto has = [&](std::string_view name) {
    for (R_xlen_t k = 0; TYPEOF(classes) == STRSXP && k < Rf_xlength(classes); ++k) {
      if (name == CHAR(STRING_ELT(classes, k))) return true;
    }
    return false;
  };
  if (has("factor")) return {intern(cx, {Kind::Factor, "", has("ordered"), source})};
  if (has("Date")) return {intern(cx, {Kind::Date, "days"})};
  if (has("POSIXct")) return {intern(cx, {Kind::Time, "secs"})};
  if (!has("difftime")) return {};
  return {intern(cx, {Kind::Duration, r::text(guarded_attribute(cx, source, "units"))})};
}

ClassSet classes_for_rules(const ir::Function& function, const Value& value) {
  if (!value.classes.empty()) return value.classes;
  const std::optional<RType> type = held_type(value);
  if (type != RType::Logical) return {type ? kPlainNumber : kNoElements};
  const auto* scalar = value.as<Scalar>();
  return {scalar != nullptr && scalar->missing && function.equals(scalar->missing, 1)
              ? kPlainNa
              : kPlainLogical};
}

ClassSet join_classes(const ir::Function& function, const Value& model, const Value& value) {
  if (model.classes.empty() && value.classes.empty()) return {};
  std::set<int> all;
  for (const Value* each : {&model, &value}) {
    for (const int number : classes_for_rules(function, *each)) all.insert(number);
  }
  all.erase(kNoElements);
  return {all.begin(), all.end()};
}

std::optional<ClassSet> result_classes(Lowering& cx, const Callable& callee,
                                       const std::vector<ClassSet>& operands) {
  const Builtin& builtin = *callee.builtin;
  const auto is_plain = [](const ClassSet& classes) { return classes.back() < 0; };
  if (std::all_of(operands.begin(), operands.end(), is_plain)) return std::nullopt;
  const ClassSet& first = operands[0];
  if (builtin.has(kChooses) || (first == ClassSet{kNoElements} && builtin.has(kSelects)))
    return std::nullopt;
  if (builtin.has(kSeesNumbers)) return ClassSet{};
  if (builtin.has(kRearranges)) return as_stored(first);

  Rules rules(cx, builtin, callee.name);
  if (builtin.has(kAssigns))
    return as_stored(rules.apply(&Rules::assignment, first, operands.back()));
  const Rules::Rule rule = rule_for(builtin, operands.size());
  ClassSet result =
      rules.apply(rule, first, operands.size() > 1 ? operands[1] : ClassSet{kNoElements});
  for (std::size_t k = 2; k < operands.size() && rule != &Rules::comparison; ++k) {
    result = rules.apply(rule, result, operands[k]);
    rules.apply(rule, operands[k - 1], operands[k]);
  }
  return as_stored(std::move(result));
}

void refuse_factors(Lowering& cx, const Callable& callee, const std::vector<ClassSet>& operands) {
  for (const ClassSet& classes : operands) {
    if (may_be(cx, classes, Kind::Factor))
      Rules(cx, *callee.builtin, callee.name).apply(&Rules::unknown, classes, {kNoElements});
  }
}

bool may_be(const Lowering& cx, const ClassSet& classes, Kind kind) {
  return std::any_of(classes.begin(), classes.end(), [&](int number) {
    return number >= 0 && cx.inputs.data_classes[number].kind == kind;
  });
}

void require_same_meaning(Lowering& cx, const Call& call, const Value& array, const Value& value) {
  const Builtin& builtin = *call.builtin();
  Rules(cx, builtin, call.callee())
      .apply(builtin.has(kAdds)      ? &Rules::sum
             : builtin.has(kAssigns) ? &Rules::assignment
                                     : &Rules::common,
             classes_for_rules(cx.f, array), classes_for_rules(cx.f, value));
}

}  // namespace gk::front
