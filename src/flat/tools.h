// What the passes of this folder share: copying code, and asking about it.
#pragma once

#include <functional>
#include <unordered_map>

#include "ir/error.h"
#include "ir/flat.h"
#include "ir/structured.h"

namespace gk::flat {

using namespace ir;

class Substitution {
 public:
  void set(Value old, Value fresh) { map_[old.id] = fresh; }
  bool empty() const { return map_.empty(); }
  // Follows chains.
  Value operator()(Value value) const;
  // To the operands of the node and of all within it.
  void apply(Node& node) const;

 private:
  std::unordered_map<int, Value> map_;
};

// Copies nodes, giving new names to what they define. The two functions may be one.
class Cloner {
 public:
  Cloner(const Function& from, Function& to) : from_(from), to_(to) {}

  void set(Value old, Value fresh) { values_[old.id] = fresh; }
  Value operator()(Value value);
  Values operator()(const Values& values);
  Node& copy(Builder& b, const Node& node);

 private:
  void rename(Node& node);

  const Function& from_;
  Function& to_;
  std::unordered_map<int, Value> values_;
  std::unordered_map<int, int> labels_;
};

// What the node uses but does not define, constants aside, in order of first use.
Values free_values(const Function& function, const Node& node);

// What a node and those within it do, besides giving results.
struct Behaviour {
  bool fails = false;
  bool guesses = false;  // It fails if a guess is wrong.
  bool warns = false;
  bool acts = false;     // It writes to memory, or deals with other threads.
  bool loads = false;    // From memory that may change.
  bool escapes = false;  // It jumps out of itself.
};
Behaviour behaviour(const Node& node);

bool contains(const Node& node, Op op);
// Whether one of the nodes directly in an `over` is of this kind.
bool yields(const Node& over, Op op);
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

}  // namespace gk::flat
