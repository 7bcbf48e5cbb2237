// The uses of LLVM that every target shares.
#pragma once

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>
#include <llvm/Target/TargetMachine.h>

#include <string>

#include "ir/error.h"

namespace gk::codegen {

// LLVM's default for an error diagnostic is to end the process. While one of these lives, the
// context's errors are kept instead, to be thrown once LLVM's frames have been left.
class Diagnostics {
 public:
  explicit Diagnostics(llvm::LLVMContext& context);
  Diagnostics(const Diagnostics&) = delete;
  Diagnostics& operator=(const Diagnostics&) = delete;
  ~Diagnostics();
  void throw_if_any() const;

 private:
  llvm::LLVMContext& context_;
  std::string errors_;
};

template <class T>
T take(llvm::Expected<T> result) {
  if (!result) throw InternalError(llvm::toString(result.takeError()));
  return std::move(*result);
}

// What LLVM's verifier finds wrong with the module; empty if nothing.
std::string find_faults(const llvm::Module& module);

// How many basic blocks its largest function has.
std::size_t most_blocks(const llvm::Module& module);

// Runs passes named as `opt -passes` takes them, such as "default<O2>".
void run_passes(llvm::Module& module, llvm::TargetMachine& machine, const std::string& passes);

// Assembly text or an object file.
std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine,
                          llvm::CodeGenFileType kind);

std::string print(const llvm::Module& module);

}  // namespace gk::codegen
