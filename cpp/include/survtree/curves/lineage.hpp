// Where each node has rows enough to stand alone, and how its hazard compares with its parent's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <utility>
#include <vector>

#include "survtree/core/parallel.hpp"
#include "survtree/curves/leaf_counts.hpp"

namespace survtree {

// What borrowing needs to know of each node. `Column` is a vector, or a view of one.
template <template <class> class Column>
struct Lineage {
  Column<double> ratio;        // (observed + 1) / (expected + 1), under the parent's hazard.
  Column<double> first, last;  // Its rows are at risk within (first, last].
  // Node i stands alone on the stretches (edge, next edge] from own_begin[i] to own_end[i].
  Column<std::int64_t> own_begin, own_end;
  Column<double> own_edges;
};

namespace detail {

inline constexpr double kForever = std::numeric_limits<double>::infinity();

// Merges counts from the leaves upwards, keeping only those that still wait for their parent.
class LineageBuilder {
 public:
  LineageBuilder(const LeafCounts& counts, double min_at_risk)
      : counts_(counts), min_at_risk_(min_at_risk * (1 - 1e-12)) {
    lineage_.ratio.assign(counts.size(), 1);
    lineage_.first.assign(counts.size(), kForever);
    lineage_.last.assign(counts.size(), -kForever);
    lineage_.own_begin.resize(counts.size());
    lineage_.own_end.resize(counts.size());
  }

  Lineage<Owned> build(const Execution& execution) {
    for (std::size_t node = counts_.size(); node-- > 0;) {
      execution.poll();
      Merged merged = counts_.end_of(node) == node + 1 ? read_leaf(node) : merge_children(node);
      if (!merged.changes.empty()) {
        const bool has_entry = merged.last_entry > -kForever;
        lineage_.first[node] = has_entry ? merged.changes.front().time : -kForever;
        lineage_.last[node] = merged.changes.back().time;
        mark_own_stretches(merged);
      }
      waiting_.push_back(std::move(merged));
    }
    return std::move(lineage_);
  }

 private:
  struct Merged {
    std::size_t node;
    double last_entry = -kForever;
    std::vector<CountChange> changes;
  };

  Merged read_leaf(std::size_t leaf) const {
    Merged merged{leaf, -kForever, {}};
    counts_.append(leaf, -kForever, kForever, merged.changes);
    const std::size_t n_entries = counts_.entries.begin(leaf + 1) - counts_.entries.begin(leaf);
    if (n_entries == 0) return merged;
    merged.last_entry = merged.changes.back().time;
    const auto end = merged.changes.end();
    std::inplace_merge(merged.changes.begin(), end - static_cast<std::ptrdiff_t>(n_entries), end,
                       kEarlier);
    combine_ties(merged.changes);
    return merged;
  }

  Merged merge_children(std::size_t node) {
    Merged merged{node, -kForever, {}};
    std::size_t first = waiting_.size();
    while (first > 0 && waiting_[first - 1].node < counts_.end_of(node)) {
      const Merged& child = waiting_[--first];
      std::vector<CountChange> both;
      both.reserve(merged.changes.size() + child.changes.size());
      std::merge(merged.changes.begin(), merged.changes.end(), child.changes.begin(),
                 child.changes.end(), std::back_inserter(both), kEarlier);
      merged.changes = std::move(both);
      merged.last_entry = std::max(merged.last_entry, child.last_entry);
    }
    combine_ties(merged.changes);
    hazard_.resize(merged.changes.size());
    double at_risk = 0;
    for (std::size_t step = hazard_.size(); step-- > 0;) {
      at_risk += merged.changes[step].net_exits;
      hazard_[step] = hazard_of(merged.changes[step].events, at_risk);
    }
    for (; waiting_.size() > first; waiting_.pop_back()) compare(waiting_.back(), merged);
    return merged;
  }

  void compare(const Merged& child, const Merged& parent) {
    double observed = 0, expected = 0, cumulative = 0;
    std::size_t step = 0;
    for (const CountChange& change : child.changes) {
      while (step < hazard_.size() && parent.changes[step].time <= change.time) {
        cumulative += hazard_[step++];
      }
      observed += change.events;
      expected += change.net_exits * cumulative;
    }
    lineage_.ratio[child.node] = (observed + 1) / (expected + 1);
  }

  // A node stands alone once all its rows have entered, and before that while enough are at risk.
  // The root has nobody to borrow from.
  void mark_own_stretches(const Merged& merged) {
    std::vector<double>& edges = lineage_.own_edges;
    lineage_.own_begin[merged.node] = static_cast<std::int64_t>(edges.size());
    const double alone_from = merged.node == 0 ? -kForever : merged.last_entry;
    double at_risk = 0;
    bool alone = false;
    for (const CountChange& change : merged.changes) {
      if (change.time >= alone_from) break;
      at_risk -= change.net_exits;
      if (alone == (at_risk >= min_at_risk_)) continue;
      alone = !alone;
      edges.push_back(change.time);
    }
    if (!alone) edges.push_back(alone_from);
    edges.push_back(merged.changes.back().time);
    lineage_.own_end[merged.node] = static_cast<std::int64_t>(edges.size());
  }

  const LeafCounts& counts_;
  double min_at_risk_;
  Lineage<Owned> lineage_;
  std::vector<Merged> waiting_;
  std::vector<double> hazard_;
};

}  // namespace detail

inline Lineage<Owned> trace_lineage(const LeafCounts& counts, double min_at_risk,
                                    const Execution& execution = {}) {
  counts.check();
  return detail::LineageBuilder(counts, min_at_risk).build(execution);
}

}  // namespace survtree
