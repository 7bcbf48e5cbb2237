// The abstract interpreter. It evaluates R code to compile-time values, and emits IR as it goes.
// This class evaluates expressions, and holds the parts that do the rest.
#pragma once

#include "front/eval/builtin.h"
#include "front/eval/concrete_values.h"
#include "front/eval/constants.h"
#include "front/eval/control_flow.h"
#include "front/eval/diagnostics.h"
#include "front/eval/elements.h"
#include "front/eval/environments.h"
#include "front/eval/inliner.h"
#include "front/eval/inputs.h"
#include "front/eval/iterations.h"
#include "front/eval/local_arrays.h"
#include "front/eval/name_resolution.h"
#include "front/eval/obstacles.h"
#include "front/eval/operands.h"
#include "front/eval/r_draws.h"
#include "front/eval/random_streams.h"
#include "front/eval/residual_code.h"
#include "front/eval/results.h"
#include "front/eval/s3_methods.h"
#include "front/eval/scopes.h"
#include "front/eval/side_exits.h"
#include "front/eval/speculation.h"
#include "front/eval/summaries.h"
#include "front/eval/type_splitting.h"
#include "front/eval/unions.h"
#include "front/values/scalars.h"

namespace gk::front {

// What earlier starts have learnt. See Restart.
struct InferredFacts {
  std::set<int> arrays;
  std::map<int, int> ranks;
  // The variables, by function body and name, whose elements are assigned, and the type they need.
  std::map<std::pair<SEXP, SEXP>, RType> written;
  // A local array may change while a helper still has it as an argument.
  bool copies_arguments = false;
  // Those among the data, or set by the code, that may have methods.
  std::set<std::string> classes;
  // The passed strings that the code needs as constants, by name.
  std::set<std::string> constant_strings;
  std::set<std::string> fixed_numbers;    // Likewise, flags and other small settings.
  std::set<SEXP> arguments_with_effects;  // The code of lazy arguments that print or assign.
  std::set<Assumption> refuted;           // By the arguments of this call.
  std::set<Shortcut> tried_shortcuts;
  std::set<Shortcut> refused_shortcuts;
  std::vector<AccessPath> assigned_outside;  // By `<<-`.
  std::set<SEXP> conditional_arguments;      // The pending ones that only some paths need.
  bool forbids_side_exits = false;
  bool lists_obstacles = false;
};

class Lowering {
 public:
  Lowering(SEXP definition, const std::optional<std::vector<SEXP>>& arguments,
           InferredFacts& inferred, SEXP prelude, SEXP keeper,
           const std::set<Assumption>& abandoned);

  Program run();

  Program program;
  ir::Function& f = program.function;
  ir::Builder b;
  Frame* frame = nullptr;  // The current one.
  InferredFacts& inferred;
  bool has_met_limit = false;  // On size or nesting, so that nothing is gained by going on.

  Diagnostics errors{*this};
  Scopes scopes{*this};
  ControlFlow flow{*this};
  Iterations iterations{*this};
  RandomStreams random{*this};
  RDraws r_draws{*this};
  Inliner calls{*this};
  Summaries summaries{*this};
  ConcreteValues concrete{*this};
  Constants constants{*this};
  Operands operands{*this};
  TypeSplitting types{*this};
  S3Methods s3{*this};
  LocalArrays locals{*this};
  Results results{*this};
  ResidualCode residual{*this};
  Environments environments{*this};
  SideExits exits{*this};
  Obstacles obstacles{*this};
  NameResolution names;
  Inputs inputs;
  Speculation speculation;
  std::shared_ptr<struct WorklistState> worklist;
  std::map<ir::Values, Value> factors;         // By the strings that their labels have become.
  std::map<ir::Value, ir::Values> subscripts;  // Of a reference, by the offset that they select.

  // Those of the kernel or routine that the current code belongs to.
  const Options& options() const { return *frame->options; }
  SEXP definition() const { return definition_; }
  bool is_whole_function() const { return f.is_whole_function; }
  // One of inst/prelude/kernels, whose integers wrap around and are never NA.
  bool is_library_kernel() const { return is_library_kernel_; }
  // "in a kernel", or the like.
  const char* setting() const { return is_whole_function() ? "by `gpuFunction()`" : "in a kernel"; }
  Frame& outermost_frame() const { return *outermost_; }
  // Whether the current frame is that of a whole function itself.
  bool is_outermost_frame() const { return is_whole_function() && frame == outermost_; }

  // The value as it is, which may have a tag (type_tags.h).
  Value evaluate(SEXP expression);
  // The value in the type that R would have.
  Value lower(SEXP expression) { return types.resolve_type(evaluate(expression)); }
  // The value in the type in which it is held, for what is the same in every type.
  Value lower_as_held(SEXP expression);
  Scalar scalar(SEXP expression);
  // `code` is where the value came from, for the message.
  Scalar scalar(const Value& value, SEXP code);
  // The same, but it may be a string, and keeps its name.
  Scalar element(const Value& value, SEXP code = R_NilValue);
  // Not a raw.
  Scalar number(SEXP expression) { return number(scalar(expression)); }
  Scalar number(const Scalar& value) const;
  // A bool, after checking that it is not NA.
  ir::Value condition(SEXP expression);
  // To any type, failing at run time if that would lose something. `what` names the destination.
  Scalar convert_exactly(const Scalar& value, RType type, const std::string& what);
  // Counts a level of recursion against the limit on nesting.
  Scoped<int> go_deeper();
  // Counts a piece of code against the limit on size, and now and then lets the user interrupt.
  void count_step();
  int code_size() const { return steps_ - discarded_steps_; }
  void discard_code_since(int size) { discarded_steps_ = steps_ - size; }
  // Keeps an R object alive for as long as the program.
  SEXP keep(SEXP object);

 private:
  Value evaluate_code(SEXP expression);
  Value lower_call(SEXP call);
  Value lower_chain(SEXP call);
  void finish_flat_code();

  SEXP definition_;
  SEXP keeper_;
  Frame* outermost_ = nullptr;
  std::set<SEXP> user_calls_;  // Those that have been lowered, until one is in a loop.
  bool is_library_kernel_ = false;
  bool has_user_loop_ = false;
  int depth_ = 0;
  int deepest_ = 0;
  int steps_ = 0;
  int discarded_steps_ = 0;
};

}  // namespace gk::front
