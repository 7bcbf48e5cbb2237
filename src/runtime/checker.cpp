#include "runtime/checker.h"

#include <algorithm>
#include <new>
#include <utility>

#include "ir/error.h"

namespace gk::runtime {
namespace {

using ir::Observation;

thread_local Checker* listener = nullptr;

bool is_atomic(Observation event) {
  return event != Observation::Read && event != Observation::Write;
}

}  // namespace

Checker::Checker(std::set<Slot> written, std::set<Slot> only_read)
    : written_(std::move(written)),
      only_read_(std::move(only_read)),
      outer_(std::exchange(listener, this)) {}

Checker::~Checker() { listener = outer_; }

std::int32_t Checker::observe(std::int64_t event, std::int64_t site, std::int64_t block,
                              std::int64_t thread, Slot array, std::int64_t offset,
                              std::int64_t size, std::int64_t bits, std::int64_t rows,
                              std::int64_t columns, std::int64_t layers) noexcept {
  Checker& self = *listener;
  const Finding::Accessor accessor{
      static_cast<Observation>(event), static_cast<int>(site), {block, static_cast<int>(thread)}};
  try {
    if (std::exchange(self.block_, block) != block) {
      self.shared_.clear();
      self.repeated_writes_.clear();
      self.is_final_ = self.is_final_ || self.finding_.has_value();
    }
    if (self.is_final_ || --self.allowance_ < -self.overrun_) return 1;
    self.ordering_.turn_to(accessor.thread);
    if (accessor.event == Observation::Barrier) {
      self.overrun_ = 0;
      self.ordering_.arrive_in_block();
    } else if (accessor.event == Observation::WarpBarrier) {
      self.ordering_.arrive_in_warp();
    } else if (accessor.event == Observation::Fence) {
      self.ordering_.fence();
    } else {
      self.access({accessor, std::nullopt, array, offset, {rows, columns, layers}}, size, bits);
    }
  } catch (const std::bad_alloc&) {
    self.is_final_ = self.is_out_of_memory_ = true;
  }
  return self.is_final_ ? 1 : 0;
}

void Checker::set_allowance(std::int64_t accesses, std::int64_t overrun) {
  allowance_ = accesses * kCostOfAccess;
  overrun_ = overrun * kCostOfAccess;
  is_sample_ = true;
}

void Checker::access(const Finding& here, std::int64_t size, std::int64_t bits) {
  const bool is_global = written_.count(here.array) != 0;
  if (!is_global && only_read_.count(here.array) != 0) return;
  allowance_ -= kCostOfAccess - 1;
  const Slot address = here.array + here.offset * size;
  Cell& cell = (is_global ? global_ : shared_)[address];
  const auto [event, site, thread] = here.access;
  if (event == Observation::AtomicFetch) ordering_.acquire(cell.channel);

  if (const auto conflict = find_conflict(cell, address, event, bits, is_sample_ && is_global)) {
    finding_ = here;
    finding_->earlier = conflict;
    is_final_ = true;
    return;
  }
  // The block goes on, since a write that this should have waited for explains it better.
  const bool is_set = is_global || cell.writes[0].site != 0 || cell.atomics[0].site != 0;
  if (!is_set && event != Observation::Write && event != Observation::AtomicWrite && !finding_ &&
      !is_sample_)
    finding_ = here;

  if (event == Observation::Read) return remember(cell.reads, site);
  if (event == Observation::Write) {
    if (std::exchange(cell.bits, bits) != bits) {
      cell.writes = {};
      repeated_writes_.erase(repeated_writes_.lower_bound({address, 0}),
                             repeated_writes_.lower_bound({address + 1, 0}));
    } else if (cell.writes[0].site != 0) {
      repeated_writes_.emplace(address, thread.thread);
    }
    return remember(cell.writes, site);
  }
  // A thread that has the old value knows that the atomics before its own are over.
  if (event == Observation::AtomicFetch) cell.atomics = {};
  remember(cell.atomics, site);
  ordering_.release(cell.channel);
}

std::optional<Finding::Accessor> Checker::find_conflict(const Cell& cell, Slot address,
                                                        Observation event, std::int64_t bits,
                                                        bool allows_stale_reads) const {
  const auto is_before = [&](const Epoch& record) {
    return record.site != 0 && ordering_.is_before(record.moment);
  };
  const auto conflict_in = [&](const Epochs& records,
                               Observation kind) -> std::optional<Finding::Accessor> {
    for (const Epoch& record : records) {
      if (record.site != 0 && !is_before(record))
        return Finding::Accessor{kind, record.site, record.moment.thread()};
    }
    return std::nullopt;
  };
  // The writes all stored one value, so a read needs to come after only one of them.
  const bool sees_value =
      event == Observation::Read
          ? std::any_of(cell.writes.begin(), cell.writes.end(), is_before) ||
                repeated_writes_.count({address, ordering_.now().thread().thread}) != 0
          : event == Observation::Write && bits == cell.bits;
  std::optional<Finding::Accessor> conflict;
  if (!sees_value) conflict = conflict_in(cell.writes, Observation::Write);
  if (allows_stale_reads && event != Observation::Write) return conflict;
  if (!conflict && !is_atomic(event))
    conflict = conflict_in(cell.atomics, Observation::AtomicUpdate);
  const bool changes_nothing =
      event == Observation::Read ||
      (sees_value && cell.writes[0].site != 0 && cell.atomics[0].site == 0);
  if (!conflict && !changes_nothing) conflict = conflict_in(cell.reads, Observation::Read);
  return conflict;
}

void Checker::remember(Epochs& records, int site) const {
  const bool keeps_first = records[0].site != 0 && !ordering_.is_before(records[0].moment);
  records[keeps_first ? 1 : 0] = {ordering_.now(), site};
}

const std::optional<Finding>& Checker::finding() const {
  if (is_out_of_memory_) {
    throw DeviceError("There is not enough memory to check this launch. Try a smaller one.");
  }
  return finding_;
}

}  // namespace gk::runtime
