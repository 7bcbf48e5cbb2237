// An outermost `parallel_for`, outlined from the host code. Its iterations are split into chunks,
// which run independently and each leave a state. The host combines those, or on a GPU a kernel of
// one block does. A scan needs an earlier stage of its own, which finds the state with which each
// chunk begins.
#pragma once

#include <optional>
#include <vector>

#include "ir/arrays.h"
#include "passes/array/mean_extent.h"

namespace gk::array_passes {

inline constexpr int kGpuBlock = 256;  // The threads in each block of a task's kernel.

// How a task's iterations are mapped to threads.
enum class Mapping : std::uint8_t {
  Outer,   // A thread for each iteration, which runs any inner loops by itself.
  Inner,   // A warp for each iteration, whose threads share the iterations of the inner loops.
  Serial,  // A thread for each chunk.
  Host,    // The host runs the iterations in turn, and launches each inner loop as a task.
  Block,   // As Inner, with a GPU's block for each iteration.
  Team     // As Inner, with several blocks for each iteration.
};
inline constexpr std::array kMappingNames = {"outer", "inner", "serial", "host", "block", "team"};

// All that a kernel's code depends on, of its schedule.
struct Shape {
  Mapping mapping = Mapping::Outer;
  bool is_narrow = false;  // Its columns are too short to fill the lanes, so they are collapsed.
  // How many neighbouring iterations a block runs side by side, so that their accesses coalesce.
  int width = 1;

  bool uses_blocks() const { return mapping == Mapping::Block || mapping == Mapping::Team; }
  bool operator==(const Shape& other) const {
    return mapping == other.mapping && is_narrow == other.is_narrow && width == other.width;
  }
};

// A trip count or a length. The host knows it at a launch if it is a parameter or a constant.
struct Extent {
  int parameter = -1;
  std::int64_t constant = -1;
  bool is_unbounded = false;  // Of a loop that runs until some condition holds.
  std::int64_t limit = ir::kMaxLength;
  MeanExtent mean{};  // Of one that is neither.
};

// The place in the workspace for an array that an iteration makes.
struct WorkspaceArray {
  std::int64_t bytes;  // For each element.
  Extent likely;       // Its length.
  bool is_per_warp = false;

  bool varies() const { return likely.parameter < 0 && likely.constant < 0; }
};

struct Task {
  // Its parameters are the free values of the `parallel_for`, and its body ends with that node.
  ir::Function code;
  // Scalar code that a GPU runs on the loop's results, which are its first parameters.
  std::optional<ir::Function> epilogue;
  int stages = 1;
  std::int64_t state_size = 0;  // In numbers.
  bool has_filter = false;
  bool has_host_copy = false;   // The host code has a copy of the loop, for Mapping::Host.
  double host_bias = 1;         // It multiplies the work below which that copy runs.
  bool is_alternative = false;  // It runs only where an earlier task does not.
  // It is a GPU's kernel, written out: it has the role Tasks and a barrier. Its iterations are the
  // threads of whole blocks of kGpuBlock, in order.
  bool needs_gpu = false;
  bool is_repeatable = true;  // It reads nothing that it writes.

  // The cost model. An iteration costs the sum, over the terms, of a cost times some trip counts.
  struct Term {
    double cost;
    std::vector<Extent> extents;
    int inner_space;         // Of the inner `parallel_for` that it is in, or -1.
    double double_cost = 0;  // The part of the cost that is arithmetic on doubles.
    int launches = 0;        // Those of its inner loops, if the host runs the iteration.
    int meetings = 0;  // How often threads that share the iteration would wait for each other.
    std::vector<Extent> serial_extents{};  // Those of the extents that are of serial loops.
  };
  std::array<Extent, 2> space;
  std::vector<Term> terms;
  std::vector<std::array<Extent, 2>> inner_spaces;
  std::vector<WorkspaceArray> shared_arrays;  // Those made outside the inner loops.
  int max_width = 0;  // Of a Shape. It is 0 if a block cannot share an iteration.
  // How many memory accesses would not be contiguous across threads, in each mapping.
  int strided_if_outer = 0;
  int strided_if_inner = 0;
  int shared_loads = 0;  // Inner loops read these along an array, the same in every iteration.
  bool stores_arrays = false;

  // At most one: the same task by methods that suit a GPU. It has its own code and cost model.
  std::vector<Task> gpu_version;

  const Task& version(bool on_gpu) const {
    return on_gpu && !gpu_version.empty() ? gpu_version.front() : *this;
  }
  // A GPU takes 4 KiB of parameters, and a kernel adds some to the task's.
  static constexpr std::size_t kMaxParameters = 400;
  bool fits_gpu() const { return code.parameters.size() <= kMaxParameters; }
  // A block combines states through its shared memory.
  static constexpr std::int64_t kMaxSharedState = 128;
  // A single chunk has nothing before it, so it needs the totals of scans only to size a filter.
  bool runs_stage(int stage, std::int64_t chunks) const {
    return chunks > 0 && (stage + 1 == stages || chunks > 1 || has_filter);
  }
  // The host can read the total of a single chunk as it is.
  bool combines_on_gpu(int stage, std::int64_t chunks) const {
    return state_size <= kMaxSharedState && (chunks > 1 || stage + 1 < stages || epilogue);
  }
  const ir::Node& loop() const { return *std::next(code.body.regions[0].rbegin()); }
};

// Fills in the task's cost model from its code.
void estimate_task_cost(Task& task);

struct Schedule {
  Shape shape;
  std::int64_t pieces = 1;  // Into which Mapping::Team cuts each inner loop.
  std::int64_t chunk_size = 1;
  std::int64_t chunks = 0;
  double work = 0;           // In the cycles of one scalar thread, roughly.
  double double_work = 0;    // The part of that which is arithmetic on doubles.
  double span = 0;           // The work of the thread that has most.
  double worst_work = 0;     // The work, if loops with no known bound turn out to be long.
  double ragged_length = 0;  // A guess at the inner lengths that differ among the iterations.
};

// The schedule depends only on the sizes and the kind of device, so that no result depends on the
// number of threads. `largest_array` is the longest argument, a guide to inner extents that vary.
Schedule schedule(const Task& task, const std::uint64_t* arguments, bool on_gpu,
                  std::optional<Mapping> forced, double largest_array);

// These parameters follow the task's own. Then come, for each workspace array, its offset in a
// unit's workspace and its capacity. A thread that needs a larger capacity fails at the function's
// `capacity_site`, and reports the length and the array's number. A launch runs the chunks from
// kFirstChunk up to kEndChunk.
enum Extra : std::uint8_t {
  kStates,
  kChunks,
  kChunkSize,
  kFirstChunk,
  kEndChunk,
  kWorkspace,
  kUnitBytes,
  kUnits,    // The most that may run at once.
  kPieces,   // Of Mapping::Team.
  kControl,  // Zeros: kControlWords i64s for the launch, and as many for each team.
  kExtras
};
inline constexpr std::int64_t kControlWords = 16;  // A cache line.
// Where a kernel that `measures_demand` leaves the greatest and the sum of the lengths at which its
// threads failed, among the launch's control words.
inline constexpr std::int64_t kLongestWord = 1;
inline constexpr std::int64_t kTotalWord = 2;

struct Kernel {
  ir::Function code;  // After the scalar passes.
  std::vector<WorkspaceArray> workspace_arrays;
  // A unit is the threads that share one workspace. It takes its chunks in turn.
  int units_in_block = 1;
  int chunks_in_unit = 1;            // At once.
  std::int64_t team_state_size = 0;  // A team keeps such states at the start of its workspace.
  bool measures_demand = false;
  bool may_idle_warps = false;  // Its last block need not have `units_in_block` units.
};

Kernel build_kernel(const Task& task, int stage, const Shape& shape, bool on_gpu);

// The kernel of one block that combines the states which a stage has left. Its parameters are the
// states, the number of chunks, a buffer for the total, and then the epilogue's other parameters.
Kernel build_combiner(const Task& task, int stage);

}  // namespace gk::array_passes
