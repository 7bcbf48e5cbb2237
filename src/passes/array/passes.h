// The array passes. Each is defined and explained in the file of its name, and pipeline.cpp lists
// them. Those that return a bool say whether they changed the IR.
#pragma once

#include "passes/array/parallel_for.h"
#include "passes/array/plan.h"

namespace gk::array_passes {

// What the passes of one run of the pipeline share.
struct Job {
  const Options& options;
  Plan& plan;  // What they find out. For a whole function, its `host` is the IR in hand.
};

// In the array phase.
bool collapse_spaces(Function& function);
bool drop_gpu_methods(Function& function);  // In choose_methods.cpp.
bool find_delayed_checks(Function& function, Job& job);
bool hoist_arithmetic(Function& function);
bool hoist_operations(Function& function, Job& job);
bool hoist_precomputations(Function& function);
bool inline_maps(Function& function, const Job& job);
bool merge_loops(Function& function, const Job& job);
bool raise_speculations(Function& function);
bool relate_offsets(Function& function);
bool remove_trivial_phis(Function& function);
bool select_reads(Function& function);
bool unroll_reductions(Function& function);

void assign_memory(Function& function);

// In the memory phase.
void allocate_on_stack(Function& host);
void assign_local_arrays(Function& function);
bool expand_histograms(Function& function, const Job& job);
void expand_offsets(Function& function);
bool fuse_nests(Function& function, Job& job);
void inline_short_sorts(Function& host);
void insert_transfers(Job& job);
bool keep_gpu_methods(Function& function);  // In choose_methods.cpp.
void keep_scalars_on_device(Function& host);
void lower_parallel_fors(Function& function);
void make_gpu_versions(Job& job);  // In choose_methods.cpp.
void parallelise_loops(Function& function, Job& job);
bool stop_searches(Function& function, const Job& job);
void split_host_code(Job& job);
// Whether that pass makes a task of a `parallel_for` in the host code.
bool is_launched(const Function& host, const Node& loop, Placement placement);
void unroll_short_loops(Function& host);

// After the scalar pipeline, in a task's kernel for a GPU.
void end_warps_together(Function& kernel);

}  // namespace gk::array_passes
