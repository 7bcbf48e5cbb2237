// The work for one element of each kernel's result, shared by the C++ and the CUDA twins.
#pragma once

#include <cfloat>
#include <cmath>

#ifdef __CUDACC__
#define ELEMENT __device__ __forceinline__
#else
#define ELEMENT inline
#endif

ELEMENT double normal_cdf(double x) { return 0.5 * std::erfc(-x * M_SQRT1_2); }

ELEMENT double call_price(double spot, double strike, double years, double rate, double sigma) {
  const double spread = sigma * std::sqrt(years);
  const double d1 = (std::log(spot / strike) + (rate + sigma * sigma / 2) * years) / spread;
  return spot * normal_cdf(d1) - strike * std::exp(-rate * years) * normal_cdf(d1 - spread);
}

ELEMENT int escape_time(double re, double im, int limit) {
  double x = 0, y = 0;
  int n = 0;
  for (; n < limit && x * x + y * y <= 4; ++n) {
    const double next_x = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next_x;
  }
  return n;
}

ELEMENT void accelerate(int i, int n, const double* x, const double* y, const double* z,
                        const double* mass, double* acceleration) {
  double ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; ++j) {
    const double dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
    const double r2 = dx * dx + dy * dy + dz * dz + 0.01;
    const double pull = mass[j] / (r2 * std::sqrt(r2));
    ax += pull * dx;
    ay += pull * dy;
    az += pull * dz;
  }
  acceleration[i] = ax;
  acceleration[i + n] = ay;
  acceleration[i + 2 * n] = az;
}

ELEMENT double density_at(double at, const double* x, int n, double bandwidth) {
  double total = 0;
  for (int j = 0; j < n; ++j) {
    const double z = (at - x[j]) / bandwidth;
    total += std::exp(-0.5 * z * z);
  }
  return total / (n * bandwidth * std::sqrt(2 * M_PI));
}

ELEMENT double garch_likelihood(double alpha, double beta, const double* returns, int n) {
  double variance = 1, total = 0;
  for (int t = 0; t + 1 < n; ++t) {
    variance = 0.05 + alpha * (returns[t] * returns[t]) + beta * variance;
    total += std::log(variance) + returns[t + 1] * returns[t + 1] / variance;
  }
  return -total / 2;
}

// `row` points at a row's first element, in a column-major matrix of `rows` rows.
ELEMENT int nearest_centre(const double* row, int rows, int columns, const double* centres,
                           int count) {
  double least = DBL_MAX;
  int best = 0;
  for (int k = 0; k < count; ++k) {
    double distance = 0;
    for (int j = 0; j < columns; ++j) {
      const double gap = row[j * rows] - centres[k + j * count];
      distance += gap * gap;
    }
    if (distance < least) {
      least = distance;
      best = k + 1;
    }
  }
  return best;
}

ELEMENT double five_point_mean(const double* cell, int rows) {
  return 0.2 * (cell[0] + cell[-1] + cell[1] + cell[-rows] + cell[rows]);
}

ELEMENT double row_product(int i, const int* start, const int* column, const double* value,
                           const double* x) {
  double total = 0;
  for (int k = start[i]; k < start[i + 1]; ++k) total += value[k] * x[column[k] - 1];
  return total;
}

ELEMENT double deepest_fall(const double* prices, int days) {
  double peak = prices[0], deepest = 0;
  for (int day = 1; day < days; ++day) {
    if (prices[day] > peak) peak = prices[day];
    const double fall = 1 - prices[day] / peak;
    if (fall > deepest) deepest = fall;
  }
  return deepest;
}

// `a` and `b` point at the first elements of two rows.
ELEMENT double row_dissimilarity(const double* a, const double* b, int rows, int columns) {
  double apart = 0, total = 0;
  for (int j = 0; j < columns; ++j) {
    apart += std::fabs(a[j * rows] - b[j * rows]);
    total = total + a[j * rows] + b[j * rows];
  }
  return total > 0 ? apart / total : 0;
}

ELEMENT double growth_on(int day, const int* cases, const double* weights, int lags) {
  double pressure = 0;
  for (int k = 0, end = day < lags ? day : lags; k < end; ++k)
    pressure += cases[day - 1 - k] * weights[k];
  return (cases[day] + 1) / (pressure + 1);
}

ELEMENT double covariance_at(int lag, const double* x, int n) {
  double total = 0;
  for (int t = 0; t < n - lag; ++t) total += x[t] * x[t + lag];
  return total / n;
}
