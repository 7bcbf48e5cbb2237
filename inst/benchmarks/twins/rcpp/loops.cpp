// The twins of programs/loops.R, as an R user would write them with Rcpp: plain serial loops, with
// no checks and no allocation inside them. Rcpp::sourceCpp() builds them with R's default flags.
#include <Rcpp/Lightest>
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

using Rcpp::IntegerMatrix;
using Rcpp::IntegerVector;
using Rcpp::NumericMatrix;
using Rcpp::NumericVector;

// [[Rcpp::export]]
NumericMatrix n_body(const NumericMatrix& start, const NumericMatrix& speed,
                     const NumericVector& mass, int steps) {
  NumericMatrix p = Rcpp::clone(start);
  NumericMatrix v = Rcpp::clone(speed);
  const int n = p.ncol();
  for (int step = 0; step < steps; ++step) {
    for (int i = 0; i < n; ++i) {
      for (int j = i + 1; j < n; ++j) {
        std::array<double, 3> d{};
        double squared = 0.1;
        for (int k = 0; k < 3; ++k) {
          d[k] = p(k, i) - p(k, j);
          squared += d[k] * d[k];
        }
        const double pull = 0.01 / std::pow(squared, 1.5);
        for (int k = 0; k < 3; ++k) {
          v(k, i) -= pull * d[k] * mass[j];
          v(k, j) += pull * d[k] * mass[i];
        }
      }
    }
    for (int k = 0; k < 3 * n; ++k) p[k] += 0.01 * v[k];
  }
  return p;
}

// [[Rcpp::export]]
double kalman_filter(const NumericVector& y, const NumericMatrix& transition,
                     const NumericMatrix& noise, const NumericVector& z) {
  const int m = transition.nrow();
  NumericVector a(m);
  NumericVector moved(m);
  NumericVector pz(m);
  NumericMatrix p = NumericMatrix::diag(m, 1.0);
  NumericMatrix half(m, m);
  double log_likelihood = 0;
  for (const double observed : y) {
    for (int i = 0; i < m; ++i) {
      double total = 0;
      for (int k = 0; k < m; ++k) total += transition(i, k) * a[k];
      moved[i] = total;
      for (int j = 0; j < m; ++j) {
        total = 0;
        for (int k = 0; k < m; ++k) total += transition(i, k) * p(k, j);
        half(i, j) = total;
      }
    }
    double variance = 1;
    double error = observed;
    for (int i = 0; i < m; ++i) {
      pz[i] = 0;
      for (int j = 0; j < m; ++j) {
        double total = noise(i, j);
        for (int k = 0; k < m; ++k) total += half(i, k) * transition(j, k);
        p(i, j) = total;
        pz[i] += total * z[j];
      }
      variance += z[i] * pz[i];
      error -= z[i] * moved[i];
    }
    for (int i = 0; i < m; ++i) {
      a[i] = moved[i] + pz[i] * error / variance;
      for (int j = 0; j < m; ++j) p(i, j) -= pz[i] * pz[j] / variance;
    }
    log_likelihood -= (std::log(variance) + error * error / variance) / 2;
  }
  return log_likelihood;
}

// [[Rcpp::export]]
NumericMatrix epidemic(const NumericVector& start, double beta, double gamma, int steps) {
  using State = std::array<double, 3>;
  State state = {start[0], start[1], start[2]};
  const auto slope = [&](double h, const State& towards) {
    const double ill = state[1] + h * towards[1];
    const double infections = beta * (state[0] + h * towards[0]) * ill;
    return State{-infections, infections - gamma * ill, gamma * ill};
  };
  const double h = 100.0 / steps;
  NumericMatrix path(steps, 3);
  for (int step = 0; step < steps; ++step) {
    const State k1 = slope(0, {});
    const State k2 = slope(h / 2, k1);
    const State k3 = slope(h / 2, k2);
    const State k4 = slope(h, k3);
    for (int k = 0; k < 3; ++k) {
      state[k] += h / 6 * (k1[k] + 2 * k2[k] + 2 * k3[k] + k4[k]);
      path(step, k) = state[k];
    }
  }
  return path;
}

// [[Rcpp::export]]
IntegerVector viterbi(const IntegerVector& observed, const NumericMatrix& log_move,
                      const NumericMatrix& log_emit) {
  const auto n = static_cast<int>(observed.size());
  const int states = log_move.nrow();
  IntegerMatrix from(states, n);
  std::vector<double> score(states);
  std::vector<double> last(states);
  for (int k = 0; k < states; ++k) score[k] = log_emit(k, observed[0] - 1);
  for (int t = 1; t < n; ++t) {
    last.swap(score);
    for (int k = 0; k < states; ++k) {
      int best = 0;
      double highest = last[0] + log_move(0, k);
      for (int j = 1; j < states; ++j) {
        const double candidate = last[j] + log_move(j, k);
        if (candidate > highest) {
          highest = candidate;
          best = j;
        }
      }
      from(k, t) = best + 1;
      score[k] = highest + log_emit(k, observed[t] - 1);
    }
  }
  IntegerVector path(n);
  path[n - 1] = static_cast<int>(std::max_element(score.begin(), score.end()) - score.begin()) + 1;
  for (int t = n - 1; t > 0; --t) path[t - 1] = from(path[t] - 1, t);
  return path;
}

// [[Rcpp::export]]
double forward_algorithm(const IntegerVector& observed, const NumericMatrix& move,
                         const NumericMatrix& emit) {
  const int states = move.nrow();
  std::vector<double> alpha(states, 1.0 / states);
  std::vector<double> next(states);
  double log_likelihood = 0;
  for (const int symbol : observed) {
    double total = 0;
    for (int k = 0; k < states; ++k) {
      double arriving = 0;
      for (int j = 0; j < states; ++j) arriving += alpha[j] * move(j, k);
      next[k] = arriving * emit(k, symbol - 1);
      total += next[k];
    }
    log_likelihood += std::log(total);
    for (int k = 0; k < states; ++k) alpha[k] = next[k] / total;
  }
  return log_likelihood;
}

// [[Rcpp::export]]
double edit_distance(const IntegerVector& a, const IntegerVector& b) {
  const auto n = static_cast<int>(a.size());
  const auto m = static_cast<int>(b.size());
  NumericMatrix d(n + 1, m + 1);
  for (int i = 0; i <= n; ++i) d(i, 0) = i;
  for (int j = 0; j <= m; ++j) d(0, j) = j;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < m; ++j)
      d(i + 1, j + 1) =
          std::min({d(i, j + 1) + 1, d(i + 1, j) + 1, d(i, j) + (a[i] != b[j] ? 1 : 0)});
  }
  return d(n, m);
}

// [[Rcpp::export]]
double knapsack(const IntegerVector& weight, const NumericVector& value, int capacity) {
  std::vector<double> best(capacity + 1);
  for (R_xlen_t k = 0; k < weight.size(); ++k) {
    for (int room = capacity; room >= weight[k]; --room)
      best[room] = std::max(best[room], best[room - weight[k]] + value[k]);
  }
  return best[capacity];
}

// [[Rcpp::export]]
NumericVector convolution(const NumericVector& a, const NumericVector& b) {
  const R_xlen_t n = a.size();
  const R_xlen_t m = b.size();
  NumericVector ab(n + m - 1);
  for (R_xlen_t i = 0; i < n; ++i) {
    for (R_xlen_t j = 0; j < m; ++j) ab[i + j] += a[i] * b[j];
  }
  return ab;
}

// [[Rcpp::export]]
int union_find(const IntegerVector& from, const IntegerVector& to, int n) {
  std::vector<int> parent(n);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int v) {
    while (parent[v] != v) v = parent[v] = parent[parent[v]];
    return v;
  };
  int components = n;
  const R_xlen_t edges = from.size();
  for (R_xlen_t e = 0; e < edges; ++e) {
    const int a = root(from[e] - 1);
    const int b = root(to[e] - 1);
    if (a != b) {
      parent[a] = b;
      --components;
    }
  }
  return components;
}

// [[Rcpp::export]]
NumericMatrix ising_sweeps(const NumericMatrix& start, const NumericMatrix& u, double beta) {
  NumericMatrix spin = Rcpp::clone(start);
  const int n = spin.nrow();
  for (int sweep = 0; sweep < u.ncol(); ++sweep) {
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) {
        const double around = spin((i + 1) % n, j) + spin((i + n - 1) % n, j) +
                              spin(i, (j + 1) % n) + spin(i, (j + n - 1) % n);
        if (u(i + n * j, sweep) < std::exp(-2 * beta * spin(i, j) * around))
          spin(i, j) = -spin(i, j);
      }
    }
  }
  return spin;
}

// [[Rcpp::export]]
NumericMatrix gauss_seidel(const NumericMatrix& start, int sweeps) {
  NumericMatrix u = Rcpp::clone(start);
  const int rows = u.nrow();
  const int columns = u.ncol();
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (int j = 1; j < columns - 1; ++j) {
      for (int i = 1; i < rows - 1; ++i)
        u(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1)) / 4;
    }
  }
  return u;
}

// [[Rcpp::export]]
NumericMatrix shortest_paths(const NumericMatrix& lengths) {
  NumericMatrix d = Rcpp::clone(lengths);
  const int n = d.nrow();
  for (int k = 0; k < n; ++k) {
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) {
        if (d(i, k) + d(k, j) < d(i, j)) d(i, j) = d(i, k) + d(k, j);
      }
    }
  }
  return d;
}

// [[Rcpp::export]]
double garch_likelihood(const NumericVector& x, double omega, double alpha, double beta) {
  double variance =
      std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / static_cast<double>(x.size());
  double total = 0;
  for (const double value : x) {
    total += R::dnorm(value, 0, std::sqrt(variance), 1);
    variance = omega + alpha * value * value + beta * variance;
  }
  return total;
}

// [[Rcpp::export]]
IntegerVector collatz(int n) {
  IntegerVector steps(n);
  for (int start = 1; start <= n; ++start) {
    int count = 0;
    for (long long k = start; k != 1; ++count) k = k % 2 == 0 ? k / 2 : 3 * k + 1;
    steps[start - 1] = count;
  }
  return steps;
}

// [[Rcpp::export]]
NumericVector gibbs_sampler(int n) {
  NumericVector draws(n);
  double y = 0;
  for (double& draw : draws) {
    const double x = R::rgamma(3, 1 / (y * y + 4));
    draw = y = R::rnorm(1 / (x + 1), 1 / std::sqrt(2 * (x + 1)));
  }
  return draws;
}

// [[Rcpp::export]]
NumericVector metropolis_logistic(const NumericVector& x, const NumericVector& y, int steps) {
  const R_xlen_t n = x.size();
  const auto log_posterior = [&](double b) {
    double total = -b * b / 2;
    for (R_xlen_t i = 0; i < n; ++i) total += y[i] * b * x[i] - std::log(1 + std::exp(b * x[i]));
    return total;
  };
  NumericVector chain(steps);
  double b = 0;
  double current = log_posterior(b);
  for (double& state : chain) {
    const double proposal = b + R::rnorm(0, 0.4);
    const double proposed = log_posterior(proposal);
    if (std::log(R::unif_rand()) < proposed - current) {
      b = proposal;
      current = proposed;
    }
    state = b;
  }
  return chain;
}
