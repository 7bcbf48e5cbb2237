// Lets the user stop a long compile.
#pragma once

namespace gk::ir {

// Throws if the user has interrupted or a time limit has passed. What it throws is R's jump, which
// is no std::exception and must reach the bindings. It may run R code, and so collect garbage. It
// costs a read of the clock, and does nothing on any thread but R's.
void poll();

// What poll() calls on this thread, every few milliseconds at most. It may be null.
void set_poll_hook(void (*hook)());

}  // namespace gk::ir
