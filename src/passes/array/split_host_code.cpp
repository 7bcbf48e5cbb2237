// Kernel extraction: each outermost `parallel_for` is outlined as a task, and the host code that is
// left launches it and combines the states of its chunks.
//
//   %s = parallel_for %i < %n {         %chunks = call gk::schedule task0, with %x and %n
//     reduce sum %x[%i]           =>    call gk::launch 0, %states
//   }                                   %s = the sum of %states over the chunks
//
// A loop that prints, calls the library or is very short stays in the host code. A small loop
// inside a serial one has a copy there too, and a test of its size that needs no call.
#include <algorithm>
#include <numeric>

#include "analysis/cost.h"
#include "analysis/def_use.h"
#include "analysis/outline.h"
#include "ir/pass_manager.h"
#include "passes/array/choose_methods.h"
#include "passes/array/host_calls.h"
#include "passes/array/loops.h"
#include "passes/array/passes.h"
#include "passes/array/stages.h"
#include "passes/array/tuning.h"

namespace gk::array_passes {
namespace {

// A loop this small may be quicker in the host code, and adds little to its size.
constexpr double kSmallBody = 100;

class Splitter {
 public:
  Splitter(Plan& plan, const Options& options)
      : plan_(plan), f_(plan.host), options_(options), host_calls_(plan, options) {
    walk(f_.body, [&](const Node& node) {
      if (node.op == Op::Table) tables_[node.result()] = node;
    });
  }

  void run() {
    choose_host_methods(f_, f_.body);
    visit(f_.body.regions[0], false);
    same_.apply(f_.body);
  }

 private:
  void visit(Region& region, bool in_loop) {
    for (auto following = region.begin(); following != region.end();) {
      const auto node = following++;
      if (node->op == Op::Elements) expand_elements(f_, region, node);
      if (node->op == Op::Table) tables_[node->result()] = *node;
      if (node->op == Op::ParallelFor) {
        same_.apply(*node);
        if (!is_launched(f_, *node, options_.placement)) {
          run_here(region, node, in_loop);
        } else if (has_epilogue(region, node)) {
          launch_with_epilogue(region, node, following++, in_loop);
        } else {
          launch(region, node, in_loop);
        }
        continue;
      }
      if (node->role == Role::Fused) {
        visit_versions(*node, in_loop);
        continue;
      }
      for (Region& inner : node->regions) visit(inner, in_loop || node->op == Op::Loop);
    }
  }

  void visit_versions(Node& branch, bool in_loop) {
    branch.role = Role::Usual;
    visit(branch.regions[0], in_loop);
    const std::size_t first = plan_.tasks.size();
    visit(branch.regions[1], in_loop);
    mark_alternatives(first);
  }

  void mark_alternatives(std::size_t first) {
    for (std::size_t k = first; k < plan_.tasks.size(); ++k) plan_.tasks[k].is_alternative = true;
  }

  void run_here(Region& region, Region::iterator loop, bool in_loop) {
    choose_host_methods(f_, *loop);
    expand_filters(f_, region, loop, same_);
    visit(loop->regions[0], in_loop || !is_nest(*loop));
    lower_parallel_for(f_, region, loop, {}, same_);
  }

  // Whether scalar code follows the loop and is the only user of its results, which the host then
  // never sees.
  static bool has_epilogue(Region& region, Region::iterator loop) {
    const Values& results = loop->results;
    const auto uses_results = [&](const Node& node) {
      return uses_any(node, [&](Value operand) {
        return std::find(results.begin(), results.end(), operand) != results.end();
      });
    };
    return !results.empty() && std::next(loop)->role == Role::Scalars &&
           std::none_of(std::next(loop, 2), region.end(), uses_results);
  }

  // The scalar code needs a launch of its own only if the loop has not ended on the GPU.
  void launch_with_epilogue(Region& region, Region::iterator loop, Region::iterator scalars,
                            bool in_loop) {
    same_.apply(*scalars);
    const Region& body = scalars->regions[0];
    passes::Outlined epilogue =
        passes::outline(f_, body.begin(), std::prev(body.end()), loop->results, tables_);
    const auto results = static_cast<std::ptrdiff_t>(loop->results.size());
    epilogue.arguments.erase(epilogue.arguments.begin(), epilogue.arguments.begin() + results);
    lift_positions(epilogue.function, epilogue.arguments);
    describe_accesses(epilogue.function);
    report_each_warning(epilogue.function);
    const bool fits = epilogue.arguments.size() <= Task::kMaxParameters;
    const Value has_run = launch(region, loop, in_loop, fits ? &epilogue : nullptr);

    same_.apply(*scalars);
    Builder b(f_, region, scalars);
    const auto following = std::next(scalars);
    run_only_if(b, b.not_(has_run), scalars, {});
    launch(std::prev(following)->regions[0], scalars, in_loop);
    plan_.tasks.back().is_alternative = true;
  }

  // Gives whether the epilogue has run.
  Value launch(Region& region, Region::iterator loop, bool in_loop,
               const passes::Outlined* epilogue = nullptr) {
    Builder b(f_, region, loop);
    const Values results = loop->results;
    const bool has_host_copy =
        loop->role != Role::Tasks && loop->role != Role::Fused &&
        (is_nest(*loop) || (in_loop && options_.placement != Placement::Gpu &&
                            passes::iteration_cost(f_, *loop) < kSmallBody));
    const Node original = has_host_copy ? *loop : Node{};
    choose_task_methods(f_, *loop);

    Substitution given;
    const std::vector<Filter> filters = open_filters(*loop, given);
    const Values arguments = add_task(loop, has_host_copy, !filters.empty());
    if (has_host_copy && in_loop) {
      const bool is_plain_nest = is_nest(original) && !contains(original, Op::Math);
      plan_.tasks.back().host_bias = is_plain_nest ? kHostBiasOfPlainNest : kHostBiasInLoop;
    }
    if (epilogue != nullptr) plan_.tasks.back().epilogue = epilogue->function;
    const auto schedule = [&] {
      for (std::size_t k = 0; k < arguments.size(); ++k) {
        const auto is_it = [&](const Filter& filter) { return filter.array == arguments[k]; };
        const bool comes_later = std::any_of(filters.begin(), filters.end(), is_it);
        host_calls_.pass(b, k, comes_later ? f_.undefined(Type::Pointer) : arguments[k]);
      }
      const Value task = i64(b, static_cast<std::int64_t>(plan_.tasks.size()) - 1);
      return host_calls_.call(b, HostCall::Schedule, {task});
    };
    const bool tests_size = has_host_copy && in_loop && options_.placement == Placement::Cpu;
    const Value asks =
        tests_size ? may_be_long(b, plan_.tasks.back(), arguments) : f_.boolean(true);
    const Value chunks = choose(b, asks, schedule, i64(b, -1));

    const auto as_task = [&] {
      const Value has_run = run_stages(b, *loop, chunks, filters, arguments, epilogue, given);
      Values found = results;
      for (Value& result : found) result = given(result);
      if (epilogue != nullptr) found.push_back(has_run);
      return found;
    };
    const auto here = [&] {
      Values found = Cloner(f_, f_).copy(b, original).results;
      if (epilogue != nullptr) found.push_back(f_.boolean(false));
      const std::size_t first = plan_.tasks.size();
      run_here(b.region(), std::prev(b.region().end()), in_loop);
      mark_alternatives(first);
      return found;
    };
    const Value launches = has_host_copy ? b.less_equal(i64(b, 0), chunks) : f_.boolean(true);
    const Values found = choose(b, launches, as_task, here);
    for (std::size_t k = 0; k < results.size(); ++k) same_.set(results[k], found[k]);
    region.erase(loop);
    return epilogue != nullptr ? found.back() : f_.boolean(false);
  }

  // The first test of `schedule()`, inline. It is left to the runtime if an extent must be guessed.
  Value may_be_long(Builder& b, const Task& task, const Values& arguments) {
    bool is_known = true;
    const auto times = [&](Value work, const Extent& extent) {
      is_known = is_known && (extent.parameter >= 0 || extent.constant >= 0);
      const Value size =
          extent.parameter >= 0 ? arguments[extent.parameter] : i64(b, extent.constant);
      return b.mul(work, b.convert(size, Type::Double));
    };
    Value work = f_.real(Type::Double, 1);
    for (const Task::Term& term : task.terms) {
      work = b.add(work, std::accumulate(term.extents.begin(), term.extents.end(),
                                         f_.real(Type::Double, term.cost), times));
    }
    work = std::accumulate(task.space.begin(), task.space.end(), work, times);
    if (!is_known) return f_.boolean(true);
    if (!inline_work_) {
      Builder top(f_, f_.body.regions[0], f_.body.regions[0].begin());
      inline_work_ = top.convert(
          top.load(Type::Int64, host_calls_.slots(), i64(top, kInlineWorkSlot)), Type::Double);
    }
    return b.less_equal(b.mul(inline_work_, f_.real(Type::Double, task.host_bias)), work);
  }

  // Its array is made once its scan has counted what it keeps.
  struct Filter {
    Value array;
    const Node* scan;
    Type element;
    std::int64_t width;
    std::optional<RType> returned_as;
    Values counts;  // The loop's results that are its length.
  };

  std::vector<Filter> open_filters(Node& loop, Substitution& given) {
    std::vector<Filter> filters;
    Region& body = loop.regions[0];
    std::map<Value, std::size_t> by_condition;
    for (auto following = body.begin(); following != body.end();) {
      const auto node = following++;
      if (node->op != Op::Collect) continue;
      by_condition[node->operands[0]] = filters.size();
      Filter filter{
          f_.add_value(Type::Pointer), nullptr,
          f_.type(node->operands[1]),  static_cast<std::int64_t>(node->operands.size()) - 1,
          node->returned_as,           {}};
      f_[filter.array].array = {ArrayKind::Buffer, filter.element};
      filter.scan = &expand_filter(f_, loop, node, filter.array, given);
      filters.push_back(filter);
    }
    // The scans find these counts too, so the last stage may have no totals to wait for.
    for (auto following = body.begin(); following != body.end();) {
      const auto node = following++;
      if (node->op == Op::Count && by_condition.count(node->operands[0]) != 0)
        filters[by_condition[node->operands[0]]].counts.push_back(remove_yield(loop, node));
    }
    return filters;
  }

  // Gives the host's values for the task's parameters.
  Values add_task(Region::iterator loop, bool has_host_copy, bool has_filter) {
    passes::Outlined outlined = passes::outline(f_, loop, std::next(loop), {}, tables_);
    Task& task = plan_.tasks.emplace_back();
    Function& code = task.code = std::move(outlined.function);
    code.name += '_' + std::to_string(plan_.tasks.size());
    lift_positions(code, outlined.arguments);
    for (std::size_t k = 0; k < code.parameters.size(); ++k) {
      if (std::count(loop->operands.begin(), loop->operands.end(), outlined.arguments[k]) != 0)
        code.parameters[k].bounds = {0, kMaxLength};
    }

    const Totals totals(f_, *loop);
    task.stages = totals.stages;
    task.state_size = static_cast<std::int64_t>(totals.neutral.size());
    task.has_filter = has_filter;
    task.has_host_copy = has_host_copy;
    task.needs_gpu = uses(code, Op::Barrier);
    task.is_repeatable = describe_accesses(code);
    report_each_warning(code);
    estimate_task_cost(task);
    code.has_short_rows =
        loop->role == Role::Fused && task.strided_if_outer < task.strided_if_inner;
    finish_pass(code, Phase::Memory, "split_host_code");
    return outlined.arguments;
  }

  // The numbers of a matrix's columns, and of the cells of scalars on a GPU, become arguments. So
  // tasks that differ only in those can share their code.
  void lift_positions(Function& code, Values& arguments) {
    constexpr std::size_t kMaxColumns = 4;
    constexpr std::size_t kMaxCells = 16;
    lift_operands(code, arguments, kMaxColumns, [&](const Node& node) {
      return node.op == Op::Offset && !code.is_constant(node.operands[2]);
    });
    lift_operands(code, arguments, kMaxCells, [&](const Node& node) {
      return (node.op == Op::Load || node.op == Op::Store) &&
             code[node.operands[0]].array == kUntypedBuffer;
    });
  }

  // Lifts the second operands of such nodes. A task with over `most` is unlikely to have its like.
  void lift_operands(Function& code, Values& arguments, std::size_t most,
                     const std::function<bool(const Node&)>& has_position) {
    std::vector<Value*> uses;
    std::map<Value, Value> parameters;
    walk(code.body, [&](Node& node) {
      if (!has_position(node) || !code.is_constant(node.operands[1]) ||
          code[node.operands[1]].integer < 0)
        return;
      uses.push_back(&node.operands[1]);
      parameters.try_emplace(node.operands[1]);
    });
    if (parameters.size() > most) return;
    for (Value* position : uses) {
      Value& lifted = parameters[*position];
      if (!lifted) {
        arguments.push_back(f_.integer(code.type(*position), code[*position].integer));
        Parameter& parameter = code.parameters.emplace_back();
        parameter.name = "position" + std::to_string(code.parameters.size());
        parameter.value = lifted = code.add_value(code.type(*position));
        parameter.bounds = {0, kMaxLength};
      }
      *position = lifted;
    }
  }

  // Each site is a kind of warning of its own, if the report can hold that many.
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

  // Gives whether the code reads nothing that it writes.
  static bool describe_accesses(Function& code) {
    const passes::DefUse def_use(code);
    std::map<Op, std::set<Value>> arrays;
    walk(code.body, [&](const Node& node) {
      if (node.op != Op::Load && node.op != Op::Store && node.op != Op::Atomic) return;
      Value array = node.operands[0];
      for (const Node* step = nullptr; (step = def_use.definition(array, Op::Advance)) != nullptr;)
        array = step->operands[0];
      if (node.op != Op::Store) arrays[Op::Load].insert(array);
      if (node.op != Op::Load) arrays[Op::Store].insert(array);
    });
    bool is_repeatable = true;
    for (Parameter& parameter : code.parameters) {
      parameter.may_alias = false;
      parameter.is_written = arrays[Op::Store].count(parameter.value) != 0;
      parameter.read_only = code.type(parameter.value) == Type::Pointer && !parameter.is_written;
      if (parameter.is_written && arrays[Op::Load].count(parameter.value) != 0)
        is_repeatable = false;
    }
    return is_repeatable;
  }

  // Gives whether the GPU has combined the states of the last stage.
  Value run_stages(Builder& b, const Node& loop, Value chunks, const std::vector<Filter>& filters,
                   const Values& arguments, const passes::Outlined* epilogue, Substitution& given) {
    Value is_combined_there;
    const Totals totals(f_, loop);
    const Value size = i64(b, static_cast<std::int64_t>(totals.neutral.size()));
    const Value states = totals.entries.empty() ? f_.undefined(Type::Pointer)
                                                : make_states(b, Type::Int64, b.mul(chunks, size));
    for (int stage = 0; stage < totals.stages; ++stage) {
      const Value on_gpu = host_calls_.call(b, HostCall::Launch, {i64(b, stage), states});
      const bool is_last = stage + 1 == totals.stages;
      const auto is_due = [&](const Totals::Entry& entry) {
        return entry.node->op == Op::Scan ? entry.stage == stage : is_last;
      };
      if (std::none_of(totals.entries.begin(), totals.entries.end(), is_due)) continue;
      const Operators found = Operators::found_by(totals, stage);
      const auto on_device = [&] {
        const Value total = make_states(b, Type::Int64, size);
        for (std::size_t k = 0; is_last && epilogue && k < epilogue->arguments.size(); ++k)
          host_calls_.pass(b, k, epilogue->arguments[k]);
        host_calls_.call(b, HostCall::Combine, {i64(b, stage), states, total});
        const bool is_needed =
            is_last ? epilogue == nullptr
                    : std::any_of(filters.begin(), filters.end(), [&](const Filter& filter) {
                        return is_due(*totals.find(*filter.scan));
                      });
        Values numbers = is_needed ? found.load(b, {total, i64(b, 1)}, i64(b, 0)) : found.neutral();
        b.insert(Op::Free, {total});
        return numbers;
      };
      // A scan's total for a chunk is replaced by that of the chunks before it.
      const auto on_host = [&] {
        return count(b, i64(b, 0), chunks, i64(b, 1), found.neutral(),
                     [&](Value chunk, const Values& earlier) {
                       const Values own = found.load(b, {states, chunks}, chunk);
                       if (!is_last) found.store(b, {states, chunks}, chunk, earlier);
                       return found.combine(b)(earlier, own);
                     });
      };
      is_combined_there =
          options_.placement == Placement::Cpu ? f_.boolean(false) : b.equal(on_gpu, i64(b, 1));
      const Values state =
          found.put(totals.neutral, choose(b, is_combined_there, on_device, on_host));
      for (const Totals::Entry& entry : totals.entries) {
        if (!is_due(entry)) continue;
        const Value total = entry.op.result(b, Totals::numbers_of(entry, state));
        if (is_last) given.set(result_of(loop, *entry.node), total);
        for (const Filter& filter : filters) {
          if (filter.scan != entry.node) continue;
          Node& array =
              make_array(b, Op::New, filter.element, {b.mul(total, i64(b, filter.width))});
          array.returned_as = filter.returned_as;
          given.set(filter.array, array.result());
          for (const Value length : filter.counts) given.set(length, total);
          const auto position = std::find(arguments.begin(), arguments.end(), filter.array);
          host_calls_.pass(b, position - arguments.begin(), array.result());
        }
      }
    }
    if (!totals.entries.empty()) b.insert(Op::Free, {states});
    return is_combined_there;
  }

  Plan& plan_;
  Function& f_;
  const Options& options_;
  HostCalls host_calls_;
  std::map<Value, Node> tables_;
  Value inline_work_;
  Substitution same_;
};

}  // namespace

bool is_launched(const Function& host, const Node& loop, Placement placement) {
  constexpr std::int64_t kFewIterations = 16;
  if (loop.role == Role::Scalars) return true;
  if (contains(loop, Op::Print) || contains_in_task(loop, Op::Library, placement)) return false;
  const bool is_known = host.is_constant(loop.operands[0]) && host.is_constant(loop.operands[1]);
  return !is_known || host[loop.operands[0]].integer > kFewIterations ||
         host[loop.operands[0]].integer * host[loop.operands[1]].integer > kFewIterations ||
         passes::iteration_cost(host, loop) >= passes::kCostOfALoop;
}

void split_host_code(Job& job) { Splitter(job.plan, job.options).run(); }

}  // namespace gk::array_passes
