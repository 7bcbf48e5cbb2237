// The basic blocks of one function's code.
#pragma once

#include "program.h"

namespace ptxsim {

using Code = std::vector<Instruction>;

struct BasicBlock {
  uint32_t begin;
  uint32_t end;
  // Targets come first, and then the next block if control can fall into it.
  std::vector<uint32_t> successors = {};
  std::vector<uint32_t> predecessors = {};
};

// In the order of the code, whose last instruction must not fall through.
std::vector<BasicBlock> basic_blocks(const Code& code, const BranchTables& tables);

inline bool falls_through(const Instruction& in) {
  return in.flow == Flow::kNext || in.flow == Flow::kControl || in.is_guarded();
}

}  // namespace ptxsim
