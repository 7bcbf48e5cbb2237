// The one list of operations.
#pragma once

#include <array>
#include <cstdint>

#include "ir/attributes.h"

namespace gk::ir {

// What a pass may do with a node.
enum class Effect : std::uint8_t {
  None,        // Cheap and pure: may be removed, shared, or run speculatively.
  Costly,      // Pure, but not worth running speculatively.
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

// The stages through which a function is lowered, in order. It may start at any of them.
enum class Phase : std::uint8_t {
  Arrays,    // Arrays are immutable values.
  Memory,    // Arrays are buffers, but there are still parallel loops and allocations.
  Worklist,  // Only the operations of ir/worklist.h are left to lower.
  Scalar     // The code of one thread. Only this can be emitted.
};
inline constexpr std::array kPhaseNames = {"array", "memory", "worklist", "scalar"};

// The phases in which an operation may occur.
struct Lifetime {
  Phase first;
  Phase last;

  constexpr bool includes(Phase phase) const { return first <= phase && phase <= last; }
};

// What a node is for, where passes must tell it from others with the same operation.
enum class Role : std::uint8_t {
  Usual,
  Speculation,       // A check whose failure means that the code must be compiled more generally.
  PerformanceGuard,  // A speculation on which no access to memory relies.
  Counted,           // A loop whose first parameter counts up to a bound.
  Remainder,         // A loop that runs the few iterations which a faster version has left.
  Copy,              // A `move_or_copy` that must copy.
  Rare,              // An `if` whose condition seldom holds.
  Placed,            // A `parallel_for` that feeds a `place`, and so must stay in the outer loop.
  Tasks,             // A `parallel_for` whose iterations are long, and gain nothing from lanes.
  Converged,         // A barrier or a ballot to which all threads are known to come.
  Scalars,           // A `parallel_for` of one iteration, which keeps scalars on a GPU.
  Fused,             // A nest that stands for several loops, or the `if` that chooses it over them.
  Precomputed,       // An `if` whose first arm is safe to run even where its condition is false.
  FilterCount        // The conversion of a filter's condition, which the scan after it sums.
};
inline constexpr std::array kRoleNames = {"usual",       "speculation", "performance_guard",
                                          "counted",     "remainder",   "copy",
                                          "rare",        "placed",      "tasks",
                                          "converged",   "scalars",     "fused",
                                          "precomputed", "filter_count"};

constexpr unsigned bit_of(Role role) { return 1U << static_cast<unsigned>(role); }

// Each row has the enumerator, the printed name, the number of operands (-1 if it varies), the
// signature, the effect, the lifetime, the type of the attribute, and the roles besides the usual.
// The verifier checks every column but the effect.
// clang-format off
#define GK_OPS(X)                                                                                  \
  X(Add, add, 2, Same, None, Always, Nothing, 0)                                                   \
  X(Sub, sub, 2, Same, None, Always, Nothing, 0)                                                   \
  X(Mul, mul, 2, Same, None, Always, Nothing, 0)                                                   \
  /* Of reals. */                                                                                  \
  X(Div, div, 2, Same, None, Always, Nothing, 0)                                                   \
  /* R's %/% and %%. They are unspecified for an integer divisor of 0. */                          \
  X(FloorDiv, floordiv, 2, Same, Costly, Always, Nothing, 0)                                       \
  X(FloorMod, floormod, 2, Same, Costly, Always, Nothing, 0)                                       \
  X(Neg, neg, 1, Same, None, Always, Nothing, 0)                                                   \
  X(Abs, abs, 1, Same, None, Always, Nothing, 0)                                                   \
  /* b < a ? b : a */                                                                              \
  X(Min, min, 2, Same, None, Always, Nothing, 0)                                                   \
  /* a < b ? b : a */                                                                              \
  X(Max, max, 2, Same, None, Always, Nothing, 0)                                                   \
  X(Sqrt, sqrt, 1, Same, Costly, Always, Nothing, 0)                                               \
  X(Floor, floor, 1, Same, None, Always, Nothing, 0)                                               \
  X(Ceil, ceil, 1, Same, None, Always, Nothing, 0)                                                 \
  X(Trunc, trunc, 1, Same, None, Always, Nothing, 0)                                               \
  /* Halves go to the even neighbour. */                                                           \
  X(Round, round, 1, Same, None, Always, Nothing, 0)                                               \
  /* a * b + c, rounded once. */                                                                   \
  X(Fma, fma, 3, Same, None, Always, Nothing, 0)                                                   \
  X(Math, math, -1, Same, Costly, Always, MathFunction, 0)                                         \
  X(And, and, 2, Same, None, Always, Nothing, 0)                                                   \
  X(Or, or, 2, Same, None, Always, Nothing, 0)                                                     \
  X(Xor, xor, 2, Same, None, Always, Nothing, 0)                                                   \
  X(Not, not, 1, Same, None, Always, Nothing, 0)                                                   \
  /* Both shift by the count modulo the width, and bring in zeros. */                              \
  X(ShiftLeft, shl, 2, Same, None, Always, Nothing, 0)                                             \
  X(ShiftRight, shr, 2, Same, None, Always, Nothing, 0)                                            \
  /* How many of an integer's bits are set. */                                                     \
  X(CountBits, count_bits, 1, Same, None, Always, Nothing, 0)                                      \
  /* The full, unsigned product of the low halves of two i64s. */                                  \
  X(MulLow, mul_low, 2, Same, None, Always, Nothing, 0)                                            \
  /* These three are false if an operand is NaN. */                                                \
  X(Equal, eq, 2, Compare, None, Always, Nothing, 0)                                               \
  X(Less, lt, 2, Compare, None, Always, Nothing, 0)                                                \
  X(LessEqual, le, 2, Compare, None, Always, Nothing, 0)                                           \
  /* Either real is a NaN. */                                                                      \
  X(Unordered, unordered, 2, Compare, None, Always, Nothing, 0)                                    \
  /* 1 <= a <= b, where b is not negative. */                                                      \
  X(Within, within, 2, Compare, None, Always, Nothing, 0)                                          \
  /* The magnitude of the result exceeds the type's maximum. */                                    \
  X(AddOverflows, add_overflows, 2, Compare, None, Always, Nothing, 0)                             \
  X(SubOverflows, sub_overflows, 2, Compare, None, Always, Nothing, 0)                             \
  X(MulOverflows, mul_overflows, 2, Compare, None, Always, Nothing, 0)                             \
  X(Select, select, 3, Other, None, Always, Nothing, 0)                                            \
  /* To an integer it truncates. */                                                                \
  X(Convert, convert, 1, Other, None, Always, Nothing, kFilterCount)                               \
  X(Reinterpret, reinterpret, 1, Other, None, Always, Nothing, 0)                                  \
  /* An i32. */                                                                                    \
  X(Geometry, geometry, 0, Other, None, Always, GeometryQuery, 0)                                  \
  /* One of the function's tables of constants. */                                                 \
  X(Table, table, 0, Other, None, Always, TableId, 0)                                              \
  /* length: a scratch array. */                                                                   \
  X(Allocate, allocate, 1, Other, Reads, Always, ScratchId, 0)                                     \
  /* How many elements a scratch array can hold. */                                                \
  X(Capacity, capacity, 0, Other, None, Always, ScratchId, 0)                                      \
  /* Where this thread's element is in a local array. */                                           \
  X(LocalOffset, local_offset, 1, Same, None, Always, Nothing, 0)                                  \
  /* buffer or table, i64 element offset */                                                        \
  X(Load, load, 2, Other, Reads, Always, Nothing, 0)                                               \
  /* buffer, i64 element offset, value */                                                          \
  X(Store, store, 3, Other, SideEffect, Always, Nothing, 0)                                        \
  /* buffer, offset, values: the old element. */                                                   \
  X(Atomic, atomic, -1, Other, SideEffect, Always, AtomicAccess, 0)                                \
  X(Fence, fence, 0, Other, SideEffect, Always, FenceOrder, 0)                                     \
  /* Given a bool, it counts the threads of the block for which that holds. */                     \
  X(Barrier, barrier, -1, Other, SideEffect, Always, Nothing, kConverged)                          \
  /* An i32: the thread's position in its warp, from 0. */                                         \
  X(Lane, lane, 0, Other, None, Always, Nothing, 0)                                                \
  /* An i64 with a bit for each of the warp's bools. */                                            \
  X(Ballot, ballot, 1, Other, SideEffect, Always, Nothing, kConverged)                             \
  /* number, i32 lane: the number as that lane holds it. */                                        \
  X(Shuffle, shuffle, 2, Other, SideEffect, Always, Nothing, 0)                                    \
  /* Every lane of the group is active or has ended. */                                            \
  X(AllLanesActive, all_lanes_active, 0, Other, Reads, Always, Nothing, 0)                         \
  /* The least integer among the active lanes. */                                                  \
  X(ReduceMinLanes, reduce_min_lanes, 1, Same, Reads, Always, Nothing, 0)                          \
  X(Call, call, -1, Other, SideEffect, Always, RoutineId, 0)                                       \
  /* The condition that must hold, then details as for `fail`. */                                  \
  X(Check, check, -1, Other, SideEffect, Always, Nothing, kSpeculation | kPerformanceGuard)        \
  /* The condition on which to warn. */                                                            \
  X(Warn, warn, 1, Other, SideEffect, Always, Warning, 0)                                          \
  /* A call of R for its effect. The values are as for `return`, but arrays are only lent. */      \
  X(Print, print, -1, Other, SideEffect, ToMemory, Nothing, 0)                                     \
  /* Four doubles give one, from R's own generator. Only host code can draw. */                    \
  X(Draw, draw, 4, Same, SideEffect, ToMemory, Draw, 0)                                            \
  /* buffer, i64: the address that many bytes further on. */                                       \
  X(Advance, advance, 2, Other, None, Always, Nothing, 0)                                          \
  /* These three are described in ir/worklist.h. */                                                \
  X(Worklist, worklist, -1, Other, SideEffect, ToWorklist, WorklistAction, 0)                      \
  X(Invoke, invoke, 0, Other, HasRegions, ToWorklist, InvokeOptions, 0)                            \
  X(ForAll, for_all, -1, Other, HasRegions, ToWorklist, Nothing, 0)                                \
  /* row + column * rows, where 0 <= row < rows. From here to `parallel_for`, see ir/arrays.h. */  \
  X(Offset, offset, 3, Same, None, ToMemory, Nothing, 0)                                           \
  /* array or table, offset */                                                                     \
  X(Index, index, 2, Other, Costly, Arrays, Nothing, 0)                                            \
  /* An array of its operands. */                                                                  \
  X(Elements, elements, -1, Other, Reads, ToMemory, Nothing, 0)                                    \
  /* array, length: an equal array, for a single use to consume. */                                \
  X(MoveOrCopy, move_or_copy, 2, Other, Reads, ToMemory, Nothing, kCopy)                           \
  /* consumed array, offset, value */                                                              \
  X(Update, update, 3, Other, Reads, Arrays, Nothing, 0)                                           \
  /* consumed array, length, new length */                                                         \
  X(Grow, grow, 3, Other, Reads, ToMemory, Nothing, 0)                                             \
  /* The operands are given by kLibrarySignatures. */                                              \
  X(Library, library, -1, Other, Reads, ToMemory, Library, 0)                                      \
  /* work, a double: whether the code runs there. It chooses between two algorithms. */            \
  X(RunsOn, runs_on, 1, Other, Reads, ToMemory, Runner, 0)                                         \
  /* These two take whether to keep this iteration, and then its values. */                        \
  X(Collect, collect, -1, Other, Reads, ToMemory, Nothing, 0)                                      \
  X(Reduce, reduce, -1, Other, Reads, ToMemory, Monoid, 0)                                         \
  /* The number of iterations in which the bool holds. */                                          \
  X(Count, count, 1, Other, Reads, ToMemory, Nothing, 0)                                           \
  /* The total up to and including this iteration. */                                              \
  X(Scan, scan, 1, Other, Reads, ToMemory, Monoid, 0)                                              \
  /* condition, consumed array, offset, value */                                                   \
  X(Scatter, scatter, 4, Other, Reads, Arrays, Nothing, 0)                                         \
  /* condition, number of bins, bin, value */                                                      \
  X(Histogram, histogram, 4, Other, Reads, ToMemory, Monoid, 0)                                    \
  /* An inner map, the total length, and where the map starts in the result. */                    \
  X(Place, place, 3, Other, Reads, Arrays, Nothing, 0)                                             \
  /* length: a buffer. */                                                                          \
  X(New, new, 1, Other, SideEffect, Memory, Nothing, 0)                                            \
  X(Free, free, 1, Other, SideEffect, Memory, Nothing, 0)                                          \
  /* The result of a whole function. */                                                            \
  X(Return, return, -1, Other, SideEffect, ToMemory, ResultId, 0)                                  \
  /* rows, columns */                                                                              \
  X(ParallelFor, parallel_for, 2, Other, HasRegions, ToMemory, OriginId,                           \
    kPlaced | kTasks | kScalars | kFused)                                                          \
  X(If, if, 1, Other, HasRegions, Always, Nothing, kRare | kFused | kPrecomputed)                  \
  X(Block, block, 0, Other, HasRegions, Always, Nothing, 0)                                        \
  X(Loop, loop, -1, Other, HasRegions, Always, Nothing, kCounted | kRemainder)                     \
  X(Exit, exit, -1, Other, Jump, Always, Nothing, 0)                                               \
  X(Next, next, -1, Other, Jump, Always, Nothing, 0)                                               \
  /* Ends the launch. The details for its message are pairs of a number and its NA flag. */        \
  X(Fail, fail, -1, Other, Jump, Always, Nothing, kSpeculation | kPerformanceGuard)
// clang-format on

enum class Op : std::uint8_t {
#define GK_ENUMERATOR(enumerator, ...) enumerator,
  GK_OPS(GK_ENUMERATOR)
#undef GK_ENUMERATOR
};

struct OpInfo {
  const char* name;
  int arity;
  Signature signature;
  Effect effect;
  Lifetime lifetime;
  std::size_t attribute;  // The alternative that its Attribute holds.
  unsigned roles;         // A bit for each.
};

// The words of the last three columns.
namespace op_list {

inline constexpr Lifetime kAlways{Phase::Arrays, Phase::Scalar};
inline constexpr Lifetime kArrays{Phase::Arrays, Phase::Arrays};
inline constexpr Lifetime kMemory{Phase::Memory, Phase::Memory};
inline constexpr Lifetime kToMemory{Phase::Arrays, Phase::Memory};
inline constexpr Lifetime kToWorklist{Phase::Arrays, Phase::Worklist};

using Nothing = std::monostate;

inline constexpr unsigned kSpeculation = bit_of(Role::Speculation);
inline constexpr unsigned kPerformanceGuard = bit_of(Role::PerformanceGuard);
inline constexpr unsigned kCounted = bit_of(Role::Counted);
inline constexpr unsigned kRemainder = bit_of(Role::Remainder);
inline constexpr unsigned kCopy = bit_of(Role::Copy);
inline constexpr unsigned kRare = bit_of(Role::Rare);
inline constexpr unsigned kPlaced = bit_of(Role::Placed);
inline constexpr unsigned kTasks = bit_of(Role::Tasks);
inline constexpr unsigned kConverged = bit_of(Role::Converged);
inline constexpr unsigned kScalars = bit_of(Role::Scalars);
inline constexpr unsigned kFused = bit_of(Role::Fused);
inline constexpr unsigned kPrecomputed = bit_of(Role::Precomputed);
inline constexpr unsigned kFilterCount = bit_of(Role::FilterCount);

inline constexpr std::array kOps = {
#define GK_ROW(enumerator, name, arity, signature, effect, lifetime, attribute, roles) \
  OpInfo{#name,                                                                        \
         arity,                                                                        \
         Signature::signature,                                                         \
         Effect::effect,                                                               \
         k##lifetime,                                                                  \
         Attribute(attribute{}).index(),                                               \
         bit_of(Role::Usual) | (roles)},
    GK_OPS(GK_ROW)
#undef GK_ROW
};

}  // namespace op_list

using op_list::kOps;

constexpr const OpInfo& info(Op op) { return kOps[static_cast<int>(op)]; }
// Of `add`, `sub` or `mul`.
constexpr Op overflow_test(Op op) {
  return op == Op::Add ? Op::AddOverflows : op == Op::Sub ? Op::SubOverflows : Op::MulOverflows;
}
constexpr bool is_pure(Op op) { return info(op).effect <= Effect::Costly; }
constexpr bool is_construct(Op op) { return info(op).effect == Effect::HasRegions; }
constexpr bool is_jump(Op op) { return info(op).effect == Effect::Jump; }

}  // namespace gk::ir
