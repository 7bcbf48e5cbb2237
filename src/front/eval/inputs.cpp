#include <limits>

#include "front/eval/lowering.h"
#include "front/reads.h"
#include "front/values/flat_arrays.h"
#include "front/values/strings.h"

namespace gk::front {
namespace {

bool is_setting(SEXP object) {
  const auto data = r::data(object);
  return data && !data->on_device && data->length <= kMaxShortLength &&
         Rf_length(r::attribute_names(object)) == 0;
}

}  // namespace

SEXP Inputs::peek(const AccessPath& source) const {
  static const std::vector<SEXP> none;
  if (source.argument >= 0 && !arguments_) {
    cx.errors.refuse(
        "This needs the value of " + quoted(source.name) + ", which its type does not give.",
        "Leave `types` out.");
  }
  return fetch_and_log(source, arguments_ ? *arguments_ : none);
}

void Inputs::guard(const AccessPath& source, SEXP expected) {
  if (!is_findable(source)) return;
  program.guards.push_back(
      {source, expected == nullptr || expected == R_MissingArg ? expected : cx.keep(expected)});
}

void Inputs::guard_by(Guard::Match match, const AccessPath& source, SEXP object) {
  if (!is_findable(source)) return;
  SEXP expected = cx.keep(Rf_allocVector(VECSXP, 2));
  const bool is_code = match == Guard::Match::Code;
  SET_VECTOR_ELT(expected, 0,
                 is_code ? r::closure(object).formals : Rf_ScalarInteger(TYPEOF(object)));
  SET_VECTOR_ELT(expected, 1,
                 is_code ? r::closure(object).body : Rf_getAttrib(object, R_ClassSymbol));
  program.guards.push_back({source, expected, match});
}

SEXP Inputs::peek_environment(const AccessPath& source) const {
  return source.scope ? fetch_environment(source, arguments_.value()) : source.environment;
}

Value Inputs::add_input(Input input) {
  const int index = static_cast<int>(program.inputs.size());
  const bool is_argument =
      input.source.argument >= 0 && input.source.steps.empty() && !cx.is_whole_function();
  const auto parameter = [&](ir::Type type) {
    return input.values.emplace_back(f.add_value(type));
  };
  Value value;
  if (input.is_array) {
    Array array{ReadOnlyArray{}, input.type, parameter(ir::Type::Pointer), {}, {}, {index}};
    if (is_argument) array.kind = Reference{};
    if (cx.is_whole_function()) array.kind = FlatArray{};
    array.length = f.c_abi ? f.undefined(ir::Type::Int64) : parameter(ir::Type::Int64);
    for (int k = 0; k < input.rank && input.has_dim.value_or(input.rank > 1); ++k) {
      array.extents.push_back(f.c_abi ? array.length : parameter(ir::Type::Int64));
    }

    // Loops over the whole and over its rows and columns are then seen to be the same.
    if (cx.is_whole_function() && !array.extents.empty()) {
      ir::Builder at_entry(f, prologue_);
      const auto [rows, columns] = space_of(at_entry, array);
      array.length = at_entry.mul(rows, columns);
    }
    value = array;
  } else {
    ir::Builder at_entry(f, prologue_);
    for (int k = 0; k < info(input.type).parts; ++k) parameter(info(input.type).stored);
    Scalar scalar = from_parts(at_entry, input.type, input.values);
    if (is_argument) scalar.input = index;
    input.is_single = true;
    value = scalar;
  }
  if (!cx.is_whole_function() && is_findable(input.source) &&
      (arguments_ || input.source.argument < 0)) {
    SEXP object = peek(input.source);
    input.is_plain = r::attribute(object, R_ClassSymbol) == R_NilValue;
    value.classes = import_classes(cx, input.source, object);
  }
  if (cx.is_whole_function() && is_findable(input.source)) note_concrete_values(input);
  program.inputs.push_back(std::move(input));
  return value;
}

void Inputs::note_concrete_values(const Input& input) {
  SEXP object = cx.keep(peek(input.source));
  const r::Data data = r::data_or_strings(object).value();
  for (std::size_t k = 1; input.is_array && k < input.values.size(); ++k) {
    const std::int64_t size =
        k == 1 ? data.length : INTEGER_ELT(data.dim, static_cast<R_xlen_t>(k) - 2);
    cx.concrete.may_be(input.values[k], f.integer(ir::Type::Int64, size));
  }
  if (input.is_array) return;
  if (input.type == RType::Integer)
    cx.concrete.may_be(input.values[0], f.integer(ir::Type::Int32, INTEGER_ELT(object, 0)));
  if (input.type == RType::Double)
    cx.concrete.may_be(input.values[0], f.real(ir::Type::Double, REAL_ELT(object, 0)));
}

Value Inputs::take_argument(int position, SEXP symbol) {
  Input input;
  input.source = {r::text(symbol), position};
  if (cx.is_whole_function()) return import(input.source, peek(input.source), false);
  SEXP types = r::element(definition_, "types");
  const auto type = types != R_NilValue ? declared_type(VECTOR_ELT(types, position)) : std::nullopt;
  SEXP object = arguments_ ? (*arguments_)[position] : nullptr;
  const auto data = object != nullptr ? r::data(object) : std::nullopt;
  if (object != nullptr && !data) {
    const bool is_usable = object == R_NilValue || TYPEOF(object) == VECSXP ||
                           Rf_isFunction(object) ||
                           (TYPEOF(object) == STRSXP && Rf_length(object) == 1);
    if (is_usable && !type) return import(input.source, object, false);
    throw ArgumentError("The argument " + quoted(input.source.name) +
                        " must hold numbers, not be " + r::describe(object) + ".");
  }
  input.is_declared = type.has_value();
  input.address_space = type ? type->address_space : 0;
  input.type = type ? type->type : data.value().type;
  input.rank = data ? data->rank() : std::max(1, cx.inferred.ranks[position]);
  input.is_array = type ? type->is_pointer
                        : data->length != 1 || data->on_device || input.rank > 1 ||
                              cx.inferred.arrays.count(position) != 0;
  return add_input(std::move(input));
}

void Inputs::bind_arguments() {
  Frame& frame = *cx.frame;
  int position = 0;
  for (SEXP formal = frame.callee.closure.formals; formal != R_NilValue;
       formal = CDR(formal), ++position) {
    if (TAG(formal) == R_DotsSymbol && cx.is_whole_function()) {
      take_dots(position);
      continue;
    }
    const bool is_given =
        arguments_ ? (*arguments_)[position] != R_MissingArg
                   : VECTOR_ELT(r::element(definition_, "types"), position) != R_NilValue;
    const AccessPath source{r::text(TAG(formal)), position};
    if (is_given) {
      if (!cx.is_whole_function() || !cx.exits.bind_if_pending(source, TAG(formal), {position}))
        cx.scopes.set(frame, TAG(formal), take_argument(position, TAG(formal)));
      continue;
    }
    guard(source, R_MissingArg);
    // The frame has no such variable yet, so R would look further out.
    if (cx.environments.is_in_frame()) continue;
    frame.absent.insert(TAG(formal));
    cx.scopes.bind(frame, TAG(formal), {CAR(formal), &frame, cx.errors.location});
  }
}

void Inputs::finish() {
  f.body.regions[0].splice(f.body.regions[0].begin(), prologue_);
  for (const auto& [input, where] : snapshots_) {
    if (!program.inputs[input].is_written) continue;
    throw UserError(
        where,
        "R would work on a copy of " + quoted(program.inputs[input].source.name) +
            ", but the kernel writes to it.",
        "Subscript the argument by its own name, or pass the copy as another argument.");
  }
  if (cx.is_whole_function()) {
    leave_unread_strings();
    move_strings_to_table();
  }
  declare_parameters();
}

// They come as one list.
void Inputs::take_dots(int position) {
  const AccessPath source{"...", position};
  const List given = fields_of({source, peek(source)});
  cx.scopes.set(*cx.frame, R_DotsSymbol, Opaque{"the `...` argument"});
  for (std::size_t k = 0; k < given.elements.size(); ++k) {
    cx.frame->dots.push_back({given.names[k], r::symbol(".." + std::to_string(k + 1))});
    SEXP symbol = cx.frame->dots.back().expression;
    const int dot = static_cast<int>(k);
    AccessPath part = source;
    part.steps.push_back({AccessPath::Step::Kind::Position, "", dot});
    if (!cx.exits.bind_if_pending(part, symbol, {position, dot}))
      cx.scopes.set(*cx.frame, symbol, given.elements[k]);
  }
}

void Inputs::want_array(const Value& value, int rank) {
  if (const auto* scalar = value.as<Scalar>(); scalar != nullptr && scalar->input >= 0) {
    const Input& input = program.inputs[scalar->input];
    if (!input.is_declared && cx.inferred.arrays.insert(input.source.argument).second)
      throw Restart{};
  }
  const auto* array = value.as<Array>();
  if (array == nullptr || arguments_ || rank == 1) return;
  // A pointer's type does not give its rank, so until there is an argument the code must.
  for (const int input : array->inputs) {
    const int argument = program.inputs[input].source.argument;
    if (argument < 0 || cx.inferred.ranks[argument] >= rank) continue;
    cx.inferred.ranks[argument] = rank;
    throw Restart{};
  }
}

void Inputs::will_write(const Array& array, const std::string& what) {
  if (!array.is<Reference>()) {
    cx.errors.refuse(
        "Cannot write to " + what + ", which is not one of the kernel's array arguments.",
        "Pass it to the kernel as an argument of its own.");
  }
  if (array.is_alias()) will_snapshot(array);
  for (const int input : array.inputs) program.inputs[input].is_written = true;
}

void Inputs::will_snapshot(const Array& array) {
  if (cx.is_library_kernel()) return;  // Its arrays are pointers, which are never copied.
  for (const int input : array.inputs) snapshots_.try_emplace(input, cx.errors.location);
}

void Inputs::need_hidden_parameters(const std::string& what) const {
  if (f.c_abi) {
    cx.errors.refuse(what + " needs a hidden parameter, and `.abi = \"C\"` has none.",
                     "Pass sizes as arguments, and report faults through an array.");
  }
}

ir::Value Inputs::seed() {
  need_hidden_parameters("A random draw");
  if (!program.seed) program.seed = f.add_value(ir::Type::Int64);
  return program.seed;
}

ir::Value Inputs::output() {
  need_hidden_parameters("Output");
  if (!program.output) program.output = f.add_value(ir::Type::Pointer);
  return program.output;
}

ir::Value Inputs::table(const ir::Values& constants) {
  const auto known = std::find(f.tables.begin(), f.tables.end(), constants);
  ir::Node& node = b.insert(ir::Op::Table, {}, ir::Type::Pointer);
  node.attribute = ir::TableId{static_cast<int>(known - f.tables.begin())};
  if (known == f.tables.end()) f.tables.push_back(constants);
  return node.result();
}

Value Inputs::literal(SEXP object, const r::Data& data) {
  if (data.length == 0 && cx.is_whole_function()) return listed(b, data.type, {});
  if (data.length == 0 || data.on_device) return Opaque{"a vector that cannot be compiled in"};
  Vector vector;
  SEXP names = Rf_getAttrib(object, R_NamesSymbol);
  for (R_xlen_t k = 0; k < data.length; ++k) {
    vector.elements.push_back(constant(b, object, data.type, k));
    vector.elements.back().is_literal =
        data.type == RType::Double && (cx.options().use_float || cx.frame->in_prelude);
    if (names == R_NilValue) continue;
    const std::string name = r::utf8(STRING_ELT(names, k));
    cx.is_whole_function() ? void(vector.elements.back().label = string_constant(b, name).number)
                           : vector.names.push_back(name);
  }
  if (data.rank() == 1)
    return data.length == 1 && vector.names.empty() ? Value(vector.elements[0]) : vector;
  ir::Values extents;
  for (int k = 0; k < data.rank(); ++k)
    extents.push_back(f.integer(ir::Type::Int64, INTEGER_ELT(data.dim, k)));
  if (cx.is_whole_function()) {
    Array array = listed(b, data.type, vector.elements);
    array.extents = extents;
    return array;
  }
  ir::Values stored;
  for (const Scalar& element : vector.elements) {
    for (const ir::Value part : stored_parts(b, element)) stored.push_back(part);
  }
  return Array{ReadOnlyArray{}, data.type, table(stored), f.integer(ir::Type::Int64, data.length),
               extents};
}

Value Inputs::import(const AccessPath& source, SEXP object, bool is_constant) {
  if (cx.inferred.fixed_numbers.count(source.name) != 0 && is_setting(object)) is_constant = true;
  const bool is_strings =
      TYPEOF(object) == STRSXP && (Rf_length(object) != 1 || STRING_ELT(object, 0) == NA_STRING ||
                                   Rf_inherits(object, "gpukernel_plural"));
  if (cx.is_whole_function() && is_strings && !is_findable(source))
    return literal_strings(b, object);
  // Code for a single NA is not that for any other single string.
  if (cx.is_whole_function() && is_strings && Rf_length(object) == 1 &&
      STRING_ELT(object, 0) == NA_STRING)
    guard(source, object);
  if (cx.is_whole_function() && (is_strings || (r::data(object) && !is_constant)))
    return import_with_attributes(source, object);
  if (TYPEOF(object) == STRSXP && !is_constant && is_findable(source) && cx.is_whole_function()) {
    if (std::optional<Value> passed = import_string(source, object)) return std::move(*passed);
  }
  const auto data = r::data(object);
  const bool is_fixed =
      is_constant ||
      (source.argument < 0 &&
       (f.c_abi || (fixes_captures && data && !data->on_device && data->length <= 8)));
  const bool is_type = Rf_inherits(object, "gpukernel_type");
  const bool is_list = TYPEOF(object) == VECSXP && !is_type;
  if (Rf_isFunction(object)) return cx.names.import_function(source, object);
  // An environment or a formula may be a new one at each call, and the code cannot look inside it.
  const bool is_opaque = TYPEOF(object) == LANGSXP || TYPEOF(object) == S4SXP ||
                         (TYPEOF(object) == ENVSXP && !Rf_inherits(object, "gpukernel_function"));
  if (is_opaque && !data) {
    guard_by(Guard::Match::Class, source, object);
  } else if (is_fixed || (!data && !is_list)) {
    guard(source, object);
  }
  if (data && is_fixed) {
    Value value = literal(object, *data);
    if (!cx.is_whole_function() && is_findable(source))
      value.classes = import_classes(cx, source, object);
    // A captured double that `.abi` has fixed is still not a literal.
    if (auto* scalar = value.as<Scalar>()) scalar->is_literal = scalar->is_literal && is_constant;
    return value;
  }
  if (data) return import_numbers(source, object, false);
  if (is_list) {
    AccessPath kind = source;  // Code may ask no more of it than `is.null()`.
    kind.steps.push_back({AccessPath::Step::Kind::ListClass, ""});
    guard(kind, take_step(object, kind.steps.back()));
    const ExternalList list{source, object, is_constant};
    cx.s3.meet_classes(list, Rf_getAttrib(object, R_ClassSymbol));
    return list;
  }
  if (is_type) {
    const auto type = declared_type(object);
    return type && !type->is_pointer ? Value(TypeName{type->type})
                                     : Opaque{"a type that is not a scalar's"};
  }
  if (object == R_NilValue) return Null{};
  if (Rf_inherits(object, "gpukernel_function")) return cx.names.callable(object, source.name);
  if (TYPEOF(object) == STRSXP && Rf_length(object) == 1 && STRING_ELT(object, 0) != NA_STRING) {
    if (Rf_isObject(object) && cx.is_whole_function()) cx.s3.lose_class();
    has_bare_string = has_bare_string || r::attribute_names(object) != R_NilValue;
    return Text{r::text(object)};
  }
  return Opaque{r::describe(object)};
}

Value Inputs::element_of(const ExternalList& list, const AccessPath::Step& step,
                         const std::string& spelling) {
  AccessPath source = list.source;
  source.name += spelling;
  source.steps.push_back(step);
  SEXP object = take_step(list.object, step);
  if (object == nullptr) cx.errors.refuse(quoted(list.source.name) + " has no such element.");
  cx.keep(object);
  // A constant list is under a guard already.
  return import(list.is_constant ? AccessPath{source.name} : source, object, list.is_constant);
}

// The declared parameters come first, in their order, and the hidden ones after.
void Inputs::declare_parameters() {
  std::vector<ir::Parameter> hidden;
  for (const Input& input : program.inputs) {
    for (std::size_t k = 0; k < input.values.size(); ++k) {
      ir::Parameter parameter;
      parameter.name = input.source.name;
      parameter.value = input.values[k];
      if (k == 0 && input.is_array && input.values.size() > 1 && info(input.type).parts == 1)
        parameter.length = input.values[1];
      if (k == 0 && input.is_array) parameter.element = info(input.type).stored;
      parameter.is_written = k == 0 && input.is_written;
      parameter.address_space = k == 0 ? input.address_space : 0;
      if (k > 0 && !input.is_array) parameter.name += ".imaginary";
      if (k > 0 && input.is_array) {
        parameter.name += k == 1 ? ".length" : ".dim" + std::to_string(k - 1);
        parameter.bounds = {0, k == 1 ? ir::kMaxLength : std::numeric_limits<int>::max()};
      }
      const bool is_declared =
          (k == 0 || !input.is_array) && input.source.argument >= 0 && input.source.steps.empty();
      (is_declared ? f.parameters : hidden).push_back(std::move(parameter));
    }
  }
  for (const auto& [name, value] :
       {std::pair(".seed", program.seed), std::pair(".output", program.output)}) {
    if (!value) continue;
    ir::Parameter& parameter = hidden.emplace_back();
    parameter.name = name;
    parameter.value = value;
    parameter.is_written = value == program.output;
  }
  f.parameters.insert(f.parameters.end(), hidden.begin(), hidden.end());
}

bool Inputs::has_one_element(const Array& array) {
  if (array.inputs.size() != 1 || array.is<FlatArray>()) return false;
  Input& input = program.inputs[*array.inputs.begin()];
  const auto data =
      arguments_ || input.source.argument < 0 ? r::data(peek(input.source)) : std::nullopt;
  input.is_single = input.is_single || (data && data->length == 1);
  return data && data->length == 1;
}

}  // namespace gk::front
