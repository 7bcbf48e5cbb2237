// Calls of functions that work on each element, and recycle their operands.
#include <algorithm>

#include "front/builtins/broadcast.h"
#include "front/builtins/evaluated_call.h"
#include "front/builtins/families.h"
#include "front/values/flat_arrays.h"

namespace gk::front {
namespace {

const std::map<std::string, AttributeRule>& elementwise() {
  static const auto table = [] {
    std::map<std::string, AttributeRule> made;
    add_names(made,
              "+ - * / %% %/% ^ == != < > <= >= & | xor ! abs sign sqrt floor ceiling trunc exp "
              "expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh "
              "atanh sinpi cospi tanpi round signif gamma lgamma digamma trigamma factorial "
              "lfactorial is.na is.nan is.finite is.infinite Re Im Mod Arg Conj",
              AttributeRule::Any);
    add_names(made, "atan2 beta lbeta choose lchoose", AttributeRule::FirstLong);
    add_names(made, "pmin pmax", AttributeRule::First);
    add_names(made,
              "as.logical as.raw as.integer as.integer64 as.single as.double as.numeric as.complex "
              "complex bitwAnd bitwOr bitwXor bitwNot bitwShiftL bitwShiftR findInterval",
              AttributeRule::Nothing);
    std::istringstream distributions(
        "norm lnorm unif exp logis cauchy weibull gamma chisq beta t f binom pois nbinom geom");
    for (std::string name; distributions >> name;) {
      for (const char* kind : {"d", "p", "q"}) made.emplace(kind + name, AttributeRule::FirstLong);
      made.emplace('r' + name, AttributeRule::Draw);
    }
    return made;
  }();
  return table;
}

// The arguments of an elementwise function that are not recycled.
bool is_setting(const std::string& formal) {
  static const std::set<std::string> settings = {"log",        "lower.tail", "log.p",
                                                 "na.rm",      "vec",        "rightmost.closed",
                                                 "all.inside", "left.open",  "length.out"};
  return settings.count(formal) != 0;
}

// R promotes the operands of an elementwise function to at least this type. Nothing if its result
// goes by the type of just one of them.
std::optional<RType> least_type(const std::string& name) {
  static const std::set<std::string> on_integers = {"+",   "-",   "*",    "%%",
                                                    "%/%", "abs", "pmin", "pmax"};
  if (name == "round" || name == "signif" || name == "Conj" || name.rfind("bitw", 0) == 0)
    return std::nullopt;
  return on_integers.count(name) != 0 ? RType::Integer : RType::Double;
}

// Whether R warns when this function makes a NaN of numbers.
bool warns_of_nan(const std::string& name, AttributeRule inherits) {
  static const std::set<std::string> names = {"sqrt",  "log",     "log2",     "log10",    "log1p",
                                              "sin",   "cos",     "tan",      "asin",     "acos",
                                              "acosh", "atanh",   "sinpi",    "cospi",    "tanpi",
                                              "gamma", "digamma", "trigamma", "factorial"};
  return names.count(name) != 0 || inherits == AttributeRule::Draw ||
         (inherits == AttributeRule::FirstLong && name != "atan2");
}

class ElementwiseCall : EvaluatedCall {
 public:
  using EvaluatedCall::EvaluatedCall;

  // Calls may be nested 1000 deep through the evaluation of their arguments. So what comes after
  // that is kept out of line, here and below, where it takes no stack meanwhile.
  Value each_element(AttributeRule inherits) {
    evaluate_all();
    return each_evaluated_element(inherits);
  }

 private:
  [[gnu::noinline]] Value each_evaluated_element(AttributeRule inherits) {
    inherits_ = inherits;
    round_days();
    const std::optional<RType> least = least_type(name_);
    const Promotion promotion(values_, least.value_or(RType::Double));
    // Sums of wide integers are the same in doubles.
    const bool adds = (name_ == "+" || name_ == "-") && values_.size() == 2 &&
                      promotion.lowest == RType::Int64 && promotion.highest == RType::Double;
    if (least && !promotion.needs_types && (promotion.is_certain() || adds))
      return promoted(promotion, values_, [&] { return each_known_element(inherits); });
    resolve_types();
    return each_known_element(inherits);
  }

  Value each_known_element(AttributeRule inherits) {
    const auto is_frame = [&](const Value& value) { return record_kind(value) == "frame"; };
    if (name_ != "is.na" && inherits == AttributeRule::Any &&
        std::any_of(values_.begin(), values_.end(), is_frame))
      return through("each_column");
    if (auto method = by_record()) return *method;
    if (inherits == AttributeRule::Draw) return draw();
    if (cx_.is_whole_function() && !cx_.frame->in_prelude && !takes_null()) refuse_null();
    if (converts_strings(name_) && !values_.empty() && element_type(values_[0]) == RType::String)
      return through("from_strings");
    const auto is_absent = [&](const Value& value) {
      return cx_.is_whole_function() && value.as<Null>() != nullptr;
    };
    const auto has_text = [](const Value& value) { return value.as<Text>() != nullptr; };
    bool is_scalar =
        std::all_of(values_.begin(), values_.end(), is_plain) &&
        !(callee_.handler != nullptr && std::any_of(values_.begin(), values_.end(), is_absent));
    if (cx_.is_whole_function() && std::any_of(values_.begin(), values_.end(), has_text))
      is_scalar = std::all_of(values_.begin(), values_.end(), has_text);
    if (is_scalar) return call_with(values_);
    if (auto shifted = shift_sequence()) return *shifted;

    const std::vector<std::size_t> lifted = recycled_positions();
    if (lifted.empty()) return call_with(values_);
    const bool is_light = callee_.handler != nullptr || name_ == "^" || name_ == "log";
    if (name_ == "log" || name_ == "round" || name_ == "signif")
      inherits = AttributeRule::FirstLong;
    Value result = broadcast(cx_, operands_at(lifted), inherits, is_light, scalar_code(lifted));
    const auto* array = result.as<Array>();
    if (array == nullptr || !array->attributes || array->type != RType::Logical) return result;
    if (name_ == "!" && element_type(values_[0]) == RType::Logical) return result;
    return cx_.call_values(cx_.prelude_function("as_answers", callee_.name), call_,
                           {result, Text{name_}}, {"", ""});
  }

  // R adds only whole days to a date.
  void round_days() {
    using Kind = DataClass::Kind;
    if ((name_ != "+" && name_ != "-") || values_.size() != 2) return;
    for (std::size_t k = 0; k < 2; ++k) {
      if (!may_be(cx_, values_[k].classes, Kind::Duration) ||
          !may_be(cx_, values_[1 - k].classes, Kind::Date))
        continue;
      if (values_[k].classes.size() > 1 || values_[1 - k].classes.size() > 1)
        cx_.refuse("Whether this adds a duration to a date depends on the path taken.");
      Callable round = cx_.prelude_function("round", callee_.name);
      round.built_in = "round";
      values_[k] = cx_.call_values(round, call_, {values_[k]}, {""});
    }
  }

  // R's elementary functions make both parts of their result NA if either part of the operand is.
  void spread_complex_na(const Values& operands, Value& result) const {
    auto* made = result.as<Scalar>();
    const auto* z = operands.empty() ? nullptr : operands[0].as<Scalar>();
    if (!callee_.is_public || inherits_ != AttributeRule::Any || made == nullptr ||
        !made->imaginary || z == nullptr || !z->imaginary ||
        std::isalpha(static_cast<unsigned char>(name_[0])) == 0 || name_ == "Conj" ||
        name_ == "round")
      return;
    ir::Builder& b = cx_.b;
    ir::Value is_absent = cx_.f.boolean(false);
    for (const ir::Value part : stored_parts(b, *z)) {
      const Scalar x = known(b, RType::Double, part);
      is_absent = b.or_(is_absent, b.and_(is_na(b, x), b.not_(is_nan(b, x))));
    }
    *made = front::select(b, is_absent, na(b, RType::Complex), *made);
  }

  // Of a call on scalars.
  void warn_of_nan(const Values& operands, const Value& result) const {
    const auto* made = result.as<Scalar>();
    if (!callee_.is_public || !inherits_ || !warns_of_nan(name_, *inherits_) || made == nullptr ||
        made->imaginary || cx_.options().fast_math)
      return;
    ir::Builder& b = cx_.b;
    if (inherits_ == AttributeRule::Draw) return cx_.warn(is_na(b, *made), "NAs produced");
    ir::Value is_new = is_na(b, *made);
    for (const Value& operand : operands) {
      if (const auto* x = operand.as<Scalar>()) is_new = b.and_(is_new, b.not_(is_na(b, *x)));
    }
    // This test need not wait for the result.
    const auto* x = operands.size() == 1 ? operands[0].as<Scalar>() : nullptr;
    if (x != nullptr && (name_ == "sqrt" || (name_.rfind("log", 0) == 0 && name_ != "log1p"))) {
      const Scalar zero = known(b, RType::Integer, cx_.f.integer(ir::Type::Int32, 0));
      is_new = compare(cx_, ir::Op::Less, *x, zero).number;
    }
    cx_.warn(is_new, "NaNs produced");
  }

  bool takes_null() const {
    const bool is_operator = std::isalpha(static_cast<unsigned char>(name_[0])) == 0;
    return is_operator ? values_.size() == 2
                       : name_.rfind("as.", 0) == 0 || name_.rfind("is.", 0) == 0 ||
                             name_ == "xor" || name_ == "findInterval";
  }

  // It is most often a column whose name is misspelt.
  void refuse_null() {
    for (std::size_t k = 0; k < values_.size(); ++k) {
      const auto* array = values_[k].as<Array>();
      const ir::Value exists = values_[k].as<Null>() != nullptr ? cx_.f.boolean(false)
                               : array != nullptr               ? array->exists
                                                                : ir::Value{};
      if (exists && !is_setting(formal_of(k)))
        cx_.call_values(cx_.prelude_function("not_null", callee_.name), call_, {values_[k]}, {""});
    }
  }

  Value call_with(const Values& values) {
    Value result = call_scalar_form(values);
    spread_complex_na(values, result);
    warn_of_nan(values, result);
    return result;
  }

  std::vector<std::size_t> recycled_positions() const {
    std::vector<std::size_t> positions;
    for (std::size_t k = 0; k < values_.size(); ++k) {
      if (values_[k].as<Record>() == nullptr && !is_setting(formal_of(k))) positions.push_back(k);
    }
    // Attributes come from the operands in the order of the formals.
    if (callee_.handler == nullptr) {
      const std::vector<std::string> formals = formal_names(callee_.closure);
      const auto rank = [&](std::size_t k) {
        return std::find(formals.begin(), formals.end(), formal_of(k));
      };
      std::stable_sort(positions.begin(), positions.end(),
                       [&](std::size_t a, std::size_t b) { return rank(a) < rank(b); });
    }
    return positions;
  }

  Values operands_at(const std::vector<std::size_t>& positions) const {
    Values operands;
    for (const std::size_t k : positions) operands.push_back(values_[k]);
    return operands;
  }

  ScalarCode scalar_code(const std::vector<std::size_t>& positions) {
    return [this, positions](const std::vector<Scalar>& elements) {
      Values values = values_;
      for (std::size_t k = 0; k < positions.size(); ++k) values[positions[k]] = elements[k];
      return call_with(values);
    };
  }

  Value draw() {
    std::vector<std::size_t> lifted = recycled_positions();
    if (lifted.empty() || formal_of(lifted[0]) != "n") return call_with(values_);
    Value& count = values_[lifted[0]];
    lifted.erase(lifted.begin());
    const Values parameters = operands_at(lifted);
    const bool is_one =
        count.as<Scalar>() != nullptr && constant_value(cx_.f, *count.as<Scalar>()) == 1;
    if (is_one && std::all_of(parameters.begin(), parameters.end(), is_plain))
      return call_with(values_);
    const Value length = cx_.call_values(cx_.prelude_function("number_of_draws", callee_.name),
                                         call_, {count}, {""});
    count = known(cx_.b, RType::Integer, cx_.f.integer(ir::Type::Int32, 1));
    return lift_to_length(cx_, cx_.scalar(length, R_NilValue).number, parameters,
                          scalar_code(lifted));
  }

  // `i - 1` of a range is a range, which a subscript can check at its two ends.
  std::optional<Value> shift_sequence() {
    if ((name_ != "+" && name_ != "-") || values_.size() != 2) return std::nullopt;
    const std::size_t side = values_[0].as<Sequence>() != nullptr ? 0 : 1;
    const auto* sequence = values_[side].as<Sequence>();
    const auto* shift = values_[1 - side].as<Scalar>();
    if (sequence == nullptr || shift == nullptr) return std::nullopt;
    return shifted(cx_, *sequence, *shift, name_ == "-" && side == 1, name_ == "-" && side == 0);
  }

  std::optional<AttributeRule> inherits_;
};

}  // namespace

bool is_elementwise(const std::string& name) { return elementwise().count(name) != 0; }

Value call_elementwise(Lowering& cx, const Callable& callee, SEXP call,
                       const std::vector<Argument>& arguments) {
  return ElementwiseCall(cx, callee, call, arguments)
      .each_element(elementwise().at(callee.built_in));
}

}  // namespace gk::front
