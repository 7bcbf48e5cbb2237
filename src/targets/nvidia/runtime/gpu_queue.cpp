#include "targets/nvidia/runtime/gpu_queue.h"

#include <algorithm>

#include "targets/nvidia/runtime/gpu_kernel.h"

namespace gk::nvidia {
namespace {

using runtime::Slot;

constexpr std::size_t kMaxBatch = 128;

// A kernel does this, and not a copy, so that it can be part of a graph and needs no copy engine.
// It writes `bits` if `from` is null.
constexpr std::int64_t kWriterThreads = 256;
constexpr const char* kElementWriter = R"(
.version 6.3
.target sm_75
.address_size 64

.visible .entry write_elements(.param .u64 to, .param .u64 from, .param .u64 bits,
                               .param .u64 size, .param .u64 count)
{
  .reg .pred %is_1, %is_4, %is_8, %has_bits, %is_beyond;
  .reg .b32 %block, %width, %thread;
  .reg .b64 %to, %from, %bits, %size, %count, %index, %offset;
  ld.param.u64 %to, [to];
  ld.param.u64 %from, [from];
  ld.param.u64 %bits, [bits];
  ld.param.u64 %size, [size];
  ld.param.u64 %count, [count];
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %index, %thread;
  mad.wide.u32 %index, %block, %width, %index;
  setp.ge.u64 %is_beyond, %index, %count;
  @%is_beyond bra END;
  mul.lo.u64 %offset, %index, %size;
  setp.eq.u64 %is_1, %size, 1;
  setp.eq.u64 %is_4, %size, 4;
  setp.eq.u64 %is_8, %size, 8;
  setp.eq.u64 %has_bits, %from, 0;
  @%has_bits bra WRITE;
  cvta.to.global.u64 %from, %from;
  add.u64 %from, %from, %offset;
  @%is_1 ld.global.u8 %bits, [%from];
  @%is_4 ld.global.u32 %bits, [%from];
  @%is_8 ld.global.u64 %bits, [%from];
WRITE:
  cvta.to.global.u64 %to, %to;
  add.u64 %to, %to, %offset;
  @%is_1 st.global.u8 [%to], %bits;
  @%is_4 st.global.u32 [%to], %bits;
  @%is_8 st.global.u64 [%to], %bits;
END:
  ret;
}
)";

}  // namespace

void GpuQueue::launch(runtime::Executable& code, const runtime::Dim3& grid, const Slot* arguments,
                      bool is_resident, Listener listener) {
  auto& kernel = dynamic_cast<GpuKernel&>(code.shared_code());
  const CurrentContext current(gpu_.context());
  kernel.with_local_memory(
      [&] { submit(kernel, kernel.call(grid, arguments), is_resident, listener); });
}

void GpuQueue::submit(GpuKernel& kernel, KernelCall call, bool is_resident, Listener& listener) {
  if (!channel_) channel_.emplace(gpu_, 2 * kMaxBatch);
  if (ends_batch(call)) start_batch();
  if (has_failed_) return;
  if (needs_reset_) {
    wait();
    channel_->reset();
    needs_reset_ = false;
  }
  Batch& batch = batches_[current_];
  batch.listeners.reserve(kMaxBatch);
  call.mailbox = channel_->open(current_ * kMaxBatch + batch.size());
  dispatch(kernel, std::move(call), is_resident);
  batch.listeners.push_back(std::move(listener));
}

void GpuQueue::dispatch(GpuKernel& kernel, KernelCall call, bool is_resident) {
  is_busy_ = true;
  note_addresses(call.arguments.data(), call.arguments.size());
  // A launch of several waves runs for longer than it takes to make, so a graph would only delay
  // it.
  const runtime::DeviceInfo& info = gpu_.info();
  const bool is_large = ir::volume(call.grid) * ir::volume(call.block) >
                        std::int64_t{4} * info.processors * info.resident_threads;
  if (!is_resident && !is_large) return replay_.submit(std::move(call));
  replay_.flush();
  kernel.start(call.grid, call.arguments.data(), call.mailbox, nullptr, is_resident);
}

// The batches of a loop can share their graphs if each begins at the same point of its body, and
// those graphs need no updates if it begins with the same buffers too.
bool GpuQueue::ends_batch(const KernelCall& call) const {
  const std::size_t size = batches_[current_].size();
  if (size == kMaxBatch) return true;
  const std::vector<KernelCall>& trace = replay_.current_trace();
  if (size < kMaxBatch / 4 || trace.empty() || !call.has_shape_of(trace.front())) return false;
  return size >= kMaxBatch / 2 || call.arguments == trace.front().arguments;
}

void GpuQueue::start_batch() {
  replay_.flush();
  std::optional<GpuEvent>& end = batches_[current_].end;
  if (!end) end.emplace(gpu_.context(), /*is_timed=*/false);
  end->record(nullptr);
  const std::size_t next = 1 - current_;
  if (const Batch& earlier = batches_[next]; earlier.end && earlier.size() > 0) earlier.end->wait();
  retire(next);
  current_ = next;
}

// After an exception it goes on from where it was.
void GpuQueue::retire(std::size_t number) {
  Batch& batch = batches_[number];
  for (; batch.retired < batch.size() && !needs_reset_; ++batch.retired) {
    const std::size_t mailbox = number * kMaxBatch + batch.retired;
    if (!channel_->has_report(mailbox)) continue;
    const runtime::Report report = channel_->collect(mailbox);
    const Listener& listener = batch.listeners[batch.retired];
    if (listener) listener(report);
    has_failed_ = needs_reset_ = report.failed_site != 0;
    has_unheard_failure_ = has_failed_ && !listener;
  }
  batch.listeners.clear();
  batch.retired = 0;
}

void GpuQueue::fill(Slot to, Slot bits, std::size_t size, std::size_t count) {
  write_elements(to, 0, bits, size, count);
}

void GpuQueue::copy(Slot to, Slot from, std::size_t size, std::size_t count) {
  write_elements(to, from, 0, size, count);
}

void GpuQueue::write_elements(Slot to, Slot from, Slot bits, std::size_t size, std::size_t count) {
  if (count == 0) return;
  const std::array<Slot, 5> arguments = {to, from, bits, size, count};
  if (!element_writer_) {
    const std::vector<std::size_t> sizes(arguments.size(), sizeof(Slot));
    element_writer_ =
        gpu_.load_image(kElementWriter)->kernel({"write_elements", sizes}, {kWriterThreads, 1, 1});
  }
  auto& kernel = dynamic_cast<GpuKernel&>(*element_writer_);
  const CurrentContext current(gpu_.context());
  // These take no mailboxes, so the end of a batch does not bound them.
  if (replay_.current_trace().size() >= 4 * kMaxBatch) replay_.flush();
  const std::int64_t blocks = (static_cast<std::int64_t>(count) - 1) / kWriterThreads + 1;
  dispatch(kernel, kernel.call({blocks, 1, 1}, arguments.data()), /*is_resident=*/false);
}

void GpuQueue::flush() {
  if (replay_.current_trace().empty()) return;
  const CurrentContext current(gpu_.context());
  replay_.flush();
}

void GpuQueue::wait() {
  if (is_busy_) {
    const CurrentContext current(gpu_.context());
    replay_.flush();
    check(driver().synchronize(nullptr), "finish the kernel");
    note_all_ended();
  }
  ensure(!has_unheard_failure_, "a launch with no listener does not fail");
}

void GpuQueue::note_all_ended() {
  retire(1 - current_);
  retire(current_);
  current_ = 0;
  is_busy_ = false;
  addresses_.clear();
  knows_addresses_ = true;
}

void GpuQueue::wait_before_release() noexcept {
  try {
    wait();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the queue is still busy.
  }
}

void GpuQueue::forget_graphs() noexcept {
  wait_before_release();
  replay_.clear();
}

void GpuQueue::restart() noexcept {
  if (has_launches()) wait_before_release();
  // If the wait has failed, the reports of these launches are ignored when they do end.
  if (has_launches()) needs_reset_ = true;
  has_failed_ = has_unheard_failure_ = false;
}

std::unique_ptr<runtime::Event> GpuQueue::record() {
  auto event = std::make_unique<GpuEvent>(gpu_.context(), /*is_timed=*/true);
  flush();
  event->record(nullptr);
  return event;
}

void GpuQueue::begin_other_work() {
  begin_other_work({});
  knows_addresses_ = false;
}

void GpuQueue::begin_other_work(std::initializer_list<Slot> addresses) {
  flush();
  is_busy_ = true;
  note_addresses(addresses.begin(), addresses.size());
}

void GpuQueue::note_addresses(const Slot* first, std::size_t count) {
  constexpr std::size_t kMaxAddresses = 4096;
  knows_addresses_ = knows_addresses_ && addresses_.size() + count <= kMaxAddresses;
  if (knows_addresses_) addresses_.insert(addresses_.end(), first, first + count);
}

// A number that looks like an address only makes this cautious.
bool GpuQueue::may_touch(Slot address, std::size_t bytes) const {
  const auto is_within = [&](Slot given) { return given >= address && given - address <= bytes; };
  return !knows_addresses_ || std::any_of(addresses_.begin(), addresses_.end(), is_within);
}

}  // namespace gk::nvidia
