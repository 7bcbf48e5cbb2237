#include "passes/array/stages.h"

namespace gk::array_passes {
namespace {

void append(Values& to, const Values& more) { to.insert(to.end(), more.begin(), more.end()); }

// Takes an entry's numbers from the front of what is left of a state.
Values next_numbers(const Totals::Entry& entry, Values::const_iterator& left) {
  const auto first = left;
  left += static_cast<std::ptrdiff_t>(entry.size);
  return {first, left};
}

}  // namespace

Value add_parameter(Function& kernel, const std::string& name, bool is_pointer) {
  Parameter& parameter = kernel.parameters.emplace_back();
  parameter.name = name;
  parameter.value = kernel.add_value(is_pointer ? Type::Pointer : Type::Int64);
  parameter.is_written = is_pointer;
  if (!is_pointer) parameter.bounds = {0, kMaxLength};
  return parameter.value;
}

Operators::Operators(const Totals& layout,
                     const std::function<bool(const Totals::Entry&)>& is_wanted) {
  for (const Totals::Entry& entry : layout.entries) {
    if (!entry.is_shared && is_wanted(entry)) entries_.push_back(entry);
  }
  neutral_ = take(layout.neutral);
}

Operators Operators::found_by(const Totals& layout, int stage) {
  return {layout, [&](const Totals::Entry& entry) {
            return entry.is_scan ? entry.stage == stage : stage + 1 == layout.stages;
          }};
}

Operators Operators::given_to(const Totals& layout, int stage) {
  return {layout, [&](const Totals::Entry& entry) { return entry.is_scan && entry.stage < stage; }};
}

Combine Operators::combine(Builder& b) const {
  return [&b, entries = entries_](const Values& earlier, const Values& later) {
    Values state;
    auto x = earlier.begin();
    auto y = later.begin();
    for (const Totals::Entry& entry : entries)
      append(state, entry.op.combine(b, next_numbers(entry, x), next_numbers(entry, y)));
    return state;
  };
}

Values Operators::take(const Values& all) const {
  Values state;
  for (const Totals::Entry& entry : entries_) append(state, Totals::numbers_of(entry, all));
  return state;
}

Values Operators::put(Values all, const Values& state) const {
  auto left = state.begin();
  for (const Totals::Entry& entry : entries_)
    Totals::set_numbers(entry, all, next_numbers(entry, left));
  return all;
}

Values Operators::slots(Builder& b, const StateRows& rows, Value row) const {
  Values found;
  for (const Totals::Entry& entry : entries_) {
    for (std::size_t k = entry.first; k < entry.first + entry.size; ++k)
      found.push_back(b.add(row, b.mul(rows.count, i64(b, static_cast<std::int64_t>(k)))));
  }
  return found;
}

Values Operators::load(Builder& b, const StateRows& rows, Value row) const {
  Values state = slots(b, rows, row);
  for (std::size_t k = 0; k < state.size(); ++k)
    state[k] = load_state(b, rows.pointer, state[k], {neutral_[k]})[0];
  return state;
}

void Operators::store(Builder& b, const StateRows& rows, Value row, const Values& state) const {
  const Values places = slots(b, rows, row);
  for (std::size_t k = 0; k < state.size(); ++k)
    store_state(b, rows.pointer, places[k], {state[k]});
}

Region keep_stage(Function& function, Node& loop, const Totals& layout, int stage,
                  const std::function<bool(const Node&)>& writes_outside) {
  Region removed;
  if (stage + 1 == layout.stages) return removed;
  std::set<Value> unknown;
  Region& body = loop.regions[0];
  body.back().operands.clear();
  loop.results.clear();
  const auto is_seen = [&](const Node& node) {
    return (node.op == Op::Store || node.op == Op::Atomic) && writes_outside(node);
  };
  for (auto following = body.begin(); following != std::prev(body.end());) {
    const auto node = following++;
    const Values used = free_values(function, *node);
    const bool is_later = std::any_of(used.begin(), used.end(),
                                      [&](Value value) { return unknown.count(value) != 0; });
    const bool is_wanted = node->op == Op::Scan && layout.find(*node)->stage == stage;
    if (is_later || is_wanted) unknown.insert(node->results.begin(), node->results.end());
    if (is_wanted) {
      node->op = Op::Reduce;
      node->operands.insert(node->operands.begin(), function.boolean(true));
    } else if (is_later || is_yield(node->op) || contains(*node, is_seen)) {
      removed.splice(removed.end(), body, node);
    }
  }
  return removed;
}

Values write_stage(Builder& b, const Node& loop, const Totals& layout, const Iterations& iterations,
                   Values state) {
  const Totals left(b.function(), loop);
  Values own = left.neutral;
  for (const Totals::Entry& entry : left.entries)
    Totals::set_numbers(entry, own, Totals::numbers_of(*layout.find(*entry.node), state));
  own = write_loops(b, loop, left, iterations, own);
  for (const Totals::Entry& entry : left.entries)
    Totals::set_numbers(*layout.find(*entry.node), state, Totals::numbers_of(entry, own));
  return state;
}

}  // namespace gk::array_passes
