#include "search_binding.hpp"
#include "survtree/tree/node_rows.hpp"
#include "survtree/tree/permutation_test.hpp"

namespace survtree::bindings {
namespace {

// A survtree.tree.search.LogrankData.
struct Data {
  std::vector<LogrankWeight> tests;
  LogrankResponse response;

  explicit Data(const py::handle& data)
      : tests(logrank_tests_from(data.attr("tests"))),
        response{ranked_outcome_from(data.attr("outcome")), attribute_view<double>(data, "weights"),
                 tests} {}
};

py::tuple grow_tree(const py::object& plan, const py::object& source, const py::object& search,
                    const py::object& job) {
  const Data data(source);
  return grow_best(Plan(plan), Logrank(data.response),
                   search_from(search, data.response.outcome.event), job);
}

py::tuple grow_tested(const py::object& planned, const py::object& source, const py::object& search,
                      std::size_t n_permutations, std::size_t limit, const py::object& job) {
  const Data data(source);
  Plan plan(planned);
  const SearchOptions options = search_from(search, data.response.outcome.event);
  plan.growth.surrogates.minima = options.minima;
  const BestSplit<Logrank> best(Logrank(data.response), options);
  auto grown = grow_planned(plan, TestedBestSplit<Logrank>(best, {n_permutations, limit}), job);
  return tree_and_leaves(grown, plan) + py::make_tuple(to_array(std::move(grown.reports)));
}

py::tuple scan(const py::object& plan, const py::object& source, const py::object& job) {
  const Data data(source);
  return scan_column(Plan(plan), Logrank(data.response), job);
}

struct RoutedRow {
  std::uint32_t row;
  std::int32_t leaf;
};

// Each split's statistic among `rows`, which are in order of time and end in these leaves.
py::array_t<double> split_statistics(const py::object& grown, const Array<std::uint32_t>& rows,
                                     const Array<std::int32_t>& leaves, const py::object& source,
                                     const py::object& job) {
  require(rows.size() == leaves.size(), "rows and leaves differ in length");
  const Data data(source);
  const FlatTree tree = tree_from(grown, kMaxUnits);
  std::vector<RoutedRow> routed(rows.size());
  for (std::size_t i = 0; i < routed.size(); ++i) routed[i] = {rows.data()[i], leaves.data()[i]};
  std::vector<double> statistics(tree.size());
  run(job, [&](const Execution& execution) {
    RiskSets sets;
    LogrankTest test;
    GroupAtRisk group;
    std::vector<std::uint32_t> units, left;
    for_each_node(tree, std::move(routed), execution, [&](std::size_t node, auto own) {
      if (tree.is_leaf(node)) return;
      units.resize(own.size());
      left.resize(own.size());
      std::size_t n_left = 0;
      for (std::uint32_t i = 0; i < own.size(); ++i) {
        units[i] = own[i].row;
        left[n_left] = i;
        n_left += own[i].leaf < tree.right[node];
      }
      if (n_left == 0 || n_left == own.size()) return;
      left.resize(n_left);
      sets.assign(data.response.outcome, data.response.weights, units);
      for (const LogrankWeight& weight : data.tests) {
        test.assign(sets, weight);
        const LogrankSums sums = group.assign(sets, test, left);
        statistics[node] = std::max(statistics[node], sums.statistic());
      }
    });
  });
  return to_array(std::move(statistics));
}

const Submodule submodule("logrank", [](py::module_& module) {
  module.def("grow", &grow_tree, "plan"_a, "data"_a, "search"_a, "job"_a);
  module.def("grow_tested", &grow_tested, "plan"_a, "data"_a, "search"_a, "n_permutations"_a,
             "limit"_a, "job"_a);
  module.def("scan", &scan, "plan"_a, "data"_a, "job"_a);
  module.def("split_statistics", &split_statistics, "tree"_a, "rows"_a, "leaves"_a, "data"_a,
             "job"_a);
});

}  // namespace
}  // namespace survtree::bindings
