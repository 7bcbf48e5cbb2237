// An outermost `over`, cut out of the host code. Its rounds are split into parts, which run apart
// and each leave a state for the host to combine. A scan takes a pass of its own first, to find the
// state with which each part begins.
#pragma once

#include <optional>
#include <vector>

#include "ir/arrays.h"

namespace gk::array_passes {

// The ways to run a task.
enum class Mapping : std::uint8_t {
  Outer,   // A thread for each round, which runs any inner loops by itself.
  Inner,   // A warp for each round, whose threads share the rounds of the inner loops.
  Serial,  // A thread for each part.
  Host     // The host runs the rounds in turn, and launches each inner loop as a task.
};
inline constexpr std::array kVersionNames = {"outer", "inner", "serial", "host"};

// A number that the host knows at a launch, if it has a parameter or a constant.
struct Extent {
  int parameter = -1;
  std::int64_t constant = -1;
};

struct Task {
  // Its parameters are what the `over` uses, and its body ends with that node.
  ir::Function code;
  int stages = 1;
  bool has_state = false;
  bool has_filter = false;
  bool has_host_version = false;
  bool is_alternative = false;  // It runs only if the host version of another does.
  bool is_repeatable = true;    // It reads nothing that it writes.

  // What choosing a version needs. Each term is a cost in a round, and the extents it repeats over.
  struct Term {
    double cost;
    std::vector<Extent> extents;
    bool is_parallel;  // It is in an inner `over`.
  };
  std::array<Extent, 2> space;
  std::vector<Term> terms;
  std::vector<Extent> inner_rows;
  int strided_if_outer = 0;  // How many accesses would have neighbouring threads far apart.
  int strided_if_inner = 0;
  bool stores_arrays = false;

  // A GPU takes 4 KiB of parameters, and a kernel adds some to the task's.
  bool fits_gpu() const { return code.parameters.size() <= 400; }
  const ir::Node& over() const { return *std::next(code.body.regions[0].rbegin()); }
};

// Fills in what follows `space`, given the code.
void survey(Task& task);

struct Schedule {
  Mapping version = Mapping::Outer;
  bool is_narrow = false;  // Its columns are too short to fill the lanes, so they run as one.
  std::int64_t chunk = 1;  // The rounds of a part.
  std::int64_t parts = 0;
  double work = 0;  // In the cycles of one scalar thread, roughly.
};

// It depends on the sizes and the kind of device alone, so that no result depends on the number of
// threads. `largest_array` is the longest among the arguments, a guide to inner extents that vary.
Schedule schedule(const Task& task, const std::uint64_t* arguments, bool on_gpu,
                  std::optional<Mapping> forced, double largest_array);

// Room for an array that a round makes.
struct Room {
  std::int64_t bytes;  // For each element.
  Extent likely;
};

// After the task's own parameters come these; and then, for each room, where it begins in a unit's
// workspace, and its capacity. A thread that needs more fails at the function's `room_site`, with
// the length and the room's number.
enum Extra : std::uint8_t { kStates, kChunk, kParts, kWorkspace, kUnitBytes, kExtras };

struct Kernel {
  ir::Function code;  // After the ordinary passes.
  std::vector<Room> rooms;
  // A unit is the threads that have one workspace. Its parts are taken in turn.
  int units_in_block = 1;
  int parts_in_unit = 1;  // At once.
};

Kernel build_kernel(const Task& task, int stage, const Schedule& schedule, bool on_gpu);

}  // namespace gk::array_passes
