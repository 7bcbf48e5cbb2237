// The data that a whole function is given or captures: values, with their names and their classes.
#include <algorithm>
#include <cmath>

#include "front/eval/lowering.h"
#include "front/values/flat_arrays.h"
#include "front/values/strings.h"
#include "front/values/type_tags.h"
#include "ir/rewrite.h"

namespace gk::front {
namespace {

using Names = std::set<std::string>;
using Step = AccessPath::Step;

constexpr std::array kReadAttributes = {"tsp", "tzone", "units"};

AccessPath further(AccessPath source, Step step, const std::string& spelling) {
  source.name += spelling;
  source.steps.push_back(std::move(step));
  return source;
}

bool has_class(SEXP classes, std::initializer_list<const char*> names) {
  for (R_xlen_t k = 0; k < Rf_xlength(classes); ++k) {
    const std::string_view name = CHAR(STRING_ELT(classes, k));
    if (std::find(names.begin(), names.end(), name) != names.end()) return true;
  }
  return false;
}

}  // namespace

Value Inputs::import_numbers(const AccessPath& source, SEXP object, bool is_array) {
  const r::Data data = r::data_or_strings(object).value();
  // The steps tell a variable `d.rows` from the rows of `d`.
  const auto [entry, is_new] =
      imports_.try_emplace({source.environment, source.name, source.steps.size()});
  if (!is_new) return entry->second;
  Input input;
  input.source = data.type == RType::String ? further(source, {Step::Kind::Utf8, ""}, "") : source;
  input.type = data.type;
  input.rank = data.rank();
  if (cx.is_whole_function()) input.has_dim = data.dim != R_NilValue;
  is_array = is_array || data.on_device || input.has_dim.value_or(input.rank > 1);
  input.is_array = is_array || data.length != 1;
  input.is_plural = cx.is_whole_function() && input.is_array && !is_array;
  return entry->second = add_input(std::move(input));
}

// Their absence is guarded too.
Value Inputs::import_attribute(const AccessPath& source, const Step& step,
                               const std::string& spelling) {
  const AccessPath labels = further(source, step, spelling);
  SEXP found = peek(labels);
  if (found != nullptr && (TYPEOF(found) == STRSXP || TYPEOF(found) == REALSXP))
    return import_numbers(labels, cx.keep(found), true);
  guard(labels, found);
  return Null{};
}

Value Inputs::import_with_attributes(const AccessPath& source, SEXP object) {
  // The package's own functions give plain vectors, and each guard would call one again.
  if (!source.steps.empty() && source.steps.back().kind == Step::Kind::Prepared)
    return import_numbers(source, object, true);
  const AccessPath class_source = further(source, {Step::Kind::Attribute, "class"}, "");
  SEXP classes = peek(class_source);
  guard(class_source, classes);
  const bool is_plural = has_class(classes, {"gpukernel_plural"});
  const bool is_classed =
      TYPEOF(classes) == STRSXP && !is_plural && !has_class(classes, {"factor"});
  std::set<std::string> understood = {"names", "dim", "dimnames", "class"};
  if (has_class(classes, {"factor"})) understood.insert("levels");
  if (is_classed) understood.insert(kReadAttributes.begin(), kReadAttributes.end());
  // R tells `list(NULL, NULL)` from no dimnames. Each axis has a guard below.
  SEXP dimnames = r::attribute(object, R_DimNamesSymbol);
  bool has_labels = false;
  for (R_xlen_t k = 0; k < Rf_xlength(dimnames); ++k)
    has_labels = has_labels || VECTOR_ELT(dimnames, k) != R_NilValue;
  if (!has_labels) understood.erase("dimnames");
  List attributes = carried_attributes(source, understood);
  Value value = import_numbers(source, object, is_plural || is_classed);
  if (auto* array = value.as<Array>()) {
    for (std::size_t axis = 0; axis < axes_of(*array); ++axis) {
      const Step step = array->extents.empty()
                            ? Step{Step::Kind::Attribute, "names"}
                            : Step{Step::Kind::DimNames, "", static_cast<int>(axis)};
      array->get<FlatArray>().labels.push_back(
          as_labels(cx, import_attribute(source, step, ".names" + std::to_string(axis + 1))));
    }
  } else if (const Value names =
                 import_attribute(source, {Step::Kind::Attribute, "names"}, ".names");
             element_type(names)) {
    value.as<Scalar>()->label = element_at(cx, names, f.integer(ir::Type::Int64, 0)).number;
  }

  if (const auto* scalar = value.as<Scalar>(); scalar != nullptr && !attributes.names.empty())
    value = listed(b, scalar->type, {*scalar});
  if (auto* array = value.as<Array>()) {
    const auto add = [&](const char* name, Value attribute) {
      if (attribute.as<Null>() != nullptr) return;
      attributes.names.emplace_back(name);
      attributes.elements.push_back(std::move(attribute));
    };
    if (!array->extents.empty()) {
      add(".axis_names",
          import_attribute(further(source, {Step::Kind::Attribute, "dimnames"}, ".dimnames"),
                           {Step::Kind::Attribute, "names"}, ".names"));
    }
    if (is_classed) {
      for (const char* name : kReadAttributes)
        add(name, import_attribute(source, {Step::Kind::Attribute, name}, std::string(".") + name));
      add("class", literal_strings(b, classes));
    }
    if (!attributes.names.empty())
      array->get<FlatArray>().attributes = std::make_shared<const List>(std::move(attributes));
  }

  cx.s3.meet_classes(value, classes);
  if (TYPEOF(classes) != STRSXP || is_plural || has_class(classes, {"AsIs", "matrix", "table"}))
    return value;
  if (has_class(classes, {"ts"})) {
    has_series = true;
    return value;
  }
  if (!has_class(classes, {"factor"}))
    return Record{RecordKind::Classed, {{value, Text{r::text(classes)}}, {"numbers", "class"}}};
  const Value levels = import_attribute(source, {Step::Kind::Attribute, "levels"}, ".levels");
  const Scalar is_ordered = known(b, RType::Logical, f.boolean(has_class(classes, {"ordered"})));
  return Record{RecordKind::Factor,
                {{value, levels, is_ordered}, {"codes", "levels", "is_ordered"}}};
}

// Nothing if it is to be compiled in.
std::optional<Value> Inputs::import_string(const AccessPath& source, SEXP object) {
  if (cx.inferred.constant_strings.count(source.name) != 0 ||
      !cx.speculation.takes(Shortcut::StringsAreData))
    return std::nullopt;
  const AccessPath attributes = further(source, {Step::Kind::AttributeNames, ""}, "");
  if (Rf_length(peek(attributes)) != 0) {
    Value value = import_with_attributes(source, object);
    if (const auto* scalar = value.as<Scalar>()) passed_strings_.emplace(scalar->number, source);
    return value;
  }
  const ir::Value code = import_numbers(source, object, false).as<Scalar>()->number;
  if (passed_strings_.emplace(code, source).second) guard(attributes, peek(attributes));
  return Text(code, [this, code] { want_constant(code); });
}

void Inputs::want_constant(ir::Value string) {
  const auto passed = passed_strings_.find(string);
  if (passed == passed_strings_.end()) return;
  cx.inferred.constant_strings.insert(passed->second.name);
  throw Restart{};
}

void Inputs::want_fixed(const Value& value) {
  const auto identity = [](const Value& x) {
    if (const auto* array = x.as<Array>()) return array->pointer;
    return x.as<Scalar>() != nullptr ? x.as<Scalar>()->number : ir::Value{};
  };
  if (!identity(value) || held_type(value) == RType::String) return;
  for (const auto& [key, imported] : imports_) {
    if (identity(imported) == identity(value) &&
        cx.inferred.fixed_numbers.insert(std::get<std::string>(key)).second)
      throw Restart{};
  }
}

bool Inputs::are_equal(const Text& first, const Text& second) {
  if (second.passed() && !first.passed()) return are_equal(second, first);
  if (first.passed()) {
    const AccessPath test =
        further(passed_strings_.at(first.passed()), {Step::Kind::Equals, second.text()}, "");
    if (SEXP answer = peek(test); Rf_asLogical(answer) == 0) {
      guard(test, answer);
      return false;
    }
  }
  return first.text() == second.text();
}

// Strings that the code never reads, such as names that it only passes on, need no conversion.
void Inputs::leave_unread_strings() {
  std::vector<int> uses;
  for (Input& input : program.inputs) {
    std::vector<Step>& steps = input.source.steps;
    if (!input.is_array || steps.empty() || steps.back().kind != Step::Kind::Utf8) continue;
    if (uses.empty()) uses = ir::count_uses(f);
    if (uses[input.values[0].id] == 0) steps.pop_back();
  }
}

// Lowering folds strings as the addresses of R's copies. In the finished code they come from a
// table, so that it is the same in every process, and for every choice of strings.
void Inputs::move_strings_to_table() {
  constexpr std::int64_t kAddress = (std::int64_t{1} << kPrefixShift) - 1;
  // A string becomes a double to be sorted, or to be shown in a message.
  const auto code_of = [&](ir::Value constant) {
    if (f.type(constant) == ir::Type::Int64) return f[constant].integer;
    const double number = f.type(constant) == ir::Type::Double ? f[constant].real : 0;
    const bool is_exact = number > 0 && number < 0x1p53 && number == std::floor(number);
    return is_exact ? static_cast<std::int64_t>(number) : 0;
  };
  std::vector<ir::Value> constants;
  std::set<ir::Value> seen;
  ir::walk(f.body, [&](const ir::Node& node) {
    for (const ir::Value value : node.operands) {
      if (f.is_constant(value) && is_interned(code_of(value) & kAddress) &&
          seen.insert(value).second)
        constants.push_back(value);
    }
  });
  if (constants.empty()) return;
  Input input;
  input.source.name = ".strings";
  input.source.constant = cx.keep(Rf_allocVector(STRSXP, static_cast<R_xlen_t>(constants.size())));
  input.type = RType::String;
  input.is_array = true;
  SEXP strings = input.source.constant;
  const Array table = *add_input(std::move(input)).as<Array>();
  ir::Region loads;
  ir::Builder at_entry(f, loads);
  ir::Substitution loaded;
  R_xlen_t k = 0;
  for (const ir::Value constant : constants) {
    const std::int64_t code = code_of(constant);
    SET_STRING_ELT(strings, k, chars_at(code & kAddress));
    const ir::Value position = f.integer(ir::Type::Int64, k++);
    const ir::Value address = array_element(at_entry, table, position).number;
    const ir::Value whole = at_entry.or_(address, at_entry.like(address, code & ~kAddress));
    loaded.set(constant, at_entry.convert(whole, f.type(constant)));
  }
  loaded.apply(f.body);
  f.body.regions[0].splice(f.body.regions[0].begin(), loads);
}

Value Inputs::chosen_element(const ExternalList& list, const Scalar& subscript) {
  for (const Input& input : program.inputs) {
    const AccessPath& passed = input.source;
    if (passed.argument < 0 || !passed.steps.empty()) continue;
    const auto imported = imports_.find({passed.environment, passed.name, 0});
    const auto* scalar = imported != imports_.end() ? imported->second.as<Scalar>() : nullptr;
    if (scalar == nullptr || scalar->number != subscript.number ||
        scalar->missing != subscript.missing)
      continue;
    const AccessPath source =
        further(list.source, {Step::Kind::Chosen, "", passed.argument}, "[[" + passed.name + "]]");
    SEXP element = peek(source);
    return element != nullptr ? import(source, element, false) : Null{};
  }
  return Null{};
}

std::vector<std::string> Inputs::names_of(const ExternalList& list) {
  const int count = Rf_length(list.object);
  SEXP names = Rf_getAttrib(list.object, R_NamesSymbol);
  guard(further(list.source, {Step::Kind::Attribute, "names"}, ""), names);
  guard(further(list.source, {Step::Kind::Length, ""}, ""), cx.keep(Rf_ScalarInteger(count)));
  return names != R_NilValue ? r::texts(names) : std::vector<std::string>(count);
}

List Inputs::fields_of(const ExternalList& list) {
  constexpr int kMaxFields = 1000;
  cx.s3.refuse_methods({"as.list", "[[", "length", "names"}, list);
  const int count = Rf_length(list.object);
  if (count > kMaxFields) {
    cx.errors.refuse(quoted(list.source.name) + " has more than " + std::to_string(kMaxFields) +
                         " elements, and each would have code of its own.",
                     "Use a matrix, or a list of plain vectors of one type.");
  }
  List fields{{}, names_of(list)};
  for (int k = 0; k < count; ++k) {
    fields.elements.push_back(
        element_of(list, {Step::Kind::Position, "", k}, "[[" + std::to_string(k + 1) + "]]"));
  }
  return fields;
}

List Inputs::carried_attributes(const AccessPath& source, const Names& understood) {
  AccessPath listing = source;
  listing.steps.push_back({AccessPath::Step::Kind::AttributeNames, ""});
  SEXP names = cx.keep(peek(listing));
  guard(listing, names);
  List carried;
  for (const std::string& name : r::texts(names)) {
    if (understood.count(name) != 0) continue;
    carried.names.push_back(kCarriedPrefix + name);
    const auto same = [&](const AccessPath& other) {
      return other.name == source.name && other.environment == source.environment;
    };
    const auto number =
        std::find_if(program.attribute_owners.begin(), program.attribute_owners.end(), same) -
        program.attribute_owners.begin();
    if (static_cast<std::size_t>(number) == program.attribute_owners.size())
      program.attribute_owners.push_back(source);
    carried.elements.emplace_back(known(b, RType::Integer, f.integer(ir::Type::Int32, number + 1)));
  }
  return carried;
}

List Inputs::attributes_of(const ExternalList& list) {
  // What a reader of files notes there does not outlive a subscript.
  if (list.is_constant || !cx.is_whole_function() || Rf_inherits(list.object, "spec_tbl_df"))
    return {};
  const bool is_frame = Rf_inherits(list.object, "data.frame");
  List attributes = carried_attributes(
      list.source, is_frame ? Names{"names", "class", "row.names"} : Names{"names", "class"});
  SEXP classes = Rf_getAttrib(list.object, R_ClassSymbol);
  const std::vector<std::string> names = r::texts(classes);
  const bool is_usual = is_frame && (names.size() == 1 || names[0] == "tbl_df");
  if (!names.empty() && !is_usual) {
    attributes.names.emplace_back("class");
    attributes.elements.push_back(literal_strings(b, classes));
  }
  return attributes;
}

}  // namespace gk::front
