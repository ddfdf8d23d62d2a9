// Draws from continuous distributions. The standard library's differ between implementations.
// Rejection loops accept NaN, which they would otherwise reject for ever.
#pragma once

#include <cmath>

#include "survtree/core/random.hpp"

namespace survtree {

inline double draw_exponential(RandomStream& random) { return -std::log(1 - random.uniform()); }

// Box and Muller (1958).
inline double draw_normal(RandomStream& random) {
  const double radius = std::sqrt(2 * draw_exponential(random));
  return radius * std::cos(6.283185307179586 * random.uniform());
}

// A normal value above `bound`, by rejection from an exponential (Robert 1995).
inline double draw_normal_above(double bound, RandomStream& random) {
  const double rate = (bound + std::sqrt(bound * bound + 4)) / 2;
  while (true) {
    const double value = bound + draw_exponential(random) / rate;
    if (!(random.uniform() >= std::exp(-(value - rate) * (value - rate) / 2))) return value;
  }
}

// The logarithm of a gamma variate (Marsaglia and Tsang 2000). Small shapes would underflow.
inline double draw_log_gamma(RandomStream& random, double shape) {
  const double boost = shape < 1 ? -draw_exponential(random) / shape : 0;
  const double base = shape + (shape < 1) - 1.0 / 3, spread = 1 / std::sqrt(9 * base);
  while (true) {
    const double normal = draw_normal(random), root = 1 + spread * normal;
    if (root <= 0) continue;
    const double cube = root * root * root, log_cube = std::log(cube);
    if (!(-draw_exponential(random) >= normal * normal / 2 + base * (1 - cube + log_cube))) {
      return std::log(base) + log_cube + boost;
    }
  }
}

inline double draw_beta(RandomStream& random, double successes, double failures) {
  if (std::abs(successes - 1) < 1e-6) return -std::expm1(-draw_exponential(random) / failures);
  const double log_successes = draw_log_gamma(random, successes);
  return 1 / (1 + std::exp(draw_log_gamma(random, failures) - log_successes));
}

}  // namespace survtree
