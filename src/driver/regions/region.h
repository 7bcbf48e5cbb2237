// Entering compiled code from a function that R is running.
#pragma once

#include "driver/function/attempts.h"
#include "driver/regions/rewrites.h"

namespace gk {

// What is left for R to do once a function or a region has been entered.
struct Entered {
  SEXP value = nullptr;  // Null if R is to run the code. It is not protected.
  bool is_invisible = false;
  bool is_return = false;
};

class Region {
 public:
  // The object is from `new_region()` in R/function-regions.R, and must outlive this.
  explicit Region(SEXP object);

  Entered enter(SEXP frame);

 private:
  bool repays_entry(SEXP frame);
  bool has_long_data(SEXP frame) const;
  bool would_copy_too_much(SEXP frame) const;
  bool has_prying_callback(SEXP frame);
  Entered run(SEXP frame);
  Entered leave_to_r(const front::Site& reason, const double* details = nullptr);
  bool is_news();

  SEXP object_;
  Rewrites& rewrites_;
  FrameArguments::Unit unit_;
  bool is_announced_;  // If R runs it, the user is told.
  bool runs_once_;     // In a call, so that little is lost if its data turn out to be short.
  bool has_loop_;
  front::Effects early_effects_;  // Of the arguments that may be evaluated to find their lengths.
  double min_length_;             // Of the longest operand, for compiled code to repay entering it.
  std::vector<SEXP> operands_;
  std::vector<SEXP> counts_;     // Variables whose values are lengths.
  std::vector<SEXP> updated_;    // Arrays that R would change in place.
  std::vector<SEXP> callbacks_;  // The arguments that the function calls.
  std::map<SEXP, bool> pries_;   // Whether such a function reads its caller's frame, by body.
  std::optional<front::Site> obstacle_;  // If it is known that R must always run it.
  bool was_reported_ = false;
  std::uint64_t explained_call_ = 0;  // The latest for which `explain()` was told that R ran it.

  // These describe one call of the compiled function.
  std::uint64_t call_ = 0;
  std::uint64_t entries_ = 0;
  std::uint64_t short_entries_ = 0;  // The latest ones, in a row.
  std::vector<std::weak_ptr<Specialisation>> used_;
};

// The function from `gpuFunction()` itself, whose frame this is. If R is to run it, `code` is set
// to the byte code to evaluate there, and `failure` to the error of compiled code that has failed.
struct OutermostCall {
  Entered entered;
  SEXP code = nullptr;
  SEXP failure = R_NilValue;
};
OutermostCall enter_outermost(SEXP compiled, SEXP frame);

// While this is set, each region tells R what became of it.
bool& is_explaining();

}  // namespace gk
