// Code whose iterations are independent, and so can run in parallel or in any order.
#pragma once

#include "front/eval/control_flow.h"
#include "ir/arrays.h"

namespace gk::front {

class Iterations : public Part {
 public:
  using Part::Part;

  // Makes nothing and returns false if the body changes a variable outside it, or never ends.
  bool parallel_for(ir::Value rows, ir::Value columns,
                    const std::function<void(ir::ParallelForBuilder&)>& body);
  // The same iterations with the same random numbers, but written out one after another.
  void unroll(std::int64_t count, const std::function<void(std::int64_t)>& body);
  bool is_in_parallel_for() const { return depth_ > 0; }
  // If the loop that begins at the point has forced arguments, goes back there, forces them and
  // returns true.
  bool force_earlier(const Checkpoint& point);

 private:
  int depth_ = 0;
};

}  // namespace gk::front
