// Bufferisation: immutable arrays become buffers, which are updated in place and freed.
//
//   %a = parallel_for { collect %v }        %a = new %n; parallel_for { store %a, %i, %v }
//   %b = move_or_copy %a, %n          =>    store %a, 0, 1.0
//   %c = update %b, 0, 1.0                  %x = load %a, %k
//   %x = index %c, %k                       free %a
//
// Each array that the function makes has one owner at a time. A backward liveness analysis finds
// its last use. If that is a `move_or_copy`, the array is moved; any other is followed by a `free`.
// The `move_or_copy` nodes that remain are copies.
#include <algorithm>

#include "analysis/def_use.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

using Arrays = std::set<Value>;

class Owners {
 public:
  explicit Owners(Function& function) : f_(function), def_use_(function) {
    walk(f_.body, [&](const Node& node) {
      if (node.op == Op::Place) placed_.insert(node.operands[0]);
    });
  }

  void run() {
    walk(f_.body, [&](const Node& node) {
      if (node.op == Op::MoveOrCopy && node.returned_as) propagate_returned_type(node);
    });
    walk_back(f_.body.regions[0], {});
    moved_.apply(f_.body);
  }

 private:
  // An array that may become the function's result is best allocated as an R vector.
  void propagate_returned_type(const Node& copy) {
    for (Values pending = {copy.operands[0]}; !pending.empty();) {
      const Value array = pending.back();
      pending.pop_back();
      auto* node = const_cast<Node*>(def_use_.definition(array));
      if (node == nullptr || f_.type(array) != Type::Pointer || !traced_.insert(array).second)
        continue;
      if (!is_construct(node->op)) node->returned_as = copy.returned_as;
      if (is_construct(node->op)) {
        for (const Value source : def_use_.sources(array)) pending.push_back(source);
      } else if (node->op == Op::MoveOrCopy || node->op == Op::Update || node->op == Op::Scatter) {
        pending.push_back(node->operands[node->op == Op::Scatter ? 1 : 0]);
      }
    }
  }

  bool is_owned(Value value) const {
    const Node* node =
        f_[value].array.kind == ArrayKind::Array ? def_use_.definition(value) : nullptr;
    if (node == nullptr || placed_.count(value) != 0) return false;
    if (node->op == Op::If || node->op == Op::Block || node->op == Op::Loop) {
      return is_joined_value(value);
    }
    return !is_yield(node->op) && node->op != Op::Select;
  }

  // A construct owns only the arrays that are moved or copied into it.
  bool is_joined_value(Value value) const {
    const Values sources = def_use_.sources(value);
    return std::any_of(sources.begin(), sources.end(), [&](Value source) {
      return def_use_.definition(source, Op::MoveOrCopy) != nullptr;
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
        if (def_use_.definition(array, Op::MoveOrCopy) == nullptr) lent.insert(array);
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
        if (def_use_.definition(array, Op::MoveOrCopy) == nullptr) before.insert(array);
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
  const passes::DefUse def_use_;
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
  Value write(Builder& before, Builder& inside, const Node& loop, const Node& yield, Value result) {
    const Values& in = yield.operands;
    if (yield.op == Op::Scatter) {
      when(inside, in[0], [&] { inside.store(in[1], in[2], in[3]); });
      return in[1];
    }
    if (yield.op == Op::Place) {
      const Value outer = make(before, yield, yield.element, in[1]);
      homes_[in[0]] = {outer, in[2]};
      return outer;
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
                   before.mul(before.mul(loop.operands[0], loop.operands[1]), width));
    }
    const Value column = f_.equals(loop.operands[1], 1) ? i64(inside, 0) : loop.parameters[1];
    store_collected(inside, array,
                    inside.apply(Op::Offset, {loop.parameters[0], column, loop.operands[0]}),
                    yield);
    return array;
  }

  void write_yields(Region& region, Region::iterator loop) {
    Builder before(f_, region, loop);
    Region& body = loop->regions[0];
    for (auto node = body.begin(); node != body.end();) {
      const auto yield = node++;
      if (!is_yield(yield->op)) continue;
      Builder inside(f_, body, yield);
      const Value array = write(before, inside, *loop, *yield, result_of(*loop, *yield));
      if (array) same_.set(remove_yield(*loop, yield), array);
    }
  }

  Function& f_;
  std::map<Value, std::pair<Value, Value>> homes_;  // Of a placed array: its host and start.
  Substitution same_;
};

}  // namespace

void assign_memory(Function& function) {
  Owners(function).run();
  Writer(function).run();
  for (Value value{0}; value.id < function.value_count(); ++value.id) {
    ArrayKind& kind = function[value].array.kind;
    if (kind == ArrayKind::Array) kind = ArrayKind::Buffer;
  }
}

}  // namespace gk::array_passes
