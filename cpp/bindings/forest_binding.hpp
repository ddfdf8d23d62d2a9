// What the two bindings of forests share: one grows the trees, and one reads them.
#pragma once

#include "binding.hpp"
#include "survtree/forest/bags.hpp"
#include "survtree/forest/timeline.hpp"

namespace survtree::bindings {

// A survtree.forest.bags.Bags, which has checked itself.
inline Bags bags_from(const py::handle& bags) {
  const auto count = [&](const char* name) { return attribute<std::size_t>(bags, name); };
  return {attribute<std::uint64_t>(bags, "key"),
          count("n_rows"),
          count("n_clusters"),
          count("n_draws"),
          attribute<bool>(bags, "replace"),
          attribute_view<std::int32_t>(bags, "cluster_of_row")};
}

// A survtree.forest.timeline.Timeline, which has checked itself.
inline Timeline timeline_from(const py::handle& timeline) {
  return {attribute_view<double>(timeline, "time"),
          attribute_view<std::uint8_t>(timeline, "kind"),
          attribute_view<double>(timeline, "at_risk"),
          attribute_view<double>(timeline, "hazard_before"),
          attribute_view<double>(timeline, "events_before"),
          attribute<double>(timeline, "start"),
          attribute<double>(timeline, "row_weight"),
          attribute<std::size_t>(timeline, "first"),
          attribute<std::size_t>(timeline, "entries_end")};
}

}  // namespace survtree::bindings
