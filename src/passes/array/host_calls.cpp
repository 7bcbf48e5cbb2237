#include "passes/array/host_calls.h"

#include <algorithm>

#include "passes/array/monoid.h"

namespace gk::array_passes {
namespace {

const HostCallInfo& host_call_info(HostCall call) { return kHostCalls[static_cast<int>(call)]; }

bool implements(const Routine& routine, HostCall call) {
  return routine.is_host_routine && routine.name == host_call_info(call).name;
}

void mark_outermost_loops(Region& region) {
  for (Node& node : region) {
    if (node.op == Op::Loop) node.role = Role::Remainder;
    if (node.op != Op::If) continue;
    for (Region& arm : node.regions) mark_outermost_loops(arm);
  }
}

// Marks the loops whose own iterations take no time beside the calls around them, so that host code
// with no other loops can be compiled quickly. Those are the loop that combines the states of a
// task's chunks, and the loop of a task that was left to the host: it is either tiny, or launches
// other tasks in each iteration.
void mark_short_loops(Function& host) {
  std::set<Value> chunk_counts;
  std::set<Value> is_launched;
  const auto gives_chunks = [&](const Region& arm) {
    return std::any_of(arm.begin(), arm.end(), [&](const Node& node) {
      return is_host_call(host, node, HostCall::Schedule) && arm.back().operands == node.results;
    });
  };
  walk(host.body, [&](Node& node) {
    if (is_host_call(host, node, HostCall::Schedule)) chunk_counts.insert(node.result());
    if (node.op == Op::If && node.results.size() == 1 && gives_chunks(node.regions[0]))
      chunk_counts.insert(node.result());
    if (node.op == Op::LessEqual && chunk_counts.count(node.operands[1]) != 0)
      is_launched.insert(node.result());
    if (node.op == Op::If && is_launched.count(node.operands[0]) != 0)
      mark_outermost_loops(node.regions[1]);
    if (node.op != Op::Loop) return;
    const Node& test = node.regions[0].front();
    if (test.op == Op::Less && chunk_counts.count(test.operands[1]) != 0)
      node.role = Role::Remainder;
  });
}

// Once the run is to end, a host call does nothing and gives 0. So of a row of calls with only
// arithmetic and arguments between them, only the last needs its check.
void merge_stop_checks(Function& host, Value slots, int stop_site) {
  walk(host.body, [&](Node& construct) {
    for (Region& region : construct.regions) {
      auto previous = region.end();
      for (auto node = region.begin(); node != region.end(); ++node) {
        if (node->op == Op::Check && node->site == stop_site) {
          if (previous != region.end()) region.erase(previous);
          previous = node;
          continue;
        }
        const bool is_of_slots =
            (node->op == Op::Load || node->op == Op::Store) && node->operands[0] == slots;
        const bool is_host_routine =
            node->op == Op::Call && host.routines[node->get<RoutineId>().index].is_host_routine;
        if (!is_of_slots && !is_host_routine && info(node->op).effect != Effect::None)
          previous = region.end();
      }
    }
  });
}

// The arrays that exist when a `runs_on` is asked, and that the code which it chooses uses.
Values arrays_chosen_for(const Function& host, Region& region, Region::iterator question,
                         Value slots) {
  const auto choice = std::find_if(question, region.end(), [&](const Node& node) {
    return node.op == Op::If && node.operands[0] == question->result();
  });
  Values arrays;
  if (choice == region.end()) return arrays;
  const Value run = std::next(host.parameters.rbegin())->value;
  for (const Value value : free_values(host, question, std::next(choice))) {
    if (host[value].array.kind == ArrayKind::Buffer && value != slots && value != run)
      arrays.push_back(value);
  }
  return arrays;
}

}  // namespace

bool is_host_call(const Function& host, const Node& node, HostCall call) {
  return node.op == Op::Call && implements(host.routines[node.get<RoutineId>().index], call);
}

HostCalls::HostCalls(Plan& plan, const Options& options) : plan_(plan), options_(options) {}

Value HostCalls::call(Builder& b, HostCall which, const Values& arguments) {
  Function& f = plan_.host;

  Values operands = {std::next(f.parameters.rbegin())->value};
  operands.insert(operands.end(), arguments.begin(), arguments.end());
  Routine routine{host_call_info(which).name, host_call_info(which).result, {}};
  routine.is_host_routine = true;
  routine.touches_arrays = which != HostCall::Warn && which != HostCall::Draw;
  for (const Value operand : operands) routine.parameters.push_back(f.type(operand));

  Node& node = b.insert(Op::Call, std::move(operands), routine.result);
  const auto known = std::find_if(f.routines.begin(), f.routines.end(),
                                  [&](const Routine& other) { return implements(other, which); });
  node.attribute = RoutineId{static_cast<int>(known - f.routines.begin())};
  if (known == f.routines.end()) f.routines.push_back(std::move(routine));
  if (which == HostCall::Warn) {
    b.check(b.equal(node.result(), i64(b, 1)), options_.stop_site);
  } else if (which == HostCall::Draw) {
    b.check(b.not_(b.equal(node.result(), i64(b, 0))), options_.stop_site);
  } else if (which != HostCall::Free) {
    b.check(b.equal(b.load(Type::Int64, slots(), i64(b, kStopSlot)), i64(b, 0)),
            options_.stop_site);
  }
  return node.result();
}

void HostCalls::pass(Builder& b, std::size_t position, Value value) {
  position += kFirstArgumentSlot;
  plan_.slots = std::max(plan_.slots, position + 1);
  if (b.function().type(value) == Type::Bool) value = b.convert(value, Type::Int32);
  store_state(b, slots(), i64(b, static_cast<std::int64_t>(position)), {value});
}

void lower_host_calls(Plan& plan, const Options& options) {
  Function& f = plan.host;
  HostCalls calls(plan, options);
  mark_short_loops(f);
  Substitution same;

  for_each_node(f.body, [&](Region& region, Region::iterator node) {
    Builder b(f, region, node);
    const Values& in = node->operands;
    const auto type = [&] { return i64(b, static_cast<int>(node->element)); };
    const auto destination = [&] {
      return i64(b, node->returned_as ? static_cast<int>(*node->returned_as) + 1 : 0);
    };
    const auto call = [&](HostCall which, const Values& arguments) {
      const Value given = calls.call(b, which, arguments);
      if (!node->results.empty()) same.set(node->result(), given);
      return given;
    };
    const auto pass_all = [&] {
      for (std::size_t k = 0; k < in.size(); ++k) calls.pass(b, k, in[k]);
    };
    switch (node->op) {
      case Op::New:
        call(HostCall::Allocate, {in[0], type(), destination()});
        break;
      case Op::Free:
        call(HostCall::Free, in);
        break;
      case Op::MoveOrCopy:
        call(HostCall::Copy, {in[0], in[1], type(), destination()});
        break;
      case Op::Grow:
        call(HostCall::Grow, {in[0], in[1], in[2], type()});
        break;
      case Op::Library:
        pass_all();
        call(HostCall::Library, {i64(b, static_cast<int>(node->get<Library>())), type(),
                                 destination(), i64(b, node->site)});
        plan.library_calls.emplace_back(node->site, node->get<Library>());
        break;
      case Op::RunsOn: {
        const Values arrays = arrays_chosen_for(f, region, node, calls.slots());
        for (std::size_t k = 0; k < arrays.size(); ++k) calls.pass(b, k, arrays[k]);
        const Value number = i64(b, static_cast<std::int64_t>(arrays.size()));
        same.set(node->result(), b.equal(calls.call(b, HostCall::PrefersGpu,
                                                    {i64(b, node->result().id), in[0], number}),
                                         i64(b, 1)));
        break;
      }
      case Op::Draw: {
        const Value which = i64(b, static_cast<int>(node->get<Draw>()));
        const Value bits = calls.call(b, HostCall::Draw, {which, in[0], in[1], in[2], in[3]});
        same.set(node->result(), b.reinterpret(b.apply(Op::Xor, {bits, i64(b, -1)}), Type::Double));
        break;
      }
      case Op::Print:
        pass_all();
        call(HostCall::Print, {i64(b, node->site)});
        break;
      case Op::Return:
        pass_all();
        call(HostCall::Return, {i64(b, node->get<ResultId>().index)});
        break;
      default:
        return;
    }
    region.erase(node);
  });
  same.apply(f.body);
  merge_stop_checks(f, calls.slots(), options.stop_site);
}

void call_warnings(Plan& plan, const Options& options) {
  Function& f = plan.host;
  HostCalls calls(plan, options);
  const bool tasks_warn = std::any_of(plan.tasks.begin(), plan.tasks.end(), [](const Task& task) {
    return contains(task.code.body, Op::Warn);
  });
  const auto may_warn = [&](const Node& node) {
    return calls.is_call(node, HostCall::Warn) ||
           (tasks_warn && calls.is_call(node, HostCall::Launch));
  };
  for_each_node(f.body, [&](Region& region, Region::iterator node) {
    if (node->op == Op::Loop && node->runs_user_code && contains(*node, may_warn)) {
      Builder b(f, node->regions[0], node->regions[0].begin());
      b.store(calls.slots(), i64(b, kIterationSlot), i64(b, 1));
    }
    if (node->op != Op::Warn) return;
    Builder b(f, region, node);
    when(b, node->operands[0], [&] {
      const Value is_new = b.load(Type::Int64, calls.slots(), i64(b, kIterationSlot));
      b.store(calls.slots(), i64(b, kIterationSlot), i64(b, 0));
      calls.call(b, HostCall::Warn, {i64(b, node->site), is_new});
    });
    if (std::prev(node)->op == Op::If) std::prev(node)->role = Role::Rare;
    region.erase(node);
  });
}

}  // namespace gk::array_passes
