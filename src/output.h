// What a launch's threads print, cat and warn.
#pragma once

#include <memory>

#include "glue.h"
#include "runtime/launch_shape.h"

namespace gk {

// The parts of a message with its numbers filled in, for R/conditions.R to put together.
Rcpp::List to_r(const std::vector<front::Phrase>& phrases, const double* details);

class Output {
 public:
  explicit Output(runtime::Device& device);
  runtime::Slot address() const { return buffer_->address(); }
  // Once the launch has ended.
  void show(const front::Program& program) const;

 private:
  std::unique_ptr<runtime::Buffer> buffer_;
};

}  // namespace gk
