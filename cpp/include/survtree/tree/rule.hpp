// How a node sends a row left or right.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "survtree/core/span.hpp"

namespace survtree {

// As a threshold, it leaves only the missing values on the other side.
inline constexpr double kAnyValue = std::numeric_limits<double>::infinity();
// The threshold of a rule on categories.
inline constexpr double kNoThreshold = std::numeric_limits<double>::quiet_NaN();

inline bool matches(double value, double threshold, Span<const std::int32_t> categories) {
  if (!std::isnan(threshold)) return value <= threshold;
  return std::binary_search(categories.begin(), categories.end(), value);
}

// A value matches if it is at most `threshold` or, for categories, if it is listed.
struct Rule {
  std::int32_t feature = -1;
  double threshold = kNoThreshold;
  std::vector<std::int32_t> categories;  // Ascending.
  bool match_goes_left = true;

  bool is_categorical() const { return std::isnan(threshold); }
  bool sends_left(double value) const {
    return matches(value, threshold, categories) == match_goes_left;
  }
};

// A selector's answer. The grower settles where unseen values go.
struct Split {
  Rule rule;
  bool missing_left = false;
  double statistic = 0;
  std::vector<Rule> surrogates = {};  // Asked in turn for a row that lacks the rule's feature.
};

}  // namespace survtree
