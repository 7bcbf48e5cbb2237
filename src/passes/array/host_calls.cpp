#include "passes/array/host_calls.h"

#include <algorithm>

#include "passes/array/monoid.h"

namespace gk::flat {
namespace {

std::string name_of(Service service) {
  constexpr std::array<const char*, kServices> kNames = {
      "allocate", "free",  "copy",  "grow", "schedule", "launch", "library",
      "deliver",  "fetch", "touch", "peek", "print",    "warn"};
  return std::string("gk_") + kNames[static_cast<int>(service)];
}

}  // namespace

Services::Services(Plan& plan, const Options& options) : plan_(plan), options_(options) {}

Value Services::call(Builder& b, Service service, const Values& arguments) {
  Function& f = plan_.host;
  const bool gives_array = service == Service::Allocate || service == Service::Copy ||
                           service == Service::Grow || service == Service::Library;
  Values operands = {std::next(f.parameters.rbegin())->value};
  operands.insert(operands.end(), arguments.begin(), arguments.end());
  Routine routine{name_of(service),
                  gives_array ? Type::Pointer : Type::Int64,
                  {},
                  options_.services[static_cast<int>(service)],
                  service != Service::Warn};
  for (const Value operand : operands) routine.parameters.push_back(f.type(operand));

  Node& node = b.insert(Op::Call, std::move(operands), routine.result);
  const auto known = std::find_if(f.routines.begin(), f.routines.end(), [&](const Routine& other) {
    return other.address == routine.address;
  });
  node.selector = static_cast<int>(known - f.routines.begin());
  if (known == f.routines.end()) f.routines.push_back(std::move(routine));
  if (service == Service::Warn) {
    b.check(b.equal(node.result(), i64(b, 1)), options_.stop_site);
  } else if (service != Service::Free) {
    b.check(b.equal(b.load(Type::Int64, slots(), i64(b, kStopSlot)), i64(b, 0)),
            options_.stop_site);
  }
  return node.result();
}

void Services::pass(Builder& b, std::size_t position, Value value) {
  position += kFirstArgumentSlot;
  plan_.slots = std::max(plan_.slots, position + 1);
  if (b.function().type(value) == Type::Bool) value = b.convert(value, Type::Int32);
  store_state(b, slots(), i64(b, static_cast<std::int64_t>(position)), {value});
}

bool Services::is_call(const Node& node, Service service) const {
  return node.op == Op::Call &&
         plan_.host.routines[node.selector].address == options_.services[static_cast<int>(service)];
}

void call_services(Plan& plan, const Options& options) {
  Function& f = plan.host;
  Services services(plan, options);
  Substitution same;
  for_each_node(f.body, [&](Region& region, Region::iterator node) {
    Builder b(f, region, node);
    const Values& in = node->operands;
    const auto type = [&] { return i64(b, static_cast<int>(node->element)); };
    const auto call = [&](Service service, const Values& arguments) {
      const Value given = services.call(b, service, arguments);
      if (!node->results.empty()) same.set(node->result(), given);
      return given;
    };
    const auto pass_all = [&] {
      for (std::size_t k = 0; k < in.size(); ++k) services.pass(b, k, in[k]);
    };
    switch (node->op) {
      case Op::New:
        call(Service::Allocate, {in[0], type(), i64(b, node->destination)});
        break;
      case Op::Free:
        call(Service::Free, in);
        break;
      case Op::Own:
        call(Service::Copy, {in[0], in[1], type(), i64(b, node->destination)});
        break;
      case Op::Grow:
        call(Service::Grow, {in[0], in[1], in[2], type()});
        break;
      case Op::Library:
        pass_all();
        call(Service::Library, {i64(b, node->selector), type(), i64(b, node->destination)});
        plan.library_calls.emplace_back(node->site, static_cast<Library>(node->selector));
        break;
      case Op::Print:
        pass_all();
        call(Service::Print, {i64(b, node->site), i64(b, static_cast<std::int64_t>(in.size()))});
        break;
      case Op::Deliver:
        pass_all();
        call(Service::Deliver, {i64(b, node->selector)});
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
  Services services(plan, options);
  const bool tasks_warn = std::any_of(plan.tasks.begin(), plan.tasks.end(), [](const Task& task) {
    return contains(task.code.body, Op::Warn);
  });
  const auto may_warn = [&](const Node& node) {
    return services.is_call(node, Service::Warn) ||
           (tasks_warn && services.is_call(node, Service::Launch));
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
      services.call(b, Service::Warn, {i64(b, node->site), is_new});
    });
    if (std::prev(node)->op == Op::If) std::prev(node)->role = Role::Rare;
    region.erase(node);
  });
}

}  // namespace gk::flat
