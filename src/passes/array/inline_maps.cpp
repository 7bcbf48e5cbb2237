// Producer-consumer (vertical) fusion: a map's elements are computed where they are read, so that
// the map is never stored.
//
//   %y = parallel_for %i { collect (exp %x[%i]) }    =>    parallel_for %i {
//   parallel_for %i { reduce sum %y[%i] }                    reduce sum (exp %x[%i]) }
//
// It takes the maps from last to first, so that the readers of each are already in their final
// places. A copy of a map's body brings its checks along, and so is safe wherever it lands.
#include <algorithm>
#include <unordered_map>

#include "analysis/cost.h"
#include "analysis/effects.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

using passes::Effects;
using passes::effects_of;

// How much work is worth repeating to save a store and a load. See analysis/cost.h.
constexpr double kWorthRepeating = 12;
// The same for a map that a reduction has consumed on the fly, so that nothing is stored as yet.
constexpr double kWorthRedoing = 96;
// The arithmetic that one loop may take on from maps whose elements it reads many times.
constexpr double kSpareOperations = 3;
// A histogram's iterations run without lanes, and a scan's run twice.
constexpr double kMostForHistogram = 24;
constexpr double kMostForScan = 200;

class Inliner {
 public:
  Inliner(Function& function, bool reorders) : f_(function), reorders_(reorders) {
    enter_all(f_.body);
  }

  bool run() {
    const std::vector<Node*> loops = loops_;
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) inline_from(**loop);
    replaced_.apply(f_.body);
    return !replaced_.empty();
  }

 private:
  struct Position {
    Node* parent;
    Region* region;
    Region::iterator node;
  };

  struct Read {
    Node* node;
    Value offset;              // Of the iteration that made the element.
    std::size_t component;     // Which of that iteration's values.
    std::vector<Node*> loops;  // Around the read but not the map, innermost first.
    Node* outermost;           // What holds the read, in the map's own region.
    bool is_certain;           // No branch lies between.
  };

  void enter_all(Node& construct) {
    for (Region& region : construct.regions) {
      for (auto node = region.begin(); node != region.end(); ++node) enter(construct, region, node);
    }
  }

  void enter(Node& parent, Region& region, Region::iterator node) {
    // Only the positions of reads, and of what holds or makes arrays, are ever asked for.
    if (node->op == Op::Index || is_construct(node->op))
      positions_[&*node] = {&parent, &region, node};
    for (const Value value : node->results) definitions_[value.id] = &*node;
    for (const Value value : node->parameters) definitions_[value.id] = &*node;
    for (const Value value : node->operands) {
      if (f_.type(value) == Type::Pointer) users_[value.id].push_back(&*node);
    }
    if (node->op == Op::ParallelFor) loops_.push_back(&*node);
    enter_all(*node);
  }

  void erase(Node& node) {
    walk(node, [&](Node& inner) {
      for (const Value value : inner.operands) {
        if (f_.type(value) != Type::Pointer) continue;
        std::vector<Node*>& users = users_[value.id];
        users.erase(std::find(users.begin(), users.end(), &inner));
      }
      for (const Value value : inner.results) definitions_[value.id] = nullptr;
    });
    positions_[&node].region->erase(positions_[&node].node);
  }

  const Node* definition(Value value) const {
    const Node* const* found = definitions_.find(replaced_(value).id);
    return found != nullptr ? *found : nullptr;
  }

  const Node* definition(Value value, Op op) const {
    const Node* node = definition(value);
    return node != nullptr && node->op == op ? node : nullptr;
  }

  void inline_from(Node& loop) {
    replaced_.apply(loop);
    std::size_t inlined = 0;
    const Effects does = effects_of(loop);
    bool is_covered = !does.fails && !does.warns;
    // R warns once. So either the map keeps its warnings, or one copy that reads all of it does.
    std::vector<Node*> kept_warnings;
    std::vector<Node*> other_warnings;
    for (std::size_t k = 0; k < loop.results.size(); ++k) {
      const Node* collect = definition(loop.regions[0].back().operands[k], Op::Collect);
      if (collect == nullptr || is_filter(f_, *collect)) continue;
      const std::vector<Read> reads = reads_of(loop, loop.results[k], collect->operands.size() - 1);
      if (reads.empty()) continue;
      const std::vector<const Node*> slice = slice_for(loop, collect->operands);
      if (!is_worth_it(slice, reads) || !can_wait(loop, slice, reads)) continue;
      if (cost_shared_with_totals(loop, slice) > kWorthRedoing) continue;
      for (const Read& read : reads) {
        const bool is_first = !is_covered && covers(loop, read) && is_reached(loop, read);
        is_covered = is_covered || is_first;
        inline_at(loop, *collect, slice, read, is_first ? kept_warnings : other_warnings);
      }
      ++inlined;
    }
    if (inlined > 0 && inlined == loop.results.size() && is_covered &&
        (reorders_ || !passes::precedes_checks(f_, loop))) {
      erase(loop);
    } else {
      other_warnings.insert(other_warnings.end(), kept_warnings.begin(), kept_warnings.end());
    }
    for (Node* warning : other_warnings) warning->operands[0] = f_.boolean(false);
  }

  // Whether nothing between the two can jump past the read, or print ahead of the map's checks and
  // warnings.
  bool is_reached(const Node& loop, const Read& read) {
    const auto intervenes = [&](const Node& node) {
      return effects_of(node).escapes || contains(node, Op::Print);
    };
    return !contains(*read.outermost, Op::Print) &&
           std::none_of(std::next(positions_[&loop].node), positions_[read.outermost].node,
                        intervenes);
  }

  // Empty unless the array is only read, and in a way that shows which iteration made each element.
  std::vector<Read> reads_of(const Node& loop, Value array, std::size_t width) {
    std::vector<Read> reads;
    for (Node* user : users_[array.id]) {
      if (user->op != Op::Index) return {};
      Read read{user, replaced_(user->operands[1]), 0, {}, user, true};
      if (width > 1) {
        const Node* split = definition(read.offset, Op::Offset);
        if (split == nullptr || !f_.is_constant(split->operands[0]) ||
            !f_.equals(split->operands[2], static_cast<std::int64_t>(width))) {
          return {};
        }
        read.component = f_[split->operands[0]].integer;
        read.offset = replaced_(split->operands[1]);
      }
      while (positions_[read.outermost].region != positions_[&loop].region) {
        read.outermost = positions_[read.outermost].parent;
        const Op op = read.outermost->op;
        if (op == Op::ParallelFor || op == Op::Loop) read.loops.push_back(read.outermost);
        read.is_certain = read.is_certain && op == Op::ParallelFor;
      }
      reads.push_back(std::move(read));
    }
    return reads;
  }

  // The nodes of the body that these values and its checks need, in order.
  std::vector<const Node*> slice_for(const Node& loop, const Values& values) const {
    IdSet needed;
    for (const Value value : values) needed.insert(value.id);
    std::vector<const Node*> slice;
    const Region& body = loop.regions[0];
    for (auto node = std::next(body.rbegin()); node != body.rend(); ++node) {
      const Effects does = effects_of(*node);
      const auto is_needed = [&](Value value) { return needed.contains(value.id); };
      if (!does.fails && !does.warns && !does.acts &&
          std::none_of(node->results.begin(), node->results.end(), is_needed)) {
        continue;
      }
      slice.push_back(&*node);
      for (const Value value : free_values(f_, *node)) needed.insert(value.id);
    }
    std::reverse(slice.begin(), slice.end());
    return slice;
  }

  // Adds the loop indices that an offset depends on. Returns false if it also depends on data.
  bool find_indices(Value value, std::set<Value>& indices, int depth = 0) const {
    constexpr int kMaxDepth = 8;
    if (definition(value) == nullptr || depth == kMaxDepth) return true;
    const Node& node = *definition(value);
    if (node.op == Op::ParallelFor) indices.insert(replaced_(value));
    if (info(node.op).effect != Effect::None) return node.op != Op::Index && node.op != Op::Load;
    bool is_regular = true;
    for (const Value operand : node.operands)
      is_regular = find_indices(operand, indices, depth + 1) && is_regular;
    return is_regular;
  }

  Values coordinates(Value offset) const {
    const Node* split = definition(offset, Op::Offset);
    if (split == nullptr) return {offset};
    return {replaced_(split->operands[0]), replaced_(split->operands[1])};
  }

  // Of the loops around a read, each with its extent.
  std::map<Value, Value> indices_around(const Read& read) const {
    std::map<Value, Value> indices;
    for (const Node* loop : read.loops) {
      for (std::size_t k = 0; k < 2; ++k) {
        if (!f_.equals(loop->operands[k], 1))
          indices[loop->parameters[k]] = replaced_(loop->operands[k]);
      }
    }
    return indices;
  }

  bool repeats(const Read& read) const {
    const auto is_serial = [](const Node* loop) { return loop->op == Op::Loop; };
    if (std::any_of(read.loops.begin(), read.loops.end(), is_serial)) return true;
    std::map<Value, Value> unused = indices_around(read);
    for (const Value coordinate : coordinates(read.offset)) {
      std::set<Value> indices;
      find_indices(coordinate, indices);
      const auto first = std::find_if(indices.begin(), indices.end(),
                                      [&](Value index) { return unused.count(index) != 0; });
      if (first != indices.end()) unused.erase(*first);
    }
    return !unused.empty();
  }

  // Whether it reads every element, so that the map's own checks and warnings add nothing.
  bool covers(const Node& loop, const Read& read) const {
    if (!read.is_certain) return false;
    std::map<Value, Value> indices = indices_around(read);
    Values extents;
    for (const Value coordinate : coordinates(read.offset)) {
      if (indices.count(coordinate) == 0) return false;
      extents.push_back(indices[coordinate]);
      indices.erase(coordinate);
    }
    const auto factors = [&](Values space) {
      if (space.size() == 2 && f_.equals(space[1], 1)) space.pop_back();
      const Node* product = space.size() == 1 ? definition(space[0], Op::Mul) : nullptr;
      return product != nullptr ? product->operands : space;
    };
    const Node* split = definition(read.offset, Op::Offset);
    return indices.empty() && factors(extents) == factors(loop.operands) &&
           (split == nullptr || replaced_(split->operands[2]) == extents[0]);
  }

  bool is_worth_it(const std::vector<const Node*>& slice, const std::vector<Read>& reads) {
    double total = 0;
    double arithmetic = 0;
    for (const Node* node : slice) {
      if (node->op == Op::Scan || effects_of(*node).acts) return false;
      std::set<Value> indices;
      const bool is_read = node->op == Op::Index || node->op == Op::Load;
      const bool gathers = is_read && !find_indices(node->operands[1], indices);
      const double price = gathers ? kWorthRepeating : passes::cost(f_, *node);
      total += price;
      if (price >= 1 && (gathers || !is_read)) arithmetic += price;
    }
    std::set<std::pair<const Node*, Values>> traversals;
    std::set<const Node*> burdened;
    for (const Read& read : reads) {
      if (read.loops.empty() && total < passes::kCostOfALoop) continue;
      const Node* reader = read.loops.empty() ? read.node : read.loops[0];
      traversals.emplace(reader, coordinates(read.offset));
      if (repeats(read)) burdened.insert(reader);
      if (reader->op != Op::ParallelFor) continue;
      if (total > kMostForHistogram && yields(*reader, Op::Histogram)) return false;
      if (total > kMostForScan && (yields(*reader, Op::Scan) || yields(*reader, Op::Count)))
        return false;
    }
    if (arithmetic > 0 && total * (static_cast<double>(traversals.size()) - 1) > kWorthRepeating)
      return false;
    for (const Node* reader : burdened) {
      if (total > kWorthRepeating || burdens_[reader] + arithmetic > kSpareOperations) return false;
    }
    for (const Node* reader : burdened) burdens_[reader] += arithmetic;
    return true;
  }

  // The part of the slice that stays in the loop, since its reductions need that too.
  double cost_shared_with_totals(const Node& loop, const std::vector<const Node*>& slice) const {
    Values totalled;
    for (const Node& node : loop.regions[0]) {
      if (node.op == Op::Reduce || node.op == Op::Count || node.op == Op::Histogram)
        totalled.insert(totalled.end(), node.operands.begin(), node.operands.end());
    }
    if (totalled.empty()) return 0;
    const std::vector<const Node*> kept = slice_for(loop, totalled);
    const std::set<const Node*> is_kept(kept.begin(), kept.end());
    double total = 0;
    for (const Node* node : slice) total += is_kept.count(node) != 0 ? passes::cost(f_, *node) : 0;
    return total;
  }

  // Whether what the slice reads stays as it is until the last read. An array that is a value does,
  // but only at the price of a copy if it was to be changed in place.
  bool can_wait(const Node& loop, const std::vector<const Node*>& slice,
                const std::vector<Read>& reads) {
    bool loads = false;
    std::set<Value> owned;
    for (const Node* node : slice) {
      loads = loads || effects_of(*node).loads;
      for (const Value value : free_values(f_, *node)) {
        if (f_.type(value) != Type::Pointer) continue;
        for (const Node* user : users_[value.id]) {
          if (user->op == Op::MoveOrCopy) owned.insert(value);
        }
      }
    }
    if (!loads && owned.empty()) return true;
    std::set<const Node*> ahead;
    for (const Read& read : reads) ahead.insert(read.outermost);
    bool is_safe = true;
    for (auto node = std::next(positions_[&loop].node); is_safe && !ahead.empty(); ++node) {
      ahead.erase(&*node);
      is_safe = !loads || !effects_of(*node).acts;
      walk(*node, [&](const Node& inner) {
        is_safe = is_safe && (inner.op != Op::MoveOrCopy || owned.count(inner.operands[0]) == 0);
      });
    }
    return is_safe;
  }

  void inline_at(const Node& loop, const Node& collect, const std::vector<const Node*>& slice,
                 const Read& read, std::vector<Node*>& warnings) {
    const Position at = positions_[read.node];
    Region made;
    Builder b(f_, made);
    const Value rows = loop.operands[0];
    const Node* split = definition(read.offset, Op::Offset);
    Values place = {read.offset, i64(b, 0)};
    if (!f_.equals(loop.operands[1], 1)) {
      place = split != nullptr && replaced_(split->operands[2]) == rows
                  ? coordinates(read.offset)
                  : Values{b.apply(Op::FloorMod, {read.offset, rows}),
                           b.apply(Op::FloorDiv, {read.offset, rows})};
    }
    Cloner cloner(f_, f_);
    for (std::size_t k = 0; k < 2; ++k) cloner.set(loop.parameters[k], place[k]);
    for (const Node* node : slice) {
      is_own_offset(*node, loop) ? cloner.set(node->result(), read.offset)
                                 : void(cloner.copy(b, *node));
    }
    replaced_.set(read.node->result(), cloner(collect.operands[read.component + 1]));
    for (Node& copy : made) {
      walk(copy, [&](Node& node) {
        if (node.op == Op::Warn) warnings.push_back(&node);
      });
    }
    while (!made.empty()) {
      at.region->splice(at.node, made, made.begin());
      enter(*at.parent, *at.region, std::prev(at.node));
    }
    for (const Node* reader : read.loops) {
      if (reader->op == Op::ParallelFor) add_origins(f_, loop, *reader);
    }
    erase(*read.node);
  }

  Function& f_;
  const bool reorders_;
  std::unordered_map<const Node*, Position> positions_;
  IdMap<const Node*> definitions_;
  std::unordered_map<int, std::vector<Node*>> users_;  // Of each array.
  std::unordered_map<const Node*, double> burdens_;
  std::vector<Node*> loops_;
  Substitution replaced_;
};

}  // namespace

bool inline_maps(Function& function, const Job& job) {
  return Inliner(function, job.options.reorders).run();
}

}  // namespace gk::array_passes
