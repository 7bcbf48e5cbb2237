// Coroutine lowering: lets a launch go on from the pause at which the last one ended.
//
//   %a = f()                 %a = if (resuming) { restore } else { f() }
//   worklist pause     =>    if (not resuming) { save %a; exit the kernel }
//   g(%a)                    g(%a)
//
// Structured code has no jump into its middle. So a launch that resumes walks down to its pause,
// passing over all that came before and taking the results from what the pause saved.
#include "passes/worklist/context.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

class Resumption {
 public:
  explicit Resumption(Context& cx) : cx_(cx), f_(cx.f), target_(start(cx)) {}

  void run() {
    int pauses = 0;
    walk(f_.body, [&](Node& node) {
      if (is(node, WorklistOp::Pause)) node.get<WorklistAction>().number = ++pauses;
    });
    first_word_ = kControlWords + 2 * cx_.lowered.variables;
    enter(cx_.program(), {});
    cx_.lowered.saved_words = static_cast<std::int64_t>(words_.size());
    // Others may still be reading what was saved, so it is not overwritten.
    for (const Pause& pause : pauses_) {
      Builder b(f_, *pause.region, pause.region->begin());
      cx_.once(b, [&] {
        cx_.write(b, GK_WORD(Control, paused_at), i64(b, pause.number));
        for (const Value value : pause.in_scope)
          cx_.write(b, words_.at(value) + cx_.lowered.saved_words, value);
      });
    }
  }

 private:
  struct Pause {
    int number;
    Region* region;  // That ends the thread.
    Values in_scope;
  };

  static Variable start(Context& cx) {
    Builder b = cx.prologue();
    return {b, cx.read(b, GK_WORD(Control, resume_at))};
  }

  static int last_pause(const Node& holder) {
    int last = 0;
    walk(holder, [&](const Node& node) {
      if (is(node, WorklistOp::Pause)) last = node.get<WorklistAction>().number;
    });
    return last;
  }

  // The pause that is sought is 0 once it has been found. An equality lets the compiler see that,
  // and keep no register for it.
  Value is_due(Builder& b, int pause) const {
    return b.apply(pause == 0 ? Op::Equal : Op::LessEqual, {target_.get(b), i64(b, pause)});
  }

  Value restore(Builder& b, Value value, Values& in_scope) {
    in_scope.push_back(value);
    const std::int64_t word = first_word_ + static_cast<std::int64_t>(words_.size());
    words_[value] = word;
    return cx_.read(b, word, f_.type(value));
  }

  // Runs these nodes only if the pause that is sought is not beyond `pause`. Gives their region.
  Region& skip_unless_due(Region& region, Region::iterator first, Region::iterator last, int pause,
                          Values& in_scope) {
    const std::set<Value> wanted = used_by(f_, last, region.end());
    Builder b(f_, region, first);
    Node& branch = b.construct(Op::If, {is_due(b, pause)});
    branch.regions[0].splice(branch.regions[0].end(), region, first, last);
    Builder otherwise(f_, branch.regions[1]);
    Values computed;
    Values restored;
    Substitution results;
    for (const Node& node : branch.regions[0]) {
      for (const Value value : node.results) {
        if (wanted.count(value) == 0) continue;
        computed.push_back(value);
        results.set(value, branch.results.emplace_back(f_.add_value(f_.type(value))));
        restored.push_back(restore(otherwise, branch.results.back(), in_scope));
      }
    }
    Builder(f_, branch.regions[0]).exit(branch.label, computed);
    otherwise.exit(branch.label, restored);
    for (; last != region.end(); ++last) results.apply(*last);
    return branch.regions[0];
  }

  void enter(Region& region, Values in_scope) {
    const auto holds_pause = [](const Node& node) { return last_pause(node) != 0; };
    for (auto first = region.begin();;) {
      const auto holder = std::find_if(first, region.end(), holds_pause);
      if (holder == region.end()) return;
      if (holder != first) skip_unless_due(region, first, holder, 0, in_scope);
      first = std::next(holder);
      const Values around = in_scope;
      const bool is_last = std::none_of(first, region.end(), holds_pause);
      Region& home =
          is_last ? region : skip_unless_due(region, holder, first, last_pause(*holder), in_scope);
      descend(home, holder, around);
    }
  }

  void descend(Region& region, Region::iterator holder, Values in_scope) {
    Builder b(f_, region, holder);
    if (holder->op == Op::Worklist) {
      when(b, is_due(b, 0), [&] {
        pauses_.push_back({holder->get<WorklistAction>().number, &b.region(), in_scope});
        b.exit(f_.body.label);
      });
      target_.set(b, i64(b, 0));
      region.erase(holder);
      return;
    }
    for (std::size_t k = 0; k < holder->parameters.size(); ++k) {
      const auto saved = [&] { return restore(b, holder->parameters[k], in_scope); };
      holder->operands[k] = choose(b, b.not_(is_due(b, 0)), saved, holder->operands[k]);
    }
    for (Region& inner : holder->regions) enter(inner, in_scope);
  }

  Context& cx_;
  Function& f_;
  const Variable target_;
  std::int64_t first_word_ = 0;
  std::map<Value, std::int64_t> words_;
  std::vector<Pause> pauses_;
};

}  // namespace

void make_resumable(Context& cx) { Resumption(cx).run(); }

}  // namespace gk::passes::worklist
