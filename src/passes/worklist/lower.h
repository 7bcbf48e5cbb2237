// Lowers the IR of ir/worklist.h to the scalar phase. Other folders need only this header.
#pragma once

#include "ir/ir.h"
#include "passes/worklist/control.h"

namespace gk::passes::worklist {

// How many threads' pushes share an atomic addition.
enum class Aggregate : std::uint8_t { None, Thread, Warp, Block };

struct Switches {
  Aggregate aggregate = Aggregate::Warp;
  bool by_block = true;  // Who may share the iterations of an inner `forAll`.
  bool by_warp = true;
  bool by_iteration = true;

  bool balances() const { return by_block || by_warp || by_iteration; }
  bool operator==(const Switches& other) const {
    return aggregate == other.aggregate && by_block == other.by_block && by_warp == other.by_warp &&
           by_iteration == other.by_iteration;
  }
};

// Each block of a GPU has this many threads.
inline constexpr int kBlockThreads = 256;

// The host routine that runs one of a program's loops. It takes the control, the loop's number and
// its trip count, and returns whether the program may go on.
inline constexpr const char* kRunLoopRoutine = "gk::run_loop";

struct Lowered {
  // After the program's own parameters come the control, the buffers, and two workspaces for the
  // CPU's loops: to exchange arguments, and to carry values over barriers.
  ir::Function program;
  // On the CPU. Each block has one thread.
  std::vector<ir::Function> loops;
  ir::Value control;
  std::int64_t variables = 0;
  std::int64_t saved_words = 0;
  std::int64_t exchange_words = 0;
  std::int64_t carried_words = 0;
  bool uses_worklist = false;
};

// For a GPU: one kernel, all of whose blocks must be resident at once.
Lowered make_resident(const ir::Function& program, const Switches& switches);

// For the CPU: one thread runs the program, and hands each outer `forAll` to kRunLoopRoutine.
Lowered make_forking(const ir::Function& program, const Switches& switches);

// After the scalar pipeline: a thread that fails first tells those that may be waiting for it.
void signal_failures(ir::Function& function);

}  // namespace gk::passes::worklist
