#include "layout.h"

#include <algorithm>
#include <set>

namespace ptxsim {
namespace {

constexpr uint32_t kNone = UINT32_MAX;
constexpr uint32_t kLongestSpinLoop = 96;

// A loop that polls memory and carries no value from one iteration to the next can only repeat
// itself until another thread acts.
bool is_spin_loop(const Instruction* first, const Instruction* end) {
  if (end - first > kLongestSpinLoop) return false;
  const auto polls = [](const Instruction& in) { return in.polls; };
  if (std::none_of(first, end, polls)) return false;
  std::set<Row> written, carried;
  for (const Instruction* in = first; in != end; ++in) {
    in->for_each_input([&](Row row) {
      if (!written.count(row)) carried.insert(row);
    });
    bool carries = false;
    in->for_each_result([&](Row row) {
      carries |= row != kSinkRow && carried.count(row);
      written.insert(row);
    });
    if (carries) return false;
  }
  return true;
}

class Layout {
 public:
  Layout(const Code& code, BranchTables& tables)
      : code_(code),
        tables_(tables),
        blocks_(basic_blocks(code, tables)),
        rank_(blocks_.size(), kNone),
        loop_of_(blocks_.size(), kNone),
        is_header_(blocks_.size()),
        members_(blocks_.size()),
        address_(2 * blocks_.size()) {}

  Code run() {
    sort_blocks();
    for (auto block = order_.rbegin(); block != order_.rend(); ++block) find_loop(*block);
    std::vector<uint32_t> outermost;
    for (const uint32_t block : order_)
      (loop_of_[block] == kNone ? outermost : members_[loop_of_[block]]).push_back(block);
    for (const uint32_t block : outermost) place(block);
    resolve();
    return std::move(out_);
  }

 private:
  // A label is a block's number for its start. The latch of the loop that it heads comes after all.
  uint32_t latch(uint32_t header) const { return blocks_.size() + header; }
  bool is_back_edge(uint32_t from, uint32_t to) const {
    return rank_[from] != kNone && rank_[from] >= rank_[to];
  }
  uint32_t label(uint32_t from, uint32_t to) const {
    return is_back_edge(from, to) ? latch(to) : to;
  }

  // Reverse postorder.
  void sort_blocks() {
    std::vector<bool> seen(blocks_.size());
    std::vector<std::pair<uint32_t, size_t>> path = {{0, 0}};
    seen[0] = true;
    while (!path.empty()) {
      auto& [block, tried] = path.back();
      if (tried == blocks_[block].successors.size()) {
        order_.push_back(block);
        path.pop_back();
      } else if (const uint32_t next = blocks_[block].successors[tried++]; !seen[next]) {
        seen[next] = true;
        path.emplace_back(next, 0);
      }
    }
    std::reverse(order_.begin(), order_.end());
    for (uint32_t at = 0; at < order_.size(); ++at) rank_[order_[at]] = at;
  }

  // Walks back from the back edges. Inner loops have been found, and join as their headers.
  void find_loop(uint32_t header) {
    std::vector<uint32_t> pending;
    for (const uint32_t from : blocks_[header].predecessors)
      if (is_back_edge(from, header)) pending.push_back(from);
    is_header_[header] = !pending.empty();
    while (!pending.empty()) {
      uint32_t block = pending.back();
      pending.pop_back();
      while (loop_of_[block] != kNone) block = loop_of_[block];
      if (rank_[block] == kNone || rank_[block] <= rank_[header]) continue;
      loop_of_[block] = header;
      const auto& earlier = blocks_[block].predecessors;
      pending.insert(pending.end(), earlier.begin(), earlier.end());
    }
  }

  // Places a block, and the rest of its loop if it heads one.
  void place(uint32_t block) {
    define(block);
    const auto& [begin, end, successors, predecessors] = blocks_[block];
    out_.insert(out_.end(), code_.begin() + begin, code_.begin() + end);
    Instruction& last = out_.back();
    if (last.flow == Flow::kBranch) last.offset = label(block, successors[0]);
    if (last.flow == Flow::kTable) {
      std::vector<int64_t>& table = tables_[last.mode];
      for (size_t at = 0; at < table.size(); ++at) table[at] = label(block, successors[at]);
    }
    if (falls_through(last)) jump(label(block, successors.back()));
    if (!is_header_[block]) return;

    for (const uint32_t member : members_[block]) place(member);
    define(latch(block));
    jump(block);
    if (is_spin_loop(&out_[address_[block]], out_.data() + out_.size()))
      out_.back().flow = Flow::kSpin;
  }

  void jump(uint32_t target) {
    Instruction in;
    in.flow = Flow::kBranch;
    in.offset = target;
    in.results = 0;
    out_.push_back(in);
  }

  // Puts `label` here, in place of a jump to here.
  void define(uint32_t label) {
    const auto branch = [&](size_t back) {
      const bool is_recent = out_.size() >= last_label_ + back;
      return is_recent && out_.end()[-back].flow == Flow::kBranch ? &out_.end()[-back] : nullptr;
    };
    if (Instruction* last = branch(1); last && !last->is_guarded()) {
      Instruction* before = branch(2);
      if (last->offset == label) {
        out_.pop_back();
      } else if (before && before->offset == label) {
        before->guard_negated = !before->guard_negated;
        before->offset = last->offset;
        out_.pop_back();
      }
    }
    address_[label] = last_label_ = out_.size();
  }

  // Turns labels into distances.
  void resolve() {
    for (int64_t at = 0; at < static_cast<int64_t>(out_.size()); ++at) {
      Instruction& in = out_[at];
      if (in.flow == Flow::kBranch || in.flow == Flow::kSpin) in.offset = address_[in.offset] - at;
      if (in.flow == Flow::kTable)
        for (int64_t& target : tables_[in.mode]) target = address_[target] - at;
    }
  }

  const Code& code_;
  BranchTables& tables_;
  const std::vector<BasicBlock> blocks_;
  std::vector<uint32_t> order_;
  // By block.
  std::vector<uint32_t> rank_;  // Its position in `order_`, or kNone if it is unreachable.
  std::vector<uint32_t>
      loop_of_;  // The header of the innermost loop around it, other than its own.
  std::vector<bool> is_header_;
  std::vector<std::vector<uint32_t>> members_;

  Code out_;
  std::vector<uint32_t> address_;  // By label.
  size_t last_label_ = 0;
};

}  // namespace

Code lay_out(const Code& code, BranchTables& tables) { return Layout(code, tables).run(); }

}  // namespace ptxsim
