// Counts of events, censorings and entries at each leaf's own times.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "survtree/core/checks.hpp"
#include "survtree/core/span.hpp"

namespace survtree {

// Counts are kept as bytes when they fit, which is when there are many of them.
struct CountColumn {
  const std::uint8_t* bytes = nullptr;
  const double* reals = nullptr;

  double operator[](std::size_t place) const { return bytes ? bytes[place] : reals[place]; }
};

// What happens to a risk set at one time. The number at risk is the sum of `net_exits` from there
// on, in which an entry counts as a negative exit.
struct CountChange {
  double time, events, net_exits;
};

// Adds up neighbours with the same time.
inline void combine_ties(std::vector<CountChange>& changes) {
  std::size_t kept = 0;
  for (const CountChange& change : changes) {
    if (kept > 0 && changes[kept - 1].time == change.time) {
      changes[kept - 1].events += change.events;
      changes[kept - 1].net_exits += change.net_exits;
    } else {
      changes[kept++] = change;
    }
  }
  changes.resize(kept);
}

inline constexpr auto kEarlier = [](const CountChange& a, const CountChange& b) {
  return a.time < b.time;
};

// A tree's tallies. Nodes are in depth-first order, so a subtree is the range up to `end[node]`.
struct LeafCounts {
  struct Times {
    Span<const std::int64_t> offsets;
    Span<const double> time;

    std::size_t begin(std::size_t node) const { return static_cast<std::size_t>(offsets[node]); }
    Span<const double> of(std::size_t node) const {
      return time.slice(begin(node), begin(node + 1) - begin(node));
    }
    std::size_t after(std::size_t node, double moment) const {
      return begin(node) + count_at_most(of(node), moment);
    }
    bool are_sound(std::size_t n_nodes) const {
      bool sound = are_offsets(offsets, n_nodes, time.size()) &&
                   std::all_of(time.begin(), time.end(), [](double t) { return std::isfinite(t); });
      for (std::size_t node = 0; sound && node < n_nodes; ++node) {
        sound = std::is_sorted(of(node).begin(), of(node).end());
      }
      return sound;
    }
  };
  Span<const std::int64_t> parent, end;
  Times exits, entries;
  CountColumn events, censored, entered;

  std::size_t size() const { return parent.size(); }
  std::size_t end_of(std::size_t node) const { return static_cast<std::size_t>(end[node]); }

  // Appends a leaf's changes in (from, to], and returns the number at risk just after `to`.
  double append(std::size_t leaf, double from, double to, std::vector<CountChange>& changes) const {
    const std::size_t exits_end = exits.after(leaf, to), entries_end = entries.after(leaf, to);
    for (std::size_t i = exits.after(leaf, from); i < exits_end; ++i) {
      changes.push_back({exits.time[i], events[i], events[i] + censored[i]});
    }
    for (std::size_t i = entries.after(leaf, from); i < entries_end; ++i) {
      changes.push_back({entries.time[i], 0, -entered[i]});
    }
    // With entry times, count from the nearer end: those yet to leave, or those who have come.
    const bool early = entries_end > entries.begin(leaf) &&
                       exits_end - exits.begin(leaf) < exits.begin(leaf + 1) - exits_end;
    if (early) return -net_exits(exits.begin(leaf), exits_end, entries.begin(leaf), entries_end);
    return net_exits(exits_end, exits.begin(leaf + 1), entries_end, entries.begin(leaf + 1));
  }

  // Arrays from outside, such as a file, must pass this before anything follows their indices.
  void check() const {
    bool nested = size() > 0 && end.size() == size() && end_of(0) == size();
    for (std::size_t node = 1; nested && node < size(); ++node) {
      const auto above = static_cast<std::size_t>(parent[node]);
      nested = above < node && node < end_of(node) && end_of(node) <= end_of(above);
    }
    require_sound(nested, "the tree", "a node's counts have no parent");
    require_sound(exits.are_sound(size()) && entries.are_sound(size()), "the tree",
                  "the times of its counts are out of order");
  }

 private:
  double net_exits(std::size_t exit, std::size_t exits_end, std::size_t entry,
                   std::size_t entries_end) const {
    double sum = 0;
    for (; exit < exits_end; ++exit) sum += events[exit] + censored[exit];
    for (; entry < entries_end; ++entry) sum -= entered[entry];
    return sum;
  }
};

// The share of those at risk who fail. With fractional weights, rounding must not leave survivors.
inline double hazard_of(double events, double at_risk) {
  return at_risk > events * (1 + 1e-11) ? events / at_risk : events > 0;
}

}  // namespace survtree
