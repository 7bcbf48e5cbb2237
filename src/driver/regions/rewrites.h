// The rewritten functions of one function from `gpuFunction()`: itself and the closures that it
// calls, with byte code that enters their regions. R/function-rewrite.R makes them.
#pragma once

#include <unordered_map>

#include "driver/function/output_counts.h"

namespace gk {

class Rewrites {
 public:
  // They last as long as the compiled function, and are never saved with it.
  static Rewrites& of(SEXP compiled);
  // Null if R has not run it yet.
  static Rewrites* find(SEXP compiled);

  // The calls of `cat()` and its kin that compiled code made before R took over from its start.
  OutputCounts skipped_outputs;

  // The environment in which R keeps its part of this.
  SEXP state() const { return state_; }
  // How many calls of the compiled function R has begun to run.
  std::uint64_t calls() const { return calls_; }

  // Whether the function is known not to compile whole, for any arguments.
  bool is_never_whole() const { return is_never_whole_ && are_current(); }

  // Begins such a call, and gives the byte code for it.
  SEXP begin_call(SEXP compiled);
  // A closure that only differs in its byte code, or the same object if nothing would gain.
  SEXP rewritten(SEXP function);

 private:
  struct Entry {
    SEXP formals;
    SEXP code;  // Null if the function is left as it is.
  };

  bool are_current() const;

  SEXP state_ = nullptr;
  SEXP outermost_ = nullptr;
  std::unordered_map<SEXP, Entry> helpers_;  // By body.
  std::uint64_t calls_ = 0;
  bool is_never_whole_ = false;
};

// Byte code refers to an object through a weak reference, which R saves as an empty one. So a
// promise or a closure that has been saved holds nothing of ours, and runs as plain R.
template <class T>
T* target_of(SEXP reference) {
  SEXP pointer = TYPEOF(reference) == WEAKREFSXP ? R_WeakRefKey(reference) : R_NilValue;
  return TYPEOF(pointer) == EXTPTRSXP ? static_cast<T*>(R_ExternalPtrAddr(pointer)) : nullptr;
}

// Gives the object to R, to last as long as `holder`, and returns a weak reference to it.
template <class T>
SEXP attach_to(SEXP holder, T* object) {
  const Rcpp::XPtr<T> pointer(object, true, R_NilValue, holder);
  Rf_defineVar(Rf_install("pointer"), pointer, holder);
  return R_MakeWeakRef(pointer, R_NilValue, R_NilValue, FALSE);
}

// Makes each of the calls the same as its original, in place. The byte code that was made from them
// is unchanged, but `substitute()`, `match.call()` and errors now show what the user wrote.
void restore_calls(SEXP calls, SEXP originals);

}  // namespace gk
