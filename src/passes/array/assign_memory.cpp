// Each array that the function makes has one owner at a time. Going backwards, we know what is
// still to be used: an `own` of an array that is not takes its memory, and any other last use is
// followed by a `free`.
#include <algorithm>

#include "analysis/def_use.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

using Arrays = std::set<Value>;

class Owners {
 public:
  explicit Owners(Function& function) : f_(function), flow_(function) {
    walk(f_.body, [&](const Node& node) {
      if (node.op == Op::Place) placed_.insert(node.operands[0]);
    });
  }

  void run() {
    walk(f_.body, [&](const Node& node) {
      if (node.op == Op::MoveOrCopy && node.returned_as) pass_on_destination(node);
    });
    walk_back(f_.body.regions[0], {});
    moved_.apply(f_.body);
  }

 private:
  // What may become the function's result is best made where the result is to live.
  void pass_on_destination(const Node& own) {
    for (Values pending = {own.operands[0]}; !pending.empty();) {
      const Value array = pending.back();
      pending.pop_back();
      auto* node = const_cast<Node*>(flow_.definition(array));
      if (node == nullptr || f_.type(array) != Type::Pointer || !traced_.insert(array).second)
        continue;
      if (!is_construct(node->op)) node->returned_as = own.returned_as;
      if (is_construct(node->op)) {
        for (const Value source : flow_.sources(array)) pending.push_back(source);
      } else if (node->op == Op::MoveOrCopy || node->op == Op::Update || node->op == Op::Scatter) {
        pending.push_back(node->operands[node->op == Op::Scatter ? 1 : 0]);
      }
    }
  }

  bool is_owned(Value value) const {
    const Node* node = f_.type(value) == Type::Pointer ? flow_.definition(value) : nullptr;
    if (node == nullptr || placed_.count(value) != 0) return false;
    if (node->op == Op::If || node->op == Op::Block || node->op == Op::Loop) {
      return is_joined_value(value);
    }
    return node->op != Op::Table && node->op != Op::Allocate && !is_yield(node->op) &&
           node->op != Op::Select;
  }

  // In a kernel, references and local arrays pass through constructs too, but never by an `own`.
  bool is_joined_value(Value value) const {
    const Values sources = flow_.sources(value);
    return std::any_of(sources.begin(), sources.end(), [&](Value source) {
      return flow_.definition(source, Op::MoveOrCopy) != nullptr;
    });
  }

  void release(Region& region, Region::iterator before, const Arrays& held, const Arrays& live) {
    for (const Value array : held) {
      if (live.count(array) == 0) Builder(f_, region, before).insert(Op::Free, {array});
    }
  }

  Arrays owned_among(const Values& values) const {
    Arrays arrays;
    std::copy_if(values.begin(), values.end(), std::inserter(arrays, arrays.end()),
                 [&](Value value) { return is_owned(value); });
    return arrays;
  }

  // Gives what is live as the region begins. `again` is what a `next` needs.
  Arrays walk_back(Region& region, const Arrays& again) {
    Arrays live;
    for (auto node = region.end(); node != region.begin();) {
      const auto after = node--;
      if (node->op == Op::Exit) live = live_after_[node->label];
      if (node->op == Op::Next) live = again;
      const Arrays made = owned_among(node->results);
      if (after != region.end()) release(region, after, made, live);
      for (const Value array : made) live.erase(array);

      const Arrays used =
          owned_among(node->op == Op::ParallelFor ? free_values(f_, *node) : node->operands);
      Arrays lent;
      for (const Value array : used) {
        if (flow_.definition(array, Op::MoveOrCopy) == nullptr) lent.insert(array);
      }
      if (node->op == Op::MoveOrCopy && !lent.empty() && live.count(node->operands[0]) == 0) {
        moved_.set(node->result(), node->operands[0]);
      } else if (!is_jump(node->op) && after != region.end()) {
        if (node->op == Op::MoveOrCopy) node->role = Role::Copy;
        release(region, after, lent, live);
      }
      if (is_construct(node->op)) live = walk_construct(*node, live);
      live.insert(used.begin(), used.end());
    }
    return live;
  }

  Arrays walk_construct(Node& node, const Arrays& after) {
    live_after_[node.label] = after;
    Arrays before;
    if (node.op == Op::Loop || node.op == Op::ParallelFor) {
      before = after;
      for (const Value array : owned_among(free_values(f_, node))) {
        if (flow_.definition(array, Op::MoveOrCopy) == nullptr) before.insert(array);
      }
      walk(node, [&](const Node& inner) {
        if (inner.op == Op::Exit)
          before.insert(live_after_[inner.label].begin(), live_after_[inner.label].end());
      });
      if (node.op == Op::ParallelFor) live_after_[node.label] = before;
    }
    std::vector<Arrays> needs;
    for (Region& region : node.regions) needs.push_back(walk_back(region, before));
    if (node.op == Op::ParallelFor) return before;
    Arrays held = before;
    held.merge(owned_among(node.parameters));
    for (const Arrays& needed : needs) held.insert(needed.begin(), needed.end());
    for (std::size_t k = 0; k < needs.size(); ++k) {
      Region& region = node.regions[k];
      if (region.back().op != Op::Fail) release(region, region.begin(), held, needs[k]);
    }
    return node.op == Op::Loop ? before : held;
  }

  Function& f_;
  const passes::DefUse flow_;
  Arrays placed_;  // Their memory is part of another array's.
  Arrays traced_;
  std::map<int, Arrays> live_after_;  // By label.
  Substitution moved_;
};

class Writer {
 public:
  explicit Writer(Function& function) : f_(function) {}

  void run() {
    visit(f_.body);
    same_.apply(f_.body);
  }

 private:
  void visit(Node& construct) {
    for (Region& region : construct.regions) {
      for (auto node = region.begin(); node != region.end(); ++node) {
        if (node->op == Op::ParallelFor) write_yields(region, node);
        visit(*node);
        if (node->op == Op::Index) node->op = Op::Load;
        if (node->op != Op::Update) continue;
        same_.set(node->result(), node->operands[0]);
        node->op = Op::Store;
        node->results.clear();
      }
    }
  }

  static Value make(Builder& b, const Node& yield, Type element, Value length) {
    Node& node = make_array(b, Op::New, element, {length});
    node.returned_as = yield.returned_as;
    return node.result();
  }

  // Gives the array that the yield fills, if it is of a kind that can be written as a store.
  Value write(Builder& before, Builder& inside, const Node& over, const Node& yield, Value result) {
    const Values& in = yield.operands;
    if (yield.op == Op::Scatter) {
      when(inside, in[0], [&] { inside.store(in[1], in[2], in[3]); });
      return in[1];
    }
    if (yield.op == Op::Place) {
      const Value whole = make(before, yield, yield.element, in[1]);
      homes_[in[0]] = {whole, in[2]};
      return whole;
    }
    if (yield.op != Op::Collect || is_filter(f_, yield)) return {};
    const Type element = f_.type(in[1]);
    const Value width = i64(before, static_cast<std::int64_t>(in.size()) - 1);
    Value array;
    if (const auto home = homes_.find(result); home != homes_.end()) {
      const Value bytes = before.mul(home->second.second, i64(before, size_in_bytes(element)));
      array = before.insert(Op::Advance, {home->second.first, bytes}, Type::Pointer).result();
    } else {
      array = make(before, yield, element,
                   before.mul(before.mul(over.operands[0], over.operands[1]), width));
    }
    const Value column = f_.equals(over.operands[1], 1) ? i64(inside, 0) : over.parameters[1];
    store_parts(inside, array,
                inside.apply(Op::Offset, {over.parameters[0], column, over.operands[0]}), yield);
    return array;
  }

  void write_yields(Region& region, Region::iterator over) {
    Builder before(f_, region, over);
    Region& body = over->regions[0];
    for (auto node = body.begin(); node != body.end();) {
      const auto yield = node++;
      if (!is_yield(yield->op)) continue;
      Builder inside(f_, body, yield);
      const Value array = write(before, inside, *over, *yield, result_of(*over, *yield));
      if (array) same_.set(remove_yield(*over, yield), array);
    }
  }

  Function& f_;
  std::map<Value, std::pair<Value, Value>> homes_;  // Of a placed array: the whole, and its start.
  Substitution same_;
};

}  // namespace

void assign_memory(Function& function) {
  Owners(function).run();
  Writer(function).run();
}

}  // namespace gk::array_passes
