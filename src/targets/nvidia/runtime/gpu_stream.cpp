// A GPU's streams.
#include "runtime/stream.h"
#include "targets/nvidia/runtime/gpu_kernel.h"

namespace gk::nvidia {
namespace {

// Each launch in flight has a mailbox of its own, so that its report is known to be its.
class GpuStream final : public runtime::Stream {
 public:
  explicit GpuStream(Gpu& gpu) : context_(gpu.context()), reports_(gpu, kCapacity) {
    const CurrentContext current(context_);
    // With no flags it is ordered against the default stream, which copies use.
    check(driver().create_stream(&handle_, 0), "create a stream");
  }
  GpuStream(const GpuStream&) = delete;
  GpuStream& operator=(const GpuStream&) = delete;
  ~GpuStream() override {
    release_in(context_, [&] { driver().destroy_stream(handle_); });
  }

  void launch(runtime::Executable& code, const runtime::Dim3& grid, const runtime::Slot* arguments,
              runtime::Interrupter&) override {
    const CurrentContext current(context_);
    dynamic_cast<GpuKernel&>(code).enqueue(grid, arguments, reports_.open(launched_ % kCapacity),
                                           handle_);
    ++launched_;
  }

  void wait() override {
    const CurrentContext current(context_);
    check(driver().synchronize(handle_), "finish the stream's work");
  }

  runtime::Report take_report() override {
    const runtime::Report report = reports_.collect(taken_ % kCapacity);
    ++taken_;
    return report;
  }

  std::unique_ptr<runtime::Event> record() override {
    auto event = std::make_unique<GpuEvent>(context_, /*is_timed=*/true);
    event->record(handle_);
    return event;
  }

  void wait_for(const runtime::Event& event) override {
    const auto* on_gpu = dynamic_cast<const GpuEvent*>(&event);
    if (!on_gpu) return event.wait();
    const CurrentContext current(context_);
    on_gpu->hold_back(handle_);
  }

 private:
  cuda::Context context_;
  ReportChannel reports_;
  cuda::Stream handle_ = nullptr;
  std::size_t launched_ = 0;
  std::size_t taken_ = 0;
};

}  // namespace

std::unique_ptr<runtime::Stream> Gpu::new_stream() { return std::make_unique<GpuStream>(*this); }

}  // namespace gk::nvidia
