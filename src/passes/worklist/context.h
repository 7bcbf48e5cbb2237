// What the worklist passes share, and the passes themselves. Each is defined and explained in the
// file of its name, and lower.cpp lists them.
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

// So many of Context::column() fit in a block's shared memory, with room for the small arrays.
inline constexpr std::size_t kMaxColumns = 20;

struct Context {
  Context(const ir::Function& program, const Switches& switches, bool is_resident);

  // The body is a prologue, which runs at each launch even if that resumes, and then a block that
  // holds the program.
  ir::Builder prologue() { return {f, f.body.regions[0], std::prev(f.body.regions[0].end())}; }
  ir::Region& program() { return f.body.regions[0].back().regions[0]; }

  // Of a word of the control.
  ir::Value read(ir::Builder& b, std::int64_t word, ir::Type type = ir::Type::Int64) const;
  void write(ir::Builder& b, std::int64_t word, ir::Value value) const;
  // For an action that every thread comes to, but only one need do.
  void once(ir::Builder& b, const std::function<void()>& action) const;
  // A barrier or a ballot, with a vote if one is given.
  ir::Value meet(ir::Builder& b, ir::Op op, ir::Value vote = {},
                 ir::Role role = ir::Role::Usual) const;
  // A block's array, which is the same for each use of the name and type.
  ir::Value shared(const std::string& name, ir::Type type, std::int64_t length);
  // One with a word for each thread. All inner loops use the same few, between their barriers.
  ir::Value column(std::size_t number);

  Lowered lowered;
  ir::Function& f = lowered.program;
  const Switches switches;
  const bool is_resident;
  ir::Value control;  // Of the function that is being lowered.
  std::array<ir::Value, kBuffers> buffers;
  ir::Value exchange;
  ir::Value carried;

  int site = 0;  // For threads that miss a barrier.

 private:
  std::map<std::pair<std::string, ir::Type>, ir::Value> shared_;
};

// The parameter that points to the Control, in the program or one of its outlined loops.
ir::Value control_of(const ir::Function& function);

// Of a word of the control, which any thread may raise while others read it.
void raise_flag(ir::Builder& b, ir::Value control, std::int64_t word);

// On the program.
void lower_invocations(Context& cx);
void make_resumable(Context& cx);
void outline_loops(Context& cx);
void schedule_loops(Context& cx);

// On an inner loop in a wave of an outer one, for schedule_loops. Each leaves the loop as it is if
// it cannot be shared.
void share_parallel_loop(Context& cx, ir::Region& wave, const ir::Node* loop);
void share_ordered_loop(Context& cx, ir::Region& wave, const ir::Node* loop);

// On the program and each of its outlined loops.
void lower_pushes(ir::Function& function, const Context& cx);
void lower_waits(ir::Function& function, const Context& cx);
void serialise_loops(ir::Function& function);

// After lower_invocations, the item of a push is followed by these operands: the list, the position
// of the pass's first item from 1, the capacity, and the word of the counter. The number of a
// `give` is followed by the word of the total.
enum Place : std::uint8_t { kList, kFirst, kCapacity, kCounter };

inline bool is_push(const ir::Node& node) {
  return is(node, ir::WorklistOp::Push) || is(node, ir::WorklistOp::Retry);
}

// Counts this many more items in a list, and gives the count before.
ir::Value reserve(const Context& cx, ir::Builder& b, const ir::Values& place, ir::Value items);
ir::Value identity(ir::Function& f, ir::Reduction reduction);
// Adds a number to the reduction whose total is in this word.
void give(const Context& cx, ir::Builder& b, ir::Reduction reduction, ir::Value word,
          ir::Value number);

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

// To or from the bits of a double, a form that has the same order as an integer.
ir::Value order_bits(ir::Builder& b, ir::Value bits);

}  // namespace gk::passes::worklist
