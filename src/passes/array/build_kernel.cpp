// Kernel generation: one stage of a task, in one mapping, becomes a grid-stride loop over chunks.
//
//   %s = parallel_for %i < %n {        loop %chunk = blockIdx; %chunk < .end_chunk; += gridDim {
//     reduce sum (load %x, %i)    =>     %s = loop over the chunk's %i { add (load %x, %i) }
//   }                                    store .states, %chunk, %s
//                                      }
#include <algorithm>
#include <functional>

#include "analysis/cost.h"
#include "analysis/def_use.h"
#include "ir/pass_manager.h"
#include "passes/array/extents.h"
#include "passes/array/loops.h"
#include "passes/array/passes.h"
#include "passes/array/task.h"
#include "passes/array/team.h"
#include "passes/array/thread_memory.h"
#include "passes/scalar/passes.h"

namespace gk::array_passes {
namespace {

// In lanes, a scan costs about this much for each iteration.
constexpr double kCostOfScanning = 24;
// A kernel that is written out counts on this many blocks in a multiprocessor, so that some run
// while others wait at barriers. Left to itself, ptxas takes registers that leave room for two.
constexpr int kMinWrittenOutBlocks = 4;

// Whether it is an `if` that makes one store or does nothing.
bool only_stores(const Node& node) {
  return node.op == Op::If && node.results.empty() && node.regions[0].size() == 2 &&
         node.regions[0].front().op == Op::Store && passes::ends_in_exit(node.regions[0], node) &&
         node.regions[1].size() == 1 && passes::ends_in_exit(node.regions[1], node);
}

class KernelBuilder final : ThreadMemory {
 public:
  KernelBuilder(const Task& task, const Shape& shape, bool on_gpu)
      : kernel_{task.code, {}},
        f_(kernel_.code),
        body_(f_.body.regions[0]),
        loop_(std::prev(body_.end(), 2)),
        b_(f_, body_, loop_),
        shape_(shape),
        mapping_(shape.mapping),
        on_gpu_(on_gpu),
        has_lanes_(on_gpu || mapping_ != Mapping::Serial),
        needs_whole_blocks_(task.needs_gpu || shape.uses_blocks()) {
    if (task.needs_gpu) f_.min_resident_blocks = kMinWrittenOutBlocks;
  }

  Kernel run(int stage) {
    constexpr std::array<const char*, kExtras> kNames = {
        ".states",    ".chunks",     ".chunk_size", ".first_chunk", ".end_chunk",
        ".workspace", ".unit_bytes", ".units",      ".pieces",      ".control"};
    for (int k = 0; k < kExtras; ++k)
      extras_.push_back(
          add_parameter(f_, kNames[k], k == kStates || k == kWorkspace || k == kControl));
    if (shape_.is_narrow) collapse(f_, body_, loop_);
    const Totals layout(f_, *loop_);
    const Region left_out = keep_stage(f_, *loop_, layout, stage,
                                       [&](const Node& store) { return writes_outside(store); });
    find_place();
    // This is always -1, since a chunk is never empty, but LLVM cannot tell. Compensated sums
    // subtract by an FMA with it, which uses units of the processor that would otherwise be idle.
    if (!on_gpu_ && !f_.fast_math)
      minus_one_ = b_.convert(
          b_.apply(Op::Max, {b_.apply(Op::Neg, {extras_[kChunkSize]}), i64(b_, -1)}), Type::Double);
    if (!has_lanes_) store_without_branches();
    memory_ = b_.mul(unit_, extras_[kUnitBytes]);
    assign(f_, *loop_, team_ ? 0 : has_lanes_ ? -1 : kNever);
    lower_inner_loops();
    if (on_gpu_ && has_varying_arrays() && !needs_whole_blocks_) idle_spare_warps();
    write_chunk_loop(layout, stage);
    body_.erase(loop_);
    expand_offsets(f_);

    f_.block_size = {on_gpu_ ? kGpuBlock : has_lanes_ ? kWarpSize : 1, 1, 1};
    kernel_.units_in_block = on_gpu_ && !shape_.uses_blocks() ? kGpuBlock / kWarpSize : 1;
    kernel_.chunks_in_unit = on_gpu_ && mapping_ == Mapping::Serial ? kWarpSize : 1;
    using passes::Threads;
    passes::optimise(f_, on_gpu_      ? Threads::InWarps
                         : has_lanes_ ? Threads::InLanes
                                      : Threads::Scalar);
    if (on_gpu_) end_warps_together(f_);
    if (on_gpu_ && has_varying_arrays()) measure_demand();
    if (team_) team_->signal_failures();
    return std::move(kernel_);
  }

 private:
  static constexpr int kNever = 1 << 20;
  static constexpr std::int64_t kSmallArray = 256;

  bool writes_outside(const Node& store) const {
    return std::any_of(f_.parameters.begin(), f_.parameters.end(),
                       [&](const Parameter& given) { return given.value == store.operands[0]; });
  }

  Value geometry(Geometry which) { return b_.convert(b_.geometry(which, 0), Type::Int64); }

  void find_place() {
    if (mapping_ != Mapping::Outer && mapping_ != Mapping::Serial) {
      team_.emplace(b_, shape_, on_gpu_,
                    Team::Arguments{extras_[kPieces], extras_[kUnits], extras_[kControl]});
      unit_ = team_->number();
      units_ = team_->teams();
      lane_ = team_->lane();
      return;
    }
    const Value thread = geometry(Geometry::ThreadIndex);
    const Value in_block = i64(b_, on_gpu_ ? kGpuBlock / kWarpSize : 1);
    unit_ = b_.mul(geometry(Geometry::BlockIndex), in_block);
    units_ = b_.mul(geometry(Geometry::GridSize), in_block);
    if (on_gpu_) unit_ = b_.add(unit_, b_.apply(Op::FloorDiv, {thread, i64(b_, kWarpSize)}));
    lane_ =
        on_gpu_ ? b_.convert(b_.insert(Op::Lane, {}, Type::Int32).result(), Type::Int64) : thread;
  }

  bool has_varying_arrays() const {
    return std::any_of(kernel_.workspace_arrays.begin(), kernel_.workspace_arrays.end(),
                       std::mem_fn(&WorkspaceArray::varies));
  }

  // If one iteration makes huge arrays, there may not be room for all the warps of even one block.
  void idle_spare_warps() {
    kernel_.may_idle_warps = true;
    units_ = extras_[kUnits];
    when(b_, b_.less_equal(units_, unit_), [&] { b_.exit(f_.body.label); });
  }

  // A report tells of only one thread, whose array is seldom the longest.
  void measure_demand() {
    kernel_.measures_demand = true;
    before_each_failure(f_, [&](Builder& b, int site, const Values& details) {
      if (site != f_.capacity_site) return;
      const Value length = b.convert(details.at(0), Type::Int64);
      atomic(b, Atomic::Max, Type::Int64, extras_[kControl], i64(b, kLongestWord), {length});
      atomic(b, Atomic::Add, Type::Int64, extras_[kControl], i64(b, kTotalWord), {length});
    });
    finish_pass(f_, Phase::Scalar, "measure_demand");
  }

  // A filter's branch cannot be predicted, so a store that it would skip goes to a dummy element.
  void store_without_branches() {
    Region& body = loop_->regions[0];
    for (auto following = body.begin(); following != body.end();) {
      const auto node = following++;
      if (!only_stores(*node)) continue;
      const Values in = node->regions[0].front().operands;
      Node& spare = b_.insert(Op::Allocate, {i64(b_, 1)}, Type::Pointer);
      spare.attribute = ScratchId{static_cast<int>(f_.scratch.size())};
      f_.scratch.push_back({f_.type(in[2]), false, 1});
      Builder b(f_, body, node);
      const Values target =
          select(b, node->operands[0], {in[0], in[1]}, {spare.result(), i64(b, 0)});
      b.store(target[0], target[1], in[2]);
      body.erase(node);
    }
  }

  Values make_buffers(Builder& b, const Node& array, bool is_per_lane, int count) override {
    const Value length = array.operands[0];
    // A GPU would have to be waited for, to learn whether a smaller guess was enough.
    const passes::DefUse def_use(f_);
    Extent likely =
        extent_of(f_, def_use, on_gpu_ ? unfiltered_length(f_, def_use, length) : length);
    if (on_gpu_ && likely.limit <= kSmallArray) likely.constant = likely.limit;
    const std::int64_t bytes =
        std::int64_t{size_in_bytes(array.element)} * (is_per_lane ? kWarpSize : 1);
    const Value number = i64(b, static_cast<std::int64_t>(kernel_.workspace_arrays.size()));
    kernel_.workspace_arrays.push_back({bytes * count, likely, is_per_lane});
    const Value start =
        add_parameter(f_, ".start" + std::to_string(kernel_.workspace_arrays.size()), false);
    const Value capacity =
        add_parameter(f_, ".capacity" + std::to_string(kernel_.workspace_arrays.size()), false);
    b.check(b.less_equal(length, capacity), f_.capacity_site,
            {length, f_.boolean(false), number, f_.boolean(false)});
    Value first = b_.add(memory_, start);
    if (is_per_lane && team_)
      first = b_.add(first, b_.mul(team_->warp(), b_.mul(capacity, i64(b_, count * bytes))));
    Values buffers;
    for (int k = 0; k < count; ++k) {
      const Value offset = b_.add(first, b_.mul(capacity, i64(b_, k * bytes)));
      buffers.push_back(
          b_.insert(Op::Advance, {extras_[kWorkspace], offset}, Type::Pointer).result());
    }
    if (is_per_lane) private_arrays_.insert(buffers.begin(), buffers.end());
    return buffers;
  }

  Value interleave(Builder& b, Value offset) override {
    return b.add(b.mul(offset, i64(b, kWarpSize)), lane_);
  }

  void lower_inner_loops() {
    if (team_) {
      const Value memory =
          b_.insert(Op::Advance, {extras_[kWorkspace], memory_}, Type::Pointer).result();
      kernel_.team_state_size =
          team_->share(*loop_, extras_[kWorkspace], memory, private_arrays_, minus_one_);
      return;
    }
    Substitution results;
    for_each_node(*loop_, [&](Region& region, Region::iterator node) {
      if (node->op == Op::ParallelFor)
        lower_parallel_for(f_, region, node, {{}, {}, {}, false, minus_one_}, results);
    });
    results.apply(*loop_);
  }

  void write_chunk_loop(const Totals& layout, int stage) {
    const Operators given = Operators::given_to(layout, stage);
    const Operators found = Operators::found_by(layout, stage);
    const StateRows states{extras_[kStates], extras_[kChunks]};
    const bool by_thread = mapping_ == Mapping::Serial && on_gpu_;
    const Value iterations = b_.mul(loop_->operands[0], loop_->operands[1]);
    const Value first_chunk =
        b_.add(extras_[kFirstChunk], by_thread ? interleave(b_, unit_) : unit_);
    const Value step = b_.mul(units_, i64(b_, by_thread ? kWarpSize : 1));
    const Value is_leader = team_                   ? team_->is_leader()
                            : on_gpu_ && !by_thread ? b_.equal(lane_, i64(b_, 0))
                                                    : f_.boolean(true);
    count(b_, first_chunk, extras_[kEndChunk], step, [&](Value chunk) {
      // If there is only one chunk, a GPU's copy of the states has not been written.
      const Values before = choose(
          b_, on_gpu_ && !given.empty() ? b_.less(i64(b_, 0), chunk) : f_.boolean(true),
          [&] { return given.load(b_, states, chunk); }, [&] { return given.neutral(); });
      const Value first = b_.mul(chunk, extras_[kChunkSize]);
      const Value end = b_.apply(Op::Min, {b_.add(first, extras_[kChunkSize]), iterations});
      const Iterations own =
          team_ ? team_->iterations(first, end)
                : Iterations{first, end, mapping_ == Mapping::Outer ? lane_ : Value{}, false,
                             minus_one_};
      const Values state = write_stage(b_, *loop_, layout, own, given.put(layout.neutral, before));
      if (!found.empty())
        when(b_, is_leader, [&] { found.store(b_, states, chunk, found.take(state)); });
    });
  }

  Kernel kernel_;
  Function& f_;
  Region& body_;
  const Region::iterator loop_;
  Builder b_;  // Inserts before the `parallel_for`.
  const Shape shape_;
  const Mapping mapping_;
  const bool on_gpu_;
  const bool has_lanes_;
  const bool needs_whole_blocks_;
  std::optional<Team> team_;  // Unless each iteration has a thread to itself.
  std::set<Value> private_arrays_;
  Values extras_;
  Value unit_;
  Value units_;
  Value memory_;  // Where the unit's workspace begins.
  Value lane_;
  Value minus_one_;
};

}  // namespace

Kernel build_kernel(const Task& task, int stage, const Shape& shape, bool on_gpu) {
  if (on_gpu) return KernelBuilder(task.version(on_gpu), shape, on_gpu).run(stage);
  const bool may_choose = shape.mapping == Mapping::Outer;
  const bool mostly_scans =
      stage > 0 && passes::iteration_cost(task.code, task.loop()) < kCostOfScanning * (stage + 0.5);
  if (!may_choose || !mostly_scans) {
    Kernel kernel = KernelBuilder(task, shape, on_gpu).run(stage);
    if (!may_choose || kernel.code.in_lanes) return kernel;
  }
  return KernelBuilder(task, {Mapping::Serial}, on_gpu).run(stage);
}

}  // namespace gk::array_passes
