// The twins of programs/gpu-analyses.R.
#pragma once

#include <cmath>

#include "steps.h"

__device__ inline double normal_density(double z) { return 0.3989422804014327 * exp(-z * z / 2); }

inline Run logistic_regression(Problem& p) {
  const int rows = p[0].rows, columns = p[0].columns, rounds = p[2].number();
  double *x = p[0].doubles(), *y = p[1].doubles(), *beta = p.result(columns);
  double *residuals = p.allocate(rows), *gradient = p.allocate(columns);
  return [=, &p] {
    check(cudaMemsetAsync(beta, 0, columns * sizeof(double)));
    for (int round = 0; round < rounds; ++round) {
      const auto term = [=] __device__(int i, int j) { return x[i + j * rows] * beta[j]; };
      sum_rows(p, rows, columns, term, residuals);
      each(rows, [=] __device__(int i) { residuals[i] = y[i] - 1 / (1 + exp(-residuals[i])); });
      cross_product(p, p[0], residuals, gradient);
      each(columns, [=] __device__(int j) { beta[j] += gradient[j] / rows; });
    }
  };
}

inline Run normal_mixture(Problem& p) {
  const int n = p[0].size(), rounds = p[1].number();
  double *x = p[0].doubles(), *weight = p.allocate(n), *terms = p.allocate(n);
  double *sums = p.allocate(3), *fit = p.allocate(3), *result = p.result_on_host(3);
  return [=, &p] {
    each(3, [=] __device__(int k) { fit[k] = k == 0 ? 0.5 : 2 * k - 3; });
    for (int round = 0; round < rounds; ++round) {
      each(n, [=] __device__(int i) {
        const double first = fit[0] * normal_density(x[i] - fit[1]);
        weight[i] = first / (first + (1 - fit[0]) * normal_density(x[i] - fit[2]));
      });
      sum(p, weight, n, sums);
      each(n, [=] __device__(int i) { terms[i] = x[i] * weight[i]; });
      sum(p, terms, n, sums + 1);
      each(n, [=] __device__(int i) { terms[i] = x[i] * (1 - weight[i]); });
      sum(p, terms, n, sums + 2);
      each(3, [=] __device__(int k) {
        fit[k] = sums[k] / (k == 0 ? n : k == 1 ? sums[0] : n - sums[0]);
      });
    }
    fetch(result, fit, 3);
  };
}

inline Run winsorised_mean(Problem& p) {
  const int n = p[0].size();
  double *x = p[0].doubles(), *y = p.allocate(n), *limits = p.allocate(2), *total = p.allocate(1);
  double* result = p.result_on_host(1);
  return [=, &p] {
    sort(p, x, n, y);
    each(2, [=] __device__(int k) { limits[k] = quantile(y, n, k == 0 ? 0.05 : 0.95); });
    each(n, [=] __device__(int i) { y[i] = fmin(fmax(x[i], limits[0]), limits[1]); });
    sum(p, y, n, total);
    fetch(result, total, 1);
    *result /= n;
  };
}

inline Run outliers(Problem& p) {
  const int n = p[0].size();
  double *x = p[0].doubles(), *squares = p.allocate(n), *sums = p.allocate(2), *kept = p.result(n);
  bool* is_far = p.allocate<bool>(n);
  int *count = p.allocate<int>(1), *fetched = p.allocate_pinned<int>(1);
  return [=, &p] {
    moments(p, x, n, squares, sums);
    each(n, [=] __device__(int i) {
      is_far[i] = fabs(x[i] - sums[0] / n) > 2 * sqrt(sums[1] / (n - 1));
    });
    p.call([&](void* t, size_t& b) {
      return cub::DeviceSelect::Flagged(t, b, x, is_far, kept, count, n);
    });
    fetch(fetched, count, 1);
    p.result_length = *fetched;
  };
}

inline Run fixed_effects(Problem& p) {
  const int n = p[0].size(), firms = p[1].levels, *firm = p[1].integers();
  double *y = p[0].doubles(), *within = p.result(n), *means = p.allocate(firms);
  int* sizes = p.allocate<int>(firms);
  return [=, &p] {
    sum_groups(n, firm, firms, [=] __device__(int i) { return y[i]; }, means);
    count_codes(p, firm, n, firms, sizes);
    each(firms, [=] __device__(int k) { means[k] /= sizes[k]; });
    each(n, [=] __device__(int i) { within[i] = y[i] - means[firm[i] - 1]; });
  };
}

// Sorts by value, and then stably by the few bits of the group.
inline Run group_medians(Problem& p) {
  const int n = p[0].size(), groups = p[1].levels, *group = p[1].integers();
  const int bits = std::ilogb(groups) + 1;
  double *x = p[0].doubles(), *by_value = p.allocate(n), *by_group = p.allocate(n);
  double* medians = p.result(groups);
  int *codes = p.allocate<int>(n), *sorted_codes = p.allocate<int>(n);
  return [=, &p] {
    p.call([&](void* t, size_t& b) {
      return cub::DeviceRadixSort::SortPairs(t, b, x, by_value, group, codes, n);
    });
    p.call([&](void* t, size_t& b) {
      return cub::DeviceRadixSort::SortPairs(t, b, codes, sorted_codes, by_value, by_group, n, 0,
                                             bits);
    });
    each(groups, [=] __device__(int k) {
      const int first = cub::LowerBound(sorted_codes, n, k + 1);
      const int end = cub::UpperBound(sorted_codes, n, k + 1);
      medians[k] = quantile(by_group + first, end - first, 0.5);
    });
  };
}

inline Run cox_likelihood(Problem& p) {
  const int n = p[0].size(), *event = p[1].integers();
  double *time = p[0].doubles(), *risk = p[2].doubles(), *terms = p.allocate(n);
  double *at_risk = p.allocate(n), *total = p.allocate(1), *result = p.result_on_host(1);
  int *positions = p.allocate<int>(n), *latest = p.allocate<int>(n);
  return [=, &p] {
    each(n, [=] __device__(int i) { positions[i] = i; });
    p.call([&](void* t, size_t& b) {
      return cub::DeviceRadixSort::SortPairsDescending(t, b, time, terms, positions, latest, n);
    });
    each(n, [=] __device__(int i) { terms[i] = exp(risk[latest[i]]); });
    running_sum(p, terms, n, at_risk);
    each(n, [=] __device__(int i) {
      terms[i] = event[latest[i]] * (risk[latest[i]] - log(at_risk[i]));
    });
    sum(p, terms, n, total);
    fetch(result, total, 1);
  };
}

inline Run class_probabilities(Problem& p) {
  const int rows = p[0].rows, columns = p[0].columns, n = p[0].size();
  double *scores = p[0].doubles(), *odds = p.result(n), *by_row = p.allocate(rows);
  return [=, &p] {
    each(rows, [=] __device__(int i) {
      double best = scores[i];
      for (int j = 1; j < columns; ++j) best = fmax(best, scores[i + j * rows]);
      by_row[i] = best;
    });
    each(n, [=] __device__(int i) { odds[i] = exp(scores[i] - by_row[i % rows]); });
    sum_rows(p, rows, columns, Elements{odds, 1, rows}, by_row);
    each(n, [=] __device__(int i) { odds[i] /= by_row[i % rows]; });
  };
}

// A call for each point would be all latency, so the terms of all points are made at once.
inline Run density_estimate(Problem& p) {
  const int n = p[0].size(), points = p[1].size();
  const double h = p[2].number();
  double *x = p[0].doubles(), *at = p[1].doubles(), *terms = p.allocate(n * points);
  double* density = p.result(points);
  return [=, &p] {
    each(n * points,
         [=] __device__(int i) { terms[i] = normal_density((at[i / n] - x[i % n]) / h); });
    sum_columns(p, n, points, Elements{terms, 1, n}, density);
    each(points, [=] __device__(int k) { density[k] = density[k] / n / h; });
  };
}

inline Run option_price(Problem& p) {
  const int draws = p[0].number();
  const double spot = p[1].number(), strike = p[2].number(), rate = p[3].number();
  const double sigma = p[4].number(), drift = rate - sigma * sigma / 2, discount = std::exp(-rate);
  double *payoff = p.allocate(draws), *squares = p.allocate(draws), *sums = p.allocate(2);
  double* result = p.result_on_host(2);
  return [=, &p] {
    draw_normals(draws, 1, payoff);
    each(draws, [=] __device__(int i) {
      payoff[i] = discount * fmax(spot * exp(drift + sigma * payoff[i]) - strike, 0.0);
    });
    moments(p, payoff, draws, squares, sums);
    fetch(result, sums, 2);
    result[0] /= draws;
    result[1] = std::sqrt(result[1] / (draws - 1) / draws);
  };
}
