#include "passes/array/thread_memory.h"

#include "passes/array/loops.h"

namespace gk::array_passes {
namespace {

// Leaves `new` as the only way to make an array.
void expand_copies(Function& f, Node& construct) {
  Substitution same;
  for_each_node(construct, [&](Region& region, Region::iterator node) {
    if (node->op == Op::ParallelFor) expand_filters(f, region, node, same);
    if (node->op == Op::Free) return void(region.erase(node));
    if (node->op != Op::MoveOrCopy && node->op != Op::Grow && node->op != Op::Elements) return;
    const Values in = std::move(node->operands);
    Builder b(f, region, std::next(node));
    const auto count = static_cast<std::int64_t>(in.size());
    node->operands = {node->op == Op::Elements ? i64(b, count) : in.back()};
    const bool is_list = node->op == Op::Elements;
    node->become(Op::New);
    if (is_list) {
      for (std::int64_t k = 0; k < count; ++k) b.store(node->result(), i64(b, k), in[k]);
      return;
    }
    ParallelForBuilder copy(b, in[1], i64(b, 1), 0);
    b.store(node->result(), copy.row(), b.load(node->element, in[0], copy.row()));
    copy.finish();
  });
  same.apply(construct);
}

struct Allocations {
  std::set<Value> per_lane;  // Pointers.
  std::map<Value, Values> rivals;
};

void find_allocations(const Function& f, const passes::DefUse& def_use, const Node& construct,
                      int depth_left, std::vector<std::pair<Value, std::set<Value>>> carried,
                      Allocations& found) {
  for (const Value parameter : construct.parameters) {
    if (f.type(parameter) == Type::Pointer)
      carried.emplace_back(parameter, makers_of(f, def_use, parameter));
  }
  for (const Region& region : construct.regions) {
    for (const Node& node : region) {
      if (is_construct(node.op))
        find_allocations(f, def_use, node, depth_left - (node.op == Op::ParallelFor ? 1 : 0),
                         carried, found);
      if (!makes_array(node)) continue;
      if (depth_left < 0) found.per_lane.insert(node.result());
      for (const auto& [parameter, makers] : carried) {
        if (makers.count(node.result()) != 0) found.rivals[node.result()].push_back(parameter);
      }
    }
  }
}

}  // namespace

std::set<Value> makers_of(const Function& f, const passes::DefUse& def_use, Value pointer) {
  std::set<Value> seen;
  std::set<Value> makers;
  for (Values pending = {pointer}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (f.type(value) != Type::Pointer || !seen.insert(value).second) continue;
    if (const Node* node = def_use.definition(value); node != nullptr && makes_array(*node)) {
      makers.insert(value);
    } else {
      for (const Value source : def_use.sources(value)) pending.push_back(source);
    }
  }
  return makers;
}

std::map<Value, Values> find_rivals(const Function& f, const passes::DefUse& def_use,
                                    const Node& construct) {
  Allocations found;
  find_allocations(f, def_use, construct, 0, {}, found);
  return std::move(found.rivals);
}

Value unused_buffer(Builder& b, const Values& buffers, const Values& rivals) {
  Value chosen = buffers[0];
  for (std::size_t k = 1; k < buffers.size(); ++k) {
    Value is_taken = b.function().boolean(false);
    for (const Value rival : rivals) is_taken = b.or_(is_taken, b.equal(rival, chosen));
    chosen = b.select(is_taken, buffers[k], chosen);
  }
  return chosen;
}

void ThreadMemory::assign(Function& f, Node& construct, int shared_depth) {
  expand_copies(f, construct);
  Allocations found;
  {
    const passes::DefUse def_use(f);
    find_allocations(f, def_use, construct, shared_depth, {}, found);
    const std::set<Value> made = found.per_lane;
    walk(construct, [&](const Node& node) {
      for (const Values* values : {&node.results, &node.parameters}) {
        for (const Value value : *values) {
          const std::set<Value> makers = makers_of(f, def_use, value);
          if (!makers.empty() && made.count(*makers.begin()) != 0) found.per_lane.insert(value);
        }
      }
    });
  }

  Substitution same;
  for_each_node(construct, [&](Region& region, Region::iterator node) {
    Builder b(f, region, node);
    const bool is_access = node->op == Op::Load || node->op == Op::Store || node->op == Op::Advance;
    if (is_access && found.per_lane.count(node->operands[0]) != 0) {
      Value& offset = node->operands[1] = interleave(b, node->operands[1]);
      if (node->op == Op::Advance) offset = b.sub(offset, interleave(b, i64(b, 0)));
    }
    if (node->op != Op::New) return;
    const Values& rivals = found.rivals[node->result()];
    const Values buffers = make_buffers(b, *node, found.per_lane.count(node->result()) != 0,
                                        static_cast<int>(rivals.size()) + 1);
    same.set(node->result(), unused_buffer(b, buffers, rivals));
    region.erase(node);
  });
  same.apply(construct);
}

}  // namespace gk::array_passes
