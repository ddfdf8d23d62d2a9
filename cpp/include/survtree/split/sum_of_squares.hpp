// The fall in the weighted sum of squares of a numeric response.
#pragma once

#include <cstddef>
#include <cstdint>

#include "survtree/core/buffer.hpp"
#include "survtree/split/additive.hpp"

namespace survtree {

class SquaredError {
 public:
  struct Sums {
    double residual = 0;  // Weighted, about the node's mean.
    double weight = 0;

    void operator+=(const Sums& other) {
      residual += other.residual;
      weight += other.weight;
    }
  };

  // Both are by row. Weights are positive, or empty for ones.
  SquaredError(Span<const double> y, Span<const double> weights) : y_(y), weights_(weights) {}
  // A copy has the same data, and scratch of its own.
  SquaredError(const SquaredError& other) : SquaredError(other.y_, other.weights_) {}

  bool prepare(Span<const std::uint32_t> units) {
    // Measuring from one of the values keeps the digits of a response with a large offset.
    const double origin = y_[units[0]];
    rows_.resize(units.size());
    double weight = 0, sum = 0;
    for (std::size_t i = 0; i < units.size(); ++i) {
      const Sums row{y_[units[i]] - origin, weight_at(weights_, units[i])};
      rows_[i] = row;
      weight += row.weight;
      sum += row.weight * row.residual;
    }
    const double mean = sum / weight;
    double squares = 0;
    for (Sums& row : Span<Sums>(rows_)) {
      const double residual = row.residual - mean;
      row.residual = row.weight * residual;
      squares += row.residual * residual;
    }
    weight_ = weight;
    rounding_ = 1e-20 * squares;
    return squares > 0;
  }

  void clear(Sums& sums) const { sums = {}; }
  void add(Sums& sums, std::uint32_t position) const { sums += rows_[position]; }
  SURVTREE_INLINE void prefetch(std::uint32_t position) const {
    __builtin_prefetch(&rows_[position]);
  }
  double level_score(const Sums& sums) const { return sums.residual / sums.weight; }

  double gain(const Sums& left) const {
    const double balance = left.weight * (weight_ - left.weight);
    const double gain = left.residual * left.residual * (weight_ / balance);
    return balance > 0 && gain > rounding_ ? gain : 0;
  }

 private:
  Span<const double> y_, weights_;
  Buffer<Sums> rows_;
  double weight_ = 0;
  double rounding_ = 0;
};

using SumOfSquares = Additive<SquaredError>;

}  // namespace survtree
