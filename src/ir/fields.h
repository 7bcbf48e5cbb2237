// The fields of a struct, found by the compiler. Code that must treat every field, such as a
// serialiser, then cannot miss one that is added later.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace gk::ir {

// Stands for any field in a test of how many fields an aggregate has.
struct AnyField {
  template <class T>
  operator T() const;  // NOLINT(google-explicit-constructor)
};

template <class T, class Void, class... Fields>
inline constexpr std::size_t kCountedFields = sizeof...(Fields);
template <class T, class... Fields>
inline constexpr std::size_t
    kCountedFields<T, std::void_t<decltype(T{Fields{}..., AnyField{}})>, Fields...> =
        kCountedFields<T, void, Fields..., AnyField>;

// A struct with a constructor must specialise this. A wrong count does not compile.
template <class T>
inline constexpr std::size_t kFieldCount = std::is_aggregate_v<T> ? kCountedFields<T, void> : 0;

// Calls `visit` with a reference to each field, in order.
template <class T, class Visit>
void for_each_field(T& object, const Visit& visit) {
  constexpr std::size_t kCount = kFieldCount<std::remove_const_t<T>>;
  static_assert(kCount > 0, "This is not an aggregate. See kFieldCount.");
  static_assert(kCount <= 26, "Add a line below.");
  const auto visit_all = [&](auto&... fields) { (visit(fields), ...); };
#define GK_FIELDS(count, ...)      \
  if constexpr (kCount == count) { \
    auto& [__VA_ARGS__] = object;  \
    visit_all(__VA_ARGS__);        \
  }
  GK_FIELDS(1, a)
  GK_FIELDS(2, a, b)
  GK_FIELDS(3, a, b, c)
  GK_FIELDS(4, a, b, c, d)
  GK_FIELDS(5, a, b, c, d, e)
  GK_FIELDS(6, a, b, c, d, e, f)
  GK_FIELDS(7, a, b, c, d, e, f, g)
  GK_FIELDS(8, a, b, c, d, e, f, g, h)
  GK_FIELDS(9, a, b, c, d, e, f, g, h, i)
  GK_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  GK_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  GK_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  GK_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  GK_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  GK_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  GK_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  GK_FIELDS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  GK_FIELDS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  GK_FIELDS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  GK_FIELDS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  GK_FIELDS(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  GK_FIELDS(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  GK_FIELDS(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  GK_FIELDS(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
  GK_FIELDS(25, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y)
  GK_FIELDS(26, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z)
#undef GK_FIELDS
}

}  // namespace gk::ir
