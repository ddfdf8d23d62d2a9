// A tree as parallel arrays, and routing through it.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "survtree/core/checks.hpp"
#include "survtree/core/predictors.hpp"
#include "survtree/tree/rule.hpp"

namespace survtree {

inline constexpr std::int32_t kNoChild = -1;

// Nodes are in depth-first order: a node's left child is the next one, and a subtree is a range.
struct FlatTree {
  std::vector<std::int32_t> right;
  std::vector<std::int64_t> n_units;
  std::vector<double> statistic;
  std::vector<double> margin;  // From the threshold to the nearest training value.
  std::vector<std::uint8_t> missing_left;
  std::vector<std::uint8_t> saw_missing;
  // Node i has the rules from rule_offsets[i] to rule_offsets[i + 1]: its own, then surrogates.
  std::vector<std::int64_t> rule_offsets{0};

  std::vector<std::int32_t> rule_feature;
  std::vector<double> rule_threshold;
  std::vector<std::uint8_t> rule_match_left;
  std::vector<std::int64_t> category_offsets{0};
  std::vector<std::int32_t> categories;

  // Calls visit(name, array) for each array.
  template <class Visit>
  void for_each_array(Visit&& visit) {
    visit("right", right);
    visit("n_units", n_units);
    visit("statistic", statistic);
    visit("margin", margin);
    visit("missing_left", missing_left);
    visit("saw_missing", saw_missing);
    visit("rule_offsets", rule_offsets);
    visit("rule_feature", rule_feature);
    visit("rule_threshold", rule_threshold);
    visit("rule_match_left", rule_match_left);
    visit("category_offsets", category_offsets);
    visit("categories", categories);
  }

  std::size_t size() const { return right.size(); }
  bool is_leaf(std::size_t node) const { return right[node] == kNoChild; }

  void add_rule(const Rule& rule) {
    rule_feature.push_back(rule.feature);
    rule_threshold.push_back(rule.threshold);
    rule_match_left.push_back(rule.match_goes_left);
    categories.insert(categories.end(), rule.categories.begin(), rule.categories.end());
    category_offsets.push_back(static_cast<std::int64_t>(categories.size()));
  }

  std::size_t child(std::size_t node, const Predictors& x, std::size_t row) const {
    bool left = missing_left[node];
    for (std::int64_t rule = rule_offsets[node]; rule < rule_offsets[node + 1]; ++rule) {
      const double value = x.at(row, rule_feature[rule]);
      if (std::isnan(value)) continue;
      const Span<const std::int32_t> listed(categories.data() + category_offsets[rule],
                                            category_offsets[rule + 1] - category_offsets[rule]);
      left = matches(value, rule_threshold[rule], listed) == bool(rule_match_left[rule]);
      break;
    }
    return left ? node + 1 : right[node];
  }

  std::size_t leaf_of(const Predictors& x, std::size_t row) const {
    std::size_t node = 0;
    while (!is_leaf(node)) node = child(node, x, row);
    return node;
  }

  // Arrays from outside, such as a file, must pass this before anything follows their indices.
  void check(std::size_t n_columns) const {
    const std::size_t n = size(), n_rules = rule_feature.size();
    expect(n > 0 && n_units.size() == n && statistic.size() == n && margin.size() == n &&
               missing_left.size() == n && saw_missing.size() == n &&
               rule_threshold.size() == n_rules && rule_match_left.size() == n_rules,
           "its arrays differ in length");
    expect(are_offsets(rule_offsets, n, n_rules) &&
               are_offsets(category_offsets, n_rules, categories.size()),
           "its offsets are out of order");
    expect(all_below(rule_feature, n_columns), "a rule names an unknown predictor");
    std::vector<std::int64_t> awaited{static_cast<std::int64_t>(n)};
    for (std::size_t node = 0; node < n; ++node) {
      expect(!awaited.empty(), "a node has no parent");
      if (is_leaf(node)) {
        expect(awaited.back() == static_cast<std::int64_t>(node + 1), "a child is out of place");
        awaited.pop_back();
      } else {
        expect(rule_offsets[node] < rule_offsets[node + 1], "a split has no rule");
        awaited.push_back(right[node]);
      }
    }
    expect(awaited.empty(), "a child is missing");
  }

 private:
  static void expect(bool condition, const char* fault) {
    require_sound(condition, "the tree", fault);
  }
};

}  // namespace survtree
