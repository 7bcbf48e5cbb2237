// Starts from the hope that everything is uniform, and goes round until nothing more gives way.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "analysis/def_use.h"
#include "passes/scalar/passes.h"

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

// The shape of a value that is one or the other, perhaps lane by lane. A stepping value mixed with
// a uniform one is mostly a subscript that is clamped or wrapped at an edge.
Uniformity mix(Uniformity a, Uniformity b, bool by_lane) {
  if (a == b && !by_lane) return a;
  if (a == kVarying || b == kVarying) return kVarying;
  if (!a.uniform() && !b.uniform() && a.stride != b.stride) return kVarying;
  const std::int64_t stride = a.uniform() ? b.stride : a.stride;
  return stride == 0 ? kVarying : stepping(false, stride);
}

class Marker {
 public:
  // `across_block` compares all the threads of a block, not only neighbours along x.
  Marker(Function& function, bool across_block)
      : f_(function), across_block_(across_block), merged_(function.value_count()) {}

  void run() {
    while (std::exchange(changed_, false)) mark_construct(f_.body);
  }

 private:
  struct Scope {
    Node* node;
    std::vector<int> givers;  // For each result, how many exits define it.
  };

  Uniformity uniformity(Value value) const { return f_[value].uniformity; }

  Uniformity product(Value a, Value b, bool exactly) const {
    if (uniformity(a).stride == 0 && uniformity(b).stride == 0) return stepping(false, 0);
    if (f_.is_constant(a)) std::swap(a, b);
    if (!f_.is_constant(b)) return kVarying;
    const double factor = is_real(f_.type(b)) ? f_[b].real : static_cast<double>(f_[b].integer);
    if (!(std::abs(factor) < 0x1p20) || factor != std::floor(factor)) return kVarying;
    return stepping(exactly, uniformity(a).stride * static_cast<std::int64_t>(factor));
  }

  Uniformity result_shape(const Node& node) const {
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
    const Uniformity a = uniformity(in.front());
    const Uniformity b = uniformity(in.back());
    switch (node.op) {
      case Op::Add:
        return stepping(exactly, a.stride + b.stride);
      case Op::Sub:
        return stepping(exactly, a.stride - b.stride);
      case Op::Neg:
        return stepping(exactly, -a.stride);
      case Op::Mul:
        return product(in[0], in[1], exactly);
      case Op::Convert:
        return stepping(exactly, a.stride);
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
    f_[receiver].uniformity = *(merged = wider);
  }

  void make_divergent(Node& construct) {
    changed_ = changed_ || !construct.divergent;
    construct.divergent = true;
  }

  void mark_exit(const Node& exit) {
    bool apart = false;
    bool repeats = false;
    auto scope = scopes_.rbegin();
    for (;; ++scope) {
      apart = apart || scope->node->divergent;
      repeats = repeats || scope->node->op == Op::Loop;
      if (scope->node->label == exit.label) break;
    }
    if (apart) make_divergent(*scope->node);
    for (std::size_t k = 0; k < exit.operands.size(); ++k) {
      if (f_.is_undefined(exit.operands[k])) continue;
      // A result that is given just once keeps its shape, whichever lanes gave it.
      const bool given_again = ++scope->givers[k] > 1 || repeats;
      merge(scope->node->results[k], exit.operands[k], apart && given_again);
    }
  }

  void carry(const Node& loop, const Values& values) {
    for (std::size_t k = 0; k < values.size(); ++k) merge(loop.parameters[k], values[k], false);
  }

  void mark_construct(Node& construct) {
    if (construct.op == Op::If && !uniformity(construct.operands[0]).uniform())
      make_divergent(construct);
    if (construct.op == Op::Loop) carry(construct, construct.operands);
    scopes_.push_back({&construct, std::vector<int>(construct.results.size())});
    for (Region& region : construct.regions) {
      for (Node& node : region) {
        if (is_construct(node.op)) {
          mark_construct(node);
        } else if (node.op == Op::Exit) {
          mark_exit(node);
        } else if (node.op == Op::Next) {
          carry(construct, node.operands);
        } else if (!node.results.empty()) {
          f_[node.result()].uniformity = result_shape(node);
        }
      }
    }
    scopes_.pop_back();
  }

  Function& f_;
  const bool across_block_;
  std::vector<std::optional<Uniformity>> merged_;
  std::vector<Scope> scopes_;
  bool changed_ = true;
};

std::vector<bool> find_divergence(Function& function, bool across_block) {
  Marker(function, across_block).run();
  std::vector<bool> divergent(function.label_count());
  walk(function.body, [&](const Node& node) {
    if (is_construct(node.op)) divergent[node.label] = node.divergent;
  });
  return divergent;
}

}  // namespace

void analyse_uniformity(Function& function) { Marker(function, false).run(); }

std::vector<bool> find_divergence_in_group(Function function) {
  return find_divergence(function, false);
}

std::vector<bool> find_divergence_in_block(Function function) {
  return find_divergence(function, true);
}

}  // namespace gk::passes
