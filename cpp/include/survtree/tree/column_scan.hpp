// A criterion's statistic at every cut-point of one column.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "survtree/split/cut.hpp"
#include "survtree/tree/sorted_units.hpp"

namespace survtree {

// The statistic of x <= threshold against all other rows, for rising thresholds.
struct Scan {
  std::vector<double> thresholds;
  std::vector<double> statistics;
};

// Reads the first column, for the rows in `order`. Missing values stay on the right.
template <class Criterion>
Scan scan_first_column(const Predictors& x, Span<const std::uint32_t> order, Criterion& criterion,
                       const Execution& execution) {
  const SortedUnits sorted(x, order, execution);
  const Node node = sorted.root(x);
  const Span<const Entry> entries = node.column(0).entries;
  std::vector<double> by_place(node.size());
  if (node.counts[0].n_cuts > 0 && criterion.prepare(node.units)) {
    typename Criterion::Scratch scratch;
    std::size_t n_visited = 0;
    criterion.scan(entries, {1, node.size() - 1}, scratch, [&](std::size_t n_left, double value) {
      by_place[n_left] = std::max(by_place[n_left], value);
      execution.if_large(++n_visited % 4096 == 0).poll();
    });
  }
  Scan scan;
  for (std::size_t n_left = 1; n_left < node.size(); ++n_left) {
    if (!has_cut_before(entries[n_left])) continue;
    scan.thresholds.push_back(node.threshold_before(0, n_left));
    scan.statistics.push_back(by_place[n_left]);
  }
  return scan;
}

}  // namespace survtree
