// A node's hazard: its own where it has rows enough, and elsewhere its parent's, scaled.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "survtree/curves/lineage.hpp"

namespace survtree {

// `variance` is what the step adds to the variance of log survival.
struct HazardStep {
  double time, hazard, variance;
};

class NodeHazard {
 public:
  NodeHazard(const LeafCounts& counts, const Lineage<Viewed>& lineage)
      : counts_(counts), lineage_(lineage) {}

  // The steps in (from, to] with a hazard above zero. Ancestors are asked in turn for what is left.
  const std::vector<HazardStep>& steps(std::size_t node, double from, double to) {
    steps_.clear();
    wanted_.assign(1, {from, to});
    for (double ratio = 1; !wanted_.empty();
         node = static_cast<std::size_t>(counts_.parent[node])) {
      take_own(node, ratio);
      if (node == 0) break;
      ratio *= lineage_.ratio[node];
    }
    const auto earlier = [](const HazardStep& a, const HazardStep& b) { return a.time < b.time; };
    if (!std::is_sorted(steps_.begin(), steps_.end(), earlier)) {
      std::sort(steps_.begin(), steps_.end(), earlier);
    }
    return steps_;
  }

 private:
  struct Stretch {
    double from, to;
  };

  void take_own(std::size_t node, double ratio) {
    left_.clear();
    for (Stretch rest : wanted_) {
      for (auto edge = lineage_.own_begin[node]; edge < lineage_.own_end[node]; edge += 2) {
        const double* own = lineage_.own_edges.data() + edge;
        const Stretch shared{std::max(rest.from, own[0]), std::min(rest.to, own[1])};
        if (shared.from >= shared.to) continue;
        if (rest.from < shared.from) left_.push_back({rest.from, shared.from});
        add_steps(node, shared, ratio);
        rest.from = shared.to;
      }
      if (rest.from < rest.to) left_.push_back(rest);
    }
    std::swap(wanted_, left_);
  }

  // Skips the subtrees with nobody at risk on the stretch, so the work goes with the result's size.
  void add_steps(std::size_t top, Stretch stretch, double ratio) {
    changes_.clear();
    double at_risk = 0;
    for (std::size_t node = top; node < counts_.end_of(top);) {
      const bool absent = lineage_.last[node] <= stretch.from || lineage_.first[node] >= stretch.to;
      if (!absent && counts_.end_of(node) == node + 1) {
        at_risk += counts_.append(node, stretch.from, stretch.to, changes_);
      }
      node = absent ? counts_.end_of(node) : node + 1;
    }
    if (!std::is_sorted(changes_.begin(), changes_.end(), kEarlier)) {
      std::stable_sort(changes_.begin(), changes_.end(), kEarlier);
    }
    combine_ties(changes_);
    const auto before = static_cast<std::ptrdiff_t>(steps_.size());
    for (auto change = changes_.rbegin(); change != changes_.rend(); ++change) {
      at_risk += change->net_exits;
      if (change->events == 0) continue;
      const double share = hazard_of(change->events, at_risk);
      const double greenwood = share < 1 ? share / (at_risk - change->events) : 0;
      steps_.push_back({change->time, std::min(ratio * share, 1.0), ratio * ratio * greenwood});
    }
    std::reverse(steps_.begin() + before, steps_.end());
  }

  const LeafCounts& counts_;
  const Lineage<Viewed>& lineage_;
  std::vector<HazardStep> steps_;
  std::vector<Stretch> wanted_, left_;
  std::vector<CountChange> changes_;
};

// Writes survival or the cumulative hazard at ascending `times`. Past `end` they are known only
// if survival has reached 0, after which the cumulative hazard stays as it is.
inline void read_steps(const std::vector<HazardStep>& steps, Span<const double> times, double end,
                       bool want_hazard, double* out) {
  double survival = 1, cumulative = 0;
  auto step = steps.begin();
  for (const double time : times) {
    for (; step != steps.end() && step->time <= time && survival > 0; ++step) {
      survival *= 1 - step->hazard;
      cumulative += step->hazard;
    }
    *out++ = time > end && survival > 0 ? std::nan("") : want_hazard ? cumulative : survival;
  }
}

// Flat: nodes by ascending `times`, counting the steps after `from`.
inline std::vector<double> read_node_curves(const LeafCounts& counts,
                                            const Lineage<Viewed>& lineage,
                                            Span<const std::int64_t> nodes, double from,
                                            Span<const double> times, bool want_hazard,
                                            const Execution& execution) {
  std::vector<double> values(nodes.size() * times.size());
  if (values.empty()) return values;
  parallel_blocks(execution, nodes.size(), 64, [&](std::size_t begin, std::size_t end) {
    NodeHazard source(counts, lineage);
    for (std::size_t i = begin; i < end; ++i) {
      execution.if_large(counts.exits.time.size() > 100000).poll();
      const auto node = static_cast<std::size_t>(nodes[i]);
      // A curve that reaches 0 by itself is spared the borrowing.
      const double own_end = std::min(lineage.last[node], times.back());
      const std::vector<HazardStep>* steps = &source.steps(node, from, own_end);
      if (own_end < times.back() && (steps->empty() || steps->back().hazard < 1)) {
        steps = &source.steps(node, from, times.back());
      }
      read_steps(*steps, times, lineage.last[0], want_hazard, &values[i * times.size()]);
    }
  });
  return values;
}

}  // namespace survtree
