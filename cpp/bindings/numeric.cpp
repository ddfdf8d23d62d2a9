#include "search_binding.hpp"
#include "survtree/split/sum_of_squares.hpp"
#include "survtree/stats/box.hpp"
#include "survtree/tree/node_rows.hpp"

namespace survtree::bindings {
namespace {

using Weights = std::optional<Array<double>>;

SumOfSquares criterion_of(const Plan& plan, const Array<double>& y, const Weights& weights) {
  require(view(y).size() == plan.x.n_rows && (!weights || weights->size() == y.size()),
          "the predictors, the response and the weights differ in length");
  return SumOfSquares({view(y), view(weights)});
}

py::tuple grow_tree(const py::object& planned, const Array<double>& y, const Weights& weights,
                    const py::object& search, const py::object& job) {
  const Plan plan(planned);
  return grow_best(plan, criterion_of(plan, y, weights), search_from(search), job);
}

py::tuple scan(const py::object& planned, const Array<double>& y, const Weights& weights,
               const py::object& job) {
  const Plan plan(planned);
  return scan_column(plan, criterion_of(plan, y, weights), job);
}

struct RoutedValue {
  double value, weight;
  std::int32_t leaf;
};

// Each node's Box, flat. A node without rows has weight 0. Missing values are left out.
py::array_t<double> node_boxes(const py::object& grown, const Array<std::int32_t>& leaf_of_row,
                               const Array<double>& y, const Weights& weights,
                               const py::object& job) {
  require(leaf_of_row.size() == y.size() && (!weights || weights->size() == y.size()),
          "the leaves, the response and the weights differ in length");
  const FlatTree tree = tree_from(grown, kMaxUnits);
  const Span<const double> values = view(y), row_weights = view(weights);
  const Span<const std::int32_t> leaves = view(leaf_of_row);
  constexpr std::size_t kFields = sizeof(Box) / sizeof(double);
  return to_array(run(job, [&](const Execution& execution) {
    std::vector<Entry> order(values.size());
    const ColumnCounts counts =
        ColumnSorter().sort([&](std::size_t row) { return values[row]; }, order, execution);
    std::vector<RoutedValue> routed;
    routed.reserve(counts.n_present);
    for (std::size_t i = 0; i < counts.n_present; ++i) {
      const std::uint32_t row = position_of(order[i]);
      const double weight = weight_at(row_weights, row);
      if (weight > 0) routed.push_back({values[row], weight, leaves[row]});
    }
    std::vector<double> boxes(tree.size() * kFields);
    for_each_node(tree, std::move(routed), execution, [&](std::size_t node, auto own) {
      const Box box = box_of(own);
      std::memcpy(&boxes[node * kFields], &box, sizeof box);
    });
    return boxes;
  }));
}

const Submodule submodule("numeric", [](py::module_& module) {
  module.def("grow", &grow_tree, "plan"_a, "y"_a, "weights"_a, "search"_a, "job"_a);
  module.def("scan", &scan, "plan"_a, "y"_a, "weights"_a, "job"_a);
  module.def("node_boxes", &node_boxes, "tree"_a, "leaf_of_row"_a, "y"_a, "weights"_a, "job"_a);
});

}  // namespace
}  // namespace survtree::bindings
