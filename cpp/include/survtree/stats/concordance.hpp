// Harrell's concordance in O(n log n), with the infinitesimal jackknife for its variance.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "survtree/core/parallel.hpp"
#include "survtree/core/span.hpp"

namespace survtree {

// Weights of pairs: those whose earlier event has the higher, the lower and the same risk.
struct PairCounts {
  double concordant = 0, discordant = 0, tied = 0;

  double comparable() const { return concordant + discordant + tied; }
  double agreeing() const { return concordant + tied / 2; }
};

struct Concordance {
  PairCounts pairs;
  double standard_error = 0;
  std::vector<double> influence;  // The estimate's derivative by each row's weight.
};

// `entry`, `by_entry` and `weight` may be empty. The orders are ascending.
struct RankedRows {
  Span<const double> time, entry, weight;
  Span<const bool> event;
  Span<const std::int64_t> risk_rank, by_time, by_entry;
  std::size_t n_ranks;
};

namespace detail {

// A Fenwick tree of the weight at each rank of risk.
class WeightByRank {
 public:
  explicit WeightByRank(std::size_t n_ranks) : sums_(n_ranks + 1), at_(n_ranks) {}

  void add(std::size_t rank, double weight) {
    total_ += weight;
    at_[rank] += weight;
    for (std::size_t i = rank + 1; i < sums_.size(); i += i & (0 - i)) sums_[i] += weight;
  }
  double below(std::size_t rank) const {
    double sum = 0;
    for (std::size_t i = rank; i > 0; i &= i - 1) sum += sums_[i];
    return sum;
  }
  double at(std::size_t rank) const { return at_[rank]; }
  double total() const { return total_; }

 private:
  std::vector<double> sums_, at_;
  double total_ = 0;
};

// Walks back in time. A row meets the events that pass between its joining and its leaving.
class PairSweep {
 public:
  explicit PairSweep(const RankedRows& rows)
      : rows_(rows), at_risk_(rows.n_ranks), events_(rows.n_ranks), of_row_(rows.time.size()) {}

  void join(std::size_t row) {
    at_risk_.add(rank(row), weight(row));
    ++n_at_risk_;
    meet_events(row, -1);
  }
  void leave(std::size_t row) {
    at_risk_.add(rank(row), -weight(row));
    --n_at_risk_;
    meet_events(row, +1);
  }
  void meet_events(std::size_t row, double sign) {
    const double below = events_.below(rank(row)), same = events_.at(rank(row));
    of_row_[row].agreeing += sign * (events_.total() - below - same / 2);
    of_row_[row].comparable += sign * events_.total();
  }
  void fail(std::size_t row) {
    if (n_at_risk_ == 0) return;  // Rounding may have left dust in the empty sums.
    const double below = at_risk_.below(rank(row)), same = at_risk_.at(rank(row));
    pairs_.concordant += weight(row) * below;
    pairs_.tied += weight(row) * same;
    pairs_.discordant += weight(row) * (at_risk_.total() - below - same);
    of_row_[row].agreeing += below + same / 2;
    of_row_[row].comparable += at_risk_.total();
    events_.add(rank(row), weight(row));
  }

  // A whole weight counts as repeated rows, so it enters the variance once, not squared.
  Concordance result() const {
    const double total = pairs_.comparable();
    if (total <= 0) return {};
    const double estimate = pairs_.agreeing() / total;
    double variance = 0;
    std::vector<double> influences(of_row_.size());
    for (std::size_t row = 0; row < of_row_.size(); ++row) {
      const double influence = (of_row_[row].agreeing - estimate * of_row_[row].comparable) / total;
      variance += weight(row) * influence * influence;
      influences[row] = influence;
    }
    return {pairs_, std::sqrt(variance), std::move(influences)};
  }

 private:
  struct RowPairs {
    double agreeing = 0, comparable = 0;
  };
  std::size_t rank(std::size_t row) const { return static_cast<std::size_t>(rows_.risk_rank[row]); }
  double weight(std::size_t row) const { return weight_at(rows_.weight, row); }

  const RankedRows& rows_;
  WeightByRank at_risk_, events_;
  std::size_t n_at_risk_ = 0;
  std::vector<RowPairs> of_row_;
  PairCounts pairs_;
};

}  // namespace detail

// An event outranks a censoring at the same time; two events at one time make no pair.
inline Concordance concordance(const RankedRows& rows, const Execution& execution = {}) {
  detail::PairSweep sweep(rows);
  const auto row_at = [](Span<const std::int64_t> order, std::size_t place) {
    return static_cast<std::size_t>(order[place]);
  };
  std::size_t entered = rows.by_entry.size();
  for (std::size_t end = rows.time.size(), step = 0; end > 0; ++step) {
    if (step % 4096 == 0) execution.poll();
    const double now = rows.time[row_at(rows.by_time, end - 1)];
    while (entered > 0 && rows.entry[row_at(rows.by_entry, entered - 1)] >= now) {
      sweep.leave(row_at(rows.by_entry, --entered));
    }
    std::size_t begin = end - 1;
    while (begin > 0 && rows.time[row_at(rows.by_time, begin - 1)] == now) --begin;
    const auto for_tied = [&](bool event, auto&& act) {
      for (std::size_t place = begin; place < end; ++place) {
        const std::size_t row = row_at(rows.by_time, place);
        if (rows.event[row] == event) act(row);
      }
    };
    for_tied(false, [&](std::size_t row) { sweep.join(row); });
    for_tied(true, [&](std::size_t row) { sweep.fail(row); });
    for_tied(true, [&](std::size_t row) { sweep.join(row); });
    end = begin;
  }
  const Span<const std::int64_t> rest =
      rows.entry.empty() ? rows.by_time : rows.by_entry.slice(0, entered);
  for (const std::int64_t row : rest) sweep.meet_events(static_cast<std::size_t>(row), +1);
  return sweep.result();
}

}  // namespace survtree
