// Follow-up cut into blocks at the adaptive tail's thresholds, and each block into bins.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "survtree/curves/follow_up.hpp"
#include "survtree/curves/hazard_trend.hpp"

namespace survtree::detail {

// The shares of the events that lie below each threshold. They cut follow-up into blocks.
inline constexpr std::array<double, 7> kThresholdShares{0.02, 0.08, 0.2, 0.35, 0.5, 0.65, 0.8};
inline constexpr std::size_t kBinsInBlock = 3;
// In log-likelihood, for the two parameters of a block that is left below the threshold.
inline constexpr double kBlockCost = 3;

struct Blocks {
  struct Bin {
    double events, exposure, middle;
  };
  std::vector<Bin> bins;
  std::vector<std::size_t> first_bin;  // Of each block, and then the number of bins.
  std::vector<double> threshold, events_above;

  std::size_t size() const { return threshold.size(); }

  std::vector<TrendBin> under(Trend trend) const {
    std::vector<TrendBin> result;
    for (const Bin& bin : bins) {
      result.push_back({bin.events, bin.exposure, trend_basis(trend, bin.middle),
                        trend_offset(trend, bin.middle)});
    }
    return result;
  }

  // Over the later blocks, which hold about two thirds of the events.
  double late_hazard() const {
    double events = 0, exposure = 0;
    for (std::size_t bin = first_bin[size() / 2]; bin < bins.size(); ++bin) {
      events += bins[bin].events;
      exposure += bins[bin].exposure;
    }
    return events / exposure;
  }
};

// The first step of each block, and then the number of steps. Every block has an event.
inline std::vector<std::size_t> block_edges(const FollowUp& sample, std::size_t first) {
  std::vector<std::size_t> edges;
  const double total = sample.events_from(first);
  double passed = 0;
  std::size_t share = 0;
  for (std::size_t step = first; step < sample.size() && share < kThresholdShares.size(); ++step) {
    passed += sample.events[step];
    if (passed <= kThresholdShares[share] * total) continue;
    edges.push_back(step);
    while (share < kThresholdShares.size() && passed > kThresholdShares[share] * total) ++share;
  }
  edges.push_back(sample.size());
  return edges;
}

inline void add_block(const FollowUp& sample, std::size_t begin, std::size_t end, Blocks& blocks) {
  const double from = sample.time_before(begin), length = sample.time[end - 1] - from;
  blocks.first_bin.push_back(blocks.bins.size());
  blocks.threshold.push_back(from);
  for (std::size_t part = 1, step = begin; part <= kBinsInBlock; ++part) {
    const double lower = sample.time_before(step);
    // The slack keeps a time that lies on the limit on the same side in any unit.
    const double limit = from + length * (static_cast<double>(part) + 1e-9) / kBinsInBlock;
    double events = 0, exposure = 0;
    for (; step < end && (part == kBinsInBlock || sample.time[step] <= limit); ++step) {
      events += sample.events[step];
      exposure += sample.at_risk[step] * (sample.time[step] - sample.time_before(step));
    }
    const double middle = (lower + sample.time_before(step)) / 2;
    if (exposure > 0) {
      blocks.bins.push_back({events, exposure / sample.end(), middle / sample.end()});
    }
  }
}

inline Blocks make_blocks(const FollowUp& sample, std::optional<double> threshold) {
  const std::size_t first = sample.first_after(std::max(sample.start, threshold.value_or(0)));
  std::vector<std::size_t> edges = block_edges(sample, first);
  if (threshold && edges.size() > 1) edges.front() = first;
  Blocks blocks;
  for (std::size_t block = 0; block + 1 < edges.size(); ++block) {
    add_block(sample, edges[block], edges[block + 1], blocks);
  }
  blocks.first_bin.push_back(blocks.bins.size());
  double above = 0;
  blocks.events_above.resize(blocks.size());
  for (std::size_t block = blocks.size(), bin = blocks.bins.size(); block-- > 0;) {
    while (bin > blocks.first_bin[block]) above += blocks.bins[--bin].events;
    blocks.events_above[block] = above;
  }
  return blocks;
}

// The log evidence of the data below each threshold, where each block has a trend of its own.
// Adding it lets thresholds be compared on the same data.
inline std::vector<double> evidence_below(const Blocks& blocks) {
  const std::vector<TrendBin> bins = blocks.under(Trend::kWeibull);
  const NormalPrior loose{0, 2 * blocks.late_hazard()};
  std::vector<double> evidence{0};
  for (std::size_t block = 0; block + 1 < blocks.size(); ++block) {
    const std::size_t first = blocks.first_bin[block], count = blocks.first_bin[block + 1] - first;
    const TrendFit own = fit_trend({bins.data() + first, count}, loose);
    evidence.push_back(evidence.back() + own.log_likelihood - kBlockCost);
  }
  return evidence;
}

}  // namespace survtree::detail
