// Code whose rounds may run apart: the bodies of array operations, and of `for` loops.
#include <algorithm>

#include "front/eval/lowering.h"
#include "ir/rewrite.h"

namespace gk::front {
namespace {

// Whether an argument was yet to be evaluated, on some path at least.
bool is_lazy(const ir::Function& function, const BindingPtr& binding) {
  return binding && binding->promise && !function.equals(binding->is_set, 1);
}

constexpr const char* kCanBeEarly = "it can be evaluated early";

Assumption cannot_fail(const BindingPtr& argument) {
  return {{argument->promise->expression}, kCanBeEarly};
}

}  // namespace

bool stays_abandoned(const Assumption& guess) { return guess.second != kCanBeEarly; }

Lowering::Checkpoint Lowering::checkpoint() {
  Checkpoint point{&b.region(),     b.region().empty() ? nullptr : &b.region().back(),
                   state_,          {},
                   joins_.size(),   assignments_.size(),
                   forcings_.size()};
  for (const Join& join : joins_) point.arrivals.push_back(join.arrivals.size());
  return point;
}

void Lowering::go_back(const Checkpoint& point) {
  joins_.resize(point.joins);
  for (std::size_t k = 0; k < point.joins; ++k) joins_[k].arrivals.resize(point.arrivals[k]);
  while (!point.region->empty() && &point.region->back() != point.last) point.region->pop_back();
  b.move_to_end(*point.region);
  state_ = point.state;
  assignments_.resize(point.assignments);
  forcings_.resize(point.forcings);
}

bool Lowering::has_made(const Checkpoint& point,
                        const std::function<bool(const ir::Node&)>& test) const {
  for (auto node = point.region->rbegin(); node != point.region->rend() && &*node != point.last;
       ++node) {
    if (ir::contains(*node, test)) return true;
  }
  return false;
}

bool Lowering::has_changed(const Checkpoint& point) {
  const auto is_active = [&](const Frame& owner) {
    const Frame* active = frame;
    while (active != nullptr && active != &owner) active = active->caller;
    return active != nullptr;
  };
  for (std::size_t k = 0; k < point.joins; ++k) {
    if (joins_[k].arrivals.size() != point.arrivals[k]) return true;
  }
  for (std::size_t k = point.assignments; k < assignments_.size(); ++k) {
    const auto [owner, symbol] = assignments_[k];
    if (point.state[owner->slots.at(symbol)] || (!owner->in_prelude && is_active(*owner)))
      return true;
  }
  const auto count = [&](const State& state) {
    return state[slot(*kernel_, stream_variable(kDrawCount))]->value->as<Scalar>()->number;
  };
  return count(point.state) != count(state_);
}

// R evaluates an argument once, in the first round that uses it. Before the loop is as good, unless
// the rounds change what it reads, or it fails where no round would have used it. That the user's
// arguments do not fail is a guess.
bool Lowering::force_earlier(const Checkpoint& point) {
  std::set<SEXP> changed;
  for (std::size_t k = point.assignments; k < assignments_.size(); ++k) {
    if (point.state[assignments_[k].first->slots.at(assignments_[k].second)])
      changed.insert(assignments_[k].second);
  }
  std::vector<Variable> early;
  for (std::size_t k = point.forcings; k < forcings_.size(); ++k) {
    const auto [owner, symbol] = forcings_[k];
    const BindingPtr before = point.state[owner->slots.at(symbol)];
    if (!is_lazy(f, before) || (!owner->in_prelude && is_abandoned(cannot_fail(before)))) continue;
    if (r::mentions(before->promise->expression, changed)) return false;
    early.push_back(forcings_[k]);
  }
  if (early.empty()) return false;
  go_back(point);
  for (const auto& [owner, symbol] : early) {
    const bool is_guess = is_whole_function() && !owner->in_prelude;
    const Assumption guess = cannot_fail(point.state[owner->slots.at(symbol)]);
    const std::size_t known_sites = program.sites.size();
    // Also when the argument never ends.
    const std::shared_ptr<void> done(nullptr, [&](void*) {
      for (std::size_t k = known_sites; is_guess && k < program.sites.size(); ++k)
        program.guesses.try_emplace(static_cast<int>(k) + 1, guess);
    });
    read_in(*owner, symbol);
  }
  return true;
}

SEXP Lowering::stream_variable(const char* name) const {
  return Rf_install(streams.empty() ? name : (name + std::to_string(streams.size())).c_str());
}

void Lowering::begin_round(ir::Value offset) {
  streams.back().place = offset;
  set_draw_count(f.integer(ir::Type::Int64, 0));
  set(*kernel_, stream_variable(kSpareDraw), known(b, RType::Double, f.real(ir::Type::Double, 0)));
}

void Lowering::end_round() {
  for (const char* name : {kDrawCount, kSpareDraw})
    state_.set(slot(*kernel_, stream_variable(name)), nullptr);
}

bool Lowering::over(ir::Value rows, ir::Value columns,
                    const std::function<void(ir::ParallelForBuilder&)>& body) {
  for (;;) {
    const Checkpoint start = checkpoint();
    const ir::Value draw = count_block();
    const State outside = state_;
    bool ends = true;
    bool draws = false;
    {
      ir::ParallelForBuilder sweep(b, rows, columns, site({}));
      const RandomStream::Open open(streams, {start.region, draw, {}, {}});
      const Scoped deeper(overs_, overs_ + 1);
      begin_round(sweep.offset());
      try {
        body(sweep);
        sweep.finish();
      } catch (const Unreachable&) {
        ends = false;
      }
      draws = static_cast<bool>(streams.back().key);
    }
    if (force_earlier(start)) continue;
    bool is_apart = ends;
    for (std::size_t k = 0; k < start.joins; ++k)
      is_apart = is_apart && joins_[k].arrivals.size() == start.arrivals[k];
    for (std::size_t k = start.assignments; k < assignments_.size(); ++k)
      is_apart = is_apart && !outside[assignments_[k].first->slots.at(assignments_[k].second)];
    for (std::size_t k = start.forcings; k < forcings_.size(); ++k)
      is_apart =
          is_apart && !is_lazy(f, outside[forcings_[k].first->slots.at(forcings_[k].second)]);
    // Loops come and go with the prelude's guesses, so only those that draw may count as a draw.
    is_apart ? void(state_ = draws ? outside : start.state) : go_back(start);
    return is_apart;
  }
}

void Lowering::unroll(std::int64_t count, const std::function<void(std::int64_t)>& body) {
  const ir::Value earlier = count_draw();
  const ir::Value draw = count_draw();
  bool draws = false;
  ir::Region& region = b.region();
  for (std::int64_t k = 0; k < count; ++k) {
    Join* unused = nullptr;
    const RandomStream::Open open(streams, {&region, draw, {}, {}});
    begin_round(b.like(draw, k));
    // The key of the iteration's stream is made just before this block.
    block(unused, [&] {
      body(k);
      return Null{};
    });
    draws = draws || streams.back().key;
    end_round();
  }
  if (!draws) set_draw_count(earlier);
}

}  // namespace gk::front
