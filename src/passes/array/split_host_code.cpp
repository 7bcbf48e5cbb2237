#include <algorithm>

#include "analysis/def_use.h"
#include "passes/array/host_calls.h"
#include "passes/array/loops.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

// A loop this small may be quicker in the host's own code, and adds little to that.
constexpr double kSmallBody = 100;
constexpr std::int64_t kFewRounds = 16;

class Splitter {
 public:
  Splitter(Plan& plan, const Options& options)
      : plan_(plan), f_(plan.host), options_(options), services_(plan, options) {
    walk(f_.body, [&](const Node& node) {
      if (node.op == Op::Table) tables_[node.result()] = node;
    });
  }

  void run() {
    visit(f_.body.regions[0], false);
    same_.apply(f_.body);
  }

 private:
  void visit(Region& region, bool in_loop) {
    for (auto following = region.begin(); following != region.end();) {
      const auto node = following++;
      if (node->op == Op::Elements) list_elements(region, node);
      if (node->op == Op::Table) tables_[node->result()] = *node;
      if (node->op == Op::ParallelFor) {
        same_.apply(*node);
        stays_here(*node) ? run_here(region, node, in_loop) : launch(region, node, in_loop);
        continue;
      }
      for (Region& inner : node->regions) visit(inner, in_loop || node->op == Op::Loop);
    }
  }

  void list_elements(Region& region, Region::iterator node) {
    Builder b(f_, region, std::next(node));
    const Values elements = std::move(node->operands);
    const auto length = static_cast<std::int64_t>(elements.size());
    node->op = Op::New;
    node->operands = {i64(b, length)};
    for (std::int64_t k = 0; k < length; ++k) b.store(node->result(), i64(b, k), elements[k]);
  }

  bool stays_here(const Node& over) const {
    if (contains(over, Op::Print) || contains(over, Op::Library)) return true;
    const bool is_known = f_.is_constant(over.operands[0]) && f_.is_constant(over.operands[1]);
    return is_known && f_[over.operands[0]].integer <= kFewRounds &&
           f_[over.operands[0]].integer * f_[over.operands[1]].integer <= kFewRounds &&
           round_cost(f_, over) < kCostOfALoop;
  }

  void run_here(Region& region, Region::iterator over, bool in_loop) {
    expand_filters(f_, region, over, same_);
    visit(over->regions[0], in_loop || !is_nest(*over));
    lower_over(f_, region, over, {}, same_);
  }

  void launch(Region& region, Region::iterator over, bool in_loop) {
    Builder b(f_, region, over);
    const Values results = over->results;
    const bool has_host_version =
        over->role != Role::Tasks &&
        (is_nest(*over) ||
         (in_loop && options_.placement != Placement::Gpu && round_cost(f_, *over) < kSmallBody));
    const Node original = has_host_version ? *over : Node{};

    Substitution given;
    const std::vector<Filter> filters = open_filters(*over, given);
    const Values arguments = add_task(*over, has_host_version, !filters.empty());
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const auto is_it = [&](const Filter& filter) { return filter.array == arguments[k]; };
      const bool comes_later = std::any_of(filters.begin(), filters.end(), is_it);
      services_.pass(b, k, comes_later ? f_.undefined(Type::Pointer) : arguments[k]);
    }
    const Value task = i64(b, static_cast<std::int64_t>(plan_.tasks.size()) - 1);
    const Value parts = services_.call(b, HostCall::Schedule, {task});

    const auto as_task = [&] {
      run_stages(b, *over, parts, filters, arguments, given);
      Values found = results;
      for (Value& result : found) result = given(result);
      return found;
    };
    const auto here = [&] {
      const Values found = Cloner(f_, f_).copy(b, original).results;
      const std::size_t first = plan_.tasks.size();
      run_here(b.region(), std::prev(b.region().end()), in_loop);
      for (std::size_t k = first; k < plan_.tasks.size(); ++k) plan_.tasks[k].is_alternative = true;
      return found;
    };
    const Value launches = has_host_version ? b.less_equal(i64(b, 0), parts) : f_.boolean(true);
    const Values found = choose(b, launches, as_task, here);
    for (std::size_t k = 0; k < results.size(); ++k) same_.set(results[k], found[k]);
    region.erase(over);
  }

  // Its array is made once its scan has counted what it keeps.
  struct Filter {
    Value array;
    const Node* scan;
    Type element;
    std::int64_t width;
    std::optional<RType> returned_as;
  };

  std::vector<Filter> open_filters(Node& over, Substitution& given) {
    std::vector<Filter> filters;
    Region& body = over.regions[0];
    for (auto following = body.begin(); following != body.end();) {
      const auto node = following++;
      if (node->op != Op::Collect) continue;
      Filter filter{f_.add_value(Type::Pointer), nullptr, f_.type(node->operands[1]),
                    static_cast<std::int64_t>(node->operands.size()) - 1, node->returned_as};
      filter.scan = &expand_filter(f_, over, node, filter.array, given);
      filters.push_back(filter);
    }
    return filters;
  }

  // Gives the host's values for the task's parameters.
  Values add_task(Node& over, bool has_host_version, bool has_filter) {
    Task& task = plan_.tasks.emplace_back();
    Function& code = task.code;
    code.name = f_.name + '_' + std::to_string(plan_.tasks.size());
    code.fast_math = f_.fast_math;
    code.room_site = f_.room_site;
    code.routines = f_.routines;
    code.linked = f_.linked;
    code.body.label = code.add_label();
    Builder b(code, code.body.regions.emplace_back());
    Cloner cloner(f_, code);
    Values arguments;
    for (const Value value : free_values(f_, over)) {
      if (tables_.count(value) != 0) {
        cloner.copy(b, tables_[value]);
        continue;
      }
      const bool is_bool = f_.type(value) == Type::Bool;
      Parameter& parameter = code.parameters.emplace_back();
      parameter.name = 'v' + std::to_string(code.parameters.size());
      parameter.value = code.add_value(is_bool ? Type::Int32 : f_.type(value));
      parameter.may_alias = false;
      if (std::count(over.operands.begin(), over.operands.end(), value) != 0)
        parameter.bounds = {0, kMaxLength};
      cloner.set(value,
                 is_bool ? b.less(b.like(parameter.value, 0), parameter.value) : parameter.value);
      arguments.push_back(value);
    }
    cloner.copy(b, over).attribute = OriginId{0};
    code.origins = {f_.origins[over.get<OriginId>().index]};
    b.exit(code.body.label);
    if (!contains(code.body, Op::Call)) code.routines.clear();

    const Totals totals(f_, over);
    task.stages = totals.stages;
    task.has_state = !totals.entries.empty();
    task.has_filter = has_filter;
    task.has_host_version = has_host_version;
    find_writes(task);
    report_each_warning(code);
    survey(task);
    return arguments;
  }

  // Each site is a kind of its own, if the report has room for that.
  static void report_each_warning(Function& code) {
    std::map<int, int> kinds;
    walk(code.body, [&](const Node& node) {
      if (node.op == Op::Warn) kinds.try_emplace(node.site, static_cast<int>(kinds.size()));
    });
    walk(code.body, [&](Node& node) {
      if (node.op == Op::Warn && kinds.size() <= kWarningKinds)
        node.attribute = static_cast<Warning>(kinds[node.site]);
    });
  }

  static void find_writes(Task& task) {
    const passes::DefUse flow(task.code);
    std::map<Op, std::set<Value>> arrays;
    walk(task.code.body, [&](const Node& node) {
      if (node.op != Op::Load && node.op != Op::Store) return;
      Value array = node.operands[0];
      for (const Node* step = nullptr; (step = flow.definition(array, Op::Advance)) != nullptr;)
        array = step->operands[0];
      arrays[node.op].insert(array);
    });
    for (Parameter& parameter : task.code.parameters) {
      parameter.is_written = arrays[Op::Store].count(parameter.value) != 0;
      parameter.read_only =
          task.code.type(parameter.value) == Type::Pointer && !parameter.is_written;
      if (parameter.is_written && arrays[Op::Load].count(parameter.value) != 0)
        task.is_repeatable = false;
    }
  }

  void run_stages(Builder& b, const Node& over, Value parts, const std::vector<Filter>& filters,
                  const Values& arguments, Substitution& given) {
    const Totals totals(f_, over);
    const Value size = i64(b, static_cast<std::int64_t>(totals.neutral.size()));
    const Value states = totals.entries.empty()
                             ? f_.undefined(Type::Pointer)
                             : make_array(b, Op::New, Type::Int64, {b.mul(parts, size)}).result();
    for (int stage = 0; stage < totals.stages; ++stage) {
      services_.call(b, HostCall::Launch, {i64(b, stage), states});
      const bool is_last = stage + 1 == totals.stages;
      const auto is_due = [&](const Totals::Entry& entry) {
        return entry.node->op == Op::Scan ? entry.stage == stage : is_last;
      };
      if (std::none_of(totals.entries.begin(), totals.entries.end(), is_due)) continue;
      // A scan's total for a part gives way to that of the parts before.
      const Values state =
          count(b, i64(b, 0), parts, i64(b, 1), totals.neutral, [&](Value part, Values so_far) {
            for (const Totals::Entry& entry : totals.entries) {
              if (!is_due(entry) || entry.is_shared) continue;
              const Value slot =
                  b.add(b.mul(part, size), i64(b, static_cast<std::int64_t>(entry.first)));
              const Values earlier = Totals::part(entry, so_far);
              const Values own = load_state(b, states, slot, earlier);
              if (!is_last) store_state(b, states, slot, earlier);
              Totals::set_part(entry, so_far, entry.op.combine(b, earlier, own));
            }
            return so_far;
          });
      for (const Totals::Entry& entry : totals.entries) {
        if (!is_due(entry)) continue;
        const Value total = entry.op.result(b, Totals::part(entry, state));
        if (is_last) given.set(result_of(over, *entry.node), total);
        for (const Filter& filter : filters) {
          if (filter.scan != entry.node) continue;
          Node& array =
              make_array(b, Op::New, filter.element, {b.mul(total, i64(b, filter.width))});
          array.returned_as = filter.returned_as;
          given.set(filter.array, array.result());
          const auto position = std::find(arguments.begin(), arguments.end(), filter.array);
          services_.pass(b, position - arguments.begin(), array.result());
        }
      }
    }
    if (!totals.entries.empty()) b.insert(Op::Free, {states});
  }

  Plan& plan_;
  Function& f_;
  const Options& options_;
  HostCalls services_;
  std::map<Value, Node> tables_;
  Substitution same_;
};

}  // namespace

void split_host_code(Plan& plan, const Options& options) { Splitter(plan, options).run(); }

}  // namespace gk::array_passes
