// Static allocation of the arrays that a thread or a warp makes. Each `new` has a buffer of its
// own, and further ones if its array can outlive an iteration of a loop around it.
#pragma once

#include "analysis/def_use.h"
#include "passes/array/parallel_for.h"

namespace gk::array_passes {

inline bool makes_array(const Node& node) {
  return node.op == Op::New || node.op == Op::MoveOrCopy;
}

// The results of the nodes whose arrays a pointer may lead to.
std::set<Value> makers_of(const Function& f, const passes::DefUse& def_use, Value pointer);

// For each of those in the construct, its rivals: the loop parameters that may still hold its array
// from an earlier iteration.
std::map<Value, Values> find_rivals(const Function& f, const passes::DefUse& def_use,
                                    const Node& construct);

// The first of the buffers that no rival holds. There is one more of them than there are rivals.
Value unused_buffer(Builder& b, const Values& buffers, const Values& rivals);

class ThreadMemory {
 public:
  virtual ~ThreadMemory() = default;

  // Replaces each `new`, copy and `free` within the construct. An array that is made inside more
  // than `shared_depth` inner parallel loops belongs to one lane, and any other to all of them.
  void assign(Function& function, Node& construct, int shared_depth);

 protected:
  // The addresses of several arrays like this one, after a check that they are long enough.
  virtual Values make_buffers(Builder& b, const Node& array, bool is_per_lane, int count) = 0;
  // Where a lane's element is among those of all lanes.
  virtual Value interleave(Builder& b, Value offset) = 0;
};

}  // namespace gk::array_passes
