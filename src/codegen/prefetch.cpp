#include "codegen/prefetch.h"

#include <algorithm>

namespace gk::codegen {
namespace {

using ir::Op;

constexpr int kLine = 64;
constexpr int kFarAhead = 4096;

// Whether each iteration adds a constant above 1 to this parameter of the loop.
bool strides(const ir::Function& function, const ir::Node& loop, ir::Value parameter) {
  const ir::Values& following = loop.regions[0].back().operands;
  return std::any_of(loop.regions[0].begin(), loop.regions[0].end(), [&](const ir::Node& node) {
    return node.op == Op::Add && node.operands[0] == parameter &&
           function.is_constant(node.operands[1]) && function[node.operands[1]].integer > 1 &&
           std::count(following.begin(), following.end(), node.result()) != 0;
  });
}

}  // namespace

Prefetcher::Prefetcher(const Group& group, ir::Value pointer, ir::Value offset, int size)
    : group_(group),
      pointer_(pointer),
      offset_(offset),
      size_(size),
      is_wanted_(group.target.gains_from_prefetch() && group.definition(pointer) == nullptr) {}

void Prefetcher::after_single(llvm::Value* address) const {
  if (is_wanted_ && group_.lanes == 1 && group_.loop_depth > 0 &&
      motion(offset_) == Motion::Element) {
    fetch(address, kFarAhead, size_);
  }
}

void Prefetcher::after_consecutive(llvm::Value* address) const {
  if (!is_wanted_) return;
  const int bytes = group_.lanes * size_;
  const Motion moves = group_.loop_depth == 0 ? Motion::Group : motion(offset_);
  if (moves == Motion::Group) fetch(address, kFarAhead, bytes);
  // Along a row, the prefetch is for the next group. An inner loop usually reads a row that is
  // already in the cache.
  if (moves == Motion::Column && (group_.loop_depth == 1 || group_.function.has_short_rows))
    fetch(address, bytes, bytes);
}

// If each lane goes down a column, there are more streams than the hardware prefetcher follows. The
// lanes take turns to prefetch, so that each cache line is asked for once.
void Prefetcher::after_gather(llvm::Type* element) const {
  const ir::Node* sum = group_.definition(offset_);
  if (!is_wanted_ || sum == nullptr || sum->op != Op::Add) return;
  const int k = group_.is_uniform(sum->operands[0]) ? 0 : 1;
  const ir::Value row = sum->operands[k];
  if (!group_.is_uniform(row) || motion(row) != Motion::Element) return;
  Builder& b = group_.builder;
  llvm::Value* columns = group_.vector(sum->operands[1 - k]);
  llvm::AllocaInst* memory = group_.variable(columns->getType());
  b.CreateStore(columns, memory);
  llvm::Value* first = b.CreateGEP(element, group_.scalar(pointer_), group_.scalar(row));
  const int turns = std::max(1, group_.lanes * size_ / kLine);
  llvm::Value* whose =
      b.CreateAnd(b.CreateMul(group_.scalar(row), b.getInt64(turns)), group_.lanes - 1);
  for (int turn = 0; turn < turns; ++turn) {
    llvm::Value* place = b.CreateGEP(b.getInt64Ty(), memory, b.CreateAdd(whose, b.getInt64(turn)));
    fetch(b.CreateGEP(element, first, b.CreateLoad(b.getInt64Ty(), place)), 4 * kLine, size_);
  }
}

Prefetcher::Motion Prefetcher::motion(ir::Value value, int depth) const {
  const ir::Node* node = group_.definition(value);
  if (node == nullptr || depth == 0) return Motion::None;
  if (node->op == Op::Loop)
    return strides(group_.function, *node, value) ? Motion::Group : Motion::Element;
  if (node->op != Op::Add && node->op != Op::Sub && node->op != Op::Mul) return Motion::None;
  const ir::Values& in = node->operands;
  const Motion inner = std::max(motion(in[0], depth - 1), motion(in[1], depth - 1));
  if (node->op != Op::Mul || inner == Motion::None) return inner;
  if (group_.function.is_constant(in[1])) return Motion::Group;
  // The step of `a:b` is a choice of 1 and -1.
  const ir::Node* factor = group_.definition(in[1]);
  return factor != nullptr && factor->op == Op::Select ? inner : Motion::Column;
}

void Prefetcher::fetch(llvm::Value* address, int distance, int bytes) const {
  constexpr int kIntoSecondLevel = 2;  // The first level can track only a few misses at once.
  Builder& b = group_.builder;
  for (int done = 0; done < bytes; done += kLine) {
    llvm::Value* line = b.CreateConstGEP1_64(b.getInt8Ty(), address, distance + done);
    b.CreateIntrinsic(llvm::Intrinsic::prefetch, {line->getType()},
                      {line, b.getInt32(0), b.getInt32(kIntoSecondLevel), b.getInt32(1)});
  }
}

}  // namespace gk::codegen
