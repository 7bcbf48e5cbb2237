// Constant propagation through the host code, from the arguments of one call. Each loop is followed
// for its first iteration only, and a branch on an unknown condition is taken both ways.
#include "passes/array/predict_launches.h"

#include <cstring>

#include "ir/fold.h"
#include "passes/array/host_calls.h"

namespace gk::array_passes {
namespace {

class LaunchPredictor {
 public:
  LaunchPredictor(const Plan& plan, std::optional<Mapping> forced)
      : plan_(plan),
        forced_(forced),
        f_(plan.host),
        known_(f_.value_count()),
        constructs_(f_.label_count()) {}

  std::vector<PredictedLaunch> run(const std::uint64_t* arguments) {
    for (const Parameter& parameter : f_.parameters) {
      const Type type = f_.type(parameter.value);
      const std::uint64_t* slot = arguments++;
      Value& known = known_[parameter.value.id];
      if (type == Type::Double) known = f_.real(type, read_as<double>(slot));
      if (type == Type::Int32) known = f_.integer(type, read_as<std::int32_t>(slot));
      if (type == Type::Int64) known = f_.integer(type, read_as<std::int64_t>(slot));
    }
    visit_construct(plan_.host.body);
    return std::move(launches_);
  }

 private:
  template <class Number>
  static Number read_as(const std::uint64_t* slot) {
    Number number{};
    std::memcpy(&number, slot, sizeof number);
    return number;
  }

  Value evaluated(Value value) const { return known_[value.id] ? known_[value.id] : value; }

  void assign(const Values& variables, const Values& values) {
    for (std::size_t k = 0; k < variables.size(); ++k) {
      const Value value = evaluated(values[k]);
      if (f_.is_constant(value) && !known_[variables[k].id]) known_[variables[k].id] = value;
    }
  }

  void visit_construct(const Node& node) {
    constructs_[node.label] = &node;
    assign(node.parameters, node.operands);
    if (node.op != Op::If) return visit_region(node.regions[0]);
    const Value condition = evaluated(node.operands[0]);
    const bool is_known = f_.is_constant(condition);
    if (is_known ? f_[condition].integer != 0 : node.role != Role::Rare)
      visit_region(node.regions[0]);
    if (!is_known || f_[condition].integer == 0) visit_region(node.regions[1]);
  }

  void visit_region(const Region& region) {
    for (const Node& node : region) {
      if (is_construct(node.op)) {
        visit_construct(node);
      } else if (node.op == Op::Exit) {
        const Node& left = *constructs_[node.label];
        if (left.op != Op::Loop) assign(left.results, node.operands);
      } else if (node.op == Op::Store && node.operands[0] == f_.parameters.back().value) {
        if (f_.type(node.operands[2]) == Type::Int64)
          slots_[f_[node.operands[1]].integer] = evaluated(node.operands[2]);
      } else if (is_host_call(f_, node, HostCall::Schedule)) {
        predict(node);
      } else if (is_pure(node.op)) {
        Node folded = node;
        for (Value& operand : folded.operands) operand = evaluated(operand);
        const Value result = fold(f_, folded, f_.type(node.result()));
        if (result && f_.is_constant(result)) known_[node.result().id] = result;
      }
    }
  }

  void predict(const Node& call) {
    constexpr std::uint64_t kUnknownExtent = 100;
    const auto task = static_cast<std::size_t>(f_[call.operands[1]].integer);
    std::vector<std::uint64_t> arguments(plan_.tasks[task].code.parameters.size(), kUnknownExtent);
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const Value passed = slots_[static_cast<std::int64_t>(kFirstArgumentSlot + k)];
      if (passed && f_.is_constant(passed)) arguments[k] = f_[passed].integer;
    }
    slots_.clear();
    const Schedule chosen = schedule(plan_.tasks[task], arguments.data(), false, forced_, 0);
    const bool is_launched = chosen.mapping != Mapping::Host;
    known_[call.result().id] = f_.integer(Type::Int64, is_launched ? chosen.chunks : -1);
    if (is_launched && chosen.chunks > 0) launches_.push_back({task, chosen});
  }

  const Plan& plan_;
  const std::optional<Mapping> forced_;
  Function f_;    // A copy of the host code, to which constants can be added.
  Values known_;  // The constant for each of the host code's values, if there is one.
  std::vector<const Node*> constructs_;  // By label.
  std::map<std::int64_t, Value> slots_;  // What was last stored in each.
  std::vector<PredictedLaunch> launches_;
};

}  // namespace

std::vector<PredictedLaunch> predict_launches(const Plan& plan, const std::uint64_t* arguments,
                                              std::optional<Mapping> forced) {
  return LaunchPredictor(plan, forced).run(arguments);
}

}  // namespace gk::array_passes
