// Hands a sorted column on to a node's two children, without sorting again.
#pragma once

#include <cstddef>
#include <cstdint>

#include "survtree/split/sorted_column.hpp"

namespace survtree {

// Where a unit goes when its node is divided: its position in its child, with this bit for right.
inline constexpr std::uint32_t kMovesRight = kCutBefore;

namespace detail {

// Without ties, every entry but a column's first has a mark, and none needs to be carried over.
template <bool kHasTies, bool kPrefetch>
void divide_entries(const SortedColumn column, const std::uint32_t* moves, Entry* left,
                    Entry* right, ColumnCounts& left_counts, ColumnCounts& right_counts) {
  std::size_t i = 0, n_right = 0;
  Entry left_cut = kCutBefore, right_cut = kCutBefore;  // A mark waits for its side's next entry.
  const auto divide_up_to = [&](std::size_t end) {
#pragma GCC unroll 4
    for (; i < end; ++i) {
      if (kPrefetch) __builtin_prefetch(&moves[position_ahead(column.entries, i)]);
      const Entry entry = column.entries[i];
      const std::uint32_t move = moves[position_of(entry)];
      if (kHasTies) {
        left_cut |= entry & kCutBefore;
        right_cut |= entry & kCutBefore;
        // Each store counts only on its own side, where the move's top bit is known.
        left[i - n_right] = move | left_cut;
        right[n_right] = move ^ kMovesRight ^ right_cut;
        left_cut &= move;
        right_cut &= ~move;
      } else {
        left[i - n_right] = right[n_right] = move | kCutBefore;
      }
      n_right += move >> 31;
    }
  };
  divide_up_to(column.n_present);
  left_counts.n_present = static_cast<std::uint32_t>(i - n_right);
  right_counts.n_present = static_cast<std::uint32_t>(n_right);
  divide_up_to(column.size());

  const auto count_cuts = [](Entry* entries, std::size_t n) -> std::uint32_t {
    if (n == 0) return 0;
    std::uint32_t n_values = kHasTies ? 0 : static_cast<std::uint32_t>(n);
    for (std::size_t j = 0; kHasTies && j < n; ++j) n_values += entries[j] >> 31;
    entries[0] = position_of(entries[0]);
    return n_values - 1;
  };
  left_counts.n_cuts = count_cuts(left, i - n_right);
  right_counts.n_cuts = count_cuts(right, n_right);
}

// For long runs of equal values: each side's part of a run gets its mark afterwards.
inline void divide_runs(const SortedColumn column, const std::uint32_t* moves, Entry* left,
                        Entry* right, ColumnCounts& left_counts, ColumnCounts& right_counts) {
  const Entry* entries = column.entries.data();
  const std::size_t n = column.size();
  left_counts = right_counts = {};
  const auto close_run = [](Entry* side, std::size_t begin, std::size_t end, bool is_present,
                            ColumnCounts& counts) {
    if (is_present) counts.n_present = static_cast<std::uint32_t>(end);
    if (begin == 0 || begin == end) return;
    side[begin] |= kCutBefore;
    ++counts.n_cuts;
  };
  for (std::size_t i = 0, n_right = 0; i < n;) {
    const std::size_t left_begin = i - n_right, right_begin = n_right;
    Entry position = position_of(entries[i]);
    do {
      const std::uint32_t move = moves[position];
      left[i - n_right] = move;
      right[n_right] = position_of(move);
      n_right += move >> 31;
    } while (++i < n && !has_cut_before(position = entries[i]));
    close_run(left, left_begin, i - n_right, i <= column.n_present, left_counts);
    close_run(right, right_begin, n_right, i <= column.n_present, right_counts);
  }
}

}  // namespace detail

// Divides a column stably: the left child's entries go to `left`, which may be the column itself,
// and the right child's to `right`. Each needs room for one entry more, unless it has the
// size of the whole column.
inline void divide_column(const SortedColumn& column, const std::uint32_t* moves, Entry* left,
                          Entry* right, ColumnCounts& left_counts, ColumnCounts& right_counts) {
  using detail::divide_entries;
  const bool has_ties = column.n_cuts + 1 < column.size();
  const bool is_large = column.size() >= 4 * kLargeNode;
  constexpr std::size_t kLongRun = 16;
  if (!is_large && (column.n_cuts + 1) * kLongRun <= column.size()) {
    return detail::divide_runs(column, moves, left, right, left_counts, right_counts);
  }
  const auto divide = has_ties
                          ? (is_large ? divide_entries<true, true> : divide_entries<true, false>)
                          : (is_large ? divide_entries<false, true> : divide_entries<false, false>);
  divide(column, moves, left, right, left_counts, right_counts);
}

}  // namespace survtree
