#include <algorithm>

#include "front/eval/data_classes.h"
#include "front/eval/lowering.h"
#include "front/values/flat_arrays.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

// Each split doubles the code, so past this many a whole function speculates on narrow types too.
constexpr std::size_t kFewSplits = 3;

// Whether a vector is NULL is settled as its type is. The tag is then the bool that says it exists,
// and these are its codes.
constexpr RType kAbsent{0};
constexpr RType kPresent{1};

// Thrown to the call that must be split.
struct UnknownType {
  TypeTag tag;
};

struct UnknownForm {
  Opaque value;
};

// Thrown when the tag is made by an operand, which must then be evaluated before the split.
struct OperandsFirst {
  std::vector<SEXP> code;
};

[[gnu::noinline]] void finish_result(Lowering& cx, const Callable& callee,
                                     const BuiltinCall& active, Value& result) {
  const Builtin& builtin = *callee.builtin;
  if (!builtin.has(kPassesValues) && !cx.inputs.data_classes.empty()) {
    std::optional<ClassSet> classes =
        active.ignores_types ? ClassSet{} : result_classes(cx, callee, active.operand_classes);
    if (classes) result.classes = std::move(*classes);
  }
  if (builtin.has(kRefusesFactors)) refuse_factors(cx, callee, active.operand_classes);
  if (!builtin.has(kKeepsVisibility) && !active.keeps_visibility)
    result.is_invisible = builtin.has(kInvisible);
}

}  // namespace

Value TypeSplitting::call_builtin(const Callable& callee, SEXP call, const Code& code) {
  const Builtin& builtin = *callee.builtin;
  ++builtin_calls_;
  BuiltinCall active{cx.frame, cx.operands.all().size(), builtin.has(kIgnoresTypes),
                     builtin.handler != nullptr, builtin.has(kReadsEmptyList)};
  // A split would prevent a vector from growing in place.
  active.sees_null =
      cx.is_whole_function() && builtin.handler == nullptr && !builtin.has(kGrowsFromNull);
  active.takes_unions = !cx.is_whole_function() || builtin.has(kTakesUnions);
  const Scoped inside(builtin_, &active);
  Value result = active.ignores_types && active.takes_unions ? code() : split_by_type(call, code);
  finish_result(cx, callee, active, result);
  return result;
}

Value TypeSplitting::by_type(SEXP call, const Code& code) {
  BuiltinCall active{cx.frame, cx.operands.all().size()};
  const Scoped inside(builtin_, &active);
  return split_by_type(call, code);
}

// What is needed to begin a call again. It is on the heap, as calls may be nested 1000 deep.
struct TypeSplitting::Attempt {
  explicit Attempt(Lowering& cx)
      : start(cx.flow.checkpoint()),
        evaluated(cx.operands.all()),
        values(cx.f.value_count()),
        operands(cx.types.builtin_->evaluated.size()),
        classes(cx.types.builtin_->operand_classes.size()) {}

  void take_back(Lowering& cx, const Checkpoint& point) const {
    cx.flow.go_back(point);
    cx.operands.restore(evaluated);
    cx.types.builtin_->evaluated.resize(operands);
    cx.types.builtin_->operand_classes.resize(classes);
  }

  const Checkpoint start;
  const std::vector<Operand> evaluated;
  const int values;
  const std::size_t operands;
  const std::size_t classes;
};

Value TypeSplitting::split_by_type(SEXP call, const Code& code) {
  const auto attempt = std::make_unique<const Attempt>(cx);
  for (;;) {
    std::vector<Operand> operands;
    if (const auto early = early_operands_.find({cx.frame, call}); early != early_operands_.end()) {
      const Scoped as_they_are(builtin_->takes_unions, true);
      for (SEXP operand : std::vector(early->second))
        operands.push_back({operand, cx.frame, cx.evaluate(operand)});
    }
    try {
      return split(operands, code);
    } catch (OperandsFirst& wanted) {
      attempt->take_back(cx, attempt->start);
      early_operands_[{cx.frame, call}] = std::move(wanted.code);
    }
  }
}

Value TypeSplitting::split(const std::vector<Operand>& operands, const Code& code) {
  const auto attempt = std::make_unique<const Attempt>(cx);
  TypeTag tag;
  try {
    std::list<EvaluatedOperand> ready;
    for (const Operand& operand : operands) offer(ready, operand);
    return code();
  } catch (const UnknownType& unknown) {
    tag = unknown.tag;
  } catch (const UnknownForm& unknown) {
    return split_by_form(*attempt, unknown.value, operands, code);
  }
  return branch_on_type(*attempt, tag, operands, code);
}

[[gnu::noinline]] void TypeSplitting::offer(std::list<EvaluatedOperand>& ready,
                                            const Operand& operand) {
  const bool is_known = builtin_->known_types.count(operand.value.tag.code) != 0 ||
                        builtin_->known_types.count(existence(operand.value)) != 0;
  ready.emplace_back(cx, operand.code, is_known ? resolve_type(operand.value) : operand.value);
}

// A split can test only a tag that was there as the call began.
void TypeSplitting::require_older(const Attempt& attempt, ir::Value tag) const {
  if (tag.id < attempt.values) return;
  if (builtin_->evaluated.size() > attempt.operands) throw OperandsFirst{builtin_->evaluated};
  cx.errors.refuse(
      "The type of a value here depends on the data, and this function cannot follow it.",
      "Give it one type on every path, as `as.numeric()` does.");
}

Value TypeSplitting::form_in(const BuiltinCall& call, const Value& value) {
  const Opaque& choices = *value.as<Opaque>();
  const auto known = call.known_forms.find(choices.which);
  if (known == call.known_forms.end()) throw UnknownForm{choices};
  return choices.forms.at(known->second);
}

[[gnu::noinline]] Value TypeSplitting::split_by_form(const Attempt& attempt, const Opaque& value,
                                                     const std::vector<Operand>& operands,
                                                     const Code& code) {
  require_older(attempt, value.which);
  attempt.take_back(cx, attempt.start);
  return branch_on_form(cx, value, [&](std::size_t k) {
    attempt.take_back(cx, cx.flow.checkpoint());
    std::map<ir::Value, std::size_t> known = builtin_->known_forms;
    known[value.which] = k;
    const Scoped assumption(builtin_->known_forms, known);
    return split(operands, code);
  });
}

[[gnu::noinline]] Value TypeSplitting::branch_on_type(const Attempt& attempt, const TypeTag& tag,
                                                      const std::vector<Operand>& operands,
                                                      const Code& code) {
  BuiltinCall& active = *builtin_;
  require_older(attempt, tag.code);
  attempt.take_back(cx, attempt.start);

  const std::vector<RType> types = tag.types.list();
  const auto assuming = [&](RType type) {
    const Checkpoint arm = cx.flow.checkpoint();
    attempt.take_back(cx, arm);
    std::map<ir::Value, RType> known = active.known_types;
    known[tag.code] = type;
    const Scoped assumption(active.known_types, known);
    try {
      return split(operands, code);
    } catch (const UserError& refusal) {
      // The data may never take this path, as when a subscript could be a logical NA.
      if (type == types.back()) throw;
      cx.flow.go_back(arm);
      cx.errors.fail({refusal.what()});
    }
  };
  const std::function<Value(std::size_t)> from = [&](std::size_t k) {
    if (k + 1 == types.size()) return assuming(types[k]);
    const Scoped exact(cx.frame->keeps_types, true);
    return cx.flow.branch(
        b.equal(tag.code, b.like(tag.code, static_cast<int>(types[k]))),
        [&] { return assuming(types[k]); }, [&] { return from(k + 1); });
  };
  return from(0);
}

Value TypeSplitting::null_or_not(Value value) {
  auto* array = value.as<Array>();
  const auto* optional = value.as<OptionalScalar>();
  const ir::Value exists = optional != nullptr ? optional->exists
                           : array != nullptr  ? array->flat().exists
                                               : ir::Value{};
  if (!exists || cx.frame->in_prelude) return value;
  if (cx.speculation.speculate(exists, "the value is not NULL")) {
    if (array != nullptr) array->get<FlatArray>().exists = {};
    return array != nullptr ? value : with_tag(f, optional->scalar, value.tag);
  }
  if (cx.speculation.speculate(b.not_(exists), "the value is NULL")) return Null{};
  cx.errors.refuse(
      "This value is NULL at some times and not at others, and assigning NULL removes a field.",
      "Use NA for a gap.");
}

// Nothing if the function does not tell NULL from an empty vector.
ir::Value TypeSplitting::existence(const Value& value) const {
  const auto* array = value.as<Array>();
  const bool matters = array != nullptr && builtin_ != nullptr && builtin_->sees_null &&
                       !builtin_->ignores_types && builtin_->frame == cx.frame &&
                       !cx.frame->in_prelude;
  return matters && array->flat().exists && !f.is_constant(array->flat().exists)
             ? array->flat().exists
             : ir::Value{};
}

[[gnu::noinline]] void TypeSplitting::resolve_existence(Value& value) {
  const ir::Value exists = existence(value);
  const auto known = builtin_->known_types.find(exists);
  if (known != builtin_->known_types.end()) {
    if (known->second == kAbsent) {
      value = Null{};
      return;
    }
  } else if (!cx.speculation.speculate(
                 exists, "operand " + std::to_string(builtin_->evaluated.size()) + " exists")) {
    TypeSet codes(kAbsent);
    codes.add(kPresent);
    throw UnknownType{{exists, codes}};
  }
  value.as<Array>()->get<FlatArray>().exists = {};
}

Value TypeSplitting::resolve_type(Value value) {
  if (existence(value)) resolve_existence(value);
  const TypeTag tag = value.tag;
  if (!tag.code) return value;
  if (builtin_ == nullptr || builtin_->ignores_types) return untagged(std::move(value));
  const auto as = [&](RType type) {
    if (type != kEmptyList || !builtin_->reads_empty_list)
      return with_type(b, std::move(value), type);
    return Value(flatten(b, untagged(value), std::max(held_type(value).value(), RType::Double)));
  };
  if (f.is_constant(tag.code)) return as(static_cast<RType>(f[tag.code].integer));
  if (const auto known = builtin_->known_types.find(tag.code); known != builtin_->known_types.end())
    return as(known->second);

  const bool has_many = builtin_->known_types.size() >= kFewSplits;
  const bool is_short = builtin_->is_short && value.as<Array>() == nullptr;
  if (cx.is_whole_function() && (has_many || !is_short)) {
    std::vector<RType> types = tag.types.list();
    std::reverse(types.begin(), types.end());
    if (!has_many) types.resize(1);
    const std::string operand = "operand " + std::to_string(builtin_->evaluated.size()) + '.' +
                                std::to_string(builtin_->known_types.size());
    for (const RType type : types) {
      if (cx.speculation.speculate(b.equal(tag.code, b.like(tag.code, static_cast<int>(type))),
                                   operand + " is " + info(type).noun))
        return as(type);
    }
  }
  throw UnknownType{tag};
}

}  // namespace gk::front
