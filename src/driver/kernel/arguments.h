// Gets a launch's inputs to the device, and what it wrote back to R.
#pragma once

#include <memory>
#include <vector>

#include "driver/inputs.h"
#include "driver/kernel/kernel.h"
#include "driver/kernel/output.h"

namespace gk {

class Arguments {
 public:
  // `matched` is a KernelSpecialisation. The caller keeps it alive, and its list protected. Without
  // a seed, one is drawn.
  Arguments(const Matched& matched, runtime::Device& device, const runtime::LaunchShape& shape = {},
            std::optional<runtime::Slot> seed = {});

  // One for each parameter, and then the numbers of threads to run, if they are limited.
  const runtime::Slot* slots() const { return slots_.data(); }
  runtime::Slot* slots() { return slots_.data(); }
  std::optional<runtime::Slot> seed() const { return seed_; }
  bool has_aliases() const;

  // Once the launch has ended, even in failure.
  Printed printed() const { return output_ ? output_->read() : Printed(); }

  // The array that was written, or a named list of several, or NULL.
  SEXP results();

 private:
  SEXP object(std::size_t input) const {
    return VECTOR_ELT(objects_, static_cast<R_xlen_t>(input));
  }
  SEXP set_object(std::size_t input, SEXP value) const {
    return SET_VECTOR_ELT(objects_, static_cast<R_xlen_t>(input), value);
  }
  // In host memory, for an input that is converted or written.
  SEXP copy(std::size_t input) const { return object(inputs_.size() + input); }
  SEXP set_copy(std::size_t input, SEXP value) const {
    return set_object(inputs_.size() + input, value);
  }

  runtime::Slot pass_array(std::size_t input, const front::r::Data& form);
  runtime::Slot pass_buffer(std::size_t input, const void* data, std::size_t bytes);
  void pass_scalar(std::size_t input, const front::r::Data& form, runtime::Slot* slot);
  SEXP result(std::size_t input);

  const KernelSpecialisation& kernel_;
  const std::vector<front::Input>& inputs_;
  runtime::Device& device_;
  SEXP objects_;
  std::vector<Lease> buffers_;  // For each input, its upload. Empty until there is one.
  std::vector<runtime::Slot> slots_;
  std::optional<runtime::Slot> seed_;
  std::optional<Output> output_;
};

}  // namespace gk
