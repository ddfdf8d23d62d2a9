#include "survtree/curves/residual_life.hpp"

#include <map>
#include <string>

#include "binding.hpp"

namespace survtree::bindings {
namespace {

// Views of a survtree.curves.sample.CurveSample.
class Sample {
 public:
  explicit Sample(const py::handle& sample)
      : time_(sample.attr("time")),
        at_risk_(sample.attr("at_risk")),
        events_(sample.attr("events")),
        hazard_(sample.attr("hazard")),
        support_(sample.attr("support")),
        start_(attribute<double>(sample, "start")) {
    for (const Array<double>* column : {&at_risk_, &events_, &hazard_, &support_}) {
      require(column->size() == time_.size() && time_.size() > 0,
              "the sample is empty or its arrays differ in length");
    }
  }
  FollowUp follow_up() const { return {start_, view(time_), view(at_risk_), view(events_)}; }
  CurveSample curve() const { return {follow_up(), view(hazard_), view(support_)}; }

 private:
  Array<double> time_, at_risk_, events_, hazard_, support_;
  double start_;
};

TailSettings settings_from(const py::handle& estimator) {
  static const std::map<std::string, TailMethod> methods{
      {"kaplan-meier", TailMethod::kNone},
      {"gpd", TailMethod::kParetoAtEnd},
      {"gpd-threshold", TailMethod::kParetoAtThreshold},
      {"auto", TailMethod::kAdaptive}};
  return {methods.at(attribute<std::string>(estimator, "method")),
          attribute<std::optional<double>>(estimator, "threshold"),
          attribute<std::optional<double>>(estimator, "threshold_quantile"),
          attribute<double>(estimator, "max_shape")};
}

py::tuple estimate(const py::object& source, const py::object& estimator,
                   const Array<double>& times) {
  const Sample sample(source);
  const ResidualLife life(sample.follow_up(), sample.curve().hazard, settings_from(estimator));
  std::vector<double> total, beyond;
  for (const double time : view(times)) {
    const Remaining remaining = life.at(time);
    total.push_back(remaining.total);
    beyond.push_back(remaining.beyond);
  }
  return move_to_tuple(total, beyond);
}

py::array bootstrap(const py::object& source, const py::object& estimator,
                    const Array<double>& times, std::size_t n_replicates, std::uint64_t key,
                    const py::object& job) {
  const Sample sample(source);
  const CurveSample curve = sample.curve();
  const TailSettings settings = settings_from(estimator);
  const Span<const double> at = view(times);
  return to_array(run(job, [&](const Execution& execution) {
    return bootstrap_residual_life(curve, settings, at, n_replicates, key, execution);
  }));
}

py::tuple draw_replicate(const py::object& source, std::uint64_t key, std::size_t index) {
  RandomStream random(derive_key(key, index));
  Replicate replicate;
  replicate.draw(Sample(source).curve(), random);
  return move_to_tuple(replicate.hazard, replicate.events);
}

py::object pareto_tail(const py::object& source, const py::object& estimator) {
  const Sample sample(source);
  const TailSettings settings = settings_from(estimator);
  const double threshold = settings.threshold_for(sample.follow_up()).value();
  const auto fit = fit_pareto(sample.follow_up(), threshold, settings.max_shape);
  if (!fit) return py::none();
  return py::make_tuple(threshold, fit->law.scale, fit->law.shape, fit->events,
                        fit->log_likelihood);
}

AdaptiveTail fit_adaptive(const py::object& source, const py::object& estimator) {
  const Sample sample(source);
  const TailSettings settings = settings_from(estimator);
  return {sample.follow_up(), settings.threshold_for(sample.follow_up()), settings.max_shape};
}

py::object adaptive_tail(const py::object& source, const py::object& estimator) {
  const AdaptiveTail tail = fit_adaptive(source, estimator);
  if (!tail.exists()) return py::none();
  std::vector<double> weights;
  for (const detail::TrendPrior& prior : detail::kTrendPriors) {
    weights.push_back(
        tail.average([&](const auto& one) { return one.hazard.trend == prior.trend; }));
  }
  return py::make_tuple(tail.average([](const auto& one) { return one.threshold; }), tail.scale(),
                        tail.mean(), tail.average([](const auto& one) { return one.events; }),
                        weights);
}

py::array adaptive_survival(const py::object& source, const py::object& estimator,
                            const Array<double>& times) {
  return to_array(fit_adaptive(source, estimator).relative_survival(view(times)));
}

const Submodule submodule("residual_life", [](py::module_& module) {
  module.def("estimate", &estimate);
  module.def("bootstrap", &bootstrap);
  module.def("draw_replicate", &draw_replicate);
  module.def("pareto_tail", &pareto_tail);
  module.def("adaptive_tail", &adaptive_tail);
  module.def("adaptive_survival", &adaptive_survival);
});

}  // namespace
}  // namespace survtree::bindings
