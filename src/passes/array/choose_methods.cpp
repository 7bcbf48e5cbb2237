#include "passes/array/choose_methods.h"

#include "ir/pass_manager.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

class MethodChooser {
 public:
  MethodChooser(Function& function, const MethodAnswer& answer) : f_(function), answer_(answer) {}

  bool run(Node& construct) {
    visit(construct, false);
    same_.apply(construct);
    return !same_.empty();
  }

 private:
  void visit(Node& construct, bool is_nested) {
    for (Region& region : construct.regions) {
      for (auto following = region.begin(); following != region.end();) {
        const auto node = following++;
        if (node->op == Op::RunsOn) {
          const std::optional<bool> holds = answer_(*node, is_nested);
          if (!holds) continue;
          same_.set(node->result(), f_.boolean(*holds));
          region.erase(node);
          continue;
        }
        const bool is_chosen = node->op == Op::If &&
                               same_(node->operands[0]) != node->operands[0] &&
                               f_.is_constant(same_(node->operands[0]));
        if (is_chosen) keep_arm(*node);
        visit(*node, is_nested || node->op == Op::ParallelFor);
        if (is_chosen) unwrap(region, node);
      }
    }
  }

  void keep_arm(Node& branch) {
    const bool is_first = f_.equals(same_(branch.operands[0]), 1);
    branch.regions.erase(branch.regions.begin() + (is_first ? 1 : 0));
    branch.operands.clear();
    branch.become(Op::Block);
  }

  // A block is not needed if it is left only at its end.
  void unwrap(Region& region, Region::iterator block) {
    Region& arm = block->regions[0];
    const auto leaves = [&](const Node& node) {
      return node.op == Op::Exit && node.label == block->label;
    };
    const auto leaves_early = [&](const Node& node) {
      return &node != &arm.back() && leaves(node);
    };
    if (!leaves(arm.back()) || contains(*block, leaves_early)) return;
    for (std::size_t k = 0; k < block->results.size(); ++k)
      same_.set(block->results[k], arm.back().operands[k]);
    region.splice(block, arm, arm.begin(), std::prev(arm.end()));
    region.erase(block);
  }

  Function& f_;
  const MethodAnswer& answer_;
  Substitution same_;
};

bool asks(const Node& node, Runner runner) {
  return node.op == Op::RunsOn && node.get<Runner>() == runner;
}

std::optional<bool> no_if(bool is_settled) {
  return is_settled ? std::optional(false) : std::nullopt;
}

void settle_version(Task& task, bool on_gpu) {
  choose_methods(task.code, task.code.body, [&](const Node&, bool) { return on_gpu; });
  estimate_task_cost(task);
  finish_pass(task.code, Phase::Memory, "make_gpu_versions");
}

bool search_task(const Node& node, Op op, Placement placement, std::map<Value, bool>& answers) {
  if (node.op == op) return true;
  if (asks(node, Runner::Gpu)) answers[node.result()] = false;
  if (asks(node, Runner::GpuTask) && placement == Placement::Gpu) answers[node.result()] = true;
  const auto answer = node.op == Op::If ? answers.find(node.operands[0]) : answers.end();
  for (std::size_t k = 0; k < node.regions.size(); ++k) {
    if (answer != answers.end() && answer->second != (k == 0)) continue;
    for (const Node& inner : node.regions[k]) {
      if (search_task(inner, op, placement, answers)) return true;
    }
  }
  return false;
}

}  // namespace

Value runs_on(Builder& b, Runner runner, Value work) {
  Node& node = b.insert(Op::RunsOn, {work}, Type::Bool);
  node.attribute = runner;
  return node.result();
}

bool choose_methods(Function& function, Node& construct, const MethodAnswer& answer) {
  return MethodChooser(function, answer).run(construct);
}

void choose_task_methods(Function& function, Node& loop) {
  choose_methods(function, loop,
                 [](const Node& question, bool) { return no_if(asks(question, Runner::Gpu)); });
}

void choose_host_methods(Function& function, Node& construct) {
  choose_methods(function, construct, [](const Node& question, bool is_nested) {
    return no_if(!is_nested && asks(question, Runner::GpuTask));
  });
}

void make_gpu_versions(Job& job) {
  for (Task& task : job.plan.tasks) {
    if (!uses(task.code, Op::RunsOn)) continue;
    if (job.options.placement == Placement::Gpu) {
      settle_version(task, true);
      continue;
    }
    Task version = task;
    settle_version(version, true);
    settle_version(task, false);
    task.gpu_version.push_back(std::move(version));
  }
}

bool contains_in_task(const Node& loop, Op op, Placement placement) {
  std::map<Value, bool> answers;
  return search_task(loop, op, placement, answers);
}

bool drop_gpu_methods(Function& function) {
  return choose_methods(function, function.body, [](const Node&, bool) { return false; });
}

// Those in a `parallel_for` must wait, since it may run as a task or in the host code.
bool keep_gpu_methods(Function& function) {
  return choose_methods(function, function.body, [](const Node& question, bool is_nested) {
    return is_nested ? std::nullopt : std::optional(asks(question, Runner::Gpu));
  });
}

}  // namespace gk::array_passes
