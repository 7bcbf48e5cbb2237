// Control flow. A construct that its lanes leave together is ordinary branches. In a divergent
// one, lanes that leave put their results aside and go off; when none is left on, control falls to
// the end of the innermost divergent construct's region, where others may be waiting their turn.
#include "codegen/emit.h"

#include <algorithm>

#include "codegen/operations.h"
#include "codegen/progression.h"
#include "codegen/reporter.h"

namespace gk::codegen {
namespace {

using ir::Op;
using llvm::BasicBlock;
using llvm::Value;

// An arm this small is cheaper to run for no lanes than to branch around.
bool is_trivial(const ir::Region& region) {
  constexpr std::size_t kMaxNodes = 8;
  return region.size() <= kMaxNodes &&
         std::all_of(region.begin(), region.end(), [](const ir::Node& node) {
           return node.op == Op::Exit ||
                  (ir::info(node.op).effect == ir::Effect::None && node.op != Op::Div);
         });
}

llvm::MDNode* without_unrolling(llvm::LLVMContext& context) {
  llvm::Metadata* option =
      llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"));
  llvm::MDNode* loop = llvm::MDNode::getDistinct(context, {nullptr, option});
  loop->replaceOperandWith(0, loop);
  return loop;
}

class Emitter {
 public:
  explicit Emitter(Group& group)
      : group_(group), b_(group.builder), reporter_(group), threads_(group.mask()) {}

  void run() {
    emit_construct(group_.function.body);
    reporter_.finish();
  }

 private:
  struct Scope {
    const ir::Node* node = nullptr;
    bool divergent = false;
    BasicBlock* region_end = nullptr;  // Where an exit goes, or control when no lane is on.
    BasicBlock* header = nullptr;      // Of a loop.
    std::vector<llvm::AllocaInst*> parameters;
    std::vector<llvm::AllocaInst*> results;
    llvm::AllocaInst* arrived = nullptr;  // The lanes that have left it, if it is divergent.
    bool was_left = false;
    bool passed_over = false;  // Some lanes may leave for a construct further out.
  };

  void emit_region(const ir::Region& region) {
    for (const ir::Node& node : region) {
      Value* result = emit_node(node);
      if (!ir::is_construct(node.op) && !node.results.empty()) {
        group_.define(node.result(), result, &node);
      }
    }
    if (!ir::is_jump(region.back().op)) b_.CreateUnreachable();
  }

  Value* emit_node(const ir::Node& node) {
    switch (node.op) {
      case Op::Table:
        return emit_table(group_, node);
      case Op::Allocate:
        return emit_allocate(group_, node);
      case Op::Capacity:
        return b_.getInt64(group_.function.scratch[node.get<ir::ScratchId>().index].capacity);
      case Op::Atomic:
        return emit_atomic(group_, node);
      case Op::Fence:
      case Op::Barrier:
      case Op::Lane:
      case Op::Ballot:
      case Op::Shuffle:
        return emit_cooperation(group_, node);
      case Op::AllLanesActive:
        return are_together();
      case Op::ReduceMinLanes:
        return reduce_min_lanes(node.operands[0]);
      case Op::Load:
      case Op::Store:
        return emit_access(group_, node);
      case Op::Call:
        return emit_call(group_, node);
      case Op::Check:
        reporter_.check(node);
        return nullptr;
      case Op::Warn:
        reporter_.warn(node);
        return nullptr;
      case Op::Fail:
        reporter_.fail(node);
        return nullptr;
      case Op::Exit:
        emit_exit(node);
        return nullptr;
      case Op::Next:
        emit_next(node);
        return nullptr;
      case Op::If:
      case Op::Block:
      case Op::Loop:
        emit_construct(node);
        return nullptr;
      default:
        return emit_or_put_off(node);
    }
  }

  Value* emit_or_put_off(const ir::Node& node) {
    const std::optional<Progression> progression = find_progression(group_, node);
    if (progression) group_.set_progression(node.result(), *progression);
    const bool can_wait = progression || can_prove_within(group_, node);
    return can_wait && group_.put_off(node) ? nullptr : emit_pure(group_, node);
  }

  Value* reduce_min_lanes(ir::Value value) const {
    if (group_.is_uniform(value)) return group_.scalar(value);
    Value* values = group_.vector(value);
    Value* most = llvm::ConstantInt::get(
        values->getType(),
        llvm::APInt::getSignedMaxValue(values->getType()->getScalarSizeInBits()));
    return b_.CreateIntMinReduce(b_.CreateSelect(group_.mask(), values, most), true);
  }

  Value* are_together() const {
    if (group_.lanes == 1) return b_.getTrue();
    Value* seen = group_.mask();
    if (scopes_.front()->divergent) seen = b_.CreateOr(seen, group_.read(scopes_.front()->arrived));
    return b_.CreateICmpEQ(group_.bits(seen), group_.bits(threads_));
  }

  llvm::AllocaInst* zeroed_variable(llvm::Type* type) {
    llvm::AllocaInst* variable = group_.variable(type);
    b_.CreateStore(llvm::Constant::getNullValue(type), variable);
    return variable;
  }

  void emit_construct(const ir::Node& node) {
    Scope scope;
    scope.node = &node;
    scope.divergent = node.divergent && group_.lanes > 1;
    for (const ir::Value result : node.results) {
      scope.results.push_back(zeroed_variable(group_.held_type(result)));
    }
    Value* entered = scope.divergent ? group_.mask() : nullptr;
    if (scope.divergent) scope.arrived = zeroed_variable(entered->getType());
    BasicBlock* end = group_.new_block("end");
    scope.region_end = end;

    scopes_.push_back(&scope);
    if (node.op == Op::Loop) {
      emit_loop(scope);
    } else if (node.op == Op::Block) {
      emit_region(node.regions[0]);
    } else if (group_.is_uniform(node.operands[0])) {
      emit_uniform_if(node);
    } else {
      emit_varying_if(scope, entered);
    }
    scopes_.pop_back();

    end->moveAfter(&end->getParent()->back());
    b_.SetInsertPoint(end);
    if (scope.divergent) reconverge(scope, entered);
    for (std::size_t k = 0; k < node.results.size(); ++k) {
      group_.define(node.results[k], group_.read(scope.results[k]));
    }
  }

  void reconverge(const Scope& scope, Value* entered) {
    if (!scope.passed_over) return group_.set_mask(entered);
    Value* arrived = group_.read(scope.arrived);
    group_.set_mask(arrived);
    BasicBlock* go_on = group_.new_block("go_on");
    b_.CreateCondBr(group_.any(arrived), go_on, when_no_lane_is_on());
    b_.SetInsertPoint(go_on);
  }

  BasicBlock* when_no_lane_is_on() const {
    const auto is_divergent = [](const Scope* scope) { return scope->divergent; };
    return (*std::find_if(scopes_.rbegin(), scopes_.rend(), is_divergent))->region_end;
  }

  void emit_uniform_if(const ir::Node& node) {
    const std::array arms = {group_.new_block("then"), group_.new_block("else")};
    Value* condition = group_.scalar(node.operands[0]);
    node.role == ir::Role::Rare ? group_.branch_rarely(condition, arms[0], arms[1])
                                : void(b_.CreateCondBr(condition, arms[0], arms[1]));
    for (std::size_t k = 0; k < arms.size(); ++k) {
      b_.SetInsertPoint(arms[k]);
      emit_region(node.regions[k]);
    }
  }

  void emit_varying_if(Scope& scope, Value* entered) {
    const ir::Node& node = *scope.node;
    Value* condition = group_.vector(node.operands[0]);
    const std::array ends = {group_.new_block("otherwise"), scope.region_end};
    for (std::size_t k = 0; k < ends.size(); ++k) {
      scope.region_end = ends[k];
      Value* taking = b_.CreateAnd(entered, k == 0 ? condition : b_.CreateNot(condition));
      group_.set_mask(taking);
      if (!is_trivial(node.regions[k])) {
        BasicBlock* arm = group_.new_block("arm");
        b_.CreateCondBr(group_.any(taking), arm, ends[k]);
        b_.SetInsertPoint(arm);
      }
      emit_region(node.regions[k]);
      b_.SetInsertPoint(ends[k]);
    }
  }

  void set_parameters(const Scope& loop, const ir::Values& values) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      b_.CreateStore(group_.held_like(values[k], loop.node->parameters[k]), loop.parameters[k]);
    }
  }

  void emit_loop(Scope& scope) {
    const ir::Node& node = *scope.node;
    for (const ir::Value parameter : node.parameters) {
      scope.parameters.push_back(group_.variable(group_.held_type(parameter)));
    }
    set_parameters(scope, node.operands);
    scope.header = group_.new_block("loop");
    b_.CreateBr(scope.header);
    b_.SetInsertPoint(scope.header);
    for (std::size_t k = 0; k < node.parameters.size(); ++k) {
      group_.define(node.parameters[k], group_.read(scope.parameters[k]), &node);
    }
    ++group_.loop_depth;
    emit_region(node.regions[0]);
    --group_.loop_depth;
  }

  // Lanes that are off have put their results aside, so their parameters need no protection.
  void emit_next(const ir::Node& node) {
    const Scope& loop = *scopes_.back();
    set_parameters(loop, node.operands);
    group_.target.poll(b_);
    llvm::BranchInst* again = b_.CreateBr(loop.header);
    if (loop.node->role == ir::Role::Remainder)
      again->setMetadata(llvm::LLVMContext::MD_loop, without_unrolling(b_.getContext()));
  }

  void emit_exit(const ir::Node& node) {
    auto outward = scopes_.rbegin();
    for (; (*outward)->node->label != node.label; ++outward) (*outward)->passed_over = true;
    Scope& scope = **outward;
    // The first lanes to arrive have no others' results to spare, unless they may come again.
    const auto is_loop = [](const Scope* inner) { return inner->node->op == Op::Loop; };
    const bool is_first = !std::exchange(scope.was_left, true) &&
                          std::none_of(scopes_.rbegin(), std::next(outward), is_loop);
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      // An undefined pointer is null, since host code may free it. Where lanes diverge nothing is
      // freed, and other lanes may share the result.
      const bool is_pointer = group_.function.type(node.operands[k]) == ir::Type::Pointer;
      if (group_.function.is_undefined(node.operands[k]) && (scope.divergent || !is_pointer))
        continue;
      const ir::Value result = scope.node->results[k];
      Value* value = group_.held_like(node.operands[k], result);
      if (scope.divergent && group_.is_vector(result) && !is_first) {
        value = b_.CreateSelect(group_.mask(), value, group_.read(scope.results[k]));
      }
      b_.CreateStore(value, scope.results[k]);
    }
    if (!scope.divergent) {
      b_.CreateBr(scope.region_end);
      return;
    }
    b_.CreateStore(b_.CreateOr(group_.read(scope.arrived), group_.mask()), scope.arrived);
    b_.CreateBr(when_no_lane_is_on());
  }

  Group& group_;
  Builder& b_;
  Reporter reporter_;
  Value* const threads_;  // The lanes that began.
  std::vector<Scope*> scopes_;
};

}  // namespace

Value* emit_body(const ir::Function& function, Target& target, Builder& builder,
                 llvm::ArrayRef<Value*> arguments, Value* mask) {
  const Builder::FastMathFlagGuard guard(builder);
  if (function.fast_math) {
    // NaN and infinity keep their meaning: NA is a NaN, and checks rest on it.
    llvm::FastMathFlags flags = llvm::FastMathFlags::getFast();
    flags.setNoNaNs(false);
    flags.setNoInfs(false);
    builder.setFastMathFlags(flags);
  }
  Group group(function, target, builder, mask);
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    group.define(function.parameters[k].value, arguments[k]);
  }
  Emitter(group).run();
  const ir::Values& results = function.body.results;
  return results.empty() ? nullptr : group.held_like(results[0], results[0]);
}

}  // namespace gk::codegen
