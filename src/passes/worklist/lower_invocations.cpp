// Inlines each invocation of a kernel, with its lists, retries and reduction spelt out.
//
//   invoke { kernel }    =>    loop { pause until the lists can hold what the kernel may push
//                                     kernel; barrier
//                                     if nothing is to be retried exit; swap the lists }
//
// Every thread keeps the program's progress in variables of its own. They agree, as each changes
// only by counters that are read after a barrier.
#include <limits>

#include "passes/worklist/context.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

constexpr std::int64_t kProgressWords = sizeof(Progress) / kWordBytes;
constexpr std::int64_t kCountersWords = sizeof(Counters) / kWordBytes;

bool reads_memory(const Region& host) {
  return std::any_of(host.begin(), host.end(), [](const Node& node) {
    return node.op == Op::Load ||
           (node.op != Op::Invoke &&
            std::any_of(node.regions.begin(), node.regions.end(), reads_memory));
  });
}

// What follows an outer loop sees all that the loop did, on every device.
void separate_loops(Function& f, Region& region, bool ends_kernel) {
  for (auto node = region.begin(); node != region.end(); ++node) {
    if (node->op != Op::ForAll) {
      for (Region& inner : node->regions) separate_loops(f, inner, false);
      continue;
    }
    const auto following = std::next(node);
    if (is(*following, WorklistOp::Barrier) || (ends_kernel && following->op == Op::Exit)) continue;
    Builder b(f, region, following);
    insert(b, WorklistOp::Barrier);
  }
}

class Lowering {
 public:
  explicit Lowering(Context& cx) : cx_(cx), f_(cx.f), host_reads_(reads_memory(cx.program())) {
    Builder b = cx.prologue();
    for (std::int64_t k = 0; k < kProgressWords; ++k)
      progress_.emplace_back(b, cx.read(b, GK_WORD(Control, before) + k));
  }

  void run() {
    walk(f_.body, [&](const Node& node) {
      if (node.op == Op::Invoke) cx_.site = node.site;
      if (is(node, WorklistOp::Keep))
        cx_.lowered.variables =
            std::max<std::int64_t>(cx_.lowered.variables, node.get<WorklistAction>().number + 1);
    });
    for (const WorklistOp use : {WorklistOp::Items, WorklistOp::Push, WorklistOp::Retry})
      cx_.lowered.uses_worklist = cx_.lowered.uses_worklist || contains(f_.body, use);
    Region& body = cx_.program();
    for (auto node = body.begin(); node != body.end(); ++node) {
      Builder b(f_, body, node);
      if (node->op == Op::Exit) report(b, Status::Finished);
    }
    replace_nodes(
        f_, body, [](const Node& node) { return node.op == Op::Invoke || node.op == Op::Worklist; },
        [&](Builder& b, Node& node) {
          node.op == Op::Invoke ? lower_invocation(b, node) : lower_on_host(b, node);
        });
    replacements_.apply(f_.body);
  }

 private:
  Value get(Builder& b, std::int64_t word) const { return progress_[word].get(b); }
  void set(Builder& b, std::int64_t word, Value value) const { progress_[word].set(b, value); }
  void add_to(Builder& b, std::int64_t word, Value step) const {
    set(b, word, b.add(get(b, word), step));
  }

  Value buffer(Builder& b, std::int64_t role) const {
    const Value which = get(b, role);
    Value pointer = cx_.buffers[0];
    for (int k = 1; k < kBuffers; ++k)
      pointer = b.select(b.equal(which, i64(b, k)), cx_.buffers[k], pointer);
    return pointer;
  }

  Value capacity(Builder& b, std::int64_t role) const {
    return b.load(Type::Int64, cx_.control,
                  b.add(i64(b, GK_WORD(Control, capacity)), get(b, role)));
  }

  // The list in this role becomes the one that is read.
  void read_next(Builder& b, std::int64_t role, Value length) const {
    const Value spent = get(b, kIn);
    set(b, kIn, get(b, role));
    set(b, role, spent);
    set(b, kInLength, length);
  }

  void report(Builder& b, Status status, Value needed_out = {}, Value needed_retry = {}) const {
    cx_.once(b, [&] {
      for (std::int64_t k = 0; k < kProgressWords; ++k)
        cx_.write(b, GK_WORD(Control, after) + k, get(b, k));
      cx_.write(b, GK_WORD(Control, status), i64(b, static_cast<std::int64_t>(status)));
      if (needed_out) cx_.write(b, GK_WORD(Control, needed_out), needed_out);
      if (needed_retry) cx_.write(b, GK_WORD(Control, needed_retry), needed_retry);
    });
    if (!cx_.is_resident) return;
    // Other blocks wait only for the first thread of this one.
    when(b, is_first_thread(b), [&] { raise_flag(b, cx_.control, GK_WORD(Control, has_ended)); });
  }

  Value has_budget(Builder& b) const { return b.less(i64(b, 0), get(b, kBudget)); }
  void spend(Builder& b, Value cost) const { set(b, kBudget, b.sub(get(b, kBudget), cost)); }

  // Null unless the node only asks about the progress.
  Value answer(Builder& b, const Node& node) const {
    if (is(node, WorklistOp::Items)) return buffer(b, kIn);
    if (is(node, WorklistOp::Spare)) return buffer(b, kRetry);
    if (is(node, WorklistOp::Length)) return get(b, kInLength);
    if (is(node, WorklistOp::Pass)) return get(b, kPass);
    if (!is(node, WorklistOp::LockToken)) return {};
    return b.convert(cx_.read(b, GK_WORD(Control, lock_token)), Type::Int32);
  }

  void lower_on_host(Builder& b, Node& node) {
    if (is(node, WorklistOp::Keep)) {
      const std::int64_t word =
          kControlWords + 2 * static_cast<std::int64_t>(node.get<WorklistAction>().number);
      cx_.once(b, [&] {
        cx_.write(b, word, b.add(node.operands[0], i64(b, 1)));
        cx_.write(b, word + 1, node.operands[1]);
      });
    } else if (is(node, WorklistOp::Round)) {
      const Value must_pause = b.not_(has_budget(b));
      spend(b, i64(b, 1));
      when(b, must_pause, [&] {
        report(b, Status::Paused);
        insert(b, WorklistOp::Pause);
      });
    } else {
      replacements_.set(node.result(), is(node, WorklistOp::Reduced) ? reduced_ : answer(b, node));
    }
  }

  // Answers the questions in `code` where `b` is.
  void answer_all(Builder& b, Region& code) {
    replace_nodes(
        f_, code, [](const Node& node) { return node.op == Op::Worklist && !node.results.empty(); },
        [&](Builder& /*there*/, Node& node) { replacements_.set(node.result(), answer(b, node)); });
  }

  // Runs a kernel once, to the barrier at its end. Gives the word at which its counters begin.
  Value run_pass(Builder& b, Node kernel) {
    const auto counters_of = [&](Value turn) {
      return b.add(i64(b, GK_WORD(Control, counters)), b.mul(turn, i64(b, kCountersWords)));
    };
    const Value turn = get(b, kTurn);
    const Value counters = counters_of(turn);
    const auto word = [&](Value first, std::int64_t k) { return b.add(first, i64(b, k)); };
    set(b, kTurn,
        b.select(b.equal(turn, i64(b, Counters::kSets - 1)), i64(b, 0), b.add(turn, i64(b, 1))));
    cx_.once(b, [&] {
      const Value next = counters_of(get(b, kTurn));
      for (std::int64_t k = 0; k <= kLeast; ++k)
        b.store(cx_.control, word(next, k), i64(b, k == kLeast ? Counters::kInfinityKey : 0));
    });

    answer_all(b, kernel.regions[0]);
    const Values out = {buffer(b, kOut), b.add(get(b, kOutLength), i64(b, 1)), capacity(b, kOut),
                        word(counters, GK_WORD(Counters, pushed))};
    const Values retry = {buffer(b, kRetry), i64(b, 1), capacity(b, kRetry),
                          word(counters, GK_WORD(Counters, retried))};
    const bool is_sum = kernel.get<InvokeOptions>().reduction == Reduction::Sum;
    const Value total = word(counters, is_sum ? GK_WORD(Counters, sum) : kLeast);
    walk(kernel, [&](Node& node) {
      Values& operands = node.operands;
      if (is(node, WorklistOp::Push)) operands.insert(operands.end(), out.begin(), out.end());
      if (is(node, WorklistOp::Retry)) operands.insert(operands.end(), retry.begin(), retry.end());
      if (!is(node, WorklistOp::Give)) return;
      operands.push_back(total);
      node.get<WorklistAction>().reduction = kernel.get<InvokeOptions>().reduction;
    });
    separate_loops(f_, kernel.regions[0], true);
    spill_progress(b, turn, [&] {
      place_iteration(b, std::move(kernel), {}, f_.boolean(true));
      insert(b, WorklistOp::Barrier);
    });
    return counters;
  }

  // On a GPU, one copy of the progress waits in shared memory during a pass, and not one in each
  // thread's registers. Turns use different copies, as slow threads may still be reading the last.
  void spill_progress(Builder& b, Value turn, const std::function<void()>& pass) const {
    if (!cx_.is_resident) return pass();
    const Value copies = cx_.shared("progress", Type::Int64, Counters::kSets * kProgressWords);
    const auto place = [&](std::int64_t k) {
      return b.add(b.mul(turn, i64(b, kProgressWords)), i64(b, k));
    };
    when(b, is_first_thread(b), [&] {
      for (std::int64_t k = 0; k < kProgressWords; ++k) b.store(copies, place(k), get(b, k));
    });
    pass();
    for (std::int64_t k = 0; k < kProgressWords; ++k)
      set(b, k, b.load(Type::Int64, copies, place(k)));
  }

  Value counter(Builder& b, Value counters, std::int64_t word, Type type = Type::Int64) const {
    return b.load(type, cx_.control, b.add(counters, i64(b, word)));
  }

  // A pass cannot be run again, so the host is asked for capacity before it.
  void ensure_capacity(Builder& b, const Node& kernel) {
    repeat(b, {}, [&](const Values& /*none*/, const LeaveIf& leave_if) {
      Region estimate;
      Builder there(f_, estimate);
      PushBounds bounds = bound_pushes(cx_, there, kernel);
      answer_all(b, estimate);
      for (Node& node : estimate) b.insert(node.op, {}) = std::move(node);

      const Value limit = b.convert(cx_.read(b, GK_WORD(Control, limit)), Type::Double);
      const auto needs = [&](const std::array<Value, 2>& pushes) {
        const auto within_limit = [&](Value items) {
          return b.convert(b.apply(Op::Min, {items, limit}), Type::Int64);
        };
        const Value spare =
            contains(kernel, WorklistOp::Spare) ? b.mul(get(b, kInLength), i64(b, 2)) : i64(b, 0);
        return Values{within_limit(b.add(pushes[0], b.convert(get(b, kOutLength), Type::Double))),
                      b.apply(Op::Max, {within_limit(pushes[1]), spare})};
      };
      const auto fits = [&](const Values& needed) {
        return b.and_(b.less_equal(needed[0], capacity(b, kOut)),
                      b.less_equal(needed[1], capacity(b, kRetry)));
      };
      std::array<Value, 2> pushes = bounds.rough;
      if (!bounds.measure.empty()) {
        const Value measured = choose(
            b, b.not_(fits(needs(pushes))),
            [&] {
              Node measure;
              measure.label = f_.add_label();
              measure.attribute = InvokeOptions{Reduction::Sum, false};
              Builder(f_, bounds.measure).exit(measure.label);
              measure.regions = {std::move(bounds.measure)};
              return counter(b, run_pass(b, std::move(measure)), GK_WORD(Counters, sum),
                             Type::Double);
            },
            f_.real(Type::Double, std::numeric_limits<double>::infinity()));
        for (std::size_t k = 0; k < pushes.size(); ++k) {
          if (bounds.is_measured[k])
            pushes[k] = b.apply(Op::Min, {pushes[k], b.add(bounds.rest[k], measured)});
        }
      }
      const Values needed = needs(pushes);
      leave_if(b.and_(fits(needed), has_budget(b)), {});
      report(b, Status::Paused, needed[0], needed[1]);
      insert(b, WorklistOp::Pause);
      return Values{};
    });
  }

  void stop_if_overflowed(Builder& b, Value retried) const {
    const Value pushed = get(b, kOutLength);
    const Value limit = cx_.read(b, GK_WORD(Control, limit));
    const auto overflows = [&](Value length, std::int64_t role) {
      return b.less(b.apply(Op::Min, {capacity(b, role), limit}), length);
    };
    when(b, b.or_(overflows(pushed, kOut), overflows(retried, kRetry)), [&] {
      report(b, Status::Overflowed, b.apply(Op::Max, {pushed, retried}));
      b.exit(f_.body.label);
    });
  }

  void lower_invocation(Builder& b, Node& kernel) {
    const bool pushes = contains(kernel, WorklistOp::Push);
    const bool retries = contains(kernel, WorklistOp::Retry);
    const bool uses_up = pushes || retries || kernel.get<InvokeOptions>().drains;
    const bool is_sum = kernel.get<InvokeOptions>().reduction == Reduction::Sum;
    // No thread may change what a slower one has yet to read.
    if (host_reads_) insert(b, WorklistOp::Barrier);
    const Value nothing =
        f_.real(Type::Double, is_sum ? 0 : std::numeric_limits<double>::infinity());
    reduced_ = repeat(b, {nothing}, [&](const Values& so_far, const LeaveIf& leave_if) {
      ensure_capacity(b, kernel);
      const Value items = contains(kernel, WorklistOp::Items) ? get(b, kInLength) : i64(b, 0);
      spend(b, b.add(b.apply(Op::FloorDiv, {items, i64(b, kItemsPerBudget)}), i64(b, 1)));
      add_to(b, kPass, i64(b, 1));
      const Value counters = run_pass(b, std::move(kernel));
      const Value total =
          is_sum ? b.add(so_far[0], counter(b, counters, GK_WORD(Counters, sum), Type::Double))
                 : b.apply(Op::Min,
                           {so_far[0], b.reinterpret(order_bits(b, counter(b, counters, kLeast)),
                                                     Type::Double)});
      const Value retried = retries ? counter(b, counters, GK_WORD(Counters, retried)) : i64(b, 0);
      if (pushes) add_to(b, kOutLength, counter(b, counters, GK_WORD(Counters, pushed)));
      if (pushes || retries) stop_if_overflowed(b, retried);
      leave_if(b.equal(retried, i64(b, 0)), {total});
      read_next(b, kRetry, retried);
      return Values{total};
    })[0];
    if (!uses_up) return;
    read_next(b, kOut, get(b, kOutLength));
    set(b, kOutLength, i64(b, 0));
  }

  static constexpr std::int64_t kPass = GK_WORD(Progress, pass);
  static constexpr std::int64_t kTurn = GK_WORD(Progress, turn);
  static constexpr std::int64_t kBudget = GK_WORD(Progress, budget);
  static constexpr std::int64_t kInLength = GK_WORD(Progress, in_length);
  static constexpr std::int64_t kOutLength = GK_WORD(Progress, out_length);
  static constexpr std::int64_t kIn = GK_WORD(Progress, in);
  static constexpr std::int64_t kOut = GK_WORD(Progress, out);
  static constexpr std::int64_t kRetry = GK_WORD(Progress, retry);
  static constexpr std::int64_t kLeast = GK_WORD(Counters, least);

  Context& cx_;
  Function& f_;
  const bool host_reads_;
  std::vector<Variable> progress_;
  Substitution replacements_;
  Value reduced_;  // By the latest invocation.
};

}  // namespace

void lower_invocations(Context& cx) { Lowering(cx).run(); }

}  // namespace gk::passes::worklist
