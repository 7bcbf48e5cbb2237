// Stack allocation, in a kernel: each array that a thread makes becomes one of its local arrays.
//
//   %a = new %n             %a = allocate local0 %n
//   store %a, %i, %v   =>   check (%n <= capacity local0)
//   free %a                 store %a, local_offset %i, %v
#include "passes/array/passes.h"
#include "passes/array/thread_memory.h"

namespace gk::array_passes {
namespace {

class LocalArrays final : public ThreadMemory {
  Values make_buffers(Builder& b, const Node& array, bool /*is_per_lane*/, int count) override {
    Function& f = b.function();
    Values buffers;
    for (int k = 0; k < count; ++k) {
      Node& buffer = b.insert(Op::Allocate, array.operands, Type::Pointer);
      Node& capacity = b.insert(Op::Capacity, {}, Type::Int64);
      buffer.attribute = capacity.attribute = ScratchId{static_cast<int>(f.scratch.size())};
      f.scratch.push_back({array.element, false, 0});
      f[buffer.result()].array = f[array.result()].array;
      b.check(b.less_equal(array.operands[0], capacity.result()), f.capacity_site,
              {array.operands[0], f.boolean(false), capacity.result(), f.boolean(false)});
      buffers.push_back(buffer.result());
    }
    return buffers;
  }

  Value interleave(Builder& b, Value offset) override { return b.apply(Op::LocalOffset, {offset}); }
};

}  // namespace

void assign_local_arrays(Function& function) { LocalArrays().assign(function, function.body, -1); }

}  // namespace gk::array_passes
