// The statistical programs in C++ with OpenMP: R's own maths library, and <random> for draws.
#include <algorithm>
#include <cmath>
#include <random>

#include "r_arrays.h"

// Last, because it defines many short names as macros.
#include <Rmath.h>

extern "C" {

SEXP twin_pnorm(SEXP x, SEXP y) {
  return fill(y, [x = Doubles(x)](int i) { return pnorm(x[i], 0, 1, true, false); });
}

SEXP twin_qnorm(SEXP p, SEXP y) {
  return fill(y, [p = Doubles(p)](int i) { return qnorm(p[i], 0, 1, true, false); });
}

SEXP twin_dgamma(SEXP x, SEXP y) {
  return fill(y, [x = Doubles(x)](int i) { return dgamma(x[i], 2.5, 1 / 1.5, false); });
}

SEXP twin_dpois(SEXP k, SEXP y) {
  return fill(y, [k = Doubles(k)](int i) { return dpois(k[i], 20, false); });
}

SEXP twin_rnorm(SEXP draws) { return simulate(draws, std::normal_distribution<>()); }

SEXP twin_rgamma(SEXP draws) { return simulate(draws, std::gamma_distribution<>(2.5, 1 / 1.5)); }

SEXP twin_option_price(SEXP payoffs) {
  constexpr int days = 252;
  std::normal_distribution<> growth((0.02 - 0.3 * 0.3 / 2) / days, 0.3 / std::sqrt(days));
  return simulate(payoffs, [=](Engine& engine) mutable {
    double price = 100, total = 0;
    for (int day = 0; day < days; ++day) {
      price *= std::exp(growth(engine));
      total += price;
    }
    return std::exp(-0.02) * std::max(total / days - 90, 0.0);
  });
}

SEXP twin_metropolis(SEXP states) {
  std::normal_distribution<> jump;
  std::uniform_real_distribution<> uniform;
  return simulate(states, [=](Engine& engine) mutable {
    double x = 1, current = dgamma(x, 3, 0.5, true);
    for (int step = 0; step < 500; ++step) {
      const double proposal = x + jump(engine), proposed = dgamma(proposal, 3, 0.5, true);
      if (std::log(uniform(engine)) < proposed - current) {
        x = proposal;
        current = proposed;
      }
    }
    return x;
  });
}

SEXP twin_bootstrap(SEXP r_x, SEXP means) {
  const Doubles x(r_x);
  std::uniform_int_distribution<> pick(0, x.size - 1);
  return simulate(means, [=](Engine& engine) mutable {
    double total = 0;
    for (int k = 0; k < x.size; ++k) total += x[pick(engine)];
    return total / x.size;
  });
}

}  // extern "C"
