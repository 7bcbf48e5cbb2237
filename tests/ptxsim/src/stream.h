// Queues of work. Work runs only when something waits for it, so a missing wait shows.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "step.h"

namespace ptxsim {

struct Context;
struct Stream;

struct Work {
  Step step;
  std::function<void(Step&)> run;
};

// Work in a graph. It comes after the nodes at `dependencies`, which are all earlier in the graph.
struct Node {
  uintptr_t handle;
  std::vector<size_t> dependencies;
  Work work;
};
using Graph = std::vector<Node>;

using WallTime = std::chrono::steady_clock::time_point;

// A place in a stream.
struct Position {
  Stream* stream;  // Null once the stream has passed it.
  bool was_queried = false;
  // When it would have been passed if work began as soon as it could, at the simulator's speed.
  WallTime passed = std::chrono::steady_clock::now();
  double modelled = 0;  // The same by the cost model, in seconds.
};
using Point = std::shared_ptr<Position>;

struct Stream {
  struct Entry {
    std::optional<Work> work;
    std::vector<Point> after;
    Point end;
  };

  Context* context = nullptr;
  bool is_blocking = true;  // Ordered against the default stream.
  std::deque<Entry> pending = {};
  Point last = nullptr;
  std::optional<Graph> capture = {};
  bool capture_failed = false;
};

// Both add to the stream's graph, or refuse, if it is being captured.
void submit(Stream& stream, Work work);
Point mark(Stream& stream, Point after = nullptr);

// Runs what comes before `point`, which may be null, and nothing else.
void run_until(Point point);

// As the host's thread does: these throw the context's fault.
void wait_for(const Point& point, Context& context);
void wait_for(Stream& stream);
void wait_for(Context& context);

// Throws kNotReady the first time that it is asked about work that has not run.
void query(const Point& point, Context& context);

// For a call that is not allowed during a capture, and spoils it.
void refuse_capture(Stream& stream);
void refuse_capture(Context& context);

}  // namespace ptxsim
