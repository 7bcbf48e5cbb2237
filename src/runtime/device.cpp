// The default implementations of a device's operations.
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
  if (source.info().shares_host_memory) return to.write(0, from.host_address(), bytes);
  if (info().shares_host_memory) return from.read(0, to.host_address(), bytes);
  // Devices of two platforms know nothing of each other, so the bytes go through the host.
  std::vector<char> staged(bytes);
  from.read(0, staged.data(), bytes);
  to.write(0, staged.data(), bytes);
}

std::shared_ptr<Image> Device::load_image(const std::string& /*code*/) {
  throw InternalError("only a device that loads images is asked to");
}

}  // namespace gk::runtime
