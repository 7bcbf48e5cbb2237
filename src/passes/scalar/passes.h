// The passes. Each is defined in the file of its name.
#pragma once

#include <vector>

#include "ir/ir.h"

namespace gk::passes {

// Folds constants, shares equal computations, and dissolves constructs that decide nothing.
void simplify(ir::Function& function);

void remove_dead_code(ir::Function& function);

// Replaces what has only one possible value by that value. Tests for NA, for overflow and of
// subscripts go this way.
void fold_ranges(ir::Function& function);

// Computes in integers the doubles that are provably whole, such as the `i + 1` of `x[i + 1]`.
void narrow_reals(ir::Function& function);

// Moves out of loops the arithmetic that does not change, and loads from arrays that do not.
void hoist_invariants(ir::Function& function);

// Gives up lanes where a thread at a time would be faster.
void choose_width(ir::Function& function);

// Gives each innermost loop a faster copy: for scalar threads, one without the checks that can be
// made beforehand; in lanes, one for the rounds that all lanes make.
void version_loops(ir::Function& function);
// The same, and the other checks are put off to the loop's end where that is safe.
void version_loops_deferring(ir::Function& function);

// Moves each check up past arithmetic, which can then rely on it.
void raise_checks(ir::Function& function);
// Moves the check that a loop's condition is not NA to where the loop is left.
void sink_checks(ir::Function& function);

// Turns a small `if` with no effects into selects.
void flatten_branches(ir::Function& function);

// Gives each scratch array room for the greatest length that ranges allow it. Throws CompileError
// if they pass a limit.
void size_scratch(ir::Function& function);

// Puts a fence after each atomic through which a thread may learn of another's `threadFence()`.
void fence_acquires(ir::Function& function);

// Builds R's atomic addition of integers from the machine's, for a GPU.
void expand_additions(ir::Function& function);

void guard_barriers(ir::Function& function);

// Where a warp would span rows of the block, makes the block one long row.
void flatten_block(ir::Function& function);

// Adds three parameters, the numbers of threads to run along each axis. The block size is known. It
// is not part of the pipeline.
void limit_threads(ir::Function& function);

// Calls `observer` before each barrier and fence, and before each access at one of the sites for
// which `extents` has the array's; see ir/observation.h. It is not part of the pipeline.
void instrument(ir::Function& function, void* observer, const std::map<int, ir::Values>& extents);

// Sets the shape of each value, and marks the constructs that are divergent.
void analyse_uniformity(ir::Function& function);

// How a device runs threads, which decides what is worth doing.
enum class Threads : std::uint8_t {
  Scalar,   // On the CPU, one at a time.
  InLanes,  // On the CPU, as vectors unless choose_width() finds otherwise.
  InWarps   // On a GPU.
};

// Runs the pipeline, verifying after each pass.
void optimise(ir::Function& function, Threads threads);

// For each label, whether the threads of a group, or of a block, may leave its construct apart.
std::vector<bool> find_divergence_in_group(ir::Function function);
std::vector<bool> find_divergence_in_block(ir::Function function);

// For each parameter, whether the length of a scratch array is computed from it.
std::vector<bool> find_size_parameters(const ir::Function& function);

// For each parameter, whether a subscript or a loop's end is computed from it.
std::vector<bool> find_index_parameters(const ir::Function& function);

}  // namespace gk::passes
