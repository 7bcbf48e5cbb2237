// Copies between a GPU and the host's pageable memory, through pinned buffers.
//
// The driver stages such copies too, but on one core, and it first waits for the GPU. Here the host
// fills one buffer, with several cores, while the bus drains another.
#pragma once

#include <deque>

#include "targets/nvidia/runtime/gpu_event.h"
#include "targets/nvidia/runtime/memory.h"

namespace gk::nvidia {

// Like the context, it is kept until the process ends.
class Staging {
 public:
  explicit Staging(cuda::Context context) : context_(context) {}

  // It may return before the bytes have arrived, but `source` is no longer needed. Later work on
  // the default stream comes after it. So does earlier work come before it, unless it `overlaps`.
  void upload(cuda::Address to, const void* source, std::size_t bytes, bool overlaps);
  // Comes after the work on the default stream, and waits.
  void download(void* destination, cuda::Address from, std::size_t bytes);

 private:
  struct Stage {
    Stage(cuda::Context context, std::size_t bytes)
        : memory(context, bytes), done(context, /*is_timed=*/false) {}

    PinnedMemory memory;
    GpuEvent done;  // The GPU has finished with the memory.
  };

  // Buffers that are used in turn.
  struct Ring {
    std::size_t count;
    std::size_t bytes;  // Of each.
    std::deque<Stage> stages{};
    std::size_t position = 0;

    Stage& current() { return stages[position]; }
    // Moves to the next, once the GPU has finished with it.
    Stage& advance();
  };

  // Whether the ring has its buffers. The system may limit the memory that is pinned.
  bool prepare(Ring& ring);
  void upload_small(cuda::Address to, const void* source, std::size_t bytes);
  void upload_large(cuda::Address to, const char* source, std::size_t bytes, bool overlaps);
  void download_large(char* destination, cuda::Address from, std::size_t bytes);

  cuda::Context context_;
  Ring small_{2, std::size_t{1} << 19};  // Several uploads share each of these.
  std::size_t small_used_ = 0;
  Ring large_{3, std::size_t{1} << 23};
  cuda::Stream side_stream_ = nullptr;
};

}  // namespace gk::nvidia
