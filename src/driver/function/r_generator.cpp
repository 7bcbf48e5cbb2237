#include "driver/function/r_generator.h"

#include <cmath>

#include "driver/inputs.h"

namespace gk {
namespace {

SEXP seed_symbol() {
  static SEXP symbol = Rf_install(".Random.seed");
  return symbol;
}

// See ?.Random.seed for the meaning of its first element.
bool has_hidden_state(SEXP seed) {
  if (TYPEOF(seed) != INTSXP || Rf_xlength(seed) == 0) return false;
  const int uniform = INTEGER(seed)[0] % 100;
  const int normal = INTEGER(seed)[0] / 100 % 100;
  return uniform == USER_UNIF || normal == BOX_MULLER || normal == USER_NORM;
}

}  // namespace

double RGenerator::draw(ir::Draw which, double a, double b, double c, double d) {
  using ir::Draw;
  if (!is_read_ && which < Draw::Weight) read();
  switch (which) {
    case Draw::Uniform:
      return R::runif(a, b);
    case Draw::Normal:
      return R::rnorm(a, b);
    case Draw::LogNormal:
      return R::rlnorm(a, b);
    case Draw::Exponential:
      return R::rexp(a);
    case Draw::Weibull:
      return R::rweibull(a, b);
    case Draw::Logistic:
      return R::rlogis(a, b);
    case Draw::Cauchy:
      return R::rcauchy(a, b);
    case Draw::Gamma:
      return R::rgamma(a, b);
    case Draw::ChiSquared:
      return R::rchisq(a);
    case Draw::Beta:
      return R::rbeta(a, b);
    case Draw::T:
      return R::rt(a);
    case Draw::F:
      return R::rf(a, b);
    case Draw::Poisson:
      return R::rpois(a);
    case Draw::Binomial:
      return R::rbinom(a, b);
    case Draw::Geometric:
      return R::rgeom(a);
    case Draw::NegativeBinomial:
      return R::rnbinom(a, b);
    case Draw::NegativeBinomialByMean:
      return Rf_rnbinom_mu(a, b);
    case Draw::Index:
      return R_unif_index(a);
    case Draw::Weight:
      return weights_.emplace_back(a);
    case Draw::Sample:
      sample(a, b, c, d);
      return 0;
    case Draw::Sampled: {
      const double next = sampled_.back();
      sampled_.pop_back();
      return next;
    }
  }
  throw InternalError("a draw has no generator");
}

std::uint64_t RGenerator::draw_key() {
  remember_seed();
  return draw_seed();
}

bool RGenerator::can_restore() const { return !initial_ || !has_hidden_state(*initial_); }

bool RGenerator::is_restorable() {
  SEXP seed = front::r::lookup_here(R_GlobalEnv, seed_symbol());
  return seed == nullptr || !has_hidden_state(seed);
}

void RGenerator::remember_seed() {
  if (initial_) return;
  SEXP seed = front::r::lookup_here(R_GlobalEnv, seed_symbol());
  if (seed != nullptr) MARK_NOT_MUTABLE(seed);
  initial_.emplace(seed != nullptr ? seed : R_NilValue);
}

void RGenerator::read() {
  remember_seed();
  Rcpp::unwindProtect([] {
    GetRNGstate();
    return R_NilValue;
  });
  is_read_ = true;
}

void RGenerator::write() {
  if (!std::exchange(is_read_, false)) return;
  Rcpp::unwindProtect([] {
    PutRNGstate();
    return R_NilValue;
  });
}

void RGenerator::restore() {
  if (!initial_) return;
  if (!can_restore()) {
    throw ArgumentError(
        "The function must run again, but this `RNGkind()` cannot take back its draws.");
  }
  is_read_ = false;
  weights_.clear();
  SEXP seed = *initial_;
  Rcpp::unwindProtect([&] {
    if (seed == R_NilValue) {
      R_removeVarFromFrame(seed_symbol(), R_GlobalEnv);
    } else {
      Rf_defineVar(seed_symbol(), seed, R_GlobalEnv);
    }
    return R_NilValue;
  });
  initial_.reset();
}

// R's C interface has no sampling without replacement, or with weights.
void RGenerator::sample(double n, double size, double replace, double hashes) {
  remember_seed();
  write();
  const Rcpp::RObject weights = weights_.empty() ? R_NilValue : Rcpp::wrap(weights_);
  weights_.clear();
  const Rcpp::Function sample_int("sample.int", R_BaseEnv);
  const Rcpp::NumericVector drawn = std::isnan(hashes)
                                        ? sample_int(n, size, replace != 0, weights)
                                        : sample_int(n, size, replace != 0, weights, hashes != 0);
  sampled_.assign(std::make_reverse_iterator(drawn.end()),
                  std::make_reverse_iterator(drawn.begin()));
}

}  // namespace gk
