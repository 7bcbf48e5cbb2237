// What the passes of this folder share, and the passes themselves, in the order of lower.cpp.
#pragma once

#include <algorithm>

#include "ir/error.h"
#include "ir/structured.h"
#include "ir/worklist.h"
#include "passes/worklist/lower.h"
#include "passes/worklist/rewriting.h"

namespace gk::passes::worklist {

// A word of the control or of the counters.
#define GK_WORD(Struct, member) (static_cast<std::int64_t>(offsetof(Struct, member)) / kWordBytes)

struct Context {
  Context(const ir::Function& program, const Switches& switches, bool is_resident);

  // Of a word of the control.
  ir::Value read(ir::Builder& b, std::int64_t word, ir::Type type = ir::Type::Int64) const;
  void write(ir::Builder& b, std::int64_t word, ir::Value value) const;
  // What every thread comes to, but only one need do.
  void once(ir::Builder& b, const std::function<void()>& action) const;
  // A barrier or a ballot, with a vote if one is given.
  ir::Value meet(ir::Builder& b, ir::Op op, ir::Value vote = {}) const;
  // A block's array, which is the same for each use of the name.
  ir::Value shared(const std::string& name, ir::Type type, std::int64_t length);

  Lowered lowered;
  ir::Function& f = lowered.program;
  const Switches switches;
  const bool is_resident;
  std::array<ir::Value, kBuffers> buffers;
  ir::Value exchange;
  ir::Value carried;
  ir::Region prologue;  // Run at each launch, whether or not it resumes.
  int site = 0;         // For threads that miss a barrier.

 private:
  std::map<std::string, ir::Value> shared_;
};

// Spells out the lists, retries and reductions of each invocation. Afterwards a push has the
// operands (item, list, the position of the pass's first item from 1, room, word of the counter),
// and a `Give` has (number, word) and the Reduction as its axis.
void lower_invocations(Context& cx);

// Bounds on the pushes of one pass over a kernel, as doubles: for the next invocation, and to
// retry.
struct PushBounds {
  std::array<ir::Value, 2> rough;
  // If it is not empty, a kernel whose sum, added to `rest`, is a closer bound on each.
  ir::Region measure;
  std::array<ir::Value, 2> rest;
  std::array<bool, 2> is_measured{};
};
PushBounds bound_pushes(Context& cx, ir::Builder& b, const ir::Node& invocation);

// Cooperative conversion: within one loop, pushes wait in a buffer of the thread's, and reductions
// in a variable.
class Gatherer {
 public:
  // `b` is before the loop.
  Gatherer(Context& cx, ir::Builder& b, ir::Node& loop);

  // Where all the threads of a block come together.
  void flush_together(ir::Builder& b) const;
  void finish(ir::Builder& b) const;

 private:
  struct List {
    ir::Values place;  // The operands that follow the item.
    ir::Value buffer;
    Variable count;
  };
  struct Total {
    ir::Value word;
    ir::Reduction reduction;
    Variable value;
  };

  void flush_alone(ir::Builder& b, const List& list) const;
  void copy_out(ir::Builder& b, const List& list, ir::Value reserved, ir::Value count) const;

  Context& cx_;
  std::map<ir::WorklistOp, List> lists_;
  std::optional<Total> total_;
};

// One atomic operation for each push and reduction that is left.
void lower_pushes(const Context& cx, ir::Function& function);

// To or from the bits of a double, a form that has the same order as an integer.
ir::Value order_bits(ir::Builder& b, ir::Value bits);

// Of a number of each thread: the sum over those before it, and over all.
struct Scan {
  ir::Value before;
  ir::Value total;
};
Scan scan_warp(ir::Builder& b, ir::Value number);
// A barrier must come between one use of a name and the next.
Scan scan_block(Context& cx, ir::Builder& b, ir::Value number, const std::string& name);

// Nested parallelism on a GPU: spreads outer loops over the grid, and inner ones over a block.
void schedule_loops(Context& cx);

// On the CPU: makes each outer loop a function whose blocks are chunks of it.
void outline_loops(Context& cx, RunLoop run_loop);

// Lets a launch go on from the pause at which the last one ended.
void make_resumable(Context& cx);

// Barriers across the grid, and waits for locks.
void lower_waits(const Context& cx, ir::Function& function);

}  // namespace gk::passes::worklist
