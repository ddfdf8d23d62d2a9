// Times the search of one presorted node. node_search.py compiles and calls it.
#include <algorithm>
#include <chrono>
#include <cmath>

#include "survtree/split/logrank.hpp"
#include "survtree/split/sum_of_squares.hpp"
#include "survtree/tree/best_split.hpp"
#include "survtree/tree/sorted_units.hpp"

using namespace survtree;

namespace {

volatile double sink;

// The nodes differ, so that the processor cannot learn a small one's branches by heart.
template <class Work>
double least_seconds(const std::vector<Node>& nodes, Work&& work) {
  double least = HUGE_VAL;
  for (int round = 0; round < 3; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (const Node& node : nodes) sink = work(node);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    least = std::min(least, taken.count());
  }
  return least;
}

// The least that any exhaustive search does: a running sum of given scores, and its peak.
double prefix_sums(const Node& node, const double* scores) {
  double peak = 0;
  for (std::size_t feature = 0; feature < node.n_columns(); ++feature) {
    double sum = 0;
    for (const Entry entry : node.column(feature).entries) {
      sum += scores[position_of(entry)];
      peak = std::max(peak, std::abs(sum));
    }
  }
  return peak;
}

template <class Criterion>
double time_search(const std::vector<Node>& nodes, const Criterion& criterion,
                   std::size_t min_rows) {
  const BestSplit<Criterion> selector(criterion, {{min_rows}});
  typename BestSplit<Criterion>::Workspace workspace;
  return least_seconds(nodes, [&](const Node& node) {
    const auto split = selector.choose(node, {}, {&workspace, 1}, {}).split;
    return split ? split->statistic : 0;
  });
}

}  // namespace

// Each node is `size` consecutive rows in order of time. Writes the seconds that all nodes take
// for prefix sums, the logrank search and the sum-of-squares search.
extern "C" void time_nodes(const double* columns, const std::uint32_t* time,
                           const std::uint8_t* event, const double* response, std::size_t n_rows,
                           std::size_t n_columns, std::size_t size, std::size_t min_rows,
                           double* seconds) {
  const Predictors x{columns, n_rows, n_columns, 1, static_cast<std::ptrdiff_t>(n_rows), {}};
  std::vector<SortedUnits> sorted;
  for (std::size_t first = 0; first + size <= n_rows; first += size) {
    std::vector<std::uint32_t> rows(size);
    for (std::size_t i = 0; i < size; ++i) rows[i] = static_cast<std::uint32_t>(first + i);
    sorted.emplace_back(x, rows, Execution{});
  }
  std::vector<Node> nodes;
  for (const SortedUnits& units : sorted) nodes.push_back(units.root(x));

  Buffer<double> scores(size);
  std::copy_n(response, size, scores.data());
  const LogrankWeight plain;
  const LogrankResponse outcome{{{time, n_rows}, {event, n_rows}, {}}, {}, {&plain, 1}};
  seconds[0] = least_seconds(nodes, [&](auto& node) { return prefix_sums(node, scores.data()); });
  seconds[1] = time_search(nodes, Logrank(outcome), min_rows);
  seconds[2] = time_search(nodes, SumOfSquares({{response, n_rows}, {}}), min_rows);
}
