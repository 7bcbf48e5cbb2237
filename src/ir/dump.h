// Shows the IR between passes, to whoever has asked for it.
#pragma once

#include <string>

#include "ir/ir.h"

namespace gk::ir {

struct DumpHook {
  bool (*is_wanted)(const char* pass) = nullptr;
  void (*write)(const std::string& text) = nullptr;
};

// It serves this thread alone, so it may call R.
void set_dump_hook(DumpHook hook);

// Writes a heading, and the function if the pass has changed it.
void dump(const Function& function, const char* pass, Phase phase, bool has_changed);

}  // namespace gk::ir
