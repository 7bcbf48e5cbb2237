// What a node says at compile time, beside its operands. Each operation takes one type of attribute
// or none, and the verifier holds it to that.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <variant>

#include "ir/math.h"

namespace gk::ir {

enum class Geometry : std::uint8_t { ThreadIndex, BlockIndex, BlockSize, GridSize };

// Min to Xor are of integers alone. CompareAndSwap takes the expected value first, and compares
// bits. Write is a store that may race, and gives the value that it stores.
// clang-format off
enum class Atomic : std::uint8_t {
  Read, Write, Exchange, Add, Min, Max, And, Or, Xor, CompareAndSwap
};
// clang-format on

// Whose view of memory a fence puts in order.
enum class Scope : std::uint8_t { Warp, Device };

// A launch reports each kind of warning once. The other kinds are numbered as the code meets them.
enum class Warning : std::uint8_t { IntegerOverflow };
inline constexpr int kWarningKinds = 32;

// Add is the machine's. Sum and Residue are the rounded value and the error of a compensated sum.
// Product is compensated too, and has an exponent of its own, so it leaves the range of doubles
// only if its result does. Min and Max pass on a NaN, and NA before any other. WhichMin takes a
// number and its position, and gives the first position of the least number, or -1.
enum class Monoid : std::uint8_t { Add, Sum, Residue, Product, Min, Max, WhichMin };
inline constexpr std::array kMonoidNames = {"add", "sum", "residue",  "product",
                                            "min", "max", "which_min"};

// Routines of the runtime, which do not fuse. ir/arrays.h has their signatures.
enum class Library : std::uint8_t { Sort, Order, Select, Product };
inline constexpr std::array kLibraryNames = {"sort", "order", "select", "product"};

// What a `runs_on` node asks about. See passes/array/choose_methods.h.
enum class Runner : std::uint8_t {
  Gpu,     // This is host code, and a GPU should do the work.
  GpuTask  // This is in a task that a GPU runs, whose threads may share any inner parallel loop.
};
inline constexpr std::array kRunnerNames = {"gpu", "gpu_task"};

// What a `draw` node asks of R's generator. Most take the parameters of R's C function of that
// name, and Index gives an integer from 0 to below its operand. The last three make a call of
// `sample.int()`: Weight adds an element to its `prob`, Sample takes its other arguments and runs
// it, and Sampled gives the next element of its result.
// clang-format off
enum class Draw : std::uint8_t {
  Uniform, Normal, LogNormal, Exponential, Weibull, Logistic, Cauchy, Gamma, ChiSquared, Beta, T, F,
  Poisson, Binomial, Geometric, NegativeBinomial, NegativeBinomialByMean, Index,
  Weight, Sample, Sampled
};
inline constexpr std::array kDrawNames = {
    "runif", "rnorm", "rlnorm", "rexp", "rweibull", "rlogis", "rcauchy", "rgamma", "rchisq", "rbeta",
    "rt", "rf", "rpois", "rbinom", "rgeom", "rnbinom", "rnbinom_mu", "index",
    "weight", "sample", "sampled"};
// clang-format on
static_assert(kDrawNames.size() == static_cast<std::size_t>(Draw::Sampled) + 1);

// What a `worklist` node does. See worklist.h.
enum class WorklistOp : std::uint8_t {
  Items,      // A pointer to the i32 items of the worklist,
  Length,     // and an i64 count of them.
  Push,       // An i32 for the next invocation.
  Retry,      // An i32 for this one.
  Give,       // A double for the invocation's reduction,
  Reduced,    // whose result this is, on the host.
  Spare,      // A pointer to scratch i32s, twice as many as the items. Not with Retry.
  Barrier,    // Of all the running threads.
  Pass,       // An i64 that counts the runs of kernels, from 1.
  LockToken,  // An i32 that marks a lock as held. Each run has its own, so old locks lapse.
  Wait,       // Between two attempts at a lock. Ends the thread if another has failed.
  Keep,       // Saves one of the host's variables: an i64 RType and a double.
  Round,      // The host's loop begins a round, where the program may pause.
  Pause       // The program stops, and a later launch resumes here. Only passes make this.
};

enum class Reduction : std::uint8_t { Sum, Min };

struct GeometryQuery {
  Geometry which;
  int axis;

  auto fields() const { return std::tuple(which, axis); }
};

struct AtomicAccess {
  Atomic kind;
  int failure_site = 0;  // Set for R's integer addition, which keeps NA. See expand_atomics.
  // The compiler made it, so it is not one through which a user's threads hand data over.
  bool is_internal = false;

  auto fields() const { return std::tuple(kind, failure_site, is_internal); }
};

struct FenceOrder {
  Scope scope;
  bool is_internal = false;  // A pass made it, and not the user's code.

  auto fields() const { return std::tuple(scope, is_internal); }
};

struct WorklistAction {
  WorklistOp op;
  int number = 0;                        // Of Keep's variable, from 0, or of a Pause, from 1.
  Reduction reduction = Reduction::Sum;  // Of a Give.

  auto fields() const { return std::tuple(op, number, reduction); }
};

struct InvokeOptions {
  Reduction reduction;
  bool drains;  // The items are used up even if the kernel has no push.

  auto fields() const { return std::tuple(reduction, drains); }
};

// A position in one of the function's lists.
template <class List>
struct Id {
  int index;

  auto fields() const { return std::tuple(index); }
};
using RoutineId = Id<struct Routines>;
using TableId = Id<struct Tables>;
using ScratchId = Id<struct ScratchArrays>;
using OriginId = Id<struct Origins>;
using ResultId = Id<struct FunctionResults>;  // That list is the front end's.

template <class T, class = decltype(&T::fields)>
bool operator<(const T& a, const T& b) {
  return a.fields() < b.fields();
}
template <class T, class = decltype(&T::fields)>
bool operator==(const T& a, const T& b) {
  return a.fields() == b.fields();
}

using Attribute = std::variant<std::monostate, MathFunction, GeometryQuery, AtomicAccess,
                               FenceOrder, Warning, Monoid, Library, Runner, Draw, WorklistAction,
                               InvokeOptions, RoutineId, TableId, ScratchId, OriginId, ResultId>;

}  // namespace gk::ir
