// Which form of one of the compiler's functions a call is for. Its arguments are evaluated here,
// and wait for whichever takes them.
#include <algorithm>
#include <sstream>

#include "front/flat_arrays.h"
#include "front/handlers/families.h"
#include "front/lifting.h"
#include "front/type_tags.h"

namespace gk::front {
namespace {

using Values = std::vector<Value>;

template <class Entry>
void add_names(std::map<std::string, Entry>& table, const std::string& names, Entry value) {
  std::istringstream words(names);
  for (std::string name; words >> name;) table.emplace(name, value);
}

const std::map<std::string, Inherits>& elementwise() {
  static const auto table = [] {
    std::map<std::string, Inherits> made;
    add_names(made,
              "+ - * / %% %/% ^ == != < > <= >= & | xor ! abs sign sqrt floor ceiling trunc exp "
              "expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh "
              "atanh sinpi cospi tanpi round signif gamma lgamma digamma trigamma factorial "
              "lfactorial is.na is.nan is.finite is.infinite Re Im Mod Arg Conj",
              Inherits::Any);
    add_names(made, "atan2 beta lbeta choose lchoose", Inherits::FirstLong);
    add_names(made, "pmin pmax", Inherits::First);
    add_names(made,
              "as.logical as.raw as.integer as.integer64 as.single as.double as.numeric as.complex "
              "complex bitwAnd bitwOr bitwXor bitwNot bitwShiftL bitwShiftR findInterval",
              Inherits::Nothing);
    std::istringstream distributions(
        "norm lnorm unif exp logis cauchy weibull gamma chisq beta t f binom pois nbinom geom");
    for (std::string name; distributions >> name;) {
      for (const char* kind : {"d", "p", "q"}) made.emplace(kind + name, Inherits::FirstLong);
      made.emplace('r' + name, Inherits::Draw);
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
bool warns_of_nan(const std::string& name, Inherits inherits) {
  static const std::set<std::string> names = {"sqrt",  "log",     "log2",     "log10",    "log1p",
                                              "sin",   "cos",     "tan",      "asin",     "acos",
                                              "acosh", "atanh",   "sinpi",    "cospi",    "tanpi",
                                              "gamma", "digamma", "trigamma", "factorial"};
  return names.count(name) != 0 || inherits == Inherits::Draw ||
         (inherits == Inherits::FirstLong && name != "atan2");
}

bool needs_attributes(const std::string& name) {
  static const auto table = [] {
    std::map<std::string, bool> made;
    add_names(
        made,
        "names names<- dimnames dimnames<- rownames rownames<- colnames colnames<- setNames attr "
        "paste paste0 sprintf table cut structure class class<- attr<- levels<- as.data.frame "
        "subset transform unclass "
        "levels nlevels factor as.factor is.factor is.vector as.character character data.frame",
        true);
    return made;
  }();
  return table.count(name) != 0;
}

bool converts_strings(const std::string& name) {
  return name == "as.numeric" || name == "as.double" || name == "as.integer";
}

bool is_plain(const Value& value) {
  const auto* scalar = value.as<Scalar>();
  return scalar != nullptr ? !scalar->label : !element_type(value);
}

bool is_short(const Value& value) { return as_vector(value) || value.as<Null>() != nullptr; }

class Dispatch {
 public:
  Dispatch(Lowering& cx, const Callable& callee, SEXP call, const std::vector<Argument>& arguments)
      : cx_(cx), callee_(callee), name_(callee.built_in), call_(call), arguments_(arguments) {}

  // Calls may be nested 1000 deep through the evaluation of their arguments. So what comes after
  // that is kept out of line, here and below, where it takes no stack meanwhile.
  Value each_element(Inherits inherits) {
    evaluate_all();
    return each_evaluated_element(inherits);
  }

  [[gnu::noinline]] Value each_evaluated_element(Inherits inherits) {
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

  Value each_known_element(Inherits inherits) {
    const auto is_frame = [&](const Value& value) { return record_kind(value) == "frame"; };
    if (name_ != "is.na" && inherits == Inherits::Any &&
        std::any_of(values_.begin(), values_.end(), is_frame))
      return through("each_column");
    if (auto method = by_record()) return *method;
    if (inherits == Inherits::Draw) return draw();
    if (cx_.is_whole() && !cx_.frame->in_prelude && !takes_null()) refuse_null();
    if (converts_strings(name_) && !values_.empty() && element_type(values_[0]) == RType::String)
      return through("from_strings");
    const auto is_absent = [&](const Value& value) {
      return cx_.is_whole() && value.as<Null>() != nullptr;
    };
    const auto has_text = [](const Value& value) { return value.as<Text>() != nullptr; };
    bool is_scalar =
        std::all_of(values_.begin(), values_.end(), is_plain) &&
        !(callee_.handler != nullptr && std::any_of(values_.begin(), values_.end(), is_absent));
    if (cx_.is_whole() && std::any_of(values_.begin(), values_.end(), has_text))
      is_scalar = std::all_of(values_.begin(), values_.end(), has_text);
    if (is_scalar) return as_written();
    if (auto shifted = shift_sequence()) return *shifted;

    const std::vector<std::size_t> lifted = recycled_positions();
    if (lifted.empty()) return as_written();
    const bool is_light = callee_.handler != nullptr || name_ == "^" || name_ == "log";
    if (name_ == "log" || name_ == "round" || name_ == "signif") inherits = Inherits::FirstLong;
    Value result = lift(cx_, operands_at(lifted), inherits, is_light, scalar_code(lifted));
    const auto* array = result.as<Array>();
    if (array == nullptr || !array->attributes || array->type != RType::Logical) return result;
    if (name_ == "!" && element_type(values_[0]) == RType::Logical) return result;
    return cx_.call_values(cx_.prelude_function("as_answers", callee_.name), call_,
                           {result, Text{name_}}, {"", ""});
  }

  Value overloaded(bool (Dispatch::*is_simple)() const) {
    evaluate_all();
    const auto call = [&] {
      if (auto method = by_record()) return *method;
      return (this->*is_simple)() ? as_written() : in_prelude("array_" + name_);
    };
    const bool is_extreme = name_ == "min" || name_ == "max";
    const Promotion promotion(values_, is_extreme ? RType::Integer : RType::Logical);
    if (can_promote(promotion, values_) && (name_ == "c" || (is_extreme && promotion.is_certain())))
      return promoted(promotion, values_, call);
    resolve_types();
    return call();
  }

  // The prelude's function reads the code of its arguments, for their names.
  Value bound() {
    evaluate_all();
    const auto call = [&] {
      std::deque<Lowering::Waiting> waiting;
      for (std::size_t k = 0; k < values_.size(); ++k)
        waiting.emplace_back(cx_, arguments_[k].expression, values_[k]);
      return cx_.call_directly(callee_, call_, arguments_);
    };
    Values parts;
    for (std::size_t k = 0; k < values_.size(); ++k) {
      if (arguments_[k].name != "deparse.level") parts.push_back(values_[k]);
    }
    const Promotion promotion(parts, RType::Logical);
    if (can_promote(promotion, parts)) return promoted(promotion, parts, call);
    resolve_types();
    return call();
  }

  // It has a form for records, but the other arguments may never be evaluated.
  Value by_first() {
    evaluate(0);
    const bool sees_type = name_ == "is.numeric" || held_type(values_[0]) > RType::Double;
    values_[0] = sees_type ? cx_.resolve_type(values_[0]) : untagged(values_[0]);
    if (!record_kind(values_[0]).empty() &&
        cx_.has_prelude(record_kind(values_[0]) + '_' + name_)) {
      if (name_ == "$") values_.emplace_back(Text{field_name(cx_, arguments_.at(1).expression)});
      evaluate_all();
      return *by_record();
    }
    const Value& first = values_[0];
    const bool is_long = name_ == "ifelse" ? !is_plain(first) || (cx_.is_whole() && has_text_arm())
                                           : name_ == "%in%" && first.as<Text>() == nullptr &&
                                                 (cx_.is_whole() || !is_plain(first));
    const bool is_list = first.as<List>() != nullptr || first.as<OuterList>() != nullptr;
    if (name_ == "NROW" && is_list && cx_.is_whole()) return in_prelude("list_NROW");
    if (!is_long) return as_written();
    if (name_ == "ifelse") {
      const Lowering::Waiting test(cx_, arguments_[0].expression, first);
      return cx_.call_directly(cx_.prelude_function("array_ifelse", callee_.name), call_,
                               arguments_);
    }
    evaluate_all();
    resolve_types();
    return in_prelude("array_" + name_);
  }

  Value subscripted() {
    evaluate(0);
    const bool assigns = name_.back() == '-';
    const Value whole = values_[0];
    if (!cx_.is_whole() && !element_type(whole) && whole.as<Null>() == nullptr) return as_written();
    bool is_simple = true;
    std::size_t count = 0;
    cx_.holding(whole, [&] {
      for (std::size_t k = 1; k < arguments_.size(); ++k) {
        const bool is_subscript =
            arguments_[k].name != "drop" && !(assigns && k + 1 == arguments_.size());
        is_subscript ? evaluate_subscript(k) : evaluate(k);
        count += is_subscript ? 1 : 0;
        if (is_subscript) is_simple = is_simple && is_position(values_[k], whole);
        if (arguments_[k].name == "drop" && cx_.is_whole()) is_simple = false;
      }
      return Null{};
    });
    return select_in_type(is_simple, count);
  }

  [[gnu::noinline]] Value select_in_type(bool is_simple, std::size_t count) {
    const bool assigns = name_.back() == '-';
    const Value whole = values_[0];
    const auto call = [&] { return select(is_simple, count); };
    const bool makes_list = name_ == "[[<-" && whole.as<Null>() != nullptr;
    if (makes_list || (!held_type(whole) && whole.as<Null>() == nullptr)) return call();
    const Values data = assigns ? Values{whole, values_.back()} : Values{whole};
    const Promotion promotion(data, RType::Logical);
    const auto* array = whole.as<Array>();
    if (assigns && array != nullptr && array->is_reference) {
      values_.back() = untagged(values_.back());
      return call();
    }
    if (can_promote(promotion, data)) return promoted(promotion, data, call);
    resolve_types();
    return call();
  }

  // `count` is the number of subscripts, which are simple if each is one position.
  Value select(bool is_simple, std::size_t count) {
    const bool assigns = name_.back() == '-';
    const bool is_exact = name_[1] == '[';
    const Value whole = values_[0];
    const bool is_list = whole.as<List>() != nullptr || whole.as<OuterList>() != nullptr;
    if (auto method = by_record(1)) return *method;
    if (is_list) {
      const bool is_known =
          count == 1 &&
          (values_[1].as<Text>() != nullptr ||
           (values_[1].as<Scalar>() != nullptr && constant_value(cx_.f, *values_[1].as<Scalar>())));
      const bool stays =
          is_exact && is_known &&
          !(assigns && (whole.as<OuterList>() != nullptr || values_.back().as<Null>() != nullptr));
      return stays ? as_written() : in_prelude("list_" + name_);
    }
    if (assigns && !cx_.is_whole() && whole.as<Null>() != nullptr && !cx_.frame->in_prelude) {
      cx_.refuse("Cannot write to " + mention(cx_, CADR(call_), "this") + ", which is NULL.",
                 "Give it the result's length first, as `numeric(n)` does.");
    }
    if (assigns && is_exact && cx_.is_whole() && whole.as<Null>() != nullptr)
      return in_prelude("list_" + name_);
    const bool stores = assigns && whole.as<Array>() != nullptr && !is_flat(whole);
    if (is_simple && count > 0 && element_type(whole)) {
      const Values subscripts(values_.begin() + 1,
                              values_.begin() + 1 + static_cast<std::ptrdiff_t>(count));
      if (!cx_.is_whole() && !(assigns && is_flat(whole))) return as_written();
      const auto found = assigns ? replace_one(cx_, whole, subscripts, as_data(cx_, values_.back()))
                                 : take_one(cx_, whole, subscripts, !is_exact);
      if (found) return *found;
    }
    // The prelude's variables must lead to the array itself, not to copies of it.
    if (stores) values_[0].as<Array>()->is_reference = true;
    return in_prelude(stores ? "store_elements" : "array_" + name_);
  }

  bool are_short() const {
    const auto is_listed = [&](const Value& value) {
      return is_short(value) || (name_ == "c" && value.as<Text>() != nullptr) ||
             (!cx_.is_whole() && value.as<Partial>() != nullptr);
    };
    const auto has_elements = [](const Value& value) { return value.as<Null>() == nullptr; };
    const auto is_option = [](const Argument& given) {
      return given.name == "use.names" || given.name == "recursive";
    };
    return std::all_of(values_.begin(), values_.end(), is_listed) &&
           std::none_of(arguments_.begin(), arguments_.end(), is_option) &&
           (name_ == "c" ||
            (std::all_of(values_.begin(), values_.end(), has_elements) && !values_.empty()));
  }
  // A kernel makes these in local arrays.
  bool is_in_memory() const {
    return !cx_.is_whole() && std::none_of(values_.begin(), values_.end(), is_flat);
  }
  bool is_reversible() const {
    return values_.size() != 1 ||
           (!is_flat(values_[0]) && (!cx_.is_whole() || element_type(values_[0])));
  }
  bool is_one_draw() const {
    if (cx_.is_whole()) return false;
    for (std::size_t k = 1; k < values_.size(); ++k) {
      if (formal_of(k) == "size")
        return values_[k].as<Scalar>() != nullptr &&
               constant_value(cx_.f, *values_[k].as<Scalar>()) == 1;
    }
    return false;
  }

 private:
  void evaluate(std::size_t k) {
    values_.resize(std::max(values_.size(), k + 1));
    SEXP code = arguments_.at(k).expression;
    values_[k] =
        code == R_MissingArg || cx_.is_left_out(code) ? Record{"blank", {}} : cx_.evaluate(code);
  }

  void resolve_types() {
    for (Value& value : values_) value = cx_.resolve_type(std::move(value));
  }

  static bool can_promote(const Promotion& promotion, const Values& operands) {
    return !promotion.needs_types &&
           std::all_of(operands.begin(), operands.end(), [](const Value& operand) {
             return held_type(operand) || operand.as<Null>() != nullptr;
           });
  }

  // Works on the operands as they are held, and tags the result.
  Value promoted(const Promotion& promotion, const Values& operands, const Lowering::Code& code) {
    const TypeTag tag = promotion.tag(cx_.b, operands);
    for (Value& value : values_) value.tag = {};
    Value result = code();
    return tag.code ? with_tag(cx_.f, std::move(result), tag) : result;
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
    if (!callee_.is_public || inherits_ != Inherits::Any || made == nullptr || !made->imaginary ||
        z == nullptr || !z->imaginary || std::isalpha(static_cast<unsigned char>(name_[0])) == 0 ||
        name_ == "Conj" || name_ == "round")
      return;
    ir::Builder& b = cx_.b;
    ir::Value is_absent = cx_.f.boolean(false);
    for (const ir::Value part : stored_parts(b, *z)) {
      const Scalar x = known(b, RType::Double, part);
      is_absent = b.either(is_absent, b.both(is_na(b, x), b.negate(is_nan(b, x))));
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
    if (inherits_ == Inherits::Draw) return cx_.warn(is_na(b, *made), "NAs produced");
    ir::Value is_new = is_na(b, *made);
    for (const Value& operand : operands) {
      if (const auto* x = operand.as<Scalar>()) is_new = b.both(is_new, b.negate(is_na(b, *x)));
    }
    // This test need not wait for the result.
    const auto* x = operands.size() == 1 ? operands[0].as<Scalar>() : nullptr;
    if (x != nullptr && (name_ == "sqrt" || (name_.rfind("log", 0) == 0 && name_ != "log1p"))) {
      const Scalar zero = known(b, RType::Integer, cx_.f.integer(ir::Type::Int32, 0));
      is_new = compare(cx_, ir::Op::Less, *x, zero).number;
    }
    cx_.warn(is_new, "NaNs produced");
  }

  void evaluate_all() {
    const auto rest = [&] {
      for (std::size_t k = values_.size(); k < arguments_.size(); ++k) evaluate(k);
      return Null{};
    };
    if (values_.empty() && !arguments_.empty()) evaluate(0);
    if (!values_.empty()) cx_.holding(Value(values_[0]), rest);
  }

  // `-i` is known by its look, so that what it leaves out need not be searched for.
  void evaluate_subscript(std::size_t k) {
    SEXP code = arguments_[k].expression;
    if (!r::is_call_to(code, "-") || Rf_length(code) != 2 || !cx_.is_unmasked(CAR(code))) {
      evaluate(k);
      settle_subscript(values_[k]);
    } else {
      evaluate_negated(k);
    }
  }

  [[gnu::noinline]] void evaluate_negated(std::size_t k) {
    SEXP code = arguments_[k].expression;
    Value positive = cx_.evaluate(CADR(code));
    settle_subscript(positive);
    const auto* array = values_[0].as<Array>();
    const bool is_certain =
        TYPEOF(CADR(code)) != SYMSXP && (array == nullptr || !array->is_reference);
    values_.resize(k + 1);
    if (cx_.is_whole() || is_certain || positive.as<Scalar>() == nullptr) {
      values_[k] = Record{"negated", {{positive}, {"positive"}}};
      return;
    }
    const Lowering::Waiting waiting(cx_, CADR(code), positive);
    values_[k] = cx_.lower_as_held(code);
  }

  // An integer and a double select the same elements.
  [[gnu::noinline]] void settle_subscript(Value& value) const {
    const bool is_position =
        possible_types(value).lowest() > RType::Logical && held_type(value) <= RType::Double;
    value = is_position ? untagged(value) : cx_.resolve_type(value);
  }

  bool is_position(const Value& subscript, const Value& whole) const {
    const auto* scalar = subscript.as<Scalar>();
    if (cx_.is_whole() || is_flat(whole))
      return scalar != nullptr && scalar->type > RType::Logical && scalar->type < RType::Complex;
    const auto* record = subscript.as<Record>();
    const auto* array = subscript.as<Array>();
    const bool is_one_argument = array != nullptr && cx_.has_one_element(*array);
    return record == nullptr &&
           (!element_type(subscript) || is_one_argument ||
            (as_vector(subscript) && as_vector(subscript)->elements.size() == 1));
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

  bool has_text_arm() const {
    return std::any_of(arguments_.begin(), arguments_.end(),
                       [](const Argument& arm) { return TYPEOF(arm.expression) == STRSXP; });
  }

  std::string record_kind(const Value& value) const {
    const auto* outer = value.as<OuterList>();
    if (outer != nullptr && cx_.is_whole() && Rf_inherits(outer->object, "data.frame"))
      return "frame";
    const auto* record = value.as<Record>();
    return record != nullptr && record->kind != "blank" ? record->kind : "";
  }

  // As R finds a method by the class of one of the first arguments.
  std::optional<Value> by_record(std::size_t reach = 2) {
    for (std::size_t k = 0; k < std::min(reach, values_.size()); ++k) {
      const std::string kind = record_kind(values_[k]);
      if (kind.empty()) continue;
      if (cx_.has_prelude(kind + '_' + name_)) return in_prelude(kind + '_' + name_);
      if (kind != "classed" && kind != "factor" && name_[0] != '[' &&
          cx_.has_prelude("array_" + name_))
        continue;
      cx_.refuse(quoted(callee_.name) + " is not supported for " + describe(values_[k]) + ".",
                 conversion_hint(values_[k]));
    }
    return std::nullopt;
  }

  Value call_with(const Values& values) {
    Value result = call_scalar_form(values);
    spread_complex_na(values, result);
    warn_of_nan(values, result);
    return result;
  }

  Value call_scalar_form(const Values& values) {
    if (callee_.handler == nullptr) {
      Callable scalar_form = callee_;
      scalar_form.built_in.clear();
      return cx_.call_values(scalar_form, call_, values, names());
    }
    std::deque<Lowering::Waiting> waiting;
    for (std::size_t k = 0; k < values.size(); ++k) {
      const auto* record = values[k].as<Record>();
      if (record == nullptr || record->kind != "blank")
        waiting.emplace_back(cx_, arguments_[k].expression, values[k]);
    }
    return cx_.call_directly(callee_, call_, arguments_);
  }

  Value as_written() { return call_with(values_); }

  Value in_prelude(const std::string& name) {
    return cx_.call_values(cx_.prelude_function(name, callee_.name), call_, values_, names());
  }

  // The prelude's function is given the callee, and then the arguments.
  Value through(const std::string& name) {
    return cx_.call_values(cx_.prelude_function(name, callee_.name), call_,
                           {callee_, List{values_, names()}}, {"", ""});
  }

  std::vector<std::string> names() const {
    std::vector<std::string> given;
    for (const Argument& argument : arguments_) given.push_back(argument.name);
    return given;
  }

  std::string formal_of(std::size_t position) const {
    if (callee_.handler != nullptr) return arguments_[position].name;
    std::vector<Argument> numbered = arguments_;
    for (std::size_t k = 0; k < numbered.size(); ++k)
      numbered[k].expression = Lowering::placeholder(k);
    const std::vector<std::string> formals = formal_names(callee_.closure);
    const Call matched(cx_, call_, callee_.name, formals, numbered);
    for (const std::string& formal : formals) {
      if (matched.given(formal) == Lowering::placeholder(position)) return formal;
    }
    return "";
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
    if (lifted.empty() || formal_of(lifted[0]) != "n") return as_written();
    Value& count = values_[lifted[0]];
    lifted.erase(lifted.begin());
    const Values parameters = operands_at(lifted);
    const bool is_one =
        count.as<Scalar>() != nullptr && constant_value(cx_.f, *count.as<Scalar>()) == 1;
    if (is_one && std::all_of(parameters.begin(), parameters.end(), is_plain)) return as_written();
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

  Lowering& cx_;
  const Callable& callee_;
  const std::string& name_;
  SEXP call_;
  const std::vector<Argument>& arguments_;
  Values values_;
  std::optional<Inherits> inherits_;  // Of an elementwise function.
};

using Route = Value (*)(Dispatch&);

const std::map<std::string, Route>& routes() {
  static const auto table = [] {
    std::map<std::string, Route> made;
    add_names<Route>(made, "[ [[ [<- [[<-", [](Dispatch& d) { return d.subscripted(); });
    add_names<Route>(made, "c min max any all",
                     [](Dispatch& d) { return d.overloaded(&Dispatch::are_short); });
    add_names<Route>(made, "rep rep_len matrix array numeric double integer logical raw vector",
                     [](Dispatch& d) { return d.overloaded(&Dispatch::is_in_memory); });
    add_names<Route>(made, "cbind rbind", [](Dispatch& d) { return d.bound(); });
    add_names<Route>(made, "rev",
                     [](Dispatch& d) { return d.overloaded(&Dispatch::is_reversible); });
    add_names<Route>(made, "sample sample.int",
                     [](Dispatch& d) { return d.overloaded(&Dispatch::is_one_draw); });
    add_names<Route>(
        made,
        "ifelse %in% length dim nrow ncol NROW NCOL seq_along $ is.list is.data.frame is.numeric",
        [](Dispatch& d) { return d.by_first(); });
    return made;
  }();
  return table;
}

// Refuses the call, prepares for it, or lowers it if it is one of a few known combinations.
[[gnu::noinline]] std::optional<Value> intercept(Lowering& cx, const Callable& callee, SEXP call,
                                                 const std::vector<Argument>& arguments) {
  const std::string& name = callee.built_in;
  if (!cx.is_whole() && !cx.frame->in_prelude && needs_attributes(name)) {
    cx.refuse(quoted(callee.name + "()") +
                  " is not supported in a kernel, which sees no names or classes.",
              "Do this beforehand, in R, or use `gpuFunction()`.");
  }
  if (cx.is_whole() && !cx.frame->in_prelude) {
    const bool is_loop = name == "for" || name == "while" || name == "repeat";
    if (is_loop) open_lists(cx, call);
    if (is_loop || (name == "if" && !cx.is_tail(call))) own_outer_lists(cx, call);
  }
  // Only here is the answer of `all.equal()` no more than TRUE or FALSE.
  if (SEXP inner = arguments.empty() ? R_NilValue : arguments[0].expression;
      name == "isTRUE" && r::is_call_to(inner, "all.equal") && cx.is_unmasked(CAR(inner)))
    return cx.call(cx.prelude_function("nearly_equal", "all.equal"), inner, cx.arguments_of(inner));
  // The labels of a factor are turned into numbers once each.
  if (SEXP inner = arguments.size() == 1 ? arguments[0].expression : R_NilValue;
      cx.is_whole() && converts_strings(name) && r::is_call_to(inner, "as.character") &&
      Rf_length(inner) == 2 && cx.is_unmasked(CAR(inner))) {
    return cx.call_values(cx.prelude_function("by_way_of_strings", callee.name), call,
                          {callee, cx.lower(CADR(inner))}, {"", ""});
  }
  return std::nullopt;
}

}  // namespace

std::optional<Value> dispatch(Lowering& cx, const Callable& callee, SEXP call,
                              const std::vector<Argument>& arguments) {
  const std::string& name = callee.built_in;
  if (name.empty()) return std::nullopt;
  if (std::optional<Value> value = intercept(cx, callee, call, arguments)) return value;
  if (const auto found = elementwise().find(name); found != elementwise().end())
    return Dispatch(cx, callee, call, arguments).each_element(found->second);
  const auto route = routes().find(name);
  if (route == routes().end()) return std::nullopt;
  const bool takes_none = name == "c" || (cx.is_whole() && cx.has_prelude("array_" + name) &&
                                          name[0] != '[' && name != "ifelse" && name != "%in%");
  if (arguments.empty() && !takes_none) return std::nullopt;
  Dispatch dispatcher(cx, callee, call, arguments);
  return route->second(dispatcher);
}

}  // namespace gk::front
