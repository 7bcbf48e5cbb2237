#include "front/builtins/broadcast.h"

#include "front/builtins/families.h"
#include "front/values/flat_arrays.h"
#include "front/values/strings.h"

namespace gk::front {
namespace {

using ir::Op;

constexpr std::size_t kMaxLightCopies = 32;

Scalar unlabelled(Scalar x) {
  x.label = {};
  return x;
}

bool is_single(const Value& value) {
  const auto vector = as_vector(value);
  return vector && vector->elements.size() == 1;
}

Scalar only(const Value& value) { return unlabelled(as_vector(value).value().elements[0]); }

// The offset modulo the length. If it seldom wraps, as in a kernel, the division is behind a
// branch.
ir::Value wrapped(Lowering& cx, ir::Value offset, ir::Value length, bool is_seldom = false) {
  const auto position = [&](ir::Value number) { return known(cx.b, RType::Int64, number); };
  if (cx.is_whole_function() && !is_seldom) return cx.b.apply(Op::FloorMod, {offset, length});
  const Value found = cx.flow.branch(
      cx.b.less(offset, length), [&] { return position(offset); },
      [&] { return position(cx.b.apply(Op::FloorMod, {offset, length})); });
  return found.as<Scalar>()->number;
}

void warn_of_remainder(Lowering& cx, AttributeRule rule, ir::Value longer, ir::Value shorter) {
  ir::Builder& b = cx.b;
  const ir::Value rest =
      b.apply(Op::FloorMod, {longer, b.apply(Op::Max, {shorter, b.like(shorter, 1)})});
  const ir::Value has_remainder = b.less(b.like(rest, 0), rest);
  // R would align two time series by their times, and not recycle them.
  if (cx.inputs.has_series)
    cx.errors.check(b.not_(has_remainder), {"Time series of different lengths cannot be combined."},
                    {}, "Use `as.numeric()` on them first.");
  // R's other functions recycle without a warning.
  if (rule == AttributeRule::Any)
    cx.errors.warn(has_remainder,
                   "longer object length is not a multiple of shorter object length");
  if (rule == AttributeRule::First)
    cx.errors.warn(has_remainder, "an argument will be fractionally recycled");
}

class Broadcast {
 public:
  Broadcast(Lowering& cx, std::vector<Value> operands, AttributeRule rule, const ScalarCode& code)
      : cx_(cx), b_(cx.b), operands_(std::move(operands)), rule_(rule), code_(code) {}

  Value run(bool is_light) {
    const auto is_long = [&](const Value& value) {
      return !is_single(value) && !is_one_by_one(value);
    };
    const auto first_long = std::find_if(operands_.begin(), operands_.end(), is_long);
    const bool has_long = first_long != operands_.end();
    std::size_t longest = 0;
    bool are_short = true;
    for (Value& operand : operands_) {
      // Beside a vector, R takes a 1 x 1 matrix as a number.
      if (has_long && is_one_by_one(operand) && gives_way(*operand.as<Array>(), *first_long))
        operand = element_at(cx_, operand, zero());
      const auto vector = as_vector(operand);
      are_short = are_short && vector;
      if (vector) longest = std::max(longest, vector->elements.size());
    }
    return are_short && longest <= (is_light ? kMaxLightCopies : 4) ? short_result(longest)
                                                                    : long_result();
  }

 private:
  // Which element of an operand goes with an element of the result: its only one, that at the same
  // offset, that of the same row, or that at the offset modulo its length.
  enum class Reach : std::uint8_t { Single, Full, Column, Recycled };

  ir::Value zero() { return cx_.f.integer(ir::Type::Int64, 0); }

  bool is_one_by_one(const Value& value) const {
    const auto* array = value.as<Array>();
    return array != nullptr && array->is<FlatArray>() && cx_.f.equals(array->length, 1);
  }

  // If the other operand turns out to be one plain number, the result has the matrix's extents.
  bool gives_way(const Array& single, const Value& other) {
    if (!cx_.is_whole_function() || single.extents.empty() || !element_type(other)) return true;
    const ir::Value length = length_of(cx_, other);
    ir::Value holds = b_.not_(b_.equal(length, b_.like(length, 1)));
    if (const auto* array = other.as<Array>()) holds = b_.or_(holds, has_extents(cx_, *array));
    return cx_.speculation.speculate(holds, "the other operand is not one number");
  }

  // The operands that may give a short result its names, in order of precedence.
  template <class IsLong>
  std::vector<const Value*> short_attribute_sources(const IsLong& is_long) const {
    std::vector<const Value*> found;
    for (const Value& operand : operands_) {
      if (is_long(operand) && rule_ != AttributeRule::Nothing) found.push_back(&operand);
      if (rule_ == AttributeRule::First || (rule_ == AttributeRule::FirstLong && !found.empty()))
        break;
    }
    return found;
  }

  Value short_result(std::size_t length) {
    const std::vector<const Value*> named = short_attribute_sources(
        [&](const Value& value) { return as_vector(value)->elements.size() == length; });
    std::vector<std::vector<Scalar>> columns;
    for (const Value& operand : operands_) {
      columns.push_back(as_vector(operand)->elements);
      warn_of_remainder(cx_, rule_, b_.like(zero(), static_cast<std::int64_t>(length)),
                        length_of(cx_, operand));
    }
    Vector result;
    for (std::size_t k = 0; k < length; ++k) {
      std::vector<Scalar> elements;
      for (const std::vector<Scalar>& column : columns)
        elements.push_back(unlabelled(column[k % column.size()]));
      result.elements.push_back(cx_.element(code_(elements)));
    }
    for (auto source = named.rbegin(); source != named.rend(); ++source) {
      const Vector vector = as_vector(**source).value();
      if (!vector.names.empty()) result.names = vector.names;
      for (std::size_t k = 0; k < length; ++k) {
        const ir::Value offered = vector.elements[k].label;
        ir::Value& label = result.elements[k].label;
        if (offered) label = label ? b_.select(b_.equal(offered, zero()), label, offered) : offered;
      }
    }
    return combine(cx_, std::move(result));
  }

  Value long_result() {
    const auto has_extents = [](const Value& value) {
      return value.as<Array>() != nullptr && !value.as<Array>()->extents.empty();
    };
    const auto shaped = std::find_if(operands_.begin(), operands_.end(), has_extents);
    shaped != operands_.end() ? fit_to_array(*shaped->as<Array>()) : fit_vectors(true);
    const auto [rows, columns] = space_of(b_, shape_);
    Array result = make_map(cx_, rows, columns, [&](ir::Value row, ir::Value, ir::Value offset) {
      std::vector<Scalar> elements;
      for (std::size_t k = 0; k < operands_.size(); ++k) {
        const Value& operand = operands_[k];
        if (reaches_[k] == Reach::Single) {
          elements.push_back(only(operand));
          continue;
        }
        const ir::Value at =
            reaches_[k] == Reach::Full ? offset
            : reaches_[k] == Reach::Column
                ? row
                : wrapped(cx_, offset, length_of(cx_, operand), has_extents(operand));
        elements.push_back(element_at(cx_, operand, at));
      }
      return cx_.element(code_(elements));
    });
    result.length = shape_.length;
    inherit(result, attribute_sources());
    return result;
  }

  void fit_vectors(bool are_equal) {
    ir::Value length;
    for (const Value& operand : operands_) {
      if (is_single(operand)) continue;
      const ir::Value own = length_of(cx_, operand);
      if (!length) length = own;
      are_equal =
          are_equal && (own == length || speculate(b_.equal(length, own), "the lengths are equal"));
    }
    ir::Value is_empty = cx_.f.boolean(false);
    for (const Value& operand : operands_) {
      reaches_.push_back(is_single(operand) ? Reach::Single
                         : are_equal        ? Reach::Full
                                            : Reach::Recycled);
      if (reaches_.back() != Reach::Recycled) continue;
      length = b_.apply(Op::Max, {length, length_of(cx_, operand)});
      is_empty = b_.or_(is_empty, b_.equal(length_of(cx_, operand), zero()));
    }
    shape_.length = b_.select(is_empty, zero(), length);
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      if (reaches_[k] == Reach::Recycled)
        warn_of_remainder(cx_, rule_, shape_.length, length_of(cx_, operands_[k]));
    }
  }

  bool speculate(ir::Value holds, const char* claim) {
    return cx_.is_whole_function() ? cx_.speculation.speculate(holds, claim, true)
                                   : cx_.f.equals(holds, 1);
  }

  void fit_to_array(const Array& model) {
    shape_.length = length_of(cx_, model);
    shape_.extents = model.extents;
    may_be_vector_ = static_cast<bool>(model.flat().has_dim);
    for (const Value& operand : operands_) reaches_.push_back(reach_of(operand));
    if (cx_.is_whole_function() && is_recycled()) fit_any();
  }

  bool is_recycled() const {
    return std::find(reaches_.begin(), reaches_.end(), Reach::Recycled) != reaches_.end();
  }

  // The general case, in which it is found at run time which operands have dimensions.
  void fit_any() {
    reaches_.clear();
    fit_vectors(false);
    shape_.get<FlatArray>().has_dim = cx_.f.boolean(false);
    for (ir::Value& extent : shape_.extents) extent = b_.like(extent, 1);
    shape_.extents[0] = shape_.length;
    const Array* earlier = nullptr;
    for (const Value& operand : operands_) {
      const auto* array = operand.as<Array>();
      if (array == nullptr || array->extents.empty()) continue;
      ir::Value is_array = has_extents(cx_, *array);
      if (earlier != nullptr)
        require_conformable(*earlier, *array, b_.and_(is_array, has_extents(cx_, *earlier)));
      earlier = array;
      const ir::Value fills = b_.equal(array->length, shape_.length);
      const ir::Value gives_way =
          b_.or_(b_.equal(array->length, b_.like(zero(), 1)), b_.equal(shape_.length, zero()));
      require_fit(b_.or_(b_.not_(is_array), b_.or_(fills, gives_way)), shape_.length,
                  array->length);
      is_array = b_.and_(is_array, fills);
      for (std::size_t axis = 0; axis < array->extents.size(); ++axis)
        shape_.extents[axis] = b_.select(is_array, array->extents[axis], shape_.extents[axis]);
      shape_.get<FlatArray>().has_dim = b_.or_(shape_.flat().has_dim, is_array);
    }
  }

  void require_conformable(const Array& a, const Array& b, ir::Value applies) {
    for (std::size_t axis = 0; axis < a.extents.size(); ++axis) {
      if (a.extents[axis] == b.extents[axis]) continue;
      cx_.errors.check(
          b_.or_(b_.not_(applies), b_.equal(a.extents[axis], b.extents[axis])),
          {"The arrays are non-conformable: the " + extent_noun(axis, a.extents.size()) + " is ",
           detail(0, RType::Int64), " in one and ", detail(1, RType::Int64), " in the other."},
          {known(b_, RType::Int64, a.extents[axis]), known(b_, RType::Int64, b.extents[axis])});
    }
  }

  void require_fit(ir::Value fits, ir::Value length, ir::Value size) {
    cx_.errors.check(
        fits,
        {"A vector of length ", detail(0, RType::Int64), " cannot be recycled over an array of ",
         detail(1, RType::Int64), " elements."},
        {known(b_, RType::Int64, length), known(b_, RType::Int64, size)});
  }

  Reach reach_of(const Value& operand) {
    if (is_single(operand)) return Reach::Single;
    const ir::Value length = length_of(cx_, operand);
    const auto* array = operand.as<Array>();
    if (array != nullptr && array->extents.size() == shape_.extents.size()) {
      if (!cx_.is_whole_function() || !(may_be_vector_ || array->flat().has_dim)) {
        require_conformable(shape_, *array, cx_.f.boolean(true));
        return Reach::Full;
      }
      for (std::size_t axis = 0; axis < array->extents.size(); ++axis) {
        if (array->extents[axis] != shape_.extents[axis] &&
            !speculate(b_.equal(shape_.extents[axis], array->extents[axis]),
                       "the extents are equal"))
          return Reach::Recycled;
      }
      return Reach::Full;
    }
    if (array != nullptr && !array->extents.empty()) {
      const char* message =
          "The arrays are non-conformable: they have different numbers of dimensions.";
      // An operand may have dimensions only because of a speculation that is about to fail, so a
      // whole function reports this at run time.
      cx_.is_whole_function() ? cx_.errors.fail({message}) : cx_.errors.refuse(message);
    }
    if (length == shape_.length) return Reach::Full;
    if (length == shape_.extents[0] ||
        speculate(b_.equal(shape_.extents[0], length), "the vector is as long as a column"))
      return Reach::Column;
    if (speculate(b_.equal(shape_.length, length), "the vector is as long as the array"))
      return Reach::Full;
    if (cx_.is_whole_function()) return Reach::Recycled;
    require_fit(
        b_.or_(b_.apply(Op::Within, {length, shape_.length}), b_.equal(shape_.length, zero())),
        length, shape_.length);
    warn_of_remainder(cx_, rule_, shape_.length, length);
    return Reach::Recycled;
  }

  // An operand from which the result takes its dimensions where `gives` holds, and its other
  // attributes where `is_long` holds.
  struct AttributeSource {
    const Value* operand;
    ir::Value gives;
    ir::Value is_long;
  };

  std::vector<AttributeSource> attribute_sources() {
    std::vector<AttributeSource> found;
    ir::Value is_open = cx_.f.boolean(rule_ != AttributeRule::Nothing);
    for (std::size_t k = 0; k < operands_.size() && !cx_.f.equals(is_open, 0); ++k) {
      ir::Value is_long = cx_.f.boolean(reaches_[k] != Reach::Single);
      const bool is_first_long = rule_ == AttributeRule::FirstLong;
      if (reaches_[k] == Reach::Recycled || (reaches_[k] == Reach::Column && is_first_long)) {
        is_long = b_.equal(length_of(cx_, operands_[k]), shape_.length);
        if (reaches_[k] == Reach::Column &&
            speculate(b_.not_(is_long), "there are several columns"))
          is_long = cx_.f.boolean(false);
      }
      const ir::Value gives = is_first_long ? b_.and_(is_open, is_long) : is_open;
      if (reaches_[k] != Reach::Single && !cx_.f.equals(gives, 0))
        found.push_back({&operands_[k], gives, b_.and_(gives, is_long)});
      if (rule_ == AttributeRule::First) break;
      if (is_first_long) is_open = b_.and_(is_open, b_.not_(is_long));
    }
    return found;
  }

  void inherit(Array& result, const std::vector<AttributeSource>& sources) {
    std::vector<std::pair<Array, ir::Value>> arrays;
    ir::Value has_dim = cx_.f.boolean(false);
    for (const AttributeSource& source : sources) {
      if (source.operand->as<Sequence>() != nullptr) continue;
      const Array& array =
          arrays.emplace_back(flatten_if_short(*source.operand), source.is_long).first;
      if (array.extents.empty()) continue;
      result.extents = shape_.extents;
      has_dim = b_.or_(has_dim, b_.and_(source.gives, has_extents(cx_, array)));
    }
    if (shape_.flat().has_dim) has_dim = b_.and_(has_dim, shape_.flat().has_dim);
    if (!result.extents.empty() && !cx_.f.equals(has_dim, 1)) {
      result.get<FlatArray>().has_dim = has_dim;
      for (std::size_t axis = 0; axis < result.extents.size(); ++axis) {
        const ir::Value plain = axis == 0 ? shape_.length : b_.like(shape_.length, 1);
        if (rule_ == AttributeRule::FirstLong)
          result.extents[axis] = b_.select(has_dim, result.extents[axis], plain);
      }
    }
    if (!arrays.empty()) result.get<FlatArray>().labels.resize(axes_of(result));
    ir::Value has_labels = cx_.f.boolean(false);
    for (const auto& source : arrays) {
      const Array& array = source.first;
      const ir::Value is_long = source.second;
      if (array.flat().attributes)
        inherit_attributes(result, *array.flat().attributes, is_long, has_labels);
      ir::Value offers = cx_.f.boolean(false);
      for (const Labels& labels : array.flat().labels)
        offers = labels.pointer ? b_.or_(offers, labels.exists) : offers;
      // The names of a vector are lost beside an array.
      const ir::Value is_array =
          array.flat().has_dim ? array.flat().has_dim : cx_.f.boolean(!array.extents.empty());
      offers = b_.and_(b_.and_(offers, is_long), b_.or_(is_array, b_.not_(has_dim)));
      const ir::Value gives = b_.and_(offers, b_.not_(has_labels));
      has_labels = b_.or_(has_labels, offers);
      for (std::size_t axis = 0; axis < axes_of(result); ++axis) {
        const Value names = cx_.flow.branch(
            gives, [&] { return labels_value(b_, array, axis); },
            [&] { return labels_value(b_, result, axis); });
        result.get<FlatArray>().labels[axis] = as_labels(cx_, names);
      }
    }
  }

  Array flatten_if_short(const Value& value) {
    return value.as<Array>() != nullptr ? *value.as<Array>()
                                        : flatten(b_, value, element_type(value).value());
  }

  ir::Value exists(const Value& value) const {
    if (const auto* optional = value.as<OptionalScalar>()) return optional->exists;
    const auto* array = value.as<Array>();
    if (array != nullptr && array->flat().exists) return array->flat().exists;
    return cx_.f.boolean(value.as<Null>() == nullptr);
  }

  // If two operands have the same attribute, the first wins. The names of the dimnames come from
  // the operand that gives the dimnames.
  void inherit_attributes(Array& result, const List& offered, ir::Value is_long,
                          ir::Value has_labels) {
    List all = result.flat().attributes ? *result.flat().attributes : List{};
    for (std::size_t k = 0; k < offered.names.size(); ++k) {
      const auto earlier = r::match_name(all.names, offered.names[k], false);
      if (earlier && offered.names[k] == "tsp") {
        cx_.calls.call_prelude("require_same_times", "", cx_.errors.location.code,
                               {all.elements[*earlier], offered.elements[k]});
      }
      ir::Value applies = rule_ == AttributeRule::First ? cx_.f.boolean(true) : is_long;
      if (offered.names[k] == ".axis_names") applies = b_.and_(is_long, b_.not_(has_labels));
      if (!earlier) {
        all.names.push_back(offered.names[k]);
        all.elements.emplace_back(Null{});
      }
      Value& own = earlier ? all.elements[*earlier] : all.elements.back();
      own = cx_.flow.branch(
          b_.and_(applies, b_.not_(exists(own))), [&] { return offered.elements[k]; },
          [&] { return own; });
    }
    result.get<FlatArray>().attributes = std::make_shared<const List>(std::move(all));
  }

  Lowering& cx_;
  ir::Builder& b_;
  std::vector<Value> operands_;
  const AttributeRule rule_;
  const ScalarCode& code_;
  Array shape_{FlatArray{}};
  bool may_be_vector_ = false;  // Whether the operand that gave the shape may have no `dim`.
  std::vector<Reach> reaches_;
};

std::vector<Value> with_elements(Lowering& cx, std::vector<Value> operands) {
  for (Value& operand : operands) {
    operand = as_data(cx, cx.types.resolve_type(std::move(operand)));
    const bool is_absent = operand.as<Null>() != nullptr && cx.is_whole_function();
    if (is_absent) operand = listed(cx.b, RType::Integer, {});
    if (!element_type(operand)) operand = cx.scalar(operand, R_NilValue);
  }
  return operands;
}

// Arrays of different ranks do not conform, so one that may be a plain vector must be one.
std::vector<Value> with_one_rank(Lowering& cx, std::vector<Value> operands) {
  std::size_t rank = 0;
  for (const Value& operand : operands) {
    if (const auto* array = operand.as<Array>()) rank = std::max(rank, array->extents.size());
  }
  for (Value& operand : operands) {
    auto* array = operand.as<Array>();
    if (array == nullptr || !array->flat().has_dim || array->extents.size() != 1 || rank == 1)
      continue;
    cx.errors.check(cx.b.not_(array->flat().has_dim),
                    {"The arrays are non-conformable: they have different numbers of dimensions."});
    array->extents.clear();
    array->get<FlatArray>().has_dim = {};
  }
  return operands;
}

}  // namespace

Value as_data(Lowering& cx, Value value) {
  const auto* text = value.as<Text>();
  return text != nullptr && cx.is_whole_function() ? string_of(cx.b, *text) : std::move(value);
}

Array make_map(Lowering& cx, ir::Value rows, ir::Value columns, const Rule& rule) {
  Array array = flat_array(RType::Logical, {}, cx.b.mul(rows, columns));
  const bool ends = cx.iterations.parallel_for(rows, columns, [&](ir::ParallelForBuilder& loop) {
    const Scalar element = rule(loop.row(), loop.column(), loop.offset());
    array.type = element.type;
    array.pointer = loop.collect(stored_parts(cx.b, element));
  });
  if (ends) return array;
  // The loop could not be made. Either every iteration fails, and running the first gives the
  // error, or the iterations depend on each other.
  const ir::Value zero = cx.b.like(rows, 0);
  cx.flow.branch(
      cx.b.less(zero, array.length),
      [&]() -> Value {
        rule(zero, zero, zero);
        cx.errors.refuse(
            "This function changes a variable outside itself, and so cannot be applied to each "
            "element.",
            "Use `sapply()` or a loop.");
      },
      [] { return Null{}; });
  return listed(cx.b, RType::Logical, {});
}

Value broadcast(Lowering& cx, const std::vector<Value>& operands, AttributeRule rule, bool is_light,
                const ScalarCode& code) {
  return Broadcast(cx, with_one_rank(cx, with_elements(cx, operands)), rule, code).run(is_light);
}

Value draw_each(Lowering& cx, ir::Value length, const std::function<Scalar(ir::Value)>& element) {
  ir::Builder& b = cx.b;
  const Code one = [&] { return element(b.like(length, 0)); };
  const Code several = [&] {
    return make_map(cx, length, b.like(length, 1),
                    [&](ir::Value offset, ir::Value, ir::Value) { return element(offset); });
  };
  const ir::Value is_one = b.equal(length, b.like(length, 1));
  if (cx.f.equals(is_one, 1)) return one();
  if (!cx.is_whole_function() || cx.speculation.speculate(b.not_(is_one), "several are drawn"))
    return several();
  return cx.flow.branch(is_one, one, several);
}

Value broadcast_to_length(Lowering& cx, ir::Value length, const std::vector<Value>& given,
                          const ScalarCode& code) {
  ir::Builder& b = cx.b;
  const std::vector<Value> operands = with_elements(cx, given);
  std::vector<bool> is_recycled;
  for (const Value& operand : operands) {
    const ir::Value own = length_of(cx, operand);
    const bool fits = is_single(operand) || own == length ||
                      (cx.is_whole_function() &&
                       cx.speculation.speculate(b.equal(length, own), "the lengths are equal"));
    is_recycled.push_back(!fits);
    if (!fits)
      cx.errors.check(b.or_(b.less(b.like(own, 0), own), b.equal(length, b.like(own, 0))),
                      {"An argument is empty."});
  }
  return draw_each(cx, length, [&](ir::Value offset) {
    std::vector<Scalar> elements;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      const Value& operand = operands[k];
      elements.push_back(
          is_single(operand)
              ? only(operand)
              : element_at(cx, operand,
                           is_recycled[k] ? wrapped(cx, offset, length_of(cx, operand)) : offset));
    }
    return cx.element(code(elements));
  });
}

}  // namespace gk::front
