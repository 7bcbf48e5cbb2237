// Asks R whether the user wants a long piece of work to stop.
#pragma once

#include "driver/r_bridge.h"
#include "runtime/device.h"

namespace gk {

// R handles an interrupt by a longjmp. It is held here as an exception until the launch has
// stopped.
class RInterrupter : public runtime::Interrupter {
 public:
  bool should_stop() noexcept override {
    try {
      if (!jump_) check_for_interrupt();
    } catch (...) {
      jump_ = std::current_exception();
    }
    return jump_ != nullptr;
  }

  bool has_stopped() const { return jump_ != nullptr; }

  void resume() const {
    if (jump_) std::rethrow_exception(jump_);
  }

 private:
  std::exception_ptr jump_;
};

}  // namespace gk
