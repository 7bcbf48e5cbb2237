#include "passes/array/device_scalars.h"

#include <map>

#include "analysis/effects.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

// Whether one of a GPU's threads could run it, in a short time.
bool is_movable(const Function& f, const Node& code) {
  const auto is_obstacle = [&](const Node& node) {
    switch (node.op) {
      case Op::Load:
      case Op::Store:
        return f[node.operands[0]].array.kind != ArrayKind::Buffer &&
               f[node.operands[0]].array.kind != ArrayKind::Table;
      case Op::ParallelFor:
        return is_launched(f, node, Placement::Gpu);
      case Op::Check:
      case Op::Warn:
      case Op::If:
      case Op::Block:
        return false;
      case Op::Exit:
      case Op::Fail:
      case Op::Reduce:
      case Op::Count:
      case Op::Scan:
        return &node == &code;
      default:
        return !is_pure(node.op) || node.op == Op::Geometry;
    }
  };
  return !contains(code, is_obstacle) && !passes::effects_of(code).escapes &&
         std::none_of(code.results.begin(), code.results.end(),
                      [&](Value result) { return f.type(result) == Type::Pointer; });
}

class ScalarFinder {
 public:
  explicit ScalarFinder(const Function& host) : f_(host), def_use_(host) {}

  DeviceScalars run() {
    find_needs(f_.body);
    for (std::size_t known = SIZE_MAX; std::exchange(known, size()) != size();)
      visit(f_.body.regions[0], false);
    return std::move(found_);
  }

 private:
  std::size_t size() const { return found_.values.size() + device_arrays_.size(); }

  bool launches(const Node& node) const {
    return node.op == Op::Library ||
           (node.op == Op::ParallelFor && is_launched(f_, node, Placement::Gpu));
  }

  bool always_launches(const Node& node) const {
    return launches(node) || node.role == Role::Fused;
  }

  void need(Value value) {
    for (Values pending = {value}; !pending.empty();) {
      value = pending.back();
      pending.pop_back();
      const Node* const node = def_use_.definition(value);
      if (!needed_.insert(value).second || node == nullptr || launches(*node)) continue;
      const Values sources =
          is_movable(f_, *node) ? free_values(f_, *node) : def_use_.sources(value);
      pending.insert(pending.end(), sources.begin(), sources.end());
    }
  }

  // A comparison of two integers may be what proves an offset to be in bounds.
  bool needs(const Node& node, std::size_t operand) const {
    switch (node.op) {
      case Op::Store:
        return operand < 2;
      case Op::Within:
        return true;
      case Op::Equal:
      case Op::Less:
      case Op::LessEqual:
        return is_integer(f_.type(node.operands[0])) && !f_.is_constant(node.operands[1 - operand]);
      case Op::Check:
      case Op::Warn:
      case Op::If:
      case Op::Loop:
      case Op::Reduce:
      case Op::Count:
      case Op::Scan:
      case Op::Print:
      case Op::Return:
        return false;
      default:
        return !is_pure(node.op) && !is_jump(node.op);
    }
  }

  void find_needs(const Node& node) {
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      if (needs(node, k) || f_.type(node.operands[k]) == Type::Pointer) need(node.operands[k]);
    }
    if (launches(node)) {
      // A task's schedule depends on these.
      for (const Value value : free_values(f_, node)) {
        if (f_.type(value) == Type::Int64 || f_.type(value) == Type::Pointer) need(value);
      }
      return;
    }
    for (const Region& region : node.regions) {
      for (const Node& inner : region) find_needs(inner);
    }
  }

  bool is_needed(const Node& node) const {
    return std::any_of(node.results.begin(), node.results.end(), [&](Value result) {
      return needed_.count(result) != 0 || f_.type(result) == Type::Pointer;
    });
  }

  // Scalar code costs a launch of its own on a GPU. So it goes there only where the host makes
  // another launch each time that it passes, and has more to launch afterwards.
  void visit(const Region& region, bool launches_later) {
    const auto holds_launch = [&](const Node& node) {
      return contains(node, [&](const Node& inner) { return launches(inner); });
    };
    const auto end = std::find_if(region.rbegin(), region.rend(), holds_launch).base();
    auto first =
        std::find_if(region.begin(), end, [&](const Node& node) { return always_launches(node); });
    if (first == end) first = region.end();
    while (first != region.end() && first != region.begin() &&
           (std::prev(first)->regions.empty() || is_movable(f_, *std::prev(first))))
      --first;

    bool has_begun = false;
    bool has_ended = end == region.begin();
    for (auto node = region.begin(); node != region.end(); ++node) {
      has_begun = has_begun || node == first;
      has_ended = has_ended || std::next(node) == end;
      const bool more_follow = launches_later || !has_ended;
      if (launches(*node)) {
        note_stores(*node);
        if (more_follow && !is_needed(*node)) add_results(*node);
      } else if (is_movable(f_, *node)) {
        if (has_begun && more_follow && !is_needed(*node) && reads_device(*node) &&
            !may_guard_host(*node))
          add_node(*node);
      } else {
        const bool repeats = node->op == Op::Loop || node->op == Op::ParallelFor;
        for (const Region& inner : node->regions) visit(inner, more_follow || repeats);
        if (node->op == Op::Loop) add_parameters(*node);
        if (node->role == Role::Fused) add_joined_results(*node);
      }
      follow_arrays(*node, node->results);
      if (node->op == Op::Loop) follow_arrays(*node, node->parameters);
    }
  }

  bool reads_device(const Node& code) const {
    return uses_any(code, [&](Value operand) { return found_.values.count(operand) != 0; }) ||
           contains(code, [&](const Node& node) {
             return node.op == Op::Load && device_arrays_.count(node.operands[0]) != 0;
           });
  }

  // Whether the host's later code may rely on a test within this branch.
  bool may_guard_host(const Node& node) const {
    if (node.op != Op::If && node.op != Op::Block) return false;
    const bool gpu_decides = node.op == Op::If && found_.values.count(node.operands[0]) != 0;
    return contains(node, Op::Fail) || (!gpu_decides && contains(node, Op::Check));
  }

  void add_results(const Node& node) {
    found_.values.insert(node.results.begin(), node.results.end());
  }

  void add_node(const Node& node) {
    found_.nodes.insert(&node);
    add_results(node);
    note_stores(node);
  }

  void add_parameters(const Node& loop) {
    const Node* const next = passes::next_of(loop);
    const Region& body = loop.regions[0];
    if (std::none_of(body.begin(), body.end(),
                     [&](const Node& node) { return always_launches(node); }))
      return;
    for (std::size_t k = 0; next != nullptr && k < loop.parameters.size(); ++k) {
      if (found_.values.count(next->operands[k]) != 0) found_.values.insert(loop.parameters[k]);
    }
  }

  void add_joined_results(const Node& branch) {
    for (const Value result : branch.results) {
      const Values sources = def_use_.sources(result);
      if (std::all_of(sources.begin(), sources.end(),
                      [&](Value source) { return found_.values.count(source) != 0; }))
        found_.values.insert(result);
    }
  }

  void note_stores(const Node& code) {
    walk(code, [&](const Node& node) {
      if (node.op == Op::Store || node.op == Op::Atomic) device_arrays_.insert(node.operands[0]);
    });
  }

  void follow_arrays(const Node& node, const Values& values) {
    for (const Value value : values) {
      if (f_.type(value) != Type::Pointer) continue;
      const Values sources = def_use_.sources(value);
      if (launches(node) || std::any_of(sources.begin(), sources.end(), [&](Value source) {
            return device_arrays_.count(source) != 0;
          }))
        device_arrays_.insert(value);
    }
  }

  const Function& f_;
  const passes::DefUse def_use_;
  std::set<Value> needed_;         // By the host.
  std::set<Value> device_arrays_;  // Those that the GPU may have written.
  DeviceScalars found_;
};

// Follows a condition back through all the operations from which range analysis learns.
class HostPart {
 public:
  HostPart(Builder& b, const passes::DefUse& def_use, const DeviceScalars& device)
      : b_(b), f_(b.function()), def_use_(def_use), device_(device) {}

  Value run(Value condition) {
    const Value part = may_be(condition, true, 0);
    return is_complete_ ? part : Value{};
  }

 private:
  bool on_host(Value value) const { return device_.values.count(value) == 0; }

  // Whether the condition could have this outcome, for all that the host knows.
  Value may_be(Value condition, bool outcome, int depth) {
    if (on_host(condition)) return outcome ? condition : b_.not_(condition);
    Value& known = known_[{condition, outcome}];
    if (!known) known = derive(*def_use_.definition(condition), outcome, depth + 1);
    return known;
  }

  Value derive(const Node& node, bool outcome, int depth) {
    constexpr int kMaxDepth = 64;
    const Values& in = node.operands;
    if (depth > kMaxDepth) {
      is_complete_ = false;
    } else if (node.op == Op::Not) {
      return may_be(in[0], !outcome, depth);
    } else if (node.op == Op::And || node.op == Op::Or) {
      const Op join = outcome == (node.op == Op::And) ? Op::And : Op::Or;
      return b_.apply(join, {may_be(in[0], outcome, depth), may_be(in[1], outcome, depth)});
    } else if (node.op == Op::Select) {
      const auto by_arm = [&](int arm) {
        return b_.apply(Op::And, {may_be(in[0], arm == 1, depth), may_be(in[arm], outcome, depth)});
      };
      return b_.apply(Op::Or, {by_arm(1), by_arm(2)});
    } else if (node.op == Op::Unordered) {
      const Value own = on_host(in[0]) ? in[0] : in[1];
      if (!outcome && on_host(own)) return b_.not_(b_.apply(Op::Unordered, {own, own}));
    } else if (node.op == Op::If || info(node.op).signature == Signature::Compare) {
      for (const Value value : free_values(f_, node))
        is_complete_ = is_complete_ && (f_.is_constant(value) || !on_host(value));
    }
    return f_.boolean(true);
  }

  Builder& b_;
  Function& f_;
  const passes::DefUse& def_use_;
  const DeviceScalars& device_;
  std::map<std::pair<Value, bool>, Value> known_;
  bool is_complete_ = true;
};

}  // namespace

Value host_part_of(Builder& b, const passes::DefUse& def_use, const DeviceScalars& device,
                   Value condition) {
  return HostPart(b, def_use, device).run(condition);
}

DeviceScalars find_device_scalars(const Function& host) { return ScalarFinder(host).run(); }

bool is_arithmetic(const Function& function, const Node& node) {
  if (node.regions.empty()) return is_pure(node.op);
  const passes::Effects effects = passes::effects_of(node);
  return is_movable(function, node) && !contains(node, Op::ParallelFor) && !effects.fails &&
         !effects.speculates && !effects.warns && !effects.acts && !effects.loads;
}

}  // namespace gk::array_passes
