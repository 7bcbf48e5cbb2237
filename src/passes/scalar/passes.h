// The scalar passes. Each is defined and explained in the file of its name, and pipeline.cpp lists
// them. Those that return a bool say whether they changed the IR.
#pragma once

#include <map>

#include "analysis/parameter_uses.h"
#include "ir/ir.h"

namespace gk::passes {

// How a device runs threads, which decides what is worth doing.
enum class Threads : std::uint8_t {
  Scalar,   // On the CPU, one at a time.
  InLanes,  // On the CPU, as vectors unless choose_width() finds otherwise.
  InWarps   // On a GPU.
};

// Runs the pipeline.
void optimise(ir::Function& function, Threads threads);

void analyse_uniformity(ir::Function& function);
void choose_width(ir::Function& function);
void expand_atomics(ir::Function& function);
bool fence_acquires(ir::Function& function);
bool flatten_block(ir::Function& function);
bool branch_on_nan(ir::Function& function);
bool flatten_branches(ir::Function& function);
bool fold_ranges(ir::Function& function);
bool guard_barriers(ir::Function& function, Threads threads);
bool hoist_invariants(ir::Function& function);
void narrow_integers(ir::Function& function);
void narrow_reals(ir::Function& function);
bool raise_checks(ir::Function& function);
bool remove_dead_code(ir::Function& function);
bool simplify(ir::Function& function);
bool sink_checks(ir::Function& function);
// Throws CompileError if the arrays exceed a limit.
bool size_scratch(ir::Function& function);
void step_addresses(ir::Function& function);
void unroll_loops(ir::Function& function);
void version_loops(ir::Function& function, Threads threads);

// The driver runs these before the pipeline.

// Adds two i32 parameters for each axis: the first block of the slice that is launched, and the
// size of the whole grid. The block size is known.
void offset_blocks(ir::Function& function);

// Of one thread's local arrays, once they are sized.
std::int64_t local_bytes(const ir::Function& function);

// Gives the bytes of workspace that each block of a launch needs. Unless that is 0, it adds the
// workspace's address as a parameter. It comes after offset_blocks().
std::int64_t move_locals_to_workspace(ir::Function& function);

// Adds three parameters, the numbers of threads to run along each axis. The block size is known.
void limit_threads(ir::Function& function);

// Calls the checker before each barrier and fence, and before each access at a site for which
// `extents` has those of the array. See ir/observation.h.
void instrument(ir::Function& function, const std::map<int, ir::Values>& extents);

}  // namespace gk::passes
