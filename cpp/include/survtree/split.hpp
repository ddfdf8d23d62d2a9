// Exact split search on plain arrays: what survtree.split offers in Python.
//
// The functions keep no state and touch no Python, so any threads may call them at once. NaN in x
// is a missing value. Bad input throws std::invalid_argument.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "survtree/embed/input.hpp"
#include "survtree/split/logrank.hpp"
#include "survtree/split/ranks.hpp"
#include "survtree/split/sum_of_squares.hpp"
#include "survtree/tree/best_split.hpp"
#include "survtree/tree/column_scan.hpp"

namespace survtree {

struct SplitOptions {
  std::size_t min_samples_leaf = 1;
  std::size_t min_events_leaf = 0;  // For the logrank search only.
  std::size_t threads = 1;          // More take effect if the caller is compiled with OpenMP.
};

// The `n_left` rows with x <= threshold go left, counting missing values if `missing_left`. An
// infinite threshold divides the rows that have a value from those that do not.
struct FoundSplit {
  bool found = false;  // Whether any split has a statistic above zero.
  std::size_t feature = 0;
  double threshold = 0;
  double statistic = 0;
  std::size_t n_left = 0;
  bool missing_left = false;
};

namespace embed {

inline void drop_weightless(std::vector<std::uint32_t>& rows, Span<const double> weights) {
  if (weights.empty()) return;
  const auto is_weightless = [&](std::uint32_t row) { return weights[row] == 0; };
  rows.erase(std::remove_if(rows.begin(), rows.end(), is_weightless), rows.end());
}

// Checks the response, and returns work(rows that take part, criterion).
template <class Work>
auto with_criterion(std::size_t n_rows, const SurvivalResponse& y, Work&& work) {
  check(y, n_rows);
  TimeRanks ranks = rank_times(y.time, y.event, y.entry);
  drop_weightless(ranks.order, y.weights);
  Logrank criterion(LogrankResponse{{ranks.time, y.event, ranks.entry}, y.weights, {&y.test, 1}});
  return work(ranks.order, criterion);
}

template <class Work>
auto with_criterion(std::size_t n_rows, const NumericResponse& y, Work&& work) {
  check(y, n_rows);
  std::vector<std::uint32_t> rows(n_rows);
  std::iota(rows.begin(), rows.end(), 0);
  drop_weightless(rows, y.weights);
  SumOfSquares criterion(SquaredError(y.values, y.weights));
  return work(rows, criterion);
}

template <class Response>
Scan scan(Span<const double> values, const Response& y) {
  const Predictors x = checked(column_major(values.data(), values.size(), 1));
  return with_criterion(x.n_rows, y, [&](Span<const std::uint32_t> rows, auto& criterion) {
    return scan_first_column(x, rows, criterion, {});
  });
}

template <class Criterion>
FoundSplit search_root(const Node& node, const BestSplit<Criterion>& selector,
                       std::size_t threads) {
  std::vector<typename BestSplit<Criterion>::Workspace> workspaces(threads);
  const std::optional<Split> split = selector.choose(node, {}, workspaces, {threads}).split;
  if (!split) return {};
  const auto feature = static_cast<std::size_t>(split->rule.feature);
  std::size_t n_left = split->missing_left ? node.column(feature).n_missing() : 0;
  for (const auto row : node.units) n_left += node.x.at(row, feature) <= split->rule.threshold;
  return {true, feature, split->rule.threshold, split->statistic, n_left, split->missing_left};
}

template <class Response>
FoundSplit best_split(const Matrix& matrix, const Response& y, const LeafMinima& minima,
                      std::size_t threads) {
  require(minima.units >= 1 && minima.units <= kMaxUnits,
          "min_samples_leaf must be from 1 to 2^31 - 1");
  require(threads >= 1 && threads <= 1024, "threads must be from 1 to 1024");
  const Predictors x = checked(matrix);
  return with_criterion(x.n_rows, y, [&](Span<const std::uint32_t> rows, auto& criterion) {
    const SortedUnits sorted(x, rows, {threads});
    return search_root(sorted.root(x), BestSplit(criterion, {minima}), threads);
  });
}

}  // namespace embed

// The logrank chi-square at every cut-point of x. Missing values stay on the right.
inline Scan logrank_scan(Span<const double> x, const SurvivalResponse& y) {
  return embed::scan(x, y);
}

// The fall in the sum of squares at every cut-point of x. Missing values stay on the right.
inline Scan sum_of_squares_scan(Span<const double> x, const NumericResponse& y) {
  return embed::scan(x, y);
}

// Missing values are tried on both sides. Ties go to the first column, then to missing values on
// the right, then to the lowest threshold.
inline FoundSplit best_logrank_split(const Matrix& x, const SurvivalResponse& y,
                                     const SplitOptions& options = {}) {
  const LeafMinima minima{options.min_samples_leaf, options.min_events_leaf, y.event};
  return embed::best_split(x, y, minima, options.threads);
}

inline FoundSplit best_sum_of_squares_split(const Matrix& x, const NumericResponse& y,
                                            const SplitOptions& options = {}) {
  require(options.min_events_leaf == 0, "a numeric response has no min_events_leaf");
  return embed::best_split(x, y, {options.min_samples_leaf}, options.threads);
}

}  // namespace survtree
