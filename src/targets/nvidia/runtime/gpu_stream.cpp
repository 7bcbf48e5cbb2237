// A GPU's streams and events.
#include "runtime/stream.h"
#include "targets/nvidia/runtime/gpu_kernel.h"

namespace gk::nvidia {
namespace {

class GpuEvent final : public runtime::Event {
 public:
  explicit GpuEvent(cuda::Context context) : context_(context) {
    const CurrentContext current(context_);
    check(driver().create_event(&handle_, 0), "create an event");
  }
  GpuEvent(const GpuEvent&) = delete;
  GpuEvent& operator=(const GpuEvent&) = delete;
  ~GpuEvent() override {
    release_in(context_, [&] { driver().destroy_event(handle_); });
  }

  void wait() const override {
    const CurrentContext current(context_);
    check(driver().synchronize_event(handle_), "wait for the event");
  }

  double seconds_since(const Event& start) const override {
    const CurrentContext current(context_);
    float milliseconds = 0;
    check(driver().elapsed(&milliseconds, dynamic_cast<const GpuEvent&>(start).handle_, handle_),
          "time the events");
    return milliseconds / 1000.0;
  }

  cuda::Event handle() const { return handle_; }

 private:
  cuda::Context context_;
  cuda::Event handle_ = nullptr;
};

// Each launch in flight has a mailbox of its own, so that its report is known to be its.
class GpuStream final : public runtime::Stream {
 public:
  explicit GpuStream(cuda::Context context) : context_(context), reports_(context, kCapacity) {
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
    auto event = std::make_unique<GpuEvent>(context_);
    const CurrentContext current(context_);
    check(driver().record_event(event->handle(), handle_), "record the event");
    return event;
  }

  void wait_for(const runtime::Event& event) override {
    const auto* on_gpu = dynamic_cast<const GpuEvent*>(&event);
    if (!on_gpu) return event.wait();
    const CurrentContext current(context_);
    check(driver().wait_for_event(handle_, on_gpu->handle(), 0), "make the stream wait");
  }

 private:
  cuda::Context context_;
  ReportChannel reports_;
  cuda::Stream handle_ = nullptr;
  std::size_t launched_ = 0;
  std::size_t taken_ = 0;
};

}  // namespace

std::unique_ptr<runtime::Stream> Gpu::new_stream() {
  return std::make_unique<GpuStream>(context());
}

}  // namespace gk::nvidia
