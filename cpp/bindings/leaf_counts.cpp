#include "binding.hpp"
#include "survtree/curves/borrowing.hpp"
#include "survtree/curves/leaf_tally.hpp"

namespace survtree::bindings {
namespace {

template <class T>
using Optional = std::optional<Array<T>>;

SortedRows sorted_rows(const Array<double>& time, const Optional<std::int32_t>& leaf,
                       const Optional<bool>& event, const Optional<double>& weight,
                       std::size_t n_nodes) {
  const SortedRows rows{view(time), view(leaf), view(event), view(weight)};
  require((!leaf || leaf->size() == time.size()) && (!event || event->size() == time.size()) &&
              (!weight || weight->size() == time.size()),
          "the arrays differ in length");
  const auto is_node = [&](std::int32_t node) { return static_cast<std::size_t>(node) < n_nodes; };
  require(n_nodes > 0 && std::all_of(rows.leaf.begin(), rows.leaf.end(), is_node),
          "a row's leaf is not a node of the tree");
  return rows;
}

py::tuple tally(const Array<double>& time, const Optional<std::int32_t>& leaf,
                const Optional<bool>& event, const Optional<double>& weight, std::size_t n_nodes) {
  LeafTally result = tally_by_leaf(sorted_rows(time, leaf, event, weight, n_nodes), n_nodes);
  return py::make_tuple(to_array(std::move(result.offsets)), to_array(std::move(result.time)),
                        to_array(std::move(result.events)), to_array(std::move(result.others)));
}

py::array sum_hazard(const Array<double>& time, const Array<std::int32_t>& leaf,
                     const Optional<double>& weight, std::size_t n_nodes,
                     const Array<double>& step_time, const Array<double>& hazard) {
  require(step_time.size() == hazard.size(), "the arrays differ in length");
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
  return py::make_tuple(to_array(std::move(result.ratio)), to_array(std::move(result.first)),
                        to_array(std::move(result.last)), to_array(std::move(result.own_begin)),
                        to_array(std::move(result.own_end)), to_array(std::move(result.own_edges)));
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
  return py::make_tuple(to_array(std::move(time)), to_array(std::move(hazard)),
                        to_array(std::move(variance)));
}

// Nodes by ascending times, flat.
py::array read_curves(const py::object& nodes, const py::tuple& parts,
                      const Array<std::int64_t>& which, double from, const Array<double>& at,
                      bool want_hazard, const py::object& job) {
  Tree tree(nodes);
  const Lineage<Viewed> lineage = tree.lineage(parts);
  const Span<const std::int64_t> wanted = view(which);
  const Span<const double> times = view(at);
  std::vector<double> values(wanted.size() * times.size());
  if (values.empty()) return to_array(std::move(values));
  run(job, [&](const Execution& execution) {
    parallel_blocks(execution, wanted.size(), 64, [&](std::size_t begin, std::size_t end) {
      NodeHazard source(tree.counts, lineage);
      for (std::size_t i = begin; i < end; ++i) {
        const std::size_t node = tree.checked(wanted[i]);
        // A curve that reaches 0 by itself is spared the borrowing.
        const double own_end = std::min(lineage.last[node], times.back());
        const std::vector<HazardStep>* steps = &source.steps(node, from, own_end);
        if (own_end < times.back() && (steps->empty() || steps->back().hazard < 1)) {
          steps = &source.steps(node, from, times.back());
        }
        read_steps(*steps, times, lineage.last[0], want_hazard, &values[i * times.size()]);
      }
    });
  });
  return to_array(std::move(values));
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
