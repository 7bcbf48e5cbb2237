// All that the emitter asks of a machine. A target also builds the function that the body goes in.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "ir/ir.h"

namespace gk::codegen {

using Builder = llvm::IRBuilder<>;

// Of a machine whose threads are scalars and run in warps. Each waits for the warp's other threads.
class WarpOperations {
 public:
  virtual ~WarpOperations() = default;
  virtual llvm::Value* lane(Builder& builder) = 0;
  // An i32.
  virtual llvm::Value* ballot(Builder& builder, llvm::Value* vote) = 0;
  virtual llvm::Value* shuffle(Builder& builder, llvm::Value* value, llvm::Value* lane) = 0;
};

// Hooks emit at the builder's position, and may add blocks and leave the builder in a later one.
class Target {
 public:
  virtual ~Target() = default;

  // How many threads, neighbours along x, run as one vector. At 1 no vector is ever emitted.
  virtual int lanes() const = 0;

  // Whether a masked load or store costs no more than a plain one.
  virtual bool has_cheap_masks() const { return false; }

  virtual bool has_fma() const { return true; }

  virtual bool gains_from_prefetch() const { return false; }

  // Whether fail() is only a few instructions, so that it may be emitted several times.
  virtual bool has_cheap_failures() const { return false; }

  // Where constant tables go.
  virtual unsigned table_address_space() const { return 0; }

  // A scalar i32. The thread index along x is that of the first lane.
  virtual llvm::Value* geometry(Builder& builder, ir::Geometry which, int axis) = 0;

  // The arguments are all floats or all doubles, and all scalars or all vectors. `mask` is null
  // for scalars; lanes outside it hold anything, and should not lead to a slow path.
  virtual llvm::Value* math(Builder& builder, ir::MathFunction function,
                            llvm::ArrayRef<llvm::Value*> arguments, llvm::Value* mask) = 0;

  // The unsigned product of the low halves of two i64s, or of two vectors of them.
  virtual llvm::Value* multiply_low_halves(Builder& builder, llvm::Value* x, llvm::Value* y) {
    llvm::Value* low = builder.CreateAnd(x, 0xffffffff);
    return builder.CreateMul(low, builder.CreateAnd(y, 0xffffffff));
  }

  // The scalar function to call. Throws CompileError if this machine cannot have it.
  virtual llvm::FunctionCallee routine(llvm::Module& module, const ir::Routine& routine) = 0;

  // The address of one of the function's shared arrays. Called once for each use.
  virtual llvm::Value* shared_array(Builder& builder, const ir::Function& function, int index) = 0;

  // The address of a local array, with space for all lanes, or null to have it on the stack.
  virtual llvm::Value* local_array(Builder& /*builder*/, const ir::Function& /*function*/,
                                   int /*index*/) {
    return nullptr;
  }

  // Waits for the block's other threads, but for those that have ended. Given an i32, gives its sum
  // over the block; at one lane it is 0 or 1.
  virtual llvm::Value* barrier(Builder& builder, llvm::Value* count) = 0;

  virtual void fence(Builder& builder, ir::Scope scope) = 0;

  // An i1: whether another group may be changing this pointer's array at the same moment.
  virtual llvm::Value* is_contended(Builder& builder, ir::Value /*pointer*/) {
    return builder.getTrue();
  }

  // Null where a warp is a group, which then has ir::kWarpSize lanes.
  virtual WarpOperations* warp() { return nullptr; }

  // Records a failure and ends the thread's group, so it terminates the block. `site` and `lane`
  // are i32s, and `details` holds up to ir::kMaxDetails doubles. Many failures share each call.
  virtual void fail(Builder& builder, llvm::Value* site, llvm::Value* lane,
                    llvm::ArrayRef<llvm::Value*> details) = 0;

  virtual void warn(Builder& builder, ir::Warning warning, int site) = 0;

  // Emitted before each new iteration of a loop, so that a target can let the launch be stopped.
  virtual void poll(Builder& /*builder*/) {}
};

}  // namespace gk::codegen
