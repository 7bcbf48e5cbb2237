// The emitter's view of an NVIDIA GPU.
#pragma once

#include <optional>

#include "codegen/target.h"

namespace gk::nvidia {

inline constexpr unsigned kGlobalSpace = 1;

// Serves one function.
class GpuTarget final : public emit::Target, emit::WarpOperations {
 public:
  // `mailbox` is the function's pointer to a Mailbox, or null if it has nowhere to report to.
  GpuTarget(const std::optional<ir::Dim3>& block_size, llvm::Value* mailbox)
      : block_size_(block_size), mailbox_(mailbox) {}

  int lanes() const override { return 1; }
  unsigned table_address_space() const override { return kGlobalSpace; }
  llvm::Value* geometry(emit::Builder& builder, ir::Geometry which, int axis) override;
  llvm::Value* math(emit::Builder& builder, ir::MathFunction function,
                    llvm::ArrayRef<llvm::Value*> arguments, llvm::Value* mask) override;
  llvm::FunctionCallee routine(llvm::Module& module, const ir::Routine& routine) override;
  llvm::Value* shared_array(emit::Builder& builder, const ir::Function& function,
                            int index) override;
  llvm::Value* barrier(emit::Builder& builder, llvm::Value* count) override;
  void fence(emit::Builder& builder, ir::Scope scope) override;
  WarpOperations* warp() override { return this; }
  void fail(emit::Builder& builder, llvm::Value* site, llvm::Value* lane,
            llvm::ArrayRef<llvm::Value*> details) override;
  void warn(emit::Builder& builder, ir::Warning warning, int site) override;

 private:
  llvm::Value* lane(emit::Builder& builder) override;
  llvm::Value* ballot(emit::Builder& builder, llvm::Value* vote) override;
  llvm::Value* shuffle(emit::Builder& builder, llvm::Value* value, llvm::Value* lane) override;
  llvm::Value* field(emit::Builder& builder, std::size_t offset) const;
  void raise_flag(emit::Builder& builder) const;

  std::optional<ir::Dim3> block_size_;
  llvm::Value* mailbox_;
  std::map<int, llvm::GlobalVariable*> shared_arrays_;
};

}  // namespace gk::nvidia
