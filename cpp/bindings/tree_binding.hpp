// Predictors, outcomes and trees between Python and C++, for the bindings that grow or route.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "binding.hpp"
#include "survtree/core/predictors.hpp"
#include "survtree/stats/risk_sets.hpp"
#include "survtree/tree/flat_tree.hpp"
#include "survtree/tree/grower.hpp"

namespace survtree::bindings {

// Views a float64 matrix in any memory order. It is never copied, so the caller keeps it alive.
inline Predictors predictors_from(const py::handle& source) {
  require(py::isinstance<py::array_t<double>>(source), "the predictors must be a float64 array");
  const auto matrix = source.cast<py::array_t<double>>();
  constexpr auto kItem = static_cast<py::ssize_t>(sizeof(double));
  require(matrix.ndim() == 2, "the predictors must be a matrix");
  require(matrix.attr("flags").attr("aligned").cast<bool>(), "the predictors must be aligned");
  return {matrix.data(),
          static_cast<std::size_t>(matrix.shape(0)),
          static_cast<std::size_t>(matrix.shape(1)),
          matrix.strides(0) / kItem,
          matrix.strides(1) / kItem,
          {}};
}

// Views an attribute that already has the right type, so that its owner keeps it alive.
// None becomes an empty span.
template <class T>
Span<const T> attribute_view(const py::handle& owner, const char* name) {
  const py::object attribute = owner.attr(name);
  if (attribute.is_none()) return {};
  if (!py::isinstance<Array<T>>(attribute)) {
    throw py::type_error(std::string(name) + " must be a contiguous array of the kernel's type");
  }
  return view(attribute.cast<Array<T>>());
}

// A survtree.tree.growth.Plan.
struct Plan {
  Predictors x;
  Span<const std::uint32_t> order;
  Growth growth;

  explicit Plan(const py::handle& plan)
      : x(predictors_from(plan.attr("matrix"))),
        order(attribute_view<std::uint32_t>(plan, "order")) {
    x.categorical = plan.attr("categorical").cast<std::vector<std::uint8_t>>();
    const auto limit = [&](const char* name) {
      return plan.attr(name).cast<std::optional<std::size_t>>().value_or(kUnlimited);
    };
    growth = {limit("max_depth"), limit("min_units_split"), limit("max_leaves"),
              plan.attr("key").cast<std::uint64_t>()};
    growth.surrogates = {
        limit("n_surrogates"), attribute_view<double>(plan, "weights"), {limit("min_units_leaf")}};
  }
};

// A survtree.data.ranks.RankedOutcome.
inline RankedOutcome ranked_outcome_from(const py::handle& outcome) {
  return {attribute_view<std::uint32_t>(outcome, "time"),
          attribute_view<std::uint8_t>(outcome, "event"),
          attribute_view<std::uint32_t>(outcome, "entry")};
}

// The keywords of survtree.tree.structure.Tree.
inline py::dict to_arrays(FlatTree tree) {
  py::dict arrays;
  tree.for_each_array(
      [&](const char* name, auto& values) { arrays[name] = to_array(std::move(values)); });
  return arrays;
}

inline FlatTree tree_from(const py::handle& source, std::size_t n_columns) {
  FlatTree tree;
  tree.for_each_array([&](const char* name, auto& values) {
    using Value = typename std::decay_t<decltype(values)>::value_type;
    const Span<const Value> given = attribute_view<Value>(source, name);
    values.assign(given.begin(), given.end());
  });
  tree.check(n_columns);
  return tree;
}

}  // namespace survtree::bindings
