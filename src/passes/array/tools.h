// What the passes of this folder share, most of it questions about code.
#pragma once

#include <functional>

#include "ir/arrays.h"
#include "ir/error.h"
#include "ir/rewrite.h"
#include "ir/structured.h"

namespace gk::array_passes {

using namespace ir;

// What a node and those within it do, besides giving results.
struct Effects {
  bool fails = false;
  bool guesses = false;  // It fails if a guess is wrong.
  bool warns = false;
  bool acts = false;     // It writes to memory, or deals with other threads.
  bool loads = false;    // From memory that may change.
  bool escapes = false;  // It jumps out of itself.
};
Effects effects_of(const Node& node);

// Whether a plan that does not reorder must leave it ahead of the checks that follow it.
bool precedes_checks(const Function& function, const Node& node);

// Whether an `over` has another inside it.
bool is_nest(const Node& over);
// Whether one of the nodes directly in an `over` is of this kind.
bool yields(const Node& over, Op op);
// Whether the node gives the place of a round of `over` among all its rounds.
bool is_own_offset(const Node& node, const Node& over);
// The bound of a counted loop, or null.
Value most_rounds(const Node& loop);
bool is_filter(const Function& function, const Node& node);
// The result of the `over` that stands for one of its yields.
Value result_of(const Node& over, const Node& yield);
// Gives that result, which the caller must replace.
Value remove_yield(Node& over, Region::iterator yield);
// Stores the values of a `collect` as those of the round at this offset.
void store_parts(Builder& b, Value array, Value offset, const Node& collect);
// Whether this operand is the result of an `own`, and takes its memory.
bool consumes(const Node& node, std::size_t operand);

// Rough cycles for one scalar thread. The first is of the node alone.
double own_cost(const Function& function, const Node& node);
double cost(const Function& function, const Node& node);
inline constexpr double kCostOfALoop = 1000;
double round_cost(const Function& function, const Node& over);

// Calls `visit(region, node)` on each node within, inner ones first. It may erase that node.
using Visitor = std::function<void(Region&, Region::iterator)>;
void for_each_node(Node& construct, const Visitor& visit);

}  // namespace gk::array_passes
