#include <algorithm>

#include "front/eval/lowering.h"

namespace gk::front {
namespace {

// See `new_region()` in R/function-regions.R.
SEXP region_field(const Lowering& cx, const char* name) {
  return r::element(r::element(cx.definition(), "region"), name);
}

bool lists_name(SEXP names, SEXP symbol) {
  return r::match_name(r::texts(names), r::text(symbol), false).has_value();
}

}  // namespace

SEXP Environments::add_scope(const AccessPath& holder, SEXP parent) {
  SEXP placeholder = cx.keep(R_NewEnv(parent, FALSE, 0));
  scopes_[placeholder] = std::make_shared<const AccessPath>(holder);
  return placeholder;
}

void Environments::begin(Callable& outermost) {
  if (r::element(cx.definition(), "region") != R_NilValue) {
    is_in_frame_ = Rf_asLogical(region_field(cx, "is_in_frame")) == 1;
    outermost.closure.environment =
        add_scope({"the environment", Rf_length(outermost.closure.formals)}, R_EmptyEnv);
  }
  own_ = outermost.closure.environment;
}

bool Environments::needs_value() const {
  return !is_in_frame_ || Rf_asLogical(region_field(cx, "needs_value")) == 1;
}

bool Environments::stops_at_warnings() const {
  return is_in_frame_ && Rf_asLogical(region_field(cx, "catches_warnings")) == 1 &&
         (Rf_length(region_field(cx, "outputs")) > 0 || !cx.inferred.assigned_outside.empty());
}

bool Environments::stops_at_messages() const {
  return stops_at_warnings() && Rf_asLogical(region_field(cx, "catches_messages")) == 1;
}

bool Environments::outputs_outlast_errors() const {
  const bool has_handlers = Rf_asLogical(region_field(cx, "has_handlers")) == 1;
  return std::any_of(program.outputs.begin(), program.outputs.end(), [&](const AccessPath& output) {
    return has_handlers || output.environment != nullptr;
  });
}

AccessPath Environments::source_in(SEXP environment, SEXP symbol, bool is_called) const {
  AccessPath source{r::text(symbol), -1, environment, symbol, is_called};
  if (const auto found = scopes_.find(environment); found != scopes_.end())
    source.scope = found->second;
  return source;
}

// Whether a guard on the very closure will go on holding.
bool Environments::is_lasting(SEXP environment) const {
  if (Rf_topenv(R_NilValue, environment) == environment || environment == cx.names.prelude() ||
      r::is_saving_scope(environment))
    return true;
  SEXP around = own_;
  while (around != environment && around != R_EmptyEnv) around = r::parent_of(around);
  return around == environment;
}

std::optional<Callable> Environments::import_closure(const AccessPath& source, SEXP function) {
  if (!cx.is_whole_function() || !is_findable(source) || TYPEOF(function) != CLOSXP ||
      Rf_isObject(function) || is_lasting(r::closure(function).environment))
    return std::nullopt;
  cx.inputs.guard_by(Guard::Match::Code, source, function);
  Callable callee;
  callee.closure = r::closure(function);
  callee.name = source.name;

  int nesting = FALSE;
  if (scopes_.count(own_) != 0) {
    AccessPath test = source;
    test.steps.push_back({AccessPath::Step::Kind::Nesting, ""});
    cx.inputs.guard(test, cx.inputs.peek(test));
    nesting = Rf_asLogical(program.guards.back().expected);
  }
  if (nesting == TRUE) {
    callee.closure.environment = is_in_frame_ ? nullptr : own_;
    callee.frame = is_in_frame_ ? &cx.outermost_frame() : nullptr;
    return callee;
  }
  SEXP& placeholder = closures_[{source.environment, source.name, source.steps.size()}];
  // Messages tell a package's closures by the parent of their environment.
  SEXP parent = r::parent_of(callee.closure.environment);
  if (placeholder == nullptr)
    placeholder = add_scope(source, R_IsNamespaceEnv(parent) != FALSE ? parent : R_EmptyEnv);
  if (nesting == NA_LOGICAL && is_in_frame_) nested_.insert(placeholder);
  callee.closure.environment = placeholder;
  return callee;
}

SEXP Environments::owner_of(const AccessPath& source) const {
  return r::assignable_owner(cx.inputs.peek_environment(source), source.symbol);
}

void Environments::bind_outputs() {
  outside_.options = &cx.options();
  for (const AccessPath& known : cx.inferred.assigned_outside) {
    const AccessPath source =
        source_in(known.scope ? own_ : known.environment, known.symbol, false);
    cx.scopes.set(outside_, source.symbol, cx.inputs.import(source, cx.inputs.peek(source), false));
  }
}

Frame* Environments::holder_of(const AccessPath& source) {
  if (cx.frame->in_prelude) return nullptr;
  const auto refuse = [&] {
    cx.errors.refuse("A function that was made elsewhere reads " + quoted(source.name) +
                     ", which this code changes.");
  };
  if (nested_.count(source.environment) != 0 &&
      lists_name(region_field(cx, "assigned"), source.symbol))
    refuse();
  for (const AccessPath& assigned : cx.inferred.assigned_outside) {
    if (assigned.symbol != source.symbol) continue;
    // The two could be one variable in this call and two in the next.
    if (source.scope && source.environment != own_) refuse();
    if (owner_of(source) == owner_of(assigned)) return &outside_;
  }
  return nullptr;
}

Frame& Environments::will_assign(SEXP symbol) {
  const AccessPath target = cx.scopes.outer_source(symbol, false);
  // From a region's own code, `<<-` passes over the frame, where every other search begins.
  const bool is_hidden = is_in_frame_ && cx.is_outermost_frame() &&
                         cx.scopes.binding(cx.outermost_frame(), symbol) != nullptr;
  if (Frame* holder = is_hidden ? nullptr : holder_of(target)) return *holder;
  std::vector<AccessPath>& assigned = cx.inferred.assigned_outside;
  const auto is_namesake = [&](const AccessPath& other) { return other.symbol == symbol; };
  if (is_hidden || (target.scope && target.environment != own_) ||
      std::any_of(assigned.begin(), assigned.end(), is_namesake)) {
    cx.errors.refuse("`<<-` would change " + quoted(target.name) +
                         " in an environment that compiled code cannot follow.",
                     "Return the new value instead.");
  }
  SEXP old = cx.inputs.peek(target);
  if (old == nullptr || owner_of(target) == nullptr) {
    cx.inputs.guard(target, old);
    cx.errors.refuse("`<<-` finds no variable " + quoted(target.name) + " that it can change.",
                     "Give it a value beforehand.");
  }
  assigned.push_back(target);
  throw Restart{};
}

void Environments::will_update(const Frame& owner, SEXP symbol) const {
  if (&owner == &outside_ && program.may_fall_back && scopes_.count(own_) == 0)
    cx.errors.refuse("R changes " + quoted(r::text(symbol)) +
                     " in place, where this would copy it.");
}

int Environments::output_for(const AccessPath& target) {
  const auto known =
      std::find_if(program.outputs.begin(), program.outputs.end(), [&](const AccessPath& other) {
        return other.symbol == target.symbol && other.environment == target.environment;
      });
  const auto position = static_cast<int>(known - program.outputs.begin());
  if (known == program.outputs.end()) program.outputs.push_back(target);
  return position;
}

// Nothing if the variable is to stay as it is in R's frame.
std::optional<Value> Environments::value_if_set(SEXP symbol) {
  Frame& frame = cx.outermost_frame();
  const BindingPtr binding = cx.scopes.binding(frame, symbol);
  if (!binding) return std::nullopt;
  const std::string name = quoted(r::text(symbol));
  if (binding->value && frame.assigned.count(symbol) != 0) {
    if (cx.speculation.speculate(binding->is_set, name + " is set")) return binding->value;
    if (!cx.speculation.speculate(b.not_(binding->is_set), name + " is not set")) {
      cx.errors.check(binding->is_set, {name + " is set by some calls and not by others."});
      return binding->value;
    }
  }
  // A loop of no iterations leaves NULL in its variable.
  if (binding->promise && binding->promise->expression == nullptr) return Null{};
  return std::nullopt;
}

std::vector<std::pair<int, Value>> Environments::assigned_values(bool is_return) {
  std::vector<std::pair<int, Value>> values;
  for (const std::string& name : r::texts(region_field(cx, is_return ? "escaping" : "outputs"))) {
    SEXP symbol = r::symbol(name);
    if (std::optional<Value> value = value_if_set(symbol))
      values.emplace_back(output_for({name, -1, nullptr, symbol}), std::move(*value));
  }
  for (auto& outside : values_outside()) values.push_back(std::move(outside));
  return values;
}

std::vector<std::pair<int, Value>> Environments::values_outside() {
  std::vector<std::pair<int, Value>> values;
  for (const AccessPath& known : cx.inferred.assigned_outside) {
    values.emplace_back(
        output_for(source_in(known.scope ? own_ : known.environment, known.symbol, false)),
        cx.scopes.read_in(outside_, known.symbol));
  }
  return values;
}

}  // namespace gk::front
