// The fall in the deviance of counts with exposure. With follow-up as the exposure it is the
// exponential criterion of survival trees, and with cumulative hazard the relative-risk one.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "survtree/split/additive.hpp"
#include "survtree/stats/log_terms.hpp"

namespace survtree {

class PoissonCounts {
 public:
  struct Sums {
    double count = 0, exposure = 0;

    void operator+=(const Sums& other) {
      count += other.count;
      exposure += other.exposure;
    }
  };

  // Both are by row, not negative, and already multiplied by any weights.
  PoissonCounts(Span<const double> counts, Span<const double> exposure)
      : counts_(counts), exposure_(exposure) {}

  bool prepare(Span<const std::uint32_t> units) {
    rows_.resize(units.size());
    Sums whole;
    for (std::size_t i = 0; i < units.size(); ++i) {
      whole += rows_[i] = {counts_[units[i]], exposure_[units[i]]};
    }
    count_ = whole.count;
    rate_ = whole.count / whole.exposure;
    return whole.count > 0 && whole.exposure > 0;
  }

  void clear(Sums& sums) const { sums = {}; }
  void add(Sums& sums, std::uint32_t position) const { sums += rows_[position]; }
  double level_score(const Sums& sums) const {
    return sums.exposure > 0 ? sums.count / sums.exposure : sums.count > 0 ? HUGE_VAL : rate_;
  }

  // A side without exposure has no rate, so such a split gains nothing.
  double gain(const Sums& left) const {
    const double expected = left.exposure * rate_, rounding = 1e-13 * count_;
    if (!(std::min(expected, count_ - expected) > 10 * rounding)) return 0;
    const double gain =
        deviance_term(left.count, expected) + deviance_term(count_ - left.count, count_ - expected);
    return gain > rounding ? gain : 0;
  }

  // The gain is at most twice Pearson's chi-square, which takes no logarithm.
  bool falls_short(const Sums& left, double rival) const {
    const double expected = left.exposure * rate_, excess = left.count - expected;
    return 2.001 * excess * excess * count_ < rival * expected * (count_ - expected);
  }

 private:
  Span<const double> counts_, exposure_;
  std::vector<Sums> rows_;
  double count_ = 0, rate_ = 0;
};

class PoissonDeviance : public Additive<PoissonCounts> {
 public:
  using Additive::Additive;

  // Skips the cuts that cannot reach an earlier one.
  template <class Visit>
  void scan(Span<const Entry> entries, Window window, Scratch&, Visit&& visit) const {
    PoissonCounts::Sums left;
    double best = 0;
    for (std::size_t i = 0; i <= window.last; ++i) {
      if (!response().falls_short(left, best) && has_cut_before(entries[i]) && i >= window.first) {
        const double gain = response().gain(left);
        best = std::max(best, gain);
        visit(i, gain);
      }
      response().add(left, position_of(entries[i]));
    }
  }
};

}  // namespace survtree
