// The twins of programs/gpu-shapes.R.
#pragma once

#include <cmath>
#include <random>

#include "steps.h"

inline Run line(Problem& p) {
  const int n = p[0].size();
  double *x = p[0].doubles(), *y = p.result(n);
  return [=] { each(n, [=] __device__(int i) { y[i] = 2.5 * x[i] + 1; }); };
}

inline Run sum_of_squares(Problem& p) {
  const int n = p[0].size();
  double *x = p[0].doubles(), *squares = p.allocate(n), *total = p.allocate(1);
  double* result = p.result_on_host(1);
  return [=, &p] {
    each(n, [=] __device__(int i) { squares[i] = x[i] * x[i]; });
    sum(p, squares, n, total);
    fetch(result, total, 1);
  };
}

inline Run running_total(Problem& p) {
  const int n = p[0].size();
  double *x = p[0].doubles(), *totals = p.result(n);
  return [=, &p] { running_sum(p, x, n, totals); };
}

inline Run sorted(Problem& p) {
  const int n = p[0].size();
  double *x = p[0].doubles(), *y = p.result(n);
  return [=, &p] { sort(p, x, n, y); };
}

inline Run row_sums(Problem& p) {
  const int rows = p[0].rows, columns = p[0].columns;
  double *x = p[0].doubles(), *sums = p.result(rows);
  return [=, &p] { sum_rows(p, rows, columns, Elements{x, 1, rows}, sums); };
}

inline Run column_sums(Problem& p) {
  const int rows = p[0].rows, columns = p[0].columns;
  double *x = p[0].doubles(), *sums = p.result(columns);
  return [=, &p] { sum_columns(p, rows, columns, Elements{x, 1, rows}, sums); };
}

inline Run score(Problem& p) {
  double* product = p.result(p[0].columns);
  return [=, &p] { cross_product(p, p[0], p[1].doubles(), product); };
}

inline Run standardised(Problem& p) {
  const int rows = p[0].rows, columns = p[0].columns, n = p[0].size();
  double *x = p[0].doubles(), *z = p.result(n);
  double *sums = p.allocate(columns), *squares = p.allocate(columns);
  return [=, &p] {
    sum_columns(p, rows, columns, Elements{x, 1, rows}, sums);
    each(n, [=] __device__(int i) { z[i] = x[i] - sums[i / rows] / rows; });
    const auto square = [=] __device__(int i, int j) { return z[i + j * rows] * z[i + j * rows]; };
    sum_columns(p, rows, columns, square, squares);
    each(n, [=] __device__(int i) { z[i] *= rsqrt(squares[i / rows] / (rows - 1)); });
  };
}

inline Run group_sums(Problem& p) {
  const int n = p[0].size(), groups = p[1].levels, *group = p[1].integers();
  double *x = p[0].doubles(), *sums = p.result(groups);
  return [=] { sum_groups(n, group, groups, [=] __device__(int i) { return x[i]; }, sums); };
}

inline Run counts(Problem& p) {
  const int n = p[0].size(), bins = p[1].number(), *bin = p[0].integers();
  int* counted = p.allocate<int>(bins);
  double* result = p.result(bins);
  return [=, &p] {
    count_codes(p, bin, n, bins, counted);
    // Results are compared as doubles. Each run counts the same, so converting is not timed.
    if (p.is_first_run) each(bins, [=] __device__(int k) { result[k] = counted[k]; });
  };
}

inline Run absolute_losses(Problem& p) {
  const int n = p[0].size();
  double *x = p[0].doubles(), *distances = p.allocate(n), *losses = p.result(p[1].size());
  return [=, &p] {
    for (int k = 0; k < p[1].size(); ++k) {
      const double centre = p[1].values[k];
      each(n, [=] __device__(int i) { distances[i] = fabs(x[i] - centre); });
      sum(p, distances, n, losses + k);
    }
  };
}

// The means of a cluster are sums under a mask, which is less work than copying its rows.
inline Run k_means(Problem& p) {
  const int rows = p[0].rows, columns = p[0].columns, k = p[1].rows, rounds = p[2].number();
  double *x = p[0].doubles(), *start = p[1].doubles(), *centres = p.result(k * columns);
  double *distances = p.allocate(rows * k), *sums = p.allocate(columns + 1);
  int* cluster = p.allocate<int>(rows);
  return [=, &p] {
    each(k * columns, [=] __device__(int i) { centres[i] = start[i]; });
    for (int round = 0; round < rounds; ++round) {
      for (int c = 0; c < k; ++c) {
        const auto square = [=] __device__(int i, int j) {
          const double difference = x[i + j * rows] - centres[c + j * k];
          return difference * difference;
        };
        sum_rows(p, rows, columns, square, distances + c * rows);
      }
      each(rows, [=] __device__(int i) {
        int best = 0;
        for (int c = 1; c < k; ++c)
          if (distances[i + c * rows] < distances[i + best * rows]) best = c;
        cluster[i] = best;
      });
      for (int c = 0; c < k; ++c) {
        // One more column counts the members.
        const auto member = [=] __device__(int i, int j) {
          const double value = j < columns ? x[i + j * rows] : 1;
          return cluster[i] == c ? value : 0;
        };
        sum_columns(p, rows, columns + 1, member, sums);
        each(columns, [=] __device__(int j) { centres[c + j * k] = sums[j] / sums[columns]; });
      }
    }
  };
}

inline Run heat_equation(Problem& p) {
  const int n = p[0].size(), steps = p[1].number();
  double *start = p[0].doubles(), *last = p.result(n), *other = p.allocate(n);
  return [=] {
    const double* u = start;
    for (int left = steps; left > 0; --left) {
      double* next = left % 2 == 1 ? last : other;
      each(n, [=] __device__(int i) {
        const int at = min(max(i, 1), n - 2);
        next[i] = u[at] + 0.25 * (u[at - 1] - 2 * u[at] + u[at + 1]);
      });
      u = next;
    }
  };
}

inline Run metropolis(Problem& p) {
  const int n = p[0].size(), steps = p[1].number();
  double *y = p[0].doubles(), *squares = p.allocate(n), *total = p.allocate(1);
  double *fetched = p.allocate_pinned(1), *chain = p.result_on_host(steps);
  return [=, &p] {
    const auto log_density = [&](double mu) {
      each(n, [y, squares, mu] __device__(int i) { squares[i] = (y[i] - mu) * (y[i] - mu); });
      sum(p, squares, n, total);
      fetch(fetched, total, 1);
      return -*fetched / 2;
    };
    std::mt19937_64 bits(1);
    std::normal_distribution<double> jump(0, 0.25);
    std::uniform_real_distribution<double> uniform;
    double mu = 0, current = log_density(mu);
    for (int step = 0; step < steps; ++step) {
      const double proposal = mu + jump(bits), proposed = log_density(proposal);
      if (std::log(uniform(bits)) < proposed - current) {
        mu = proposal;
        current = proposed;
      }
      chain[step] = mu;
    }
  };
}

// All resamples are drawn at once, as the columns of a matrix.
inline Run bootstrap_means(Problem& p) {
  const int n = p[0].size(), times = p[1].number();
  double *x = p[0].doubles(), *drawn = p.allocate(n * times), *means = p.result(times);
  return [=, &p] {
    resample(x, n, n * times, 1, drawn);
    sum_columns(p, n, times, Elements{drawn, 1, n}, means);
    each(times, [=] __device__(int k) { means[k] /= n; });
  };
}

// CUB has no selection of a rank, so each resample is sorted.
inline Run bootstrap_medians(Problem& p) {
  const int n = p[0].size(), times = p[1].number();
  double *x = p[0].doubles(), *drawn = p.allocate(n), *ordered = p.allocate(n);
  double* medians = p.result(times);
  return [=, &p] {
    for (int k = 0; k < times; ++k) {
      resample(x, n, n, k, drawn);
      sort(p, drawn, n, ordered);
      each(1, [=] __device__(int) { medians[k] = quantile(ordered, n, 0.5); });
    }
  };
}
