// Driver API: graphs, whether captured from a stream or built a node at a time.
#include "driver.h"
#include "kernel_work.h"

namespace ptxsim {
namespace {

// What all versions of CUDA_KERNEL_NODE_PARAMS begin with.
struct KernelNodeParameters {
  Handle function;
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared;
  void** pointers;
  void** extra;
};

enum UpdateResult { kUpdated = 0, kTopologyChanged = 2, kNodeTypeChanged = 3 };

struct UpdateInfo {
  int result;
  Handle node;
  Handle from_node;
};

Work work_of(Context& context, const KernelNodeParameters* node) {
  check(node != nullptr);
  return kernel_work(context, node->function, {node->grid, node->block, node->dynamic_shared},
                     node->pointers, node->extra);
}

Graph& find_graph(std::map<Handle, Graph>& graphs, Handle handle) {
  check(graphs.count(handle));
  return graphs[handle];
}

size_t position_of(const Graph& graph, Handle node) {
  for (size_t at = 0; at < graph.size(); ++at)
    if (graph[at].handle == node) return at;
  throw Error{kInvalidValue};
}

void add_graph(std::map<Handle, Graph>& graphs, Handle* handle, Graph graph) {
  put(handle, driver().new_handle());
  graphs[*handle] = std::move(graph);
}

// The node that was added last goes as early as it may, so a missing dependency shows.
void submit_node(Stream& stream, const Graph& graph, size_t at, std::vector<bool>& submitted) {
  if (submitted[at]) return;
  submitted[at] = true;
  for (const size_t earlier : graph[at].dependencies)
    submit_node(stream, graph, earlier, submitted);
  Work work = graph[at].work;
  work.step.is_in_graph = true;
  submit(stream, std::move(work));
}

UpdateInfo compare(const Graph& old, const Graph& graph) {
  if (old.size() != graph.size()) return {kTopologyChanged, 0, 0};
  for (size_t at = 0; at < graph.size(); ++at) {
    const Node& node = graph[at];
    if (old[at].dependencies != node.dependencies) return {kTopologyChanged, node.handle, 0};
    if (old[at].work.step.action != node.work.step.action)
      return {kNodeTypeChanged, node.handle, 0};
  }
  return {kUpdated, 0, 0};
}

}  // namespace

// Every mode is taken as the strictest.
PTXSIM_API cuStreamBeginCapture_v2(Handle handle, int mode) {
  return in_context([&](Context& context) {
    check(mode >= 0 && mode <= 2);
    check(!is_default_stream(handle), kCaptureUnsupported);
    Stream& stream = context.stream(handle);
    check(!stream.capture, kIllegalState);
    stream.capture.emplace();
  });
}

PTXSIM_API cuStreamEndCapture(Handle handle, Handle* graph) {
  return in_context([&](Context& context) {
    Stream& stream = context.stream(handle);
    put(graph, 0);
    std::optional<Graph> captured = std::exchange(stream.capture, std::nullopt);
    check(captured.has_value(), kIllegalState);
    check(!std::exchange(stream.capture_failed, false), kCaptureInvalidated);
    add_graph(context.graphs, graph, std::move(*captured));
  });
}

PTXSIM_API cuStreamIsCapturing(Handle handle, int* status) {
  return in_context([&](Context& context) {
    const Stream& stream = context.stream(handle);
    put(status, stream.capture.has_value() + stream.capture_failed);
  });
}

PTXSIM_API cuGraphCreate(Handle* graph, unsigned flags) {
  return in_context([&](Context& context) {
    check(flags == 0);
    add_graph(context.graphs, graph, {});
  });
}

PTXSIM_API cuGraphDestroy(Handle graph) {
  return in_context([&](Context& context) { check(context.graphs.erase(graph)); });
}

PTXSIM_API cuGraphAddKernelNode_v2(Handle* added, Handle handle, const Handle* dependencies,
                                   size_t count, const KernelNodeParameters* parameters) {
  return in_context([&](Context& context) {
    Graph& graph = find_graph(context.graphs, handle);
    check(count == 0 || dependencies);
    Node node{driver().new_handle(), {}, work_of(context, parameters)};
    for (size_t at = 0; at < count; ++at)
      node.dependencies.push_back(position_of(graph, dependencies[at]));
    put(added, node.handle);
    graph.push_back(std::move(node));
  });
}

PTXSIM_API cuGraphGetNodes(Handle handle, Handle* nodes, size_t* count) {
  return in_context([&](Context& context) {
    const Graph& graph = find_graph(context.graphs, handle);
    check(count != nullptr);
    for (size_t at = 0; nodes && at < *count; ++at)
      nodes[at] = at < graph.size() ? graph[at].handle : 0;
    *count = nodes ? std::min(*count, graph.size()) : graph.size();
  });
}

PTXSIM_API cuGraphInstantiateWithFlags(Handle* executable, Handle graph, uint64_t flags) {
  return in_context([&](Context& context) {
    check(flags == 0);
    const Graph& source = find_graph(context.graphs, graph);
    add_graph(context.executable_graphs, executable, source);
    Step step{Action::kInstantiate};
    step.nodes = source.size();
    driver().timeline.call(step);
  });
}

PTXSIM_API cuGraphExecDestroy(Handle executable) {
  return in_context([&](Context& context) { check(context.executable_graphs.erase(executable)); });
}

PTXSIM_API cuGraphExecKernelNodeSetParams_v2(Handle executable, Handle node,
                                             const KernelNodeParameters* parameters) {
  return in_context([&](Context& context) {
    Graph& graph = find_graph(context.executable_graphs, executable);
    Work& work = graph[position_of(graph, node)].work;
    check(work.step.action == Action::kLaunch);
    work = work_of(context, parameters);
    driver().timeline.call({Action::kUpdate});
  });
}

PTXSIM_API cuGraphExecUpdate_v2(Handle executable, Handle handle, UpdateInfo* info) {
  return in_context([&](Context& context) {
    Graph& old = find_graph(context.executable_graphs, executable);
    const Graph& graph = find_graph(context.graphs, handle);
    put(info, compare(old, graph));
    check(info->result == kUpdated, kGraphUpdateFailure);
    for (size_t at = 0; at < graph.size(); ++at) {
      old[at].work = graph[at].work;
      driver().timeline.call({Action::kUpdate});
    }
  });
}

PTXSIM_API cuGraphLaunch(Handle executable, Handle handle) {
  return in_context([&](Context& context) {
    const Graph& graph = find_graph(context.executable_graphs, executable);
    Stream& stream = context.stream(handle);
    refuse_capture(stream);
    submit(stream, {{Action::kGraph}, [](Step&) {}});
    std::vector<bool> submitted(graph.size());
    for (size_t at = graph.size(); at-- > 0;) submit_node(stream, graph, at, submitted);
  });
}

// Their names before CUDA 12.0.
PTXSIM_API cuGraphAddKernelNode(Handle* added, Handle graph, const Handle* dependencies,
                                size_t count, const KernelNodeParameters* parameters) {
  return cuGraphAddKernelNode_v2(added, graph, dependencies, count, parameters);
}

PTXSIM_API cuGraphExecKernelNodeSetParams(Handle executable, Handle node,
                                          const KernelNodeParameters* parameters) {
  return cuGraphExecKernelNodeSetParams_v2(executable, node, parameters);
}

}  // namespace ptxsim
