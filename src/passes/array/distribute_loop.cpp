#include "passes/array/distribute_loop.h"

#include <algorithm>

#include "analysis/cost.h"
#include "analysis/counted_loop.h"
#include "passes/array/independent_slice.h"
#include "passes/array/tuning.h"

namespace gk::array_passes {
namespace {

// An iteration must have this much independent work, and more for each number that it hands over.
constexpr double kMinSliceWork = 14;
constexpr double kHandOverWork = 4;
constexpr double kMaxStripElements = 0x1p25;

// An apply call has its site on the `next` of its loop.
int site_of(const Node& loop) { return loop.site != 0 ? loop.site : loop.regions[0].back().site; }

class Distributor {
 public:
  Distributor(Function& function, Job& job, const IndependentSlice& slice, Region& region,
              Region::iterator loop, Region::iterator test)
      : f_(function),
        job_(job),
        slice_(slice),
        loop_(loop),
        test_(test),
        site_(site_of(*loop)),
        b_(function, region, loop),
        limits_(tuning(job.options.placement == Placement::Gpu)) {}

  bool run(Value trip_count) {
    Value width = real(static_cast<double>(slice_.scalars.size()));
    for (const auto& [array, length] : slice_.arrays) width = b_.add(width, real(length));
    Value work = real(0);
    walk(*loop_, [&](const Node& node) {
      if (slice_.side_of(node) == Side::Parallel) work = b_.add(work, work_of(node));
    });
    const Value least = b_.add(real(kMinSliceWork), b_.mul(real(kHandOverWork), width));
    const Value fitting = b_.apply(Op::Div, {real(kMaxStripElements), b_.add(width, real(1))});
    Value pays = b_.and_(b_.less_equal(least, work), b_.less_equal(real(2), fitting));
    pays = b_.and_(pays, b_.less(i64(b_, 1), trip_count));
    pays = b_.and_(
        pays, b_.less_equal(real(limits_.min_distributed_work), b_.mul(work, real(trip_count))));
    if (f_.equals(pays, 0)) return false;

    const Values results = std::exchange(loop_->results, values_like(f_, loop_->results));
    Node& versions = b_.construct(Op::If, {pays});
    versions.results = results;
    versions.regions[1].splice(versions.regions[1].end(), b_.region(), loop_);
    Builder(f_, versions.regions[1]).exit(versions.label, loop_->results);
    b_.move_to_end(versions.regions[0]);
    const Value most =
        b_.convert(b_.apply(Op::Min, {fitting, real(limits_.max_strip)}), Type::Int64);
    const Values last = run_strips(trip_count, b_.apply(Op::Min, {most, trip_count}));
    b_.exit(versions.label, leave(trip_count, last));

    std::vector<SerialLoop>& serial = job_.plan.serial_loops;
    const auto is_it = [&](const SerialLoop& loop) { return loop.site == site_; };
    serial.erase(std::remove_if(serial.begin(), serial.end(), is_it), serial.end());
    if (site_ != 0) serial.push_back({site_, SerialLoop::Reason::IsDistributed});
    return true;
  }

 private:
  Value real(double number) { return f_.real(Type::Double, number); }
  Value real(Value count) {
    return b_.convert(b_.apply(Op::Max, {count, b_.like(count, 0)}), Type::Double);
  }

  // A double, which is computed before the loop.
  Value work_of(const Node& node) {
    double own = passes::op_cost(f_, node).work;
    Value work = real(0);
    for (const Region& region : node.regions) {
      for (const Node& inner : region) {
        inner.regions.empty() ? void(own += passes::op_cost(f_, inner).work)
                              : void(work = b_.add(work, work_of(inner)));
      }
    }
    work = b_.add(work, real(own));
    Values extents;
    if (node.op == Op::ParallelFor) extents = node.operands;
    if (node.op == Op::Loop) extents = {passes::max_trip_count(node)};
    for (const Value extent : extents) {
      const bool is_known = extent && slice_.is_invariant(extent);
      work = b_.mul(work, real(is_known ? extent : i64(b_, kUsualTripCount)));
    }
    return work;
  }

  // Gives the last values of what the loop carries.
  Values run_strips(Value trip_count, Value strip) {
    for (const Value scalar : slice_.scalars)
      buffers_[scalar] = make_array(b_, Op::New, stored_type(scalar), {strip}).result();
    for (const auto& [array, length] : slice_.arrays) {
      const Value total = b_.mul(strip, b_.apply(Op::Max, {length, i64(b_, 0)}));
      buffers_[array] = make_array(b_, Op::New, stored_type(array), {total}).result();
    }
    const Values initial(std::next(loop_->operands.begin()), loop_->operands.end());
    Values last =
        count(b_, i64(b_, 0), trip_count, strip, initial, [&](Value first, const Values& state) {
          const Value end = b_.apply(Op::Min, {b_.add(first, strip), trip_count});
          write_parallel_loop(first, end);
          return write_serial_loop(first, end, state);
        });
    for (const auto& [value, buffer] : buffers_) b_.insert(Op::Free, {buffer});
    return last;
  }

  Type stored_type(Value value) const {
    if (f_.type(value) == Type::Pointer) return f_[value].array.element.value();
    return f_.type(value) == Type::Bool ? Type::Int32 : f_.type(value);
  }

  // What the loop does when its test fails. Gives its results.
  Values leave(Value trip_count, const Values& state) {
    Cloner cloner(f_, f_);
    for (std::size_t k = 0; k < loop_->parameters.size(); ++k)
      cloner.set(loop_->parameters[k], k == 0 ? trip_count : state[k - 1]);
    for (auto node = loop_->regions[0].begin(); node != test_; ++node) cloner.copy(b_, *node);
    const Region& ending = test_->regions[1];
    for (auto node = ending.begin(); node != std::prev(ending.end()); ++node)
      cloner.copy(b_, *node);
    return cloner(ending.back().operands);
  }

  // A copy of the loop, which is cut down to one side.
  struct Copy {
    explicit Copy(Function& function) : names(function, function) {}

    Cloner names;
    Value slot;  // The iteration's position in its strip.
    int end_label = 0;
  };

  void write_parallel_loop(Value first, Value end) {
    ParallelForBuilder parallel(b_, b_.sub(end, first), i64(b_, 1), site_);
    Copy copy(f_);
    copy.slot = parallel.row();
    Substitution counter;
    const Value position = b_.add(first, copy.slot);
    Node& block = copy.names.copy(b_, *loop_);
    counter.set(block.parameters[0], position);
    block.become(Op::Block);
    block.operands = block.parameters = block.results = {};
    block.site = 0;
    block.runs_user_code = false;
    copy.end_label = block.label;
    keep_parallel_side(copy, loop_->regions[0], block.regions[0], block.label);
    counter.apply(block);

    walk(block, [&](const Node& node) {
      if (node.op == Op::Check || node.op == Op::Fail || node.op == Op::Warn)
        job_.plan.reordered_checks.insert(node.site);
    });
    parallel.finish();
  }

  void keep_parallel_side(Copy& copy, const Region& original, Region& region, int label) {
    auto following = region.begin();
    for (const Node& model : original) {
      const auto node = following++;
      Builder before(f_, region, node);
      const auto [first, last] = slice_.hand_overs.equal_range(&model);
      for (auto entry = first; entry != last; ++entry) hand_over(before, copy, entry->second);
      const Side side = slice_.side_of(model);
      if (model.op == Op::Exit) {
        node->operands.clear();
      } else if (side == Side::Serial) {
        region.erase(node);
      } else if (model.op == Op::Fail) {
        before.exit(copy.end_label);  // The serial loop will come to it.
        region.erase(node);
      } else if (side == Side::Split) {
        node->results.clear();
        for (std::size_t k = 0; k < model.regions.size(); ++k)
          keep_parallel_side(copy, model.regions[k], node->regions[k], node->label);
        const auto leaves = [&](const Node& n) {
          return n.op == Op::Exit && n.label == node->label;
        };
        if (!contains(*node, leaves)) return void(region.erase(following, region.end()));
      } else {
        Builder after(f_, region, following);
        for (const Value result : model.results) {
          if (slice_.scalars.count(result) == 0) continue;
          after.store(buffers_[result], copy.slot,
                      after.convert(copy.names(result), stored_type(result)));
        }
      }
    }
    if (region.empty() || !is_jump(region.back().op)) Builder(f_, region).exit(label);
  }

  void hand_over(Builder& b, Copy& copy, Value array) {
    const Value length = slice_.arrays.at(array);
    ParallelForBuilder each(b, length, i64(b, 1), site_);
    b.store(buffers_[array], b.apply(Op::Offset, {each.row(), copy.slot, length}),
            b.load(stored_type(array), copy.names(array), each.row()));
    each.finish();
    b.insert(Op::Free, {copy.names(array)});
  }

  Values write_serial_loop(Value first, Value end, const Values& state) {
    Copy copy(f_);
    Node& loop = copy.names.copy(b_, *loop_);
    const Value counter = loop.parameters[0];
    const Values carried(std::next(loop.parameters.begin()), loop.parameters.end());
    loop.operands = state;
    loop.operands.insert(loop.operands.begin(), first);
    loop.results = values_like(f_, carried);

    Region head;
    Builder b(f_, head);
    Node& test = b.construct(Op::If, {b.less(counter, end)});
    Builder(f_, test.regions[0]).exit(test.label);
    Builder(f_, test.regions[1]).exit(loop.label, carried);
    copy.slot = b.sub(counter, first);
    Substitution loaded;
    keep_serial_side(copy, loop_->regions[0], loop.regions[0], loaded);
    loaded.apply(loop);
    loop.regions[0].splice(loop.regions[0].begin(), head);
    for (const auto& entry : slice_.arrays) {
      const Value array = copy.names(entry.first);
      for_each_node(loop, [&](Region& region, Region::iterator node) {
        if (node->operands.empty() || node->operands[0] != array) return;
        if (node->op == Op::Free) return void(region.erase(node));
        Builder before(f_, region, node);
        node->operands = {buffers_[entry.first],
                          before.add(before.mul(copy.slot, entry.second), node->operands[1])};
      });
    }
    return loop.results;
  }

  void keep_serial_side(Copy& copy, const Region& original, Region& region, Substitution& loaded) {
    auto following = region.begin();
    for (const Node& model : original) {
      const auto node = following++;
      const Side side = slice_.side_of(model);
      for (std::size_t k = 0; side == Side::Split && k < model.regions.size(); ++k)
        keep_serial_side(copy, model.regions[k], node->regions[k], loaded);
      if (side != Side::Parallel && &model != &*test_) continue;
      Builder b(f_, region, node);
      for (const Value result : model.results) {
        if (slice_.scalars.count(result) == 0) continue;
        const Value stored = b.load(stored_type(result), buffers_[result], copy.slot);
        loaded.set(copy.names(result),
                   f_.type(result) == Type::Bool ? b.less(b.like(stored, 0), stored) : stored);
      }
      region.erase(node);
    }
  }

  Function& f_;
  Job& job_;
  const IndependentSlice& slice_;
  const Region::iterator loop_;
  const Region::iterator test_;
  const int site_;
  Builder b_;
  const Tuning& limits_;
  std::map<Value, Value> buffers_;  // For each scalar and array that is handed over.
};

// Whether the serial side has the kind of work that would dwarf the other.
bool is_mostly_serial(const IndependentSlice& slice, const Node& loop) {
  bool has_parallel_loop = false;
  bool has_array_work = false;
  bool has_user_loop = false;
  walk(loop, [&](const Node& node) {
    const auto is_loop = [](const Node& n) { return n.op == Op::Loop || n.op == Op::ParallelFor; };
    const auto is_users = [](const Node& n) { return n.op == Op::Loop && n.site != 0; };
    if (slice.side_of(node) == Side::Parallel) has_parallel_loop |= contains(node, is_loop);
    if (slice.sides.count(&node) == 0 || slice.side_of(node) != Side::Serial) return;
    has_array_work |= contains(node, Op::ParallelFor) || contains(node, Op::Library);
    has_user_loop |= contains(node, is_users);
  });
  return has_user_loop || (has_array_work && !has_parallel_loop);
}

// Whether the serial side may end the run before R comes to an iteration that never ends.
bool may_skip_endless_loop(const IndependentSlice& slice, const Node& loop) {
  const auto is_endless = [](const Node& node) {
    return node.op == Op::Loop && node.site != 0 && node.role != Role::Counted;
  };
  const auto is_error = [](const Node& node) {
    return (node.op == Op::Check || node.op == Op::Fail) && node.role == Role::Usual;
  };
  const auto side_has = [&](Side side, const auto& test) {
    return std::any_of(slice.sides.begin(), slice.sides.end(), [&](const auto& entry) {
      return (entry.second == side && contains(*entry.first, test)) ||
             (entry.second == Side::Split && test(*entry.first));
    });
  };
  return loop.site != 0 && side_has(Side::Parallel, is_endless) && side_has(Side::Serial, is_error);
}

}  // namespace

bool distribute_loop(Function& function, Job& job, const passes::DefUse& def_use, Region& region,
                     Region::iterator loop, Region::iterator test, Value trip_count) {
  const IndependentSlice slice = find_independent_slice(function, def_use, *loop, *test);
  if (!slice.is_invariant(trip_count) || is_mostly_serial(slice, *loop) ||
      may_skip_endless_loop(slice, *loop))
    return false;
  return Distributor(function, job, slice, region, loop, test).run(trip_count);
}

}  // namespace gk::array_passes
