// What the parts of the evaluator have in common. lowering.h lists the parts.
#pragma once

#include <functional>
#include <utility>

#include "front/values/state.h"
#include "ir/builder.h"

namespace gk::front {

class Lowering;

// Code to be lowered later, or several times.
using Code = std::function<Value()>;

// Thrown when control cannot go on from here, as after `return()`. The construct that is being
// filled catches it, so no handler need ask whether its operands came back.
struct Unreachable {};

// Thrown to start again, when the code has shown something that its earlier parts had to know.
struct Restart {};

// Sets a variable until the end of the scope.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, T value) : variable_(variable), old_(std::exchange(variable, value)) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = old_; }

 private:
  T& variable_;
  T old_;
};

// A part owns its state, and reaches the other parts only through their public functions.
class Part {
 public:
  explicit Part(Lowering& lowering);
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;

 protected:
  ~Part() = default;

  Lowering& cx;
  Program& program;
  ir::Function& f;
  ir::Builder& b;
};

}  // namespace gk::front
