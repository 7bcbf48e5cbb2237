#include "control_flow.h"

namespace ptxsim {
namespace {

template <class F>
void for_each_target(const Code& code, uint32_t at, const BranchTables& tables, F visit) {
  const Instruction& in = code[at];
  if (in.flow == Flow::kBranch || in.flow == Flow::kSpin) visit(at + in.offset);
  if (in.flow == Flow::kTable)
    for (const int64_t distance : tables[in.mode]) visit(at + distance);
}

}  // namespace

std::vector<BasicBlock> basic_blocks(const Code& code, const BranchTables& tables) {
  std::vector<bool> begins(code.size() + 1);
  begins[0] = true;
  for (uint32_t at = 0; at < code.size(); ++at) {
    if (code[at].flow != Flow::kNext && code[at].flow != Flow::kControl) begins[at + 1] = true;
    for_each_target(code, at, tables, [&](uint32_t target) { begins[target] = true; });
  }

  std::vector<BasicBlock> blocks;
  std::vector<uint32_t> block_at(code.size());
  for (uint32_t at = 0; at < code.size(); ++at) {
    if (begins[at]) blocks.push_back({at, at});
    ++blocks.back().end;
    block_at[at] = blocks.size() - 1;
  }

  for (uint32_t from = 0; from < blocks.size(); ++from) {
    const auto connect = [&](uint32_t target) {
      blocks[from].successors.push_back(block_at[target]);
      blocks[block_at[target]].predecessors.push_back(from);
    };
    const uint32_t last = blocks[from].end - 1;
    for_each_target(code, last, tables, connect);
    if (falls_through(code[last])) connect(last + 1);
  }
  return blocks;
}

}  // namespace ptxsim
