#include "passes/worklist/rewriting.h"

#include "ir/structured.h"
#include "ir/worklist.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

bool leaves(const Node& code, int label) {
  return contains(code,
                  [&](const Node& node) { return node.op == Op::Exit && node.label == label; });
}

// `if (c) { A; target; B } else { C }` becomes
// `if (c) { A } else { C }; target; if (it was reached) { B }`.
Region::iterator lift_once(Function& f, Region& region, Region::iterator construct, Region& inner,
                           Region::iterator target) {
  const bool is_left = leaves(*construct, construct->label);
  Region rest;
  rest.splice(rest.end(), inner, target, inner.end());
  const std::set<Value> wanted = used_by(f, rest.begin(), rest.end());
  Values live;
  for (const Node& node : inner) {
    for (const Value value : node.results) {
      if (wanted.count(value) != 0) live.push_back(value);
    }
  }

  const int label = std::exchange(construct->label, f.add_label());
  const Values results = construct->results;
  const Value no_count = f.integer(Type::Int64, 0);
  walk(*construct, [&](Node& node) {
    if (node.op != Op::Exit || node.label != label) return;
    node.label = construct->label;
    for (const Value value : live) node.operands.push_back(f.undefined(f.type(value)));
    node.operands.insert(node.operands.end(), {no_count, f.boolean(false)});
  });
  Values arriving = joined({undefined_like(f, results), live});
  arriving.push_back(target->op == Op::ForAll ? target->operands[0] : no_count);
  arriving.push_back(f.boolean(true));
  Builder(f, inner).exit(construct->label, arriving);

  const Values& given = construct->results = values_like(f, arriving);
  Substitution passed;
  for (std::size_t k = 0; k < live.size(); ++k) passed.set(live[k], given[results.size() + k]);
  for (Node& node : rest) passed.apply(node);
  if (target->op == Op::ForAll) target->operands[0] = given[given.size() - 2];

  const auto following = std::next(construct);
  region.splice(following, rest, target);
  if (!is_left) {
    region.splice(following, rest);
    return target;
  }
  Node& remainder = Builder(f, region, following).insert(Op::If, {given.back()});
  remainder.label = label;
  remainder.results = results;
  remainder.regions.resize(2);
  remainder.regions[0].swap(rest);
  Builder(f, remainder.regions[1])
      .exit(label, {given.begin(), given.begin() + static_cast<std::ptrdiff_t>(results.size())});
  return target;
}

Type type_in_word(Type type) { return type == Type::Bool ? Type::Int32 : type; }

Value offset_of_word(Builder& b, Type type, Value word) {
  return b.mul(word, i64(b, 8 / size_in_bytes(type_in_word(type))));
}

}  // namespace

Values joined(const std::vector<Values>& lists) {
  Values all;
  for (const Values& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Values undefined_like(Function& function, const Values& models) {
  Values values;
  for (const Value model : models) values.push_back(function.undefined(function.type(model)));
  return values;
}

std::pair<Region*, Region::iterator> locate(Region& region, const Node* target) {
  for (auto node = region.begin(); node != region.end(); ++node) {
    if (&*node == target) return {&region, node};
    for (Region& inner : node->regions) {
      if (const auto found = locate(inner, target); found.first != nullptr) return found;
    }
  }
  return {nullptr, region.end()};
}

std::set<Value> used_by(const Function& function, Region::const_iterator first,
                        Region::const_iterator last) {
  const Values values = free_values(function, first, last);
  return {values.begin(), values.end()};
}

Values borrowed_from(const Function& function, const Region& region, const Node& construct) {
  std::set<Value> others = used_by(function, region.begin(), region.end());
  others.insert(construct.parameters.begin(), construct.parameters.end());
  const Region& body = construct.regions[0];
  Values values;
  for (const Value value : used_by(function, body.begin(), body.end())) {
    if (others.count(value) == 0) values.push_back(value);
  }
  return values;
}

bool has_pointer(const Function& function, const Values& values) {
  return std::any_of(values.begin(), values.end(),
                     [&](Value value) { return function.type(value) == Type::Pointer; });
}

const Node* find_guard(const Node& loop) {
  const Region& body = loop.regions[0];
  const auto guard =
      std::find_if(body.begin(), body.end(), [](const Node& node) { return !is_pure(node.op); });
  return guard->op == Op::If ? &*guard : nullptr;
}

Value find_bound(const Node& loop) {
  const Node* guard = find_guard(loop);
  if (guard == nullptr || loop.parameters.empty()) return {};
  for (const Node& node : loop.regions[0]) {
    if (node.op == Op::Less && node.result() == guard->operands[0] &&
        node.operands[0] == loop.parameters[0]) {
      return node.operands[1];
    }
  }
  return {};
}

void replace_nodes(Function& function, Region& region, const std::function<bool(const Node&)>& test,
                   const std::function<void(Builder&, Node&)>& rewrite) {
  for (auto node = region.begin(); node != region.end();) {
    if (test(*node)) {
      Builder b(function, region, node);
      rewrite(b, *node);
      node = region.erase(node);
      continue;
    }
    for (Region& inner : node->regions) replace_nodes(function, inner, test, rewrite);
    ++node;
  }
}

// An `if` is left through its other arm, even where the iteration always fails.
void place_iteration(Builder& b, Node loop, Value position, Value condition) {
  Substitution known;
  if (!loop.parameters.empty()) known.set(loop.parameters[0], position);
  known.apply(loop);
  Node& branch = b.insert(Op::If, {condition});
  branch.label = loop.label;
  branch.regions = std::move(loop.regions);
  Builder(b.function(), branch.regions.emplace_back()).exit(branch.label);
}

void run_in_order(Function& function, Region& region) {
  replace_nodes(
      function, region, [](const Node& node) { return node.op == Op::ForAll; },
      [&](Builder& b, Node& loop) {
        run_in_order(function, loop.regions[0]);
        count(b, i64(b, 0), loop.operands[0], i64(b, 1), [&](Value position) {
          place_iteration(b, std::move(loop), position, function.boolean(true));
        });
      });
}

Region::iterator lift(Function& function, Region& region, const Node* target) {
  for (auto node = region.begin(); node != region.end(); ++node) {
    if (&*node == target) return node;
    for (Region& inner : node->regions) {
      const auto found = lift(function, inner, target);
      if (found != inner.end()) return lift_once(function, region, node, inner, found);
    }
  }
  return region.end();
}

Value is_first_thread(Builder& b) {
  const Value thread = b.geometry(Geometry::ThreadIndex, 0);
  return b.equal(thread, b.like(thread, 0));
}

Value allocate(Builder& b, Type type, std::int64_t length, bool is_shared) {
  Node& node = b.insert(Op::Allocate, {i64(b, length)}, Type::Pointer);
  node.attribute = ScratchId{static_cast<int>(b.function().scratch.size())};
  b.function().scratch.push_back({type, is_shared, 0});
  return node.result();
}

void store_word(Builder& b, Value pointer, Value word, Value value) {
  const Type type = b.function().type(value);
  b.store(pointer, offset_of_word(b, type, word),
          type == Type::Bool ? b.convert(value, Type::Int32) : value);
}

Value load_word(Builder& b, Type type, Value pointer, Value word) {
  const Value stored = b.load(type_in_word(type), pointer, offset_of_word(b, type, word));
  return type == Type::Bool ? b.equal(stored, b.like(stored, 1)) : stored;
}

Variable::Variable(Builder& b, Value initial)
    : type_(b.function().type(initial)), pointer_(allocate(b, type_, 1)) {
  set(b, initial);
}

Value Variable::get(Builder& b) const { return b.load(type_, pointer_, i64(b, 0)); }

void Variable::set(Builder& b, Value value) const { b.store(pointer_, i64(b, 0), value); }

}  // namespace gk::passes::worklist
