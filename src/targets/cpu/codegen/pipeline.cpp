#include "targets/cpu/codegen/pipeline.h"

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "targets/cpu/codegen/lanes.h"
#include "targets/cpu/machine/rare_path.h"

namespace gk::cpu {
namespace {

// The emitter has already vectorised and inlined, so most of default<O2> would find nothing to do.
constexpr const char* kUsualPasses =
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),gvn,instcombine<no-verify-fixpoint>,adce,simplifycfg)";

// The passes on loops and GVN take quadratic time over thousands of branches, and so do parts of
// the optimising code generator. Slower code is then better than a compile of a minute.
constexpr std::size_t kManyBlocks = 10000;
constexpr const char* kLinearPasses = "function(early-cse,adce)";

constexpr const char* kColdPasses = "function(mem2reg)";

// A value that is hoisted or shared across a call of the runtime only moves to the stack, and in
// large code such values take most of the register allocator's time.
constexpr std::size_t kLargeDispatchBlocks = 500;
constexpr const char* kDispatchPasses =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg)";

constexpr const char* kMachineLicm = "Machine Loop Invariant Code Motion";

// Where the time of a kernel goes.
enum class HotSpot : std::uint8_t {
  None,      // It is host code that has only short loops.
  Dispatch,  // It is host code, and each of the user's loops calls the runtime.
  OwnLoops
};

bool calls_runtime(const ir::Function& kernel, const ir::Node& loop) {
  bool calls = false;
  ir::walk(loop, [&](const ir::Node& node) {
    calls = calls || (node.op == ir::Op::Call &&
                      kernel.routines[node.get<ir::RoutineId>().index].touches_arrays);
  });
  return calls;
}

HotSpot find_hot_spot(const ir::Function& kernel) {
  // With fast maths, the pipeline would decide what is contracted.
  if (!kernel.is_whole_function || kernel.fast_math) return HotSpot::OwnLoops;
  bool has_long_loops = false;
  bool has_own_loops = false;
  ir::walk(kernel.body, [&](const ir::Node& node) {
    if (node.op != ir::Op::Loop || node.role == ir::Role::Remainder) return;
    has_long_loops = true;
    has_own_loops = has_own_loops || (node.runs_user_code && !calls_runtime(kernel, node));
  });
  if (!has_long_loops) return HotSpot::None;
  return has_own_loops ? HotSpot::OwnLoops : HotSpot::Dispatch;
}

}  // namespace

Pipeline choose_pipeline(const ir::Function& kernel, const Machine& machine, std::size_t blocks) {
  if (blocks > kManyBlocks) return {kLinearPasses, false};
  const HotSpot hot_spot = find_hot_spot(kernel);
  if (hot_spot == HotSpot::None) return {kColdPasses, false};

  Pipeline pipeline{kUsualPasses};
  std::vector<const char*>& skipped = pipeline.skipped_machine_passes;
  // Scheduling a second time gains nothing on a processor that runs out of order.
  if (machine.code_generator->getTargetTriple().isX86()) skipped.push_back("Post RA top-down");
  // This looks for work that mask registers could do, and takes quadratic time.
  if (!kernel.in_lanes) skipped.push_back("Domain Reassignment");
  // This moves each constant out of the loop over the blocks, and thousands of values that are live
  // everywhere choke the register allocator.
  if (is_huge(kernel)) skipped.push_back(kMachineLicm);
  if (hot_spot == HotSpot::Dispatch && blocks > kLargeDispatchBlocks) {
    pipeline.passes = kDispatchPasses;
    skipped.insert(skipped.end(), {kMachineLicm, "Machine Common Subexpression",
                                   "Machine code sinking", "Machine Instruction Scheduler"});
  }
  return pipeline;
}

void prepare_for_fast_selection(llvm::Module& module) {
  make_rare_calls_plain(module);
  llvm::Function* fabs = module.getFunction("llvm.fabs.f64");
  if (fabs == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(fabs->users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    codegen::Builder builder(call);
    llvm::Value* bits = builder.CreateBitCast(call->getArgOperand(0), builder.getInt64Ty());
    call->replaceAllUsesWith(
        builder.CreateBitCast(builder.CreateAnd(bits, INT64_MAX), call->getType()));
    call->eraseFromParent();
  }
}

}  // namespace gk::cpu
