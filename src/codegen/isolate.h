// Running a compiler so that it can neither end the process nor keep the user waiting.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ir/ir.h"

namespace gk::codegen {

// All that a piece of work leaves behind. Whatever it caches may be lost.
using Reply = std::vector<std::string>;
using Work = std::function<Reply()>;

// Runs `work` here. A fatal error in LLVM becomes a CompileError, and a failure to allocate
// std::bad_alloc. No destructor in `work` then runs, since LLVM's objects are left half made.
void contain(const std::function<void()>& work);

// Runs `work` in a forked child, which is killed if ir::poll() throws. A crash becomes a
// CompileError too. Of an exception, the message and the class in ir/error.h are passed on.
Reply run_isolated(const Work& work);

// For LLVM's work on these functions. A fork costs about as much as a small compile, so it is
// isolated only if it may take long or run out of memory.
Reply run_llvm(const std::vector<const ir::Function*>& functions, const Work& work);

// Runs `work(k)` for each function k, here and in forked children, up to `processes` in all. Work
// that fails has no reply, and nor may other work of the same child. As in run_llvm(), long work is
// done only in a child, so the user can always interrupt.
std::vector<std::optional<Reply>> run_llvm_batch(const std::vector<const ir::Function*>& functions,
                                                 int processes,
                                                 const std::function<Reply(std::size_t)>& work);

}  // namespace gk::codegen
