// A kernel and the functions that it calls, decoded and ready to run.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "device.h"
#include "instruction_kind.h"

namespace ptxsim {

struct Instruction;
struct Warp;

// One bit for each lane of a warp.
using Lanes = uint32_t;
using Handler = void (*)(const Instruction&, Warp&, Lanes);

// An index into a warp's register file. Literals and special registers have rows too, so a handler
// sees only one kind of operand.
using Row = uint32_t;
constexpr Row kTrueRow = 0;
constexpr Row kSinkRow = 1;
constexpr Row kCarryRow = 2;
constexpr Row kFirstFreeRow = 3;

enum class Flow : uint8_t {
  kNext,     // Falls through.
  kBranch,   // Jumps by `offset`; the handler is not called.
  kSpin,     // The same, as the back edge of a loop that only another thread can end.
  kControl,  // The handler may block lanes, or send them into a call.
  kTable,    // The handler jumps, by the branch table that `mode` names.
  kEnd,      // The handler ends the function or the thread.
};

struct Instruction {
  Handler run = nullptr;
  Handler inner = nullptr;  // What `run` calls once it has set the rounding or gathered the lanes.
  int64_t offset = 0;       // Of an address or a branch.
  Row rows[6] = {};         // Those not used are kTrueRow.
  Row guard = kTrueRow;
  uint32_t mode = 0;  // Belongs to the handler.
  uint32_t line = 0;
  Flow flow = Flow::kNext;
  bool guard_negated : 1;
  bool polls : 1;       // It reads what other blocks may be writing.
  uint8_t results = 1;  // A bit for each of `rows` that it writes.
  Kind kind = Kind::kFree;

  Instruction() : guard_negated(false), polls(false) {}

  bool is_guarded() const { return guard != kTrueRow || guard_negated; }

  template <class F>
  void for_each_input(F visit) const {
    visit(guard);
    for (int at = 0; at < 6; ++at)
      if (!(results >> at & 1)) visit(rows[at]);
  }
  template <class F>
  void for_each_result(F visit) const {
    for (uint32_t rest = results; rest; rest &= rest - 1) visit(rows[__builtin_ctz(rest)]);
  }
};

// Each holds distances from the instruction that uses it.
using BranchTables = std::vector<std::vector<int64_t>>;

// Bytes within a function's frame, or within the kernel's parameters.
struct Extent {
  uint32_t offset;
  uint32_t size;
};

struct Routine {
  uint32_t entry = 0;
  Row frame = 0;  // Holds the local address of the frame.
  uint32_t frame_size = 0;
  std::vector<Extent> parameters;
  std::vector<Extent> results;
  // Its own rows, which are saved across a recursive call.
  Row first_row = 0;
  Row end_row = 0;
};

struct CallSite {
  Row frame;  // The caller's.
  std::vector<Extent> arguments;
  std::vector<Extent> results;
};

struct SpecialRegister {
  Row row;
  uint64_t (*read)(const Warp&, int lane, int axis);
  int axis;
  bool is_of_block;  // The same in all lanes, but not in all blocks.
};

struct Program {
  std::vector<Instruction> code;
  Routine kernel;
  std::map<uint64_t, Routine> functions;  // By address.
  std::vector<CallSite> calls;
  BranchTables branch_tables;
  std::vector<std::pair<Row, uint64_t>> constants;
  std::vector<SpecialRegister> special_registers;
  Row row_count = kFirstFreeRow;
  bool has_read_only_loads = false;
  uint32_t parameter_bytes = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t dynamic_shared_start = kReservedSharedBytes;
};

}  // namespace ptxsim
