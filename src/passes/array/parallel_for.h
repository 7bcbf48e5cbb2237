// What the array passes ask of a `parallel_for` and its yields.
#pragma once

#include "ir/arrays.h"
#include "ir/error.h"
#include "ir/rewrite.h"
#include "ir/structured.h"

namespace gk::array_passes {

using namespace ir;

// Whether a `parallel_for` has another inside it.
bool is_nest(const Node& loop);
// Turns an `elements` into a `new` and the stores after it.
void expand_elements(Function& function, Region& region, Region::iterator node);
// Whether one of the nodes directly in a `parallel_for` is of this kind.
bool yields(const Node& loop, Op op);
// Whether the node gives the position of an iteration of `loop` among all its iterations.
bool is_own_offset(const Node& node, const Node& loop);
bool is_filter(const Function& function, const Node& node);
// Whether the node may run once before the loop, even if no iteration would have come to it.
bool is_speculable(const Node& node, const Node& loop);
// The result of the loop that stands for one of its yields.
Value result_of(const Node& loop, const Node& yield);
// Gives that result, which the caller must replace.
Value remove_yield(Node& loop, Region::iterator yield);
// Stores the values of a `collect` as those of the iteration at this offset.
void store_collected(Builder& b, Value array, Value offset, const Node& collect);
// Adds the source locations of one loop to those of another that it is fused into.
void add_origins(Function& function, const Node& from, const Node& into);

}  // namespace gk::array_passes
