#include "driver/function/transcript.h"

#include <algorithm>
#include <cstring>

#include "driver/function/result.h"
#include "driver/kernel/outcome.h"
#include "driver/profile.h"
#include "driver/r_callbacks.h"

namespace gk {

using Action = front::Site::Action;

void Transcript::start(const front::Program& program, const std::vector<SEXP>& arguments) {
  program_ = &program;
  arguments_ = &arguments;
  pending_.clear();
  warned_.clear();
  position_ = {};
}

bool Transcript::is_new() {
  if (std::pair(position_.calls, position_.warnings) <=
      std::pair(furthest_.calls, furthest_.warnings))
    return false;
  furthest_ = position_;
  return true;
}

void Transcript::evaluate(const front::Site& site, const runtime::Slot* values,
                          RunArrays& arrays) const {
  const Step in_r;
  const Rcpp::Shield<SEXP> value(
      make_copy(*program_, program_->calls.at(site.call.value()), values, arrays, *arguments_));
  if (site.action != Action::Output) callback::signal_condition(site, value);
}

void Transcript::call_r(int site, const runtime::Slot* values, RunArrays& arrays) {
  const front::Site& reached = program_->sites.at(site - 1);
  // Only R leaves the variables as they would be, so the failure that follows hands the code to it.
  if (reached.action == Action::Stop && program_->may_fall_back && program_->outputs_outlast_errors)
    return;
  show();
  warned_.clear();
  position_ = {position_.calls + 1, 0};
  if (reached.action != Action::Stop) {
    if (!is_new()) return;
    shown_.add(reached.place.code);
    if (to_skip_.take(reached.place.code)) return;
  }
  try {
    evaluate(reached, values, arrays);
  } catch (const Rcpp::LongjumpException&) {
    if (!reached.outputs) throw;
    // The handler that R is jumping to may read them.
    const front::Result& form = program_->calls.at(*reached.outputs);
    const Rcpp::Shield<SEXP> made(make_copy(*program_, form, values, arrays, *arguments_));
    assign_outputs(*program_, form, made, *arguments_);
    throw;
  }
}

std::vector<int>::iterator Transcript::latest_warnings() {
  return pending_.end() - static_cast<std::ptrdiff_t>(std::min(warned_.size(), pending_.size()));
}

// Sites are numbered in R's order, which fusion need not keep.
void Transcript::warn(int site) {
  constexpr std::size_t kMaxPending = 10000;
  if (std::find(warned_.begin(), warned_.end(), site) != warned_.end()) return;
  pending_.insert(std::upper_bound(latest_warnings(), pending_.end(), site), site);
  warned_.push_back(site);
  if (pending_.size() == kMaxPending) show();
}

void Transcript::show() {
  if (pending_.empty()) return;
  const Step in_r;
  // A loop may give one warning many times, and wording it takes longer than signalling it.
  std::map<int, Rcpp::RObject> warnings;
  for (const int site : std::exchange(pending_, {})) {
    ++position_.warnings;
    if (!is_new()) continue;
    const auto [entry, is_first] = warnings.try_emplace(site);
    if (is_first) entry->second = callback::make_function_warning(program_->sites.at(site - 1));
    callback::signal_warning(entry->second);
  }
}

void Transcript::raise(const runtime::Report& failure, RunArrays& arrays) {
  // Fusion may have run code that R, failing at this site, would not have come to.
  pending_.erase(std::upper_bound(latest_warnings(), pending_.end(), failure.failed_site),
                 pending_.end());
  show();
  const front::Site& site = program_->sites.at(failure.failed_site - 1);
  if (site.call) {
    std::array<runtime::Slot, ir::kMaxDetails> details{};
    std::memcpy(details.data(), failure.details.data(), sizeof details);
    evaluate(site, details.data(), arrays);
  }
  raise_without_thread(*program_, failure);
}

}  // namespace gk
