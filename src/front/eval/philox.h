// The random number generator, Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
#pragma once

#include <array>

#include "front/eval/part.h"

namespace gk::front {

// Two uniform doubles: the block of the innermost stream that holds the draw with this count.
std::array<ir::Value, 2> draw_block(Lowering& cx, ir::Value count);

// The key of the stream at this depth, from 1. It is made on first use, just before its loop.
ir::Value stream_key(Lowering& cx, std::size_t depth);

}  // namespace gk::front
