// Grows the trees of a forest, each on its own bag, from one sort of the columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "survtree/forest/bags.hpp"
#include "survtree/forest/packing.hpp"
#include "survtree/tree/grower.hpp"

namespace survtree {

struct ForestPlan {
  Predictors x;
  Span<const std::uint32_t> order;  // The rows that can be drawn, as the selector needs them.
  Span<const double> weights;       // By row, or empty for ones.
  Growth growth;                    // Each tree takes its key from `bags`.
  Bags bags;
  std::size_t first_tree = 0, n_trees = 0;
};

namespace detail {

inline std::vector<double> bag_weights(const ForestPlan& plan, std::size_t tree) {
  const std::vector<std::uint32_t> counts = plan.bags.draw(tree);
  std::vector<double> weights(counts.begin(), counts.end());
  for (std::size_t row = 0; row < plan.weights.size(); ++row) weights[row] *= plan.weights[row];
  return weights;
}

}  // namespace detail

// selector_for(weights by row, execution) makes a tree's selector. `leaf` is one of those in
// leaves.hpp.
template <class SelectorFor, class Leaf>
std::vector<OwnedTree> grow_forest(const ForestPlan& plan, SelectorFor&& selector_for,
                                   const Leaf& leaf, const Execution& execution = {}) {
  const SortedUnits sorted(plan.x, plan.order, execution);
  // Too few trees to go round share the threads, one tree after another.
  const bool by_tree = plan.n_trees >= execution.threads;
  const Execution outer = by_tree ? execution : execution.serial();
  const Execution inner = by_tree ? execution.serial() : execution;
  std::vector<OwnedTree> trees(plan.n_trees);
  parallel_for(outer, trees.size(), [&](std::size_t task, std::size_t) {
    const std::size_t tree = plan.first_tree + task;
    const std::vector<double> weights = detail::bag_weights(plan, tree);
    Growth growth = plan.growth;
    growth.key = plan.bags.key_of(tree, TreeStream::kGrowth);
    growth.surrogates.weights = weights;
    const auto in_bag = [&](std::uint32_t row) { return weights[row] > 0; };
    const auto grown = grow(plan.x, sorted.subset(in_bag, inner), selector_for(weights, inner),
                            growth, inner, 1.0 / double(trees.size()));
    trees[task] = pack_tree(grown.tree, grown.units, weights, leaf);
  });
  return trees;
}

}  // namespace survtree
