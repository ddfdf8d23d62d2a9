// The terms of deviances and entropies.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "survtree/core/cpu.hpp"

namespace survtree {

inline double deviance_term(double observed, double expected) {
  return observed > 0 && expected > 0 ? 2 * observed * std::log(observed / expected) : 0;
}

// Rounding can leave an empty sum just below zero.
inline double x_log_x(double x) { return x > 0 ? x * std::log(x) : 0; }

// The same, from a table where x is a count.
class XLogX {
 public:
  // Announces arguments from 0 to `largest`: sums over `n_units` units, and perhaps all whole.
  void expect(double largest, bool whole, std::size_t n_units) {
    tabled_ = whole && largest <= 8.0 * double(n_units);
    while (tabled_ && double(table_.size()) <= largest) {
      table_.push_back(x_log_x(double(table_.size())));
    }
  }

  SURVTREE_INLINE double operator()(double x) const {
    return tabled_ ? table_[static_cast<std::int64_t>(x)] : x_log_x(x);
  }

 private:
  bool tabled_ = false;
  std::vector<double> table_;
};

}  // namespace survtree
