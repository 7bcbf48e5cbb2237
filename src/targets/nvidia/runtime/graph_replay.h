// Finds the sequences of small launches that repeat, and replays each as one CUDA graph.
//
// A *trace* is the launches between two flushes. Once traces with the same kernels and grids have
// been seen a few times, they get a graph. From then on, launches are held back for as long as they
// follow one that has a graph. If they match it to its end, the graph is launched, with any
// arguments that have changed. If they stray, they are launched one by one. Either way the GPU runs
// the same kernels in the same order.
#pragma once

#include <list>
#include <vector>

#include "runtime/device.h"
#include "targets/nvidia/runtime/driver.h"

namespace gk::nvidia {

// A launch on the default stream. Each argument is one slot.
struct KernelCall {
  cuda::Function function;
  runtime::Dim3 grid;
  runtime::Dim3 block;
  std::vector<runtime::Slot> arguments;
  runtime::Slot mailbox = 0;

  bool has_shape_of(const KernelCall& other) const {
    return function == other.function && grid == other.grid && block == other.block;
  }
};

// The GPU's context is current in every call. After an exception, each launch has either been made
// or is still held, except the one that was being submitted.
class GraphReplay {
 public:
  void submit(KernelCall call);
  // Ends the trace, and gives the GPU all that was held back.
  void flush();
  // Forgets every trace, as it must before their kernels are unloaded. What is held is dropped.
  void clear() noexcept;

  const std::vector<KernelCall>& current_trace() const { return calls_; }

 private:
  struct Trace {
    Trace() = default;
    Trace(const Trace&) = delete;
    Trace& operator=(const Trace&) = delete;
    ~Trace();

    std::vector<KernelCall> calls;  // With the arguments that the graph has.
    int sightings = 0;
    cuda::Graph graph = nullptr;
    std::vector<cuda::GraphNode> nodes;
    cuda::GraphExec executable = nullptr;
  };

  void launch(const KernelCall& call);
  void launch_held();
  // The entry for the current trace, which is made if there is none.
  Trace& look_up();
  void instantiate(Trace& trace);
  // False if there is no memory for the graph, which the driver uploads at its first launch.
  bool replay(Trace& trace);
  cuda::KernelNode node_of(const KernelCall& call);

  std::list<Trace> traces_;  // The one that was seen last is first.
  std::vector<KernelCall> calls_;
  std::size_t launched_ = 0;              // Of `calls_`.
  std::vector<const Trace*> candidates_;  // The graphs that begin with `calls_`.
  std::vector<void*> pointers_;
};

}  // namespace gk::nvidia
