// Gordon and Olshen's (1985) impurity: the L2 Wasserstein distance from a node's Kaplan-Meier curve
// to the nearest curve with a single drop. That is the standard deviation of its distribution.
//
// Moving one row changes both sides' curves everywhere, so a scan takes cuts x censored rows steps.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "survtree/core/cpu.hpp"
#include "survtree/core/parallel.hpp"
#include "survtree/split/curve_lanes.hpp"
#include "survtree/split/cut.hpp"
#include "survtree/split/levels.hpp"

namespace survtree {

// By row. `entry` and `weights` may be empty. Weights are positive.
struct TimedRows {
  Span<const double> time;
  Span<const std::uint8_t> event;
  Span<const double> entry, weights;
};

// A node's units must be in order of time, with events first among ties.
class Wasserstein {
  // The weight and the last time of some rows.
  struct Extent {
    double weight = 0, last_time = -HUGE_VAL;

    void operator+=(const Extent& other) {
      weight += other.weight;
      last_time = std::max(last_time, other.last_time);
    }
  };

 public:
  // Rows are in groups. Cut c has the groups up to c on its left.
  struct Scratch {
    std::vector<std::uint32_t> group, level;  // By position.
    std::vector<std::size_t> places;
    std::vector<Extent> up_to, from;  // By group.
    std::vector<double> impurities;   // By cut, of both sides together.
    CurveLanes left, right;
  };

  // A scan can be long, so it polls `execution`.
  Wasserstein(const TimedRows& rows, const Execution& execution)
      : rows_(rows), execution_(execution), simd_(chosen_simd()) {}

  bool prepare(Span<const std::uint32_t> units) {
    list_changes(units);
    Extent whole;
    for (const Extent& row : extents_) whole += row;
    CurveLanes curve;
    curve.reset(1);
    if (rows_.entry.empty()) curve.start_with(0, whole.weight);
    for (const RiskChange& change : changes_) curve.change_all(change);
    curve.end_run();
    impurity_ = whole.weight * curve.standard_deviation(0, whole.last_time);
    return impurity_ > 0;
  }

  // The prepared node's, times its weight.
  double impurity() const { return impurity_; }

  template <class Visit>
  void scan(Span<const Entry> entries, Window window, Scratch& scratch, Visit&& visit) const {
    scratch.group.resize(entries.size());
    scratch.places.clear();
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (has_cut_before(entries[i]) && window.first <= i && i <= window.last) {
        scratch.places.push_back(i);
      }
      scratch.group[position_of(entries[i])] = static_cast<std::uint32_t>(scratch.places.size());
    }
    measure_cuts(scratch.places.size(), scratch);
    for (std::size_t cut = 0; cut < scratch.places.size(); ++cut) {
      visit(scratch.places[cut], gain(scratch.impurities[cut]));
    }
  }

  // Events for each unit of time at risk.
  double level_score(Span<const Entry> level, Scratch&) const {
    double events = 0, exposure = 0;
    for (const Entry entry : level) {
      const std::uint32_t row = units_[position_of(entry)];
      const double weight = extents_[position_of(entry)].weight;
      events += weight * rows_.event[row];
      exposure += weight * (rows_.time[row] - (rows_.entry.empty() ? 0 : rows_.entry[row]));
    }
    return exposure > 0 ? events / exposure : HUGE_VAL;
  }

  void tally_levels(const Levels& levels, Scratch& scratch) const {
    scratch.level.resize(extents_.size());
    scratch.group.resize(extents_.size());
    for (std::uint32_t level = 0; level < levels.size(); ++level) {
      for (const Entry entry : levels[level]) scratch.level[position_of(entry)] = level;
    }
  }

  double subset_statistic(std::size_t mask, Scratch& scratch) const {
    for (std::size_t i = 0; i < extents_.size(); ++i) {
      scratch.group[i] = ~(mask >> scratch.level[i]) & 1;
    }
    measure_cuts(1, scratch);
    return gain(scratch.impurities[0]);
  }

 private:
  double gain(double rest) const { return rest < impurity_ * (1 - 1e-9) ? impurity_ - rest : 0; }

  // Times count from the node's median, which keeps the digits of a variance.
  void list_changes(Span<const std::uint32_t> units) {
    units_ = units;
    const double origin = rows_.time[units[units.size() / 2]];
    changes_.clear();
    extents_.clear();
    for (std::uint32_t i = 0; i < units.size(); ++i) {
      const double weight = weight_at(rows_.weights, units[i]);
      const double time = rows_.time[units[i]] - origin;
      const bool is_event = rows_.event[units[i]];
      extents_.push_back({weight, time});
      changes_.push_back({time, is_event ? weight : -weight, i, is_event});
    }
    if (rows_.entry.empty()) return;
    for (std::uint32_t i = 0; i < units.size(); ++i) {
      changes_.push_back({rows_.entry[units[i]] - origin, extents_[i].weight, i, false});
    }
    std::stable_sort(changes_.begin(), changes_.end(),
                     [](const RiskChange& a, const RiskChange& b) { return a.time < b.time; });
  }

  void measure_cuts(std::size_t n_cuts, Scratch& scratch) const {
    scratch.up_to.assign(n_cuts + 1, {});
    for (std::size_t i = 0; i < extents_.size(); ++i) {
      scratch.up_to[scratch.group[i]] += extents_[i];
    }
    scratch.from = scratch.up_to;
    for (std::size_t group = 1; group <= n_cuts; ++group) {
      scratch.up_to[group] += scratch.up_to[group - 1];
      scratch.from[n_cuts - group] += scratch.from[n_cuts - group + 1];
    }
    scratch.impurities.resize(n_cuts);
    for (std::size_t first = 0; first < n_cuts; first += CurveLanes::kLanes) {
      execution_.if_large(changes_.size() > 1000).poll();
      const std::size_t n_lanes = std::min(CurveLanes::kLanes, n_cuts - first);
      dispatch(simd_, [&](auto) { measure_block(first, n_lanes, scratch); });
    }
  }

  void measure_block(std::size_t first, std::size_t n_lanes, Scratch& scratch) const {
    CurveLanes &left = scratch.left, &right = scratch.right;
    const Extent *lefts = &scratch.up_to[first], *rights = &scratch.from[first + 1];
    left.reset(n_lanes);
    right.reset(n_lanes);
    for (std::size_t lane = 0; lane < n_lanes && rows_.entry.empty(); ++lane) {
      left.start_with(lane, lefts[lane].weight);
      right.start_with(lane, rights[lane].weight);
    }
    for (const RiskChange& change : changes_) {
      const std::size_t group = scratch.group[change.position];
      if (group - first - 1 < n_lanes - 1) {  // The row moves left within this block of cuts.
        right.change_some(change, 0, group - first);
        left.change_some(change, group - first, n_lanes);
      } else {
        (group <= first ? left : right).change_all(change);
      }
    }
    left.end_run();
    right.end_run();
    for (std::size_t lane = 0; lane < n_lanes; ++lane) {
      scratch.impurities[first + lane] =
          lefts[lane].weight * left.standard_deviation(lane, lefts[lane].last_time) +
          rights[lane].weight * right.standard_deviation(lane, rights[lane].last_time);
    }
  }

  TimedRows rows_;
  Execution execution_;
  Simd simd_;
  Span<const std::uint32_t> units_;
  std::vector<RiskChange> changes_;
  std::vector<Extent> extents_;  // By position.
  double impurity_ = 0;
};

}  // namespace survtree
