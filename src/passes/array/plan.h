// Lowers the array phase (ir/arrays.h) to ordinary kernels and the host code that launches them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "passes/array/task.h"

namespace gk::array_passes {

// Where a function's tasks may run.
enum class Placement : std::uint8_t { Cpu, Gpu, Either };

// Host code and the runtime share an array of slots, which carry long lists of arguments. A host
// call sets this one if the run is to end.
inline constexpr std::size_t kStopSlot = 0;
// Set at each iteration of a loop of the user's, and cleared at each warning.
inline constexpr std::size_t kIterationSlot = 1;
// Tuning::min_parallel_work, for the inline tests of a task's size. It is 0 if a mapping is forced.
inline constexpr std::size_t kInlineWorkSlot = 2;
inline constexpr std::size_t kFirstArgumentSlot = 3;

struct Options {
  Placement placement = Placement::Cpu;
  // Checks may be hoisted, and speculations tested late. See Plan::reordered_checks.
  bool reorders = true;
  int stop_site = 0;  // The host code fails here when a host call ends the run.
};

// A loop of the user's whose iterations run one after another.
struct SerialLoop {
  enum class Reason : std::uint8_t {
    Unbounded,
    CarriesValue,
    LeavesEarly,
    SharesElements,
    Prints,
    CallsLibrary,
    Draws,
    IsDistributed  // Its independent part is parallel.
  };
  int site;
  Reason reason;
};

struct Plan {
  // It has two more parameters than the function had: the run's pointer, and the slots.
  ir::Function host;
  std::size_t slots = kFirstArgumentSlot;
  std::vector<Task> tasks;
  std::vector<SerialLoop> serial_loops;
  std::vector<std::pair<int, ir::Library>> library_calls;  // Each with its site.
  // R might not have come to a failure or warning at one of these: it was moved out of a loop, or
  // ahead of a speculation or a warning. Only a plan that does not reorder can tell.
  std::set<int> reordered_checks;
};

// Fuses, and leaves arrays as values. Gives the sites of the reordered checks.
std::set<int> fuse(ir::Function& function, bool reorders);

// The site of a speculation that is plainly wrong once the parameters have these values, or 0. The
// pointers' are ignored.
int find_failed_speculation(ir::Function function, const std::uint64_t* arguments);

Plan make_plan(ir::Function function, const Options& options);

// For a kernel that uses array operations: each thread runs them as loops, and what must be stored
// goes in local arrays.
void lower_in_thread(ir::Function& kernel);

}  // namespace gk::array_passes
