#include "driver/worklist/buffers.h"

#include <limits>

#include "driver/convert.h"
#include "driver/profile.h"
#include "driver/r_callbacks.h"
#include "runtime/rounding.h"

namespace gk {
namespace {

using passes::worklist::kBuffers;
using passes::worklist::Status;

constexpr std::int64_t kItemBytes = sizeof(std::int32_t);
constexpr std::int64_t kMinCapacity = 4096;
constexpr double kSecondsBetweenReports = 0.5;
const std::string kName = "worklist";

// Sizes come in steps of a quarter of a power of two, so that the pool can use them again.
std::int64_t rounded_capacity(std::int64_t needed) {
  std::int64_t step = kMinCapacity;
  while (8 * step <= needed) step *= 2;
  return runtime::round_up(needed, step);
}

}  // namespace

Worklist::Worklist(SEXP initial, SEXP capacity, double progress_delay)
    : has_worklist_(initial != R_NilValue), next_report_(progress_delay) {
  if (capacity != R_NilValue) capacity_ = static_cast<std::int64_t>(Rf_asReal(capacity));
  if (!has_worklist_) return;
  const Elements given = numbers_in(initial, "initial");
  if (capacity_ && given.length > *capacity_) callback::abort_overflow(given.length, capacity_);
  const bool is_ready = given.type == ir::RType::Integer;
  initial_ = is_ready ? initial : allocate_storage(ir::RType::Integer, given.length);
  if (!is_ready) convert(given, ir::RType::Integer, address_of(initial_), "initial");
  progress_.in_length = given.length;
}

void Worklist::move_to(runtime::Device& device) {
  if (device_ == &device) return;
  if (device_ != nullptr) {
    throw ArgumentError("The worklist is on " + device_->info().id + ", but the kernel is on " +
                        device.info().id + ".");
  }
  for (int k = 0; k < kBuffers; ++k) {
    allocated_[k] = rounded_capacity(std::max(kMinCapacity, k == 0 ? length() : 0));
    buffers_[k] = allocate_on(device, allocated_[k] * kItemBytes);
  }
  const Step step("copy", kName, &device, length() * kItemBytes);
  buffers_[0]->write(0, INTEGER_RO(initial_), length() * kItemBytes);
  // Only now, so that the items are not lost if the device had no memory.
  device_ = &device;
  initial_ = R_NilValue;
}

// Without a `capacity`, a list takes no more than a sixteenth of the device.
std::int64_t Worklist::limit() const {
  const std::int64_t share = device_->info().memory_bytes / 16 / kItemBytes;
  return capacity_.value_or(std::min<std::int64_t>(share, std::numeric_limits<int>::max()));
}

void Worklist::describe(Control& control, std::int64_t longest) const {
  control.before = progress_;
  control.before.turn = 0;
  if (device_ == nullptr) return;
  control.capacity = allocated_;
  control.limit = limit();
  // The host's memory costs nothing until it is touched.
  const std::int64_t least = device_->info().shares_host_memory ? 1 << 24 : 1 << 20;
  control.generous = capacity_.value_or(std::max(least, longest));
}

runtime::Slot Worklist::address(int buffer) const {
  return buffers_[buffer] ? buffers_[buffer]->address() : 0;
}

void Worklist::grow(std::int64_t buffer, std::int64_t needed, std::int64_t kept) {
  if (needed <= allocated_[buffer]) return;
  const std::int64_t items =
      rounded_capacity(std::max(needed, std::min(2 * allocated_[buffer], limit())));
  Lease larger = allocate_on(*device_, items * kItemBytes);
  if (kept > 0) device_->copy(*larger, *device_, *buffers_[buffer], kept * kItemBytes);
  buffers_[buffer] = std::move(larger);
  allocated_[buffer] = items;
}

void Worklist::follow(const Control& control) {
  if (control.status == Status::Overflowed) callback::abort_overflow(control.needed_out, capacity_);
  progress_ = control.after;
  if (control.status == Status::Paused && device_ != nullptr) {
    grow(progress_.out, control.needed_out, progress_.out_length);
    grow(progress_.retry, control.needed_retry, 0);
  }
  show_progress();
}

void Worklist::show_progress() {
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  if (seconds < next_report_) return;
  next_report_ = seconds + kSecondsBetweenReports;
  has_reported_ = true;
  callback::show_progress(seconds, progress_.pass,
                          has_worklist_ ? std::optional(length()) : std::nullopt);
}

SEXP Worklist::items() const {
  if (device_ == nullptr) return initial_;
  const Rcpp::Shield<SEXP> items(allocate_vector(INTSXP, length()));
  if (length() > 0)
    download(*device_, *buffers_[progress_.in], INTEGER(items), length() * kItemBytes, kName);
  return items;
}

bool Worklist::close() {
  buffers_ = {};
  return has_reported_;
}

}  // namespace gk
