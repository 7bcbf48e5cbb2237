// How host code calls the runtime.
#pragma once

#include <array>
#include "passes/array/plan.h"

#include "passes/array/parallel_for.h"

namespace gk::array_passes {

// What host code asks of the runtime. kHostCalls has the arguments of each.
enum class HostCall : std::uint8_t {
  Allocate,
  Free,
  Copy,
  Grow,
  Schedule,
  Launch,
  Combine,
  PrefersGpu,
  Library,
  Return,
  SyncForRead,
  SyncForWrite,
  ReadElement,
  WriteElement,
  CopyElement,
  Draw,
  Print,
  Warn
};
inline constexpr std::size_t kHostCallCount = static_cast<std::size_t>(HostCall::Warn) + 1;

struct HostCallInfo {
  HostCall call;
  const char* name;  // Code is bound to the runtime by this name when it is loaded.
  ir::Type result;
};

// Each call takes the run's pointer and then the arguments in the comment. A longer list of
// arguments goes in the slots. `destination` is 0, or the RType of a result for R plus 1.
inline constexpr std::array<HostCallInfo, kHostCallCount> kHostCalls = {{
    // length, element type, destination
    {HostCall::Allocate, "gk::allocate", ir::Type::Pointer},
    // array
    {HostCall::Free, "gk::free", ir::Type::Int64},
    // array, length, element type, destination
    {HostCall::Copy, "gk::copy", ir::Type::Pointer},
    // array, length, new length, element type. The array may move.
    {HostCall::Grow, "gk::grow", ir::Type::Pointer},
    // task, with its arguments in the slots. Gives the number of chunks, or -1 to run on the host.
    {HostCall::Schedule, "gk::schedule", ir::Type::Int64},
    // stage of that task, array of states. Gives 1 if the device is to combine the states.
    {HostCall::Launch, "gk::launch", ir::Type::Int64},
    // stage, array of states, array for their total, with the epilogue's arguments in the slots
    {HostCall::Combine, "gk::combine", ir::Type::Int64},
    // a number for this question, work, number of arrays, which are in the slots. Gives 1 if a GPU
    // should do that work on them.
    {HostCall::PrefersGpu, "gk::prefers_gpu", ir::Type::Int64},
    // routine, element type, destination, site, with its operands in the slots
    {HostCall::Library, "gk::library", ir::Type::Pointer},
    // which result, with its values in the slots
    {HostCall::Return, "gk::return", ir::Type::Int64},
    // array that the host is about to read, the most accesses that it will make. Gives 1 if the
    // array has stayed where it is, and so must be accessed by the calls for elements.
    {HostCall::SyncForRead, "gk::sync_for_read", ir::Type::Int64},
    // the same, for an array that the host is about to change
    {HostCall::SyncForWrite, "gk::sync_for_write", ir::Type::Int64},
    // array, byte offset, size of the element. Gives its bits.
    {HostCall::ReadElement, "gk::read_element", ir::Type::Int64},
    // the same, bits
    {HostCall::WriteElement, "gk::write_element", ir::Type::Int64},
    // the same, array and byte offset to copy from
    {HostCall::CopyElement, "gk::copy_element", ir::Type::Int64},
    // which draw, four doubles. Gives the complement of the result's bits, or 0 to end the run.
    {HostCall::Draw, "gk::draw", ir::Type::Int64},
    // site, with the values for its call of R in the slots
    {HostCall::Print, "gk::print", ir::Type::Int64},
    // site, whether an iteration has begun since the last warning. Gives 0 to end the run.
    {HostCall::Warn, "gk::warn", ir::Type::Int64},
}};

static_assert(
    [] {
      for (std::size_t k = 0; k < kHostCalls.size(); ++k) {
        if (static_cast<std::size_t>(kHostCalls[k].call) != k) return false;
      }
      return true;
    }(),
    "kHostCalls has a row for each HostCall, in order.");

bool is_host_call(const Function& host, const Node& node, HostCall call);

// Emits calls into a plan's host code.
class HostCalls {
 public:
  // The host function already has its last two parameters.
  HostCalls(Plan& plan, const Options& options);

  Value slots() const { return plan_.host.parameters.back().value; }

  // Also emits the check that ends the run if the runtime asks for that. Calls in a row come to
  // share one.
  Value call(Builder& b, HostCall which, const Values& arguments);
  // Puts an argument in its slot, counting from 0.
  void pass(Builder& b, std::size_t position, Value value);
  bool is_call(const Node& node, HostCall which) const {
    return is_host_call(plan_.host, node, which);
  }

 private:
  Plan& plan_;
  const Options& options_;
};

// Turns the array operations that are left in the host code into calls.
void lower_host_calls(Plan& plan, const Options& options);

// Does the same for its warnings, once the passes have removed those that cannot happen.
void call_warnings(Plan& plan, const Options& options);

}  // namespace gk::array_passes
