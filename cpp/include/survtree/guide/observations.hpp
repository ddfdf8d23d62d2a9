// The data of a GUIDE tree. Constant leaves, linear leaves and mean curves are all least squares,
// and differ only in the terms of an observation.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "survtree/core/parallel.hpp"
#include "survtree/core/span.hpp"
#include "survtree/stats/banded.hpp"

namespace survtree::guide {

enum class Model { kConstant, kLinear, kCurve };

// At any time, this many consecutive cubic B-splines are above zero.
inline constexpr std::size_t kCurveBand = 4;

struct Observations {
  Model model;
  std::size_t n_responses, n_terms, n_intervals;
  bool complete;               // No response is missing, so all share one Gram matrix.
  Span<const double> y;        // Rows by responses. NaN is missing.
  Span<const double> terms;    // Rows by band. Empty for a constant.
  Span<const double> weights;  // By unit, and positive. Empty for ones.

  // Only for curves, whose unit is a subject. Elsewhere it is a row.
  Span<const std::uint32_t> first_row;   // By unit, and one more.
  Span<const std::uint32_t> first_term;  // By row.
  Span<const std::uint32_t> interval;    // By row.
  Span<const double> penalty;            // Banded, on the coefficients.

  Execution execution = {};  // One pass over a node can take many seconds, so it polls.

  std::size_t n_grams() const { return complete ? 1 : n_responses; }
  double weight(std::size_t unit) const { return weight_at(weights, unit); }
};

// The observations of one model, whose loops the compiler can then unroll.
//
// Sums over units are one flat array: the Gram matrices, then each response's moments, which are
// the sums of term times value.
template <Model kModel>
struct Design {
  static constexpr bool kIsConstant = kModel == Model::kConstant;
  static constexpr bool kIsCurve = kModel == Model::kCurve;
  const Observations& data;

  std::size_t size() const { return kIsConstant ? 1 : data.n_terms; }
  std::size_t band() const { return kIsCurve ? kCurveBand : size(); }
  Banded banded() const { return {size(), band()}; }
  std::size_t moments_begin() const { return data.n_grams() * banded().n_stored(); }
  std::size_t n_sums() const { return moments_begin() + data.n_responses * size(); }

  std::size_t first_row(std::size_t unit) const { return kIsCurve ? data.first_row[unit] : unit; }
  std::size_t n_rows(std::size_t unit) const { return first_row(unit + 1) - first_row(unit); }
  std::size_t first_term(std::size_t row) const { return kIsCurve ? data.first_term[row] : 0; }
  std::size_t interval(std::size_t row) const { return kIsCurve ? data.interval[row] : 0; }
  const double* y(std::size_t unit) const { return &data.y[first_row(unit) * data.n_responses]; }
  double term(std::size_t row, std::size_t k) const {
    return kIsConstant ? 1 : data.terms[row * band() + k];
  }

  // Writes y minus the fit for the unit's rows. `coefficients` are responses by terms.
  void residuals(std::size_t unit, const double* coefficients, double* out) const {
    const double* observed = y(unit);
    for (std::size_t row = first_row(unit); row < first_row(unit + 1); ++row) {
      for (std::size_t response = 0; response < data.n_responses; ++response) {
        const double* own = coefficients + response * size() + first_term(row);
        double fit = 0;
        for (std::size_t k = 0; k < band(); ++k) fit += own[k] * term(row, k);
        *out++ = *observed++ - fit;
      }
    }
  }

  // `values` are the unit's rows by responses: y, or residuals.
  void add(std::size_t unit, const double* values, double* sums) const {
    if (!kIsConstant && (band() >= 32 || unit % 1024 == 0)) data.execution.poll();
    add_grams(unit, values, sums);
    add_moments(unit, values, sums + moments_begin());
  }

  void add_moments(std::size_t unit, const double* values, double* moments) const {
    const double weight = data.weight(unit);
    for (std::size_t row = first_row(unit); row < first_row(unit + 1); ++row) {
      for (std::size_t response = 0; response < data.n_responses; ++response, ++values) {
        const double value = std::isnan(*values) ? 0 : weight * *values;
        double* own = moments + response * size() + first_term(row);
        for (std::size_t k = 0; k < band(); ++k) own[k] += value * term(row, k);
      }
    }
  }

 private:
  void add_grams(std::size_t unit, const double* values, double* grams) const {
    const double weight = data.weight(unit);
    for (std::size_t row = first_row(unit); row < first_row(unit + 1); ++row) {
      for (std::size_t response = 0; response < data.n_grams(); ++response) {
        if (std::isnan(values[response])) continue;
        double* gram = grams + (response * size() + first_term(row)) * band();
        for (std::size_t i = 0; i < band(); ++i, gram += band()) {
          const double weighted = weight * term(row, i);
          for (std::size_t k = i; k < band(); ++k) gram[k - i] += weighted * term(row, k);
        }
      }
      values += data.n_responses;
    }
  }
};

template <class Body>
auto with_design(const Observations& data, Body&& body) {
  if (data.model == Model::kConstant) return body(Design<Model::kConstant>{data});
  if (data.model == Model::kLinear) return body(Design<Model::kLinear>{data});
  return body(Design<Model::kCurve>{data});
}

}  // namespace survtree::guide
