// Strength reduction of addresses, for a GPU. In an innermost counted loop, an address that is
// affine in the counter becomes a pointer that each iteration advances. Accesses a constant apart
// share one.
//
//   loop (%k = 0) {                        loop (%k = 0, %p = %x + %i) {
//     %a = load %x, %i + %k * %n     =>      %a = load %p, 0
//     %b = load %x, %i + %k * %n + 1         %b = load %p, 1
//     next %k + 1                            next %k + 1, %p + %n
//   }                                      }
//
// LLVM finds these pointers for itself only in simple cases.
#include <algorithm>

#include "analysis/affine.h"
#include "analysis/counted_loop.h"
#include "ir/structured.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// Each takes a register, or two on a GPU, throughout the loop.
constexpr std::size_t kMaxPointers = 8;

// Accesses to one array at offsets that differ by constants. The first has the stepping pointer.
struct AccessGroup {
  Value array;
  Type element;
  AffineForm first;
  std::vector<Node*> accesses;
};

std::vector<AccessGroup> group_accesses(const Function& f, const AffineForms& forms,
                                        const CountedLoop& counted, Node& loop) {
  std::vector<AccessGroup> groups;
  walk(loop, [&](Node& node) {
    if (node.op != Op::Load && node.op != Op::Store) return;
    const Values& in = node.operands;
    if (!counted.is_invariant(in[0]) || counted.is_invariant(in[1]) || !counted.is_linear(in[1]))
      return;
    const Type element = f.type(node.op == Op::Load ? node.result() : in[2]);
    const AffineForm form = forms[in[1]];
    auto group = std::find_if(groups.begin(), groups.end(), [&](const AccessGroup& known) {
      return known.array == in[0] && known.element == element && known.first.terms == form.terms;
    });
    if (group == groups.end()) group = groups.insert(group, {in[0], element, form, {}});
    group->accesses.push_back(&node);
  });
  return groups;
}

Value advance(Builder& b, Value pointer, Value bytes) {
  Function& f = b.function();
  const Value moved = b.insert(Op::Advance, {pointer, bytes}, Type::Pointer).result();
  f[moved].array = f[pointer].array;
  return moved;
}

void step_loop(Function& f, const DefUse& def_use, const AffineForms& forms, Region& region,
               Region::iterator loop) {
  CountedLoop counted(f, def_use, region, loop);
  if (counted.guard() == nullptr) return;
  const std::vector<AccessGroup> groups = group_accesses(f, forms, counted, *loop);
  if (groups.size() > kMaxPointers) return;
  Region& body = loop->regions[0];
  Builder before(f, region, loop);
  Builder last(f, body, std::prev(body.end()));
  for (const AccessGroup& group : groups) {
    const auto [first, step] = counted.first_and_step(group.accesses[0]->operands[1]);
    const Value size = i64(before, size_in_bytes(group.element));
    const Value pointer = f.add_value(Type::Pointer);
    f[pointer].array = f[group.array].array;
    loop->parameters.push_back(pointer);
    loop->operands.push_back(advance(before, group.array, before.mul(first, size)));
    const Value next = advance(last, pointer, before.mul(step, size));
    body.back().operands.push_back(next);
    for (Node* access : group.accesses) {
      access->operands[0] = pointer;
      access->operands[1] = i64(before, forms[access->operands[1]].constant - group.first.constant);
    }
  }
}

}  // namespace

void step_addresses(Function& function) {
  if (!uses(function, Op::Loop)) return;
  AffineForms forms(function);
  walk(function.body, [&](const Node& node) { forms.learn(node); });
  const DefUse def_use(function);
  for_each_innermost_loop(function.body, [&](Region& region, Region::iterator loop) {
    if (loop->role != Role::Remainder) step_loop(function, def_use, forms, region, loop);
  });
}

}  // namespace gk::passes
