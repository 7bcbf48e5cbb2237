// The emitter's view of an NVIDIA GPU.
#pragma once

#include <optional>

#include "codegen/target.h"

namespace gk::nvidia {

inline constexpr unsigned kGlobalSpace = 1;

// Serves one function.
class GpuTarget final : public codegen::Target, codegen::WarpOperations {
 public:
  // `mailbox` is the function's pointer to a Mailbox, or null if it has nowhere to report to.
  GpuTarget(const ir::Function& source, llvm::Value* mailbox)
      : block_size_(source.block_size), is_cancellable_(source.is_cancellable), mailbox_(mailbox) {}

  // Goes before the body of a kernel.
  void return_if_cancelled(codegen::Builder& builder) const;

  int lanes() const override { return 1; }
  unsigned table_address_space() const override { return kGlobalSpace; }
  llvm::Value* geometry(codegen::Builder& builder, ir::Geometry which, int axis) override;
  llvm::Value* math(codegen::Builder& builder, ir::MathFunction function,
                    llvm::ArrayRef<llvm::Value*> arguments, llvm::Value* mask) override;
  llvm::Value* multiply_low_halves(codegen::Builder& builder, llvm::Value* x,
                                   llvm::Value* y) override;
  llvm::FunctionCallee routine(llvm::Module& module, const ir::Routine& routine) override;
  llvm::Value* shared_array(codegen::Builder& builder, const ir::Function& function,
                            int index) override;
  llvm::Value* barrier(codegen::Builder& builder, llvm::Value* count) override;
  void fence(codegen::Builder& builder, ir::Scope scope) override;
  WarpOperations* warp() override { return this; }
  void fail(codegen::Builder& builder, llvm::Value* site, llvm::Value* lane,
            llvm::ArrayRef<llvm::Value*> details) override;
  void warn(codegen::Builder& builder, ir::Warning warning, int site) override;

 private:
  llvm::Value* lane(codegen::Builder& builder) override;
  llvm::Value* ballot(codegen::Builder& builder, llvm::Value* vote) override;
  llvm::Value* shuffle(codegen::Builder& builder, llvm::Value* value, llvm::Value* lane) override;
  llvm::Value* field(codegen::Builder& builder, std::size_t offset) const;
  void raise_flag(codegen::Builder& builder) const;
  void cancel_later_launches(codegen::Builder& builder) const;

  std::optional<ir::Dim3> block_size_;
  bool is_cancellable_;
  llvm::Value* mailbox_;
  std::map<int, llvm::GlobalVariable*> shared_arrays_;
};

}  // namespace gk::nvidia
