#include "targets/cpu/codegen/entry.h"

#include <llvm/IR/MDBuilder.h>

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "codegen/emit.h"
#include "ir/error.h"
#include "targets/cpu/codegen/barrier_splitter.h"
#include "targets/cpu/codegen/context.h"
#include "targets/cpu/codegen/control.h"
#include "targets/cpu/codegen/lanes.h"
#include "targets/cpu/machine/imports.h"
#include "targets/cpu/math/libm.h"
#include "targets/cpu/math/vector_math.h"

namespace gk::cpu {
namespace {

using codegen::Builder;
using llvm::BasicBlock;
using llvm::Value;
using runtime::Report;

// Local arrays up to this size in all stay on the stack, where LLVM can tell them apart.
constexpr std::int64_t kStackBytes = 65536;

// Host code that uses an elementary function in more places than this calls one copy of it. Each
// copy would cost LLVM a millisecond or two.
constexpr int kMaxInlinedCopies = 3;

// Before the kernel's own parameters come the context and the workspace.
constexpr int kLeadingParameters = 2;

// Whether the kernel is a grid-stride loop along x alone, as the kernels of tasks are. The loop
// over its blocks then takes no time that counts.
bool has_long_blocks_in_a_row(const ir::Function& kernel) {
  bool reads_grid_size = false;
  bool reads_other_axes = false;
  ir::walk(kernel.body, [&](const ir::Node& node) {
    if (node.op != ir::Op::Geometry) return;
    const auto [which, axis] = node.get<ir::GeometryQuery>();
    reads_grid_size = reads_grid_size || which == ir::Geometry::GridSize;
    reads_other_axes = reads_other_axes || axis != 0;
  });
  return reads_grid_size && !reads_other_axes && ir::uses(kernel, ir::Op::Loop);
}

// Emits a function of the context and the kernel's parameters that runs the context's blocks.
class HostTarget final : public codegen::Target {
 public:
  HostTarget(const ir::Function& kernel, const Machine& machine)
      : kernel_(kernel),
        machine_(machine),
        math_(machine),
        block_size_(*kernel.block_size),
        lanes_(choose_lanes(kernel, machine)),
        groups_in_row_((block_size_[0] + lanes_ - 1) / lanes_),
        groups_(groups_in_row_ * block_size_[1] * block_size_[2]) {
    if (groups_ > 1 && ir::uses(kernel, ir::Op::Barrier)) splitter_.emplace();
    // A block runs on one core, so it has its shared arrays to itself.
    ir::walk(kernel.body, [&](const ir::Node& node) {
      if (node.op == ir::Op::Allocate) contention_bits_[node.result()] = 0;
      if (node.op == ir::Op::Math) ++math_uses_[node.get<ir::MathFunction>()];
    });
    const std::vector<Accumulator> accumulators = find_accumulators(kernel);
    for (std::size_t k = 0; k < accumulators.size(); ++k) {
      contention_bits_[kernel.parameters[accumulators[k].array].value] = contention_bit(k);
    }
  }

  // Returns the size of the workspace.
  std::size_t define(llvm::Function& function) {
    Builder builder(BasicBlock::Create(function.getContext(), "start", &function));
    context_ = function.getArg(0);
    workspace_ = function.getArg(1);
    for (llvm::Argument& argument : llvm::drop_begin(function.args(), kLeadingParameters)) {
      arguments_.push_back(&argument);
    }
    Value* saved_countdown = field(builder, offsetof(Context, countdown));
    countdown_ = builder.CreateAlloca(builder.getInt32Ty(), nullptr, "countdown");
    builder.CreateStore(builder.CreateLoad(builder.getInt32Ty(), saved_countdown), countdown_);
    leave_ = add_block(builder, "leave");
    Builder(leave_).CreateRetVoid();
    emit_blocks(builder);
    builder.CreateStore(builder.CreateLoad(builder.getInt32Ty(), countdown_), saved_countdown);
    builder.CreateBr(leave_);
    if (splitter_) splitter_->cut(*frame_);
    return frame_->close() * (splitter_ ? groups_ : 1);
  }

  int lanes() const override { return lanes_; }
  bool has_cheap_failures() const override { return true; }
  bool gains_from_prefetch() const override { return true; }
  bool has_fma() const override { return machine_.has_fma(); }
  bool has_cheap_masks() const override { return machine_.isa == Isa::Avx512; }

  Value* geometry(Builder& builder, ir::Geometry which, int axis) override {
    if (which == ir::Geometry::ThreadIndex) return thread_[axis];
    if (which == ir::Geometry::BlockIndex) return block_[axis];
    if (which == ir::Geometry::GridSize) return grid_[axis];
    return builder.getInt32(block_size_[axis]);
  }

  Value* math(Builder& builder, ir::MathFunction function, llvm::ArrayRef<Value*> arguments,
              Value* mask) override {
    if (kernel_.is_whole_function && math_uses_[function] > kMaxInlinedCopies)
      return math_.emit_call(builder, function, arguments);
    return math_.emit(builder, function, arguments, mask);
  }

  llvm::FunctionCallee routine(llvm::Module& module, const ir::Routine& routine) override {
    const std::string name = routine.is_host_routine ? routine.name : name_in_libm(routine);
    std::vector<llvm::Type*> parameters;
    for (const ir::Type type : routine.parameters) {
      parameters.push_back(codegen::llvm_type(module.getContext(), type));
    }
    llvm::Type* result = codegen::llvm_type(module.getContext(), *routine.result);
    return declare_import(module, name, llvm::FunctionType::get(result, parameters, false),
                          routine.touches_arrays    ? llvm::MemoryEffects::unknown()
                          : routine.is_host_routine ? llvm::MemoryEffects::inaccessibleMemOnly()
                                                    : llvm::MemoryEffects::none());
  }

  Value* shared_array(Builder& builder, const ir::Function& function, int index) override {
    Value*& memory = arrays_[index];
    if (memory == nullptr) {
      llvm::AllocaInst* variable =
          add_variable(builder, array_type(builder, function.scratch[index]));
      variable->setAlignment(llvm::Align(kCacheLine));
      memory = variable;
    }
    return memory;
  }

  Value* local_array(Builder& builder, const ir::Function& function, int index) override {
    const auto [entry, is_new] = arrays_.emplace(index, nullptr);
    if (!is_new) return entry->second;
    const ir::Scratch& array = function.scratch[index];
    const std::int64_t bytes = array.capacity * lanes_ * ir::size_in_bytes(array.type);
    if (splitter_ || stack_bytes_ + bytes > kStackBytes) {
      return entry->second = frame_->add(array_type(builder, array));
    }
    stack_bytes_ += bytes;
    return nullptr;
  }

  Value* barrier(Builder& builder, Value* count) override {
    return splitter_ ? splitter_->barrier(builder, count) : count;
  }

  Value* is_contended(Builder& builder, ir::Value pointer) override {
    const auto found = contention_bits_.find(pointer);
    const std::uint32_t bit =
        found != contention_bits_.end() ? found->second : contention_bit(kMaxAccumulators);
    if (bit == 0) return builder.getFalse();
    Value* contended =
        builder.CreateLoad(builder.getInt32Ty(), field(builder, offsetof(Context, contended)));
    return builder.CreateIsNotNull(builder.CreateAnd(contended, bit));
  }

  void fence(Builder& builder, ir::Scope scope) override {
    if (scope == ir::Scope::Device)
      builder.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
  }

  void fail(Builder& builder, Value* site, Value* lane, llvm::ArrayRef<Value*> details) override {
    builder.CreateStore(site, report_field(builder, offsetof(Report, failed_site)));
    for (int axis = 0; axis < 3; ++axis) {
      Value* index = axis == 0 ? builder.CreateAdd(thread_[0], lane) : thread_[axis];
      builder.CreateStore(
          index, report_field(builder, offsetof(Report, thread) + axis * sizeof(std::int32_t)));
    }
    for (std::size_t i = 0; i < details.size(); ++i) {
      builder.CreateStore(details[i],
                          report_field(builder, offsetof(Report, details) + i * sizeof(double)));
    }
    builder.CreateBr(leave_);
  }

  void warn(Builder& builder, ir::Warning warning, int site) override {
    Value* place = report_field(
        builder, offsetof(Report, warned_sites) + static_cast<int>(warning) * sizeof(std::int32_t));
    Value* old = builder.CreateLoad(builder.getInt32Ty(), place);
    Value* keep = builder.CreateAnd(builder.CreateIsNotNull(old),
                                    builder.CreateICmpULT(old, builder.getInt32(site)));
    builder.CreateStore(builder.CreateSelect(keep, old, builder.getInt32(site)), place);
  }

  void poll(Builder& builder) override {
    llvm::Type* i32 = builder.getInt32Ty();
    Value* left = builder.CreateSub(builder.CreateLoad(i32, countdown_), builder.getInt32(1));
    builder.CreateStore(left, countdown_);
    BasicBlock* ask = add_block(builder, "poll");
    BasicBlock* resume = add_block(builder, "polled");
    branch_rarely(builder, builder.CreateIsNull(left), ask, resume);

    builder.SetInsertPoint(ask);
    Value* callee = builder.CreateLoad(builder.getPtrTy(), field(builder, offsetof(Context, poll)));
    call_rarely(builder, machine_, callee, context_);
    Value* fresh = builder.CreateLoad(i32, field(builder, offsetof(Context, countdown)));
    builder.CreateStore(fresh, countdown_);
    branch_rarely(builder, builder.CreateIsNull(fresh), leave_, resume);
    builder.SetInsertPoint(resume);
  }

 private:
  llvm::Type* array_type(Builder& builder, const ir::Scratch& array) const {
    return llvm::ArrayType::get(codegen::llvm_type(builder.getContext(), array.type),
                                array.capacity * (array.is_shared ? 1 : lanes_));
  }

  Value* field(Builder& builder, std::size_t offset) const {
    return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), context_, offset);
  }

  Value* report_field(Builder& builder, std::size_t offset) const {
    return field(builder, offsetof(Context, report) + offset);
  }

  Value* load_block_number(Builder& builder, std::size_t offset) const {
    return builder.CreateLoad(builder.getInt64Ty(), field(builder, offset));
  }

  // Loads the grid's size, and returns the position in it of the context's first block.
  std::array<Value*, 3> emit_first_position(Builder& builder) {
    llvm::MDNode* positive = llvm::MDBuilder(builder.getContext())
                                 .createRange(llvm::APInt(32, 1), llvm::APInt(32, 1U << 31));
    std::array<Value*, 3> position{};
    Value* rest = load_block_number(builder, offsetof(Context, block));
    for (int axis = 0; axis < 3; ++axis) {
      llvm::LoadInst* size =
          builder.CreateLoad(builder.getInt32Ty(),
                             field(builder, offsetof(Context, grid) + axis * sizeof(std::int32_t)));
      size->setMetadata(llvm::LLVMContext::MD_range, positive);
      grid_[axis] = size;
      Value* divisor = builder.CreateZExt(size, builder.getInt64Ty());
      Value* index = axis == 2 ? rest : builder.CreateURem(rest, divisor);
      // The mask changes nothing, but tells LLVM that the index is not negative.
      position[axis] = builder.CreateAnd(builder.CreateTrunc(index, size->getType()), INT32_MAX);
      rest = builder.CreateUDiv(rest, divisor);
    }
    return position;
  }

  void emit_blocks(Builder& builder) {
    if (kernel_.is_whole_function) return emit_only_block(builder);
    const std::array<Value*, 3> first = emit_first_position(builder);
    BasicBlock* finished = add_block(builder, "finished");
    has_long_blocks_in_a_row(kernel_) ? emit_row(builder, first[0], finished)
                                      : emit_axis(builder, 2, first, finished);
    builder.CreateBr(finished);
    builder.SetInsertPoint(finished);
  }

  // Host code runs once. In a loop over blocks, LLVM would hoist all that depends only on the
  // arguments to the start, and keeping it live from there makes register allocation slow.
  void emit_only_block(Builder& builder) {
    grid_.fill(builder.getInt32(1));
    block_.fill(builder.getInt32(0));
    emit_block(builder);
    builder.CreateStore(builder.getInt64(1), field(builder, offsetof(Context, block)));
  }

  // One loop over all the blocks, which is quicker to compile than a nest of three.
  void emit_row(Builder& builder, Value* first, BasicBlock* finished) {
    emit_loop(builder, "block.x", first, [&](Value* index) {
      block_[0] = index;
      emit_block(builder);
      emit_advance(builder, finished);
      Value* next = builder.CreateAdd(index, builder.getInt32(1), "", true, true);
      Value* wrapped =
          builder.CreateSelect(builder.CreateICmpULT(next, grid_[0]), next, builder.getInt32(0));
      return std::pair<Value*, Value*>(wrapped, builder.getTrue());
    });
  }

  void emit_block(Builder& builder) {
    splitter_ ? splitter_->phases(builder, [&] { emit_groups(builder); }) : emit_groups(builder);
  }

  // A loop for each axis, so that what depends only on y and z is worked out once for a row.
  void emit_axis(Builder& builder, int axis, const std::array<Value*, 3>& first,
                 BasicBlock* finished) {
    constexpr std::array kNames = {"block.x", "block.y", "block.z"};
    // Only the first pass along an axis begins part of the way through.
    Value* start = first[axis];
    for (int outer = axis + 1; outer < 3; ++outer) {
      start = builder.CreateSelect(builder.CreateICmpEQ(block_[outer], first[outer]), start,
                                   builder.getInt32(0));
    }
    emit_loop(builder, kNames[axis], start, [&](Value* index) {
      block_[axis] = index;
      if (axis == 0) {
        emit_block(builder);
        emit_advance(builder, finished);
      } else {
        emit_axis(builder, axis - 1, first, finished);
      }
      Value* next = builder.CreateAdd(index, builder.getInt32(1), "", true, true);
      return std::pair(next, builder.CreateICmpULT(next, grid_[axis]));
    });
  }

  void emit_advance(Builder& builder, BasicBlock* finished) {
    Value* next = builder.CreateAdd(load_block_number(builder, offsetof(Context, block)),
                                    builder.getInt64(1));
    builder.CreateStore(next, field(builder, offsetof(Context, block)));
    Value* end = load_block_number(builder, offsetof(Context, end_block));
    BasicBlock* more = add_block(builder, "more");
    builder.CreateCondBr(builder.CreateICmpSLT(next, end), more, finished);
    builder.SetInsertPoint(more);
  }

  void emit_groups(Builder& builder) {
    emit_count(builder, "thread.z", block_size_[2], 1, [&](Value* z) {
      emit_count(builder, "thread.y", block_size_[1], 1, [&](Value* y) {
        emit_count(builder, "thread.x", block_size_[0], lanes_, [&](Value* x) {
          thread_ = {x, y, z};
          emit_group(builder);
          poll(builder);  // A kernel with no loop of its own may still have very many blocks.
        });
      });
    });
  }

  void emit_group(Builder& builder) {
    Value* mask = emit_group_mask(builder);
    // Groups that run to their end one after another can all use one frame.
    frame_.emplace(builder, workspace_, splitter_ ? group_number(builder) : builder.getInt64(0));
    const auto body = [&] { codegen::emit_body(kernel_, *this, builder, arguments_, mask); };
    splitter_ ? splitter_->turn(builder, *frame_, body) : body();
  }

  Value* group_number(Builder& builder) const {
    Value* row = builder.CreateAdd(builder.CreateMul(thread_[2], builder.getInt32(block_size_[1])),
                                   thread_[1]);
    Value* number = builder.CreateAdd(builder.CreateMul(row, builder.getInt32(groups_in_row_)),
                                      builder.CreateUDiv(thread_[0], builder.getInt32(lanes_)));
    return builder.CreateZExt(number, builder.getInt64Ty());
  }

  Value* emit_group_mask(Builder& builder) const {
    if (lanes_ == 1) return nullptr;
    if (block_size_[0] % lanes_ == 0) return builder.CreateVectorSplat(lanes_, builder.getTrue());
    std::vector<llvm::Constant*> numbers;
    for (int lane = 0; lane < lanes_; ++lane) numbers.push_back(builder.getInt32(lane));
    Value* left = builder.CreateSub(builder.getInt32(block_size_[0]), thread_[0]);
    return builder.CreateICmpSLT(llvm::ConstantVector::get(numbers),
                                 builder.CreateVectorSplat(lanes_, left));
  }

  const ir::Function& kernel_;
  const Machine& machine_;

  VectorMath math_;
  const ir::Dim3 block_size_;
  const int lanes_;
  const std::int64_t groups_in_row_;
  const std::int64_t groups_;
  std::optional<BarrierSplitter> splitter_;  // If groups must wait for each other.
  std::optional<Frame> frame_;
  std::vector<Value*> arguments_;
  std::map<int, Value*> arrays_;  // Null for a local array that the emitter places.
  std::map<ir::Value, std::uint32_t> contention_bits_;
  std::map<ir::MathFunction, int> math_uses_;
  std::int64_t stack_bytes_ = 0;
  Value* workspace_ = nullptr;
  Value* context_ = nullptr;
  Value* countdown_ = nullptr;  // A variable, which ends up in a register.
  BasicBlock* leave_ = nullptr;
  std::array<Value*, 3> grid_{};
  std::array<Value*, 3> block_{};
  std::array<Value*, 3> thread_{};
};

llvm::Function* add_function(llvm::Module& module, const std::string& name,
                             llvm::ArrayRef<llvm::Type*> parameters,
                             llvm::GlobalValue::LinkageTypes linkage) {
  auto* type =
      llvm::FunctionType::get(llvm::Type::getVoidTy(module.getContext()), parameters, false);
  llvm::Function* function = llvm::Function::Create(type, linkage, name, module);
  function->setDoesNotThrow();
  // Many processors with AVX-512 are tuned to split each vector into halves of 256 bits.
  function->addFnAttr("prefer-vector-width", "512");
  function->addFnAttr("min-legal-vector-width", "512");
  return function;
}

// The kernel's parameters are those of a function, as only these can be marked `noalias`.
llvm::Function* declare_blocks(const ir::Function& kernel, llvm::Module& module) {
  std::vector<llvm::Type*> types(kLeadingParameters,
                                 llvm::PointerType::get(module.getContext(), 0));
  for (const ir::Parameter& parameter : kernel.parameters) {
    types.push_back(codegen::llvm_type(module.getContext(), kernel.type(parameter.value)));
  }
  // The prefix keeps a kernel named `exp` apart from the library's function.
  llvm::Function* function =
      add_function(module, "kernel." + kernel.name, types, llvm::Function::InternalLinkage);
  function->getArg(0)->setName("context");
  function->addParamAttr(0, llvm::Attribute::NoAlias);
  function->getArg(1)->setName("workspace");
  function->addParamAttr(1, llvm::Attribute::NoAlias);
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    llvm::Argument* argument = function->getArg(i + kLeadingParameters);
    argument->setName(kernel.parameters[i].name);
    if (kernel.parameters[i].read_only && argument->getType()->isPointerTy()) {
      argument->addAttr(llvm::Attribute::NoAlias);
      argument->addAttr(llvm::Attribute::ReadOnly);
    }
  }
  return function;
}

Value* unpack(Builder& builder, Value* slot, llvm::Type* type) {
  if (type->isPointerTy()) return builder.CreateIntToPtr(slot, type);
  return builder.CreateBitCast(
      builder.CreateTrunc(slot, builder.getIntNTy(type->getScalarSizeInBits())), type);
}

}  // namespace

std::size_t emit_entry(const ir::Function& kernel, const Machine& machine, llvm::Module& module) {
  ensure(kernel.block_size.has_value(), "a kernel for the CPU has a block size");
  llvm::Function* blocks = declare_blocks(kernel, module);
  const std::size_t workspace_bytes = HostTarget(kernel, machine).define(*blocks);

  llvm::Type* pointer = llvm::PointerType::get(module.getContext(), 0);
  llvm::Function* entry = add_function(module, kEntryName, {pointer, pointer, pointer},
                                       llvm::Function::ExternalLinkage);
  Builder builder(BasicBlock::Create(module.getContext(), "start", entry));
  std::vector<Value*> arguments = {entry->getArg(1), entry->getArg(2)};
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    Value* place = builder.CreateConstInBoundsGEP1_64(builder.getInt64Ty(), entry->getArg(0), i);
    arguments.push_back(unpack(builder, builder.CreateLoad(builder.getInt64Ty(), place),
                               blocks->getArg(i + kLeadingParameters)->getType()));
  }
  builder.CreateCall(blocks, arguments);
  builder.CreateRetVoid();
  return workspace_bytes;
}

}  // namespace gk::cpu
