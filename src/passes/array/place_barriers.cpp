#include "passes/array/place_barriers.h"

#include "passes/array/array_roots.h"

namespace gk::array_passes {
namespace {

struct Accesses {
  std::set<Value> read;
  std::set<Value> written;

  void add(const Accesses& other) {
    read.insert(other.read.begin(), other.read.end());
    written.insert(other.written.begin(), other.written.end());
  }
  bool touches(Value array) const { return read.count(array) + written.count(array) != 0; }
  bool writes_what_is_in(const Accesses& other) const {
    return std::any_of(written.begin(), written.end(),
                       [&](Value array) { return other.touches(array); });
  }
  bool conflicts_with(const Accesses& other) const {
    return writes_what_is_in(other) || other.writes_what_is_in(*this);
  }
};

class BarrierPlacer {
 public:
  BarrierPlacer(Function& function, Value workspace,
                const std::function<bool(const Node&)>& ends_in_barrier)
      : f_(function),
        def_use_(function),
        workspace_(workspace),
        ends_in_barrier_(ends_in_barrier) {}

  void run(Node& nest) {
    Region& body = nest.regions[0];
    visit(body, {}, {});
    // Iterations share none of the task's own elements.
    Accesses reused = accesses_in(nest);
    for (const Parameter& parameter : f_.parameters) {
      reused.read.erase(parameter.value);
      reused.written.erase(parameter.value);
    }
    separate(body, body.begin(), leaving_[nest.label], reused);
  }

 private:
  Accesses accesses_in(const Node& code) {
    Accesses found;
    walk(code, [&](const Node& node) {
      if (node.op != Op::Load && node.op != Op::Store && node.op != Op::Atomic) return;
      const auto [known, is_new] = roots_.try_emplace(node.operands[0]);
      if (is_new) known->second = roots_of(f_, def_use_, node.operands[0], workspace_);
      (node.op == Op::Load ? found.read : found.written)
          .insert(known->second.begin(), known->second.end());
    });
    return found;
  }

  // `open` has the accesses since the threads last met.
  void separate(Region& region, Region::iterator before, Accesses& open, const Accesses& coming) {
    if (!open.conflicts_with(coming)) return;
    Builder(f_, region, before).insert(Op::Fence, {}).attribute = FenceOrder{Scope::Warp};
    open = {};
  }

  // `repeated` has the accesses of the loop that the region is the body of.
  void visit(Region& region, Accesses open, const Accesses& repeated) {
    for (auto node = region.begin(); node != region.end(); ++node) {
      if (node->op == Op::Exit) {
        leaving_[node->label].add(open);
      } else if (node->op == Op::Next) {
        separate(region, node, open, repeated);
      } else if (node->op == Op::If || node->op == Op::Block) {
        for (Region& inner : node->regions) visit(inner, open, {});
        open = leaving_[node->label];
      } else {
        const Accesses own = accesses_in(*node);
        separate(region, node, open, own);
        // What an earlier round of a loop has left open is open at each of its exits too.
        open.add(own);
        if (node->op == Op::ParallelFor && ends_in_barrier_(*node)) open = {};
        if (node->op != Op::Loop) continue;
        visit(node->regions[0], {}, own);
        walk(*node, [&](const Node& inner) {
          if (inner.op == Op::Exit) leaving_[inner.label].add(open);
        });
      }
    }
  }

  Function& f_;
  const passes::DefUse def_use_;
  const Value workspace_;
  const std::function<bool(const Node&)>& ends_in_barrier_;
  std::map<Value, std::set<Value>> roots_;
  std::map<int, Accesses> leaving_;  // What is open at the exits of each construct.
};

}  // namespace

void place_barriers(Function& function, Node& nest, Value workspace,
                    const std::function<bool(const Node&)>& ends_in_barrier) {
  BarrierPlacer(function, workspace, ends_in_barrier).run(nest);
}

}  // namespace gk::array_passes
