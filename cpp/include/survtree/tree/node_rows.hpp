// Each node's rows, for statistics that cannot be added up from the leaves.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "survtree/core/parallel.hpp"
#include "survtree/core/span.hpp"
#include "survtree/tree/flat_tree.hpp"

namespace survtree {

// Calls visit(node, items) for every node of the grown tree that any item reaches, parents first.
// An item has a member `leaf`. Items keep their order within each node.
template <class Item, class Visit>
void for_each_node(const FlatTree& tree, std::vector<Item> items, const Execution& execution,
                   Visit&& visit) {
  std::vector<Span<Item>> of_node(tree.size());
  std::vector<Item> right(items.size());
  of_node[0] = items;
  for (std::size_t node = 0; node < tree.size(); ++node) {
    const Span<Item> own = of_node[node];
    if (own.empty()) continue;
    execution.if_large(own.size() > 1000).poll();
    visit(node, Span<const Item>(own));
    if (tree.is_leaf(node)) continue;
    const std::int32_t right_child = tree.right[node];
    std::size_t n_left = 0, n_right = 0;
    for (const Item item : own) {
      own[n_left] = right[n_right] = item;
      n_left += item.leaf < right_child;
      n_right += item.leaf >= right_child;
    }
    std::copy_n(right.data(), n_right, own.data() + n_left);
    of_node[node + 1] = own.slice(0, n_left);
    of_node[right_child] = own.slice(n_left, n_right);
  }
}

struct RoutedUnit {
  std::uint32_t unit;
  std::int32_t leaf;
};

// Calls visit(node, units, the same with their leaves).
template <class Visit>
void for_each_node_units(const FlatTree& tree, std::vector<RoutedUnit> routed,
                         const Execution& execution, Visit&& visit) {
  std::vector<std::uint32_t> units;
  for_each_node(tree, std::move(routed), execution,
                [&](std::size_t node, Span<const RoutedUnit> own) {
                  units.resize(own.size());
                  for (std::size_t i = 0; i < own.size(); ++i) units[i] = own[i].unit;
                  visit(node, Span<const std::uint32_t>(units), own);
                });
}

}  // namespace survtree
