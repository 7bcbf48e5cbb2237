// The typed, structured IR: the code of one thread, in static single assignment form.
//
// A region is a list of nodes. Three nodes hold regions: `if`, `block` and `loop`. Each has a
// label, and `exit label(values)` leaves it from any depth and gives it its results. A loop also
// has parameters, which `next(values)`, at the end of its body, sets for the next iteration. No
// region runs off its end: the last node jumps, fails, or is a construct that is never left.
//
//   %s = loop L1 (%k = 0, %sum = 0.0) {
//     %more = lt %k, %n
//     if L2 %more { exit L2 } else { exit L1 (%sum) }
//     %x = load %p, %k
//     ...
//     next (%k1, %sum1)
//   }
//
// Operations are the machine's, not R's. The front end carries an integer's NA in a separate bool,
// and never lets the number decide anything while that bool is set. So an integer result that does
// not fit its type is simply unspecified (but harmless), and passes may reason as if it fitted.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "ir/attributes.h"
#include "ir/op.h"
#include "ir/r_type.h"
#include "ir/type.h"

namespace gk::ir {

// An index into its function's table of values.
struct Value {
  int id = -1;

  explicit operator bool() const { return id >= 0; }
  bool operator==(Value other) const { return id == other.id; }
  bool operator!=(Value other) const { return id != other.id; }
  bool operator<(Value other) const { return id < other.id; }
};

using Values = std::vector<Value>;

// How a value differs between threads that are neighbours along x.
struct Uniformity {
  enum class Kind : std::uint8_t {
    Uniform,       // The same in all of them.
    Linear,        // An integer: that of the first thread plus `stride` for each step.
    LikelyLinear,  // Usually linear, perhaps with a stride of 0, but it must be tested.
    Varying
  };
  Kind kind = Kind::Uniform;
  std::int64_t stride = 0;

  bool uniform() const { return kind == Kind::Uniform; }
  bool linear() const { return kind == Kind::Linear; }
  bool operator==(const Uniformity& other) const {
    return kind == other.kind && stride == other.stride;
  }
};

struct ValueInfo {
  // An undefined value fills a place that is never read, such as a variable not yet set.
  enum class Kind : std::uint8_t { Computed, Constant, Undefined };
  Type type = Type::Bool;
  Kind kind = Kind::Computed;
  ArrayType array;           // Of a pointer. See ir/array_types.h.
  std::int64_t integer = 0;  // Of a constant that is not a real.
  double real = 0;           // Of a constant that is.
  Uniformity uniformity;     // Set by analyse_uniformity.
};

inline constexpr int kWarpSize = 32;

// CUDA's limits, which hold on every device so that a kernel runs anywhere.
inline constexpr std::int64_t kMaxSharedBytes = 49152;
inline constexpr std::int64_t kMaxLocalBytes = 524288;

// How many numbers a failure can carry to its message.
inline constexpr int kMaxDetails = 4;

struct Node;
using Region = std::list<Node>;

struct Node {
  Op op = Op::Block;
  Role role = Role::Usual;
  Type element = Type::Double;       // Of the array that it makes.
  std::optional<RType> returned_as;  // If that array may be returned to R.
  Attribute attribute;
  Values operands;
  Values results;

  // The front end's number for the source location, from 1, if the node can fail, touches memory or
  // is a loop. It is 0 for what the compiler adds for its own purposes.
  int site = 0;
  int label = 0;      // Of a construct, or the one that an exit leaves.
  Values parameters;  // Of a loop; its operands are their first values.
  std::vector<Region> regions;
  bool runs_user_code = false;  // Of a loop: R would repeat a warning in each iteration.
  bool divergent = false;       // Neighbouring threads may take different paths through it.

  Value result() const { return results.front(); }

  // The attribute, which must have this type.
  template <class T>
  const T& get() const {
    return std::get<T>(attribute);
  }
  template <class T>
  T& get() {
    return std::get<T>(attribute);
  }

  // Turns it into an operation with no attribute, in the usual role.
  void become(Op other) {
    op = other;
    role = Role::Usual;
    attribute = {};
  }
};

struct Parameter {
  std::string name;
  Value value;
  std::optional<Type> element{};  // Of a pointer, if that is known.
  Value length{};           // Of a pointer: the parameter that bounds its offsets, if one does.
  bool is_written = false;  // Of a pointer, through this name.
  // Of a pointer: nothing writes its array while the kernel runs, by this name or another.
  bool read_only = false;
  bool may_alias = true;  // Of a pointer: another parameter may lead to its array.
  int address_space = 0;  // Of a pointer, as its type declares it for NVIDIA's IR.
  // Of a number: it is integral, and between these two.
  std::optional<std::pair<std::int64_t, std::int64_t>> bounds;
};

// An array that lasts as long as its block or thread. The threads of a group interleave their
// local arrays, so that one subscript reaches one vector.
struct Scratch {
  Type type = Type::Double;
  bool is_shared = false;
  std::int64_t capacity = 0;  // Set by size_scratch.
};

// A function defined outside the module, such as one of libdevice's.
struct Routine {
  std::string name;
  std::optional<Type> result;
  std::vector<Type> parameters;
  // It is one of runtime::host_routines(), which only the CPU can call. Only passes set this, so a
  // user's routine of the same name is never bound to the runtime.
  bool is_host_routine = false;
  bool touches_arrays = false;
};

// CUDA C++, and how to compile it.
struct CudaSource {
  std::string name;
  std::string code;
  std::map<std::string, std::string> headers;
  std::vector<std::string> options;
};

// All of a function but its table of values. It is an aggregate so that ir/fields.h can list it.
struct FunctionFields {
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Routine> routines;
  std::vector<CudaSource> linked;  // Where a GPU finds the routines that are not libdevice's.
  std::vector<Scratch> scratch;
  std::vector<Values> tables;          // Each holds constants of one type.
  std::vector<std::set<int>> origins;  // The sites that were fused into a `parallel_for`.
  // A block: leaving it ends the thread. Its result, if it has one, is a routine's return value.
  Node body;
  // An entry point; otherwise a device routine.
  bool is_kernel = true;
  // The code of a `gpuFunction()`, which runs once and launches its own kernels.
  bool is_whole_function = false;
  // The site at which a thread fails if an array that it makes exceeds its capacity.
  int capacity_site = 0;
  // Reals may be contracted and reassociated.
  bool fast_math = false;
  // The function has exactly its declared parameters, so it has nowhere to report to: a failure
  // just ends the thread, and warnings are dropped.
  bool c_abi = false;
  // It may be given to a runtime::WorkQueue, and does nothing if an earlier launch there has
  // failed.
  bool is_cancellable = false;
  // Neighbouring threads are to run as the lanes of a vector. Set by the passes.
  bool in_lanes = false;
  // Its inner loops run along rows so short that those of the next lanes are worth prefetching.
  bool has_short_rows = false;
  // The only block shape that it will be launched with, if that is known.
  std::optional<Dim3> block_size;
  // With `block_size`: a GPU's processor is to hold so many blocks at once, even if registers must
  // be spilt for that. 0 leaves it to the assembler.
  int min_resident_blocks = 0;
  // No launch has more threads than this along any axis.
  std::int64_t max_threads = std::int64_t{1} << 41;
};

class Function : public FunctionFields {
 public:
  Value add_value(Type type);
  int add_label() { return ++labels_; }
  Value integer(Type type, std::int64_t value);
  Value real(Type type, double value);
  Value boolean(bool value) { return integer(Type::Bool, value ? 1 : 0); }
  // An integer as a constant of any arithmetic type.
  Value number(Type type, std::int64_t value);
  Value undefined(Type type);
  // Gives a value the description that it had in a function that was serialised.
  void restore(Value value, const ValueInfo& info);

  const ValueInfo& operator[](Value value) const { return values_[value.id]; }
  ValueInfo& operator[](Value value) { return values_[value.id]; }
  Type type(Value value) const { return values_[value.id].type; }
  bool is_constant(Value value) const { return (*this)[value].kind == ValueInfo::Kind::Constant; }
  bool is_undefined(Value value) const { return (*this)[value].kind == ValueInfo::Kind::Undefined; }
  // Whether `value` is this constant. Neither real zero counts, as the two differ.
  bool equals(Value value, std::int64_t number) const;
  int value_count() const { return static_cast<int>(values_.size()); }
  int label_count() const { return labels_ + 1; }

 private:
  Value intern(const ValueInfo& info);

  std::vector<ValueInfo> values_;
  std::map<std::tuple<Type, ValueInfo::Kind, std::int64_t>, Value> constants_;
  int labels_ = 0;
};

// Calls `visit` on `node` and then on every node inside it, in program order.
template <class NodeType, class Visit>
void walk(NodeType& node, Visit&& visit) {
  visit(node);
  for (auto& region : node.regions) {
    for (auto& inner : region) walk(inner, visit);
  }
}

// For each value, how many times it is an operand.
std::vector<int> count_uses(const Function& function);

bool uses(const Function& function, Op op);
inline bool uses_warps(const Function& function) {
  return uses(function, Op::Ballot) || uses(function, Op::Lane);
}

// The last phase in which all of the function's operations may occur, and so the one from which it
// must be lowered.
Phase latest_phase(const Function& function);

std::string print(const Function& function);

// Throws InternalError, naming `stage`, unless the function is well formed for the phase. Its
// pointers must have their types.
void verify(const Function& function, Phase phase, const char* stage);

}  // namespace gk::ir
