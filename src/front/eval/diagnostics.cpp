#include <algorithm>

#include "front/eval/lowering.h"

namespace gk::front {
namespace {

// A closure that a package's function made, as `ecdf()` does, counts too.
bool is_from_package(SEXP environment) {
  return R_IsNamespaceEnv(environment) != FALSE ||
         (environment != R_GlobalEnv && R_IsNamespaceEnv(r::parent_of(environment)) != FALSE);
}

}  // namespace

SourceLocation Diagnostics::location_of(SEXP code) const {
  return cx.frame->in_prelude ? location : SourceLocation{code, location.srcref};
}

void Diagnostics::refuse(const std::string& message, const std::string& hint) const {
  // The code that is quoted means little to one who only called another package's function.
  std::string route;
  for (const Frame* active = cx.frame; active != nullptr; active = active->caller) {
    SEXP home = active->callee.closure.environment;
    if (!active->in_prelude && active->caller != nullptr && home != nullptr &&
        is_from_package(home)) {
      SEXP deparse = r::lookup_here(R_BaseEnv, Rf_install("deparse1"));
      route = " This is inside " + quoted(r::text(r::call_with(deparse, r::pruned(active->call)))) +
              ".";
    }
  }
  UserError refusal(location, message + route, hint);
  refusal.chain = chain();
  throw UserError(std::move(refusal));
}

// The prelude's frames at the inner end belong to the location itself.
std::vector<SEXP> Diagnostics::chain() const {
  const Frame* active = cx.frame;
  while (active != nullptr && active->in_prelude) active = active->caller;
  std::vector<SEXP> calls;
  for (; active != nullptr && active->caller != nullptr; active = active->caller) {
    if (!active->caller->in_prelude) calls.push_back(active->call);
  }
  std::reverse(calls.begin(), calls.end());
  return calls;
}

int Diagnostics::site(std::vector<Phrase> message, const std::string& hint) {
  program.sites.push_back({location, std::move(message), hint});
  program.sites.back().chain = chain();
  return static_cast<int>(program.sites.size());
}

void Diagnostics::check(ir::Value holds, std::vector<Phrase> message,
                        const std::vector<Scalar>& details, const std::string& hint) {
  if (!f.equals(holds, 1)) b.check(holds, site(std::move(message), hint), detail_operands(details));
}

void Diagnostics::fail(std::vector<Phrase> message, const std::vector<Scalar>& details) {
  b.fail(site(std::move(message)), detail_operands(details));
  throw Unreachable{};
}

void Diagnostics::warn(ir::Value when, const std::string& message) {
  if (f.equals(when, 0) || suppresses_warnings || cx.exits.leaves_to_signal(when)) return;
  const auto kind = std::find(warnings_.begin(), warnings_.end(), message) - warnings_.begin();
  if (static_cast<std::size_t>(kind) == warnings_.size()) warnings_.push_back(message);
  if (kind >= ir::kWarningKinds)
    refuse("The code could give more than " + std::to_string(ir::kWarningKinds) +
           " different warnings.");
  int own = 0;
  int& number =
      cx.types.active_call() != nullptr ? cx.types.active_call()->warning_sites[message] : own;
  if (number == 0) number = site({message});
  b.warn(when, static_cast<ir::Warning>(kind), number);
}

ir::Values detail_operands(const std::vector<Scalar>& details) {
  ir::Values parts;
  for (const Scalar& scalar : details) parts.insert(parts.end(), {scalar.number, scalar.missing});
  return parts;
}

Phrase detail(int position, RType type) {
  Phrase phrase("");
  phrase.kind = Phrase::Kind::Detail;
  phrase.detail = position;
  phrase.type = type;
  return phrase;
}

std::string mention(const Lowering& cx, SEXP code, const std::string& otherwise) {
  if (cx.frame->in_prelude || is_hidden(code)) return otherwise;
  if (TYPEOF(code) == SYMSXP) return quoted(r::text(code));
  const bool is_field =
      r::is_call_to(code, "$") && TYPEOF(CADR(code)) == SYMSXP && TYPEOF(CADDR(code)) == SYMSXP;
  return is_field ? quoted(r::text(CADR(code)) + '$' + r::text(CADDR(code))) : otherwise;
}

}  // namespace gk::front
