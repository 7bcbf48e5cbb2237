// An inner loop is cut into pieces, whose number depends on the sizes alone, and each piece among
// the warps of a block. The blocks of a team take the pieces in turn, so a card that can hold fewer
// blocks gives the same results.
#include "passes/array/team.h"

#include "ir/pass_manager.h"
#include "passes/array/array_roots.h"
#include "passes/array/place_barriers.h"

namespace gk::array_passes {
namespace {

constexpr std::int64_t kFailureWord = 0;  // In the control buffer. The teams' counts follow.

Value launch_geometry(Builder& b, Geometry which) {
  return b.convert(b.geometry(which, 0), Type::Int64);
}

bool has_reduction(const Node& loop) { return yields(loop, Op::Reduce) || yields(loop, Op::Count); }

}  // namespace

Team::Team(const Builder& entry, const Shape& shape, bool on_gpu, const Arguments& arguments)
    : f_(entry.function()), shape_(shape), on_gpu_(on_gpu), arguments_(arguments) {
  Builder b = entry;
  const Value zero = i64(b, 0);
  const int width = shape.width;
  number_ = launch_geometry(b, Geometry::BlockIndex);
  teams_ = launch_geometry(b, Geometry::GridSize);
  block_number_ = warp_ = zero;
  // Threads that share arrays on the CPU must be one warp, which asking for the lane ensures.
  lane_ = b.convert(b.insert(Op::Lane, {}, Type::Int32).result(), Type::Int64);
  if (shape.mapping == Mapping::Team) {
    const Value block = number_;
    const Value grid = teams_;
    teams_ = b.apply(Op::Min, {arguments.teams, grid});
    blocks_ = b.apply(Op::FloorDiv, {grid, teams_});
    number_ = b.apply(Op::FloorDiv, {block, blocks_});
    block_number_ = b.sub(block, b.mul(number_, blocks_));
    when(b, b.less_equal(teams_, number_), [&] { b.exit(f_.body.label); });
  }
  if (shape.mapping != Mapping::Inner) {
    block_.emplace(b, kGpuBlock, width).end_together();
    warp_ = b.add(b.mul(block_number_, i64(b, block_->warps())), block_->warp());
  } else if (on_gpu) {
    const Value warps = i64(b, kGpuBlock / kWarpSize);
    const Value thread = launch_geometry(b, Geometry::ThreadIndex);
    number_ = b.add(b.mul(number_, warps), b.apply(Op::FloorDiv, {thread, i64(b, kWarpSize)}));
    teams_ = b.mul(teams_, warps);
  }
  outer_lane_ = width > 1 ? b.and_(lane_, i64(b, width - 1)) : zero;
  inner_.lane = width > 1 ? b.apply(Op::FloorDiv, {lane_, i64(b, width)}) : lane_;
  inner_.lanes = {kWarpSize / width, width};
  makes_stores_ =
      on_gpu ? b.and_(b.equal(warp_, zero), b.equal(inner_.lane, zero)) : f_.boolean(true);
  is_leader_ = b.and_(makes_stores_, b.equal(outer_lane_, zero));
}

Iterations Team::iterations(Value first, Value end) const {
  Iterations outer{first, end, shape_.width > 1 ? outer_lane_ : Value{}};
  outer.minus_one = inner_.minus_one;
  outer.lanes = {shape_.width, 1};
  outer.are_padded = true;
  return outer;
}

std::int64_t Team::share(Node& nest, Value workspace, Value memory,
                         const std::set<Value>& private_arrays, Value minus_one) {
  workspace_ = workspace;
  private_arrays_ = private_arrays;
  inner_.minus_one = minus_one;
  const std::int64_t size = shape_.mapping == Mapping::Team ? largest_inner_state(f_, nest) : 0;
  if (size > 0) {
    Region& body = f_.body.regions[0];
    Builder b(f_, body, std::find_if(body.begin(), body.end(), [&](const Node& node) {
                return &node == &nest;
              }));
    const auto after = [&](const StateRows& earlier, Value rows) {
      const Value bytes = b.mul(earlier.count, i64(b, size * std::int64_t{sizeof(std::int64_t)}));
      return StateRows{b.insert(Op::Advance, {earlier.pointer, bytes}, Type::Pointer).result(),
                       rows};
    };
    totals_ = {memory, i64(b, shape_.width)};
    pieces_ = after(totals_, b.mul(arguments_.pieces, i64(b, shape_.width)));
    prefixes_ = after(pieces_, b.mul(arguments_.pieces, i64(b, block_->warps())));
  }
  if (on_gpu_) {
    place_barriers(f_, nest, workspace,
                   [&](const Node& loop) { return is_divided(loop) && has_reduction(loop); });
  }
  visit(nest, true);
  results_.apply(nest);
  return size;
}

// Each warp would rather run a short reduction for itself than wait for the others.
bool Team::is_divided(const Node& loop) const {
  constexpr std::int64_t kShort = 4 * std::int64_t{kWarpSize};
  const auto extent = [&](int k) {
    return f_.is_constant(loop.operands[k]) ? std::min(f_[loop.operands[k]].integer, kShort + 1)
                                            : kShort + 1;
  };
  const auto is_work = [](const Node& node) {
    return node.op == Op::Store || node.op == Op::Atomic || node.op == Op::Loop;
  };
  return block_ && (extent(0) * extent(1) > kShort || is_nest(loop) || contains(loop, is_work));
}

void Team::visit(Node& construct, bool is_shared) {
  for (Region& region : construct.regions) {
    for (auto following = region.begin(); following != region.end();) {
      const auto node = following++;
      visit(*node, is_shared && node->op != Op::ParallelFor);
      Builder b(f_, region, following);
      if (node->op == Op::ParallelFor && is_shared && is_divided(*node)) {
        divide(region, node);
      } else if (node->op == Op::ParallelFor) {
        const Iterations alone{{}, {}, {}, false, inner_.minus_one};
        lower_parallel_for(f_, region, node, is_shared ? inner_ : alone, results_);
      } else if (node->op == Op::Store && is_shared && on_gpu_) {
        when(b, makes_stores_, [&] { b.region().splice(b.region().end(), region, node); });
      } else if (node->op == Op::Fence && is_shared && block_) {
        meet(b);
        region.erase(node);
      }
    }
  }
}

void Team::divide(Region& region, Region::iterator loop) {
  results_.apply(*loop);
  Builder b(f_, region, loop);
  const Totals totals(f_, *loop);
  const Value pieces = shape_.mapping == Mapping::Team ? arguments_.pieces : i64(b, 1);
  const Value lanes = i64(b, inner_.lanes.count);
  const Value threads = b.mul(b.mul(pieces, i64(b, block_->warps())), lanes);
  const Value share =
      b.mul(divide_up(b, b.mul(loop->operands[0], loop->operands[1]), threads), lanes);

  Values state = totals.neutral;
  for (int stage = 0; stage + 1 < totals.stages; ++stage) {
    const auto copy = region.insert(loop, clone(f_, *loop));
    const Totals layout(f_, *copy);
    const passes::DefUse def_use(f_);
    const Region removed = keep_stage(f_, *copy, layout, stage, [&](const Node& store) {
      const std::set<Value> roots = roots_of(f_, def_use, store.operands[0], workspace_);
      return !std::includes(private_arrays_.begin(), private_arrays_.end(), roots.begin(),
                            roots.end());
    });
    state = run_stage(b, *copy, layout, stage, share, state);
    region.erase(copy);
  }
  state = run_stage(b, *loop, totals, totals.stages - 1, share, state);
  set_results(b, *loop, totals, state, results_);
  region.erase(loop);
}

// Gives `state` with the totals of the stage. Those of scans are what comes before this warp, and
// with several pieces they are in memory instead.
Values Team::run_stage(Builder& b, const Node& loop, const Totals& layout, int stage, Value share,
                       const Values& state) {
  const Operators found = Operators::found_by(layout, stage);
  const Operators given = Operators::given_to(layout, stage);
  const bool scans = stage + 1 < layout.stages;
  const auto run_warp = [&](Value warp, const Values& start) {
    Iterations own = inner_;
    own.first = b.mul(warp, share);
    own.end =
        b.apply(Op::Min, {b.add(own.first, share), b.mul(loop.operands[0], loop.operands[1])});
    const Values total = choose(
        b, b.less(own.first, own.end),
        [&] { return found.take(write_stage(b, loop, layout, own, start)); },
        [&] { return found.neutral(); });
    return found.empty() ? Block::Sums{} : block_->across(b, found, total);
  };
  if (shape_.mapping == Mapping::Block) {
    const Block::Sums sums = run_warp(warp_, state);
    return found.put(state, scans ? sums.before : sums.total);
  }

  const Value width = i64(b, shape_.width);
  const Value writes = b.less(block_->thread(), width);
  count(b, block_number_, arguments_.pieces, blocks_, [&](Value piece) {
    const Value warp = b.add(b.mul(piece, i64(b, block_->warps())), block_->warp());
    const Value row = b.add(b.mul(piece, width), outer_lane_);
    const Values earlier = given.load(b, pieces_, row);
    const Values start = given.combine(b)(earlier, given.load(b, prefixes_, warp));
    const Block::Sums sums = run_warp(warp, given.put(state, start));
    if (found.empty()) return;
    when(b, writes, [&] { found.store(b, pieces_, row, sums.total); });
    if (!scans) return;
    when(b, b.equal(lane_, i64(b, 0)), [&] { found.store(b, prefixes_, warp, sums.before); });
  });
  if (found.empty()) return state;
  meet(b, [&] {
    const Values total = block_->combine(b, found, pieces_, arguments_.pieces, scans);
    if (!scans) when(b, writes, [&] { found.store(b, totals_, outer_lane_, total); });
  });
  return scans ? state : found.put(state, found.load(b, totals_, outer_lane_));
}

Value Team::arrivals_word(Builder& b) const {
  return b.mul(b.add(number_, i64(b, 1)), i64(b, kControlWords));
}

// The team's count goes up by one as each block comes, and by one more when they may go on.
void Team::meet(Builder& b, const std::function<void()>& meanwhile) {
  if (shape_.mapping == Mapping::Block) return block_->barrier(b);
  const Value is_first = b.equal(block_->thread(), i64(b, 0));
  const auto count_one = [&] {
    fence(b);
    return atomic(b, Atomic::Add, Type::Int64, arguments_.control, arrivals_word(b), {i64(b, 1)});
  };
  const Value earlier = block_->broadcast(b, [&] {
    const Value ticket = count_one();
    fence(b);
    return ticket;
  });
  const Value round = b.add(blocks_, i64(b, 1));
  const Value to_come = b.sub(round, b.apply(Op::FloorMod, {earlier, round}));
  when(b, b.equal(to_come, i64(b, 2)), [&] {
    if (meanwhile) {
      meanwhile();
      block_->barrier(b);
    }
    when(b, is_first, count_one);
  });
  when(b, is_first, [&] { wait_until(b, b.add(earlier, to_come)); });
  block_->barrier(b);
}

void Team::wait_until(Builder& b, Value arrivals) {
  const auto watch = [&](Value word) {
    return atomic(b, Atomic::Read, Type::Int64, arguments_.control, word);
  };
  repeat(b, {}, [&](const Values& /*none*/, const LeaveIf& leave_if) {
    leave_if(b.less_equal(arrivals, watch(arrivals_word(b))), {});
    const Value has_failed = b.less(i64(b, 0), watch(i64(b, kFailureWord)));
    when(b, has_failed, [&] { block_->give_up(b); });
    leave_if(has_failed, {});
    return Values{};
  });
  fence(b);
}

void Team::signal_failures() {
  if (!block_) return;
  before_each_failure(f_, [&](Builder& b, int, const Values&) {
    block_->give_up(b);
    if (shape_.mapping == Mapping::Team)
      atomic(b, Atomic::Exchange, Type::Int64, arguments_.control, i64(b, kFailureWord),
             {i64(b, 1)});
    fence(b);
  });
  finish_pass(f_, Phase::Scalar, "signal_failures");
}

}  // namespace gk::array_passes
