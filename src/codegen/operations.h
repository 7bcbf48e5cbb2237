// The nodes that hold no regions and do not jump. Each gives its result, in the form that its
// uniformity calls for, or null if it has none.
#pragma once

#include "codegen/group.h"

namespace gk::codegen {

llvm::Value* emit_pure(const Group& group, const ir::Node& node);

// Of scalars or vectors. The least integer is R's NA, so reaching it is an overflow too.
llvm::Value* emit_overflow_test(Builder& b, llvm::Intrinsic::ID operation,
                                llvm::ArrayRef<llvm::Value*> in);
// `%/%` or `%%` of scalars or vectors.
llvm::Value* emit_floor_division(const Group& group, ir::Op op, llvm::Value* x, llvm::Value* y);

llvm::Value* emit_table(Group& group, const ir::Node& node);

// A pointer to a scratch array.
llvm::Value* emit_allocate(Group& group, const ir::Node& node);
llvm::Value* emit_atomic(Group& group, const ir::Node& node);
// A barrier, a fence or a warp operation.
llvm::Value* emit_cooperation(Group& group, const ir::Node& node);

// A load or a store.
llvm::Value* emit_access(Group& group, const ir::Node& node);

llvm::Value* emit_call(Group& group, const ir::Node& node);

}  // namespace gk::codegen
