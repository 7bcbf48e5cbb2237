// An optimistic analysis: everything starts as uniform, and is widened until a fixed point.
#include "analysis/uniformity.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "analysis/affine.h"
#include "analysis/def_use.h"

namespace gk::passes {
namespace {

using namespace ir;
using Kind = Uniformity::Kind;

constexpr Uniformity kVarying{Kind::Varying, 0};

Uniformity stepping(bool exactly, std::int64_t stride) {
  constexpr std::int64_t kMaxStride = 1 << 20;
  if (stride == 0 && exactly) return {};
  if (std::abs(stride) > kMaxStride) return kVarying;
  return {exactly ? Kind::Linear : Kind::LikelyLinear, stride};
}

// The join, for a value that is one or the other, perhaps lane by lane. A stepping value mixed with
// a uniform one is mostly a subscript that is clamped or wrapped at an edge.
Uniformity mix(Uniformity a, Uniformity b, bool by_lane) {
  if (a == b && !by_lane) return a;
  if (a == kVarying || b == kVarying) return kVarying;
  if (!a.uniform() && !b.uniform() && a.stride != b.stride) return kVarying;
  const std::int64_t stride = a.uniform() ? b.stride : a.stride;
  return stride == 0 ? kVarying : stepping(false, stride);
}

class UniformityAnalysis {
 public:
  UniformityAnalysis(const Function& function, Among among)
      : f_(function),
        across_block_(among == Among::Block),
        found_{std::vector<Uniformity>(function.value_count()),
               std::vector<bool>(function.label_count())},
        merged_(function.value_count()) {}

  UniformityInfo run() {
    while (std::exchange(changed_, false)) mark_construct(f_.body);
    return std::move(found_);
  }

 private:
  struct Scope {
    const Node* node;
    std::vector<int> definition_counts;  // For each result, how many exits define it.
  };

  // What the next lane adds to a value, if that is a known integer; and the value, if it is a small
  // integral constant.
  struct Step {
    std::optional<std::int64_t> stride;
    std::optional<std::int64_t> constant;
  };

  Uniformity uniformity(Value value) const { return found_[value]; }

  Step step_of(Value value) const {
    const double number =
        is_real(f_.type(value)) ? f_[value].real : static_cast<double>(f_[value].integer);
    if (!f_.is_constant(value) || !(std::abs(number) < 0x1p20) || number != std::floor(number))
      return {uniformity(value).stride, {}};
    return {0, static_cast<std::int64_t>(number)};
  }

  // No operand is varying.
  Uniformity of_affine(const Node& node, bool exactly) const {
    const auto combine = [&](Op op, Step a, Step b) -> Step {
      const std::int64_t x = a.stride.value_or(0);
      const std::int64_t y = b.stride.value_or(0);
      if (op != Op::Mul) return {op == Op::Add ? x + y : x - y, {}};
      if (x == 0 && y == 0) return {0, {}};
      if (!a.constant && !b.constant) return {};
      return {x * b.constant.value_or(0) + y * a.constant.value_or(0), {}};
    };
    const Step step =
        evaluate_affine(node, Step{0, 0}, [&](Value value) { return step_of(value); }, combine);
    return step.stride ? stepping(exactly, *step.stride) : kVarying;
  }

  Uniformity of_result(const Node& node) const {
    const Values& in = node.operands;
    if (node.op == Op::Geometry) {
      const bool is_lane = node.get<GeometryQuery>().which == Geometry::ThreadIndex;
      if (!is_lane) return {};
      return node.get<GeometryQuery>().axis == 0 ? stepping(true, 1)
             : across_block_                     ? kVarying
                                                 : Uniformity{};
    }
    if (node.op == Op::Allocate || node.op == Op::Barrier) return {};
    if (node.op == Op::Shuffle && !across_block_ && uniformity(in[1]).uniform()) return {};
    if (node.op == Op::ReduceMinLanes && !across_block_) return {};
    if (node.op == Op::Ballot) return across_block_ ? kVarying : Uniformity{};
    if (node.op == Op::Lane || node.op == Op::LocalOffset) {
      return !across_block_ && (in.empty() || uniformity(in[0]).uniform()) ? stepping(true, 1)
                                                                           : kVarying;
    }
    if (info(node.op).effect == Effect::SideEffect) return kVarying;
    const auto all_are = [&](auto test) {
      return std::all_of(in.begin(), in.end(),
                         [&](Value value) { return test(uniformity(value)); });
    };
    if (all_are([](Uniformity s) { return s.uniform(); })) return {};
    if (is_direction(f_, node)) return stepping(false, 0);
    if (node.op == Op::Select)
      return mix(uniformity(in[1]), uniformity(in[2]), !uniformity(in[0]).uniform());
    if (!all_are([](Uniformity s) { return s.kind != Kind::Varying; })) return kVarying;
    const bool exactly = is_integer(f_.type(node.result())) &&
                         all_are([](Uniformity s) { return s.kind != Kind::LikelyLinear; });
    if (is_affine(node.op)) return of_affine(node, exactly);
    const Uniformity a = uniformity(in.front());
    const Uniformity b = uniformity(in.back());
    switch (node.op) {
      case Op::Min:
      case Op::Max:
        return mix(a, b, true);
      case Op::FloorMod:
        return b.uniform() && a.stride != 0 ? stepping(false, a.stride) : kVarying;
      default:
        return kVarying;
    }
  }

  // Lets `value` flow into a loop's parameter or a construct's result.
  void merge(Value receiver, Value value, bool by_lane) {
    if (f_.is_undefined(value)) return;
    std::optional<Uniformity>& merged = merged_[receiver.id];
    const Uniformity wider = mix(merged.value_or(uniformity(value)), uniformity(value), by_lane);
    changed_ = changed_ || !(wider == uniformity(receiver));
    found_.values[receiver.id] = *(merged = wider);
  }

  void make_divergent(const Node& construct) {
    changed_ = changed_ || !found_.is_divergent(construct);
    found_.divergent[construct.label] = true;
  }

  void mark_exit(const Node& exit) {
    bool diverges = false;
    bool repeats = false;
    auto scope = scopes_.rbegin();
    for (;; ++scope) {
      diverges = diverges || found_.is_divergent(*scope->node);
      repeats = repeats || scope->node->op == Op::Loop;
      if (scope->node->label == exit.label) break;
    }
    if (diverges) make_divergent(*scope->node);
    for (std::size_t k = 0; k < exit.operands.size(); ++k) {
      if (f_.is_undefined(exit.operands[k])) continue;
      // A result that is given just once keeps its uniformity, whichever lanes gave it.
      const bool given_again = ++scope->definition_counts[k] > 1 || repeats;
      merge(scope->node->results[k], exit.operands[k], diverges && given_again);
    }
  }

  void carry(const Node& loop, const Values& values) {
    for (std::size_t k = 0; k < values.size(); ++k) merge(loop.parameters[k], values[k], false);
  }

  void mark_construct(const Node& construct) {
    if (construct.op == Op::If && !uniformity(construct.operands[0]).uniform())
      make_divergent(construct);
    if (construct.op == Op::Loop) carry(construct, construct.operands);
    scopes_.push_back({&construct, std::vector<int>(construct.results.size())});
    for (const Region& region : construct.regions) {
      for (const Node& node : region) {
        if (is_construct(node.op)) {
          mark_construct(node);
        } else if (node.op == Op::Exit) {
          mark_exit(node);
        } else if (node.op == Op::Next) {
          carry(construct, node.operands);
        } else if (!node.results.empty()) {
          found_.values[node.result().id] = of_result(node);
        }
      }
    }
    scopes_.pop_back();
  }

  const Function& f_;
  const bool across_block_;
  UniformityInfo found_;
  std::vector<std::optional<Uniformity>> merged_;
  std::vector<Scope> scopes_;
  bool changed_ = true;
};

}  // namespace

UniformityInfo find_uniformity(const Function& function, Among among) {
  return UniformityAnalysis(function, among).run();
}

}  // namespace gk::passes
