#include "analysis/outline.h"

#include "ir/rewrite.h"

namespace gk::passes {

using namespace ir;

Outlined outline(const Function& host, Region::const_iterator first, Region::const_iterator last,
                 const Values& extra, const std::map<Value, Node>& recomputed) {
  Outlined outlined;
  Function& f = outlined.function;
  f.name = host.name;
  f.fast_math = host.fast_math;
  f.capacity_site = host.capacity_site;
  f.scratch = host.scratch;
  f.linked = host.linked;
  f.body.label = f.add_label();
  Builder b(f, f.body.regions.emplace_back());
  Cloner cloner(host, f);

  Values wanted = extra;
  for (const Value value : free_values(host, first, last)) wanted.push_back(value);
  IdSet passed;
  for (const Value value : wanted) {
    if (!passed.insert(value.id)) continue;
    if (const auto found = recomputed.find(value); found != recomputed.end()) {
      cloner.copy(b, found->second);
      continue;
    }
    const bool is_bool = host.type(value) == Type::Bool;
    Parameter& parameter = f.parameters.emplace_back();
    parameter.name = 'v' + std::to_string(f.parameters.size());
    parameter.value = f.add_value(is_bool ? Type::Int32 : host.type(value));
    f[parameter.value].array = host[value].array;
    cloner.set(value,
               is_bool ? b.less(b.like(parameter.value, 0), parameter.value) : parameter.value);
    outlined.arguments.push_back(value);
  }
  for (; first != last; ++first) cloner.copy(b, *first);
  b.exit(f.body.label);
  if (uses(f, Op::Call)) f.routines = host.routines;
  return outlined;
}

}  // namespace gk::passes
