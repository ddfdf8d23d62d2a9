// A view of contiguous memory that somebody else owns, and common ways to read one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

namespace survtree {

template <class T>
class Span {
 public:
  Span() = default;
  Span(T* data, std::size_t size) : data_(data), size_(size) {}

  template <class Container, class = std::enable_if_t<std::is_convertible_v<
                                 decltype(std::declval<Container&>().data()), T*>>>
  Span(Container&& items) : data_(items.data()), size_(static_cast<std::size_t>(items.size())) {}

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) const { return data_[index]; }
  T& back() const { return data_[size_ - 1]; }
  Span slice(std::size_t first, std::size_t count) const { return {data_ + first, count}; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

// For a struct of arrays that one side fills and the other only reads.
template <class T>
using Owned = std::vector<T>;
template <class T>
using Viewed = Span<const T>;

// Weights are empty if all are 1.
inline double weight_at(Span<const double> weights, std::size_t index) {
  return weights.empty() ? 1 : weights[index];
}

template <class Sorted, class Value>
std::size_t count_at_most(const Sorted& sorted, Value limit) {
  return std::upper_bound(sorted.begin(), sorted.end(), limit) - sorted.begin();
}

}  // namespace survtree
