// Mean residual life from a product-limit curve and a fitted tail, and its bootstrap.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "survtree/core/parallel.hpp"
#include "survtree/core/random.hpp"
#include "survtree/curves/adaptive_tail.hpp"
#include "survtree/curves/follow_up.hpp"
#include "survtree/curves/pareto.hpp"
#include "survtree/stats/variates.hpp"

namespace survtree {

enum class TailMethod { kNone, kParetoAtEnd, kParetoAtThreshold, kAdaptive };

struct TailSettings {
  TailMethod method;
  std::optional<double> threshold, threshold_quantile;
  double max_shape;

  // None leaves the choice to the adaptive tail.
  std::optional<double> threshold_for(const FollowUp& sample) const {
    return threshold_quantile ? event_quantile(sample, *threshold_quantile) : threshold;
  }
};

// The curve's steps lie on the grid of `follow_up`. Each `hazard` is as precise as a share of
// `support` rows. The two are the sample's own, except where a leaf borrows its parent's hazard.
struct CurveSample {
  FollowUp follow_up;
  Span<const double> hazard, support;
};

// Mean residual life, and the part of it that lies beyond follow-up.
struct Remaining {
  double total, beyond;
};

class ResidualLife {
 public:
  // With `random`, the adaptive tail is drawn and not averaged.
  ResidualLife(const FollowUp& sample, Span<const double> hazard, const TailSettings& settings,
               RandomStream* random = nullptr)
      : sample_(sample), splice_(sample.end()), survival_(sample.size() + 1) {
    survival_[0] = 1;
    for (std::size_t k = 0; k < sample.size(); ++k) {
      survival_[k + 1] = survival_[k] * (1 - hazard[k]);
    }
    const bool at_threshold = settings.method == TailMethod::kParetoAtThreshold;
    if (at_threshold || (settings.method != TailMethod::kNone && survival_.back() > 0)) {
      fit_tail(settings, random);
    }
    sum_areas();
  }

  Remaining at(double time) const {
    if (time > splice_) {
      if (!pareto_) return {kUnknown, kUnknown};
      return {pareto_->mean_beyond(time - threshold_), pareto_beyond_end(time)};
    }
    const std::size_t step = sample_.first_after(time);
    const double tail = survival_[sample_.first_after(splice_)] / survival_[step];
    const double within = edge(step) - time + area_[step] / survival_[step];
    return {within + tail * at_splice_, tail * (pareto_ ? pareto_beyond_end(splice_) : at_splice_)};
  }

 private:
  static constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

  void fit_tail(const TailSettings& settings, RandomStream* random) {
    const std::optional<double> threshold = settings.threshold_for(sample_);
    at_splice_ = kUnknown;
    if (settings.method == TailMethod::kAdaptive) {
      const AdaptiveTail tail(sample_, threshold, settings.max_shape);
      if (tail.exists()) at_splice_ = random ? tail.draw_mean(*random) : tail.mean();
    } else if (const auto fit = fit_pareto(sample_, threshold.value(), settings.max_shape)) {
      pareto_ = fit->law;
      threshold_ = *threshold;
      if (settings.method == TailMethod::kParetoAtThreshold) splice_ = threshold_;
      at_splice_ = pareto_->mean_beyond(splice_ - threshold_);
    }
  }

  double edge(std::size_t step) const {
    return step < sample_.size() ? std::min(sample_.time[step], splice_) : splice_;
  }

  // area_[k] lies under the curve from edge(k) to the splice.
  void sum_areas() {
    area_.assign(sample_.size() + 1, 0);
    for (std::size_t k = sample_.size(); k-- > 0;) {
      area_[k] = area_[k + 1] + survival_[k + 1] * (edge(k + 1) - edge(k));
    }
  }

  double pareto_beyond_end(double time) const {
    const double from = time - threshold_, end = sample_.end() - threshold_;
    if (from >= end) return pareto_->mean_beyond(from);
    const double hazard = pareto_->cumulative_hazard(end) - pareto_->cumulative_hazard(from);
    return std::exp(-hazard) * pareto_->mean_beyond(end);
  }

  FollowUp sample_;
  std::optional<Pareto> pareto_;
  double splice_, threshold_ = 0, at_splice_ = 0;
  std::vector<double> survival_, area_;  // survival_[k] holds just before time[k].
};

// A Bayesian bootstrap replicate (Rubin 1981; with censoring, Lo 1993). Giving the rows exponential
// weights makes the steps of the hazard independent beta variates, so counts are all it takes.
struct Replicate {
  std::vector<double> hazard, events;

  void draw(const CurveSample& sample, RandomStream& random) {
    hazard.assign(sample.hazard.begin(), sample.hazard.end());
    events.assign(sample.follow_up.events.begin(), sample.follow_up.events.end());
    for (std::size_t step = 0; step < hazard.size(); ++step) {
      const double share = hazard[step], rows = sample.support[step];
      if (share <= 0 || share >= 1) continue;
      // Rounding must not end a curve that has survivors.
      hazard[step] = std::min(draw_beta(random, rows * share, rows * (1 - share)), 1 - 1e-12);
      events[step] = std::min(events[step] * hazard[step] / share, sample.follow_up.at_risk[step]);
    }
  }
};

// Replicates by times, in row order. Each one chooses its threshold and fits its tail afresh.
inline std::vector<double> bootstrap_residual_life(const CurveSample& sample,
                                                   const TailSettings& settings,
                                                   Span<const double> times,
                                                   std::size_t n_replicates, std::uint64_t key,
                                                   const Execution& execution) {
  std::vector<double> estimates(n_replicates * times.size());
  std::vector<Replicate> scratch(execution.threads);
  parallel_for(execution, n_replicates, [&](std::size_t index, std::size_t thread) {
    RandomStream random(derive_key(key, index));
    Replicate& replicate = scratch[thread];
    replicate.draw(sample, random);
    FollowUp follow_up = sample.follow_up;
    follow_up.events = replicate.events;
    const ResidualLife life(follow_up, replicate.hazard, settings, &random);
    for (std::size_t i = 0; i < times.size(); ++i) {
      estimates[index * times.size() + i] = life.at(times[i]).total;
    }
    execution.advance(1.0 / static_cast<double>(n_replicates));
  });
  return estimates;
}

}  // namespace survtree
