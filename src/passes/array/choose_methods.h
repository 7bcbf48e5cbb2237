// Choices between algorithms that give the same result, but suit different processors.
//
//   %g = runs_on gpu %work
//   %y = if %g { a parallel method } else { a serial one }
//
// The first arm is always host code, so it may launch kernels and call the library. Each choice is
// made as soon as its answer is known: by a pass, or else by the runtime, given the CPU's work.
//
// The first arm of `runs_on gpu_task` is for a GPU's version of the task that it is in. Where
// all work goes to a GPU, that is the only version.
#pragma once

#include <functional>
#include <optional>

#include "passes/array/parallel_for.h"
#include "passes/array/plan.h"

namespace gk::array_passes {

// `work` is a double, in the units of Schedule::work.
Value runs_on(Builder& b, Runner runner, Value work);

// Given a `runs_on` node, and whether it is in a `parallel_for` inside the construct.
using MethodAnswer = std::function<std::optional<bool>(const Node& question, bool is_nested)>;

// Keeps only the chosen arm of each choice within the construct that has an answer. Returns whether
// there were any.
bool choose_methods(Function& function, Node& construct, const MethodAnswer& answer);

// Makes the choices within a `parallel_for` that is to become a task.
void choose_task_methods(Function& function, Node& loop);

// Makes those within code that stays on the host, apart from its inner parallel loops.
void choose_host_methods(Function& function, Node& construct);

// Whether the loop would still hold this operation as a task.
bool contains_in_task(const Node& loop, Op op, Placement placement);

}  // namespace gk::array_passes
