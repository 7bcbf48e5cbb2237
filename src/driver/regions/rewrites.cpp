#include "driver/regions/rewrites.h"

#include "driver/r_callbacks.h"

namespace gk {

Rewrites* Rewrites::find(SEXP compiled) {
  static SEXP symbol = Rf_install("rewrites");
  static SEXP pointer = Rf_install("pointer");
  SEXP reference = front::r::lookup_here(compiled, symbol);
  if (reference == nullptr || TYPEOF(reference) != WEAKREFSXP ||
      R_WeakRefKey(reference) != compiled)
    return nullptr;
  return handle_in<Rewrites>(R_WeakRefValue(reference), pointer);
}

Rewrites& Rewrites::of(SEXP compiled) {
  if (Rewrites* known = find(compiled)) return *known;
  const Rcpp::RObject state = callback::new_rewrites(compiled);
  auto* rewrites = new Rewrites;
  rewrites->state_ = state;
  Rf_defineVar(Rf_install("reference"), Rcpp::Shield<SEXP>(attach_to(state, rewrites)), state);
  Rf_defineVar(Rf_install("rewrites"),
               Rcpp::Shield<SEXP>(R_MakeWeakRef(compiled, state, R_NilValue, FALSE)), compiled);
  return *rewrites;
}

// Which calls and statements were rewritten depends on the helpers that the names then had.
bool Rewrites::are_current() const {
  static SEXP symbol = Rf_install("assumed");
  SEXP assumed = field(state_, symbol);
  for (R_xlen_t k = 0, count = Rf_xlength(assumed); k < count; ++k) {
    SEXP entry = VECTOR_ELT(assumed, k);
    SEXP found = front::r::settled_function(VECTOR_ELT(entry, 0), VECTOR_ELT(entry, 1));
    if (found == nullptr || TYPEOF(found) != CLOSXP ||
        front::r::closure(found).body != front::r::closure(VECTOR_ELT(entry, 2)).body)
      return false;
  }
  return true;
}

SEXP Rewrites::begin_call(SEXP compiled) {
  constexpr std::size_t kMaxHelpers = 2000;  // Code that makes functions could make any number.
  ++calls_;
  if (outermost_ != nullptr && helpers_.size() < kMaxHelpers && are_current()) return outermost_;
  outermost_ = nullptr;
  helpers_.clear();
  is_never_whole_ = false;
  outermost_ = front::r::code_of(callback::rewrite_outermost(compiled, state_));
  is_never_whole_ = Rf_asLogical(field(state_, Rf_install("is_never_whole"))) == 1;
  return outermost_;
}

SEXP Rewrites::rewritten(SEXP function) {
  if (TYPEOF(function) != CLOSXP) return function;
  const front::r::Closure closure = front::r::closure(function);
  auto known = helpers_.find(closure.body);
  if (known == helpers_.end() || known->second.formals != closure.formals) {
    const Rcpp::RObject made = callback::rewrite_helper(function, state_);
    const Entry entry{closure.formals, made != R_NilValue ? front::r::code_of(made) : nullptr};
    known = helpers_.insert_or_assign(closure.body, entry).first;
  }
  SEXP code = known->second.code;
  return code != nullptr ? front::r::with_code(function, code) : function;
}

void restore_calls(SEXP calls, SEXP originals) {
  for (R_xlen_t k = 0; k < Rf_xlength(calls); ++k) {
    SEXP call = VECTOR_ELT(calls, k);
    SEXP original = VECTOR_ELT(originals, k);
    SETCAR(call, CAR(original));
    SETCDR(call, CDR(original));
    SHALLOW_DUPLICATE_ATTRIB(call, original);
  }
}

}  // namespace gk
