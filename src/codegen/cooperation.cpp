// What threads do together. In lanes, a warp is one whole group, so it needs nothing of the target.
#include "codegen/emit.h"
#include "codegen/operations.h"
#include "ir/error.h"

namespace gk::codegen {
namespace {

using ir::Op;
using llvm::Value;

Value* shuffle_lanes(Group& group, ir::Value value, ir::Value source) {
  Builder& b = group.builder;
  if (group.is_uniform(source))
    return group.in_lane(value, b.CreateAnd(group.scalar(source), ir::kWarpSize - 1));
  Value* values = group.vector(value);
  Value* sources = b.CreateAnd(group.vector(source), ir::kWarpSize - 1);
  if (llvm::isa<llvm::Constant>(sources)) return b.CreateShuffleVector(values, values, sources);
  llvm::AllocaInst* memory = group.variable(values->getType());
  b.CreateStore(values, memory);
  llvm::Type* element = values->getType()->getScalarType();
  return b.CreateMaskedGather(values->getType(), b.CreateGEP(element, memory, sources),
                              llvm::Align(element->getScalarSizeInBits() / 8));
}

Value* count_lanes(Group& group, ir::Value flag) {
  Builder& b = group.builder;
  if (group.lanes == 1) return b.CreateZExt(group.scalar(flag), b.getInt32Ty());
  Value* count =
      b.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, group.bits(group.where(group.vector(flag))));
  return b.CreateZExtOrTrunc(count, b.getInt32Ty());
}

}  // namespace

Value* emit_cooperation(Group& group, const ir::Node& node) {
  Builder& b = group.builder;
  Target& target = group.target;
  const ir::Values& in = node.operands;
  if (node.op == Op::Barrier)
    return target.barrier(b, in.empty() ? nullptr : count_lanes(group, in[0]));
  if (node.op == Op::Fence) {
    target.fence(b, node.get<ir::FenceOrder>().scope);
    return nullptr;
  }
  WarpOperations* warp = target.warp();
  ensure(warp != nullptr || group.lanes == ir::kWarpSize, "a warp is one group");
  switch (node.op) {
    case Op::Lane:
      return warp != nullptr ? warp->lane(b) : b.getInt64(0);
    case Op::Ballot:
      return b.CreateZExt(warp != nullptr ? warp->ballot(b, group.scalar(in[0]))
                                          : group.bits(group.where(group.vector(in[0]))),
                          b.getInt64Ty());
    default:
      return warp != nullptr ? warp->shuffle(b, group.scalar(in[0]), group.scalar(in[1]))
                             : shuffle_lanes(group, in[0], in[1]);
  }
}

}  // namespace gk::codegen
