#include "driver/function/speculation.h"

#include <algorithm>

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
  abandon(code, site);
  if (!std::exchange(has_rerun_, true)) change([](auto& all) { all.insert(front::first_run()); });
}

bool Speculation::drops_caution(const front::Program* program) {
  if ((program != nullptr ? program->avoided : *abandoned_).count(front::first_run()) == 0)
    return false;
  change([](auto& all) { all.erase(front::first_run()); });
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

void Speculation::commit() const {
  if (abandoned_ == inherited_) return;
  auto lasting = std::make_shared<std::set<front::Assumption>>();
  std::copy_if(abandoned_->begin(), abandoned_->end(), std::inserter(*lasting, lasting->end()),
               front::stays_abandoned);
  abandoned_assumptions(function_) = std::move(lasting);
}

}  // namespace gk
