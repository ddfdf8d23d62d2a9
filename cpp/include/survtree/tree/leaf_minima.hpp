// The least that each side of a split must hold. The minima count units, not weights.
#pragma once

#include <cstddef>
#include <cstdint>

#include "survtree/split/cut.hpp"
#include "survtree/split/sorted_column.hpp"

namespace survtree {

// What the minima count.
struct Headcount {
  std::size_t units = 0, events = 0;

  void operator+=(Headcount other) { *this = *this + other; }
  Headcount operator+(Headcount other) const {
    return {units + other.units, events + other.events};
  }
  Headcount operator-(Headcount other) const {
    return {units - other.units, events - other.events};
  }
  bool covers(Headcount other) const { return units >= other.units && events >= other.events; }
};

struct LeafMinima {
  std::size_t units = 1;  // At least 1.
  std::size_t events = 0;
  Span<const std::uint8_t> event = {};  // By row. Read only if counts_events().
  // The minimum of units for a side with fewer than kFewEvents. Where events are rare, one or two
  // in a small group give a huge statistic by chance.
  std::size_t units_if_few_events = 0;

  static constexpr std::size_t kFewEvents = 5;

  bool counts_events() const { return events > 0 || units_if_few_events > units; }

  // `rows` are the node's units, to which the entries point.
  Window window(Span<const std::uint32_t> rows, Span<const Entry> entries) const {
    const std::size_t n = entries.size();
    const auto needed = [&](auto&& entry_at) {
      if (!counts_events()) return units;
      Headcount side;
      while (side.units < n && !suffice(side)) {
        side += {1, event[rows[position_of(entry_at(side.units))]]};
      }
      return side.units;
    };
    const std::size_t left = needed([&](std::size_t i) { return entries[i]; });
    const std::size_t right = needed([&](std::size_t i) { return entries[n - 1 - i]; });
    return left + right <= n ? Window{left, n - right} : Window{};
  }

  Headcount size_of(Span<const std::uint32_t> rows, Span<const Entry> entries) const {
    Headcount size{entries.size(), 0};
    if (!counts_events()) return size;
    for (const Entry entry : entries) size.events += event[rows[position_of(entry)]];
    return size;
  }

  bool allow(Headcount left, Headcount whole) const {
    return suffice(left) && suffice(whole - left);
  }

  bool suffice(Headcount side) const {
    return side.covers({units, events}) &&
           (side.events >= kFewEvents || side.units >= units_if_few_events);
  }
};

}  // namespace survtree
