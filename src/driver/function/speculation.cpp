#include "driver/function/speculation.h"

#include <algorithm>

namespace gk {

void Speculation::abandon(const Specialisation& code, int site) {
  auto more = std::make_shared<std::set<front::Assumption>>(*abandoned_);
  ensure(more->insert(code.program.guesses.at(site)).second, "a guess is abandoned once");
  abandoned_ = std::move(more);
  evict_first(function_, code);
}

bool Speculation::starts_afresh(const front::Program* program) {
  if (!inherited_ || inherited_->empty()) return false;
  const auto is_inherited = [&](const front::Assumption& guess) {
    return inherited_->count(guess) != 0;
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
  abandoned_guesses(function_) = std::move(lasting);
}

}  // namespace gk
