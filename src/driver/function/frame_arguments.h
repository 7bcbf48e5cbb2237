// The arguments of compiled code, as it reads them from R's frame.
//
// R evaluates an argument when it is first used, if ever. One whose evaluation could be noticed is
// therefore passed as pending (front/program.h), and is forced only when the code asks for it.
#pragma once

#include "driver/specialise.h"

namespace gk {

// What forcing this binding could do. It may be any value.
front::Effects effects_of_forcing(SEXP binding);

class FrameArguments {
 public:
  enum class Unit : std::uint8_t {
    Outermost,  // The function from `gpuFunction()`, as it is entered.
    Helper,     // Any other whole function. Its environment follows the arguments.
    Statements  // Part of a function. The frame follows the arguments, which are its variables.
  };

  FrameArguments(SEXP compiled, SEXP frame, Unit unit);
  // They have all been evaluated.
  explicit FrameArguments(std::vector<SEXP> values) : values_(std::move(values)) {}

  const std::vector<SEXP>& values() const { return values_; }

  bool is_outermost() const { return unit_ == Unit::Outermost; }

  // `program` is the code that runs before the argument is needed. False if only R can evaluate it,
  // as it reads variables that the code may have changed, or changes some that the code has read.
  bool force(front::ArgumentPosition position, const front::Program& program);

 private:
  SEXP read(SEXP binding) const;
  SEXP read_dots(SEXP binding);

  SEXP compiled_ = nullptr;
  SEXP frame_ = nullptr;
  const std::set<SEXP>* assigned_outside_ = nullptr;  // An argument that reads one must wait.
  Unit unit_ = Unit::Outermost;
  std::vector<SEXP> values_;
  Rcpp::RObject dots_;
};

}  // namespace gk
