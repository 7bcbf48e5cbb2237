// Turns the updates of indexed_updates.h into histograms. A loop that does nothing else yields them
// itself. Any other writes a log of positions and terms, and the histograms read that.
#include <limits>

#include "analysis/cost.h"
#include "analysis/effects.h"
#include "passes/array/choose_methods.h"
#include "passes/array/indexed_updates.h"

namespace gk::array_passes {
namespace {

// With fewer updates than this, the host is quicker.
constexpr std::int64_t kMinUpdates = 1024;
// A histogram visits every element of the array, and the loop does not.
constexpr std::int64_t kMaxElementsForUpdate = 256;
constexpr std::int64_t kMaxLogged = std::int64_t{1} << 27;
// A loop that was parallel already fills a GPU if it has this many iterations.
constexpr std::int64_t kEnoughIterations = 4096;
constexpr std::int64_t kMaxInteger = std::numeric_limits<std::int32_t>::max();

class UpdateLowering {
 public:
  UpdateLowering(Function& function, Region& region, Region::iterator loop,
                 const std::vector<IndexedUpdate>& updates)
      : f_(function),
        b_(function, region, std::next(loop)),
        loop_(*loop),
        rows_(loop->operands[0]) {
    detached_.splice(detached_.end(), region, loop);
    for (const IndexedUpdate& update : updates) {
      Site& site = sites_.emplace_back();
      site.update = update;
      site.array = update.store->operands[0];
      if (update.overflow_warning != nullptr) site.warning = *update.overflow_warning;
      site.columns = update.inner_loop != nullptr ? update.inner_loop->operands[0] : i64(b_, 1);
      site.entries = b_.mul(rows_, site.columns);
    }
  }

  void run(Node original) {
    const bool is_direct = can_yield_directly();
    Value suits = original.op == Op::ParallelFor ? b_.less(rows_, i64(b_, kEnoughIterations))
                                                 : f_.boolean(true);
    Value entries = i64(b_, 0);
    Value longest = entries;
    for (const Site& site : sites_) {
      entries = b_.add(entries, site.entries);
      longest = b_.apply(Op::Max, {longest, site.update.length});
    }
    suits = b_.and_(suits, b_.less_equal(i64(b_, kMinUpdates), entries));
    const Value needed = b_.apply(Op::FloorDiv, {longest, i64(b_, kMaxElementsForUpdate)});
    suits = b_.and_(suits, b_.less_equal(needed, entries));
    if (!is_direct) {
      suits = b_.and_(suits, b_.and_(b_.less_equal(entries, i64(b_, kMaxLogged)),
                                     b_.less(longest, i64(b_, kMaxInteger))));
    }
    const Value work = b_.add(
        b_.mul(b_.convert(rows_, Type::Double), serial_work(passes::iteration_cost(f_, loop_))),
        b_.mul(b_.convert(entries, Type::Double), serial_work(4)));
    const auto as_histograms = [&] {
      is_direct ? yield_directly() : yield_from_logs();
      return f_.boolean(true);
    };
    const auto if_suited = [&] { return choose(b_, suits, as_histograms, f_.boolean(false)); };
    const Value is_done = choose(b_, runs_on(b_, Runner::Gpu, work), if_suited, f_.boolean(false));
    when(b_, b_.not_(is_done), [&] { b_.region().push_back(std::move(original)); });
  }

 private:
  using Kind = IndexedUpdate::Kind;

  struct Site {
    IndexedUpdate update;
    Value array;
    Node warning;
    Value columns;  // How often an iteration comes to it, at most.
    Value entries;  // How often the loop does.
    Value offsets;  // The log. An entry with no update has the offset -1.
    Value terms;    // Not kept if it is enough to count the updates.
    Value totals;
  };

  // The CPU would have one core and no lanes for this.
  Value serial_work(double cost) const {
    constexpr double kSerialSlowdown = 64;
    return f_.real(Type::Double, kSerialSlowdown * cost);
  }

  bool is_replaced(const Node& node) const {
    return std::any_of(sites_.begin(), sites_.end(), [&](const Site& site) {
      const std::vector<const Node*>& reading = site.update.reading;
      return &node == site.update.store || std::count(reading.begin(), reading.end(), &node) != 0;
    });
  }

  void erase_updates() {
    for_each_node(loop_, [&](Region& region, Region::iterator node) {
      if (is_replaced(*node)) erased_.splice(erased_.end(), region, node);
    });
  }

  static bool holds(const Node& construct, const Site& site) {
    return contains(construct, [&](const Node& node) { return &node == site.update.store; });
  }

  // Whether the code after the update runs straight to the end of each construct around it.
  static bool falls_through(const Node& construct, const Site& site) {
    for (const Region& region : construct.regions) {
      const auto holder = std::find_if(region.begin(), region.end(),
                                       [&](const Node& node) { return holds(node, site); });
      if (holder == region.end()) continue;
      return passes::ends_in_exit(region, construct) && falls_through(*holder, site) &&
             std::none_of(holder, std::prev(region.end()),
                          [](const Node& node) { return passes::effects_of(node).escapes; });
    }
    return true;
  }

  // A histogram's kernel may run an iteration more than once.
  bool can_yield_directly() const {
    const auto is_obstacle = [&](const Node& node) {
      if (&node == &loop_ || is_replaced(node)) return false;
      return node.op == Op::ParallelFor || node.op == Op::MoveOrCopy || node.op == Op::Elements ||
             node.op == Op::New || (!is_construct(node.op) && passes::effects_of(node).acts);
    };
    return !contains(loop_, is_obstacle) &&
           std::all_of(sites_.begin(), sites_.end(), [&](const Site& site) {
             return site.update.kind != Kind::Assign && site.update.inner_loop == nullptr &&
                    falls_through(loop_, site);
           });
  }

  // Whether the update is made, its offset and its term, as values of the region that holds `node`.
  Values raise(Node& node, const Site& site) {
    if (&node == site.update.store) return {f_.boolean(true), node.operands[1], site.update.term};
    for (Region& region : node.regions) {
      for (Node& holder : region) {
        if (!holds(holder, site)) continue;
        Values item = raise(holder, site);
        if (&node == &loop_) return item;
        walk(node, [&](Node& exit) {
          if (exit.op != Op::Exit || exit.label != node.label) return;
          for (const Value value : item)
            exit.operands.push_back(&exit == &region.back() ? value : f_.number(f_.type(value), 0));
        });
        item = values_like(f_, item);
        node.results.insert(node.results.end(), item.begin(), item.end());
        return item;
      }
    }
    return {};
  }

  void add_histogram(ParallelForBuilder& loop, Site& site, const Values& item) {
    const Monoid monoid = site.update.kind == Kind::Assign ? Monoid::Max
                          : site.update.only_counts        ? Monoid::Add
                                                           : Monoid::Sum;
    const Values operands = {item[0], site.update.length, item[1],
                             site.update.only_counts ? i64(b_, 1) : item[2]};
    site.totals = loop.yield(Op::Histogram, operands, Type::Pointer, monoid);
    f_[site.totals].array.kind = ArrayKind::Buffer;
  }

  void yield_directly() {
    std::vector<Values> items;
    items.reserve(sites_.size());
    for (const Site& site : sites_) items.push_back(raise(loop_, site));
    erase_updates();
    ParallelForBuilder each(b_, rows_, i64(b_, 1), loop_.site);
    Region& body = loop_.regions[0];
    b_.region().splice(b_.region().end(), body, body.begin(), std::prev(body.end()));
    for (std::size_t k = 0; k < sites_.size(); ++k) add_histogram(each, sites_[k], items[k]);
    each.finish();
    Substitution counter;
    counter.set(loop_.parameters[0], each.row());
    counter.apply(each.node());
    for (const Site& site : sites_) apply_totals(site);
  }

  void yield_from_logs() {
    for (Site& site : sites_) add_log(site);
    erase_updates();
    b_.region().splice(b_.region().end(), detached_);
    for (Site& site : sites_) {
      ParallelForBuilder each(b_, site.entries, i64(b_, 1), loop_.site);
      const Value offset = b_.convert(b_.load(Type::Int32, site.offsets, each.row()), Type::Int64);
      const Value is_made = b_.less_equal(i64(b_, 0), offset);
      Value term = b_.convert(each.row(), Type::Int32);
      if (site.update.kind != Kind::Assign && site.terms)
        term = b_.load(Type::Double, site.terms, each.row());
      add_histogram(each, site, {is_made, offset, term});
      each.finish();
      apply_totals(site);
      b_.insert(Op::Free, {site.offsets});
      if (site.terms) b_.insert(Op::Free, {site.terms});
    }
  }

  void add_log(Site& site) {
    const IndexedUpdate& update = site.update;
    site.offsets = make_array(b_, Op::New, Type::Int32, {site.entries}).result();
    if (!site.update.only_counts)
      site.terms = make_array(b_, Op::New, f_.type(update.term), {site.entries}).result();
    if (update.is_conditional) {
      ParallelForBuilder each(b_, site.entries, i64(b_, 1), loop_.site);
      b_.store(site.offsets, each.row(), f_.integer(Type::Int32, -1));
      each.finish();
    }
    // Neighbouring threads will take neighbouring iterations of the longer loop.
    const Value is_tall = b_.less_equal(site.columns, rows_);
    const Value row_step = b_.select(is_tall, i64(b_, 1), site.columns);
    const Value column_step = b_.select(is_tall, rows_, i64(b_, 1));
    for_each_node(loop_, [&](Region& region, Region::iterator store) {
      if (&*store != update.store) return;
      Builder b(f_, region, store);
      Value entry = loop_.parameters[0];
      if (update.inner_loop != nullptr)
        entry = b.add(b.mul(entry, row_step), b.mul(update.inner_loop->parameters[0], column_step));
      b.store(site.offsets, entry, b.convert(store->operands[1], Type::Int32));
      if (site.terms) b.store(site.terms, entry, update.term);
    });
  }

  void apply_totals(const Site& site) {
    const IndexedUpdate& update = site.update;
    ParallelForBuilder each(b_, update.length, i64(b_, 1), loop_.site);
    const Value bin = each.row();
    if (update.kind == Kind::Assign) {
      const Value last = b_.convert(b_.load(Type::Int32, site.totals, bin), Type::Int64);
      when(b_, b_.less_equal(i64(b_, 0), last),
           [&] { b_.store(site.array, bin, b_.load(f_.type(update.term), site.terms, last)); });
    } else {
      const Value total =
          b_.load(site.update.only_counts ? Type::Int64 : Type::Double, site.totals, bin);
      when(b_, b_.not_(b_.equal(total, b_.like(total, 0))), [&] {
        const Value old = b_.load(f_.type(update.term), site.array, bin);
        b_.store(site.array, bin, updated(site, old, total));
      });
    }
    each.finish();
    b_.insert(Op::Free, {site.totals});
  }

  // Whole numbers below 2^53 are never rounded, so their steps can be taken at once.
  Value repeated(Op op, Value old, Value term, Value times) {
    const Value all = b_.mul(b_.convert(times, Type::Double), term);
    const auto at_once = [&] { return Values{b_.apply(op, {old, all})}; };
    if (f_.fast_math) return at_once()[0];
    const auto is_whole = [&](Value x) { return b_.equal(b_.apply(Op::Floor, {x}), x); };
    const Value most = b_.add(b_.apply(Op::Abs, {old}), b_.apply(Op::Abs, {all}));
    const Value is_exact = b_.and_(b_.and_(is_whole(old), is_whole(term)),
                                   b_.less(most, f_.real(Type::Double, 0x1p53)));
    const auto in_turn = [&] {
      return count(b_, i64(b_, 0), times, i64(b_, 1), {old}, [&](Value, const Values& so_far) {
        return Values{b_.apply(op, {so_far[0], term})};
      });
    };
    return choose(b_, is_exact, at_once, in_turn)[0];
  }

  Value updated(const Site& site, Value old, Value total) {
    const IndexedUpdate& update = site.update;
    if (update.kind != Kind::Increment) {
      const Op op = update.kind == Kind::Add ? Op::Add : Op::Sub;
      return update.only_counts ? repeated(op, old, update.term, total)
                                : b_.apply(op, {old, total});
    }
    // Doubles are exact up to where integers overflow, and cannot wrap beyond it.
    const Value sum =
        b_.add(b_.convert(old, Type::Double),
               b_.mul(b_.convert(total, Type::Double), b_.convert(update.term, Type::Double)));
    const Value na = b_.like(old, -kMaxInteger - 1);
    const Value is_na = b_.equal(old, na);
    const Value overflows = b_.less(b_.like(sum, kMaxInteger), sum);
    b_.warn(b_.and_(overflows, b_.not_(is_na)), site.warning.get<Warning>(), site.warning.site);
    return b_.select(b_.or_(is_na, overflows), na, b_.convert(sum, Type::Int32));
  }

  Function& f_;
  Builder b_;
  Node& loop_;
  const Value rows_;
  Region detached_;  // Holds the loop until it has its place.
  Region erased_;    // Kept alive, because the updates identify nodes by their addresses.
  std::vector<Site> sites_;
};

}  // namespace

void lower_indexed_updates(Function& function, Region& region, Region::iterator loop,
                           const std::vector<IndexedUpdate>& updates, Node original) {
  UpdateLowering(function, region, loop, updates).run(std::move(original));
}

}  // namespace gk::array_passes
