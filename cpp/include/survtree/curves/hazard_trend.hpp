// A trend of the hazard: its fit to binned follow-up, and its course beyond the last time.
// Time is in units of the last follow-up, so the data end at x = 1.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "survtree/core/span.hpp"
#include "survtree/curves/pareto.hpp"

namespace survtree {

// The log hazard is level + slope * basis(x) + offset(x). Each basis is 0 at x = 1 and rises there
// at rate 1, and the offset is flat there, so level and slope mean the same in every form.
enum class Trend { kSettling, kWeibull, kPareto, kHump, kGompertz, kAccelerating };

inline double trend_basis(Trend trend, double x) {
  switch (trend) {
    case Trend::kSettling:
    case Trend::kHump:
      return std::log(1.3 * x / (x + 0.3)) * 1.3 / 0.3;
    case Trend::kWeibull:
      return std::log(x);
    case Trend::kPareto:
      return 1.5 * std::log((x + 0.5) / 1.5);
    case Trend::kGompertz:
      return x - 1;
    case Trend::kAccelerating:
      return (x * x - 1) / 2;
  }
  return 0;
}

inline double trend_basis_slope(Trend trend, double x) {
  switch (trend) {
    case Trend::kSettling:
    case Trend::kHump:
      return 1.3 / (x * (x + 0.3));
    case Trend::kWeibull:
      return 1 / x;
    case Trend::kPareto:
      return 1.5 / (x + 0.5);
    case Trend::kGompertz:
      return 1;
    case Trend::kAccelerating:
      return x;
  }
  return 0;
}

// The hump rises at first and ends up falling as 1 / x, like a lognormal or log-logistic hazard.
inline double trend_offset(Trend trend, double x) {
  return trend == Trend::kHump ? trend_basis(trend, x) / 1.3 - std::log((x + 0.3) / 1.3) : 0;
}

struct Hazard {
  Trend trend;
  double level, slope;

  double log_at(double x) const {
    return level + slope * trend_basis(trend, x) + trend_offset(trend, x);
  }
  double log_slope_at(double x) const {
    const double of_offset = trend == Trend::kHump ? (1 - x) / (x * (x + 0.3)) : 0;
    return slope * trend_basis_slope(trend, x) + of_offset;
  }
};

struct TrendBin {
  double events, exposure, basis, offset;
};

struct NormalPrior {
  double mean, deviation;

  double precision() const { return 1 / (deviation * deviation); }
};

struct TrendFit {
  double level, slope;
  double log_likelihood;
  double log_evidence;  // With the slope integrated over its prior (Laplace).
  double information;   // On the slope, from the data and the prior.
  double mean_basis;    // The level falls by this much for each unit that the slope gains.
};

// Poisson regression with the level profiled out. The score falls with the slope, so a bracket
// keeps Newton's method safe.
inline TrendFit fit_trend(Span<const TrendBin> bins, NormalPrior prior) {
  double events = 0, basis_sum = 0, offset_sum = 0;
  for (const TrendBin& bin : bins) {
    events += bin.events;
    basis_sum += bin.events * bin.basis;
    offset_sum += bin.events * bin.offset;
  }
  double slope = prior.mean, low = -HUGE_VAL, high = HUGE_VAL;
  for (int round = 0;; ++round) {
    double peak = -HUGE_VAL, total = 0, first = 0, second = 0;
    for (const TrendBin& bin : bins) peak = std::max(peak, slope * bin.basis + bin.offset);
    for (const TrendBin& bin : bins) {
      const double weight = bin.exposure * std::exp(slope * bin.basis + bin.offset - peak);
      total += weight;
      first += weight * bin.basis;
      second += weight * bin.basis * bin.basis;
    }
    const double mean = first / total, away = slope - prior.mean;
    const double score = basis_sum - events * mean - prior.precision() * away;
    const double information =
        events * std::max(second / total - mean * mean, 0.0) + prior.precision();
    if (score * score < 1e-12 * information || round == 100) {
      const double level = std::log(events / total) - peak;
      const double fit = events * (level - 1) + slope * basis_sum + offset_sum;
      const double cost =
          prior.precision() * away * away + std::log(information / prior.precision());
      return {level, slope, fit, fit - cost / 2, information, mean};
    }
    (score > 0 ? low : high) = slope;
    slope += score / information;
    if (!(slope > low && slope < high)) slope = (low + high) / 2;
  }
}

// The hazard after x = 1, as a chain of Pareto pieces whose shape is held to `max_shape`: that
// stops a falling trend from giving an infinite mean.
class Continuation {
 public:
  Continuation(const Hazard& hazard, double max_shape) {
    pieces_.reserve(kPieces);
    double x = 1, scale = std::exp(-hazard.level), before = 0;
    for (int piece = 1; piece <= kPieces; ++piece) {
      const double after = kDepth * piece * piece / (kPieces * kPieces), depth = after - before;
      // The shape is the growth of 1 / hazard, and is wanted at the middle of the piece.
      const double early = -hazard.log_slope_at(x + scale * depth / 2) * scale;
      const double shape =
          std::min(early / (1 - std::min(early, max_shape) * depth / 2), max_shape);
      pieces_.push_back({x, before, {scale, shape}});
      mean_ += std::exp(-before) * scale * growth(shape - 1, depth);
      const double length = scale * growth(shape, depth);
      x += length;
      scale = std::max(scale + shape * length, std::numeric_limits<double>::min());
      before = after;
    }
    mean_ += std::exp(-before) * scale / (1 - pieces_.back().law.shape);
  }

  double mean() const { return mean_; }
  double cumulative_hazard(double x) const {
    const Piece* piece = &pieces_.back();
    while (piece > pieces_.data() && piece->from > x) --piece;
    return piece->hazard_before + piece->law.cumulative_hazard(x - piece->from);
  }

 private:
  static constexpr int kPieces = 16;
  static constexpr double kDepth = 9;  // Of cumulative hazard; the last piece goes on from there.
  struct Piece {
    double from, hazard_before;
    Pareto law;
  };
  static double growth(double rate, double span) {
    return rate == 0 ? span : std::expm1(rate * span) / rate;
  }

  std::vector<Piece> pieces_;
  double mean_ = 0;
};

}  // namespace survtree
