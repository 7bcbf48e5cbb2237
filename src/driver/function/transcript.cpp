#include "driver/function/transcript.h"

#include <algorithm>

#include "driver/r_callbacks.h"

namespace gk {

void Transcript::start(const front::Program& program) {
  program_ = &program;
  pending_.clear();
  warned_.clear();
  passed_ = {};
}

void Transcript::print(int site, const Details& details) {
  pending_.push_back({site, false, details});
  warned_.clear();
  show_if_long();
}

std::vector<Transcript::Event>::iterator Transcript::latest_warnings() {
  return pending_.end() - static_cast<std::ptrdiff_t>(std::min(warned_.size(), pending_.size()));
}

// Sites are numbered in R's order, which fusion need not keep.
void Transcript::warn(int site) {
  if (std::find(warned_.begin(), warned_.end(), site) != warned_.end()) return;
  const auto is_later = [&](const Event& event) { return event.site > site; };
  pending_.insert(std::find_if(latest_warnings(), pending_.end(), is_later), {site, true, {}});
  warned_.push_back(site);
  show_if_long();
}

void Transcript::drop_warnings_after(int site) {
  const auto is_later = [&](const Event& event) { return event.site > site; };
  pending_.erase(std::find_if(latest_warnings(), pending_.end(), is_later), pending_.end());
  warned_.clear();
}

void Transcript::show_if_long() {
  constexpr std::size_t kMaxPending = 10000;
  if (pending_.size() == kMaxPending) show();
}

void Transcript::show() {
  // A loop may give one warning many times, and wording it takes longer than signalling it.
  std::map<int, Rcpp::RObject> warnings;
  for (const Event& event : std::exchange(pending_, {})) {
    const std::size_t kind = event.is_warning ? 1 : 0;
    if (++passed_[kind] <= shown_[kind]) continue;
    ++shown_[kind];
    const front::Site& site = program_->sites.at(event.site - 1);
    if (!event.is_warning) {
      callback::show_message(site, event.details.data());
      continue;
    }
    const auto [entry, is_new] = warnings.try_emplace(event.site);
    if (is_new) entry->second = callback::make_warning(site, event.details.data());
    callback::signal_warning(entry->second);
  }
}

}  // namespace gk
