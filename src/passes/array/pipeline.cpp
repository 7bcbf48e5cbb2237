#include "passes/array/host_calls.h"
#include "passes/array/loops.h"
#include "passes/array/passes.h"
#include "passes/array/thread_memory.h"
#include "passes/scalar/passes.h"

namespace gk::array_passes {
namespace {

// Each fusion can open the way to another. Those that are left after this many rounds are few.
constexpr int kMaxRounds = 6;

class Pipeline {
 public:
  explicit Pipeline(Function& function) : f_(function) { verify(f_, "the front end"); }

  template <class Pass>
  void run(const char* name, const Pass& pass) {
    pass(f_);
    verify(f_, name);
  }

  void tidy() {
    run("simplify", passes::simplify);
    run("remove_trivial_phis", remove_trivial_phis);
    run("relate_offsets", relate_offsets);
    run("simplify", passes::simplify);
    run("remove_dead_code", passes::remove_dead_code);
  }

  // Subscripts become integers, and most checks go, so that maps are seen for what they cost.
  void narrow() {
    run("fold_ranges", passes::fold_ranges);
    run("simplify", passes::simplify);
    run("narrow_reals", passes::narrow_reals);
    tidy();
    run("fold_ranges", passes::fold_ranges);
    run("simplify", passes::simplify);
    run("flatten_branches", passes::flatten_branches);
    run("hoist_operations", [](Function& f) { hoist_operations(f, nullptr); });
    tidy();
  }

  bool fuse(bool delays_guesses) {
    bool has_inlined = false;
    bool has_merged = false;
    run("inline_maps", [&](Function& f) { has_inlined = inline_maps(f, delays_guesses); });
    if (has_inlined) tidy();
    run("merge_loops", [&](Function& f) { has_merged = merge_loops(f, delays_guesses); });
    if (has_merged) tidy();
    return has_inlined || has_merged;
  }

  void to_memory() {
    run("assign_memory", assign_memory);
    run("remove_dead_code", passes::remove_dead_code);
    run("remove_trivial_phis", remove_trivial_phis);
    run("simplify", passes::simplify);
    run("remove_dead_code", passes::remove_dead_code);
  }

 private:
  Function& f_;
};

class LocalArrays final : public ThreadMemory {
  Values make_rooms(Builder& b, const Node& array, bool /*is_per_lane*/, int count) override {
    Function& f = b.function();
    Values rooms;
    for (int k = 0; k < count; ++k) {
      Node& room = b.insert(Op::Allocate, array.operands, Type::Pointer);
      Node& capacity = b.insert(Op::Capacity, {}, Type::Int64);
      room.attribute = capacity.attribute = ScratchId{static_cast<int>(f.scratch.size())};
      f.scratch.push_back({array.element, false, 0});
      b.check(b.less_equal(array.operands[0], capacity.result()), f.room_site,
              {array.operands[0], f.boolean(false), capacity.result(), f.boolean(false)});
      rooms.push_back(room.result());
    }
    return rooms;
  }

  Value interleave(Builder& b, Value offset) override { return b.apply(Op::LocalOffset, {offset}); }
};

// The checks that follow a guess or a warning about each element, which fusion may put off.
std::set<int> sites_after_guesses(const Function& function) {
  std::set<int> sites;
  bool has_guessed = false;
  walk(function.body, [&](const Node& node) {
    if (node.op == Op::ParallelFor && !has_guessed) {
      const Effects does = effects_of(node);
      has_guessed = does.guesses || does.warns;
    }
    if (has_guessed && (node.op == Op::Check || node.op == Op::Fail)) sites.insert(node.site);
  });
  return sites;
}

}  // namespace

std::set<int> fuse(Function& function, bool reorders) {
  std::set<int> doubtful;
  Pipeline pipeline(function);
  pipeline.tidy();
  pipeline.run("unroll_reductions", unroll_reductions);
  pipeline.tidy();
  if (reorders)
    pipeline.run("hoist_operations", [&](Function& f) { hoist_operations(f, &doubtful); });
  pipeline.narrow();
  if (reorders) doubtful.merge(sites_after_guesses(function));
  for (int round = 0; round < kMaxRounds && pipeline.fuse(reorders);) ++round;
  pipeline.narrow();
  pipeline.run("collapse_spaces", collapse_spaces);
  pipeline.tidy();
  pipeline.fuse(reorders);
  return doubtful;
}

Plan make_plan(Function function, const Options& options) {
  Plan plan;
  plan.reordered_checks = fuse(function, options.reorders);
  plan.host = std::move(function);
  for (const char* name : {".run", ".slots"}) {
    Parameter& parameter = plan.host.parameters.emplace_back();
    parameter.name = name;
    parameter.value = plan.host.add_value(Type::Pointer);
    parameter.is_written = true;
  }
  Pipeline pipeline(plan.host);
  pipeline.to_memory();
  pipeline.run("parallelise_loops", [&](Function& f) { plan.serial_loops = parallelise_loops(f); });
  pipeline.run("expand_histograms", [&](Function& f) { expand_histograms(f, options.placement); });
  pipeline.run("hoist_operations", [](Function& f) { hoist_operations(f, nullptr); });
  pipeline.run("split_host_code", [&](Function&) { split_host_code(plan, options); });
  if (options.placement != Placement::Cpu)
    pipeline.run("insert_transfers", [&](Function&) { insert_transfers(plan, options); });
  pipeline.run("lower_host_calls", [&](Function&) { lower_host_calls(plan, options); });
  expand_offsets(plan.host);
  plan.host.block_size = {1, 1, 1};
  passes::optimise(plan.host, passes::Threads::Scalar);
  pipeline.run("call_warnings", [&](Function&) { call_warnings(plan, options); });
  return plan;
}

void lower_in_thread(Function& kernel) {
  fuse(kernel, false);
  Pipeline pipeline(kernel);
  pipeline.to_memory();
  pipeline.run("expand_histograms", [](Function& f) { expand_histograms(f, std::nullopt); });
  pipeline.run("assigning local arrays", [](Function& f) { LocalArrays().assign(f, f.body, -1); });
  pipeline.run("lower_over", [](Function& f) {
    Substitution results;
    for_each_node(f.body, [&](Region& region, Region::iterator node) {
      if (node->op == Op::ParallelFor) lower_over(f, region, node, {}, results);
    });
    results.apply(f.body);
  });
  expand_offsets(kernel);
}

}  // namespace gk::array_passes
