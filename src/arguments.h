// Gets a launch's inputs to the device, and what it wrote back to R.
#pragma once

#include <memory>
#include <vector>

#include "kernel.h"
#include "output.h"

namespace gk {

// One for each of the kernel's formals, matched as R would; R_MissingArg where none is given.
std::vector<SEXP> match_arguments(SEXP definition, SEXP given);

// The device of the first gpuArray among the inputs, or null.
runtime::Device* device_of_inputs(const Rcpp::List& objects);

class Arguments {
 public:
  // Takes over `objects`, which has one for each input.
  Arguments(const Specialisation& kernel, Rcpp::List objects, runtime::Device& device);

  const runtime::Slot* slots() const { return slots_.data(); }
  bool has_aliases() const;

  // Once the launch has ended, even in failure.
  void show_output() const;

  // The array that was written, or a named list of several, or NULL.
  SEXP results();

 private:
  runtime::Slot pass_array(R_xlen_t input, const front::r::Data& form);
  void pass_scalar(R_xlen_t input, const front::r::Data& form);
  SEXP result(R_xlen_t input);

  const Specialisation& kernel_;
  const std::vector<front::Input>& inputs_;
  runtime::Device& device_;
  Rcpp::List objects_;
  Rcpp::List copies_;  // In host memory, for inputs that are converted or written.
  std::vector<std::unique_ptr<runtime::Buffer>> buffers_;
  std::vector<runtime::Slot> slots_;
  std::optional<Output> output_;
};

}  // namespace gk
