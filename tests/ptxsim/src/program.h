// A kernel and the functions that it calls, decoded and ready to run.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "device.h"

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
  kControl,  // The handler may move, block or end lanes.
};

struct Instruction {
  Handler run = nullptr;
  Handler inner = nullptr;  // What `run` calls once it has set the rounding or gathered the lanes.
  int64_t offset = 0;       // Of an address or a branch.
  Row rows[6] = {};         // In the order written, so results come first.
  Row guard = kTrueRow;
  uint32_t mode = 0;  // Belongs to the handler.
  uint32_t line = 0;
  Flow flow = Flow::kNext;
  bool guard_negated = false;
};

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
  // Saved across a recursive call.
  std::vector<Row> registers;
  std::vector<Row> predicates;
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
};

struct Program {
  std::vector<Instruction> code;
  Routine kernel;
  std::map<uint64_t, Routine> functions;  // By address.
  std::vector<CallSite> calls;
  std::vector<std::vector<int64_t>> branch_tables;
  std::vector<std::pair<Row, uint64_t>> constants;
  std::vector<SpecialRegister> special_registers;
  Row row_count = kFirstFreeRow;
  uint32_t parameter_bytes = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t dynamic_shared_start = kReservedSharedBytes;
};

}  // namespace ptxsim
