#include "front/eval/lowering.h"
#include "front/values/flat_arrays.h"
#include "front/values/strings.h"

namespace gk::front {
namespace {

class Describer {
 public:
  explicit Describer(Lowering& cx) : cx_(cx), b_(cx.b) {}

  ir::Values values;
  bool lends = false;  // R copies the arrays, and does not take them over.

  Result with_outputs(const Value& value, const std::vector<std::pair<int, Value>>& variables) {
    List all{{value}, {""}};
    std::vector<int> outputs;
    for (const auto& [output, variable] : variables) {
      outputs.push_back(output);
      all.elements.push_back(variable);
      all.names.emplace_back();
    }
    Result result = describe(outputs.empty() ? value : all);
    result.outputs = std::move(outputs);
    return result;
  }

  Result describe(const Value& value) {
    Result result;
    if (value.tag.code) {
      result.tag = values.size();
      values.push_back(value.tag.code);
    }
    result.first = values.size();
    if (const auto* text = value.as<Text>(); text != nullptr && text->passed()) {
      add_short(result, {string_of(b_, *text)}, cx_.f.boolean(true));
    } else if (text != nullptr) {
      result.kind = Result::Kind::Text;
      result.text = text->text();
    } else if (const auto* outer = value.as<ExternalList>()) {
      result.kind = Result::Kind::Outer;
      result.source = outer->source;
      if (outer->is_constant) return describe(cx_.inputs.fields_of(*outer));
    } else if (const List* list = value.parts();
               list != nullptr && !is_record(value, RecordKind::Distances)) {
      result.kind = Result::Kind::List;
      if (const auto* record = value.as<Record>()) result.text = info(record->kind).name;
      add_parts(result, *list);
    } else if (is_union(value)) {
      result.kind = Result::Kind::Union;
      values.push_back(value.as<Opaque>()->which);
      add_parts(result, {value.as<Opaque>()->forms, {}});
    } else if (const auto* optional = value.as<OptionalScalar>()) {
      add_short(result, {optional->scalar}, optional->exists);
    } else if (const auto vector = as_vector(value)) {
      add_short(result, vector->elements, cx_.f.boolean(true));
    } else if (const auto type = element_type(value)) {
      add_array(result, flatten(b_, value, *type));
    } else if (value.as<Null>() == nullptr) {
      const std::string what = front::describe(value);
      cx_.errors.refuse(
          "The result cannot be, or hold, " + what + ".",
          value.as<Opaque>() != nullptr && value.as<Opaque>()->is_conflict
              ? "Give it one form, with the same fields, on every path. Use NA for a gap."
              : "Return numbers, strings, or lists of them.");
    }
    return result;
  }

 private:
  void add_parts(Result& result, const List& list) {
    result.names = list.names;
    for (const Value& element : list.elements) result.parts.push_back(describe(element));
  }

  void add_short(Result& result, const std::vector<Scalar>& elements, ir::Value exists) {
    result.kind = Result::Kind::Short;
    result.type = elements[0].type;
    result.count = elements.size();
    values.push_back(exists);
    for (const Scalar& element : elements) {
      for (const ir::Value part : stored_parts(b_, element)) values.push_back(part);
      values.push_back(element.label ? element.label : cx_.f.integer(ir::Type::Int64, 0));
    }
  }

  // Where R finds the names of a vector, if they are those of an input.
  std::optional<AccessPath> source_of_names(const Array& array) const {
    const Labels labels = labels_of(array, 0);
    if (!array.extents.empty() || !labels.pointer || !cx_.f.equals(labels.exists, 1)) return {};
    for (const Input& input : cx_.program.inputs) {
      if (input.type != RType::String || input.values[0] != labels.pointer) continue;
      AccessPath source = input.source;
      if (!source.steps.empty()) source.steps.pop_back();  // The conversion to UTF-8.
      if (!source.steps.empty() && source.steps.back().kind == AccessPath::Step::Kind::Attribute &&
          source.steps.back().name == "names")
        return source;
    }
    return {};
  }

  void add_array(Result& result, const Array& given) {
    const std::optional<AccessPath> names = source_of_names(given);
    std::vector<bool> has_labels;
    for (std::size_t axis = 0; axis < axes_of(given); ++axis)
      has_labels.push_back(labels_of(given, axis).pointer && !names);
    Array array = given;
    const ir::Value elements = lends ? array.pointer : own_elements(b_, array);
    if (!lends) {
      b_.region().back().returned_as = array.type;
      array = own_whole(b_, array, has_labels);
    }

    result.kind = Result::Kind::Array;
    result.type = array.type;
    result.count = array.extents.size();
    const auto or_true = [&](ir::Value flag) { return flag ? flag : cx_.f.boolean(true); };
    values.insert(values.end(), {or_true(array.flat().exists), elements, array.length,
                                 or_true(array.flat().has_dim)});
    for (std::size_t axis = 0; axis < axes_of(array); ++axis) {
      const Labels labels = has_labels[axis]
                                ? array.flat().labels[axis]
                                : Labels{cx_.f.undefined(ir::Type::Pointer), cx_.f.boolean(false)};
      values.insert(values.end(), {extent_of(array, axis), labels.exists, labels.pointer});
    }
    if (array.flat().attributes) add_parts(result, *array.flat().attributes);
    if (!names) return;
    result.names.insert(result.names.begin(), "names");
    Result& shared = *result.parts.emplace(result.parts.begin());
    shared.kind = Result::Kind::Outer;
    shared.source = *names;
  }

  Lowering& cx_;
  ir::Builder& b_;
};

}  // namespace

void Results::return_from_function(const Value& value, bool is_return) {
  const Value wanted = is_return || cx.environments.needs_value() ? value : Null{};
  Describer describer(cx);
  program.results.push_back(
      describer.with_outputs(wanted, cx.environments.assigned_values(is_return)));
  program.results.back().is_return = is_return;
  program.results.back().is_invisible = value.is_invisible;
  if (const ir::Value bits = cx.speculation.false_claims()) {
    program.results.back().false_claims = describer.values.size();
    describer.values.push_back(bits);
  }
  b.insert(ir::Op::Return, describer.values).attribute =
      ir::ResultId{static_cast<int>(program.results.size()) - 1};
  b.exit(f.body.label);
  throw Unreachable{};
}

Result Results::describe_lent(const Value& value, ir::Values& operands,
                              const std::vector<std::pair<int, Value>>& outputs) {
  Describer describer(cx);
  describer.values = operands;
  describer.lends = true;
  Result result = describer.with_outputs(value, outputs);
  operands = std::move(describer.values);
  return result;
}

bool Results::is_tail(SEXP call) const {
  return cx.is_outermost_frame() && tails_.count(call) != 0;
}

void Results::find_tails(SEXP code) {
  while (r::is_call_to(code, "{") && CDR(code) != R_NilValue) code = CAR(Rf_lastElt(code));
  if (!r::is_call_to(code, "if") || CDR(code) == R_NilValue) return;
  const Scoped nested = cx.go_deeper();
  tails_.insert(code);
  for (SEXP arm = CDDR(code); arm != R_NilValue; arm = CDR(arm)) find_tails(CAR(arm));
}

}  // namespace gk::front
