// Branches, blocks and loops, and the variables that pass through them.
#pragma once

#include <deque>

#include "front/eval/scopes.h"
#include "front/values/abstract_type.h"

namespace gk::front {

// A construct whose exits are written once the types of all of them are known.
struct Join {
  struct Arrival {
    ir::Region* region;
    State state;
    Value value;
  };
  ir::Region* region = nullptr;  // That holds the node.
  ir::Node* node = nullptr;
  State entry;
  std::vector<Arrival> arrivals;
  int arm = 0;          // The region that is being filled.
  ir::Value goes_on{};  // Of a loop: the test at its head.
};

// A point to which lowering can be taken back, as if what follows had never been lowered.
struct Checkpoint {
  ir::Region* region;
  const ir::Node* last;
  Scopes::Mark variables;
  int code_size;
  std::vector<std::size_t> arrivals;  // The count at each open join.
};

class ControlFlow : public Part {
 public:
  using Part::Part;
  // Begins an iteration, given how many there have been, and returns whether to go on.
  using LoopHead = std::function<ir::Value(ir::Value)>;

  Value branch(ir::Value condition, const Code& yes, const Code& no);
  // Runs `body` in a block that `leave(*handle, ...)` can leave.
  Value block(Join*& handle, const Code& body, bool ends_frame = false);
  [[noreturn]] void leave(Join& join, Value value);
  // With `is_counted`, the head only compares the count with a bound, as that of any `for` does.
  void loop(SEXP code, const LoopHead& head, const Code& body, bool is_counted = false);

  // Lowers `body` as a construct that changes no variable, and that only `leave(*handle, ...)` can
  // leave. If it would do more, then with `may_decline` nothing is made and the result is null.
  ir::Node* parallel_region(ir::Op op, const ir::Values& operands, Join*& handle, const Code& body,
                            bool may_decline);
  // Lowers the code, and gives whether it can leave a construct that is around it.
  bool jumps_out(const Code& code);

  // From the outermost.
  const std::deque<Join>& open_joins() const { return joins_; }
  Checkpoint checkpoint() const;
  void go_back(const Checkpoint& point);
  // Whether a node that has been made since the point, in its region, passes the test.
  bool has_made(const Checkpoint& point, const std::function<bool(const ir::Node&)>& test) const;
  // Whether the code since then can leave a construct that was open then.
  bool has_jumped(const Checkpoint& point) const;
  // Whether the code since then has assigned a variable that outlasts it, jumped out, or drawn.
  bool has_changed(const Checkpoint& point);

  // Whether the user's current call is in a loop or an apply call.
  bool is_in_user_loop() const;
  // How many branches and loops have been lowered.
  int branches() const { return branches_; }
  // Whether the prelude was entered and has come this far without a branch.
  bool is_certain() const;

 private:
  using CarriedTypes = std::map<Slot, AbstractType>;

  Join& open(ir::Op op, ir::Values operands = {});
  void fill(Join& join, int region, const Code& code);
  Value close(Join& join);
  bool try_loop(SEXP code, CarriedTypes& carried, bool& draws, const LoopHead& head,
                const Code& body);
  void release(Join& join);

  std::deque<Join> joins_;
  std::map<std::pair<Frame*, SEXP>, CarriedTypes> loop_types_;
  int branches_ = 0;
  int loops_ = 0;  // Around the current code.
};

}  // namespace gk::front
