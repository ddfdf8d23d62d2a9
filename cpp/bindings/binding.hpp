// What every binding file shares: arrays in and out, and running a kernel without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "gil.hpp"
#include "survtree/core/checks.hpp"
#include "survtree/core/parallel.hpp"
#include "survtree/core/span.hpp"

namespace py = pybind11;
using namespace pybind11::literals;

namespace survtree::bindings {

// Each binding file declares one of these, and becomes `survtree._core.<name>`.
struct Submodule {
  const char* name;
  void (*define)(py::module_&);

  Submodule(const char* name, void (*define)(py::module_&)) : name(name), define(define) {
    all().push_back(this);
  }
  static std::vector<const Submodule*>& all() {
    static std::vector<const Submodule*> submodules;
    return submodules;
  }
};

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
Span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

// None becomes an empty span.
template <class T>
Span<const T> view(const std::optional<Array<T>>& array) {
  return array ? view(*array) : Span<const T>{};
}

// Hands the vector's memory to NumPy without a copy.
template <class T>
py::array_t<T> to_array(std::vector<T> values) {
  auto* owned = new std::vector<T>(std::move(values));
  const py::capsule owner(owned, [](void* held) { delete static_cast<std::vector<T>*>(held); });
  return py::array_t<T>(static_cast<py::ssize_t>(owned->size()), owned->data(), owner);
}

// Returns kernel(execution), run without the GIL. `job` is a survtree._job.Job: it gives the
// thread count and hears of progress. Ctrl-C is noticed wherever the kernel polls.
template <class Kernel>
auto run(const py::object& job, Kernel&& kernel) {
  const auto threads = job.attr("threads").cast<std::size_t>();
  const WithoutGil no_gil;
  Monitor monitor([&](double done) {
    no_gil.with_gil([&] {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      job.attr("report")(done);
    });
  });
  const Execution execution{threads, &monitor};
  return kernel(execution);
}

}  // namespace survtree::bindings
