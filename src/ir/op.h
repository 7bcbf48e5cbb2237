// The one list of operations.
#pragma once

#include <array>
#include <cstdint>

namespace gk::ir {

// What a pass may do with a node.
enum class Effect : std::uint8_t {
  None,        // Cheap and pure: may be removed, shared, or run when it was not asked for.
  Costly,      // Pure, but not worth running when it was not asked for.
  Reads,       // May be removed, but not moved.
  SideEffect,  // Stays.
  HasRegions,  // Holds regions.
  Jump         // Ends its region.
};

// How operand and result types relate.
enum class Signature : std::uint8_t {
  Same,     // All have one type.
  Compare,  // Operands of one type give a bool.
  Other
};

// Each row: enumerator, printed name, operand count (-1 if it varies), signature, effect.
// clang-format off
#define GK_OPS(X)                                                                                 \
  X(Add, add, 2, Same, None)                                                                      \
  X(Sub, sub, 2, Same, None)                                                                      \
  X(Mul, mul, 2, Same, None)                                                                      \
  X(Div, div, 2, Same, None)             /* Of reals. */                                          \
  X(FloorDiv, floordiv, 2, Same, Costly) /* R's %/%; unspecified for an integer divisor of 0. */  \
  X(FloorMod, floormod, 2, Same, Costly) /* R's %%, likewise. */                                  \
  X(Neg, neg, 1, Same, None)                                                                      \
  X(Abs, abs, 1, Same, None)                                                                      \
  X(Min, min, 2, Same, None)             /* b < a ? b : a */                                      \
  X(Max, max, 2, Same, None)             /* a < b ? b : a */                                      \
  X(Sqrt, sqrt, 1, Same, Costly)                                                                  \
  X(Floor, floor, 1, Same, None)                                                                  \
  X(Ceil, ceil, 1, Same, None)                                                                    \
  X(Trunc, trunc, 1, Same, None)                                                                  \
  X(Round, round, 1, Same, None)         /* Halves go to the even neighbour. */                   \
  X(Fma, fma, 3, Same, None)             /* a * b + c, rounded once. */                           \
  X(Math, math, -1, Same, Costly)                                                                 \
  X(And, and, 2, Same, None)                                                                      \
  X(Or, or, 2, Same, None)                                                                        \
  X(Xor, xor, 2, Same, None)                                                                      \
  X(Not, not, 1, Same, None)                                                                      \
  X(ShiftLeft, shl, 2, Same, None)       /* By the count modulo the width; drops high bits. */    \
  X(ShiftRight, shr, 2, Same, None)      /* Likewise, and brings in zeros. */                     \
  X(MulLow, mul_low, 2, Same, None)      /* The low halves of two i64s, unsigned, in full. */     \
  X(Equal, eq, 2, Compare, None)         /* These three are false beside a NaN. */                \
  X(Less, lt, 2, Compare, None)                                                                   \
  X(LessEqual, le, 2, Compare, None)                                                              \
  X(Unordered, unordered, 2, Compare, None) /* Either real is a NaN. */                           \
  X(Within, within, 2, Compare, None)    /* 1 <= a <= b, where b is not negative. */              \
  X(AddOverflows, add_overflows, 2, Compare, None) /* The magnitude passes the type's maximum. */ \
  X(SubOverflows, sub_overflows, 2, Compare, None)                                                \
  X(MulOverflows, mul_overflows, 2, Compare, None)                                                \
  X(Select, select, 3, Other, None)                                                               \
  X(Convert, convert, 1, Other, None)    /* To an integer it truncates. */                        \
  X(Reinterpret, reinterpret, 1, Other, None)                                                     \
  X(Geometry, geometry, 0, Other, None)  /* An i32. */                                            \
  X(Table, table, 0, Other, None)        /* A pointer to one of the function's tables. */         \
  X(Allocate, allocate, 1, Other, Reads) /* A pointer to a scratch array, for this length. */     \
  X(Capacity, capacity, 0, Other, None)  /* How many elements a scratch array has room for. */    \
  X(LocalOffset, local_offset, 1, Same, None) /* Where this thread's element is in a local array. */  \
  X(Load, load, 2, Other, Reads)         /* pointer, i64 element offset */                        \
  X(Store, store, 3, Other, SideEffect)        /* pointer, i64 element offset, value */                 \
  X(Atomic, atomic, -1, Other, SideEffect)     /* pointer, offset, values; gives the old element. */    \
  X(Fence, fence, 0, Other, SideEffect)                                                                 \
  X(Barrier, barrier, -1, Other, SideEffect)   /* Given a bool, counts it over the block. */            \
  X(Lane, lane, 0, Other, None)          /* An i32: the place in the warp, from 0. */             \
  X(Ballot, ballot, 1, Other, SideEffect)      /* An i64 with a bit for each of the warp's bools. */    \
  X(Shuffle, shuffle, 2, Other, SideEffect)    /* A number, as the i32 lane holds it. */                \
  X(AllLanesActive, all_lanes_active, 0, Other, Reads) /* Every lane of the group is on or has ended. */        \
  X(ReduceMinLanes, reduce_min_lanes, 1, Same, Reads) /* Of an integer, over the lanes that are on. */\
  X(Call, call, -1, Other, SideEffect)                                                                  \
  X(Check, check, -1, Other, SideEffect)       /* What must hold, then details as for `fail`. */        \
  X(Warn, warn, 1, Other, SideEffect)          /* When to warn. */                                      \
  X(Print, print, -1, Other, SideEffect)       /* The doubles in a whole function's message. */         \
  X(Advance, advance, 2, Other, None)    /* A pointer, this many bytes further on. */             \
  X(Worklist, worklist, -1, Other, SideEffect) /* This and the next two: see irregular.h. */          \
  X(Invoke, invoke, 0, Other, HasRegions)                                                          \
  X(ForAll, for_all, -1, Other, HasRegions)                                                        \
  /* The rest, down to `over`, are gone before code is emitted. See ir/arrays.h. */                 \
  X(Offset, offset, 3, Same, None)       /* row + column * rows, where 0 <= row < rows. */        \
  X(Index, index, 2, Other, Costly)      /* array, offset */                                      \
  X(Elements, elements, -1, Other, Reads) /* An array of its operands. */                         \
  X(MoveOrCopy, move_or_copy, 2, Other, Reads)           /* array, length: the same, for one use to consume. */   \
  X(Update, update, 3, Other, Reads)     /* own array, offset, value */                           \
  X(Grow, grow, 3, Other, Reads)         /* own array, length, new length */                      \
  X(Library, library, -1, Other, Reads)                                                           \
  X(Collect, collect, -1, Other, Reads)  /* Whether to keep this round, then its values. */       \
  X(Reduce, reduce, -1, Other, Reads)    /* Likewise. */                                          \
  X(Count, count, 1, Other, Reads)       /* The rounds in which the bool holds. */                \
  X(Scan, scan, 1, Other, Reads)         /* The total up to and including this round. */          \
  X(Scatter, scatter, 4, Other, Reads)   /* whether, own array, offset, value */                  \
  X(Histogram, histogram, 4, Other, Reads) /* whether, bins, bin, value */                        \
  X(Place, place, 3, Other, Reads)       /* An inner map, the total length, its start there. */   \
  X(New, new, 1, Other, SideEffect)            /* Memory for this many elements. */                     \
  X(Free, free, 1, Other, SideEffect)                                                                   \
  X(Return, return, -1, Other, SideEffect)   /* The result of a whole function. */                    \
  X(ParallelFor, parallel_for, 2, Other, HasRegions)     /* rows, columns */                                      \
  X(If, if, 1, Other, HasRegions)                                                                  \
  X(Block, block, 0, Other, HasRegions)                                                            \
  X(Loop, loop, -1, Other, HasRegions)                                                             \
  X(Exit, exit, -1, Other, Jump)                                                                  \
  X(Next, next, -1, Other, Jump)                                                                  \
  X(Fail, fail, -1, Other, Jump)         /* Ends the launch. Pairs of a number and its NA flag. */
// clang-format on

enum class Op : std::uint8_t {
#define GK_ENUMERATOR(enumerator, name, arity, signature, effect) enumerator,
  GK_OPS(GK_ENUMERATOR)
#undef GK_ENUMERATOR
};

struct OpInfo {
  const char* name;
  int arity;
  Signature signature;
  Effect effect;
};

inline constexpr std::array kOps = {
#define GK_ROW(enumerator, name, arity, signature, effect) \
  OpInfo{#name, arity, Signature::signature, Effect::effect},
    GK_OPS(GK_ROW)
#undef GK_ROW
};

constexpr const OpInfo& info(Op op) { return kOps[static_cast<int>(op)]; }
// Of `add`, `sub` or `mul`.
constexpr Op overflow_test(Op op) {
  return op == Op::Add ? Op::AddOverflows : op == Op::Sub ? Op::SubOverflows : Op::MulOverflows;
}
constexpr bool is_pure(Op op) { return info(op).effect <= Effect::Costly; }
constexpr bool is_construct(Op op) { return info(op).effect == Effect::HasRegions; }
constexpr bool is_jump(Op op) { return info(op).effect == Effect::Jump; }

}  // namespace gk::ir
