#include "targets/cpu/codegen/frame.h"

#include <llvm/IR/Module.h>

#include <algorithm>

#include "targets/cpu/codegen/context.h"

namespace gk::cpu {

Frame::Frame(codegen::Builder& builder, llvm::Value* workspace, llvm::Value* group)
    // Inserted by hand, as the builder would fold away the size, which is not yet known.
    : offset_(builder.Insert(llvm::BinaryOperator::CreateNUWMul(group, builder.getInt64(0)))),
      address_(builder.Insert(
          llvm::GetElementPtrInst::CreateInBounds(builder.getInt8Ty(), workspace, {offset_}),
          "frame")) {}

llvm::Value* Frame::add(llvm::Type* type) {
  const std::size_t size = address_->getModule()->getDataLayout().getTypeAllocSize(type);
  const std::size_t start =
      llvm::alignTo(bytes_, std::clamp<std::size_t>(llvm::PowerOf2Ceil(size), 1, kCacheLine));
  bytes_ = start + size;
  codegen::Builder builder(address_->getParent(), std::next(address_->getIterator()));
  return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), address_, start);
}

std::size_t Frame::close() {
  bytes_ = llvm::alignTo(bytes_, kCacheLine);
  offset_->setOperand(1, llvm::ConstantInt::get(offset_->getType(), bytes_));
  return bytes_;
}

}  // namespace gk::cpu
