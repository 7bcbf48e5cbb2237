// Loads, stores and calls: the operations that must not touch anything for a lane that is off.
#include <llvm/IR/Module.h>

#include "codegen/emit.h"
#include "codegen/operations.h"
#include "codegen/prefetch.h"

namespace gk::codegen {
namespace {

using llvm::Value;

// The load or store of one node, by the cheapest means that its address allows.
class Access {
 public:
  Access(Group& group, const ir::Node& node)
      : group_(group),
        b_(group.builder),
        pointer_(node.operands[0]),
        offset_(node.operands[1]),
        stored_(node.op == ir::Op::Store ? node.operands[2] : ir::Value{}),
        type_(group.function.type(stored_ ? stored_ : node.result())),
        element_(llvm_type(b_.getContext(), type_)),
        alignment_(ir::size_in_bytes(type_)),
        prefetcher_(group, pointer_, offset_, ir::size_in_bytes(type_)) {}

  Value* emit() {
    const ir::Uniformity uniformity = group_.uniformity(offset_);
    if (!group_.is_uniform(pointer_)) return scattered();
    if (uniformity.uniform()) return single(group_.scalar(offset_));
    if (uniformity.linear() && std::abs(uniformity.stride) == 1) {
      return consecutive(group_.base(offset_), uniformity.stride < 0);
    }
    if (uniformity.kind != ir::Uniformity::Kind::LikelyLinear || std::abs(uniformity.stride) > 1)
      return scattered();
    const Progression likely = group_.has_progression(offset_) ? group_.progression(offset_).value()
                                                               : test_offsets(uniformity.stride);
    return group_.choose(
        b_.CreateNot(likely.holds), [&] { return scattered(); },
        [&]() -> Value* {
          if (uniformity.stride != 0) return consecutive(likely.first, uniformity.stride < 0);
          Value* element = single(likely.first);
          return stored_ ? nullptr : b_.CreateVectorSplat(group_.lanes, element);
        });
  }

 private:
  Progression test_offsets(std::int64_t stride) const {
    Value* offsets = group_.vector(offset_);
    Value* first = b_.CreateExtractElement(offsets, std::uint64_t{0});
    Value* expected = b_.CreateAdd(b_.CreateVectorSplat(group_.lanes, first),
                                   group_.steps(b_.getInt64Ty(), stride));
    return {first, stride, b_.CreateNot(group_.in_any_lane(b_.CreateICmpNE(offsets, expected)))};
  }

  // Whether each lane is at the same element of its own local array.
  bool is_own_row() const {
    const ir::Node* node = group_.definition(offset_);
    return node != nullptr && node->op == ir::Op::LocalOffset;
  }

  Value* single(Value* offset) {
    // A pointer that a loop steps may be outside its array, although the element is inside.
    const ir::Node* source = group_.definition(pointer_);
    const bool may_be_stepped = group_.function.is_constant(offset_) && source != nullptr &&
                                (source->op == ir::Op::Loop || source->op == ir::Op::Advance);
    Value* address = may_be_stepped
                         ? b_.CreateGEP(element_, group_.scalar(pointer_), offset)
                         : b_.CreateInBoundsGEP(element_, group_.scalar(pointer_), offset);
    prefetcher_.after_single(address);
    if (!stored_) return b_.CreateAlignedLoad(element_, address, alignment_);
    // Threads that write one place race, so any of them may win.
    Value* lane = group_.is_uniform(stored_) ? nullptr : group_.first_lane(group_.mask());
    b_.CreateAlignedStore(group_.in_lane(stored_, lane), address, alignment_);
    return nullptr;
  }

  Value* consecutive(Value* first, bool descending) {
    const auto in_memory_order = [&](Value* lanes) {
      return descending && lanes != nullptr ? b_.CreateVectorReverse(lanes) : lanes;
    };
    if (descending) first = b_.CreateSub(first, b_.getInt64(group_.lanes - 1));
    Value* address = b_.CreateGEP(element_, group_.scalar(pointer_), first);
    if (!descending) prefetcher_.after_consecutive(address);
    Value* mask = in_memory_order(group_.mask());
    Value* data = stored_ ? in_memory_order(group_.vector(stored_)) : nullptr;
    llvm::Type* type = group_.vector_type(element_);
    const auto masked = [&]() -> Value* {
      if (!stored_) return b_.CreateMaskedLoad(type, address, alignment_, mask, zeros());
      b_.CreateMaskedStore(data, address, alignment_, mask);
      return nullptr;
    };
    const auto whole = [&]() -> Value* {
      if (!stored_) return b_.CreateAlignedLoad(type, address, alignment_);
      b_.CreateAlignedStore(data, address, alignment_);
      return nullptr;
    };
    if (!stored_ && is_own_row()) return whole();
    // A masked store is never cheap: a load of what it wrote must wait until it reaches the cache.
    if (!stored_ && group_.target.has_cheap_masks() && group_.loop_depth > 0)
      return in_memory_order(masked());
    return in_memory_order(group_.choose(b_.CreateNot(group_.all(mask)), masked, whole));
  }

  Value* scattered() {
    Value* pointer =
        group_.is_uniform(pointer_) ? group_.scalar(pointer_) : group_.vector(pointer_);
    Value* addresses = b_.CreateGEP(element_, pointer, group_.vector(offset_));
    if (!stored_) {
      prefetcher_.after_gather(element_);
      return b_.CreateMaskedGather(group_.vector_type(element_), addresses, alignment_,
                                   group_.mask(), zeros());
    }
    b_.CreateMaskedScatter(group_.vector(stored_), addresses, alignment_, group_.mask());
    return nullptr;
  }

  Value* zeros() const { return llvm::Constant::getNullValue(group_.vector_type(element_)); }

  Group& group_;
  Builder& b_;
  const ir::Value pointer_;
  const ir::Value offset_;
  const ir::Value stored_;
  const ir::Type type_;
  llvm::Type* const element_;
  const llvm::Align alignment_;
  const Prefetcher prefetcher_;
};

}  // namespace

Value* emit_table(Group& group, const ir::Node& node) {
  llvm::SmallVector<llvm::Constant*> entries;
  for (const ir::Value entry : group.function.tables[node.get<ir::TableId>().index]) {
    entries.push_back(llvm::cast<llvm::Constant>(group.scalar(entry)));
  }
  auto* type = llvm::ArrayType::get(entries.front()->getType(), entries.size());
  llvm::Module& module = *group.builder.GetInsertBlock()->getModule();
  auto* table = new llvm::GlobalVariable(
      module, type, true, llvm::GlobalValue::InternalLinkage,
      llvm::ConstantArray::get(type, entries), "__gk_table" + std::to_string(module.global_size()),
      nullptr, llvm::GlobalValue::NotThreadLocal, group.target.table_address_space());
  return group.builder.CreateAddrSpaceCast(table, group.builder.getPtrTy());
}

Value* emit_allocate(Group& group, const ir::Node& node) {
  const ir::Scratch& array = group.function.scratch[node.get<ir::ScratchId>().index];
  if (array.is_shared)
    return group.target.shared_array(group.builder, group.function,
                                     node.get<ir::ScratchId>().index);
  if (Value* placed =
          group.target.local_array(group.builder, group.function, node.get<ir::ScratchId>().index))
    return placed;
  llvm::AllocaInst*& memory = group.local_arrays[node.get<ir::ScratchId>().index];
  if (memory == nullptr) {
    llvm::Type* element = llvm_type(group.builder.getContext(), array.type);
    memory = group.variable(llvm::ArrayType::get(element, array.capacity * group.lanes));
    if (group.lanes > 1) memory->setAlignment(llvm::Align(64));
  }
  return memory;
}

Value* emit_access(Group& group, const ir::Node& node) { return Access(group, node).emit(); }

Value* emit_call(Group& group, const ir::Node& node) {
  Builder& b = group.builder;
  const llvm::FunctionCallee callee = group.target.routine(
      *b.GetInsertBlock()->getModule(), group.function.routines[node.get<ir::RoutineId>().index]);
  return group.for_each_lane(node, [&](Value* lane) {
    llvm::SmallVector<Value*> arguments;
    for (const ir::Value operand : node.operands) arguments.push_back(group.in_lane(operand, lane));
    return b.CreateCall(callee, arguments);
  });
}

}  // namespace gk::codegen
