// A sample as the tail fits see it: events and exposure on one grid of times.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "survtree/core/span.hpp"

namespace survtree {

// `at_risk[k]` are at risk on (time[k - 1], time[k]], and `events[k]` fail at its end. The grid
// holds entry times too, so the number at risk changes nowhere else.
struct FollowUp {
  double start;
  Span<const double> time, at_risk, events;

  std::size_t size() const { return time.size(); }
  double end() const { return time.back(); }
  double time_before(std::size_t step) const { return step ? time[step - 1] : start; }
  std::size_t first_after(double moment) const { return count_at_most(time, moment); }
  double events_from(std::size_t first) const {
    double sum = 0;
    for (std::size_t step = first; step < size(); ++step) sum += events[step];
    return sum;
  }
};

// The first step from `first` on at which the events add up to more than `count`, or else the
// last step with an event.
inline std::size_t step_of_event(const FollowUp& sample, std::size_t first, double count) {
  constexpr double kRounding = 1e-6;
  std::size_t found = first;
  double sum = 0;
  for (std::size_t step = first; step < sample.size() && sum <= count + kRounding; ++step) {
    found = sample.events[step] > 0 ? step : found;
    sum += sample.events[step];
  }
  return found;
}

// A quantile of the event times, interpolated as R and NumPy do, and lowered if ties would leave
// no event above it.
inline double event_quantile(const FollowUp& sample, double share) {
  const double total = sample.events_from(0);
  const double place = std::max(total - 1, 0.0) * share, whole = std::floor(place);
  const double lower = sample.time[step_of_event(sample, 0, whole)];
  const double upper = sample.time[step_of_event(sample, 0, whole + 1)];
  const double quantile = lower + (place - whole) * (upper - lower);
  std::size_t last = step_of_event(sample, 0, total);
  if (quantile < sample.time[last]) return quantile;
  while (last > 0 && sample.events[last - 1] == 0) --last;
  return sample.time_before(last);
}

}  // namespace survtree
