#include "driver/kernel/streams.h"

#include <algorithm>
#include <set>
#include <utility>

#include "driver/choose_device.h"
#include "driver/profile.h"

namespace gk {
namespace {

using Queues = std::vector<std::shared_ptr<Queue>>;

// Those that may have work or outcomes, which so outlive their R objects. It is never destroyed, as
// R would be gone by then.
Queues& busy() {
  static auto* const queues = new Queues;
  return *queues;
}

void forget_idle() {
  busy().erase(std::remove_if(busy().begin(), busy().end(),
                              [](const auto& queue) { return queue->is_idle(); }),
               busy().end());
}

struct Mark {
  std::shared_ptr<Queue> queue;
  std::unique_ptr<runtime::Event> event;
  std::uint64_t launched;

  void wait() const {
    event->wait();
    queue->retire(launched);
    queue->tell();
  }
};

SEXP handle_symbol() {
  static SEXP symbol = Rf_install("handle");
  return symbol;
}

// Null for an event that was saved, which has long been reached.
const Mark* mark_of(SEXP event) { return handle_in<Mark>(event, handle_symbol()); }

}  // namespace

void Queue::launch(QueuedLaunch launch, runtime::Interrupter& interrupter) {
  if (running_.size() == runtime::Stream::kCapacity) finish();
  const Step step("launch", launch.outcome.kept.specialisation->program.function.name, &device_);
  stream_->launch(*launch.code, launch.outcome.shape.grid, launch.arguments.slots(), interrupter);
  running_.push_back(std::move(launch));
  const std::shared_ptr<Queue> self = shared_from_this();
  if (std::find(busy().begin(), busy().end(), self) == busy().end()) {
    forget_idle();
    busy().push_back(self);
  }
  if (device_.info().shares_host_memory || is_profiling()) finish();
}

void Queue::finish() {
  if (running_.empty()) return;
  stream_->wait();
  retire(launched());
}

void Queue::retire(std::uint64_t count) {
  for (; retired_ < count; ++retired_) {
    Outcome& outcome = running_.front().outcome;
    // In this order, a copy that fails can be tried again at the next wait.
    outcome.printed = running_.front().arguments.printed();
    outcome.report = stream_->take_report();
    if (!outcome.is_silent()) untold_.push_back(std::move(outcome));
    running_.pop_front();
  }
}

// R may jump out of any message or warning, so an outcome stays until the turn of its error.
void Queue::tell() {
  while (!untold_.empty()) {
    if (untold_.front().printed.count != 0) {
      const Kept kept = untold_.front().kept;
      std::exchange(untold_.front().printed, {}).show(kept.specialisation->program);
      continue;
    }
    const Outcome outcome = std::move(untold_.front());
    untold_.pop_front();
    int later_failures = 0;
    for (Outcome& later : untold_) {
      if (!outcome.has_failed() || !later.has_failed()) continue;
      later.report = {};
      ++later_failures;
    }
    raise(outcome.kept.specialisation->program, outcome.report, outcome.shape, later_failures);
  }
}

std::shared_ptr<Queue> queue_of(SEXP stream) {
  if (TYPEOF(stream) != ENVSXP || !Rf_inherits(stream, "gpuStream") ||
      front::r::lookup_here(stream, handle_symbol()) == nullptr)
    throw ArgumentError("`stream` must be a stream, from `gpuStream()`.");
  if (const auto* queue = handle_in<std::shared_ptr<Queue>>(stream, handle_symbol())) return *queue;
  return set_handle(stream, handle_symbol(), std::make_shared<Queue>(settle_device(stream)));
}

bool has_busy_streams(const runtime::Device& device) {
  return std::any_of(busy().begin(), busy().end(), [&](const auto& queue) {
    return &queue->device() == &device && !queue->is_idle();
  });
}

void wait_for_streams(const runtime::Device* device) {
  if (busy().empty()) return;
  for (const auto& queue : Queues(busy())) {
    if (device != nullptr && &queue->device() != device) continue;
    queue->finish();
    queue->tell();
  }
  forget_idle();
}

void let_streams_go() {
  for (const auto& queue : Queues(busy())) {
    try {
      queue->finish();
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the next wait meets it again.
    }
  }
  forget_idle();
}

}  // namespace gk

// [[Rcpp::export(rng = false)]]
void stream_open(SEXP stream) {
  gk::with_conditions([&] { gk::queue_of(stream); });
}

// Those whose streams may have something to tell.
// [[Rcpp::export(rng = false)]]
std::vector<std::string> stream_devices() {
  std::set<std::string> ids;
  for (const auto& queue : gk::busy()) ids.insert(queue->device().info().id);
  return {ids.begin(), ids.end()};
}

// [[Rcpp::export(rng = false)]]
SEXP stream_record(SEXP stream) {
  using namespace gk;
  return with_conditions([&]() -> SEXP {
    const std::shared_ptr<Queue> queue = queue_of(stream);
    return Rcpp::XPtr<Mark>(new Mark{queue, queue->stream().record(), queue->launched()});
  });
}

// `x` is a stream, an event, the name of a device, or NULL for all.
// [[Rcpp::export(rng = false)]]
void stream_synchronize(SEXP x) {
  using namespace gk;
  with_conditions([&] {
    if (x == R_NilValue) return wait_for_streams(nullptr);
    if (TYPEOF(x) == STRSXP) return wait_for_streams(&find_device(x));
    if (Rf_inherits(x, "gpuStream")) {
      const std::shared_ptr<Queue> queue = queue_of(x);
      queue->stream().wait();  // Even with no launches, it may be waiting for an event.
      queue->retire(queue->launched());
      queue->tell();
    } else if (const Mark* mark = mark_of(x)) {
      mark->wait();
    }
    forget_idle();
  });
}

// [[Rcpp::export(rng = false)]]
void stream_wait(SEXP stream, SEXP event) {
  using namespace gk;
  with_conditions([&] {
    const std::shared_ptr<Queue> queue = queue_of(stream);
    if (const Mark* mark = mark_of(event)) queue->stream().wait_for(*mark->event);
  });
}

// [[Rcpp::export(rng = false)]]
double event_seconds(SEXP start, SEXP end) {
  using namespace gk;
  return with_conditions([&] {
    const Mark* first = mark_of(start);
    const Mark* last = mark_of(end);
    if (first == nullptr || last == nullptr)
      throw ArgumentError("`start` or `end` was saved, and a saved event has no time.");
    if (&first->queue->device() != &last->queue->device())
      throw ArgumentError("`start` and `end` must be events of one device.");
    first->wait();
    last->wait();
    return last->event->seconds_since(*first->event);
  });
}
