// Loop fusion by rows or columns. Maps over a matrix join the nests that reduce its rows, so that
// each row comes from memory once; and likewise for columns.
//
//   parallel_for %i < %m {                        parallel_for %i < %m {
//     store %s, %i, (sum of %x[%i, ]) }     =>      %t = sum of %x[%i, ]
//   parallel_for %i < %m, %j < %n {                 parallel_for %j < %n {
//     store %y[%i, %j], %x[%i, %j] / %s[%i] }         store %y[%i, %j], %x[%i, %j] / %t } }
//
// A matrix that only the nest uses is contracted to one line, and a vector to a scalar. All this
// pays only for many lines that each stay in a cache, so the loops are kept for other shapes.
#include <list>

#include "passes/array/matrix_lines.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

constexpr std::int64_t kMinLines = 256;
// Each column of a row is a stream of its own, and a CPU prefetches only so many.
constexpr std::int64_t kMaxRowLength = 32;
// A shorter column leaves lanes idle, and a longer one does not stay in a cache.
constexpr std::int64_t kMinColumnLength = 64;
constexpr std::int64_t kMaxColumnLength = 16384;
// This keeps a kernel quick to compile.
constexpr std::size_t kMaxFusedLoops = 8;

Value suits_fusion(Builder& b, const Lines& lines) {
  const Value shortest = i64(b, lines.are_rows ? 1 : kMinColumnLength);
  const Value longest = i64(b, lines.are_rows ? kMaxRowLength : kMaxColumnLength);
  const Value fits = b.less_equal(lines.length, longest);
  const Value fills = b.less_equal(shortest, lines.length);
  return b.and_(b.less_equal(i64(b, kMinLines), lines.count), b.and_(fits, fills));
}

// Neighbouring loops that can run line by line, and the code among them.
class LoopRun {
 public:
  using Position = Region::iterator;

  LoopRun(Function& function, const passes::DefUse& def_use, Region& region, const Lines& lines)
      : f_(function),
        def_use_(def_use),
        region_(region),
        lines_(lines),
        line_(function.add_value(Type::Int64)) {}

  // Returns whether the run is worth fusing.
  bool grow_from(Position nest) {
    if (!admit(nest, members_.end())) return false;
    while (admit(following(members_.back().loop), members_.end())) continue;
    while (admit(preceding(members_.front().loop), members_.begin())) continue;
    return std::any_of(members_.begin(), members_.end(),
                       [](const Member& member) { return member.work.is_map; });
  }

  // Gives the position after the code that it leaves.
  Position fuse(std::set<int>& reordered_checks) {
    const auto end = std::find_if(std::next(members_.back().loop), region_.end(),
                                  [](const Node& node) { return node.op != Op::Free; });
    Region separate;
    separate.splice(separate.end(), region_, *start(), end);
    hoist_arithmetic_from(separate, end);
    Builder b(f_, region_, end);
    const Value suits = suits_fusion(b, lines_);
    if (f_.equals(suits, 0)) {
      region_.splice(end, separate);
      return end;
    }

    const Values outputs = outputs_of(separate);
    for (const Node& outer : separate) {
      walk(outer, [&](const Node& node) {
        if (node.op == Op::Check || node.op == Op::Fail) reordered_checks.insert(node.site);
      });
    }
    Node& versions = b.construct(Op::If, {suits});
    versions.role = Role::Fused;
    versions.results = outputs;
    b.move_to_end(versions.regions[0]);
    b.exit(versions.label, write_fused(b, separate, outputs));
    b.move_to_end(versions.regions[1]);
    Cloner cloner(f_, f_);
    for (const Node& node : separate) cloner.copy(b, node);
    b.exit(versions.label, cloner(outputs));
    return end;
  }

 private:
  struct Member {
    Position loop;
    LineWork work;
  };

  bool is_arithmetic(const Node& node) const {
    return is_pure(node.op) && f_.type(node.result()) != Type::Pointer;
  }

  bool may_lie_between(const Node& node) const {
    return is_arithmetic(node) || node.op == Op::New || node.op == Op::Free || node.op == Op::Check;
  }

  Position following(Position node) const {
    return std::find_if(std::next(node), region_.end(),
                        [&](const Node& other) { return !may_lie_between(other); });
  }

  Position preceding(Position node) const {
    while (node != region_.begin()) {
      if (!may_lie_between(*--node)) return node;
    }
    return region_.end();
  }

  bool admit(Position loop, std::list<Member>::iterator place) {
    if (loop == region_.end() || loop->op != Op::ParallelFor || members_.size() == kMaxFusedLoops)
      return false;
    std::optional<LineWork> work = work_on_line(f_, def_use_, *loop, lines_, line_);
    if (!work || !(members_.empty() || shares_data(*work))) return false;
    const auto added = members_.insert(place, {loop, std::move(*work)});
    if (lines_are_independent() && start() && can_meet()) return true;
    members_.erase(added);
    return false;
  }

  // A map gains nothing unless it has a matrix in common with the others.
  bool shares_data(const LineWork& work) const {
    for (const Member& member : members_) {
      for (const auto& [array, footprint] : member.work.footprints) {
        const auto own = work.footprints.find(array);
        if (own != work.footprints.end() && own->second == footprint &&
            (footprint == Footprint::Line || (footprint == Footprint::Element && !work.is_map)))
          return true;
      }
    }
    return false;
  }

  std::map<Value, Footprint> written() const {
    std::map<Value, Footprint> arrays;
    for (const Member& member : members_) {
      for (const Value array : member.work.written)
        arrays.emplace(array, member.work.footprints.at(array));
    }
    return arrays;
  }

  bool lines_are_independent() const {
    for (const auto& [array, footprint] : written()) {
      for (const Member& member : members_) {
        const auto own = member.work.footprints.find(array);
        if (own != member.work.footprints.end() && own->second != footprint) return false;
      }
    }
    return true;
  }

  // The run must make all the arrays that it writes, so that they have no other names.
  std::optional<Position> start() const {
    std::map<Value, Footprint> unmade = written();
    const Position first = members_.front().loop;
    Position node = members_.back().loop;
    for (bool is_before = node == first; !is_before || !unmade.empty();) {
      if (node == region_.begin()) return {};
      --node;
      if (is_before && !may_lie_between(*node)) return {};
      if (node->op == Op::New) unmade.erase(node->result());
      is_before = is_before || node == first;
    }
    return node;
  }

  // What needs a loop's totals will come after the nest, so no loop may depend on it.
  bool can_meet() const {
    std::set<Value> late;
    const auto is_late = [&](Value value) { return late.count(value) != 0; };
    for (auto node = members_.front().loop; node != std::next(members_.back().loop); ++node) {
      const bool waits = uses_any(*node, is_late);
      if (waits && !is_arithmetic(*node) && node->role != Role::PerformanceGuard) return false;
      if (waits || node->op == Op::ParallelFor)
        late.insert(node->results.begin(), node->results.end());
    }
    return true;
  }

  // It may have the extents, and later passes learn less of a value that comes out of a branch.
  void hoist_arithmetic_from(Region& run, Position place) {
    std::set<Value> made;
    const auto is_made = [&](Value value) { return made.count(value) != 0; };
    for (auto next = run.begin(); next != run.end();) {
      const auto node = next++;
      if (is_arithmetic(*node) && !uses_any(*node, is_made)) {
        region_.splice(place, run, node);
      } else {
        made.insert(node->results.begin(), node->results.end());
      }
    }
  }

  // What the rest of the function uses of the run's values.
  Values outputs_of(const Region& run) const {
    const std::vector<int> uses = count_uses(f_);
    Values outputs;
    for (const Node& node : run) {
      std::copy_if(node.results.begin(), node.results.end(), std::back_inserter(outputs),
                   [&](Value result) { return uses[result.id] > 0; });
    }
    return outputs;
  }

  Values write_fused(Builder& b, const Region& run, const Values& outputs) {
    std::map<Value, Footprint> contracted = written();
    for (const Value output : outputs) contracted.erase(output);
    std::map<Value, Type> elements;
    std::vector<const Node*> afterwards;
    std::set<Value> late;
    Cloner cloner(f_, f_);
    for (const Node& node : run) {
      const bool waits = uses_any(node, [&](Value value) { return late.count(value) != 0; });
      if (waits || node.op == Op::ParallelFor)
        late.insert(node.results.begin(), node.results.end());
      if (node.op == Op::New && contracted.count(node.result()) != 0) {
        elements[node.result()] = node.element;
      } else if (node.op == Op::Free) {
        if (contracted.count(node.operands[0]) == 0) afterwards.push_back(&node);
      } else if (node.op != Op::ParallelFor) {
        waits ? afterwards.push_back(&node) : void(cloner.copy(b, node));
      }
    }
    Node nest = join_members();
    forward_elements(nest, contracted);
    for (const auto& [array, footprint] : contracted) {
      if (footprint == Footprint::Line) contract(nest, array, elements.at(array));
    }
    cloner.copy(b, nest);
    for (const Node* node : afterwards) cloner.copy(b, *node);
    return cloner(outputs);
  }

  Node join_members() {
    Region outside;
    Builder b(f_, outside);
    ParallelForBuilder builder(b, lines_.count, i64(b, 1), members_.back().loop->site);
    builder.finish();
    Node& nest = builder.node();
    nest.role = Role::Fused;
    nest.parameters[0] = line_;
    Region& body = nest.regions[0];
    body.erase(body.begin(), std::prev(body.end()));
    for (Member& member : members_) {
      const Values& results = member.loop->results;
      nest.results.insert(nest.results.end(), results.begin(), results.end());
      Values& given = body.back().operands;
      given.insert(given.end(), member.work.yields.begin(), member.work.yields.end());
      body.splice(std::prev(body.end()), member.work.code);
      add_origins(f_, *member.loop, nest);
    }
    return std::move(nest);
  }

  // Store-to-load forwarding, for the vectors.
  void forward_elements(Node& nest, const std::map<Value, Footprint>& contracted) const {
    std::map<Value, Value> stored;
    Substitution same;
    for_each_node(nest, [&](Region& region, Position node) {
      if (node->op == Op::Store && node->operands[1] == line_) {
        stored[node->operands[0]] = node->operands[2];
        if (contracted.count(node->operands[0]) != 0) region.erase(node);
      } else if (node->op == Op::Load && stored.count(node->operands[0]) != 0) {
        same.set(node->result(), stored[node->operands[0]]);
        region.erase(node);
      }
    });
    same.apply(nest);
  }

  void contract(Node& nest, Value matrix, Type element) {
    Region& body = nest.regions[0];
    Builder top(f_, body, body.begin());
    const Value line = make_array(top, Op::New, element, {lines_.length}).result();
    f_[line].array = f_[matrix].array;
    Builder(f_, body, std::prev(body.end())).insert(Op::Free, {line});
    std::map<Value, Value> positions;
    for (const Member& member : members_)
      positions.insert(member.work.positions.begin(), member.work.positions.end());
    walk(nest, [&](Node& node) {
      if ((node.op != Op::Load && node.op != Op::Store) || node.operands[0] != matrix) return;
      node.operands[0] = line;
      node.operands[1] = positions.at(node.operands[1]);
    });
  }

  Function& f_;
  const passes::DefUse& def_use_;
  Region& region_;
  const Lines lines_;
  const Value line_;  // The index of the fused nest.
  std::list<Member> members_;
};

class NestFuser {
 public:
  NestFuser(Function& function, Plan& plan) : f_(function), plan_(plan) {}

  // Only host code: within a task, one thread or team already runs the loops in turn.
  bool visit(Node& construct) {
    bool has_changed = false;
    for (Region& region : construct.regions) {
      for (auto next = region.begin(); next != region.end();) {
        const auto node = next++;
        if (node->op != Op::ParallelFor) {
          has_changed = visit(*node) || has_changed;
        } else if (const std::optional<Lines> lines = lines_read_by(f_, *node)) {
          LoopRun run(f_, def_use_ ? *def_use_ : def_use_.emplace(f_), region, *lines);
          if (!run.grow_from(node)) continue;
          next = run.fuse(plan_.reordered_checks);
          def_use_.reset();
          has_changed = true;
        }
      }
    }
    return has_changed;
  }

 private:
  Function& f_;
  Plan& plan_;
  std::optional<passes::DefUse> def_use_;
};

}  // namespace

bool fuse_nests(Function& function, Job& job) {
  return NestFuser(function, job.plan).visit(function.body);
}

}  // namespace gk::array_passes
