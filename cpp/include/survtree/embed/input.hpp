// The plain arrays that survtree/split.hpp takes, and their checks. Nothing here owns memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "survtree/core/checks.hpp"
#include "survtree/core/predictors.hpp"
#include "survtree/core/span.hpp"
#include "survtree/split/sorted_column.hpp"
#include "survtree/stats/logrank.hpp"

namespace survtree {

// A row is at risk on (entry, time], or on [0, time] without entry. Only equal times are tied.
struct SurvivalResponse {
  Span<const double> time;
  Span<const std::uint8_t> event;  // 0 or 1.
  Span<const double> entry = {};
  Span<const double> weights = {};  // A row of weight zero takes no part.
  LogrankWeight test = {};          // The plain logrank test by default.
};

struct NumericResponse {
  Span<const double> values;
  Span<const double> weights = {};
};

// Numeric predictors. Strides count bytes, as in NumPy.
struct Matrix {
  const double* data = nullptr;
  std::size_t n_rows = 0, n_columns = 0;
  std::ptrdiff_t row_stride = 0, column_stride = 0;
};

inline Matrix row_major(const double* data, std::size_t n_rows, std::size_t n_columns) {
  return {data, n_rows, n_columns, std::ptrdiff_t(n_columns * sizeof *data), sizeof *data};
}

inline Matrix column_major(const double* data, std::size_t n_rows, std::size_t n_columns) {
  return {data, n_rows, n_columns, sizeof *data, std::ptrdiff_t(n_rows * sizeof *data)};
}

namespace embed {

inline void require_length(const char* name, std::size_t length, std::size_t n_rows) {
  if (length == n_rows) return;
  throw std::invalid_argument("x has " + std::to_string(n_rows) + " rows, but " + name + " has " +
                              std::to_string(length));
}

template <class Holds>
void require_rows(std::size_t n_rows, const char* message, Holds&& holds) {
  for (std::size_t row = 0; row < n_rows; ++row) {
    if (holds(row)) continue;
    throw std::invalid_argument(std::string(message) + " (row " + std::to_string(row) + ")");
  }
}

inline void check_non_negative(const char* name, Span<const double> values, std::size_t n_rows) {
  require_length(name, values.size(), n_rows);
  require_rows(n_rows, (std::string(name) + " must be finite and not negative").c_str(),
               [&](std::size_t row) { return values[row] >= 0 && std::isfinite(values[row]); });
}

inline double peak(Span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

// Beyond this, or its inverse, the square of a weighted squared error could leave float64.
inline constexpr double kLargestSize = 1e40;

inline void check_weights(Span<const double> weights, std::size_t n_rows, double least_peak) {
  if (weights.empty()) return;
  check_non_negative("weights", weights, n_rows);
  const double largest = peak(weights);
  require(least_peak < largest && largest < kLargestSize,
          "the weights are all zero, or far from 1: rescale them");
}

inline Predictors checked(const Matrix& matrix) {
  constexpr std::ptrdiff_t kItem = sizeof(double);
  const auto [data, n_rows, n_columns, row_stride, column_stride] = matrix;
  require(n_rows > 0 && n_columns > 0, "x must have rows and columns");
  require(n_rows <= kMaxUnits, "x may have at most 2^31 - 1 rows");
  require(row_stride % kItem == 0 && column_stride % kItem == 0,
          "the strides of x must be multiples of 8 bytes: copy it");
  const Predictors x{data, n_rows, n_columns, row_stride / kItem, column_stride / kItem, {}};
  require_rows(n_rows, "x must be finite or NaN", [&](std::size_t row) {
    bool is_infinite = false;
    for (std::size_t j = 0; j < x.n_columns; ++j) is_infinite |= std::isinf(x.at(row, j));
    return !is_infinite;
  });
  return x;
}

inline void check(const SurvivalResponse& y, std::size_t n_rows) {
  check_non_negative("time", y.time, n_rows);
  require_length("event", y.event.size(), n_rows);
  require_rows(n_rows, "event must be 0 or 1", [&](std::size_t row) { return y.event[row] <= 1; });
  if (!y.entry.empty()) {
    check_non_negative("entry", y.entry, n_rows);
    require_rows(n_rows, "entry must be before time",
                 [&](std::size_t row) { return y.entry[row] < y.time[row]; });
  }
  // Statistics shrink with the weights, and would be taken for rounding.
  check_weights(y.weights, n_rows, 1e-10);
  for (const double power : {y.test.at_risk_power, y.test.rho, y.test.gamma}) {
    require(power >= 0 && std::isfinite(power), "a test's powers must be finite and not negative");
  }
}

inline void check(const NumericResponse& y, std::size_t n_rows) {
  require_length("y", y.values.size(), n_rows);
  require_rows(n_rows, "y must be finite",
               [&](std::size_t row) { return std::isfinite(y.values[row]); });
  const double largest = peak(y.values);
  require(largest == 0 || (1 / kLargestSize < largest && largest < kLargestSize),
          "y cannot be squared safely: rescale it");
  check_weights(y.weights, n_rows, 1 / kLargestSize);
}

}  // namespace embed
}  // namespace survtree
