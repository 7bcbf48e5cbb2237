// What the front end reads of R.
#pragma once

#ifndef R_NO_REMAP
#define R_NO_REMAP
#endif
#include <Rinternals.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/r_type.h"

namespace gk::front::r {

// Of one of the elements of a character vector. Throws ArgumentError if it is marked as bytes.
const char* utf8(SEXP chars);
// In UTF-8, of a symbol or of the first of a character vector.
std::string text(SEXP symbol_or_string);
// Those of a character vector. Anything else has none.
std::vector<std::string> texts(SEXP strings);
SEXP symbol(const std::string& name);

// Gives the object, which may be null, and keeps it alive for as long as the cons cell `keeper`.
SEXP hang(SEXP object, SEXP keeper);

SEXP srcref(SEXP object);

bool is_call_to(SEXP expression, const char* name);
// The code with `...` in place of what is nested too deep to show. R's `deparse()` does not watch
// its stack.
SEXP pruned(SEXP code);
// The start of its text, as messages quote it.
std::string abbreviated(SEXP code);

// Whether any of these symbols is anywhere in the code.
bool mentions(SEXP code, const std::set<SEXP>& names);

// The value that a name has from this environment, with promises forced; null if it has none. For
// code that was loaded, its saved globals come just after the global environment. Throws
// CompileError for a name that reading, or drawing a random number, could change. The value of
// `...` is a new list.
SEXP lookup(SEXP environment, SEXP symbol);
// The same, passing over what is not a function, as a call does.
SEXP lookup_function(SEXP environment, SEXP symbol);
// The value in this environment alone, for the objects of R and of the package.
SEXP lookup_here(SEXP environment, SEXP symbol);

// Where R is to evaluate this code, so that it finds what `lookup()` would from the environment.
SEXP with_saved_globals(SEXP environment, SEXP code);
// R's error for a locked variable arrives as a C++ exception.
void assign(SEXP environment, SEXP symbol, SEXP value);

// A variable as it stands, with no promise forced and no active binding called: null if there is
// none or it is active, and R_MissingArg for an argument that is missing.
SEXP binding_here(SEXP environment, SEXP symbol);
SEXP binding(SEXP environment, SEXP symbol);

struct Promise {
  SEXP expression;
  SEXP environment;
};
// Nothing unless the binding is a promise that has yet to be forced.
std::optional<Promise> unforced(SEXP binding);
SEXP forced(SEXP binding);
// The function that a call of this name would find. Null if there is none, or if an argument or an
// active binding stands in the way.
SEXP settled_function(SEXP environment, SEXP symbol);

// The environment whose variable `<<-` would assign, or null if it would make one or fail.
SEXP assignable_owner(SEXP environment, SEXP symbol);
// Whether this is one of the scopes that R/save.R gives to functions.
bool is_saving_scope(SEXP environment);

SEXP parent_of(SEXP environment);
void set_parent(SEXP environment, SEXP parent);
SEXP own_namespace();
// The namespace of a function of R's own or of ours; null for any other.
SEXP home_of(SEXP function);
SEXP namespace_of(const char* package);

bool calls_use_method(SEXP function);

// Whether the C stack has this many bytes left.
bool has_stack(int bytes);

// An R error or interrupt arrives as a C++ exception, which the glue passes on.
SEXP evaluate(SEXP expression, SEXP environment);
// In the base environment; null if that is an error.
SEXP evaluate_or_null(SEXP expression);
// `function(quote(argument))`
SEXP call_with(SEXP function, SEXP argument);

// The position of `name`, or with `partly` of the only name that begins with it.
std::optional<std::size_t> match_name(const std::vector<std::string>& names,
                                      const std::string& name, bool partly);

// `list[[name]]`, or with `partly` `list$name`; R's NULL if there is none.
SEXP element(SEXP list, const std::string& name, bool partly = false);

// `vector[[name]]` of a logical, integer or double vector; null if there is none.
SEXP named_number(SEXP vector, const std::string& name);

struct Closure {
  SEXP formals;
  SEXP body;
  SEXP environment;
};
Closure closure(SEXP function);
// Its byte code, or its body if it has none; and a copy of it with other code.
SEXP code_of(SEXP function);
SEXP with_code(SEXP function, SEXP code);

// A vector, matrix or array of numbers, whether R's own or a gpuArray.
struct Data {
  ir::RType type;
  std::int64_t length;
  SEXP dim;  // R's NULL or integers.
  bool on_device;

  // Whether the extents multiply to the length, as R ensures of its own vectors.
  bool is_consistent() const;
  int rank() const { return dim == R_NilValue ? 1 : Rf_length(dim); }
};
std::optional<Data> data(SEXP object);
std::optional<Data> data_or_strings(SEXP object);

// Whether it is one, or a list with one among its elements.
bool holds_gpu_array(SEXP object);

// Of any object, a gpuArray too.
SEXP attribute(SEXP object, SEXP symbol);
SEXP attribute_names(SEXP object);

// Of the `name` in ir::kRTypes.
ir::RType type_named(SEXP name);

// Such as "a character vector", for messages.
std::string describe(SEXP object);

}  // namespace gk::front::r
