// Normal equations whose matrix is symmetric and banded. Element (i, i + k) is at [i * band + k].
#pragma once

#include <algorithm>
#include <cstddef>

#include "survtree/core/parallel.hpp"

namespace survtree {

struct Banded {
  std::size_t size, band;  // With band == size the matrix is full.

  std::size_t n_stored() const { return size * band; }
  std::size_t reach(std::size_t row) const { return std::min(band, size - row); }

  // Gaussian elimination in place, which leaves the pivots' inverses on the diagonal. A term whose
  // pivot is not above its floor depends on the earlier ones, and is left out: it solves to zero.
  void factor(double* matrix, const double* floors, const Execution& execution) const {
    for (std::size_t i = 0; i < size; ++i) {
      if (reach(i) >= 256) execution.poll();
      double* row = matrix + i * band;
      const double inverse = row[0] = row[0] > floors[i] ? 1 / row[0] : 0;
      for (std::size_t k = 1; k < reach(i); ++k) {
        const double multiple = row[k] * inverse;
        double* later = row + k * band;
        for (std::size_t m = k; m < reach(i); ++m) later[m - k] -= multiple * row[m];
      }
    }
  }

  void solve(const double* factored, double* x) const {
    for (std::size_t i = 0; i < size; ++i) {
      const double* row = factored + i * band;
      const double multiple = x[i] * row[0];
      for (std::size_t k = 1; k < reach(i); ++k) x[i + k] -= multiple * row[k];
    }
    for (std::size_t i = size; i-- > 0;) {
      const double* row = factored + i * band;
      double rest = x[i];
      for (std::size_t k = reach(i); k-- > 1;) rest -= row[k] * x[i + k];
      x[i] = rest * row[0];
    }
  }

  void multiply(const double* matrix, const double* x, double* product) const {
    std::fill_n(product, size, 0.0);
    for (std::size_t i = 0; i < size; ++i) {
      const double* row = matrix + i * band;
      product[i] += row[0] * x[i];
      for (std::size_t k = 1; k < reach(i); ++k) {
        product[i] += row[k] * x[i + k];
        product[i + k] += row[k] * x[i];
      }
    }
  }
};

}  // namespace survtree
