#include "front/eval/lowering.h"
#include "ir/rewrite.h"

namespace gk::front {
namespace {

using ir::Op;

bool is_number(const ir::Function& function, ir::Value value) {
  return function.type(value) != ir::Type::Pointer;
}

// What a loop plainly changes. Lowering it finds the rest.
std::set<SEXP> assigned_names(SEXP code) {
  std::set<SEXP> names;
  for (std::vector<SEXP> pending = {code}; !pending.empty();) {
    SEXP call = pending.back();
    pending.pop_back();
    if (TYPEOF(call) != LANGSXP || r::is_call_to(call, "function")) continue;
    const bool assigns = r::is_call_to(call, "<-") || r::is_call_to(call, "=");
    if (assigns && TYPEOF(CADR(call)) == SYMSXP) names.insert(CADR(call));
    for (SEXP part = CDR(call); part != R_NilValue; part = CDR(part)) pending.push_back(CAR(part));
  }
  return names;
}

// Arithmetic that builds up over iterations is a double in its own right, not a literal.
Binding after_an_iteration(const ir::Function& function, Binding binding) {
  const auto settle = [&](Scalar& scalar) {
    scalar.is_literal = scalar.is_literal && function.is_constant(scalar.number);
  };
  if (!binding.value) return binding;
  if (auto* scalar = binding.value->as<Scalar>()) settle(*scalar);
  if (auto* vector = binding.value->as<Vector>()) {
    for (Scalar& element : vector->elements) settle(element);
  }
  return binding;
}

}  // namespace

Join& ControlFlow::open(Op op, ir::Values operands) {
  if (op != Op::Block) ++branches_;
  return joins_.emplace_back(
      Join{&b.region(), &b.construct(op, std::move(operands)), cx.scopes.state(), {}});
}

void ControlFlow::fill(Join& join, int region, const Code& code) {
  join.arm = region;
  b.move_to_end(join.node->regions[region]);
  try {
    Value value = code();
    join.arrivals.push_back({&b.region(), cx.scopes.state(), std::move(value)});
  } catch (const Unreachable&) {  // NOLINT(bugprone-empty-catch): the region is already ended.
  }
}

void ControlFlow::leave(Join& join, Value value) {
  join.arrivals.push_back({&b.region(), cx.scopes.state(), std::move(value)});
  throw Unreachable{};
}

Value ControlFlow::close(Join& open_join) {
  Join join = std::move(open_join);
  joins_.pop_back();
  b.move_to_end(*join.region);
  std::vector<Join::Arrival>& arrivals = join.arrivals;
  if (arrivals.empty()) throw Unreachable{};
  cx.scopes.set_state(arrivals[0].state);
  ir::Node& node = *join.node;
  if (node.op == Op::Block && arrivals.size() == 1 && arrivals[0].region == node.regions.data()) {
    // Outer joins may yet write to regions inside these nodes, and splicing leaves them in place.
    const auto block = std::prev(join.region->end());
    join.region->splice(block, node.regions[0]);
    join.region->erase(block);
    return std::move(arrivals[0].value);
  }

  std::vector<ir::Values> exits(arrivals.size());
  const auto merge = [&](const Frame& owner, const auto& binding_at) {
    AbstractType model;
    for (const Join::Arrival& arrival : arrivals)
      model.join(f, binding_at(arrival).get(), owner.keeps_types);
    std::vector<ir::Values> given;
    for (const Join::Arrival& arrival : arrivals) {
      ir::Builder there(f, *arrival.region);
      given.push_back(model.pack(there, binding_at(arrival).get()));
    }
    ir::Values parts = given[0];
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const auto agrees = [&](const ir::Values& other) { return other[k] == parts[k]; };
      if (f.is_constant(parts[k]) && std::all_of(given.begin(), given.end(), agrees)) continue;
      node.results.push_back(parts[k] = f.add_value(f.type(parts[k])));
      for (std::size_t a = 0; a < given.size(); ++a) {
        exits[a].push_back(given[a][k]);
        if (is_number(f, parts[k])) cx.concrete.may_be(parts[k], given[a][k]);
      }
    }
    return model.unpack(f, parts);
  };

  std::set<Slot> changed;
  for (const Join::Arrival& arrival : arrivals) join.entry.find_differences(arrival.state, changed);
  for (const Slot slot : changed) {
    const auto binding_at = [&](const Join::Arrival& arrival) { return arrival.state[slot]; };
    if (std::any_of(arrivals.begin(), arrivals.end(), binding_at))
      cx.scopes.set_binding(slot, merge(cx.scopes.owner_of(slot), binding_at));
  }
  const BindingPtr result = merge(*cx.frame, [&](const Join::Arrival& arrival) {
    return std::make_shared<const Binding>(Binding{arrival.value, f.boolean(true), std::nullopt});
  });
  for (std::size_t a = 0; a < arrivals.size(); ++a) {
    ir::Builder(f, *arrivals[a].region).exit(node.label, std::move(exits[a]));
  }
  return *result->value;
}

Value ControlFlow::branch(ir::Value condition, const Code& yes, const Code& no) {
  if (f.is_constant(condition)) return f.equals(condition, 1) ? yes() : no();
  Join& join = open(Op::If, {condition});
  fill(join, 0, yes);
  cx.scopes.set_state(join.entry);
  fill(join, 1, no);
  return close(join);
}

// A function's variables end with it, unless a closure may still see them.
void ControlFlow::release(Join& join) {
  for (Join::Arrival& arrival : join.arrivals) {
    if (cx.frame != &cx.outermost_frame() &&
        (cx.scopes.closure_escaped() || holds_function(arrival.value))) {
      cx.frame->has_escaped = true;
      cx.locals.copy_arguments();
      continue;
    }
    for (const auto& [symbol, slot] : cx.frame->slots) arrival.state.set(slot, nullptr);
  }
}

Value ControlFlow::block(Join*& handle, const Code& body, bool ends_frame) {
  Join& join = open(Op::Block);
  const Scoped leavable(handle, &join);
  fill(join, 0, body);
  if (ends_frame) release(join);
  return close(join);
}

void ControlFlow::loop(SEXP code, const LoopHead& head, const Code& body, bool is_counted) {
  CarriedTypes& carried = loop_types_[{cx.frame, code}];
  const std::set<SEXP> names = assigned_names(code);
  std::map<std::string, SEXP> in_order;  // So that the same code always gives the same IR.
  for (SEXP name : names) in_order[r::text(name)] = name;
  for (const auto& [text, name] : in_order) carried.try_emplace(cx.scopes.slot(*cx.frame, name));

  // Speculation adds and removes the prelude's loops, so only those that draw may count as a draw.
  bool draws = !cx.frame->in_prelude;
  for (;;) {
    const Checkpoint start = checkpoint();
    const bool drew = draws;
    const bool has_settled = try_loop(code, carried, draws, head, body) && draws == drew;
    if (cx.is_whole_function() && cx.iterations.force_earlier(start)) {
      // What was carried only because an iteration forced it is now loop-invariant.
      for (auto entry = carried.begin(); entry != carried.end();)
        entry = start.variables.state[entry->first] != cx.scopes.state()[entry->first]
                    ? carried.erase(entry)
                    : std::next(entry);
      continue;
    }
    if (has_settled) break;
    go_back(start);
  }
  if (is_counted) joins_.back().node->role = ir::Role::Counted;
  close(joins_.back());
}

// One step towards the fixed point of the loop's types. Lowers the loop as if `carried` had the
// types of all that it changes. If it has not, widens them and returns false. Either way the loop's
// join is left open.
bool ControlFlow::try_loop(SEXP code, CarriedTypes& carried, bool& draws, const LoopHead& head,
                           const Code& body) {
  const Scoped nested(loops_, loops_ + 1);
  const ir::Value iteration = f.add_value(ir::Type::Int64);
  const bool is_for = r::is_call_to(code, "for");
  const State before = cx.scopes.state();
  const ir::Value draw = is_for && cx.is_whole_function() ? cx.random.count_block() : ir::Value{};
  if (!draws) cx.scopes.set_state(before);
  ir::Values initial = {b.like(iteration, 0)};
  ir::Values parameters = {iteration};
  State header = cx.scopes.state();
  for (auto& [slot, model] : carried) {
    model.join(f, cx.scopes.state()[slot].get(), cx.scopes.owner_of(slot).keeps_types);
    ir::Values parts = model.pack(b, cx.scopes.state()[slot].get());
    initial.insert(initial.end(), parts.begin(), parts.end());
    for (ir::Value& part : parts) parameters.push_back(part = f.add_value(f.type(part)));
    header.set(slot, model.unpack(f, parts));
  }
  for (std::size_t k = 0; k < initial.size(); ++k) {
    if (is_number(f, initial[k])) cx.concrete.may_be(parameters[k], initial[k]);
  }
  Join& join = open(Op::Loop, std::move(initial));
  join.node->parameters = std::move(parameters);
  cx.scopes.set_state(header);
  if (is_for && (cx.is_whole_function() || cx.frame->in_prelude))
    join.node->role = ir::Role::Counted;
  if (cx.is_whole_function() && !cx.frame->in_prelude && code != R_NilValue)
    join.node->site = cx.errors.site({});
  b.move_to_end(join.node->regions[0]);
  std::optional<RandomStreams::Iteration> stream;
  if (draw) stream.emplace(cx.random, *join.region, draw, iteration);
  const int earlier_calls = cx.types.call_count();
  bool repeats = true;
  try {
    Frame::Loop targets{&join, nullptr};
    const Scoped inside(cx.frame->loop, &targets);
    const Code nothing = [] { return Null{}; };
    join.goes_on = head(iteration);
    branch(join.goes_on, nothing, [&]() -> Value { leave(join, Null{}); });
    block(targets.on_next, [&] {
      body();
      return Null{};
    });
    if (stream) stream->end();
  } catch (const Unreachable&) {
    repeats = false;
  }
  join.node->runs_user_code = cx.types.call_count() != earlier_calls;
  // A site lets `explain()` say why the loop of an apply call or a generator is serial.
  if (cx.frame->in_prelude && cx.r_draws.are_wanted() && ir::contains(*join.node, ir::Op::Draw))
    join.node->site = cx.errors.site({});
  draws = draws || (stream && stream->has_drawn());
  if (!repeats) return true;

  std::set<Slot> changed;
  header.find_differences(cx.scopes.state(), changed);
  bool settled = true;
  for (const Slot slot : changed) {
    const auto [entry, is_new] = carried.try_emplace(slot);
    const BindingPtr last = cx.scopes.state()[slot];
    const Binding later = last ? after_an_iteration(f, *last) : Binding{};
    settled =
        !entry->second.join(f, last ? &later : nullptr, cx.scopes.owner_of(slot).keeps_types) &&
        !is_new && settled;
  }
  if (!settled) return false;
  ir::Values following = {b.add(iteration, b.like(iteration, 1))};
  for (const auto& [slot, model] : carried) {
    const ir::Values parts = model.pack(b, cx.scopes.state()[slot].get());
    following.insert(following.end(), parts.begin(), parts.end());
  }
  for (std::size_t k = 0; k < following.size(); ++k) {
    if (is_number(f, following[k])) cx.concrete.may_be(join.node->parameters[k], following[k]);
  }
  b.next(std::move(following));
  // This lets `explain()` find an apply call, whose loop is not the user's own.
  if (cx.is_whole_function() && cx.frame->in_prelude && join.node->runs_user_code)
    b.region().back().site = cx.errors.site({});
  return true;
}

Checkpoint ControlFlow::checkpoint() const {
  Checkpoint point{&b.region(),
                   b.region().empty() ? nullptr : &b.region().back(),
                   cx.scopes.mark(),
                   cx.code_size(),
                   {}};
  for (const Join& join : joins_) point.arrivals.push_back(join.arrivals.size());
  return point;
}

void ControlFlow::go_back(const Checkpoint& point) {
  joins_.resize(point.arrivals.size());
  for (std::size_t k = 0; k < joins_.size(); ++k) joins_[k].arrivals.resize(point.arrivals[k]);
  while (!point.region->empty() && &point.region->back() != point.last) point.region->pop_back();
  b.move_to_end(*point.region);
  cx.scopes.go_back(point.variables);
  cx.discard_code_since(point.code_size);
}

bool ControlFlow::has_jumped(const Checkpoint& point) const {
  for (std::size_t k = 0; k < point.arrivals.size(); ++k) {
    if (joins_[k].arrivals.size() != point.arrivals[k]) return true;
  }
  return false;
}

bool ControlFlow::has_changed(const Checkpoint& point) {
  const auto is_active = [&](const Frame& owner) {
    const Frame* active = cx.frame;
    while (active != nullptr && active != &owner) active = active->caller;
    return active != nullptr;
  };
  const State& before = point.variables.state;
  for (const Variable& variable : cx.scopes.assigned_since(point.variables)) {
    if (before[variable.slot()] || (!variable.owner->in_prelude && is_active(*variable.owner)))
      return true;
  }
  return has_jumped(point) || cx.random.draw_count(before) != cx.random.draw_count();
}

bool ControlFlow::is_in_user_loop() const {
  return cx.frame->in_prelude ? cx.frame->is_called_in_loop
                              : loops_ > 0 || !cx.random.streams().empty();
}

bool ControlFlow::is_certain() const { return cx.frame->branches_at_entry == branches_; }

bool ControlFlow::has_made(const Checkpoint& point,
                           const std::function<bool(const ir::Node&)>& test) const {
  for (auto node = point.region->rbegin(); node != point.region->rend() && &*node != point.last;
       ++node) {
    if (ir::contains(*node, test)) return true;
  }
  return false;
}

}  // namespace gk::front
