// A forest's tree: the flat tree less what only reports need, laid out for routing many rows.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "survtree/core/checks.hpp"
#include "survtree/tree/flat_tree.hpp"

namespace survtree {

inline constexpr std::uint8_t kMissingGoesLeft = 1, kMatchGoesLeft = 2;

// Nodes are in depth-first order. `Column` is a vector, or a view of one.
template <template <class> class Column>
struct PackedArrays {
  // By node.
  Column<std::int32_t> right;
  Column<double> weight;  // Of the bag's rows that reach it.
  Column<float> share;    // Its part of the sum of the tree's split statistics.

  // By rule. Rule i is node i's own, and the surrogates follow those of all nodes.
  Column<std::int32_t> feature;
  Column<double> value;  // The threshold, NaN for categories, or what a leaf predicts.
  Column<std::uint8_t> flags;
  Column<std::int32_t> next_rule;          // -1 after the last. Empty without surrogates.
  Column<std::uint32_t> category_offsets;  // Empty without categories.
  Column<std::int32_t> categories;

  // Leaf i has counts from tally_offsets[i] to tally_offsets[i + 1], at rising slots: its classes,
  // or its places on a timeline. Empty if leaves hold only their value.
  Column<std::uint32_t> tally_offsets;
  Column<std::uint32_t> slots;
  Column<std::uint8_t> small_counts;  // One of these two is empty.
  Column<double> counts;

  // Calls visit(name, array) for each array.
  template <class Visit>
  void for_each_array(Visit&& visit) {
    visit("right", right);
    visit("weight", weight);
    visit("share", share);
    visit("feature", feature);
    visit("value", value);
    visit("flags", flags);
    visit("next_rule", next_rule);
    visit("category_offsets", category_offsets);
    visit("categories", categories);
    visit("tally_offsets", tally_offsets);
    visit("slots", slots);
    visit("small_counts", small_counts);
    visit("counts", counts);
  }
};

using OwnedTree = PackedArrays<Owned>;

struct PackedTree : PackedArrays<Viewed> {
  std::size_t size() const { return right.size(); }
  bool is_leaf(std::size_t node) const { return right[node] == kNoChild; }

  // value_of(feature) gives the row's values.
  template <class ValueOf>
  bool goes_left(std::size_t node, ValueOf&& value_of) const {
    const double own = value_of(feature[node]);
    if (__builtin_expect(!std::isunordered(own, value[node]), 1)) return own <= value[node];
    for (auto rule = static_cast<std::int32_t>(node); rule >= 0;) {
      const double given = value_of(feature[rule]);
      if (!std::isnan(given)) {
        return matches(given, value[rule], listed(rule)) == bool(flags[rule] & kMatchGoesLeft);
      }
      rule = next_rule.empty() ? -1 : next_rule[rule];
    }
    return flags[node] & kMissingGoesLeft;
  }

  // Calls visit(slot, count).
  template <class Visit>
  void for_each_count(std::size_t leaf, Visit&& visit) const {
    const auto read = [&, end = tally_offsets[leaf + 1]](const auto& stored) {
      for (std::size_t i = tally_offsets[leaf]; i < end; ++i) visit(slots[i], double(stored[i]));
    };
    counts.empty() ? read(small_counts) : read(counts);
  }

  // Returns how many there are.
  std::size_t prefetch_counts(std::size_t leaf) const {
    const std::size_t first = tally_offsets[leaf], end = tally_offsets[leaf + 1];
    __builtin_prefetch(slots.data() + first);
    __builtin_prefetch(slots.data() + end);
    counts.empty() ? __builtin_prefetch(small_counts.data() + first)
                   : __builtin_prefetch(counts.data() + first);
    return end - first;
  }

  // Arrays from outside, such as a file, must pass this before anything follows their indices.
  // `n_slots` is 0 for leaves without counts.
  void check(std::size_t n_columns, std::size_t n_slots) const {
    const std::size_t n = size(), n_rules = feature.size();
    expect(n > 0 && weight.size() == n && share.size() == n && n_rules >= n &&
               value.size() == n_rules && flags.size() == n_rules &&
               (next_rule.empty() || next_rule.size() == n_rules) &&
               (counts.empty() ? small_counts.size() : counts.size()) == slots.size(),
           "its arrays differ in length");
    expect(
        (category_offsets.empty() || are_offsets(category_offsets, n_rules, categories.size())) &&
            (n_slots == 0 || are_offsets(tally_offsets, n, slots.size())),
        "its offsets are out of order");
    expect(all_below(feature, n_columns), "a rule names an unknown predictor");
    for (std::size_t rule = 0; rule < next_rule.size(); ++rule) {
      expect(leads_on(rule, next_rule[rule], n_rules), "a surrogate is out of place");
    }
    for (std::size_t node = 0; node < n; ++node) {
      expect(leads_on(node + 1, right[node], n), "a child is out of place");
      expect(weight[node] > 0, "a node has no weight");
      expect(n_slots == 0 || !is_leaf(node) || has_counts(node, n_slots),
             "a leaf's counts are out of place");
    }
  }

 private:
  Span<const std::int32_t> listed(std::size_t rule) const {
    if (category_offsets.empty()) return {};
    const std::size_t first = category_offsets[rule];
    return categories.slice(first, category_offsets[rule + 1] - first);
  }

  bool has_counts(std::size_t leaf, std::size_t n_slots) const {
    const std::size_t first = tally_offsets[leaf], end = tally_offsets[leaf + 1];
    bool rising = true;
    for (std::size_t i = first + 1; i < end; ++i) rising &= slots[i - 1] < slots[i];
    return rising && first < end && slots[end - 1] < n_slots;
  }

  static bool leads_on(std::size_t from, std::int32_t to, std::size_t end) {
    return to == -1 || (from < std::size_t(to) && std::size_t(to) < end);
  }

  static void expect(bool condition, const char* fault) {
    require_sound(condition, "a tree", fault);
  }
};

}  // namespace survtree
