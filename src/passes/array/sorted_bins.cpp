// A histogram with more bins than shared memory can hold: the iterations are sorted by bin, and
// each run of equal bins is reduced.
//
// A thread takes a tile of consecutive items, so skewed groups cost no more than even ones. Its
// first run and its last may go on in other tiles. It passes those two on as items of the next
// level, which is reduced in the same way, until one tile is left.
#include "passes/array/block_bins.h"

namespace gk::array_passes {
namespace {

constexpr std::int64_t kItemsInTile = 32;

class SortedBins final : public BlockBins {
 public:
  SortedBins(const Grouping& grouping, Value iterations, int site)
      : grouping_(grouping), iterations_(iterations), site_(site) {}

  void before_launch(Builder& b, Value /*chunks*/) override {
    record_ = {b.function().integer(Type::Int32, 0)};
    for (const Grouping::Accumulator& accumulator : grouping_.accumulators) {
      if (!accumulator.constant) record_.push_back(grouping_.neutral[accumulator.first]);
    }
    keys_ = make_array(b, Op::New, Type::Int32, {iterations_}).result();
    records_ = make_states(b, Type::Int64, slot_of(b, iterations_, record_));
  }

  void begin(Builder& /*b*/, const BlockPlace& /*place*/) override {}
  void end(Builder& /*b*/) override {}

  // The key is in the record too, so that one gather fetches all of an item.
  void add(Builder& b, const std::vector<Grouping::Item>& items, const Values& offsets) override {
    for (std::size_t k = 0; k < items.size(); ++k) {
      const Grouping::Item& item = items[k];
      Values record = {b.convert(b.select(item.has_bin, item.bin, grouping_.bins), Type::Int32)};
      for (std::size_t a = 0; a < item.values.size(); ++a) {
        if (!grouping_.accumulators[a].constant) record.push_back(item.values[a]);
      }
      when(b, b.less_equal(i64(b, 0), offsets[k]), [&] {
        b.store(keys_, offsets[k], record[0]);
        store_state(b, records_, slot_of(b, offsets[k], record), record);
      });
    }
  }

  void after_launch(Builder& b) override {
    const Value bound = b.add(grouping_.bins, i64(b, 1));
    Node& sort = make_array(b, Op::Library, Type::Int32, {iterations_, keys_, bound});
    sort.attribute = Library::Order;
    sort.site = site_;
    const Value order = sort.result();
    b.insert(Op::Free, {keys_});
    grouping_.clear_totals(b, site_);

    // Each later level has its items after those of the one before, and all fit in twice the first.
    const Values model = with_key(record_[0], grouping_.neutral);
    carried_ =
        make_states(b, Type::Int64, slot_of(b, b.mul(tiles_in(b, iterations_), i64(b, 4)), model));
    const Value left = reduce_level(b, iterations_, i64(b, 0), [&](Value k) {
      return gather(b, b.convert(b.load(Type::Int32, order, k), Type::Int64));
    });
    b.insert(Op::Free, {order});
    b.insert(Op::Free, {records_});
    repeat(b, {i64(b, 0), left}, [&](const Values& level, const LeaveIf& leave_if) {
      leave_if(b.equal(level[1], i64(b, 0)), {});
      const Value end = b.add(level[0], level[1]);
      const auto read = [&](Value k) {
        return load_state(b, carried_, slot_of(b, b.add(level[0], k), model), model);
      };
      return Values{end, reduce_level(b, level[1], end, read)};
    });
    b.insert(Op::Free, {carried_});
  }

 private:
  // From here on, an item is its key and then its state.
  static Values with_key(Value key, Values state) {
    state.insert(state.begin(), key);
    return state;
  }
  static Values state_in(const Values& item) { return {item.begin() + 1, item.end()}; }

  static Value slot_of(Builder& b, Value position, const Values& model) {
    return b.mul(position, i64(b, static_cast<std::int64_t>(model.size())));
  }

  static Value tiles_in(Builder& b, Value items) {
    return b.apply(Op::FloorDiv, {b.add(items, i64(b, kItemsInTile - 1)), i64(b, kItemsInTile)});
  }

  Values gather(Builder& b, Value iteration) const {
    const Values record = load_state(b, records_, slot_of(b, iteration, record_), record_);
    auto stored = record.begin();
    Values values;
    for (const Grouping::Accumulator& accumulator : grouping_.accumulators)
      values.push_back(accumulator.constant ? accumulator.constant : *++stored);
    return with_key(record[0], grouping_.single(values));
  }

  // Leaves the items of the next level from position `out`, and gives their number.
  Value reduce_level(Builder& b, Value items, Value out,
                     const std::function<Values(Value)>& read) const {
    const Value tiles = tiles_in(b, items);
    const Value has_next = b.less(i64(b, 1), tiles);
    ParallelForBuilder each(b, tiles, i64(b, 1), site_);
    each.node().role = Role::Tasks;
    const Value own = b.add(out, b.add(each.row(), each.row()));
    const auto end_run = [&](const Values& run, Value is_open, Value position) {
      const auto pass_on = [&] {
        store_state(b, carried_, slot_of(b, position, run), run);
        return Values{};
      };
      const auto finish = [&] {
        const Value bin = b.convert(run[0], Type::Int64);
        when(b, b.apply(Op::Within, {b.add(bin, i64(b, 1)), grouping_.bins}),
             [&] { grouping_.store_totals(b, bin, state_in(run)); });
        return Values{};
      };
      choose(b, is_open, pass_on, finish);
    };

    const Value first = b.mul(each.row(), i64(b, kItemsInTile));
    const Value end = b.apply(Op::Min, {b.add(first, i64(b, kItemsInTile)), items});
    const Values head = read(first);
    const Values last =
        count(b, b.add(first, i64(b, 1)), end, i64(b, 1), head, [&](Value k, const Values& run) {
          const Values item = read(k);
          const auto extend = [&] {
            return with_key(run[0], grouping_.combine(b, state_in(run), state_in(item)));
          };
          const auto restart = [&] {
            end_run(run, b.and_(has_next, b.equal(run[0], head[0])), own);
            return item;
          };
          return choose(b, b.equal(item[0], run[0]), extend, restart);
        });
    when(b, b.and_(has_next, b.equal(last[0], head[0])),
         [&] { end_run(with_key(last[0], grouping_.neutral), b.function().boolean(true), own); });
    end_run(last, has_next, b.add(own, i64(b, 1)));
    each.finish();
    return b.select(has_next, b.add(tiles, tiles), i64(b, 0));
  }

  const Grouping& grouping_;
  const Value iterations_;
  const int site_;
  Values record_;  // A model of an iteration's record: its key, and the values that vary.
  Value keys_;     // Each is a bin, or the number of bins for an iteration that has none.
  Value records_;
  Value carried_;
};

}  // namespace

std::unique_ptr<BlockBins> sorted_bins(const Grouping& grouping, Value iterations, int site) {
  return std::make_unique<SortedBins>(grouping, iterations, site);
}

}  // namespace gk::array_passes
