// The thresholds that decide how and where a task runs, for each kind of device. Work is in the
// cycles of one scalar thread, roughly. Those for a GPU are estimates: none was measured on one.
#pragma once

#include "ir/ir.h"

namespace gk::array_passes {

inline constexpr std::int64_t kUsualTripCount = 16;  // Of a loop with no known bound.
inline constexpr std::int64_t kMaxWorkspaceBytes = std::int64_t{1} << 29;

// For sharing an iteration among a GPU's threads. These describe a large card and not the one in
// use, so that all cards add up the same numbers in the same order.
struct SharingTuning {
  double threads = 0x1p18;         // That run at once.
  double min_piece_length = 2048;  // The iterations of an inner loop that are worth a block.
  double stride_penalty = 4;       // A sector of memory holds four doubles.
  double cached_length = 16384;    // A longer vector does not stay in a multiprocessor's cache,
  double fetch = 16;               // and each of its elements then costs this much more.
  // What it takes for threads to meet.
  double warp_meeting = 30;
  double block_meeting = 100;
  double team_meeting = 500;
  // For Mapping::Host.
  double launch = 4000;
  double host_speed = 20;  // Against one of the GPU's threads.
};

inline constexpr SharingTuning kSharing{};
inline constexpr int kWideBlock = 8;  // The width of a Shape, if it is not 1.

// Values of Task::host_bias, from timings. In a serial loop the host's copy is optimised, and lanes
// gain least on the short inner loops of a nest that calls no mathematical function.
inline constexpr double kHostBiasInLoop = 10;
inline constexpr double kHostBiasOfPlainNest = 30;

struct Tuning {
  // Choosing a mapping.
  double min_parallel_work;           // A task with less stays on the host, if it can.
  double min_iterations_for_lanes;    // Fewer iterations than this get a thread each,
  double long_iteration_work;         // if each has more work than this.
  double min_iterations_to_fill;      // With fewer, the host launches the inner loops as tasks,
  double min_inner_task_work;         // if they have more work than this in each iteration,
  double very_few_iterations;         // or if there are fewer iterations than this
  double min_inner_task_work_if_few;  // and they have more work than this.
  double min_inner_rows;              // Shorter inner loops would leave most of a warp idle.
  double min_iterations_for_outer;    // Fewer iterations get a warp each.
  double long_inner_rows;             // So do inner loops as long as this,
  double long_stored_rows;            // or as long as this, if the iterations make arrays.
  double min_rows_in_column;          // Shorter columns are collapsed into one.
  double max_lane_workspace;          // An iteration that makes more bytes gets no single lane.

  // Choosing the chunks.
  double min_chunk_work;
  double max_chunks;
  double max_chunks_with_state;  // Their states must be combined, so there are no more than this
  double max_chunk_work;         // unless each would have more work than this.

  // Distributing a serial loop.
  double min_distributed_work;  // That of the independent parts of all its iterations.
  double max_strip;             // The iterations whose values are stored at a time.

  // Launching.
  double launch_work;       // What a launch counts for, towards the next poll for interrupts.
  int units_per_processor;  // No more workspaces than this are made for each processor.
};

inline constexpr Tuning kCpuTuning = {
    /*min_parallel_work=*/400,
    /*min_iterations_for_lanes=*/2 * ir::kWarpSize,
    /*long_iteration_work=*/1e4,
    /*min_iterations_to_fill=*/32,
    /*min_inner_task_work=*/0x1p21,
    /*very_few_iterations=*/4,
    /*min_inner_task_work_if_few=*/0x1p17,
    /*min_inner_rows=*/0.5 * ir::kWarpSize,
    /*min_iterations_for_outer=*/ir::kWarpSize,
    /*long_inner_rows=*/1024,
    /*long_stored_rows=*/64,
    /*min_rows_in_column=*/0.75 * ir::kWarpSize,
    /*max_lane_workspace=*/0x1p16,
    /*min_chunk_work=*/32768,
    /*max_chunks=*/0x1p14,
    /*max_chunks_with_state=*/1024,
    /*max_chunk_work=*/0x1p62,
    /*min_distributed_work=*/0x1p14,
    /*max_strip=*/0x1p16,
    /*launch_work=*/1e3,
    /*units_per_processor=*/4,
};

inline constexpr Tuning kGpuTuning = {
    /*min_parallel_work=*/0,
    /*min_iterations_for_lanes=*/0,
    /*long_iteration_work=*/0,
    /*min_iterations_to_fill=*/512,
    /*min_inner_task_work=*/0x1p22,
    /*very_few_iterations=*/0,
    /*min_inner_task_work_if_few=*/0x1p22,
    /*min_inner_rows=*/0.5 * ir::kWarpSize,
    /*min_iterations_for_outer=*/8192,
    /*long_inner_rows=*/1024,
    /*long_stored_rows=*/64,
    /*min_rows_in_column=*/0.75 * ir::kWarpSize,
    /*max_lane_workspace=*/0x1p62,
    /*min_chunk_work=*/1024,
    /*max_chunks=*/0x1p24,
    /*max_chunks_with_state=*/8192,
    /*max_chunk_work=*/0x1p24,
    /*min_distributed_work=*/0x1p18,
    /*max_strip=*/0x1p20,
    /*launch_work=*/1e6,
    /*units_per_processor=*/32,
};

constexpr const Tuning& tuning(bool on_gpu) { return on_gpu ? kGpuTuning : kCpuTuning; }

}  // namespace gk::array_passes
