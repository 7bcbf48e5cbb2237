// The dialect of LLVM IR that libNVVM reads for every architecture: roughly that of LLVM 7.
#pragma once

#include <llvm/IR/Module.h>

#include <string>

namespace gk::nvidia {

// The first line of printed text, by which it is known again.
inline constexpr const char* kDialectBanner = "; LLVM IR in the dialect of libNVVM\n";

// Rewrites the instructions and intrinsics that the dialect lacks in terms of those it has.
// Throws CompileError where that cannot be done.
void lower_to_dialect(llvm::Module& module);

// Prints a module that has been lowered. Throws CompileError on what the dialect cannot say.
std::string print_dialect(const llvm::Module& module);

// Throws the CompileError for a value that the dialect cannot express.
[[noreturn]] void refuse_in_dialect(const llvm::Value& value);

}  // namespace gk::nvidia
