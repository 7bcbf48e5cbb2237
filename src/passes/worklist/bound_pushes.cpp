// Size inference for the lists, for lower_invocations.
//
//   for_all %v < %n { for (%e in edges(%v)) push }    =>    at most the sum of degree(%v) pushes
//
// A push happens at most once for each iteration of the loops around it. Their trip counts are
// computed ahead of the kernel, by copies of the code that gives them.
#include <algorithm>
#include <limits>

#include "passes/worklist/context.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

// For each iteration of the outer loop, on top of Control::generous.
constexpr int kAssumedPushes = 32;

using Definitions = std::map<Value, const Node*>;
using Copies = std::map<Value, Value>;  // Null for a value that cannot be known.
using Loops = std::vector<const Node*>;

// Copies the arithmetic and the read-only loads behind a value of the kernel's, without their
// checks.
class Forecast {
 public:
  Forecast(Builder& b, const Definitions& definitions, Copies known = {})
      : b_(b), f_(b.function()), definitions_(definitions), copies_(std::move(known)) {}

  // As a double; null if it cannot be known.
  Value max_iterations(const Node& loop) {
    const Region& body = loop.regions[0];
    const auto waits = [](const Node& node) { return is(node, WorklistOp::Wait); };
    if (std::any_of(body.begin(), body.end(), waits)) return f_.real(Type::Double, 1);
    const Value trip_count = loop.op == Op::ForAll ? loop.operands[0] : find_bound(loop);
    const Value most = trip_count ? at_most(trip_count) : Value{};
    return most ? b_.convert(b_.apply(Op::Max, {most, i64(b_, 0)}), Type::Double) : most;
  }

  Value product(const Loops& loops, const Node* left_out = nullptr) {
    Value all = f_.real(Type::Double, 1);
    for (const Node* loop : loops) {
      const Value trip_count = loop == left_out ? f_.real(Type::Double, 1) : max_iterations(*loop);
      if (!trip_count) return {};
      all = b_.mul(all, trip_count);
    }
    return all;
  }

  Value copy(Value value) {
    if (const auto known = copies_.find(value); known != copies_.end()) return known->second;
    const auto found = definitions_.find(value);
    if (found == definitions_.end()) return value;
    return copies_[value] = copy_node(*found->second);
  }

 private:
  Value at_most(Value value) {
    if (const Value exact = copy(value)) return exact;
    const Node& node = *definitions_.at(value);
    if (node.op != Op::Min) return {};
    const Value first = at_most(node.operands[0]);
    return first ? first : at_most(node.operands[1]);
  }

  Value length_if_read_only(Value pointer) {
    const auto found = definitions_.find(pointer);
    if (found != definitions_.end() && is(*found->second, WorklistOp::Items))
      return insert(b_, WorklistOp::Length, {}, Type::Int64).result();
    for (const Parameter& parameter : f_.parameters) {
      if (parameter.value == pointer && !parameter.is_written) return parameter.length;
    }
    return {};
  }

  Value copy_node(const Node& node) {
    const bool asks = is(node, WorklistOp::Items) || is(node, WorklistOp::Length);
    if (!asks && node.op != Op::Load && (!is_pure(node.op) || node.op == Op::Geometry)) return {};
    Node duplicate = clone(f_, node);
    for (Value& operand : duplicate.operands) {
      operand = copy(operand);
      if (!operand) return {};
    }
    const auto place = [&] { return (b_.insert(duplicate.op, {}) = duplicate).result(); };
    if (node.op != Op::Load) return place();
    const Value length = length_if_read_only(node.operands[0]);
    if (!length) return {};
    const Value is_within =
        b_.apply(Op::Within, {b_.add(duplicate.operands[1], i64(b_, 1)), length});
    return choose(b_, is_within, place, b_.like(node.result(), 0));
  }

  Builder& b_;
  Function& f_;
  const Definitions& definitions_;
  Copies copies_;
};

class Estimator {
 public:
  Estimator(Context& cx, Builder& b, const Node& invocation) : cx_(cx), f_(cx.f), b_(b) {
    walk(invocation, [&](const Node& node) {
      for (const Values* values : {&node.results, &node.parameters}) {
        for (const Value value : *values) definitions_[value] = &node;
      }
    });
    bounds_.rough = bounds_.rest = {real(0), real(0)};
    visit(invocation.regions[0], {});
    for (const auto& [label, pushes] : measured_) measure(pushes);
  }

  PushBounds take() { return std::move(bounds_); }

 private:
  struct Push {
    int list;
    Loops loops;
    const Node* outer;
  };

  Value real(double number) const { return f_.real(Type::Double, number); }

  void visit(const Region& region, const Loops& loops) {
    for (const Node& node : region) {
      if (is(node, WorklistOp::Push) || is(node, WorklistOp::Retry)) {
        const auto outer = std::find_if(loops.begin(), loops.end(),
                                        [](const Node* loop) { return loop->op == Op::ForAll; });
        add({is(node, WorklistOp::Push) ? 0 : 1, loops, outer != loops.end() ? *outer : nullptr});
      }
      Loops deeper = loops;
      if (node.op == Op::Loop || node.op == Op::ForAll) deeper.push_back(&node);
      for (const Region& inner : node.regions) visit(inner, deeper);
    }
  }

  // Whether a look at each iteration of the outer loop would tell more than is known without.
  bool gains_from_measure(const Push& push) const {
    Region unused;
    Builder b(f_, unused);
    Forecast blind(b, definitions_);
    if (push.outer == nullptr || !blind.copy(push.outer->operands[0])) return false;
    const auto is_plain = [&](const Node* loop) {
      Region ignored;
      Builder there(f_, ignored);
      const Value trip_count =
          Forecast(there, definitions_, at(push, i64(b, 0))).max_iterations(*loop);
      return !trip_count || !std::any_of(ignored.begin(), ignored.end(), is_load);
    };
    return Forecast(b, definitions_, at(push, i64(b, 0))).product(push.loops) &&
           (!blind.product(push.loops) ||
            !std::all_of(push.loops.begin(), push.loops.end(), is_plain));
  }

  static bool is_load(const Node& node) { return contains(node, Op::Load); }

  static Copies at(const Push& push, Value position) {
    return {{push.outer->parameters[0], position}};
  }

  void add(const Push& push) {
    Forecast forecast(b_, definitions_);
    Value most = forecast.product(push.loops);
    const auto add_to = [&](std::array<Value, 2>& sums, Value more) {
      sums[push.list] = b_.add(sums[push.list], more);
    };
    if (gains_from_measure(push)) {
      bounds_.is_measured[push.list] = true;
      measured_[push.outer->label].push_back(push);
      return add_to(bounds_.rough, most ? most : real(std::numeric_limits<double>::infinity()));
    }
    if (!most) {
      const Value items = push.outer != nullptr ? forecast.max_iterations(*push.outer) : Value{};
      most = b_.add(b_.convert(cx_.read(b_, GK_WORD(Control, generous)), Type::Double),
                    b_.mul(items ? items : real(0), real(kAssumedPushes)));
    } else if (push.outer == nullptr) {
      for (const Geometry size : {Geometry::GridSize, Geometry::BlockSize})
        most = b_.mul(most, b_.convert(b_.geometry(size, 0), Type::Double));
    }
    add_to(bounds_.rough, most);
    add_to(bounds_.rest, most);
  }

  // These are in one outer loop. One sum serves both lists, as they seldom differ much.
  void measure(const std::vector<Push>& pushes) {
    Builder b(f_, bounds_.measure);
    const Node* outer = pushes[0].outer;
    Node& loop = b.construct(Op::ForAll, {Forecast(b, definitions_).copy(outer->operands[0])});
    loop.parameters = {f_.add_value(Type::Int64)};
    b.move_to_end(loop.regions[0]);
    Forecast forecast(b, definitions_, at(pushes[0], loop.parameters[0]));
    Values sums = {real(0), real(0)};
    for (const Push& push : pushes)
      sums[push.list] = b.add(sums[push.list], forecast.product(push.loops, outer));
    insert(b, WorklistOp::Give, {b.apply(Op::Max, sums)});
    b.exit(loop.label);
  }

  Context& cx_;
  Function& f_;
  Builder& b_;
  Definitions definitions_;
  std::map<int, std::vector<Push>> measured_;  // By the outer loop's label.
  PushBounds bounds_;
};

}  // namespace

PushBounds bound_pushes(Context& cx, Builder& b, const Node& invocation) {
  return Estimator(cx, b, invocation).take();
}

}  // namespace gk::passes::worklist
