#include "binding.hpp"
#include "survtree/curves/borrowing.hpp"
#include "survtree/curves/leaf_tally.hpp"

namespace survtree::bindings {
namespace {

SortedRows sorted_rows(const Array<double>& time, const Optional<std::int32_t>& leaf,
                       const Optional<bool>& event, const Optional<double>& weight,
                       std::size_t n_nodes) {
  const SortedRows rows{view(time), view(leaf), view(event), view(weight)};
  require_length_or_empty(rows.time.size(), rows.leaf, rows.event, rows.weight);
  require(n_nodes > 0 && all_below(rows.leaf, n_nodes), "a row's leaf is not a node of the tree");
  return rows;
}

py::tuple tally(const Array<double>& time, const Optional<std::int32_t>& leaf,
                const Optional<bool>& event, const Optional<double>& weight, std::size_t n_nodes) {
  LeafTally result = tally_by_leaf(sorted_rows(time, leaf, event, weight, n_nodes), n_nodes);
  return move_to_tuple(result.offsets, result.time, result.events, result.others);
}

py::array sum_hazard(const Array<double>& time, const Array<std::int32_t>& leaf,
                     const Optional<double>& weight, std::size_t n_nodes,
                     const Array<double>& step_time, const Array<double>& hazard) {
  require_length(view(step_time).size(), hazard);
  const SortedRows rows = sorted_rows(time, leaf, std::nullopt, weight, n_nodes);
  return to_array(hazard_by_leaf(rows, n_nodes, view(step_time), view(hazard)));
}

// Views of a NodeCurves. It holds on to the arrays, in case one had to be converted.
class Tree {
 public:
  explicit Tree(const py::handle& nodes) : nodes_(nodes) {
    counts.parent = hold<std::int64_t>(nodes.attr("parent"));
    counts.end = hold<std::int64_t>(nodes.attr("subtree_end"));
    counts.exits = times("offsets", "time");
    counts.entries = times("entry_offsets", "entry_time");
    counts.events = column("event_counts", counts.exits);
    counts.censored = column("censored", counts.exits);
    counts.entered = column("entered", counts.entries);
  }

  Lineage<Viewed> lineage(const py::tuple& parts) {
    return {hold<double>(parts[0]),       hold<double>(parts[1]),       hold<double>(parts[2]),
            hold<std::int64_t>(parts[3]), hold<std::int64_t>(parts[4]), hold<double>(parts[5])};
  }

  std::size_t checked(std::int64_t node) const {
    require(static_cast<std::size_t>(node) < counts.size(), "no such node");
    return static_cast<std::size_t>(node);
  }

  LeafCounts counts;

 private:
  template <class T>
  Span<const T> hold(const py::object& values) {
    const auto array = values.cast<Array<T>>();
    held_.push_back(array);
    return view(array);
  }
  LeafCounts::Times times(const char* offsets, const char* time) {
    const LeafCounts::Times result{hold<std::int64_t>(nodes_.attr(offsets)),
                                   hold<double>(nodes_.attr(time))};
    require(result.offsets.size() == counts.size() + 1 &&
                result.begin(counts.size()) == result.time.size(),
            "the offsets do not fit the counts");
    return result;
  }
  CountColumn column(const char* name, const LeafCounts::Times& times) {
    const py::object values = nodes_.attr(name);
    require(py::len(values) == times.time.size(), "the counts do not fit their times");
    if (py::isinstance<py::array_t<std::uint8_t>>(values)) {
      return {hold<std::uint8_t>(values).data(), nullptr};
    }
    return {nullptr, hold<double>(values).data()};
  }

  py::handle nodes_;
  std::vector<py::object> held_;
};

py::tuple lineage(const py::object& nodes, double min_at_risk, const py::object& job) {
  const Tree tree(nodes);
  Lineage<Owned> result = run(job, [&](const Execution& execution) {
    return trace_lineage(tree.counts, min_at_risk, execution);
  });
  return move_to_tuple(result.ratio, result.first, result.last, result.own_begin, result.own_end,
                       result.own_edges);
}

py::tuple hazard_steps(const py::object& nodes, const py::tuple& parts, std::int64_t node,
                       double from, double to) {
  Tree tree(nodes);
  const Lineage<Viewed> lineage = tree.lineage(parts);
  NodeHazard source(tree.counts, lineage);
  std::vector<double> time, hazard, variance;
  for (const HazardStep& step : source.steps(tree.checked(node), from, to)) {
    time.push_back(step.time);
    hazard.push_back(step.hazard);
    variance.push_back(step.variance);
  }
  return move_to_tuple(time, hazard, variance);
}

// Nodes by ascending times, flat.
py::array read_curves(const py::object& nodes, const py::tuple& parts,
                      const Array<std::int64_t>& which, double from, const Array<double>& at,
                      bool want_hazard, const py::object& job) {
  Tree tree(nodes);
  const Lineage<Viewed> lineage = tree.lineage(parts);
  const Span<const std::int64_t> wanted = view(which);
  const Span<const double> times = view(at);
  require(all_below(wanted, tree.counts.size()), "no such node");
  return to_array(run(job, [&](const Execution& execution) {
    return read_node_curves(tree.counts, lineage, wanted, from, times, want_hazard, execution);
  }));
}

const Submodule submodule("leaf_counts", [](py::module_& module) {
  module.def("tally", &tally);
  module.def("sum_hazard", &sum_hazard);
  module.def("lineage", &lineage);
  module.def("hazard_steps", &hazard_steps);
  module.def("read_curves", &read_curves);
});

}  // namespace
}  // namespace survtree::bindings
