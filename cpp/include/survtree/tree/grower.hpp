// The one grower. It partitions units and never sees the response.
//
// A selector has the types State (passed from parent to child), Report (kept for each node) and
// Workspace (scratch for one thread), and
//
//   Choice<State, Report> choose(const Node&, const State&, Span<Workspace>, const Execution&)
//
// which is const and gets a workspace for each thread of the execution. Several nodes may be asked
// at once.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <mutex>
#include <queue>
#include <utility>
#include <vector>

#include "survtree/core/parallel.hpp"
#include "survtree/core/random.hpp"
#include "survtree/tree/divider.hpp"
#include "survtree/tree/flat_tree.hpp"
#include "survtree/tree/node.hpp"
#include "survtree/tree/sorted_units.hpp"
#include "survtree/tree/surrogates.hpp"

namespace survtree {

inline constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

struct Growth {
  std::size_t max_depth = kUnlimited;
  std::size_t min_units_split = 2;
  std::size_t max_leaves = kUnlimited;  // With a limit, the largest statistics split first.
  std::uint64_t key = 0;
  SurrogatePlan surrogates = {};  // For any split that comes without its own.
};

template <class Report>
struct GrownTree {
  FlatTree tree;
  std::vector<Report> reports;       // By node.
  std::vector<std::uint32_t> units;  // Leaf after leaf, each in the order of the root.

  // -1 for a row that was not among the units.
  std::vector<std::int32_t> leaf_of_rows(std::size_t n_rows) const {
    std::vector<std::int32_t> leaves(n_rows, -1);
    const std::uint32_t* unit = units.data();
    for (std::size_t node = 0; node < tree.size(); ++node) {
      if (!tree.is_leaf(node)) continue;
      for (auto rest = tree.n_units[node]; rest > 0; --rest) {
        leaves[*unit++] = static_cast<std::int32_t>(node);
      }
    }
    return leaves;
  }
};

namespace detail {

template <class Selector>
class Grower {
  using State = typename Selector::State;
  using Report = typename Selector::Report;

 public:
  Grower(const Predictors& x, SortedUnits sorted, const Selector& selector, const Growth& growth,
         const Execution& execution)
      : x_(x),
        sorted_(std::move(sorted)),
        selector_(selector),
        growth_(growth),
        execution_(execution),
        workspaces_(execution.threads),
        dividers_(execution.threads),
        finders_(execution.threads) {}

  GrownTree<Report> grow(double progress_share) {
    Bud& root = buds_.emplace_back();
    root.size = sorted_.size();
    root.key = growth_.key;
    root.counts = sorted_.counts;
    root.progress_share = progress_share;
    growth_.max_leaves == kUnlimited ? grow_all(root) : grow_best_first(root);
    return flatten(root);
  }

 private:
  // A node while the tree grows.
  struct Bud {
    std::size_t begin = 0, size = 0, depth = 0;
    std::uint64_t key = 0;
    double progress_share = 0;
    std::vector<ColumnCounts> counts;
    State state{};
    Choice<State, Report> choice;
    Division division;
    Bud* left = nullptr;
    Bud* right = nullptr;
  };

  // The threads that work on one node.
  struct Crew {
    std::size_t first_thread;
    Execution execution;
  };

  // Large nodes take all threads, one node at a time. Then each small subtree takes one thread.
  void grow_all(Bud& root) {
    const std::size_t small = root.size / (8 * execution_.threads);
    std::vector<Bud*> subtrees = grow_down_to(small, root, {0, execution_});
    std::sort(subtrees.begin(), subtrees.end(), [](Bud* a, Bud* b) { return a->size > b->size; });
    parallel_for(execution_, subtrees.size(), [&](std::size_t task, std::size_t thread) {
      grow_down_to(0, *subtrees[task], {thread, execution_.serial()});
    });
  }

  // Returns the nodes of at most `small` units, which it leaves untouched.
  std::vector<Bud*> grow_down_to(std::size_t small, Bud& top, const Crew& crew) {
    std::vector<Bud*> open{&top}, untouched;
    while (!open.empty()) {
      Bud& bud = *open.back();
      open.pop_back();
      if (bud.size <= small) {
        untouched.push_back(&bud);
      } else if (choose(bud, crew)) {
        divide(bud, crew);
        open.insert(open.end(), {bud.right, bud.left});
      }
    }
    return untouched;
  }

  void grow_best_first(Bud& root) {
    const Crew crew{0, execution_};
    const auto worse = [](const Bud* a, const Bud* b) {
      return std::pair(a->choice.split->statistic, b->begin) <
             std::pair(b->choice.split->statistic, a->begin);
    };
    std::priority_queue<Bud*, std::vector<Bud*>, decltype(worse)> ready(worse);
    if (choose(root, crew)) ready.push(&root);
    for (std::size_t leaves = 1; leaves < growth_.max_leaves && !ready.empty(); ++leaves) {
      Bud& bud = *ready.top();
      ready.pop();
      divide(bud, crew);
      for (Bud* child : {bud.left, bud.right}) {
        if (choose(*child, crew)) ready.push(child);
      }
    }
  }

  bool may_split(const Bud& bud) const {
    return bud.depth < growth_.max_depth &&
           bud.size >= std::max<std::size_t>(2, growth_.min_units_split);
  }

  Node view(const Bud& bud) const {
    return {x_,
            {sorted_.units.data() + bud.begin, bud.size},
            bud.depth,
            bud.key,
            bud.counts.data(),
            sorted_.entries.data() + bud.begin,
            sorted_.size()};
  }

  bool choose(Bud& bud, const Crew& crew) {
    crew.execution.poll();
    if (may_split(bud)) {
      const Span<typename Selector::Workspace> workspaces(&workspaces_[crew.first_thread],
                                                          crew.execution.threads);
      bud.choice = selector_.choose(view(bud), bud.state, workspaces, crew.execution);
    }
    const bool splits = bud.choice.split.has_value();
    const double spent = bud.progress_share / (splits ? likely_levels_left(bud) : 1);
    bud.progress_share -= spent;
    crew.execution.advance(spent);
    if (!splits) bud.counts = std::vector<ColumnCounts>();
    return splits;
  }

  double likely_levels_left(const Bud& bud) const {
    const double halvings =
        std::log2(double(bud.size) / std::max(2.0, 1.0 * growth_.min_units_split));
    return std::min(double(growth_.max_depth - bud.depth), 1 + halvings);
  }

  void divide(Bud& bud, const Crew& crew) {
    const Node node = view(bud);
    Divider& divider = dividers_[crew.first_thread];
    Split& split = *bud.choice.split;
    if (growth_.surrogates.count > 0 && split.surrogates.empty()) {
      finders_[crew.first_thread].complete(node, growth_.surrogates, split, crew.execution);
    }
    bud.division = divider.assign_sides(node, split);
    const std::size_t n_left = bud.division.n_left;
    bud.left = add_child(bud, 0, bud.begin, n_left);
    bud.right = add_child(bud, 1, bud.begin + n_left, bud.size - n_left);
    if (may_split(*bud.left) || may_split(*bud.right)) {
      bud.left->counts.resize(x_.n_columns);
      bud.right->counts.resize(x_.n_columns);
      divider.divide_columns(node, n_left, sorted_.entries.data() + bud.begin, bud.left->counts,
                             bud.right->counts, {&divider, crew.execution.threads}, crew.execution);
    }
    divider.divide_units({sorted_.units.data() + bud.begin, bud.size});
    bud.counts = std::vector<ColumnCounts>();
  }

  Bud* add_child(const Bud& parent, std::uint64_t side, std::size_t begin, std::size_t size) {
    const std::lock_guard<std::mutex> lock(buds_mutex_);
    Bud& child = buds_.emplace_back();
    child.begin = begin;
    child.size = size;
    child.depth = parent.depth + 1;
    child.key = derive_key(parent.key, side);
    child.progress_share = parent.progress_share * double(size) / double(parent.size);
    child.state = parent.choice.for_children;
    return &child;
  }

  // Numbers the nodes depth first, so the order of growth leaves no trace.
  GrownTree<Report> flatten(Bud& root) {
    GrownTree<Report> grown;
    FlatTree& tree = grown.tree;
    std::vector<std::pair<Bud*, std::int32_t>> open{{&root, -1}};
    while (!open.empty()) {
      const auto [bud, right_child_of] = open.back();
      open.pop_back();
      const auto node = static_cast<std::int32_t>(tree.size());
      if (right_child_of >= 0) tree.right[right_child_of] = node;
      const Split* split = bud->left ? &*bud->choice.split : nullptr;
      tree.right.push_back(kNoChild);
      tree.n_units.push_back(static_cast<std::int64_t>(bud->size));
      tree.statistic.push_back(split ? split->statistic : std::nan(""));
      tree.margin.push_back(bud->division.margin);
      tree.missing_left.push_back(split && split->missing_left);
      tree.saw_missing.push_back(bud->division.saw_missing);
      if (split) {
        tree.add_rule(split->rule);
        for (const Rule& surrogate : split->surrogates) tree.add_rule(surrogate);
        open.insert(open.end(), {{bud->right, node}, {bud->left, -1}});
      }
      tree.rule_offsets.push_back(static_cast<std::int64_t>(tree.rule_feature.size()));
      grown.reports.push_back(std::move(bud->choice.report));
    }
    grown.units = std::move(sorted_.units);
    return grown;
  }

  const Predictors& x_;
  SortedUnits sorted_;
  const Selector& selector_;
  const Growth growth_;
  const Execution execution_;
  std::vector<typename Selector::Workspace> workspaces_;
  std::vector<Divider> dividers_;
  std::vector<SurrogateFinder> finders_;
  std::deque<Bud> buds_;  // A deque never moves its items.
  std::mutex buds_mutex_;
};

}  // namespace detail

// `progress_share` is this tree's part of the call's work.
template <class Selector>
GrownTree<typename Selector::Report> grow(const Predictors& x, SortedUnits sorted,
                                          const Selector& selector, const Growth& growth,
                                          const Execution& execution = {},
                                          double progress_share = 1) {
  return detail::Grower<Selector>(x, std::move(sorted), selector, growth, execution)
      .grow(progress_share);
}

}  // namespace survtree
