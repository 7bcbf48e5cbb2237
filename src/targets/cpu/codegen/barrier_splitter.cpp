#include "targets/cpu/codegen/barrier_splitter.h"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "targets/cpu/codegen/context.h"
#include "targets/cpu/codegen/control.h"

namespace gk::cpu {
namespace {

using codegen::Builder;
using llvm::BasicBlock;
using llvm::Value;
using Blocks = llvm::SmallPtrSet<BasicBlock*, 32>;

// The blocks that `work` leads to by `next`, which may be told not to go on from a block.
template <class Next>
Blocks reach(llvm::SmallVector<BasicBlock*> work, Next&& next) {
  Blocks seen;
  while (!work.empty()) {
    BasicBlock* block = work.pop_back_val();
    if (seen.insert(block).second) next(block, work);
  }
  return seen;
}

// The blocks at whose end the value may be needed, and those that use it.
Blocks live_blocks(llvm::Instruction& value) {
  llvm::SmallVector<BasicBlock*> users;
  for (const llvm::Use& use : value.uses()) {
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
    users.push_back(phi != nullptr ? phi->getIncomingBlock(use) : user->getParent());
  }
  return reach(users, [&](BasicBlock* block, auto& work) {
    if (block != value.getParent()) llvm::append_range(work, llvm::predecessors(block));
  });
}

}  // namespace

void BarrierSplitter::phases(Builder& builder, llvm::function_ref<void()> groups) {
  anyone_waits_ = add_variable(builder, builder.getInt1Ty());
  count_ = add_variable(builder, builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(0), count_);
  emit_loop(builder, "phase", builder.getTrue(), [&](Value* is_first) {
    is_first_phase_ = is_first;
    last_count_ = builder.CreateLoad(builder.getInt32Ty(), count_);
    builder.CreateStore(builder.getInt32(0), count_);
    builder.CreateStore(builder.getFalse(), anyone_waits_);
    groups();
    return std::pair(builder.getFalse(), builder.CreateLoad(builder.getInt1Ty(), anyone_waits_));
  });
}

void BarrierSplitter::turn(Builder& builder, Frame& frame, llvm::function_ref<void()> body) {
  llvm::Function& function = *builder.GetInsertBlock()->getParent();
  state_ = frame.add(builder.getInt32Ty());
  turn_end_ = add_block(builder, "turn.done");
  BasicBlock* go_on = add_block(builder, "go_on");
  BasicBlock* begin = add_block(builder, "begin");
  builder.CreateCondBr(is_first_phase_, begin, go_on);
  builder.SetInsertPoint(go_on);
  dispatch_ = builder.CreateSwitch(builder.CreateLoad(builder.getInt32Ty(), state_), turn_end_);

  // New variables go at the front of the function, and new blocks at its end.
  const BasicBlock::iterator older = function.getEntryBlock().begin();
  builder.SetInsertPoint(begin);
  body();
  builder.CreateStore(builder.getInt32(0), state_);
  builder.CreateBr(turn_end_);
  builder.SetInsertPoint(turn_end_);
  for (BasicBlock& block : llvm::make_range(begin->getIterator(), function.end())) {
    body_.push_back(&block);
  }
  for (llvm::Instruction& first : llvm::make_range(function.getEntryBlock().begin(), older)) {
    // The others are shared arrays, or places that one operation uses for a moment.
    auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&first);
    if (variable != nullptr && llvm::isAllocaPromotable(variable)) variables_.push_back(variable);
  }
}

Value* BarrierSplitter::barrier(Builder& builder, Value* count) {
  const Stop stop =
      stops_.emplace_back(Stop{add_block(builder, "arrive"), add_block(builder, "resume")});
  builder.CreateBr(stop.arrive);
  builder.SetInsertPoint(stop.arrive);
  if (count != nullptr) {
    builder.CreateStore(builder.CreateAdd(builder.CreateLoad(count->getType(), count_), count),
                        count_);
  }
  builder.CreateStore(builder.getInt32(stops_.size()), state_);
  builder.CreateStore(builder.getTrue(), anyone_waits_);
  builder.CreateBr(stop.resume);
  builder.SetInsertPoint(stop.resume);
  // A copy that belongs to the body, so that it is kept if it is used after the next barrier.
  return count == nullptr ? nullptr : builder.CreateFreeze(last_count_);
}

std::vector<const BarrierSplitter::Stop*> BarrierSplitter::crossed_by(
    llvm::Instruction& value) const {
  std::vector<const Stop*> crossed;
  if (!value.isUsedOutsideOfBlock(value.getParent())) return crossed;
  const Blocks live = live_blocks(value);
  for (const Stop& stop : stops_) {
    if (stop.resume != value.getParent() && live.contains(stop.resume)) crossed.push_back(&stop);
  }
  return crossed;
}

// The value lives in the frame, unless a loop within one turn computes it. Then it is a variable,
// which goes to the frame only at a barrier.
void BarrierSplitter::keep(llvm::Instruction& value, const std::vector<const Stop*>& crossed,
                           Frame& frame) const {
  llvm::Type* type = value.getType();
  Value* field = frame.add(type);
  const llvm::Align alignment =
      std::min(value.getModule()->getDataLayout().getABITypeAlign(type), llvm::Align(kCacheLine));
  BasicBlock* home = value.getParent();
  const Blocks same_turn = reach(llvm::SmallVector<BasicBlock*>(llvm::successors(home)),
                                 [&](BasicBlock* block, auto& work) {
                                   if (block != turn_end_)
                                     llvm::append_range(work, llvm::successors(block));
                                 });
  llvm::AllocaInst* variable = llvm::DemoteRegToStack(value);
  if (!same_turn.contains(home)) {
    for (llvm::User* user : variable->users()) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(user);
      load != nullptr ? load->setAlignment(alignment)
                      : llvm::cast<llvm::StoreInst>(user)->setAlignment(alignment);
    }
    variable->replaceAllUsesWith(field);
    return;
  }
  for (const Stop* stop : crossed) {
    // At any other barrier the frame already has it.
    if (same_turn.contains(stop->arrive)) {
      Builder before(stop->arrive->getTerminator());
      before.CreateAlignedStore(before.CreateLoad(type, variable), field, alignment);
    }
    Builder after(stop->resume, stop->resume->begin());
    after.CreateStore(after.CreateAlignedLoad(type, field, alignment), variable);
  }
}

void BarrierSplitter::cut(Frame& frame) {
  llvm::DominatorTree dominators(*turn_end_->getParent());
  llvm::PromoteMemToReg(variables_, dominators);
  std::vector<std::pair<llvm::Instruction*, std::vector<const Stop*>>> kept;
  for (BasicBlock* block : body_) {
    for (llvm::Instruction& value : *block) {
      if (auto crossed = crossed_by(value); !crossed.empty()) kept.emplace_back(&value, crossed);
    }
  }
  int state = 0;
  for (const Stop& stop : stops_) {
    stop.arrive->getTerminator()->setSuccessor(0, turn_end_);
    dispatch_->addCase(Builder(stop.resume).getInt32(++state), stop.resume);
  }
  for (const auto& [value, crossed] : kept) keep(*value, crossed, frame);
}

}  // namespace gk::cpu
