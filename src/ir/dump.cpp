#include "ir/dump.h"

namespace gk::ir {
namespace {

thread_local DumpHook dump_hook;

}  // namespace

void set_dump_hook(DumpHook hook) { dump_hook = hook; }

void dump(const Function& function, const char* pass, Phase phase, bool has_changed) {
  if (dump_hook.is_wanted == nullptr || !dump_hook.is_wanted(pass)) return;
  const std::string heading = "*** " + function.name + " after " + pass + " (" +
                              kPhaseNames[static_cast<int>(phase)] + " phase)";
  dump_hook.write(heading + (has_changed ? '\n' + print(function) : ": no change\n"));
}

}  // namespace gk::ir
