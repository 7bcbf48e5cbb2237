// A GPU's default stream as a runtime::WorkQueue.
//
// Launches are grouped in *batches*, and each launch of a batch has a mailbox of its own. There are
// mailboxes for two batches, so the host fills one while the GPU runs the other. That bounds the
// queue's depth without ever leaving the GPU idle.
#pragma once

#include <array>
#include <initializer_list>

#include "runtime/work_queue.h"
#include "targets/nvidia/runtime/gpu_event.h"
#include "targets/nvidia/runtime/graph_replay.h"
#include "targets/nvidia/runtime/report_channel.h"

namespace gk::nvidia {

class GpuKernel;

// Like the context, it is kept until the process ends.
class GpuQueue final : public runtime::WorkQueue {
 public:
  explicit GpuQueue(Gpu& gpu) : gpu_(gpu) {}

  void launch(runtime::Executable& code, const runtime::Dim3& grid, const runtime::Slot* arguments,
              bool is_resident, Listener listener) override;
  void fill(runtime::Slot to, runtime::Slot bits, std::size_t size, std::size_t count) override;
  void copy(runtime::Slot to, runtime::Slot from, std::size_t size, std::size_t count) override;
  void flush() override;
  void wait() override;
  void restart() noexcept override;
  std::unique_ptr<runtime::Event> record() override;

  // Launches may be held back for a graph, so whatever else gives the GPU work calls one of these
  // first. The second is for work that touches only the buffers with these addresses.
  void begin_other_work();
  void begin_other_work(std::initializer_list<runtime::Slot> addresses);
  // Such work has been waited for, and so has all that came before it.
  void note_all_ended();
  // Before memory is freed. A failure is left for the next wait to meet.
  void wait_before_release() noexcept;
  // Before a module is unloaded, or local memory is released. The context is current.
  void forget_graphs() noexcept;

  bool has_launches() const { return batches_[0].size() + batches_[1].size() > 0; }
  // Whether work that may not have ended has been given an address in this buffer.
  bool may_touch(runtime::Slot address, std::size_t bytes) const;

 private:
  struct Batch {
    std::vector<Listener> listeners;  // One for each launch.
    std::size_t retired = 0;
    std::optional<GpuEvent> end;

    std::size_t size() const { return listeners.size(); }
  };

  void submit(GpuKernel& kernel, KernelCall call, bool is_resident, Listener& listener);
  void dispatch(GpuKernel& kernel, KernelCall call, bool is_resident);
  void write_elements(runtime::Slot to, runtime::Slot from, runtime::Slot bits, std::size_t size,
                      std::size_t count);
  bool ends_batch(const KernelCall& call) const;
  void start_batch();
  // Passes on the reports of a batch that has ended.
  void retire(std::size_t number);
  void note_addresses(const runtime::Slot* first, std::size_t count);

  Gpu& gpu_;
  std::optional<ReportChannel> channel_;
  std::array<Batch, 2> batches_;
  std::size_t current_ = 0;
  GraphReplay replay_;
  bool is_busy_ = false;
  bool has_failed_ = false;
  bool has_unheard_failure_ = false;
  bool needs_reset_ = false;  // The mailboxes may be cancelled.

  // The arguments of the work since the last wait, unless there are too many or some are unknown.
  std::vector<runtime::Slot> addresses_;
  bool knows_addresses_ = true;

  std::unique_ptr<runtime::Executable> element_writer_;
};

}  // namespace gk::nvidia
