// Weighted sums of outer products. A threaded BLAS spends longer waking its threads than adding
// when the matrix is tall and narrow, and its sums can depend on their number.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <vector>

#include "survtree/core/cpu.hpp"
#include "survtree/core/parallel.hpp"
#include "survtree/core/span.hpp"

namespace survtree {

namespace detail {

using Quad = double __attribute__((vector_size(32)));
inline constexpr std::size_t kGramRows = 64;

// One 4 by 4 tile of the sum over rows of left * right', which stays in registers meanwhile.
inline void add_tile(const double* left, const double* right, std::size_t n_rows,
                     std::size_t stride, double* total) {
  Quad sums[4] = {};
  for (std::size_t at = 0; at < n_rows * stride; at += stride) {
    Quad values;
    std::memcpy(&values, right + at, sizeof values);  // It may not be aligned.
    for (int j = 0; j < 4; ++j) sums[j] += left[at + j] * values;
  }
  for (int j = 0; j < 4; ++j) {
    Quad sum;
    std::memcpy(&sum, total + j * stride, sizeof sum);
    sum += sums[j];
    std::memcpy(total + j * stride, &sum, sizeof sum);
  }
}

}  // namespace detail

// The sum over rows of weight * x x'. Both matrices are row-major, with `width` columns.
inline std::vector<double> gram(const double* x, Span<const double> weight, std::size_t width,
                                const Execution& execution) {
  const std::size_t stride = (width + 3) / 4 * 4, height = detail::kGramRows;
  std::vector<double> plain(height * stride), weighted(height * stride), upper(stride * stride);
  dispatch(chosen_simd(), [&](auto) {
    for (std::size_t top = 0; top < weight.size(); top += height) {
      execution.if_large(width >= 64 || top % (256 * height) == 0).poll();
      const std::size_t n_rows = std::min(height, weight.size() - top);
      for (std::size_t r = 0; r < n_rows; ++r) {
        const double* row = x + (top + r) * width;
        const double own = weight[top + r];
        double* __restrict copy = plain.data() + r * stride;
        double* __restrict scaled = weighted.data() + r * stride;
        for (std::size_t j = 0; j < width; ++j) scaled[j] = own * (copy[j] = row[j]);
      }
      for (std::size_t j = 0; j < stride; j += 4) {
        for (std::size_t k = j; k < stride; k += 4) {
          detail::add_tile(&weighted[j], &plain[k], n_rows, stride, &upper[j * stride + k]);
        }
      }
    }
  });
  std::vector<double> total(width * width);
  for (std::size_t j = 0; j < width; ++j) {
    for (std::size_t k = j; k < width; ++k) {
      total[j * width + k] = total[k * width + j] = upper[j * stride + k];
    }
  }
  return total;
}

}  // namespace survtree
