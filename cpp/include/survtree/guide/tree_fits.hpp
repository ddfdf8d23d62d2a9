// The fits of all the nodes of a grown tree, and their losses on other units.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "survtree/guide/node_fit.hpp"
#include "survtree/tree/node_rows.hpp"

namespace survtree::guide {

// Flat, by node and response. A response without values in a node has its parent's coefficients.
struct TreeFits {
  std::vector<double> coefficients, squares, weight, covariance;
};

// The sandwich estimate, which lets the rows of one unit be correlated in any way.
template <class D>
void write_covariances(D design, const NodeFit& fit, NodeFit::Work& work, double* covariances) {
  const std::size_t size = design.size(), n_responses = design.data.n_responses;
  std::vector<double> scores(n_responses * size);
  for (std::size_t position = 0; position < fit.units.size(); ++position) {
    std::fill(scores.begin(), scores.end(), 0.0);
    design.add_moments(fit.units[position], fit.residuals(design, position), scores.data());
    for (std::size_t i = 0; i < scores.size(); i += size) {
      for (std::size_t a = i; a < i + size; ++a) {
        for (std::size_t b = 0; b < size; ++b) {
          covariances[a * size + b] += scores[a] * scores[i + b];
        }
      }
    }
  }
  for (std::size_t response = 0; response < n_responses; ++response) {
    double* matrix = covariances + response * size * size;
    fit.factor(design, fit.sums.data(), response, work);
    for (int side = 0; side < 2; ++side) {
      for (std::size_t a = 0; a < size; ++a) {
        design.banded().solve(work.factored.data(), matrix + a * size);
      }
      for (std::size_t a = 0; a < size; ++a) {
        for (std::size_t b = 0; b < a; ++b) std::swap(matrix[a * size + b], matrix[b * size + a]);
      }
    }
  }
}

// A unit whose leaf is -1 takes no part.
inline TreeFits fit_nodes(const Observations& data, const FlatTree& tree,
                          Span<const std::int32_t> leaf_of_unit, bool with_covariance,
                          const Execution& execution) {
  std::vector<RoutedUnit> routed;
  for (std::uint32_t unit = 0; unit < leaf_of_unit.size(); ++unit) {
    if (leaf_of_unit[unit] >= 0) routed.push_back({unit, leaf_of_unit[unit]});
  }
  const std::size_t d = data.n_responses, size = data.n_terms, n = tree.size() * d;
  TreeFits fits{std::vector<double>(n * size), std::vector<double>(n), std::vector<double>(n),
                std::vector<double>(with_covariance ? n * size * size : 0)};
  NodeFit fit;
  NodeFit::Work work;
  for_each_node_units(tree, std::move(routed), execution, [&](std::size_t node, auto units, auto) {
    with_design(data, [&](auto design) {
      fit.fit(design, units, work);
      if (!with_covariance) return;
      write_covariances(design, fit, work, &fits.covariance[node * d * size * size]);
    });
    std::copy_n(fit.coefficients.data(), d * size, &fits.coefficients[node * d * size]);
    std::copy_n(fit.squares.data(), d, &fits.squares[node * d]);
    std::copy_n(fit.weight.data(), d, &fits.weight[node * d]);
  });
  for (std::size_t i = 0; i < n; ++i) {
    const std::size_t node = i / d;
    if (tree.is_leaf(node)) continue;
    for (const std::size_t child : {i + d, tree.right[node] * d + i % d}) {
      if (fits.weight[child] > 0) continue;
      std::copy_n(&fits.coefficients[i * size], size, &fits.coefficients[child * size]);
    }
  }
  return fits;
}

// Each unit's weighted squared distance from the fit of the node that is listed with it.
inline std::vector<double> unit_losses(const Observations& data, Span<const double> coefficients,
                                       Span<const std::uint32_t> units,
                                       Span<const std::uint32_t> nodes) {
  std::vector<double> losses(units.size()), residuals;
  with_design(data, [&](auto design) {
    for (std::size_t i = 0; i < units.size(); ++i) {
      residuals.resize(design.n_rows(units[i]) * data.n_responses);
      const double* own = &coefficients[nodes[i] * data.n_responses * data.n_terms];
      design.residuals(units[i], own, residuals.data());
      for (const double residual : residuals) {
        if (!std::isnan(residual)) losses[i] += data.weight(units[i]) * residual * residual;
      }
    }
  });
  return losses;
}

}  // namespace survtree::guide
