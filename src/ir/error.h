// The exceptions that leave the compiler. The driver turns each into a classed R condition.
#pragma once

#include <stdexcept>
#include <string>

namespace gk {

// The program cannot be compiled as it stands.
struct CompileError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A driver, a toolkit or a device is missing, or refused what it was asked.
struct DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The caller passed something unusable.
struct ArgumentError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Our bug, never the user's.
struct InternalError : std::logic_error {
  using std::logic_error::logic_error;
};

// R compiles with NDEBUG, so invariants throw rather than assert.
inline void ensure(bool holds, const char* invariant) {
  if (!holds) throw InternalError(invariant);
}

}  // namespace gk
