// What a device does unless it knows better.
#include <chrono>
#include <deque>

#include "ir/error.h"
#include "runtime/stream.h"

namespace gk::runtime {
namespace {

class HostEvent final : public Event {
 public:
  void wait() const override {}
  double seconds_since(const Event& start) const override {
    return std::chrono::duration<double>(time_ - dynamic_cast<const HostEvent&>(start).time_)
        .count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

class ImmediateStream final : public Stream {
 public:
  void launch(Executable& code, const Dim3& grid, const Slot* arguments,
              Interrupter& interrupter) override {
    reports_.push_back(code.launch(grid, arguments, interrupter));
  }
  void wait() override {}
  Report take_report() override {
    const Report oldest = reports_.front();
    reports_.pop_front();
    return oldest;
  }
  std::unique_ptr<Event> record() override { return std::make_unique<HostEvent>(); }
  void wait_for(const Event& event) override { event.wait(); }

 private:
  std::deque<Report> reports_;
};

}  // namespace

std::unique_ptr<Stream> Device::new_stream() { return std::make_unique<ImmediateStream>(); }

void Device::copy(Buffer& to, Device& source, const Buffer& from, std::size_t bytes) {
  // NOLINTBEGIN(performance-no-int-to-ptr)
  if (source.info().shares_host_memory)
    return to.write(0, reinterpret_cast<const void*>(from.address()), bytes);
  ensure(info().shares_host_memory, "one end of a plain copy is in host memory");
  from.read(0, reinterpret_cast<void*>(to.address()), bytes);
  // NOLINTEND(performance-no-int-to-ptr)
}

}  // namespace gk::runtime
