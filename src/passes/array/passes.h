// The passes over the flat representation. Each is defined in the file of its name, and
// pipeline.cpp lists them.
#pragma once

#include "passes/array/plan.h"
#include "passes/array/tools.h"

namespace gk::array_passes {

// While arrays are values.

// Replaces a loop's parameter or a construct's result that is always one and the same value.
void remove_trivial_phis(Function& function);

// Moves out of loops the arithmetic that does not change. Given `moved_sites` it moves checks and
// whole operations too, and adds their sites: there a failure may be one that R would not reach.
void hoist_operations(Function& function, std::set<int>* moved_sites);

// Gives equal lengths one name, and decides the tests of an offset that its loop settles.
void relate_offsets(Function& function);

// Vertical fusion: works out a map's elements where they are read, so that it is never stored.
// These two return whether they changed anything. With `delays_guesses`, code may run on the
// strength of a guess that has yet to be tested.
bool inline_maps(Function& function, bool delays_guesses);

// Makes one loop of those over the same space, even where the later reads the earlier's elements
// or runs over what the earlier's filter kept.
bool merge_loops(Function& function, bool delays_guesses);

// Writes out the rounds of a reduction that has few.
void unroll_reductions(Function& function);

// Makes one long column of a space whose rounds use only their offset.
void collapse_spaces(Function& function);

// From values to memory: an array that is used no more is changed in place, or freed. An `own` that
// is left is a copy.
void assign_memory(Function& function);

// When arrays are memory.

// Turns a `for` loop into an `over` if its rounds touch different elements. Gives the others.
std::vector<SerialLoop> parallelise_loops(Function& function);

// Outside any other `over`, and given a placement, tasks fill private bins that are then combined.
void expand_histograms(Function& function, std::optional<Placement> placement);

// Turns each outermost `over` into a task and the code that launches it.
void split_host_code(Plan& plan, const Options& options);

// Has host code fetch the arrays that it uses from the GPU.
void insert_transfers(Plan& plan, const Options& options);

// After the ordinary passes, in a task's kernel for a GPU: a thread that fails ends its warp.
void end_warps_together(Function& kernel);

}  // namespace gk::array_passes
