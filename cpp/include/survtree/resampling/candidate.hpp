// A predictor at one node: the splits that the leaf minima allow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "survtree/tree/leaf_minima.hpp"
#include "survtree/tree/node.hpp"

namespace survtree::resampling {

// The minima within one node.
struct Minima {
  Headcount leaf;
  Headcount node;

  bool allow(Headcount left) const { return left.covers(leaf) && (node - left).covers(leaf); }
};

// A column's cut-points are numbered from 1: cut c has c distinct values at or below it.
struct CutRange {
  std::uint32_t first = 1;
  std::uint32_t count = 0;

  bool contains(std::uint32_t cut) const { return cut - first < count; }
  void extend_to(std::uint32_t cut) {
    if (count++ == 0) first = cut;
  }
};

struct Candidate {
  std::size_t feature = 0;
  SortedColumn column;
  CutRange cuts[2];  // With the missing values on the right, and on the left.
  // For a category: where each level's entries begin, and its size. Missing is the last level.
  std::vector<std::uint32_t> level_starts;
  std::vector<Headcount> level_sizes;
  std::vector<double> values;  // Distinct values, if cuts are to be averaged on their scale.

  bool is_categorical() const { return !level_sizes.empty(); }
  bool can_split() const { return is_categorical() || cuts[0].count + cuts[1].count > 0; }
};

// Calls visit(end, size, score) for each run of equal values. `events` may be empty.
template <class Visit>
void for_each_value(const SortedColumn& column, Span<const std::uint8_t> events,
                    Span<const double> scores, Visit&& visit) {
  Headcount size;
  double score = 0;
  for (std::size_t i = 0; i < column.size(); ++i) {
    const std::uint32_t position = position_of(column.entries[i]);
    size += Headcount{1, events.empty() ? 0u : events[position]};
    if (!scores.empty()) score += scores[position];
    if (i + 1 < column.size() && !has_cut_before(column.entries[i + 1])) continue;
    visit(i + 1, size, score);
    size = {};
    score = 0;
  }
}

inline Headcount missing_size(const SortedColumn& column, Span<const std::uint8_t> events) {
  Headcount size{column.n_missing(), 0};
  if (events.empty()) return size;
  for (const Entry entry : column.missing()) size.events += events[position_of(entry)];
  return size;
}

inline Candidate find_candidate(const Node& node, std::size_t feature,
                                Span<const std::uint8_t> events, const Minima& minima) {
  Candidate candidate;
  candidate.feature = feature;
  const SortedColumn& column = candidate.column = node.column(feature);
  if (column.n_cuts == 0) return candidate;

  // Two levels have one split, which the plain scan finds.
  if (node.x.is_categorical(feature) && column.n_cuts > 1) {
    bool leaves_enough = true;
    candidate.level_starts.push_back(0);
    for_each_value(column, events, {}, [&](std::size_t end, Headcount size, double) {
      candidate.level_starts.push_back(static_cast<std::uint32_t>(end));
      candidate.level_sizes.push_back(size);
      leaves_enough &= (minima.node - size).covers(minima.leaf);
    });
    if (!leaves_enough) candidate.level_sizes.clear();
    return candidate;
  }

  const Headcount missing = missing_size(column, events);
  Headcount left;
  std::uint32_t cut = 0;
  for_each_value(column, events, {}, [&](std::size_t end, Headcount size, double) {
    if (end == column.size()) return;
    left += size;
    ++cut;
    if (minima.allow(left)) candidate.cuts[0].extend_to(cut);
    if (missing.units > 0 && minima.allow(left + missing)) candidate.cuts[1].extend_to(cut);
  });
  return candidate;
}

}  // namespace survtree::resampling
