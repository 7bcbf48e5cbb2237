#include "driver/regions/region.h"

#include <algorithm>

#include "driver/function/explain.h"
#include "driver/r_callbacks.h"

namespace gk {
namespace {

SEXP field_named(SEXP object, const char* name) { return field(object, Rf_install(name)); }

std::vector<SEXP> symbols_in(SEXP object, const char* name) {
  std::vector<SEXP> symbols;
  for (const std::string& text : front::r::texts(field_named(object, name)))
    symbols.push_back(front::r::symbol(text));
  return symbols;
}

// The variable that an argument names, which can be read without forcing the argument.
SEXP named_by(SEXP binding) {
  constexpr int kMaxCallers = 20;
  for (int caller = 0; caller < kMaxCallers && binding != nullptr; ++caller) {
    const auto promise = front::r::unforced(binding);
    if (!promise || TYPEOF(promise->expression) != SYMSXP) break;
    binding = front::r::binding(promise->environment, promise->expression);
  }
  return binding == nullptr || binding == R_MissingArg ? R_NilValue : binding;
}

// Null if it is an argument whose evaluation could do more than this. A default gives its code.
SEXP value_if_known(SEXP frame, SEXP symbol, front::Effects allowed) {
  SEXP binding = named_by(front::r::binding(frame, symbol));
  const auto promise = front::r::unforced(binding);
  // A default may read variables that have yet to be assigned.
  if (promise && promise->environment == frame) return promise->expression;
  if (promise && effects_of_forcing(binding) > allowed) return nullptr;
  return front::r::forced(binding);
}

// Forces an argument only if it is, or makes, a gpuArray.
bool force_if_on_device(SEXP frame, SEXP symbol) {
  SEXP argument = front::r::binding_here(frame, symbol);
  SEXP binding = named_by(argument);
  const auto promise = front::r::unforced(binding);
  const bool is_on_device = promise ? front::r::is_call_to(promise->expression, "gpuArray")
                                    : front::r::holds_gpu_array(front::r::forced(binding));
  if (is_on_device) front::r::forced(argument);
  return is_on_device;
}

// A list is judged by its first few elements.
double size_of(SEXP value) {
  constexpr R_xlen_t kFewElements = 16;
  if (TYPEOF(value) == ENVSXP) {
    const auto data = front::r::data(value);
    return data ? static_cast<double>(data->length) : 0;
  }
  if (!Rf_isVector(value) || TYPEOF(value) == STRSXP) return 0;
  R_xlen_t size = XLENGTH(value);
  for (R_xlen_t k = 0; TYPEOF(value) == VECSXP && k < std::min(XLENGTH(value), kFewElements); ++k) {
    SEXP element = VECTOR_ELT(value, k);
    if (Rf_isVectorAtomic(element)) size = std::max(size, XLENGTH(element));
  }
  return static_cast<double>(size);
}

Entered entered_by(const CallOutcome& outcome) {
  if (outcome.form == nullptr) return {outcome.value};
  return {outcome.value, outcome.form->is_invisible, outcome.form->is_return};
}

front::Site obstacle_of(const CallOutcome& outcome) {
  const front::Program& program = outcome.specialisation->program;
  if (!program.obstacles.empty()) return program.obstacles[0];
  if (const int site = outcome.failure.failed_site; site != 0) return program.sites.at(site - 1);
  if (outcome.reason_declined != nullptr) return {{}, {outcome.reason_declined}, ""};
  return {{}, {"An argument that is yet to be evaluated shares a variable with this code."}, ""};
}

// The passes have limits too, and R can still give the answer when the compiler is at fault.
template <class Fail>
std::optional<CallOutcome> try_to_run(SEXP object, FrameArguments& arguments,
                                      OutputCounts& skipped_outputs, bool is_dry_run,
                                      const Fail& fail) {
  try {
    return run_function(object, arguments, skipped_outputs, is_dry_run);
  } catch (const CompileError& error) {
    if (!front::may_fall_back(definition_of(object))) throw;
    fail(error.what());
  } catch (const InternalError& error) {
    if (!front::may_fall_back(definition_of(object))) throw;
    fail(std::string("The compiler has a fault, which you may wish to report: ") + error.what());
  }
  return std::nullopt;
}

OutermostCall leave_to_r(Rewrites& rewrites, SEXP compiled, SEXP frame,
                         OutputCounts skipped_outputs) {
  SEXP code = rewrites.begin_call(compiled);
  rewrites.skipped_outputs = std::move(skipped_outputs);
  bool has_device_data = false;
  for (SEXP symbol : formal_symbols(compiled)) has_device_data |= force_if_on_device(frame, symbol);
  if (has_device_data) callback::fetch_arguments(frame, rewrites.state());
  static SEXP home = Rf_install("home");
  front::r::set_parent(frame, field(rewrites.state(), home));
  return {{}, code};
}

}  // namespace

bool& is_explaining() {
  static bool is_set = false;
  return is_set;
}

Region::Region(SEXP object)
    : object_(object),
      rewrites_(Rewrites::of(field_named(object, "compiled"))),
      unit_(Rf_asLogical(field_named(object, "is_function")) == 1
                ? FrameArguments::Unit::Helper
                : FrameArguments::Unit::Statements),
      is_announced_(field_named(object, "kind") != R_NilValue),
      runs_once_(Rf_asLogical(field_named(object, "runs_once")) == 1),
      has_loop_(Rf_asLogical(field_named(object, "has_loop")) == 1),
      early_effects_(Rf_asLogical(field_named(object, "forces_operands")) == 1
                         ? front::Effects::Ordinary
                         : front::Effects::None),
      min_length_(Rf_asReal(field_named(object, "min_length"))),
      operands_(symbols_in(object, "operands")),
      counts_(symbols_in(object, "counts")),
      updated_(symbols_in(object, "updated")),
      callbacks_(symbols_in(object, "callbacks")) {
  if (SEXP obstacle = field_named(object, "obstacle"); obstacle != R_NilValue)
    obstacle_ = {{field_named(object, "culprit"), field_named(object, "srcref")},
                 {front::r::text(obstacle)},
                 ""};
}

bool Region::has_long_data(SEXP frame) const {
  const auto is_long = [&](SEXP symbol) {
    SEXP value = value_if_known(frame, symbol, early_effects_);
    return value != nullptr ? size_of(value) >= min_length_ : runs_once_ || has_loop_;
  };
  const auto is_large = [&](SEXP symbol) {
    SEXP count = value_if_known(frame, symbol, early_effects_);
    if (count == nullptr || Rf_isLanguage(count) || TYPEOF(count) == SYMSXP) return has_loop_;
    return Rf_isNumeric(count) && XLENGTH(count) == 1 && Rf_asReal(count) >= min_length_;
  };
  return std::any_of(operands_.begin(), operands_.end(), is_long) ||
         std::any_of(counts_.begin(), counts_.end(), is_large);
}

// Looking at the data takes time too, so it is done less often once they have kept being short. The
// counts start afresh in each call, so the choice does not depend on earlier ones.
bool Region::repays_entry(SEXP frame) {
  constexpr std::uint64_t kFewEntries = 16;
  if (min_length_ == 0 || (++entries_ <= kFewEntries && has_loop_)) return true;
  constexpr std::uint64_t kShortInARow = 3;
  if (short_entries_ >= kShortInARow && entries_ % kFewEntries != 0) return false;
  short_entries_ = has_long_data(frame) ? 0 : short_entries_ + 1;
  return short_entries_ == 0;
}

// Compiled code changes a copy, so that it can be run again.
bool Region::would_copy_too_much(SEXP frame) const {
  constexpr double kCheapToCopy = 20000;
  double elements = 0;
  for (SEXP symbol : updated_) {
    if (SEXP value = value_if_known(frame, symbol, front::Effects::None))
      elements += size_of(value);
  }
  return elements > kCheapToCopy && !callback::repays_copying(object_, frame, elements);
}

// The region does not give back its temporary variables, so no function must come to look for them.
bool Region::has_prying_callback(SEXP frame) {
  return std::any_of(callbacks_.begin(), callbacks_.end(), [&](SEXP symbol) {
    SEXP function = value_if_known(frame, symbol, front::Effects::None);
    if (function == nullptr || TYPEOF(function) != CLOSXP) return false;
    const auto [entry, is_new] = pries_.try_emplace(front::r::closure(function).body);
    if (is_new) entry->second = callback::reads_its_caller(function, rewrites_.state());
    return entry->second;
  });
}

// Whether R has yet to hear of this region.
bool Region::is_news() {
  if (is_explaining())
    return std::exchange(explained_call_, rewrites_.calls()) != rewrites_.calls();
  return is_announced_ && !std::exchange(was_reported_, true);
}

Entered Region::leave_to_r(const front::Site& reason, const double* details) {
  if (is_news()) callback::note_fallback(object_, reason, details);
  return {};
}

Entered Region::enter(SEXP frame) {
  if (obstacle_) return leave_to_r(*obstacle_);
  if (std::exchange(call_, rewrites_.calls()) != call_) {
    used_.clear();
    entries_ = short_entries_ = 0;
  }
  if (!repays_entry(frame)) {
    static const front::Site short_data{{}, {kShortData}, ""};
    return leave_to_r(short_data);
  }
  if (would_copy_too_much(frame)) {
    static const front::Site copies{
        {}, {"It changes a small part of a large object, which compiled code would copy."}, ""};
    return leave_to_r(copies);
  }
  if (has_prying_callback(frame)) {
    static const front::Site pries{
        {}, {"A function that is called later may read its variables."}, ""};
    return leave_to_r(pries);
  }
  return run(frame);
}

Entered Region::run(SEXP frame) {
  // The limit is on what one call uses, and not on what is cached, so earlier calls do not matter.
  constexpr std::size_t kMaxForms = 12;
  if (used_.size() > kMaxForms) {
    static const front::Site unstable{{}, {"The types of its variables keep changing."}, ""};
    return leave_to_r(unstable);
  }

  FrameArguments arguments(object_, frame, unit_);
  const std::optional<CallOutcome> outcome =
      try_to_run(object_, arguments, rewrites_.skipped_outputs, false,
                 [&](const std::string& text) { obstacle_ = {{}, {text}, ""}; });
  if (!outcome) return leave_to_r(obstacle_.value());
  const auto is_it = [&](const auto& known) { return known.lock() == outcome->specialisation; };
  const bool is_new = std::none_of(used_.begin(), used_.end(), is_it);
  if (is_new) used_.push_back(outcome->specialisation);
  if (outcome->value == nullptr) {
    if (is_news())
      callback::note_fallback(object_, obstacle_of(*outcome), outcome->failure.details.data());
    return {};
  }
  if (is_explaining() && is_new) {
    const Rcpp::Shield<SEXP> value(outcome->value);
    callback::note_plan(object_, explain(*outcome));
  }
  return entered_by(*outcome);
}

OutermostCall enter_outermost(SEXP compiled, SEXP frame) {
  Rewrites* const known = is_explaining() ? nullptr : Rewrites::find(compiled);
  if (known != nullptr && known->is_never_whole()) return leave_to_r(*known, compiled, frame, {});
  const bool is_explained = is_explaining() && callback::begin_explained_call(compiled);
  FrameArguments arguments(compiled, frame, FrameArguments::Unit::Outermost);
  front::Site fault;
  OutputCounts skipped_outputs;
  const std::optional<CallOutcome> outcome =
      try_to_run(compiled, arguments, skipped_outputs, is_explained,
                 [&](const std::string& text) { fault.message = {text}; });
  if (outcome && outcome->value != nullptr) {
    const Rcpp::Shield<SEXP> value(outcome->value);
    if (is_explaining()) callback::note_plan(compiled, explain(*outcome));
    return {entered_by(*outcome)};
  }

  const double* details = outcome ? outcome->failure.details.data() : nullptr;
  if (is_explaining())
    callback::note_fallback(compiled, outcome ? obstacle_of(*outcome) : fault, details);
  const Rcpp::Shield<SEXP> failure(outcome && outcome->failure.failed_site != 0
                                       ? callback::make_error(obstacle_of(*outcome), details)
                                       : R_NilValue);
  OutermostCall call =
      leave_to_r(Rewrites::of(compiled), compiled, frame, std::move(skipped_outputs));
  call.failure = failure;
  return call;
}

}  // namespace gk
