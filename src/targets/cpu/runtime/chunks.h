// Runs the independent chunks of a job that is written in C++ on the scheduler's threads.
#pragma once

#include "targets/cpu/runtime/scheduler.h"

namespace gk::cpu {

// Thrown once every thread has left a job that the interrupter stopped.
struct Stopped {};

// Calls `work(chunk, workspace)`, which does not throw, for each chunk from 0 below `count`.
// `chunk_time` is an estimate of how long one takes. Each thread has a workspace of its own.
template <class Work>
void for_each_chunk(std::int64_t count, Duration chunk_time, std::size_t workspace_bytes,
                    runtime::Interrupter& interrupter, const Work& work) {
  const Entry entry = [](const runtime::Slot* arguments, Context* context, void* workspace) {
    const Work& work = *reinterpret_cast<const Work*>(arguments[0]);
    for (; context->block < context->end_block; ++context->block) {
      context->poll(context);
      if (context->countdown == 0) return;
      work(context->block, workspace);
    }
  };
  const auto argument = reinterpret_cast<runtime::Slot>(&work);
  const std::size_t lines = (workspace_bytes + kCacheLine - 1) / kCacheLine;
  run_blocks({entry, lines * kCacheLine, 1}, {count, 1, 1}, &argument, interrupter, chunk_time);
  if (interrupter.should_stop()) throw Stopped();
}

}  // namespace gk::cpu
