#include "driver/inputs.h"

#include "driver/r_callbacks.h"

namespace gk {
namespace {

namespace r = front::r;

bool is_damaged(SEXP object) {
  if (Rf_inherits(object, "gpukernel_type")) return r::element(object, "name") == R_NilValue;
  try {
    if (Rf_inherits(object, "gpukernel_function")) definition_of(object);
    if (TYPEOF(object) == ENVSXP && Rf_inherits(object, "gpuArray")) device_array(object);
    return false;
  } catch (const ArgumentError&) {
    return true;
  }
}

}  // namespace

// Two of R's uniform draws, each of which has about 32 bits.
runtime::Slot draw_seed() {
  runtime::Slot seed = 0;
  Rcpp::unwindProtect([&] {
    GetRNGstate();
    for (const int shift : {0, 32})
      seed |= static_cast<runtime::Slot>(unif_rand() * 0x1p32) << shift;
    PutRNGstate();
    return R_NilValue;
  });
  return seed;
}

std::vector<SEXP> match_arguments(SEXP object, SEXP given) {
  if (Rf_getAttrib(given, R_NamesSymbol) != R_NilValue) {
    const Rcpp::IntegerVector positions = callback::match_formals(function_of(object), given);
    std::vector<SEXP> arguments;
    for (const int k : positions)
      arguments.push_back(k == NA_INTEGER ? R_MissingArg : VECTOR_ELT(given, k - 1));
    return arguments;
  }
  std::vector<SEXP> arguments(formal_symbols(object).size(), R_MissingArg);
  const int count = Rf_length(given);
  if (static_cast<std::size_t>(count) > arguments.size()) {
    throw ArgumentError("The kernel takes " + std::to_string(arguments.size()) +
                        " argument(s), but was given " + std::to_string(count) + ".");
  }
  for (int k = 0; k < count; ++k) arguments[k] = VECTOR_ELT(given, k);
  return arguments;
}

void blame_damaged_argument(SEXP object, const std::vector<SEXP>& arguments) {
  SEXP formals = r::closure(function_of(object)).formals;
  for (std::size_t k = 0; k < arguments.size() && formals != R_NilValue;
       ++k, formals = CDR(formals)) {
    if (is_damaged(arguments[k]))
      throw ArgumentError("The argument `" + r::text(TAG(formals)) + "` is damaged.");
  }
}

const front::Input* find_written_vector(const Matched& matched) {
  for (std::size_t k = 0; k < matched.inputs().size(); ++k) {
    const front::Input& input = matched.inputs()[k];
    if (input.is_written && !is_gpu_array(matched.object(k))) return &input;
  }
  return nullptr;
}

void check_input_device(const front::Input& input, const runtime::Device& found,
                        const runtime::Device& wanted) {
  if (&found == &wanted) return;
  throw ArgumentError("The gpuArray `" + input.source.name + "` is on " + found.info().id +
                      ", but the code runs on " + wanted.info().id +
                      ". Move it with `gpuArray()`.");
}

}  // namespace gk
