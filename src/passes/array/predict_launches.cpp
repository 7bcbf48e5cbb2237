// Constant propagation through the host code, from the arguments of one call. Each loop is followed
// for its first iteration only, and a branch on an unknown condition is taken both ways.
#include "passes/array/predict_launches.h"

#include <algorithm>
#include <cstring>

#include "analysis/counted_loop.h"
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
        array_of_(f_.value_count()),
        constructs_(f_.label_count()) {}

  Prediction run(const std::uint64_t* arguments,
                 const std::function<double(std::uint64_t)>& length_of) {
    found_.arrays.emplace_back();
    for (const Parameter& parameter : f_.parameters) {
      const Type type = f_.type(parameter.value);
      const std::uint64_t* slot = arguments++;
      Value& known = known_[parameter.value.id];
      if (type == Type::Double) known = f_.real(type, read_as<double>(slot));
      if (type == Type::Int32) known = f_.integer(type, read_as<std::int32_t>(slot));
      if (type == Type::Int64) known = f_.integer(type, read_as<std::int64_t>(slot));
      if (type == Type::Pointer)
        add_array(parameter.value,
                  {length_of(*slot), f_[parameter.value].array.element.value_or(Type::Double)});
    }
    visit_construct(plan_.host.body);
    return std::move(found_);
  }

 private:
  // For an extent or a trip count that depends on the data.
  static constexpr std::int64_t kGuess = 100;

  template <class Number>
  static Number read_as(const std::uint64_t* slot) {
    Number number{};
    std::memcpy(&number, slot, sizeof number);
    return number;
  }

  Value evaluated(Value value) const { return known_[value.id] ? known_[value.id] : value; }

  std::int64_t integer_or_guess(Value value) const {
    return value && f_.is_constant(evaluated(value)) ? f_[evaluated(value)].integer : kGuess;
  }

  std::size_t add_array(Value pointer, PredictedArray array) {
    found_.arrays.push_back(array);
    return array_of_[pointer.id] = found_.arrays.size() - 1;
  }

  // `type` is the place of the element type among the operands, and the destination follows it.
  std::size_t add_array(const Node& call, Value length, std::size_t type) {
    return add_array(call.result(), {static_cast<double>(integer_or_guess(length)),
                                     static_cast<Type>(f_[call.operands[type]].integer),
                                     !f_.equals(call.operands[type + 1], 0)});
  }

  void assign(const Values& variables, const Values& values) {
    for (std::size_t k = 0; k < variables.size(); ++k) {
      const Value value = evaluated(values[k]);
      if (f_.is_constant(value) && !known_[variables[k].id]) known_[variables[k].id] = value;
      if (array_of_[variables[k].id] == 0) array_of_[variables[k].id] = array_of_[values[k].id];
    }
  }

  void visit_construct(const Node& node) {
    constructs_[node.label] = &node;
    assign(node.parameters, node.operands);
    if (node.op == Op::Loop) {
      const double outer = repeats_;
      repeats_ *= static_cast<double>(
          std::max<std::int64_t>(integer_or_guess(passes::max_trip_count(node)), 0));
      visit_region(node.regions[0]);
      repeats_ = outer;
      return;
    }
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
        slots_[f_[node.operands[1]].integer] = node.operands[2];
      } else if (is_host_call(f_, node, HostCall::Print)) {
        slots_.clear();
      } else if (is_host_call(f_, node, HostCall::Schedule)) {
        predict_task(node);
      } else if (is_host_call(f_, node, HostCall::Library)) {
        predict_library_call(node);
      } else if (is_host_call(f_, node, HostCall::Allocate)) {
        add_array(node, node.operands[1], 2);
      } else if (is_host_call(f_, node, HostCall::Copy)) {
        add_array(node, node.operands[2], 3);
      } else if (node.op == Op::Advance) {
        array_of_[node.result().id] = array_of_[node.operands[0].id];
      } else if (is_pure(node.op)) {
        Node folded = node;
        for (Value& operand : folded.operands) operand = evaluated(operand);
        const Value result = fold(f_, folded, f_.type(node.result()));
        if (result && f_.is_constant(result)) known_[node.result().id] = result;
      }
    }
  }

  Value passed(std::size_t position) {
    return slots_[static_cast<std::int64_t>(kFirstArgumentSlot + position)];
  }

  bool is_unknown(std::size_t position) {
    const Value value = passed(position);
    return value && f_.type(value) == Type::Int64 && !f_.is_constant(evaluated(value));
  }

  PredictedStep& add_step(std::size_t arguments) {
    PredictedStep& step = found_.steps.emplace_back();
    step.repeats = repeats_;
    for (std::size_t k = 0; k < arguments; ++k) {
      const Value value = passed(k);
      if (!value) {
        step.arguments.push_back(0);
      } else if (f_.type(value) == Type::Int64) {
        step.arguments.push_back(integer_or_guess(value));
      } else {
        step.arguments.push_back(array_of_[value.id]);
      }
    }
    return step;
  }

  void predict_task(const Node& call) {
    const auto number = static_cast<std::size_t>(f_[call.operands[1]].integer);
    const Task& task = plan_.tasks[number];
    PredictedStep& step = add_step(task.code.parameters.size());
    step.task = number;
    step.schedule = schedule(task, step.arguments.data(), false, forced_, 0);
    const auto note = [&](const Extent& extent) {
      if (extent.parameter >= 0 && is_unknown(extent.parameter)) step.has_unknown_size = true;
    };
    std::for_each(task.space.begin(), task.space.end(), note);
    for (const Task::Term& term : task.terms)
      std::for_each(term.extents.begin(), term.extents.end(), note);
    slots_.clear();
    const bool is_launched = step.schedule.shape.mapping != Mapping::Host;
    known_[call.result().id] = f_.integer(Type::Int64, is_launched ? step.schedule.chunks : -1);
  }

  void predict_library_call(const Node& call) {
    const std::size_t result = add_array(call, passed(0), 2);
    const std::size_t arguments = plan_.slots - kFirstArgumentSlot;
    PredictedStep& step = add_step(arguments);
    step.library_call = {static_cast<Library>(f_[call.operands[1]].integer),
                         found_.arrays[result].element,
                         static_cast<int>(f_[call.operands[4]].integer), result};
    for (std::size_t k = 0; k < arguments; ++k)
      step.has_unknown_size = step.has_unknown_size || is_unknown(k);
    slots_.clear();
  }

  const Plan& plan_;
  const std::optional<Mapping> forced_;
  Function f_;    // A copy of the host code, to which constants can be added.
  Values known_;  // The constant for each of the host code's values, if there is one.
  std::vector<std::size_t> array_of_;    // The number of the array that each pointer is in.
  std::vector<const Node*> constructs_;  // By label.
  std::map<std::int64_t, Value> slots_;  // What was last stored in each.
  double repeats_ = 1;                   // Of the code that is being visited.
  Prediction found_;
};

}  // namespace

Prediction predict_run(const Plan& plan, const std::uint64_t* arguments,
                       std::optional<Mapping> forced,
                       const std::function<double(std::uint64_t)>& length_of) {
  return LaunchPredictor(plan, forced).run(arguments, length_of);
}

std::vector<PredictedStep> predict_launches(const Plan& plan, const std::uint64_t* arguments,
                                            std::optional<Mapping> forced) {
  std::vector<PredictedStep> steps =
      predict_run(plan, arguments, forced, [](std::uint64_t) { return 0.0; }).steps;
  const auto is_no_launch = [](const PredictedStep& step) {
    return step.library_call || step.schedule.shape.mapping == Mapping::Host ||
           step.schedule.chunks == 0;
  };
  steps.erase(std::remove_if(steps.begin(), steps.end(), is_no_launch), steps.end());
  return steps;
}

}  // namespace gk::array_passes
