// Calls from C++ to the package's R code: the driver's callbacks, and exceptions as conditions.
#include "api.h"
#include "driver/r_callbacks.h"
#include "driver/specialise.h"
#include "front/values/strings.h"
#include "ir/interrupt.h"
#include "runtime/toolchain.h"

namespace gk {
namespace {

// The phrases of a message with its numbers filled in, for R/conditions.R to put together.
Rcpp::List phrases_to_r(const std::vector<front::Phrase>& phrases, const double* details) {
  using Kind = front::Phrase::Kind;
  using Rcpp::Named;
  Rcpp::List all;
  for (const front::Phrase& phrase : phrases) {
    Rcpp::List one =
        Rcpp::List::create(Named("name") = utf8(phrase.name), Named("text") = utf8(phrase.text));
    if (phrase.kind == Kind::Code) one["code"] = Rcpp::List::create(phrase.code);
    if (phrase.kind == Kind::Call) one["arguments"] = phrases_to_r(phrase.arguments, details);
    if (phrase.kind == Kind::Detail && phrase.type == ir::RType::String) {
      one["text"] =
          Rcpp::String(front::chars_at(static_cast<std::int64_t>(details[phrase.detail])));
    } else if (phrase.kind == Kind::Detail) {
      one["number"] = details[phrase.detail];
      one["type"] = info(phrase.type).name;
    }
    all.push_back(one);
  }
  return all;
}

// Of a site or a refusal.
template <class Located>
Rcpp::List place_of(const Located& located) {
  Rcpp::List place = to_r(located.place);
  place["chain"] = Rcpp::List(located.chain.begin(), located.chain.end());
  return place;
}

template <class Numbers>
Rcpp::NumericVector doubles(const Numbers& numbers) {
  return Rcpp::NumericVector(numbers.begin(), numbers.end());
}

double double_or_na(std::optional<std::int64_t> count) {
  return count ? static_cast<double>(*count) : NA_REAL;
}

template <class... Values>
[[noreturn]] void call_abort(const char* name, const Values&... values) {
  package_function(name)(values...);
  throw InternalError(std::string(name) + "() returned");
}

}  // namespace

Rcpp::Function package_function(const char* name) {
  return {name, Rcpp::Environment::namespace_env("gpukernel")};
}

SEXP call_package(const char* name, SEXP argument) {
  PROTECT(argument);
  SEXP package = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("gpukernel"))));
  SEXP result = Rf_eval(PROTECT(Rf_lang2(Rf_install(name), argument)), package);
  UNPROTECT(4);
  return result;
}

Rcpp::List to_r(const front::SourceLocation& place) {
  return Rcpp::List::create(Rcpp::Named("code") = place.code, Rcpp::Named("srcref") = place.srcref);
}

Rcpp::List to_r(const front::Site& site, const double* details) {
  using Rcpp::Named;
  return Rcpp::List::create(Named("phrases") = phrases_to_r(site.message, details),
                            Named("hint") = utf8(site.hint), Named("place") = place_of(site));
}

void signal_current_exception() {
  try {
    throw;
  } catch (const front::UserError& error) {
    call_abort("abort", utf8(error.what()), "compile", utf8(error.hint), place_of(error));
  } catch (const runtime::SourceError& error) {
    call_abort("abort_nvrtc", utf8(error.what()), error.result, utf8(error.log),
               error.is_in_code ? "compile" : "device");
  } catch (const CompileError& error) {
    call_abort("abort", utf8(error.what()), "compile");
  } catch (const DeviceError& error) {
    call_abort("abort", utf8(error.what()), "device");
  } catch (const ArgumentError& error) {
    call_abort("abort", utf8(error.what()));
  } catch (const Rcpp::not_compatible& error) {  // Arguments were checked, so this was inside one.
    call_abort("abort", utf8(std::string("An object is damaged. ") + error.what()));
  } catch (const std::bad_alloc&) {
    call_abort("abort", "There is not enough memory.", "device");
  } catch (const std::exception& error) {
    call_abort("abort", utf8(std::string("Internal error: ") + error.what()), R_NilValue,
               "This is a fault in gpukernel, not in your code. Please report it.");
  }
}

namespace callback {

Rcpp::RObject prelude() { return package_function("prelude")(); }

Rcpp::RObject library_kernel(const char* name, ir::Type element) {
  return package_function("library_kernel")(name, ir::name_of(element));
}

std::string default_data_layout() {
  return Rcpp::as<std::string>(
      front::r::lookup_here(front::r::own_namespace(), Rf_install("DefaultGPULayout")));
}

Rcpp::IntegerVector match_formals(SEXP function, SEXP given) {
  return package_function("match_formals")(function, given);
}

SEXP with_type(SEXP value, ir::RType type) {
  return package_function("with_type")(value, static_cast<int>(type));
}

SEXP finish_record(const std::string& kind, SEXP fields) {
  return package_function("finish_record")(kind, fields);
}

SEXP with_opaque_attributes(SEXP value, SEXP sources) {
  return package_function("with_carried")(value, sources, front::kCarriedPrefix);
}

SEXP device_result(const NewArray& array, std::int64_t length, SEXP attributes) {
  return package_function("device_result")(to_r(array), static_cast<double>(length), attributes);
}

void show_message(const front::Site& site, const double* details) {
  package_function("show_message")(phrases_to_r(site.message, details), place_of(site));
}

Rcpp::RObject make_warning(const front::Site& site, const double* details) {
  return package_function("launch_warning")(phrases_to_r(site.message, details), place_of(site));
}

Rcpp::RObject make_function_warning(const front::Site& site) {
  return package_function("builtin_warning")(phrases_to_r(site.message, nullptr), place_of(site));
}

void signal_condition(const front::Site& site, SEXP arguments) {
  constexpr std::array kFunctions = {"", "give_warning", "give_error", "give_failed_claim"};
  package_function(kFunctions[static_cast<int>(site.action)])(arguments, place_of(site));
}

void signal_warning(SEXP condition) {
  front::r::call_with(front::r::lookup_here(R_BaseEnv, Rf_install("warning")), condition);
}

void warn_lost_output(std::int64_t count) {
  package_function("warn_lost_output")(static_cast<double>(count),
                                       static_cast<double>(front::Message::kLimit));
}

void show_progress(double seconds, std::int64_t passes, std::optional<std::int64_t> items) {
  package_function("show_progress")(seconds, static_cast<double>(passes), double_or_na(items));
}

void abort_launch(const front::Site& site, const runtime::Report& report,
                  const runtime::LaunchShape& shape, int later_failures) {
  call_abort("abort_launch", phrases_to_r(site.message, report.details.data()), utf8(site.hint),
             place_of(site), Rcpp::IntegerVector(report.block.begin(), report.block.end()),
             Rcpp::IntegerVector(report.thread.begin(), report.thread.end()), doubles(shape.grid),
             doubles(shape.block), later_failures);
}

void abort_without_thread(const front::Site& site, const double* details) {
  call_abort("abort_without_thread", phrases_to_r(site.message, details), utf8(site.hint),
             place_of(site));
}

void abort_function(const front::Site& site, const double* details) {
  call_abort("abort_function", phrases_to_r(site.message, details), utf8(site.hint),
             place_of(site));
}

void abort_obstacles(const std::vector<front::Site>& obstacles) {
  Rcpp::List all;
  for (const front::Site& site : obstacles) all.push_back(to_r(site, nullptr));
  call_abort("abort_obstacles", all);
}

void abort_race(const RaceReport& race, const runtime::LaunchShape& shape) {
  using Rcpp::Named;
  Rcpp::List accesses;
  for (const RaceReport::Access& access : race.accesses) {
    accesses.push_back(Rcpp::List::create(
        Named("kind") = access.kind, Named("place") = to_r(access.place),
        Named("block") = static_cast<double>(access.block), Named("thread") = access.thread));
  }
  call_abort("abort_finding", accesses, utf8(race.array), static_cast<double>(race.element),
             doubles(race.extents), doubles(shape.grid), doubles(shape.block), race.was_requested);
}

void abort_overflow(std::int64_t needed, std::optional<std::int64_t> capacity) {
  call_abort("abort_overflow", static_cast<double>(needed), double_or_na(capacity));
}

void abort_without_worklist() { call_abort("abort_without_worklist"); }

void synchronize_or_jump(const char* device) {
  call_package("stream_synchronize", Rf_mkString(device));
}

void jump_with_device_error(const char* message) {
  call_package("abort_device", Rf_mkString(message));
}

}  // namespace callback
}  // namespace gk

// [[Rcpp::init]]
void initialise_driver(DllInfo* library) {
  gk::ir::set_poll_hook(gk::check_for_interrupt);
  gk::register_array_class(library);
  gk::register_cache_class(library);
}
