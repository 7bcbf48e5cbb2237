// Moves large local arrays from a thread's stack to a workspace in a GPU's global memory. A driver
// reserves a stack for every thread that the card can hold, however few are launched, and keeps it:
// on an H100, 8 KiB for a thread is 2.2 GB. A workspace has room for one slice of the grid.
//
//   %a = allocate local0              =>     %a = advance .workspace, this thread's place
//   load %a, local_offset %i                 load %a, %i * the threads of a block
//
// The threads of a block interleave their elements, so that a warp's accesses are coalesced.
#include <map>

#include "analysis/def_use.h"
#include "ir/rewrite.h"
#include "ir/structured.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// The compiler may keep such an array in registers.
constexpr std::int64_t kMaxSmallBytes = 256;

// Rounded up, so that the array after it is aligned.
std::int64_t bytes_of(const Scratch& array) {
  return (array.capacity * size_in_bytes(array.type) + 7) / 8 * 8;
}

class WorkspaceMover {
 public:
  explicit WorkspaceMover(Function& function)
      : f_(function),
        def_use_(function),
        start_(function, prologue_),
        block_(function.block_size.value()),
        threads_((volume(block_) + kWarpSize - 1) / kWarpSize * kWarpSize) {}

  std::int64_t run() {
    const std::int64_t bytes = lay_out();
    if (bytes == 0) return 0;
    const Value workspace = add_parameter();
    const Value own =
        start_.mul(linear(Geometry::BlockIndex, Geometry::GridSize), i64(start_, bytes * threads_));
    block_start_ = start_.insert(Op::Advance, {workspace, own}, Type::Pointer).result();
    thread_ = linear(Geometry::ThreadIndex, Geometry::BlockSize);
    walk(f_.body, [&](Node& node) {
      if (is_direct_access(node) && starts_.count(array_of(node.operands[0])) == 0)
        node.operands[1] = def_use_.definition(node.operands[1])->operands[0];
    });
    for_each_node(f_.body, [&](Region& region, Region::iterator node) {
      Builder b(f_, region, node);
      rewrite(b, *node);
    });
    f_.body.regions[0].splice(f_.body.regions[0].begin(), prologue_);
    return bytes * threads_;
  }

 private:
  // The local array that the value is, or -1.
  int array_of(Value value) const {
    const Node* node = def_use_.definition(value, Op::Allocate);
    const int index = node != nullptr ? node->get<ScratchId>().index : -1;
    return index >= 0 && !f_.scratch[index].is_shared ? index : -1;
  }

  bool is_direct_access(const Node& node) const {
    return (node.op == Op::Load || node.op == Op::Store) && array_of(node.operands[0]) >= 0 &&
           def_use_.definition(node.operands[1], Op::LocalOffset) != nullptr;
  }

  // Gives the bytes that each thread moves. Arrays that one pointer may lead to need one layout, so
  // a small array stays only if it is always accessed by name.
  std::int64_t lay_out() {
    std::map<int, bool> must_move;
    walk(f_.body, [&](const Node& node) {
      for (const Value operand : node.operands) {
        const int index = array_of(operand);
        if (index < 0) continue;
        must_move[index] = must_move[index] || !is_direct_access(node) ||
                           bytes_of(f_.scratch[index]) > kMaxSmallBytes;
      }
    });
    std::int64_t bytes = 0;
    for (const auto& [index, moves] : must_move) {
      if (!moves) continue;
      starts_[index] = bytes * threads_;
      bytes += bytes_of(f_.scratch[index]);
    }
    return bytes;
  }

  Value add_parameter() {
    Parameter& workspace = f_.parameters.emplace_back();
    workspace.name = ".workspace";
    workspace.value = f_.add_value(Type::Pointer);
    workspace.is_written = true;
    workspace.may_alias = false;
    return workspace.value;
  }

  Value linear(Geometry index, Geometry size) {
    Value sum = i64(start_, 0);
    for (int axis = 2; axis >= 0; --axis) {
      sum = start_.mul(sum, start_.convert(start_.geometry(size, axis), Type::Int64));
      sum = start_.add(sum, start_.convert(start_.geometry(index, axis), Type::Int64));
    }
    return sum;
  }

  void rewrite(Builder& b, Node& node) {
    const auto become = [&](Op op, Values operands) {
      node.become(op);
      node.operands = std::move(operands);
    };
    if (node.op == Op::LocalOffset) {
      become(Op::Mul, {node.operands[0], i64(b, threads_)});
    } else if (node.op == Op::Allocate && starts_.count(node.get<ScratchId>().index) != 0) {
      const int index = node.get<ScratchId>().index;
      const Value own = b.mul(thread_, i64(b, size_in_bytes(f_.scratch[index].type)));
      become(Op::Advance, {block_start_, b.add(own, i64(b, starts_[index]))});
    }
  }

  Function& f_;
  const DefUse def_use_;
  Region prologue_;
  Builder start_;
  const Dim3 block_;
  const std::int64_t threads_;          // Of a block, in whole warps.
  std::map<int, std::int64_t> starts_;  // Of the arrays that move, in a block's bytes.
  Value block_start_;
  Value thread_;
};

}  // namespace

std::int64_t local_bytes(const Function& function) {
  std::int64_t bytes = 0;
  for (const Scratch& array : function.scratch) bytes += array.is_shared ? 0 : bytes_of(array);
  return bytes;
}

std::int64_t move_locals_to_workspace(Function& function) {
  simplify(function);
  remove_dead_code(function);
  return WorkspaceMover(function).run();
}

}  // namespace gk::passes
