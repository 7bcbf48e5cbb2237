// The threads of a warp or of a block, as they work together on a GPU. All of them must come to
// each operation.
#pragma once

#include "passes/worklist/context.h"

namespace gk::passes::worklist {

// Of a number of each member: the sum over those before it, and over all.
struct Scan {
  ir::Value before;
  ir::Value total;
};

class ThreadGroup {
 public:
  // `size` is ir::kWarpSize or kBlockThreads. The code goes wherever `b` is at the time. With
  // Role::Converged, no check is made that all the members come.
  ThreadGroup(Context& cx, ir::Builder& b, int size, ir::Role role = ir::Role::Usual);

  int size() const { return size_; }
  // These three are i64s: the thread's place in the group, and in the block, and that of rank 0.
  ir::Value rank() const { return rank_; }
  ir::Value thread() const { return thread_; }
  ir::Value leader() const;

  // Afterwards each member sees what the others have stored.
  void synchronise() const;
  // Whether the condition holds for any member.
  ir::Value any(ir::Value condition) const;
  // The least rank for which it holds, or else the size.
  ir::Value first(ir::Value condition) const;
  // In a block, a barrier must come between one use of a name and the next.
  Scan scan(ir::Value number, const std::string& name) const;

 private:
  bool is_block() const { return size_ == kBlockThreads; }
  ir::Value warp() const;

  Context& cx_;
  ir::Builder& b_;
  const int size_;
  const ir::Role role_;
  const ir::Value thread_;
  const ir::Value lane_;
  const ir::Value rank_;
};

// The value as another lane holds it. `lane` is an i64, taken modulo the size of a warp.
ir::Value shuffle(ir::Builder& b, ir::Value value, ir::Value lane);

// The position of the lowest bit that is set in an i64, or else 64.
ir::Value lowest_bit(ir::Builder& b, ir::Value bits);

// A barrier that ends the block if any of its threads has failed, as a group would miss that
// thread.
void require_whole_block(const Context& cx, ir::Builder& b);

}  // namespace gk::passes::worklist
