// Views of loops as running over the lines of a matrix, which are either its rows or its columns.
#pragma once

#include <optional>

#include "analysis/def_use.h"
#include "passes/array/parallel_for.h"

namespace gk::array_passes {

struct Lines {
  bool are_rows;
  Value count;
  Value length;

  Value rows() const { return are_rows ? count : length; }
  Value columns() const { return are_rows ? length : count; }
};

// The lines along which the inner loops of a nest read, if there are such.
std::optional<Lines> lines_read_by(const Function& function, const Node& nest);

// The part of an array that the work on one line touches.
enum class Footprint : std::uint8_t {
  Element,  // Its own, of a vector that has one for each line.
  Line,     // Its own, of a matrix.
  Unknown
};

// What a `parallel_for` does for one line. A map over the matrix has become an inner loop.
struct LineWork {
  Region code;
  Values yields;  // For the loop's results.
  bool is_map = false;
  std::map<Value, Footprint> footprints;  // By array.
  std::set<Value> written;                // None of these has an unknown footprint.
  std::map<Value, Value> positions;       // For each offset into the line, how far along it is.
};

// A copy of the loop's work for the line with this number, if it can be divided so.
std::optional<LineWork> work_on_line(Function& function, const passes::DefUse& def_use,
                                     const Node& loop, const Lines& lines, Value line);

}  // namespace gk::array_passes
