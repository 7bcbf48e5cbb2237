// The programs from several fields, in C++ with OpenMP.
#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "elements.h"
#include "r_arrays.h"

namespace {

double square(double x) { return x * x; }

double great_circle(double lat1, double lon1, double lat2, double lon2) {
  constexpr double kRadians = M_PI / 180;
  const double a = square(std::sin((lat2 - lat1) * kRadians / 2)) +
                   std::cos(lat1 * kRadians) * std::cos(lat2 * kRadians) *
                       square(std::sin((lon2 - lon1) * kRadians / 2));
  return 2 * 6371 * std::asin(std::sqrt(a));
}

// std::lgamma writes to a global, which the threads would fight over.
double log_factorial(int n) {
  int sign = 0;
  return lgamma_r(n + 1, &sign);
}

}  // namespace

extern "C" {

SEXP twin_american_put(SEXP r_strike, SEXP r_sigma, SEXP r_steps, SEXP price) {
  const Doubles strike(r_strike), sigma(r_sigma);
  const int steps = Rf_asInteger(r_steps);
  return fill(price, [=, value = std::vector<double>(steps + 1)](int i) mutable {
    const double up = std::exp(sigma[i] * std::sqrt(1.0 / steps)), growth = std::exp(0.03 / steps);
    const double p = (growth - 1 / up) / (up - 1 / up), limit = strike[i];
    for (int j = 0; j <= steps; ++j)
      value[j] = std::max(limit - 100 * std::pow(up, 2 * j - steps), 0.0);
    for (int step = steps - 1; step >= 0; --step) {
      double spot = 100 * std::pow(up, -step);
      for (int j = 0; j <= step; ++j) {
        value[j] = std::max((p * value[j + 1] + (1 - p) * value[j]) / growth, limit - spot);
        spot = spot * up * up;
      }
    }
    return value[0];
  });
}

SEXP twin_bond_yield(SEXP r_price, SEXP r_coupon, SEXP r_years, SEXP yield) {
  const Doubles price(r_price), coupon(r_coupon), years(r_years);
  return fill(yield, [=](int i) {
    const int last = static_cast<int>(years[i]);
    for (double y = 0.05;;) {
      double value = 0, slope = 0;
      for (int t = 1; t <= last; ++t) {
        const double present = (coupon[i] + (t == last ? 100 : 0)) / std::pow(1 + y, t);
        value += present;
        slope -= t * present / (1 + y);
      }
      const double change = (value - price[i]) / slope;
      y -= change;
      if (std::abs(change) < 1e-10) return y;
    }
  });
}

SEXP twin_drawdown(SEXP r_prices, SEXP worst) {
  const Doubles prices(r_prices);
  return fill(worst, [=](int asset) { return deepest_fall(&prices(0, asset), prices.rows); });
}

SEXP twin_predator_prey(SEXP r_capacity, SEXP r_attack, SEXP prey) {
  const Doubles capacity(r_capacity), attack(r_attack);
  return fill(prey, [=](int i) {
    const auto rates = [&](double x, double y) {
      const double eaten = attack[i] * x * y / (1 + x);
      return std::pair(x * (1 - x / capacity[i]) - eaten, 0.5 * eaten - 0.3 * y);
    };
    constexpr double h = 0.05;
    double x = 1, y = 0.5;
    for (int step = 0; step < 500; ++step) {
      const auto [x1, y1] = rates(x, y);
      const auto [x2, y2] = rates(x + h / 2 * x1, y + h / 2 * y1);
      const auto [x3, y3] = rates(x + h / 2 * x2, y + h / 2 * y2);
      const auto [x4, y4] = rates(x + h * x3, y + h * y3);
      x += h / 6 * (x1 + 2 * x2 + 2 * x3 + x4);
      y += h / 6 * (y1 + 2 * y2 + 2 * y3 + y4);
    }
    return x;
  });
}

SEXP twin_abundance(SEXP r_counts, SEXP r_lambda, SEXP r_detection, SEXP loglik) {
  const Integers counts(r_counts);
  const Doubles lambda(r_lambda);
  const double seen = std::log(Rf_asReal(r_detection)),
               missed = std::log1p(-Rf_asReal(r_detection));
  return fill(loglik, [=](int site) {
    double total = 0;
    for (int n = 0; n <= 60; ++n) {
      double term = std::exp(n * std::log(lambda[site]) - lambda[site] - log_factorial(n));
      for (int visit = 0; visit < counts.columns; ++visit) {
        const int k = counts(site, visit);
        term *= k > n ? 0
                      : std::exp(log_factorial(n) - log_factorial(k) - log_factorial(n - k) +
                                 k * seen + (n - k) * missed);
      }
      total += term;
    }
    return std::log(total);
  });
}

SEXP twin_bray_curtis(SEXP r_abundance, SEXP dissimilarity) {
  return fill_cells(dissimilarity, [x = Doubles(r_abundance)](int a, int b) {
    return row_dissimilarity(&x[a], &x[b], x.rows, x.columns);
  });
}

SEXP twin_seasonal_epidemic(SEXP r_r0, SEXP r_phase, SEXP peak) {
  const Doubles r0(r_r0), phase(r_phase);
  return fill(peak, [=](int k) {
    double s = 0.999, e = 0, i = 0.001, highest = i;
    for (int step = 0; step <= 730; ++step) {
      const double beta =
          r0[k] / 5 * (1 + 0.3 * std::cos(2 * M_PI * (0.5 * step - phase[k]) / 365));
      const double exposed = 0.5 * beta * s * i, onset = 0.5 * e / 3;
      s -= exposed;
      e += exposed - onset;
      i += onset - 0.5 * i / 5;
      highest = std::max(highest, i);
    }
    return highest;
  });
}

SEXP twin_reproduction_number(SEXP r_cases, SEXP r_weights, SEXP estimate) {
  const Integers cases(r_cases);
  const Doubles weights(r_weights);
  return fill_cells(estimate, [=](int day, int region) {
    return day == 0 ? 0 : growth_on(day, &cases(0, region), weights.data, weights.size);
  });
}

SEXP twin_outbreak(SEXP r_population, SEXP r_r0, SEXP size) {
  const int population = Rf_asInteger(r_population);
  const double r0 = Rf_asReal(r_r0);
  return simulate(size, [=](Engine& engine) {
    int susceptible = population - 3;
    for (int infected = 3; infected > 0; susceptible -= infected) {
      const double risk = 1 - std::exp(-r0 * infected / population);
      infected = std::binomial_distribution<>(susceptible, risk)(engine);
    }
    return population - susceptible;
  });
}

SEXP twin_hardy_weinberg(SEXP r_genotypes, SEXP p_value) {
  return fill(p_value, [genotypes = Integers(r_genotypes), absent = NA_INTEGER](int snp) {
    std::array<int, 3> observed{};
    for (int person = 0; person < genotypes.columns; ++person) {
      if (genotypes(snp, person) != absent) ++observed[genotypes(snp, person)];
    }
    const double n = observed[0] + observed[1] + observed[2];
    const double q = (observed[1] + 2 * observed[2]) / (2 * n);
    const std::array expected = {n * square(1 - q), 2 * n * q * (1 - q), n * q * q};
    double statistic = 0;
    for (int k = 0; k < 3; ++k) statistic += square(observed[k] - expected[k]) / expected[k];
    return std::erfc(std::sqrt(statistic / 2));
  });
}

SEXP twin_kmer_hash(SEXP r_bases, SEXP r_k, SEXP r_modulus, SEXP hash) {
  const Integers bases(r_bases);
  const int k = Rf_asInteger(r_k), modulus = Rf_asInteger(r_modulus);
  return fill(hash, [=](int i) {
    int h = 0;
    for (int j = 0; j < k; ++j) h = (h * 4 + bases[i + j]) % modulus;
    return h;
  });
}

SEXP twin_edit_distance(SEXP r_reads, SEXP r_barcode, SEXP distance) {
  const Integers reads(r_reads), barcode(r_barcode);
  return fill(distance, [=, row = std::vector<int>(barcode.size + 1)](int read) mutable {
    const int m = barcode.size;
    for (int j = 0; j <= m; ++j) row[j] = j;
    for (int i = 0; i < reads.columns; ++i) {
      const int base = reads(read, i);
      int diagonal = row[0];
      row[0] = i + 1;
      for (int j = 0; j < m; ++j) {
        const int best =
            std::min({row[j] + 1, row[j + 1] + 1, diagonal + (base == barcode[j] ? 0 : 1)});
        diagonal = row[j + 1];
        row[j + 1] = best;
      }
    }
    return row[m];
  });
}

SEXP twin_nearest_station(SEXP r_lat, SEXP r_lon, SEXP r_station_lat, SEXP r_station_lon, SEXP km) {
  const Doubles lat(r_lat), lon(r_lon), station_lat(r_station_lat), station_lon(r_station_lon);
  return fill(km, [=](int i) {
    double best = DBL_MAX;
    for (int s = 0; s < station_lat.size; ++s)
      best = std::min(best, great_circle(lat[i], lon[i], station_lat[s], station_lon[s]));
    return best;
  });
}

SEXP twin_interpolation(SEXP r_x, SEXP r_y, SEXP r_z, SEXP r_power, SEXP surface) {
  const Doubles x(r_x), y(r_y), z(r_z);
  const double power = Rf_asReal(r_power);
  return fill_cells(surface, [=](int i, int j) {
    double weighted = 0, weights = 0;
    for (int k = 0; k < z.size; ++k) {
      const double w = 1 / std::pow(std::sqrt(square(i + 1 - x[k]) + square(j + 1 - y[k])), power);
      weighted += w * z[k];
      weights += w;
    }
    return weighted / weights;
  });
}

SEXP twin_point_in_polygon(SEXP r_x, SEXP r_y, SEXP r_corner_x, SEXP r_corner_y, SEXP result) {
  const Doubles x(r_x), y(r_y), corner_x(r_corner_x), corner_y(r_corner_y);
  return fill(result, [=](int i) {
    bool inside = false;
    for (int a = corner_x.size - 1, b = 0; b < corner_x.size; a = b++) {
      if ((corner_y[a] > y[i]) == (corner_y[b] > y[i])) continue;
      const double along = (y[i] - corner_y[a]) / (corner_y[b] - corner_y[a]);
      if (x[i] < corner_x[a] + along * (corner_x[b] - corner_x[a])) inside = !inside;
    }
    return inside ? 1 : 0;
  });
}

SEXP twin_bilateral_filter(SEXP r_image, SEXP r_radius, SEXP smooth) {
  const Doubles image(r_image);
  const int radius = Rf_asInteger(r_radius);
  return fill_cells(smooth, [=](int i, int j) {
    double total = 0, weights = 0;
    for (int dj = -radius; dj <= radius; ++dj) {
      for (int di = -radius; di <= radius; ++di) {
        const double pixel =
            image(std::clamp(i + di, 0, image.rows - 1), std::clamp(j + dj, 0, image.columns - 1));
        const double w = std::exp(-(di * di + dj * dj) / 8.0 - square(pixel - image(i, j)) / 0.02);
        total += w * pixel;
        weights += w;
      }
    }
    return total / weights;
  });
}

SEXP twin_game_of_life(SEXP r_board, SEXP following) {
  return fill_cells<Integers>(following, [board = Integers(r_board)](int i, int j) {
    const int n = board.rows, m = board.columns;
    int neighbours = -board(i, j);
    for (int dj = -1; dj <= 1; ++dj) {
      for (int di = -1; di <= 1; ++di) neighbours += board((i + di + n) % n, (j + dj + m) % m);
    }
    return neighbours == 3 || (neighbours == 2 && board(i, j) == 1) ? 1 : 0;
  });
}

SEXP twin_rolling_sd(SEXP r_x, SEXP r_width, SEXP result) {
  return fill(result, [x = Doubles(r_x), width = Rf_asInteger(r_width)](int t) {
    if (t + 1 < width) return 0.0;
    double total = 0, squares = 0;
    for (int k = t - width + 1; k <= t; ++k) total += x[k];
    const double centre = total / width;
    for (int k = t - width + 1; k <= t; ++k) squares += square(x[k] - centre);
    return std::sqrt(squares / (width - 1));
  });
}

SEXP twin_autocovariance(SEXP r_x, SEXP covariance) {
  const Doubles x(r_x);
  return fill(covariance, [=](int k) { return covariance_at(k + 1, x.data, x.size); });
}

SEXP twin_holt_winters(SEXP r_y, SEXP r_alpha, SEXP r_gamma, SEXP error) {
  const Doubles y(r_y), alpha(r_alpha), gamma(r_gamma);
  return fill(error, [=](int i) {
    std::array<double, 12> season{};
    double level = y[0], trend = 0, squares = 0;
    for (int t = 1; t < y.size; ++t) {
      const double miss = y[t] - (level + trend + season[t % 12]);
      squares += miss * miss;
      level = level + trend + alpha[i] * miss;
      trend += 0.05 * alpha[i] * miss;
      season[t % 12] += gamma[i] * (1 - alpha[i]) * miss;
    }
    return squares;
  });
}

}  // extern "C"
