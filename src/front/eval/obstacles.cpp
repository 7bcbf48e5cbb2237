#include <algorithm>

#include "front/eval/lowering.h"

namespace gk::front {
namespace {

// What a variable is said to be after a statement that was skipped.
constexpr const char* kSkippedValue = "the value of code that is not compiled";

}  // namespace

Program Obstacles::run() {
  try {
    Program made = cx.run();
    if (found_.empty()) return made;
    program = std::move(made);
  } catch (const ArgumentWanted& wanted) {
    if (found_.empty()) program.wanted = wanted.position;
  } catch (const UserError& refusal) {
    if (!cx.is_whole_function()) throw;
    add(refusal);
    const auto is_branch = [](const Join& join) { return join.node->op == ir::Op::If; };
    const std::deque<Join>& joins = cx.flow.open_joins();
    is_unavoidable_ = cx.names.met_unknown_function && program.results.empty() &&
                      std::none_of(joins.begin(), joins.end(), is_branch);
  } catch (const CompileError& error) {
    if (!cx.is_whole_function()) throw;
    add({{}, error.what(), ""});
  }
  Program refused;
  refused.function.is_whole_function = true;
  refused.guards = std::move(program.guards);
  refused.inputs = std::move(program.inputs);
  refused.obstacles = std::move(found_);
  refused.wanted = program.wanted;
  refused.may_fall_back = program.may_fall_back;
  if (!refused.wanted && !is_unavoidable_) {
    refused.assumptions = std::move(program.assumptions);
    refused.avoided = std::move(program.avoided);
  }
  return refused;
}

void Obstacles::add(const UserError& refusal) {
  const std::string message = refusal.what();
  const auto is_same = [&](const Site& known) {
    return known.place.code == refusal.place.code && known.message[0].text == message;
  };
  if (message.find(kSkippedValue) == std::string::npos &&
      std::none_of(found_.begin(), found_.end(), is_same)) {
    found_.push_back({refusal.place, {message}, refusal.hint});
    found_.back().chain = refusal.chain;
  }
}

// Finds the unknown functions that the code calls, and marks the variables that it assigns.
void Obstacles::skip(SEXP code) {
  if (TYPEOF(code) != LANGSXP || r::is_call_to(code, "~") || r::is_call_to(code, "quote")) return;
  const Scoped nested = cx.go_deeper();
  const Scoped here(cx.errors.location, cx.errors.location_of(code));
  if (r::is_call_to(code, "<-") || r::is_call_to(code, "=") || r::is_call_to(code, "for")) {
    SEXP variable = CADR(code);
    while (TYPEOF(variable) == LANGSXP) variable = CADR(variable);
    if (TYPEOF(variable) == SYMSXP) cx.scopes.set(*cx.frame, variable, Opaque{kSkippedValue});
  }
  const bool is_named = TYPEOF(CAR(code)) == SYMSXP
                            ? cx.scopes.owner(cx.frame, CAR(code)) == nullptr
                            : r::is_call_to(CAR(code), "::");
  cx.names.met_unknown_function = false;
  try {
    if (is_named) cx.names.resolve(CAR(code));
  } catch (const UserError& refusal) {
    if (cx.names.met_unknown_function) add(refusal);
  }
  for (SEXP part = CDR(code); part != R_NilValue; part = CDR(part)) skip(CAR(part));
}

Value Obstacles::lower_statement(SEXP statement) {
  constexpr std::size_t kMaxListed = 50;
  if (!cx.inferred.lists_obstacles || cx.frame->in_prelude) return cx.evaluate(statement);
  const Checkpoint start = cx.flow.checkpoint();
  try {
    return cx.evaluate(statement);
  } catch (const UserError& refusal) {
    if (found_.size() >= kMaxListed || cx.has_met_limit) throw;
    add(refusal);
  }
  cx.flow.go_back(start);
  skip(statement);
  return Opaque{kSkippedValue};
}

}  // namespace gk::front
