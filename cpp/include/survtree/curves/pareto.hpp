// The generalized Pareto distribution, fitted with censoring and entry times.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "survtree/curves/follow_up.hpp"

namespace survtree {

// Of the time beyond a threshold: S(x) = (1 + shape x / scale)^(-1 / shape).
struct Pareto {
  double scale, shape;

  double cumulative_hazard(double excess) const {
    if (shape == 0) return excess / scale;
    return std::log1p(std::max(shape * excess / scale, -1.0)) / shape;
  }
  double mean_beyond(double excess) const {
    return std::max(scale + shape * excess, 0.0) / (1 - shape);
  }
};

struct ParetoFit {
  Pareto law;
  double log_likelihood, events;
};

namespace detail {

// For a fixed ratio of shape to scale, the best shape has a closed form (Grimshaw 1993), which
// leaves a search in one dimension. Its variable is log(1 + ratio), in units where the longest
// excess is 1: every value keeps all the data inside the support, in any unit of time.
class ParetoProfile {
 public:
  ParetoProfile(const FollowUp& sample, double threshold, double max_shape)
      : unit_(sample.end() - threshold), max_shape_(max_shape) {
    const std::size_t first = sample.first_after(threshold);
    points_.reserve(sample.size() - first);
    for (std::size_t step = first; step < sample.size(); ++step) {
      const double next = step + 1 < sample.size() ? sample.at_risk[step + 1] : 0;
      const double excess = (sample.time[step] - threshold) / unit_;
      points_.push_back({excess, sample.events[step], sample.at_risk[step] - next});
      events_ += sample.events[step];
    }
  }

  std::size_t size() const { return points_.size(); }
  double events() const { return events_; }

  ParetoFit at(double position) const {
    const double ratio = std::expm1(position);
    double of_events = 0, exposure = 0;
    for (const Point& point : points_) {
      const double term = ratio == 0 ? point.excess : std::log1p(ratio * point.excess);
      of_events += point.events * term;
      exposure += point.net_exits * term;
    }
    Pareto law{exposure / events_, 0};
    if (ratio == 0) {
      of_events = 0;
    } else {
      law.shape = std::clamp(exposure / events_, kMinShape, max_shape_);
      law.scale = law.shape / ratio;
      exposure /= ratio;
    }
    const double value = -events_ * std::log(law.scale * unit_) - of_events - exposure / law.scale;
    const bool valid = law.scale > 0 && std::isfinite(value);
    return {{law.scale * unit_, law.shape}, valid ? value : kImpossible, events_};
  }

 private:
  // Below -1 the likelihood has no maximum.
  static constexpr double kMinShape = -1 + 1e-12;
  static constexpr double kImpossible = std::numeric_limits<double>::lowest();
  struct Point {
    double excess, events, net_exits;  // Entries count as negative exits.
  };
  std::vector<Point> points_;
  double unit_, max_shape_, events_ = 0;
};

struct Probe {
  double position;
  ParetoFit fit;

  double value() const { return fit.log_likelihood; }
};

// Narrows a bracket of a peak by parabolas through the three best points. It falls back on the
// golden section whenever their steps stop shrinking.
inline Probe climb(const ParetoProfile& profile, Probe left, Probe best, Probe right) {
  constexpr double kTolerance = 1e-7, kGolden = 0.381966;
  double low = left.position, high = right.position;
  Probe second = left.value() > right.value() ? left : right;
  Probe third = left.value() > right.value() ? right : left;
  double last_step = high - low, step_before = last_step;
  for (int round = 0; round < 200 && high - low > 4 * kTolerance; ++round) {
    const double a = second.position - best.position, b = third.position - best.position;
    const double drop_a = best.value() - second.value(), drop_b = best.value() - third.value();
    double step = (a * a * drop_b - b * b * drop_a) / (2 * (a * drop_b - b * drop_a));
    const double wide_side = (best.position < (low + high) / 2 ? high : low) - best.position;
    const bool inside = best.position + step > low && best.position + step < high;
    if (!inside || std::abs(step) > step_before / 2) step = kGolden * wide_side;
    if (inside && std::abs(step) < kTolerance) break;
    step_before = std::exchange(last_step, std::abs(step));
    Probe probe{best.position + step, profile.at(best.position + step)};
    if (probe.value() > best.value()) std::swap(probe, best);
    (probe.position < best.position ? low : high) = probe.position;
    if (probe.value() > second.value()) std::swap(probe, second);
    if (probe.value() > third.value()) third = probe;
  }
  return best;
}

// Small samples often have a second peak, so they are scanned more closely.
inline std::vector<Probe> coarse_probes(const ParetoProfile& profile) {
  const double spacing = profile.size() < 200 ? 0.25 : 1.5;
  std::vector<Probe> probes;
  const auto probe = [&](double position) { probes.push_back({position, profile.at(position)}); };
  for (const double position : {-32.0, -12.0, -6.0}) probe(position);
  for (double position = -4.5; position < 1.6; position += spacing) probe(position);
  while (probes.back().position < 700 &&
         probes.back().value() > probes[probes.size() - 2].value()) {
    probe(probes.back().position * (1 + spacing));
  }
  return probes;
}

}  // namespace detail

// The maximum of the likelihood over -1 < shape <= max_shape, where 0 <= max_shape < 1. There is
// none without an event above the threshold.
inline std::optional<ParetoFit> fit_pareto(const FollowUp& sample, double threshold,
                                           double max_shape) {
  const detail::ParetoProfile profile(sample, threshold, max_shape);
  if (!(profile.events() > 0)) return std::nullopt;
  const std::vector<detail::Probe> probes = detail::coarse_probes(profile);
  detail::Probe best = probes.front();
  for (std::size_t i = 1; i + 1 < probes.size(); ++i) {
    if (probes[i].value() <= probes[i - 1].value() || probes[i].value() < probes[i + 1].value()) {
      continue;
    }
    const detail::Probe peak = detail::climb(profile, probes[i - 1], probes[i], probes[i + 1]);
    if (peak.value() > best.value()) best = peak;
  }
  return best.fit;
}

}  // namespace survtree
