// Sums over the rows of each leaf, from which a tree's counts are made.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "survtree/core/span.hpp"

namespace survtree {

// Rows in order of time. Empty `leaf`, `event` and `weight` stand for 0, false and 1.
struct SortedRows {
  Span<const double> time;
  Span<const std::int32_t> leaf;
  Span<const bool> event;
  Span<const double> weight;

  std::size_t leaf_of(std::size_t row) const {
    return leaf.empty() ? 0 : static_cast<std::size_t>(leaf[row]);
  }
  double weight_of(std::size_t row) const { return weight_at(weight, row); }
};

// Node i has the places offsets[i] to offsets[i + 1], in order of time.
struct LeafTally {
  std::vector<std::int64_t> offsets;
  std::vector<double> time, events, others;
};

inline LeafTally tally_by_leaf(const SortedRows& rows, std::size_t n_nodes) {
  LeafTally tally;
  tally.offsets.resize(n_nodes + 1);
  std::vector<double> latest(n_nodes, -HUGE_VAL);
  for (std::size_t row = 0; row < rows.time.size(); ++row) {
    const std::size_t leaf = rows.leaf_of(row);
    tally.offsets[leaf + 1] += rows.time[row] != latest[leaf];
    latest[leaf] = rows.time[row];
  }
  std::partial_sum(tally.offsets.begin(), tally.offsets.end(), tally.offsets.begin());
  for (auto* column : {&tally.time, &tally.events, &tally.others}) {
    column->resize(static_cast<std::size_t>(tally.offsets.back()));
  }
  std::vector<std::int64_t> next(tally.offsets);
  latest.assign(n_nodes, -HUGE_VAL);
  for (std::size_t row = 0; row < rows.time.size(); ++row) {
    const std::size_t leaf = rows.leaf_of(row);
    next[leaf] += rows.time[row] != latest[leaf];
    const auto place = static_cast<std::size_t>(next[leaf] - 1);
    tally.time[place] = latest[leaf] = rows.time[row];
    const bool is_event = !rows.event.empty() && rows.event[row];
    (is_event ? tally.events : tally.others)[place] += rows.weight_of(row);
  }
  return tally;
}

// For each leaf, the weighted sum of the cumulative hazard at its rows' times.
inline std::vector<double> hazard_by_leaf(const SortedRows& rows, std::size_t n_nodes,
                                          Span<const double> step_time, Span<const double> hazard) {
  std::vector<double> sums(n_nodes);
  double cumulative = 0;
  for (std::size_t row = 0, step = 0; row < rows.time.size(); ++row) {
    while (step < step_time.size() && step_time[step] <= rows.time[row]) {
      cumulative += hazard[step++];
    }
    sums[rows.leaf_of(row)] += rows.weight_of(row) * cumulative;
  }
  return sums;
}

}  // namespace survtree
