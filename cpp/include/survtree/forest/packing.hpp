// Turns a grown tree into a packed one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "survtree/forest/leaves.hpp"
#include "survtree/forest/packed_tree.hpp"
#include "survtree/tree/flat_tree.hpp"

namespace survtree {

namespace detail {

// Everything but the weights, and the leaves' values and counts. A node's own threshold must send
// lower values left.
inline OwnedTree pack_splits(const FlatTree& flat) {
  OwnedTree tree;
  tree.right = flat.right;
  tree.category_offsets.push_back(0);
  const auto add_rule = [&](std::int64_t rule, bool missing_left) {
    const bool exists = rule >= 0;
    tree.feature.push_back(exists ? flat.rule_feature[rule] : 0);
    tree.value.push_back(exists ? flat.rule_threshold[rule] : 0);
    tree.flags.push_back(missing_left * kMissingGoesLeft |
                         (exists && flat.rule_match_left[rule]) * kMatchGoesLeft);
    tree.next_rule.push_back(-1);
    if (exists) {
      tree.categories.insert(tree.categories.end(),
                             flat.categories.begin() + flat.category_offsets[rule],
                             flat.categories.begin() + flat.category_offsets[rule + 1]);
    }
    tree.category_offsets.push_back(static_cast<std::uint32_t>(tree.categories.size()));
  };

  double total = 0;
  for (std::size_t node = 0; node < flat.size(); ++node) {
    add_rule(flat.is_leaf(node) ? -1 : flat.rule_offsets[node], flat.missing_left[node]);
    if (!flat.is_leaf(node)) total += flat.statistic[node];
  }
  for (std::size_t node = 0; node < flat.size(); ++node) {
    tree.share.push_back(flat.is_leaf(node) ? 0 : static_cast<float>(flat.statistic[node] / total));
    std::size_t previous = node;
    for (auto rule = flat.rule_offsets[node] + 1; rule < flat.rule_offsets[node + 1]; ++rule) {
      tree.next_rule[previous] = static_cast<std::int32_t>(tree.feature.size());
      previous = tree.feature.size();
      add_rule(rule, false);
    }
  }
  if (tree.feature.size() == flat.size()) tree.next_rule.clear();
  if (tree.categories.empty()) tree.category_offsets.clear();
  return tree;
}

inline void shrink_counts(OwnedTree& tree) {
  if (tree.counts.empty()) tree.tally_offsets.clear();
  const auto is_byte = [](double count) { return count < 256 && count == double(int(count)); };
  if (!std::all_of(tree.counts.begin(), tree.counts.end(), is_byte)) return;
  tree.small_counts.assign(tree.counts.begin(), tree.counts.end());
  tree.counts.clear();
}

}  // namespace detail

// `rows` are the bag's, leaf after leaf.
template <class Leaf>
OwnedTree pack_tree(const FlatTree& flat, LeafRows rows, Span<const double> weights,
                    const Leaf& leaf) {
  OwnedTree tree = detail::pack_splits(flat);
  tree.weight.resize(flat.size());
  tree.tally_offsets.push_back(0);
  Tally tally;
  for (std::size_t node = 0, first = 0; node < flat.size(); ++node) {
    if (flat.is_leaf(node)) {
      const LeafRows own = rows.slice(first, flat.n_units[node]);
      first += own.size();
      for (const std::uint32_t row : own) tree.weight[node] += weights[row];
      tally.clear();
      tree.value[node] = leaf(own, weights, tally);
      for (const SlotCount& count : tally) {
        tree.slots.push_back(count.slot);
        tree.counts.push_back(count.weight);
      }
    }
    tree.tally_offsets.push_back(static_cast<std::uint32_t>(tree.slots.size()));
  }
  for (std::size_t node = flat.size(); node-- > 0;) {
    if (flat.is_leaf(node)) continue;
    tree.weight[node] = tree.weight[node + 1] + tree.weight[flat.right[node]];
  }
  detail::shrink_counts(tree);
  tree.for_each_array([](const char*, auto& values) { values.shrink_to_fit(); });
  return tree;
}

}  // namespace survtree
