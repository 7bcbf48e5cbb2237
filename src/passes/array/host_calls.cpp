#include "passes/array/host_calls.h"

#include <algorithm>

#include "passes/array/monoid.h"

namespace gk::array_passes {
namespace {

std::string name_of(HostCall service) {
  constexpr std::array<const char*, kServices> kNames = {
      "allocate", "free",  "copy",  "grow", "schedule", "launch", "library",
      "deliver",  "fetch", "touch", "peek", "print",    "warn"};
  return std::string("gk_") + kNames[static_cast<int>(service)];
}

}  // namespace

HostCalls::HostCalls(Plan& plan, const Options& options) : plan_(plan), options_(options) {}

Value HostCalls::call(Builder& b, HostCall service, const Values& arguments) {
  Function& f = plan_.host;
  const bool gives_array = service == HostCall::Allocate || service == HostCall::Copy ||
                           service == HostCall::Grow || service == HostCall::Library;
  Values operands = {std::next(f.parameters.rbegin())->value};
  operands.insert(operands.end(), arguments.begin(), arguments.end());
  Routine routine{name_of(service),
                  gives_array ? Type::Pointer : Type::Int64,
                  {},
                  options_.services[static_cast<int>(service)],
                  service != HostCall::Warn};
  for (const Value operand : operands) routine.parameters.push_back(f.type(operand));

  Node& node = b.insert(Op::Call, std::move(operands), routine.result);
  const auto known = std::find_if(f.routines.begin(), f.routines.end(), [&](const Routine& other) {
    return other.address == routine.address;
  });
  node.attribute = RoutineId{static_cast<int>(known - f.routines.begin())};
  if (known == f.routines.end()) f.routines.push_back(std::move(routine));
  if (service == HostCall::Warn) {
    b.check(b.equal(node.result(), i64(b, 1)), options_.stop_site);
  } else if (service != HostCall::Free) {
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

bool HostCalls::is_call(const Node& node, HostCall service) const {
  return node.op == Op::Call && plan_.host.routines[node.get<RoutineId>().index].address ==
                                    options_.services[static_cast<int>(service)];
}

void lower_host_calls(Plan& plan, const Options& options) {
  Function& f = plan.host;
  HostCalls services(plan, options);
  Substitution same;
  for_each_node(f.body, [&](Region& region, Region::iterator node) {
    Builder b(f, region, node);
    const Values& in = node->operands;
    const auto type = [&] { return i64(b, static_cast<int>(node->element)); };
    const auto call = [&](HostCall service, const Values& arguments) {
      const Value given = services.call(b, service, arguments);
      if (!node->results.empty()) same.set(node->result(), given);
      return given;
    };
    const auto pass_all = [&] {
      for (std::size_t k = 0; k < in.size(); ++k) services.pass(b, k, in[k]);
    };
    switch (node->op) {
      case Op::New:
        call(HostCall::Allocate,
             {in[0], type(),
              i64(b, node->returned_as ? static_cast<int>(*node->returned_as) + 1 : 0)});
        break;
      case Op::Free:
        call(HostCall::Free, in);
        break;
      case Op::MoveOrCopy:
        call(HostCall::Copy,
             {in[0], in[1], type(),
              i64(b, node->returned_as ? static_cast<int>(*node->returned_as) + 1 : 0)});
        break;
      case Op::Grow:
        call(HostCall::Grow, {in[0], in[1], in[2], type()});
        break;
      case Op::Library:
        pass_all();
        call(HostCall::Library,
             {i64(b, static_cast<int>(node->get<Library>())), type(),
              i64(b, node->returned_as ? static_cast<int>(*node->returned_as) + 1 : 0)});
        plan.library_calls.emplace_back(node->site, node->get<Library>());
        break;
      case Op::Print:
        pass_all();
        call(HostCall::Print, {i64(b, node->site), i64(b, static_cast<std::int64_t>(in.size()))});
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
}

void call_warnings(Plan& plan, const Options& options) {
  Function& f = plan.host;
  HostCalls services(plan, options);
  const bool tasks_warn = std::any_of(plan.tasks.begin(), plan.tasks.end(), [](const Task& task) {
    return contains(task.code.body, Op::Warn);
  });
  const auto may_warn = [&](const Node& node) {
    return services.is_call(node, HostCall::Warn) ||
           (tasks_warn && services.is_call(node, HostCall::Launch));
  };
  for_each_node(f.body, [&](Region& region, Region::iterator node) {
    if (node->op == Op::Loop && node->runs_user_code && contains(*node, may_warn)) {
      Builder b(f, node->regions[0], node->regions[0].begin());
      b.store(services.slots(), i64(b, kIterationSlot), i64(b, 1));
    }
    if (node->op != Op::Warn) return;
    Builder b(f, region, node);
    when(b, node->operands[0], [&] {
      const Value is_new = b.load(Type::Int64, services.slots(), i64(b, kIterationSlot));
      b.store(services.slots(), i64(b, kIterationSlot), i64(b, 0));
      services.call(b, HostCall::Warn, {i64(b, node->site), is_new});
    });
    if (std::prev(node)->op == Op::If) std::prev(node)->role = Role::Rare;
    region.erase(node);
  });
}

}  // namespace gk::array_passes
