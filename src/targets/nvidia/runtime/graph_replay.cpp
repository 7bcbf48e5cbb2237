#include "targets/nvidia/runtime/graph_replay.h"

#include <algorithm>

namespace gk::nvidia {
namespace {

// A graph costs about one launch to start, and a few launches for each of its nodes to make.
constexpr std::size_t kMinTraceLength = 4;
constexpr int kSightingsForGraph = 4;
constexpr std::size_t kMaxTraces = 32;

// Each set of mailboxes has a graph of its own, so that they need never be changed.
bool is_same_node(const KernelCall& a, const KernelCall& b) {
  return a.has_shape_of(b) && a.mailbox == b.mailbox;
}

}  // namespace

GraphReplay::Trace::~Trace() {
  // The driver keeps a graph that is running until it ends.
  if (executable != nullptr) driver().destroy_graph_exec(executable);
  if (graph != nullptr) driver().destroy_graph(graph);
}

void GraphReplay::submit(KernelCall call) {
  const std::size_t position = calls_.size();
  if (position == 0) {
    candidates_.clear();
    for (const Trace& trace : traces_) {
      if (trace.executable != nullptr) candidates_.push_back(&trace);
    }
  }
  const auto strays = [&](const Trace* trace) {
    return position >= trace->calls.size() || !is_same_node(trace->calls[position], call);
  };
  candidates_.erase(std::remove_if(candidates_.begin(), candidates_.end(), strays),
                    candidates_.end());
  if (candidates_.empty()) {
    launch_held();
    launch(call);
    ++launched_;
  }
  calls_.push_back(std::move(call));
}

void GraphReplay::flush() {
  Trace* trace = calls_.size() >= kMinTraceLength ? &look_up() : nullptr;
  const bool has_graph = trace != nullptr && trace->executable != nullptr && launched_ == 0;
  if (!has_graph || !replay(*trace)) launch_held();
  calls_.clear();
  launched_ = 0;
  if (trace != nullptr && trace->executable == nullptr && ++trace->sightings == kSightingsForGraph)
    instantiate(*trace);
}

void GraphReplay::clear() noexcept {
  calls_.clear();
  launched_ = 0;
  candidates_.clear();
  traces_.clear();
}

cuda::KernelNode GraphReplay::node_of(const KernelCall& call) {
  pointers_.clear();
  for (const runtime::Slot& argument : call.arguments)
    pointers_.push_back(const_cast<runtime::Slot*>(&argument));
  pointers_.push_back(const_cast<runtime::Slot*>(&call.mailbox));
  cuda::KernelNode node{};
  node.function = call.function;
  for (int axis = 0; axis < 3; ++axis) {
    node.grid[axis] = static_cast<unsigned>(call.grid[axis]);
    node.block[axis] = static_cast<unsigned>(call.block[axis]);
  }
  node.arguments = pointers_.data();
  return node;
}

void GraphReplay::launch(const KernelCall& call) {
  const cuda::KernelNode node = node_of(call);
  check(driver().launch(node.function, node.grid[0], node.grid[1], node.grid[2], node.block[0],
                        node.block[1], node.block[2], 0, nullptr, node.arguments, nullptr),
        "launch the kernel");
}

void GraphReplay::launch_held() {
  candidates_.clear();
  for (; launched_ < calls_.size(); ++launched_) launch(calls_[launched_]);
}

GraphReplay::Trace& GraphReplay::look_up() {
  candidates_.clear();
  const auto found = std::find_if(traces_.begin(), traces_.end(), [&](const Trace& trace) {
    return std::equal(trace.calls.begin(), trace.calls.end(), calls_.begin(), calls_.end(),
                      is_same_node);
  });
  if (found != traces_.end()) {
    traces_.splice(traces_.begin(), traces_, found);
  } else {
    if (traces_.size() == kMaxTraces) traces_.pop_back();
    traces_.emplace_front().calls = calls_;
  }
  return traces_.front();
}

// If the driver refuses, the trace goes on without a graph.
void GraphReplay::instantiate(Trace& trace) {
  if (driver().create_graph(&trace.graph, 0) != cuda::kSuccess) return;
  for (const KernelCall& call : trace.calls) {
    const cuda::KernelNode node = node_of(call);
    const cuda::GraphNode* before = trace.nodes.empty() ? nullptr : &trace.nodes.back();
    cuda::GraphNode added = nullptr;
    if (driver().add_kernel_node(&added, trace.graph, before, before != nullptr ? 1 : 0, &node) !=
        cuda::kSuccess)
      return;
    trace.nodes.push_back(added);
  }
  cuda::GraphExec made = nullptr;
  if (driver().instantiate_graph(&made, trace.graph, 0) == cuda::kSuccess) trace.executable = made;
}

// A change of arguments does not affect the launches of the graph that have already been made.
bool GraphReplay::replay(Trace& trace) {
  for (std::size_t k = 0; k < calls_.size(); ++k) {
    if (trace.calls[k].arguments == calls_[k].arguments) continue;
    const cuda::KernelNode node = node_of(calls_[k]);
    check(driver().update_kernel_node(trace.executable, trace.nodes[k], &node), "update a graph");
    trace.calls[k].arguments = calls_[k].arguments;
  }
  const cuda::Result result = driver().launch_graph(trace.executable, nullptr);
  if (result == cuda::kOutOfMemory) return false;
  check(result, "launch a graph");
  return true;
}

}  // namespace gk::nvidia
