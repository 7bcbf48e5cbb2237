// Every call that the driver makes to the package's R code. They are defined in api_callbacks.cpp.
//
// Each may run the collector, and throws R's error or interrupt as an exception.
#pragma once

#include "driver/r_bridge.h"
#include "runtime/launch_shape.h"

namespace gk {

struct Explanation;
struct NewArray;

// What the race checker found, in the user's terms.
struct RaceReport {
  struct Access {
    const char* kind;  // "read", "write" or "atomic".
    front::SourceLocation place;
    std::int64_t block;
    int thread;
  };

  std::vector<Access> accesses;  // Two that race, or one read of an element that is not set.
  std::string array;             // Empty for a shared array.
  std::int64_t element;
  std::vector<std::int64_t> extents;
  bool was_requested;  // By `check = TRUE`.
};

namespace callback {

// What the compiler reads.

Rcpp::RObject prelude();
Rcpp::RObject library_kernel(const char* name, ir::Type element);
std::string default_data_layout();
// For each formal, the position from 1 of its argument in `given`, or NA.
Rcpp::IntegerVector match_formals(SEXP function, SEXP given);

// The parts of a whole function's result that R builds. None is protected.

SEXP with_type(SEXP value, ir::RType type);
SEXP finish_record(const std::string& kind, SEXP fields);
SEXP with_opaque_attributes(SEXP value, SEXP sources);
SEXP device_result(const NewArray& array, std::int64_t length, SEXP attributes);

// Output and conditions. `details` has the numbers that a site's message refers to.

void show_message(const front::Site& site, const double* details);
Rcpp::RObject make_warning(const front::Site& site, const double* details);
// The warning of a builtin in a whole function, as R would give it.
Rcpp::RObject make_function_warning(const front::Site& site);
// Does what the site's action would with this list of arguments.
void signal_condition(const front::Site& site, SEXP arguments);
void signal_warning(SEXP condition);
void warn_lost_output(std::int64_t count);
void show_progress(double seconds, std::int64_t passes, std::optional<std::int64_t> items);

[[noreturn]] void abort_launch(const front::Site& site, const runtime::Report& report,
                               const runtime::LaunchShape& shape, int later_failures);
[[noreturn]] void abort_without_thread(const front::Site& site, const double* details);
[[noreturn]] void abort_function(const front::Site& site, const double* details);
[[noreturn]] void abort_obstacles(const std::vector<front::Site>& obstacles);
[[noreturn]] void abort_race(const RaceReport& race, const runtime::LaunchShape& shape);
[[noreturn]] void abort_overflow(std::int64_t needed, std::optional<std::int64_t> capacity);
[[noreturn]] void abort_without_worklist();

// Functions that R runs. They are defined in api_functions.cpp. `state` is that of the Rewrites.

Rcpp::RObject new_rewrites(SEXP compiled);
// Each gives a closure, which `state` keeps. For a helper it is NULL if nothing would gain.
Rcpp::RObject rewrite_outermost(SEXP compiled, SEXP state);
Rcpp::RObject rewrite_helper(SEXP function, SEXP state);
void fetch_arguments(SEXP frame, SEXP state);
bool reads_its_caller(SEXP function, SEXP state);
bool repays_copying(SEXP region, SEXP frame, double elements);
// Whether this is the call that `explain()` makes.
bool begin_explained_call(SEXP compiled);
// `unit` is a region, or the compiled function.
void note_fallback(SEXP unit, const front::Site& reason, const double* details);
void note_plan(SEXP unit, const Explanation& plan);
SEXP make_error(const front::Site& site, const double* details);

// For ALTREP methods, which must not throw. An error leaves by a longjmp, so no frame between the
// method and these calls may have a destructor.

void synchronize_or_jump(const char* device);
void jump_with_device_error(const char* message);

}  // namespace callback
}  // namespace gk
