// Kernel generation: one stage of a task, in one mapping, becomes a grid-stride loop over chunks.
//
//   %s = parallel_for %i < %n {        loop %chunk = blockIdx; %chunk < .chunks; += gridDim {
//     reduce sum (load %x, %i)    =>     %s = loop over the chunk's %i { add (load %x, %i) }
//   }                                    store .states, %chunk, %s
//                                      }
#include <algorithm>

#include "analysis/cost.h"
#include "analysis/def_use.h"
#include "passes/array/loops.h"
#include "passes/array/passes.h"
#include "passes/array/task.h"
#include "passes/array/thread_memory.h"
#include "passes/scalar/passes.h"

namespace gk::array_passes {
namespace {

// In lanes, a scan costs about this much for each iteration.
constexpr double kCostOfScanning = 24;

// Whether it is an `if` that makes one store or does nothing.
bool only_stores(const Node& node) {
  return node.op == Op::If && node.results.empty() && node.regions[0].size() == 2 &&
         node.regions[0].front().op == Op::Store && passes::ends_in_exit(node.regions[0], node) &&
         node.regions[1].size() == 1 && passes::ends_in_exit(node.regions[1], node);
}

class KernelBuilder final : ThreadMemory {
 public:
  KernelBuilder(const Task& task, Mapping mapping, bool on_gpu)
      : kernel_{task.code, {}},
        f_(kernel_.code),
        body_(f_.body.regions[0]),
        loop_(std::prev(body_.end(), 2)),
        b_(f_, body_, loop_),
        mapping_(mapping),
        on_gpu_(on_gpu),
        has_lanes_(on_gpu || mapping != Mapping::Serial) {}

  Kernel run(int stage, bool is_narrow) {
    constexpr std::array kNames = {".states", ".chunk_size", ".chunks", ".workspace",
                                   ".unit_bytes"};
    for (int k = 0; k < kExtras; ++k)
      extras_.push_back(add_parameter(kNames[k], k == kStates || k == kWorkspace));
    if (is_narrow) collapse(f_, body_, loop_);
    const Totals layout(f_, *loop_);
    if (stage + 1 < layout.stages) keep_stage(layout, stage);
    find_place();
    // This is always -1, since a chunk is never empty, but LLVM cannot tell. Compensated sums
    // subtract by an FMA with it, which uses units of the processor that would otherwise be idle.
    if (!on_gpu_ && !f_.fast_math)
      minus_one_ = b_.convert(
          b_.apply(Op::Max, {b_.apply(Op::Neg, {extras_[kChunkSize]}), i64(b_, -1)}), Type::Double);
    if (!has_lanes_) store_without_branches();
    assign(f_, *loop_, mapping_ == Mapping::Inner ? 0 : has_lanes_ ? -1 : kNever);
    Substitution results;
    lower_inner(*loop_, mapping_ == Mapping::Inner, results);
    results.apply(*loop_);
    write_chunk_loop(layout);
    body_.erase(loop_);
    expand_offsets(f_);

    f_.block_size = {on_gpu_ ? kGpuBlock : has_lanes_ ? kWarpSize : 1, 1, 1};
    kernel_.units_in_block = on_gpu_ ? kGpuBlock / kWarpSize : 1;
    kernel_.chunks_in_unit = on_gpu_ && mapping_ == Mapping::Serial ? kWarpSize : 1;
    using passes::Threads;
    passes::optimise(f_, on_gpu_      ? Threads::InWarps
                         : has_lanes_ ? Threads::InLanes
                                      : Threads::Scalar);
    if (on_gpu_) end_warps_together(f_);
    return std::move(kernel_);
  }

 private:
  static constexpr int kNever = 1 << 20;

  Value add_parameter(const std::string& name, bool is_pointer) {
    Parameter& parameter = f_.parameters.emplace_back();
    parameter.name = name;
    parameter.value = f_.add_value(is_pointer ? Type::Pointer : Type::Int64);
    parameter.is_written = is_pointer;
    if (!is_pointer) parameter.bounds = {0, kMaxLength};
    return parameter.value;
  }

  // Removes all but the code that finds the totals of this stage's scans.
  void keep_stage(const Totals& layout, int stage) {
    std::set<Value> unknown;
    Region& body = loop_->regions[0];
    body.back().operands.clear();
    loop_->results.clear();
    for (auto following = body.begin(); following != std::prev(body.end());) {
      const auto node = following++;
      const Values used = free_values(f_, *node);
      const bool is_later = std::any_of(used.begin(), used.end(),
                                        [&](Value value) { return unknown.count(value) != 0; });
      const bool is_wanted = node->op == Op::Scan && layout.find(*node)->stage == stage;
      if (is_later || is_wanted) unknown.insert(node->results.begin(), node->results.end());
      if (is_wanted) {
        node->op = Op::Reduce;
        node->operands.insert(node->operands.begin(), f_.boolean(true));
      } else if (is_later || is_yield(node->op) || writes_outside(*node)) {
        left_out_.splice(left_out_.end(), body, node);
      }
    }
  }

  bool writes_outside(const Node& node) const {
    return contains(node, [&](const Node& inner) {
      const auto is_target = [&](const Parameter& given) {
        return given.value == inner.operands[0];
      };
      return inner.op == Op::Store &&
             std::any_of(f_.parameters.begin(), f_.parameters.end(), is_target);
    });
  }

  Value geometry(Geometry which) { return b_.convert(b_.geometry(which, 0), Type::Int64); }

  void find_place() {
    const Value thread = geometry(Geometry::ThreadIndex);
    const Value in_block = i64(b_, on_gpu_ ? kGpuBlock / kWarpSize : 1);
    unit_ = b_.mul(geometry(Geometry::BlockIndex), in_block);
    units_ = b_.mul(geometry(Geometry::GridSize), in_block);
    if (on_gpu_) unit_ = b_.add(unit_, b_.apply(Op::FloorDiv, {thread, i64(b_, kWarpSize)}));
    // Threads that share arrays must be one warp, which asking for the lane ensures.
    lane_ = on_gpu_ || mapping_ == Mapping::Inner
                ? b_.convert(b_.insert(Op::Lane, {}, Type::Int32).result(), Type::Int64)
                : thread;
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
    const auto given = std::find_if(f_.parameters.begin(), f_.parameters.end(),
                                    [&](const Parameter& known) { return known.value == length; });
    const Extent likely = {
        given != f_.parameters.end() ? static_cast<int>(given - f_.parameters.begin()) : -1,
        f_.is_constant(length) ? f_[length].integer : -1};
    const std::int64_t bytes =
        std::int64_t{size_in_bytes(array.element)} * (is_per_lane ? kWarpSize : 1);
    const Value number = i64(b, static_cast<std::int64_t>(kernel_.workspace_arrays.size()));
    kernel_.workspace_arrays.push_back({bytes * count, likely});
    const Value start =
        add_parameter(".start" + std::to_string(kernel_.workspace_arrays.size()), false);
    const Value capacity =
        add_parameter(".capacity" + std::to_string(kernel_.workspace_arrays.size()), false);
    b.check(b.less_equal(length, capacity), f_.capacity_site,
            {length, f_.boolean(false), number, f_.boolean(false)});
    const Value first = b_.add(b_.mul(unit_, extras_[kUnitBytes]), start);
    Values buffers;
    for (int k = 0; k < count; ++k) {
      const Value offset = b_.add(first, b_.mul(capacity, i64(b_, k * bytes)));
      buffers.push_back(
          b_.insert(Op::Advance, {extras_[kWorkspace], offset}, Type::Pointer).result());
    }
    return buffers;
  }

  Value interleave(Builder& b, Value offset) override {
    return b.add(b.mul(offset, i64(b, kWarpSize)), lane_);
  }

  void wait_for_warp(Region& region, Region::iterator before) {
    Builder(f_, region, before).insert(Op::Fence, {}).attribute = FenceOrder{Scope::Warp};
  }

  // Outside the inner loops, all the threads of a warp run the same code. On a GPU they do not run
  // it in step, so one thread makes each store, between fences.
  void lower_inner(Node& construct, bool is_per_warp, Substitution& results) {
    for (Region& region : construct.regions) {
      for (auto following = region.begin(); following != region.end();) {
        const auto node = following++;
        const bool writes =
            (node->op == Op::Store || node->op == Op::ParallelFor) && contains(*node, Op::Store);
        const bool waits = is_per_warp && on_gpu_ && writes;
        if (waits) wait_for_warp(region, node);
        lower_inner(*node, is_per_warp && node->op != Op::ParallelFor, results);
        if (node->op == Op::ParallelFor) {
          lower_parallel_for(f_, region, node,
                             {{}, {}, is_per_warp ? lane_ : Value{}, false, minus_one_}, results);
        } else if (waits) {
          Builder b(f_, region, following);
          when(b, b.equal(lane_, i64(b, 0)),
               [&] { b.region().splice(b.region().end(), region, node); });
        }
        if (waits) wait_for_warp(region, following);
      }
    }
  }

  void write_chunk_loop(const Totals& layout) {
    const Totals totals(f_, *loop_);
    const bool is_serial = mapping_ == Mapping::Serial;
    const Value iterations = b_.mul(loop_->operands[0], loop_->operands[1]);
    const Value first_chunk = is_serial && on_gpu_ ? interleave(b_, unit_) : unit_;
    const Value step = b_.mul(units_, i64(b_, is_serial && on_gpu_ ? kWarpSize : 1));
    count(b_, first_chunk, extras_[kChunks], step, {}, [&](Value chunk, const Values&) {
      const Value slots = b_.mul(chunk, i64(b_, static_cast<std::int64_t>(layout.neutral.size())));
      const auto slot = [&](const Totals::Entry& entry) {
        return b_.add(slots, i64(b_, static_cast<std::int64_t>(layout.find(*entry.node)->first)));
      };
      Values state = totals.neutral;
      for (const Totals::Entry& entry : totals.entries) {
        if (entry.node->op != Op::Scan) continue;
        Totals::set_numbers(
            entry, state,
            load_state(b_, extras_[kStates], slot(entry), Totals::numbers_of(entry, state)));
      }
      const Value first = b_.mul(chunk, extras_[kChunkSize]);
      const Value end = b_.apply(Op::Min, {b_.add(first, extras_[kChunkSize]), iterations});
      state = write_loops(
          b_, *loop_, totals,
          {first, end, mapping_ == Mapping::Outer ? lane_ : Value{}, false, minus_one_}, state);
      for (const Totals::Entry& entry : totals.entries) {
        if (entry.node->op == Op::Scan || entry.is_shared) continue;
        when(b_, on_gpu_ && !is_serial ? b_.equal(lane_, i64(b_, 0)) : f_.boolean(true), [&] {
          store_state(b_, extras_[kStates], slot(entry), Totals::numbers_of(entry, state));
        });
      }
      return Values{};
    });
  }

  Kernel kernel_;
  Function& f_;
  Region& body_;
  const Region::iterator loop_;
  Builder b_;  // Inserts before the `parallel_for`.
  const Mapping mapping_;
  const bool on_gpu_;
  const bool has_lanes_;
  Region left_out_;  // Kept alive, because the layout identifies nodes by their addresses.
  Values extras_;
  Value unit_;
  Value units_;
  Value lane_;
  Value minus_one_;
};

}  // namespace

Kernel build_kernel(const Task& task, int stage, const Schedule& schedule, bool on_gpu) {
  const bool may_choose = !on_gpu && schedule.mapping == Mapping::Outer;
  const bool mostly_scans =
      stage > 0 && passes::iteration_cost(task.code, task.loop()) < kCostOfScanning * (stage + 0.5);
  if (!may_choose || !mostly_scans) {
    Kernel kernel = KernelBuilder(task, schedule.mapping, on_gpu).run(stage, schedule.is_narrow);
    if (!may_choose || kernel.code.in_lanes) return kernel;
  }
  return KernelBuilder(task, Mapping::Serial, on_gpu).run(stage, false);
}

}  // namespace gk::array_passes
