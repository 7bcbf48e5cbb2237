// The walk over R's language objects: what a handler works with.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <utility>

#include "front/call.h"
#include "front/model.h"
#include "front/options.h"
#include "front/scalars.h"

namespace gk::front {

// Thrown when control cannot go on from here, as after `return()`. The construct that is being
// filled catches it, so no handler need ask whether its operands came back.
struct Unreachable {};

// Thrown to start again, when the code has shown something that its earlier parts had to know.
struct Restart {};

// What earlier starts learnt.
struct Discoveries {
  std::set<int> arrays;
  std::map<int, int> ranks;
  // The variables, by function body and name, whose elements are assigned, and the type they need.
  std::map<std::pair<SEXP, SEXP>, RType> written;
  // A local array may change while a helper still has it as an argument.
  bool copies_arguments = false;
};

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
};

// One call of one function. The same path of calls always gives the same frame, so that what was
// learnt about a loop's types holds when the loop is walked again.
struct Frame {
  struct Loop {
    Join* on_break;
    Join* on_next;
  };

  Callable callee;
  SEXP call = R_NilValue;
  Frame* caller = nullptr;
  const Options* options = nullptr;
  std::map<SEXP, Slot> slots;
  std::set<SEXP> absent;  // Formals that the call did not give.
  std::set<SEXP> assigned;
  std::vector<Argument> dots;  // Each expression is a name such as `..1`.
  Loop* loop = nullptr;        // The innermost.
  Join* on_return = nullptr;
  bool is_lending = false;   // A call in progress may be using one of its local arrays.
  bool has_escaped = false;  // A closure has outlived it.
  bool in_prelude = false;
  int branches_at_entry = 0;  // Of the prelude, from the user's code.
};

inline constexpr const char* kDrawCount = "*draws*";
inline constexpr const char* kSpareDraw = "*spare*";

// Sets a variable until the end of the scope.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, T value) : variable_(variable), old_(std::exchange(variable, value)) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = old_; }

 private:
  T& variable_;
  T old_;
};

class Lowering {
 public:
  using Code = std::function<Value()>;

  Lowering(SEXP definition, const std::optional<std::vector<SEXP>>& arguments,
           Discoveries& discoveries, SEXP prelude, SEXP keeper);

  Program run();

  // Those of the kernel or routine that the current code belongs to.
  const Options& options() const { return *frame->options; }

  Program program;
  ir::Function& f = program.function;
  ir::Builder b;
  Frame* frame = nullptr;
  Place place;
  bool fixes_captures = false;  // Captured numbers are compiled in, under a guard.

  // Expressions and errors (lowering.cpp).
  Value lower(SEXP expression);
  Scalar scalar(SEXP expression);
  // `code` is where the value came from, for the message.
  Scalar scalar(const Value& value, SEXP code);
  // Not a raw.
  Scalar number(SEXP expression) { return number(scalar(expression)); }
  Scalar number(const Scalar& value) const;
  // Counts a level of recursion against the limit on nesting.
  Scoped<int> go_deeper();
  // A bool, after checking that it is not NA.
  ir::Value condition(SEXP expression);
  [[noreturn]] void refuse(const std::string& message, const std::string& hint = "") const;
  int site(std::vector<Phrase> message, const std::string& hint = "");
  void check(ir::Value holds, std::vector<Phrase> message, const std::vector<Scalar>& details = {},
             const std::string& hint = "");
  [[noreturn]] void fail(std::vector<Phrase> message, const std::vector<Scalar>& details = {});
  void warn(ir::Value when, ir::Warning warning, const char* message);
  // To any type, failing at run time if that would lose something. `what` names the destination.
  Scalar convert_exactly(const Scalar& value, RType type, const std::string& what);
  // Moves the place, unless the code is the prelude's, whose errors belong to its caller.
  Place place_of(SEXP code) const;

  // Control flow (flow.cpp).
  Value branch(ir::Value condition, const Code& yes, const Code& no);
  // Runs `body` in a block that `leave(*handle, ...)` can leave.
  Value block(Join*& handle, const Code& body, bool ends_frame = false);
  [[noreturn]] void leave(Join& join, Value value);
  // `head` begins each round, given the number of rounds so far, and returns whether to go on.
  void loop(SEXP code, const std::function<ir::Value(ir::Value)>& head, const Code& body);
  // Whether the prelude was entered and has come this far without a branch.
  bool is_certain() const { return frame->branches_at_entry == branches_; }

  // Irregular programs (apart.cpp).
  // Lowers `body` as a construct that changes no variable, and that only `leave(*handle, ...)` can
  // leave. If it would do more, then with `may_decline` nothing is made and the result is null.
  ir::Node* apart(ir::Op op, const ir::Values& operands, Join*& handle, const Code& body,
                  bool may_decline);
  // Lowers the code, and gives whether it can leave a construct that is around it.
  bool jumps_out(const Code& code);
  void restart_draws();
  // A call in three steps, whose arguments are evaluated at once.
  Frame& enter_with(const Callable& callee, SEXP call, const std::vector<Argument>& arguments);
  Value run_body(Frame& callee);
  void leave_frame(Frame& ended);
  std::shared_ptr<struct IrregularState> irregular;

  // Variables (variables.cpp).
  Value read(SEXP symbol);
  void assign(Frame& owner, SEXP symbol, Value value);
  // With none of an assignment's conversions and copies.
  void set(Frame& owner, SEXP symbol, Value value);
  // How many random draws the thread has made before this one, as an i64.
  ir::Value count_draw();
  // Keeps a double for the next draw, and gives the one that was kept before.
  ir::Value exchange_spare_draw(ir::Value spare);
  void forget(SEXP symbol) { state_.set(slot(*frame, symbol), nullptr); }
  void bind(Frame& owner, SEXP symbol, const Promise& promise);
  // The nearest frame from `start` outward that has the variable; null if none has.
  Frame* owner(Frame* start, SEXP symbol) const;
  Value read_in(Frame& owner, SEXP symbol);
  // Whether an argument of the current function still stands for its default, unevaluated.
  bool has_default(SEXP symbol);

  // Calls (calls.cpp).
  Callable resolve(SEXP head);
  static Callable from_definition(SEXP definition);
  Callable callable(SEXP function, const std::string& name);
  // Whether a call of this name reaches base R's function.
  bool is_unmasked(SEXP symbol) const;
  // What a name means among the handlers and routines.
  std::optional<Callable> construct(const std::string& name);
  Value call(const Callable& callee, SEXP call, const std::vector<Argument>& arguments);
  std::vector<Argument> arguments_of(SEXP call);
  Value as_declared(const Value& value, DeclaredType type, const std::string& what, SEXP code);

  Value call_prelude(const std::string& name, SEXP call, const std::vector<Scalar>& operands);

  // Arrays that the kernel makes (scratch.cpp). A key names storage: its variable or call, in a
  // frame.
  using StorageKey = std::tuple<const Frame*, SEXP, std::string>;
  Array allocate(const StorageKey& key, RType type, bool is_shared, ir::Value length,
                 ir::Values extents);
  void fill_array(const Array& array, const std::function<Scalar(ir::Value)>& element);
  // The value with its local arrays in that storage. With a type, its elements can be assigned.
  Value own(Value value, StorageKey key, std::optional<RType> written_type);
  // An element of this variable, which holds a value and not a reference, is to get this type.
  void will_change(Frame& owner, SEXP symbol, RType type);
  // Lowers the other operands of a call that has `first` in hand, and uses it only afterwards.
  Value holding(const Value& first, const Code& rest);

  // What lies outside the kernel (outside.cpp).
  Value import(const Source& source, SEXP object, bool is_constant);
  bool is_for_launch() const { return arguments_ && !f.c_abi; }
  // Null if it is absent. Nothing is recorded until it is imported.
  SEXP peek(const Source& source) const;
  Value element_of(const OuterList& list, const Source::Step& step, const std::string& spelling);
  // Makes sure that an argument of length 1 is an array, or that a declared pointer has this rank.
  void want_array(const Value& value, int rank);
  // Refuses unless the array is a reference. `what` names it.
  void will_write(const Array& array, const std::string& what);
  // R would copy the array here, so no launch may write to it.
  void will_snapshot(const Array& array);
  void need_hidden_parameters(const std::string& what) const;
  ir::Value table(const ir::Values& constants);
  ir::Value seed();
  ir::Value output();
  SEXP keep(SEXP object);

 private:
  Value lower_call(SEXP call);
  Value lower_chain(SEXP call);
  Value literal(SEXP object, const r::Data& data);

  Join& open(ir::Op op, ir::Values operands = {});
  void fill(Join& join, int region, const Code& code);
  Value close(Join& join);
  bool try_loop(std::map<Slot, Model>& carried, const std::function<ir::Value(ir::Value)>& head,
                const Code& body);
  void release(Join& join);

  Slot slot(Frame& owner, SEXP symbol);
  void name_reference(Frame& owner, SEXP symbol, Array& array);
  void retire_closures(const Frame& reused);
  Value read_from(Frame* start, SEXP symbol);
  Value read_outside(SEXP symbol);
  Value force(Frame& owner, SEXP symbol, const Promise& promise);
  Source outer_source(SEXP symbol, bool is_called) const;

  Callable resolve_name(SEXP symbol);
  Callable resolve_outside(const Source& source);
  bool is_left_out(SEXP expression);
  Frame& enter(const Callable& callee, SEXP call);
  Value inline_call(const Callable& callee, SEXP call, const std::vector<Argument>& arguments);
  Value call_external(const Callable& callee, const std::vector<Argument>& arguments);

  void place_in(const Array& array, const StorageKey& key);
  Array copy(const Value& source, const StorageKey& key, RType type);
  void copy_arguments();
  void will_overwrite(const Frame& owner);
  Value own_variable(Frame& owner, SEXP symbol, Value value, bool is_argument);

  Value take_argument(int position, SEXP symbol);
  Value add_input(Input input);
  void guard(const Source& source, SEXP expected);
  void declare_parameters();

  SEXP definition_;
  const std::optional<std::vector<SEXP>>& arguments_;
  Discoveries& discoveries_;
  SEXP prelude_;
  SEXP keeper_;
  std::map<SEXP, Options> options_;  // By definition.
  ir::Region prologue_;              // What the inputs need, which must come before every use.
  State state_;
  std::deque<Join> joins_;
  std::map<std::tuple<Frame*, SEXP, SEXP>, Frame> frames_;
  std::map<std::pair<Frame*, SEXP>, std::map<Slot, Model>> loop_models_;
  std::map<std::tuple<SEXP, std::string, std::size_t>, Value> imports_;
  std::map<std::tuple<SEXP, SEXP, const Options*>, Callable> outer_functions_;
  std::map<std::pair<SEXP, SEXP>, SEXP> rewritten_;
  std::map<std::pair<StorageKey, RType>, int> storage_;
  Frame* kernel_ = nullptr;  // The outermost frame.
  std::set<Slot> forcing_;
  std::map<int, Place> snapshots_;               // By input.
  std::optional<std::pair<SEXP, Value>> ready_;  // An operand that lower_chain has done.
  Slot slots_ = 0;
  int branches_ = 0;
  int depth_ = 0;
  int steps_ = 0;
  int lent_writes_ = 0;  // Changes to local arrays that something else may have had in hand.
  bool closure_escaped_ = false;
};

// Stands for the number at `position` among a failure's details.
Phrase detail(int position, RType type);

}  // namespace gk::front
