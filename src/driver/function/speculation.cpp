#include "driver/function/speculation.h"

#include <algorithm>

#include "driver/stored_programs.h"
#include "ir/fingerprint.h"
#include "runtime/disk_cache.h"

namespace gk {

void Speculation::change(const std::function<void(std::set<front::Assumption>&)>& edit) {
  auto changed = std::make_shared<std::set<front::Assumption>>(*abandoned_);
  edit(*changed);
  abandoned_ = std::move(changed);
}

void Speculation::abandon(const Specialisation& code, int site) {
  change([&](auto& all) {
    ensure(all.insert(code.program.assumptions.at(site)).second, "an assumption is abandoned once");
  });
  evict_first(function_, code);
}

void Speculation::abandon_refuted(const front::Program& program) {
  const std::set<front::Assumption>& avoided = program.avoided;
  if (!std::includes(abandoned_->begin(), abandoned_->end(), avoided.begin(), avoided.end()))
    change([&](auto& all) { all.insert(avoided.begin(), avoided.end()); });
}

void Speculation::abandon_for_rerun(const Specialisation& code, int site) {
  if (&code == untried_ && front::stays_abandoned(code.program.assumptions.at(site)))
    failed_sites_.emplace_back(untried_key_, site);
  untried_ = nullptr;
  abandon(code, site);
  if (!may_be_cautious_) return;
  change([&](auto& all) {
    all.insert(front::first_run(false));
    if (code.program.optional_in_loops.count(code.program.assumptions.at(site)) != 0)
      all.insert(front::first_run(true));
  });
}

bool Speculation::abandon_sizes(const Specialisation& code) {
  const std::size_t before = abandoned_->size();
  for (const auto& [site, assumption] : code.program.assumptions) {
    if (front::sizes_allocation(assumption) && abandoned_->count(assumption) == 0)
      abandon(code, site);
  }
  return abandoned_->size() > before;
}

bool Speculation::recalls_failure(const Specialisation& code, const std::vector<SEXP>& arguments) {
  const front::Program& program = code.program;
  untried_ = nullptr;
  if (!inherited_ || program.assumptions.empty() || !runtime::disk::is_enabled()) return false;
  // Some of R's generators cannot be rerun, so skipping a run could turn an error into a value.
  if (program.draws_from_r) return false;
  const runtime::Digest key =
      runtime::digest_of({"failed site", ir::fingerprint(program.function),
                          runtime::bytes_of(digest_sizes(program, arguments))});
  const std::optional<std::string> bytes = runtime::disk::read(key);
  const auto failed =
      bytes ? program.assumptions.find(ir::from_bytes<int>(*bytes)) : program.assumptions.end();
  if (failed == program.assumptions.end() || !front::stays_abandoned(failed->second)) {
    untried_ = &code;
    untried_key_ = key;
    return false;
  }
  abandon_for_rerun(code, failed->first);
  inherited_ = std::make_shared<const std::set<front::Assumption>>(*abandoned_);
  return true;
}

bool Speculation::drops_caution(const front::Program* program) {
  const std::set<front::Assumption>& left_out = program != nullptr ? program->avoided : *abandoned_;
  if (left_out.count(front::first_run(false)) + left_out.count(front::first_run(true)) == 0)
    return false;
  change([](auto& all) {
    for (const bool in_loops : {false, true}) all.erase(front::first_run(in_loops));
  });
  may_be_cautious_ = false;
  return true;
}

bool Speculation::starts_afresh(const front::Program* program) {
  if (drops_caution(program)) return true;
  if (!inherited_ || inherited_->empty()) return false;
  const auto is_inherited = [&](const front::Assumption& assumption) {
    return inherited_->count(assumption) != 0;
  };
  if (program != nullptr &&
      std::none_of(program->avoided.begin(), program->avoided.end(), is_inherited))
    return false;
  inherited_ = nullptr;
  abandoned_ = std::make_shared<const std::set<front::Assumption>>();
  return true;
}

void Speculation::abandon_observed(const front::Program& program, std::uint64_t false_claims) {
  change([&](auto& all) {
    for (std::size_t k = 0; k < program.observed.size(); ++k) {
      if ((false_claims >> k & 1) != 0) all.insert(program.observed[k]);
    }
  });
}

void Speculation::commit() const {
  for (const auto& [key, site] : failed_sites_) runtime::disk::write(key, ir::to_bytes(site));
  if (abandoned_ == inherited_) return;
  auto lasting = std::make_shared<std::set<front::Assumption>>();
  std::copy_if(abandoned_->begin(), abandoned_->end(), std::inserter(*lasting, lasting->end()),
               front::stays_abandoned);
  abandoned_assumptions(function_) = std::move(lasting);
}

}  // namespace gk
