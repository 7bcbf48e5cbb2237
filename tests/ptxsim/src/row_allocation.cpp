#include "row_allocation.h"

#include <algorithm>
#include <queue>
#include <utility>

namespace ptxsim {
namespace {

constexpr uint32_t kNone = UINT32_MAX;

struct Lifetime {
  uint32_t first = kNone;
  uint32_t last = 0;
  std::vector<uint32_t> written_in;  // The blocks that overwrite it in every lane that enters them,
  std::vector<uint32_t> needed_by;   // and those that read it before they do.

  void include(uint32_t at) {
    first = std::min(first, at);
    last = std::max(last, at);
  }
};

class Allocator {
 public:
  explicit Allocator(Program& program)
      : program_(program), renamed_(program.row_count, kNone), lifetimes_(program.row_count) {
    for (Row row = 0; row < kFirstFreeRow; ++row) reserve(row);
    for (auto& [row, value] : program.constants) row = reserve(row);
    for (SpecialRegister& special : program.special_registers) special.row = reserve(special.row);
  }

  // Each function has rows of its own, so that a call need not save any.
  void allocate(Routine& routine, Code& code) {
    routine.first_row = used_;
    routine.frame = reserve(routine.frame);
    const std::vector<BasicBlock> blocks = basic_blocks(code, program_.branch_tables);
    std::vector<Row> rows = find_mentions(code, blocks);
    extend_lifetimes(rows, blocks);
    scan(rows);
    routine.end_row = used_;
    for (Instruction& in : code) {
      for (Row& row : in.rows) row = renamed_[row];
      in.guard = renamed_[in.guard];
    }
  }

  void finish() {
    for (CallSite& site : program_.calls) site.frame = renamed_[site.frame];
    program_.row_count = used_;
  }

 private:
  Row reserve(Row row) { return renamed_[row] == kNone ? renamed_[row] = used_++ : renamed_[row]; }

  std::vector<Row> find_mentions(const Code& code, const std::vector<BasicBlock>& blocks) {
    std::vector<Row> rows;
    for (uint32_t block = 0; block < blocks.size(); ++block) {
      const auto is_in = [&](const auto& list) { return !list.empty() && list.back() == block; };
      for (uint32_t at = blocks[block].begin; at < blocks[block].end; ++at) {
        const auto mention = [&](Row row, bool overwrites) {
          if (renamed_[row] != kNone) return;
          Lifetime& life = lifetimes_[row];
          if (life.first == kNone) rows.push_back(row);
          life.include(at);
          auto& list = overwrites ? life.written_in : life.needed_by;
          if (!is_in(life.written_in) && !is_in(list)) list.push_back(block);
        };
        code[at].for_each_input([&](Row row) { mention(row, false); });
        code[at].for_each_result([&](Row row) { mention(row, !code[at].is_guarded()); });
      }
    }
    return rows;
  }

  // A row is live on every path back from a block that needs it to one that writes it.
  void extend_lifetimes(const std::vector<Row>& rows, const std::vector<BasicBlock>& blocks) {
    std::vector<Row> finished(blocks.size(), kNone);
    for (const Row row : rows) {
      Lifetime& life = lifetimes_[row];
      for (const uint32_t block : life.written_in) finished[block] = row;
      for (const uint32_t block : life.needed_by) finished[block] = row;
      for (std::vector<uint32_t>& pending = life.needed_by; !pending.empty();) {
        const BasicBlock& block = blocks[pending.back()];
        pending.pop_back();
        life.include(block.begin);
        for (const uint32_t earlier : block.predecessors) {
          life.include(blocks[earlier].end - 1);
          if (std::exchange(finished[earlier], row) != row) pending.push_back(earlier);
        }
      }
    }
  }

  void scan(std::vector<Row>& rows) {
    std::stable_sort(rows.begin(), rows.end(),
                     [&](Row a, Row b) { return lifetimes_[a].first < lifetimes_[b].first; });
    using Tenancy = std::pair<uint32_t, Row>;  // Until when, and of which new row.
    std::priority_queue<Tenancy, std::vector<Tenancy>, std::greater<>> taken;
    std::vector<Row> free;
    for (const Row row : rows) {
      for (; !taken.empty() && taken.top().first < lifetimes_[row].first; taken.pop())
        free.push_back(taken.top().second);
      if (free.empty()) free.push_back(used_++);
      renamed_[row] = free.back();
      free.pop_back();
      taken.emplace(lifetimes_[row].last, renamed_[row]);
    }
  }

  Program& program_;
  std::vector<Row> renamed_;
  std::vector<Lifetime> lifetimes_;
  Row used_ = 0;
};

}  // namespace

void allocate_rows(Program& program, std::vector<Definition>& definitions) {
  Allocator allocator(program);
  for (Definition& definition : definitions)
    allocator.allocate(*definition.routine, definition.code);
  allocator.finish();
}

}  // namespace ptxsim
