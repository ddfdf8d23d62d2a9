// Sends blocks of rows down a forest's trees, and adds up what their leaves say.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "survtree/core/parallel.hpp"
#include "survtree/core/predictors.hpp"
#include "survtree/forest/bags.hpp"
#include "survtree/forest/packed_tree.hpp"

namespace survtree {

using Trees = Span<const PackedTree>;

inline constexpr std::int32_t kNoLeaf = -1;

// Takes all rows down one level before the next, so that their cache misses overlap.
class Router {
 public:
  // Sets leaves[i], for each i below its size, to a leaf or, unless takes_part(i), to kNoLeaf.
  // goes_left(node, i) decides at each split.
  template <class TakesPart, class GoesLeft>
  void route(const PackedTree& tree, Span<std::int32_t> leaves, TakesPart&& takes_part,
             GoesLeft&& goes_left) {
    open_.resize(leaves.size());
    std::uint32_t* open = open_.data();
    std::size_t n_open = 0;
    for (std::uint32_t i = 0; i < leaves.size(); ++i) {
      const bool starts = takes_part(i);
      leaves[i] = starts ? 0 : kNoLeaf;
      open[n_open] = i;
      n_open += starts;
    }
    while (n_open > 0) {
      std::size_t n_kept = 0;
      for (std::size_t k = 0; k < n_open; ++k) {
        open[n_kept] = open[k];
        n_kept += !tree.is_leaf(leaves[open[k]]);
      }
      n_open = n_kept;
      for (std::size_t k = 0; k < n_open; ++k) {
        const std::int32_t node = leaves[open[k]];
        const std::int32_t if_left = -std::int32_t{goes_left(node, open[k])};
        leaves[open[k]] = ((node + 1) & if_left) | (tree.right[node] & ~if_left);
      }
    }
  }

 private:
  std::vector<std::uint32_t> open_;
};

// Ways for a row to choose its side. way(tree, its number) gives goes_left(node, row).
struct AsGiven {
  const Predictors& x;

  auto operator()(const PackedTree& tree, std::size_t) const {
    return [&x = x, &tree](std::size_t node, std::size_t row) {
      return tree.goes_left(node, [&](std::size_t feature) { return x.at(row, feature); });
    };
  }
};

// One predictor is read from a shuffled copy, which each tree turns by its own random amount.
struct Permuted {
  const Predictors& x;
  const Bags& bags;
  std::size_t feature;
  Span<const double> shuffled;

  auto operator()(const PackedTree& tree, std::size_t number) const {
    const std::size_t turn =
        RandomStream(derive_key(bags.key_of(number, TreeStream::kNoise), feature))
            .below(shuffled.size());
    return [this, &tree, turn](std::size_t node, std::size_t row) {
      const std::size_t place = row + turn;
      const double* other = &shuffled[place < shuffled.size() ? place : place - shuffled.size()];
      return tree.goes_left(node, [&](std::size_t wanted) {
        const double* sources[] = {&x.at(row, wanted), other};  // No branch to mispredict.
        return *sources[wanted == feature];
      });
    };
  }
};

// At a split on one predictor, a row takes a daughter at random, in proportion to their weights.
// Even chances would send half the rows to each sliver that a cut on mere noise has shaved off.
struct RandomDaughter {
  const Predictors& x;
  const Bags& bags;
  std::size_t feature;

  auto operator()(const PackedTree& tree, std::size_t number) const {
    const std::uint64_t key = derive_key(bags.key_of(number, TreeStream::kNoise), feature);
    return [this, &tree, key](std::size_t node, std::size_t row) {
      if (std::size_t(tree.feature[node]) != feature) return AsGiven{x}(tree, 0)(node, row);
      const double draw = RandomStream(derive_key(derive_key(key, node), row)).uniform();
      return draw * tree.weight[node] < tree.weight[node + 1];
    };
  }
};

// Who is asked: the trees from `first` to `end`, each for the rows for which it is among the
// voters.
struct Panel {
  Trees trees;
  std::size_t first, end;
  Voters voters;
};

// Calls arrive(tree's number, row, leaf). For one row, the calls come in order and on one thread.
template <class Way, class Arrive>
void route_rows(const Panel& panel, std::size_t n_rows, const Way& way, const Execution& execution,
                Arrive&& arrive) {
  constexpr std::size_t kBlock = 1024;
  parallel_blocks(execution, n_rows, kBlock, [&](std::size_t begin, std::size_t end) {
    Router router;
    std::vector<std::int32_t> leaves(end - begin);
    for (std::size_t number = panel.first; number < panel.end; ++number) {
      execution.if_large(number % 64 == 63).poll();
      const auto goes_left = way(panel.trees[number], number);
      router.route(
          panel.trees[number], leaves,
          [&](std::size_t i) { return panel.voters.include(number, begin + i); },
          [&](std::size_t node, std::size_t i) { return goes_left(node, begin + i); });
      for (std::size_t row = begin; row < end; ++row) {
        if (leaves[row - begin] != kNoLeaf) arrive(number, row, leaves[row - begin]);
      }
    }
    execution.advance(double(end - begin) / double(n_rows));
  });
}

// By row: how many trees have spoken, and the sum of their leaves' values or shares of classes.
struct Votes {
  Span<double> sums;
  Span<std::int32_t> n_trees;
  std::size_t n_classes;  // 0 for values.
};

template <class Way>
void add_votes(const Panel& panel, const Way& way, const Votes& votes, const Execution& execution) {
  route_rows(panel, votes.n_trees.size(), way, execution,
             [&](std::size_t number, std::size_t row, std::size_t leaf) {
               const PackedTree& tree = panel.trees[number];
               ++votes.n_trees[row];
               if (votes.n_classes == 0) {
                 votes.sums[row] += tree.value[leaf];
                 return;
               }
               tree.for_each_count(leaf, [&](std::size_t code, double count) {
                 votes.sums[row * votes.n_classes + code] += count / tree.weight[leaf];
               });
             });
}

}  // namespace survtree
