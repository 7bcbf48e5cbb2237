#include "driver/function/result.h"

#include <cstring>

#include "driver/convert.h"
#include "driver/device_array.h"
#include "driver/r_callbacks.h"
#include "driver/specialise.h"
#include "front/values/strings.h"
#include "front/values/type_tags.h"

namespace gk {
namespace {

using front::Result;
using ir::RType;
using Protected = Rcpp::Shield<SEXP>;

bool has_placeholder(const Result& result) {
  const auto is_one = [](const std::string& name) {
    return name.rfind(front::kCarriedPrefix, 0) == 0;
  };
  return result.kind != Result::Kind::Code &&
         (std::any_of(result.names.begin(), result.names.end(), is_one) ||
          std::any_of(result.parts.begin(), result.parts.end(), has_placeholder));
}

class ResultBuilder {
 public:
  ResultBuilder(const front::Program& program, const runtime::Slot* values, RunArrays& arrays,
                const std::vector<SEXP>& arguments, bool copies)
      : program_(program),
        values_(values),
        arrays_(arrays),
        arguments_(arguments),
        copies_(copies) {}

  // With the attributes that stayed in R.
  SEXP finish(const Result& result) {
    if (copies_ && result.kind == Result::Kind::Outer) return make_as_held(result, false);
    const Protected made(make(result, !copies_));
    if (program_.attribute_owners.empty() || (copies_ && !has_placeholder(result))) return made;
    Rcpp::List sources;
    for (const front::AccessPath& source : program_.attribute_owners)
      sources.push_back(front::fetch(source, arguments_));
    return callback::with_opaque_attributes(made, sources);
  }

 private:
  // Only plain arrays and lists of them stay on a device.
  SEXP make(const Result& result, bool may_stay) {
    const Protected held(make_as_held(result, may_stay));
    const auto type = result.tag ? static_cast<RType>(values_[*result.tag] & 0xff) : result.type;
    if (front::as_seen_by_r(type) == front::as_seen_by_r(result.type)) return held;
    return callback::with_type(held, type);
  }

  SEXP make_as_held(const Result& result, bool may_stay) {
    switch (result.kind) {
      case Result::Kind::Text:
        return Rf_ScalarString(front::interned(result.text));
      case Result::Kind::Outer:
        return front::fetch(result.source, arguments_);
      case Result::Kind::Short:
        return flag(result.first) ? short_vector(result) : R_NilValue;
      case Result::Kind::Array:
        return flag(result.first) ? array(result, may_stay) : R_NilValue;
      case Result::Kind::Union:
        return make(result.parts.at(static_cast<std::int32_t>(values_[result.first])), may_stay);
      case Result::Kind::List: {
        const Protected fields(list(result, may_stay && result.text.empty()));
        if (result.text.empty()) return fields;
        return callback::finish_record(result.text, fields);
      }
      case Result::Kind::Detail:
        return detail(result);
      case Result::Kind::Code:
        return evaluate(result);
      default:
        return R_NilValue;
    }
  }

  SEXP detail(const Result& result) const {
    double number = 0;
    std::memcpy(&number, values_ + result.first, sizeof number);
    if (result.type == RType::String)
      return Rf_ScalarString(front::chars_at(static_cast<std::int64_t>(number)));
    if (result.type == RType::Raw) return Rf_ScalarRaw(static_cast<Rbyte>(number));
    return callback::with_type(Protected(Rf_ScalarReal(number)), result.type);
  }

  SEXP evaluate(const Result& result) {
    SEXP outer = front::fetch_environment(result.source, arguments_);
    const Protected parent(result.reads_globals ? front::r::with_saved_globals(outer, result.code)
                                                : outer);
    const Protected scope(R_NewEnv(parent, FALSE, 0));
    for (std::size_t k = 0; k < result.parts.size(); ++k) {
      // R itself complains of a variable that has been removed.
      if (SEXP value = finish(result.parts[k]))
        Rf_defineVar(result.variables[k], Protected(value), scope);
    }
    return front::r::evaluate(result.code, scope);
  }

  bool flag(std::size_t k) const { return static_cast<std::int32_t>(values_[k]) != 0; }
  std::int64_t number(std::size_t k) const { return static_cast<std::int64_t>(values_[k]); }
  void* address(std::size_t k) const {
    return reinterpret_cast<void*>(values_[k]);  // NOLINT(performance-no-int-to-ptr)
  }

  SEXP strings(void* codes, std::int64_t length) {
    return front::decode_strings(static_cast<std::int64_t*>(arrays_.on_host(codes, false)), length,
                                 program_.prefixes);
  }

  SEXP list(const Result& result, bool may_stay) {
    const auto length = static_cast<R_xlen_t>(result.parts.size());
    const Protected made(allocate_vector(VECSXP, length));
    for (R_xlen_t k = 0; k < length; ++k) SET_VECTOR_ELT(made, k, make(result.parts[k], may_stay));
    if (std::all_of(result.names.begin(), result.names.end(),
                    [](const std::string& name) { return name.empty(); }))
      return made;
    const Protected names(allocate_vector(STRSXP, length));
    for (R_xlen_t k = 0; k < length; ++k)
      SET_STRING_ELT(names, k, front::interned(result.names[k]));
    Rf_setAttrib(made, R_NamesSymbol, names);
    return made;
  }

  SEXP short_vector(const Result& result) {
    const auto length = static_cast<std::int64_t>(result.count);
    const std::size_t bytes = size_in_bytes(info(result.type).stored);
    const Protected storage(allocate_storage(result.type, length));
    char* place = static_cast<char*>(address_of(storage));
    std::vector<std::int64_t> names;
    const runtime::Slot* value = values_ + result.first + 1;
    for (std::size_t k = 0; k < result.count; ++k, ++value) {
      for (int part = 0; part < info(result.type).parts; ++part, place += bytes)
        std::memcpy(place, value++, bytes);
      if (*value == 0) continue;
      names.resize(result.count, reinterpret_cast<std::int64_t>(R_BlankString));
      names[k] = static_cast<std::int64_t>(*value);
    }
    const Protected made(result.type == RType::String
                             ? strings(address_of(storage), length)
                             : finish_storage(storage, result.type, false));
    if (!names.empty()) Rf_setAttrib(made, R_NamesSymbol, Protected(strings(names.data(), length)));
    return made;
  }

  SEXP array(const Result& result, bool may_stay) {
    void* elements = address(result.first + 1);
    const std::int64_t length = number(result.first + 2);
    const bool stays = arrays_.home() != nullptr && result.type != RType::String && may_stay;
    const std::vector<std::pair<SEXP, Rcpp::RObject>> attributes = attributes_of(result);
    if (!stays) {
      const Protected made(
          result.type == RType::String
              ? strings(elements, length)
              : finish_storage(
                    Protected(copies_ ? arrays_.copy_storage(elements, result.type, length)
                                      : arrays_.take_storage(elements, result.type, length)),
                    result.type, false));
      const auto attach = [&]() -> SEXP {
        for (const auto& [name, value] : attributes) Rf_setAttrib(made, name, value);
        return made;
      };
      // R may refuse an attribute that the user's code set, though not names or extents.
      return result.parts.empty() ? attach() : Rcpp::unwindProtect(attach);
    }
    Rcpp::List named;
    for (const auto& [name, value] : attributes) named[front::r::text(name)] = value;
    const std::size_t bytes = bytes_for(result.type, length);
    return callback::device_result(
        adopt_buffer(*arrays_.home(), arrays_.take_buffer(elements, bytes), bytes, result.type),
        length, named);
  }

  std::vector<std::pair<SEXP, Rcpp::RObject>> attributes_of(const Result& result) {
    std::vector<std::pair<SEXP, Rcpp::RObject>> attributes;
    const std::size_t first_axis = result.first + 4;
    const auto names = [&](std::size_t axis) {
      const std::size_t k = first_axis + 3 * axis;
      return flag(k + 1) ? strings(address(k + 2), number(k)) : R_NilValue;
    };
    if (result.count == 0 || !flag(result.first + 3)) {
      if (flag(first_axis + 1)) attributes.emplace_back(R_NamesSymbol, names(0));
    } else {
      Rcpp::IntegerVector dim(result.count);
      Rcpp::List dimnames(result.count);
      bool has_names = false;
      for (std::size_t axis = 0; axis < result.count; ++axis) {
        const std::int64_t extent = number(first_axis + 3 * axis);
        if (extent > INT_MAX) throw ArgumentError("The result has an extent beyond R's limit.");
        dim[static_cast<R_xlen_t>(axis)] = static_cast<int>(extent);
        SET_VECTOR_ELT(dimnames, static_cast<R_xlen_t>(axis), names(axis));
        has_names = has_names || flag(first_axis + 3 * axis + 1);
      }
      attributes.emplace_back(R_DimSymbol, dim);
      if (has_names) attributes.emplace_back(R_DimNamesSymbol, dimnames);
    }
    const bool has_dimnames = !attributes.empty() && attributes.back().first == R_DimNamesSymbol;
    for (std::size_t k = 0; k < result.parts.size(); ++k) {
      const Protected value(make(result.parts[k], false));
      if (value == R_NilValue) continue;
      if (result.names[k] == ".blank_dimnames") {
        if (!has_dimnames && result.count > 0 && flag(result.first + 3))
          attributes.emplace_back(R_DimNamesSymbol, Rcpp::List(result.count));
      } else if (result.names[k] != ".axis_names") {
        attributes.emplace_back(front::r::symbol(result.names[k]), SEXP(value));
      } else if (has_dimnames && Rf_xlength(value) == static_cast<R_xlen_t>(result.count)) {
        attributes[1].second.attr("names") = SEXP(value);
      }
    }
    return attributes;
  }

  const front::Program& program_;
  const runtime::Slot* values_;
  RunArrays& arrays_;
  const std::vector<SEXP>& arguments_;
  const bool copies_;  // The code goes on, so it keeps its arrays.
};

}  // namespace

SEXP make_result(const front::Program& program, const Result& result, const runtime::Slot* values,
                 RunArrays& arrays, const std::vector<SEXP>& arguments) {
  return ResultBuilder(program, values, arrays, arguments, false).finish(result);
}

SEXP assign_outputs(const front::Program& program, const front::Result& form, SEXP made,
                    const std::vector<SEXP>& arguments) {
  if (form.outputs.empty()) return made;
  R_xlen_t k = 0;
  for (const int position : form.outputs) {
    const front::AccessPath& target = program.outputs[position];
    SEXP owner = target.environment == nullptr
                     ? arguments.back()
                     : front::r::assignable_owner(front::fetch_environment(target, arguments),
                                                  target.symbol);
    if (owner == nullptr) throw ArgumentError("The variable `" + target.name + "` is locked.");
    SEXP value = VECTOR_ELT(made, ++k);
    // An argument that no assignment has reached must stay one, for `missing()` and `substitute()`.
    SEXP old = front::r::binding_here(owner, target.symbol);
    const bool is_argument = old != nullptr && TYPEOF(old) == PROMSXP && !front::r::unforced(old);
    if (!is_argument || !front::is_same(front::r::forced(old), value))
      front::r::assign(owner, target.symbol, value);
  }
  SEXP value = VECTOR_ELT(made, 0);
  release_objects(made);
  return value;
}

SEXP make_copy(const front::Program& program, const Result& result, const runtime::Slot* values,
               RunArrays& arrays, const std::vector<SEXP>& arguments) {
  return ResultBuilder(program, values, arrays, arguments, true).finish(result);
}

}  // namespace gk
