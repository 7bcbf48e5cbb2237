// Symbolic (affine) simplification. It gives equal lengths one name, cancels terms, and decides the
// tests of a subscript that its loop settles.
//
//   check (eq %m, %n)                      check (eq %m, %n)
//   parallel_for %i < %n {           =>    parallel_for %i < %m {
//     check (within %i + 1, %m)              check (le 1, %i + 1)
//     index %x, (%i + 1) - 1 }               index %x, %i }
#include <algorithm>

#include "analysis/affine.h"
#include "analysis/def_use.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

using passes::AffineForm;

// Whether this operand is the result of a `move_or_copy`, and takes its memory.
bool consumes(const Node& node, std::size_t operand) {
  if (node.op == Op::Update || node.op == Op::Grow) return operand == 0;
  if (node.op == Op::Scatter) return operand == 1;
  return node.op == Op::Exit || node.op == Op::Next || node.op == Op::Loop || node.op == Op::Return;
}

class Relater {
 public:
  explicit Relater(Function& function) : f_(function), forms_(function) {}

  bool run() {
    visit(f_.body);
    return has_changed_;
  }

 private:
  void visit(Node& construct) {
    const std::size_t outer_gaps = gaps_.size();
    const bool repeats = construct.op == Op::ParallelFor || construct.op == Op::Loop;
    depth_ += repeats ? 1 : 0;
    for (const Value parameter : construct.parameters) depths_[parameter.id] = depth_;
    for (Region& region : construct.regions) {
      const std::size_t outer_names = renamed_.size();
      for (std::size_t k = 0; construct.op == Op::ParallelFor && k < 2; ++k)
        gaps_.push_back(forms_[construct.operands[k]].minus(forms_[construct.parameters[k]]));
      for (auto node = region.begin(); node != region.end(); ++node) visit(region, node);
      if (construct.op == Op::ParallelFor) share_totals(construct);
      for (; renamed_.size() > outer_names; renamed_.pop_back()) names_[renamed_.back()] = {};
      gaps_.resize(outer_gaps);
    }
    depth_ -= repeats ? 1 : 0;
  }

  const Node* definition(Value value, Op op) const {
    const Node* const* found = definitions_.find(value.id);
    return found != nullptr && (*found)->op == op ? *found : nullptr;
  }

  Value current(Value value) const {
    for (const Value* found = names_.find(value.id); found != nullptr && *found;
         found = names_.find(value.id))
      value = *found;
    return value;
  }

  // Until the end of the region.
  void rename(Value old, Value fresh) {
    if (old == fresh || names_[old.id]) return;
    names_[old.id] = fresh;
    renamed_.push_back(old.id);
  }

  void visit(Region& region, Region::iterator node) {
    for (std::size_t k = 0; k < node->operands.size(); ++k) {
      Value operand = current(node->operands[k]);
      const Node* copy =
          f_.type(operand) == Type::Pointer ? definition(operand, Op::MoveOrCopy) : nullptr;
      if (copy != nullptr && !consumes(*node, k)) operand = copy->operands[0];
      has_changed_ = std::exchange(node->operands[k], operand) != operand || has_changed_;
    }
    if (is_construct(node->op)) visit(*node);
    for (const Value result : node->results) {
      definitions_[result.id] = &*node;
      depths_[result.id] = depth_;
    }
    if (node->op == Op::Check) equate(node->operands[0]);
    if (node->op == Op::If && !passes::ends_in_exit(node->regions[1], *node)) note_test(*node);
    if (node->op == Op::ParallelFor) share_results(*node);
    if (node->op == Op::ParallelFor) fold_sums_of_zeros(*node);
    if (!is_pure(node->op)) return;

    const auto earlier = node == region.begin() ? region.end() : std::prev(node);
    Builder b(f_, region, node);
    const Value simpler = simplified(b, *node);
    if (!simpler) return;
    for (auto made = earlier == region.end() ? region.begin() : std::next(earlier); made != node;
         ++made) {
      has_changed_ = true;
      forms_.learn(*made);
      depths_[made->result().id] = depth_;
    }
    rename(node->result(), simpler);
  }

  Value simplified(Builder& b, const Node& node) {
    const Values& in = node.operands;
    if (forms_.learn(node) && f_.type(node.result()) == Type::Int64)
      return compute(b, forms_[node.result()]);
    if (node.op == Op::Index) {
      const Node* list = definition(in[0], Op::Elements);
      const bool is_known = list != nullptr && f_.is_constant(in[1]) &&
                            static_cast<std::size_t>(f_[in[1]].integer) < list->operands.size();
      return is_known ? list->operands[f_[in[1]].integer] : Value{};
    }
    if (node.op == Op::Offset) {
      const Node* row = definition(in[0], Op::FloorMod);
      const Node* column = definition(in[1], Op::FloorDiv);
      const bool rejoins = row != nullptr && column != nullptr &&
                           row->operands == column->operands && row->operands[1] == in[2];
      return rejoins ? row->operands[0] : Value{};
    }
    if (node.op == Op::FloorMod || node.op == Op::FloorDiv) {
      const Node* offset = definition(in[0], Op::Offset);
      const bool splits = offset != nullptr && current(offset->operands[2]) == in[1];
      return splits ? offset->operands[node.op == Op::FloorMod ? 0 : 1] : Value{};
    }
    if (info(node.op).signature != Signature::Compare || !is_integer(f_.type(in[0]))) return {};
    const AffineForm gap = forms_[in[1]].minus(forms_[in[0]]);
    const AffineForm excess = AffineForm{}.minus(gap);
    if (node.op == Op::Within)
      return is_at_least(gap, 0) ? b.less_equal(b.like(in[0], 1), in[0]) : Value{};
    if (node.op == Op::Equal) return gap.terms.empty() ? f_.boolean(gap.constant == 0) : Value{};
    if (node.op != Op::Less && node.op != Op::LessEqual) return {};
    const int least = node.op == Op::Less ? 1 : 0;
    if (is_at_least(gap, least)) return f_.boolean(true);
    return is_at_least(excess, 1 - least) ? f_.boolean(false) : Value{};
  }

  bool is_at_least(const AffineForm& form, std::int64_t least) const {
    if (form.terms.empty()) return form.constant >= least;
    return std::any_of(gaps_.begin(), gaps_.end(), [&](const AffineForm& gap) {
      return gap.terms == form.terms && form.constant - gap.constant + 1 >= least;
    });
  }

  // The test at the head of a loop.
  void note_test(const Node& branch) {
    const Node* test = definition(branch.operands[0], Op::Less);
    if (test != nullptr && is_integer(f_.type(test->operands[0])) && branch.regions[1].size() == 1)
      gaps_.push_back(forms_[test->operands[1]].minus(forms_[test->operands[0]]));
  }

  void equate(Value holds) {
    const Node* test = definition(holds, Op::Equal);
    if (test == nullptr || f_.type(test->operands[0]) != Type::Int64) return;
    const auto rank = [&](Value value) {
      return std::tuple(!f_.is_constant(value), depths_[value.id], value.id);
    };
    Value kept = current(test->operands[0]);
    Value dropped = current(test->operands[1]);
    if (rank(dropped) < rank(kept)) std::swap(kept, dropped);
    if (f_[dropped].kind == ValueInfo::Kind::Computed && !f_.is_undefined(kept))
      rename(dropped, kept);
  }

  // Loops that were merged may compute the same total.
  void share_totals(Node& loop) {
    std::map<std::tuple<Op, Attribute, Values>, Value> totals;
    Substitution same;
    for (Node& node : loop.regions[0]) {
      has_changed_ = same.apply(node) || has_changed_;
      if (node.op != Op::Reduce && node.op != Op::Count && node.op != Op::Scan) continue;
      const auto [entry, is_new] =
          totals.try_emplace({node.op, node.attribute, node.operands}, node.result());
      if (!is_new) same.set(node.result(), entry->second);
    }
  }

  // Differences between lengths that prove to be the same add up to nothing.
  void fold_sums_of_zeros(const Node& loop) {
    const Values& given = loop.regions[0].back().operands;
    for (const Node& node : loop.regions[0]) {
      if (node.op != Op::Reduce || node.get<Monoid>() != Monoid::Add) continue;
      const Value term = node.operands[1];
      if (!is_integer(f_.type(term)) || !f_.equals(term, 0)) continue;
      const auto total = std::find(given.begin(), given.end(), node.result());
      if (total != given.end()) rename(loop.results[total - given.begin()], term);
    }
  }

  void share_results(const Node& loop) {
    const Values& given = loop.regions[0].back().operands;
    for (std::size_t k = 0; k < given.size(); ++k)
      rename(loop.results[k],
             loop.results[std::find(given.begin(), given.end(), given[k]) - given.begin()]);
  }

  Function& f_;
  passes::AffineForms forms_;
  IdMap<const Node*> definitions_;
  IdMap<int> depths_;  // By value: the number of loops around its definition.
  IdMap<Value> names_;
  bool has_changed_ = false;
  std::vector<int> renamed_;
  std::vector<AffineForm> gaps_;  // Each is at least 1 here.
  int depth_ = 0;
};

}  // namespace

bool relate_offsets(Function& function) { return Relater(function).run(); }

}  // namespace gk::array_passes
