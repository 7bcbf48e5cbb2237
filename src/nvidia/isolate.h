// Compiling users' IR without putting the process at risk.
#pragma once

#include <functional>
#include <string>

namespace gk::nvidia {

// LLVM and libNVVM end the process on IR that they cannot select, and no check made beforehand
// finds all of it. So `work` runs in a forked child. Its result or exception is passed on; a fatal
// error or a crash becomes a CompileError. Whatever it caches is lost.
std::string run_isolated(const std::function<std::string()>& work);

}  // namespace gk::nvidia
