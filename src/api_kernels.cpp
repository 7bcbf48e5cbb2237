// Bindings for launches and streams.
#include <cmath>

#include "api.h"
#include "driver/choose_device.h"
#include "driver/kernel/launch.h"
#include "driver/kernel/lower_kernel.h"

namespace gk {
namespace {

void check_kernel(SEXP kernel) {
  static SEXP symbol = Rf_install("definition");
  SEXP definition = TYPEOF(kernel) == ENVSXP && Rf_inherits(kernel, "gpukernel_kernel")
                        ? front::r::lookup_here(kernel, symbol)
                        : nullptr;
  if (definition == nullptr || TYPEOF(definition) != VECSXP)
    package_function("refuse_kernel")(Rcpp::List::create(kernel));
}

RaceCheck read_race_check(SEXP check) {
  if (check == R_NilValue) return RaceCheck::Sampled;
  if (TYPEOF(check) != LGLSXP || Rf_xlength(check) != 1 || LOGICAL_ELT(check, 0) == NA_LOGICAL)
    throw ArgumentError("`check` must be TRUE, FALSE or NULL.");
  return LOGICAL_ELT(check, 0) != 0 ? RaceCheck::Full : RaceCheck::None;
}

SEXP handle_symbol() {
  static SEXP symbol = Rf_install("handle");
  return symbol;
}

// A stream that was saved gets a new queue here.
std::shared_ptr<Queue> read_stream(SEXP stream) {
  if (TYPEOF(stream) != ENVSXP || !Rf_inherits(stream, "gpuStream") ||
      front::r::lookup_here(stream, handle_symbol()) == nullptr)
    throw ArgumentError("`stream` must be a stream, from `gpuStream()`.");
  if (const auto* queue = handle_in<std::shared_ptr<Queue>>(stream, handle_symbol())) return *queue;
  return set_handle(stream, handle_symbol(), std::make_shared<Queue>(settle_device(stream)));
}

// Null for an event that was saved, which counts as reached.
const QueueEvent* read_event(SEXP event) { return handle_in<QueueEvent>(event, handle_symbol()); }

}  // namespace

std::optional<ir::Dim3> read_shape(SEXP given, const char* name) {
  if (given == R_NilValue) return std::nullopt;
  const R_xlen_t count =
      TYPEOF(given) == INTSXP || TYPEOF(given) == REALSXP ? Rf_xlength(given) : 0;
  ir::Dim3 shape = {1, 1, 1};
  bool is_valid = count >= 1 && count <= 3;
  for (R_xlen_t k = 0; is_valid && k < count; ++k) {
    const double size = TYPEOF(given) == INTSXP ? INTEGER_ELT(given, k) : REAL_ELT(given, k);
    is_valid = size >= 0 && size < 0x1p53 && size == std::floor(size);
    if (is_valid) shape[k] = static_cast<std::int64_t>(size);
  }
  if (!is_valid)
    throw ArgumentError("`" + std::string(name) +
                        "` must be one to three whole numbers, none negative.");
  return shape;
}

}  // namespace gk

// [[Rcpp::export(rng = false)]]
SEXP launch_kernel(SEXP kernel, SEXP arguments, SEXP grid, SEXP block, SEXP threads, SEXP device,
                   SEXP stream, SEXP check) {
  using namespace gk;
  return with_conditions([&] {
    const RaceCheck races = read_race_check(check);
    const runtime::LaunchRequest shape{read_shape(grid, "gridDim"), read_shape(block, "blockDim"),
                                       read_shape(threads, "threads")};
    check_kernel(kernel);
    return launch(kernel, arguments,
                  {shape, device, stream == R_NilValue ? nullptr : read_stream(stream), races});
  });
}

// [[Rcpp::export(rng = false)]]
void check_function(SEXP compiled) {
  gk::with_conditions([&] { gk::check_declared_types(compiled); });
}

// [[Rcpp::export(rng = false)]]
void stream_open(SEXP stream) {
  gk::with_conditions([&] { gk::read_stream(stream); });
}

// [[Rcpp::export(rng = false)]]
std::vector<std::string> stream_devices() { return gk::devices_with_busy_streams(); }

// [[Rcpp::export(rng = false)]]
SEXP stream_record(SEXP stream) {
  using namespace gk;
  return with_conditions(
      [&]() -> SEXP { return Rcpp::XPtr<QueueEvent>(new QueueEvent(read_stream(stream))); });
}

// `x` is a stream, an event, the name of a device, or NULL for all devices.
// [[Rcpp::export(rng = false)]]
void stream_synchronize(SEXP x) {
  using namespace gk;
  with_conditions([&] {
    if (x == R_NilValue) return wait_for_streams(nullptr);
    if (TYPEOF(x) == STRSXP) return wait_for_streams(&find_device(x));
    if (Rf_inherits(x, "gpuStream")) return read_stream(x)->synchronize();
    if (const QueueEvent* event = read_event(x)) event->synchronize();
  });
}

// [[Rcpp::export(rng = false)]]
void stream_wait(SEXP stream, SEXP event) {
  using namespace gk;
  with_conditions([&] {
    const std::shared_ptr<Queue> queue = read_stream(stream);
    if (const QueueEvent* awaited = read_event(event)) awaited->hold_back(*queue);
  });
}

// [[Rcpp::export(rng = false)]]
double event_seconds(SEXP start, SEXP end) {
  using namespace gk;
  return with_conditions([&] {
    const QueueEvent* first = read_event(start);
    const QueueEvent* last = read_event(end);
    if (first == nullptr || last == nullptr)
      throw ArgumentError("`start` or `end` was saved, and a saved event has no time.");
    return last->seconds_since(*first);
  });
}
