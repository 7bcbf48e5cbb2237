// The walk over R's language objects: what a handler works with.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <utility>

#include "front/eval/builtin.h"
#include "front/eval/data_classes.h"
#include "front/options.h"
#include "front/values/abstract_type.h"
#include "front/values/scalars.h"
#include "ir/arrays.h"

namespace gk::front {

// Thrown when control cannot go on from here, as after `return()`. The construct that is being
// filled catches it, so no handler need ask whether its operands came back.
struct Unreachable {};

// Thrown to start again, when the code has shown something that its earlier parts had to know.
struct Restart {};

// What earlier starts learnt.
struct InferredFacts {
  std::set<int> arrays;
  std::map<int, int> ranks;
  // The variables, by function body and name, whose elements are assigned, and the type they need.
  std::map<std::pair<SEXP, SEXP>, RType> written;
  // A local array may change while a helper still has it as an argument.
  bool copies_arguments = false;
  // Those among the data, or set by the code, that may have methods.
  std::set<std::string> classes;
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
  std::vector<Argument> dots;   // Each expression is a name such as `..1`.
  std::vector<Argument> given;  // As the call has them.
  Loop* loop = nullptr;         // The innermost.
  Join* on_return = nullptr;
  bool is_lending = false;   // A call in progress may be using one of its local arrays.
  bool has_escaped = false;  // A closure has outlived it.
  bool in_prelude = false;
  // Its joins tag values of different types. The prelude's just widen them, unless it asks.
  bool keeps_types = true;
  int branches_at_entry = 0;  // Of the prelude, from the user's code.
};

inline constexpr const char* kDrawCount = "*draws*";
inline constexpr const char* kSpareDraw = "*spare*";

// The rounds of an array operation, or of a whole function's `for` loop, each have random numbers
// of their own, so that their order does not matter. The key is made from a draw outside them.
struct RandomStream {
  ir::Region* region;  // It ends with the loop.
  ir::Value draw;
  ir::Value key;  // Once a round has drawn.
  ir::Value place;

  class Open {
   public:
    Open(std::vector<RandomStream>& streams, const RandomStream& stream) : streams_(streams) {
      streams.push_back(stream);
    }
    Open(const Open&) = delete;
    Open& operator=(const Open&) = delete;
    ~Open() { streams_.pop_back(); }

   private:
    std::vector<RandomStream>& streams_;
  };
};

// A call of one of the compiler's functions from the user's code, while it is being lowered.
struct BuiltinCall {
  const Frame* frame;
  std::size_t older_waiting;  // How many values were waiting as it began.
  bool ignores_types = false;
  bool is_short = false;                       // On scalars its code is, so a copy costs little.
  bool reads_empty_list = false;               // To it, `list()` is an empty vector.
  bool sees_null = false;                      // It needs to know whether a vector is NULL.
  std::vector<SEXP> evaluated{};               // Its operands so far, in order.
  std::vector<ClassSet> operand_classes{};     // Likewise, if any input has a class.
  std::map<ir::Value, RType> known_types{};    // By tag, in this branch of a split.
  std::map<std::string, int> warning_sites{};  // R warns once, however many elements there are.
};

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

using Code = std::function<Value()>;

class Lowering {
 public:
  Lowering(SEXP definition, const std::optional<std::vector<SEXP>>& arguments,
           InferredFacts& inferred, SEXP prelude, SEXP keeper,
           const std::set<Assumption>& abandoned);

  Program run();

  // Those of the kernel or routine that the current code belongs to.
  const Options& options() const { return *frame->options; }

  Program program;
  ir::Function& f = program.function;
  ir::Builder b;
  Frame* frame = nullptr;
  SourceLocation place;
  std::vector<RandomStream> streams;
  bool has_series = false;      // A time series is among the data.
  bool fixes_captures = false;  // Captured numbers are compiled in, under a guard.
  bool suppresses_warnings = false;
  std::vector<DataClass> data_classes;
  std::map<ir::Value, ir::Values> subscripts;  // Of a reference, by the offset that they select.

  bool is_whole_function() const { return f.is_whole_function; }
  // "in a kernel", or the like.
  const char* setting() const { return is_whole_function() ? "by `gpuFunction()`" : "in a kernel"; }

  // Expressions and errors (lowering.cpp).
  // While it lasts, the next `lower()` of this code in this frame gives the value.
  class EvaluatedOperand {
   public:
    EvaluatedOperand(Lowering& cx, SEXP code, Value value) : cx_(cx) {
      cx.waiting_.push_back({code, cx.frame, std::move(value)});
    }
    EvaluatedOperand(const EvaluatedOperand&) = delete;
    EvaluatedOperand& operator=(const EvaluatedOperand&) = delete;
    ~EvaluatedOperand() { cx_.waiting_.pop_back(); }

   private:
    Lowering& cx_;
  };
  // Code that stands for a waiting value, any number of times.
  static SEXP placeholder(std::size_t position);
  // The value as it is, which may have a tag (type_tags.h).
  Value evaluate(SEXP expression);
  // The value in the type that R would have.
  Value lower(SEXP expression) { return resolve_type(evaluate(expression)); }
  // The value in the type in which it is held, for what is the same in every type.
  Value lower_as_held(SEXP expression);
  Scalar scalar(SEXP expression);
  // `code` is where the value came from, for the message.
  Scalar scalar(const Value& value, SEXP code);
  // The same, but it may be a string, and keeps its name.
  Scalar element(const Value& value, SEXP code = R_NilValue);
  // Whether this argument has, and from now on must have, one element.
  bool has_one_element(const Array& array);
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
  void warn(ir::Value when, const std::string& message);
  // To any type, failing at run time if that would lose something. `what` names the destination.
  Scalar convert_exactly(const Scalar& value, RType type, const std::string& what);
  // Moves the place, unless the code is the prelude's, whose errors belong to its caller.
  SourceLocation place_of(SEXP code) const;

  // Types that depend on the path taken (builtin_calls.cpp).
  Value resolve_type(Value value);
  // For an assignment to a field, which NULL removes. The value is then surely NULL, or surely not.
  Value null_or_not(Value value);
  ir::Value existence(const Value& value) const;
  void resolve_existence(Value& value);
  // Lowers the code once for each type that it needs to know, of the values that exist already.
  Value by_type(SEXP call, const Code& code);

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
  std::shared_ptr<struct WorklistState> irregular;

  // Independent rounds (rounds.cpp).
  struct Checkpoint {
    ir::Region* region;
    const ir::Node* last;
    State state;
    std::vector<std::size_t> arrivals;
    std::size_t joins;
    std::size_t assignments;
    std::size_t forcings;
  };
  Checkpoint checkpoint();
  void go_back(const Checkpoint& point);
  // Makes nothing and returns false if the body changes a variable outside it, or never ends.
  bool over(ir::Value rows, ir::Value columns,
            const std::function<void(ir::ParallelForBuilder&)>& body);
  // The same iterations with the same random numbers, but written out one after another.
  void unroll(std::int64_t count, const std::function<void(std::int64_t)>& body);
  // Whether a node that has been made since the point, in its region, passes the test.
  bool has_made(const Checkpoint& point, const std::function<bool(const ir::Node&)>& test) const;
  // Whether the code since then has assigned a variable that outlasts it, jumped out, or drawn.
  bool has_changed(const Checkpoint& point);
  bool is_in_over() const { return overs_ > 0; }

  // Guesses (guesses.cpp). In a kernel, which cannot start again, a wrong one is an error.
  bool may_speculate(const std::string& claim);
  // If `is_general`, its failure anywhere ends the hope everywhere.
  void assume(ir::Value holds, const std::string& claim, bool is_general = false);
  bool speculate(ir::Value holds, const std::string& claim);

  // The result of a whole function (results.cpp).
  [[noreturn]] void return_from_function(const Value& value);
  bool is_outermost_frame() const { return is_whole_function() && frame == kernel_; }
  // Whether the value of this `if` is the result.
  bool is_tail(SEXP call) const { return is_outermost_frame() && tails_.count(call) != 0; }

  // Variables (variables.cpp).
  Value read(SEXP symbol);
  void assign(Frame& owner, SEXP symbol, Value value);
  // With none of an assignment's conversions and copies.
  void set(Frame& owner, SEXP symbol, Value value);
  // How many random draws the thread has made before this one, as an i64.
  ir::Value count_draw();
  // The same for a whole block. It leaves any spare half of the last for a later draw.
  ir::Value count_block() {
    count_draw();
    return count_draw();
  }
  // Keeps a double for the next draw, and gives the one that was kept before.
  ir::Value exchange_spare_draw(ir::Value spare);
  void set_draw_count(ir::Value count);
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
  std::optional<Callable> resolve_builtin(const std::string& name);
  Value call(const Callable& callee, SEXP call, const std::vector<Argument>& arguments);
  // The callee itself, whatever the kinds of its arguments.
  Value call_directly(const Callable& callee, SEXP call, const std::vector<Argument>& arguments);
  // A blank record is an argument that is left out.
  Value call_values(const Callable& callee, SEXP call, const std::vector<Value>& values,
                    const std::vector<std::string>& names);
  SEXP prelude() const { return prelude_; }
  // `called` is the user's name for it.
  Callable prelude_function(const std::string& name, const std::string& called);
  // A call that is like this one, but has frames of its own.
  SEXP copy_of(SEXP call, int number);
  bool is_left_out(SEXP expression);
  std::vector<Argument> arguments_of(SEXP call);
  Value as_declared(const Value& value, DeclaredType type, const std::string& what, SEXP code);

  Value call_prelude(const std::string& name, SEXP call, const std::vector<Scalar>& operands);

  // Other classes and attributes (classes.cpp).
  void meet_classes(const Value& object);
  // Refuses if R would call a method of one of these generics.
  void refuse_methods(const std::vector<std::string>& generics, const Value& object);
  // Its class, if that is not a usual data frame's, and stand-ins for what else it has.
  List attributes_of(const ExternalList& list);

  // Arrays that the kernel makes (scratch.cpp). A key names storage: its variable or call, in a
  // frame.
  using StorageKey = std::tuple<const Frame*, SEXP, std::string>;
  Array allocate(const StorageKey& key, RType type, bool is_shared, ir::Value length,
                 ir::Values extents);
  // Where a thread fails that has too little room, given the length and the room.
  int room_site();
  void fill_array(const Array& array, const std::function<Scalar(ir::Value)>& element);
  // The value with its local arrays in that storage. With a type, its elements can be assigned.
  Value own(Value value, StorageKey key, std::optional<RType> written_type);
  // An element of this variable, which holds a value and not a reference, is to get this type.
  void will_change(Frame& owner, SEXP symbol, RType type);
  // Lowers the other operands of a call that has `first` in hand, and uses it only afterwards.
  Value holding(const Value& first, const Code& rest);

  // What lies outside the kernel (outside.cpp).
  Value import(const AccessPath& source, SEXP object, bool is_constant);
  bool is_for_launch() const { return arguments_ && !f.c_abi; }
  // Null if it is absent. Nothing is recorded until it is imported.
  SEXP peek(const AccessPath& source) const;
  Value element_of(const ExternalList& list, const AccessPath::Step& step,
                   const std::string& spelling);
  List fields_of(const ExternalList& list);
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
  void guard(const AccessPath& source, SEXP expected);

 private:
  struct Operand {
    SEXP code;
    const Frame* frame;
    Value value;
  };

  struct Attempt;

  // Its position among the values that wait.
  std::optional<std::size_t> find_waiting(SEXP code) const;
  Value take_waiting(std::size_t position);
  Value evaluate_code(SEXP expression);
  Value call_builtin(const Callable& callee, SEXP call, const Code& code);
  Value split_by_type(SEXP call, const Code& code);
  Value split(const std::vector<Operand>& operands, const Code& code);
  void make_wait(std::list<EvaluatedOperand>& ready, const Operand& operand);
  Value branch_on_type(const Attempt& attempt, const TypeTag& tag,
                       const std::vector<Operand>& operands, const Code& code);
  bool is_abandoned(const Assumption& guess);
  Value lower_call(SEXP call);
  Value lower_chain(SEXP call);
  Value literal(SEXP object, const r::Data& data);

  Join& open(ir::Op op, ir::Values operands = {});
  void fill(Join& join, int region, const Code& code);
  Value close(Join& join);
  bool try_loop(SEXP code, std::map<Slot, AbstractType>& carried, bool& draws,
                const std::function<ir::Value(ir::Value)>& head, const Code& body);
  void release(Join& join);

  bool force_earlier(const Checkpoint& point);
  // Each stream has its own count and spare draw.
  SEXP stream_variable(const char* name) const;
  void begin_round(ir::Value offset);
  void end_round();
  Assumption name_guess(const std::string& claim) const;
  void find_tails(SEXP code);
  void finish_flat_code();

  Slot slot(Frame& owner, SEXP symbol);
  void name_reference(Frame& owner, SEXP symbol, Array& array);
  void retire_closures(const Frame& reused);
  Value read_from(Frame* start, SEXP symbol);
  Value read_outside(SEXP symbol);
  Value force(Frame& owner, SEXP symbol, const Promise& promise);
  AccessPath outer_source(SEXP symbol, bool is_called) const;

  Callable resolve_name(SEXP symbol);
  Callable resolve_outside(const AccessPath& source);
  Frame& enter(const Callable& callee, SEXP call);
  Value inline_call(const Callable& callee, SEXP call, const std::vector<Argument>& arguments);
  Value call_external(const Callable& callee, const std::vector<Argument>& arguments);

  bool has_method(const std::string& name);
  void refuse_methods(const Builtin& builtin, const std::vector<Argument>& arguments,
                      std::deque<EvaluatedOperand>& evaluated);
  List carried_attributes(const AccessPath& source, const std::set<std::string>& understood);

  void place_in(const Array& array, const StorageKey& key);
  Array copy(const Value& source, const StorageKey& key, RType type);
  void copy_arguments();
  void will_overwrite(const Frame& owner);
  Value own_variable(Frame& owner, SEXP symbol, Value value, bool is_argument);

  Value import_numbers(const AccessPath& source, SEXP object, bool is_array);
  Value import_attribute(const AccessPath& source, const AccessPath::Step& step,
                         const std::string& spelling);
  Value import_whole(const AccessPath& source, SEXP object);
  void take_dots(int position);
  void bind_argument(Frame& inner, SEXP symbol, SEXP given);
  Value take_argument(int position, SEXP symbol);
  Value add_input(Input input);
  void declare_parameters();

  SEXP definition_;
  const std::optional<std::vector<SEXP>>& arguments_;
  InferredFacts& inferred_;
  SEXP prelude_;
  SEXP keeper_;
  const std::set<Assumption>& abandoned_;
  std::map<SEXP, Options> options_;  // By definition.
  ir::Region prologue_;              // What the inputs need, which must come before every use.
  State state_;
  std::deque<Join> joins_;
  std::map<std::tuple<Frame*, SEXP, SEXP>, Frame> frames_;
  std::map<std::pair<Frame*, SEXP>, std::map<Slot, AbstractType>> loop_models_;
  std::map<std::tuple<SEXP, std::string, std::size_t>, Value> imports_;
  std::map<std::tuple<SEXP, SEXP, const Options*>, Callable> outer_functions_;
  std::map<std::pair<SEXP, SEXP>, SEXP> rewritten_;
  std::map<std::pair<StorageKey, RType>, int> storage_;
  Frame* kernel_ = nullptr;  // The outermost frame.
  std::set<Slot> forcing_;
  std::map<int, SourceLocation> snapshots_;  // By input.
  std::vector<Operand> waiting_;
  BuiltinCall* builtin_ = nullptr;  // Null while the user's own code is being lowered.
  std::map<std::pair<const Frame*, SEXP>, std::vector<SEXP>> early_operands_;  // By call.
  std::vector<std::string> warnings_ = {"NAs produced by integer overflow"};   // By kind.
  std::vector<const Frame*> slot_owners_;
  using Variable = std::pair<Frame*, SEXP>;
  std::vector<Variable> assignments_;  // All so far, in order.
  std::vector<Variable> forcings_;
  std::map<std::pair<SEXP, int>, SEXP> copies_;
  std::set<SEXP> tails_;
  std::set<std::pair<SEXP, SEXP>> sought_methods_;  // By environment and name.
  SEXP rewriting_ = nullptr;  // The outermost call that a handler written in R stands in for.
  int overs_ = 0;
  int builtin_calls_ = 0;
  int branches_ = 0;
  int depth_ = 0;
  int deepest_ = 0;
  int steps_ = 0;
  int lent_writes_ = 0;  // Changes to local arrays that something else may have had in hand.
  bool closure_escaped_ = false;
};

// Whether it is a name of the compiler's own, which messages leave out.
inline bool is_hidden(SEXP code) {
  if (TYPEOF(code) != SYMSXP) return false;
  const char* name = CHAR(PRINTNAME(code));
  return name[0] == '*' && name[1] != '\0';
}

// Stands for the number at `position` among a failure's details.
Phrase detail(int position, RType type);

}  // namespace gk::front
