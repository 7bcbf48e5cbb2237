// The kinds of record. inst/prelude/README.md gives the fields of each.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace gk::front {

// Each row: enumerator, the prelude's name for it, and how a message describes one.
#define GK_RECORD_KINDS(X)                                          \
  X(Classed, "classed", "an object of class")                       \
  X(Deferred, "deferred", "a list that R makes")                    \
  X(Distances, "distances", "a `dist` object")                      \
  X(Empty, "empty", "a list")                                       \
  X(Factor, "factor", "a factor")                                   \
  X(Frame, "frame", "a data frame")                                 \
  X(Growable, "growable", "a list")                                 \
  X(Missing, "missing", "a subscript")                              \
  X(Negated, "negated", "a subscript")                              \
  X(Object, "object", "a list with attributes")                     \
  X(Pending, "pending", "a data frame that was made from a matrix") \
  X(Ragged, "ragged", "a list")

enum class RecordKind : std::uint8_t {
#define GK_ENUMERATOR(enumerator, name, description) enumerator,
  GK_RECORD_KINDS(GK_ENUMERATOR)
#undef GK_ENUMERATOR
};

struct RecordKindInfo {
  RecordKind kind;
  const char* name;
  const char* description;
};

inline constexpr std::array kRecordKinds = {
#define GK_ROW(enumerator, name, description) \
  RecordKindInfo{RecordKind::enumerator, name, description},
    GK_RECORD_KINDS(GK_ROW)
#undef GK_ROW
};

constexpr const RecordKindInfo& info(RecordKind kind) {
  return kRecordKinds[static_cast<int>(kind)];
}

inline std::optional<RecordKind> record_kind_named(std::string_view name) {
  const auto is_it = [&](const RecordKindInfo& row) { return name == row.name; };
  const auto* found = std::find_if(kRecordKinds.begin(), kRecordKinds.end(), is_it);
  return found != kRecordKinds.end() ? std::optional(found->kind) : std::nullopt;
}

}  // namespace gk::front
