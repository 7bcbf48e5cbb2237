// The runtime's own functions that code on the CPU can call. The IR and the object code know them
// by name alone, and the names are bound when the code is loaded.
#pragma once

#include <map>
#include <string>

namespace gk::runtime {

// The address of each. A routine must be added before any code that calls it is loaded. The names
// begin with `gk::`, so that none is the name of a C function.
inline std::map<std::string, void*>& host_routines() {
  static std::map<std::string, void*> routines;
  return routines;
}

}  // namespace gk::runtime
