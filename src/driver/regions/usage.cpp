#include "driver/regions/usage.h"

#include <algorithm>
#include <cctype>
#include <cstring>

#include "ir/error.h"

namespace gk {
namespace {

using Symbols = std::set<SEXP>;

// Each walk takes the variables that are surely set before the code, and adds those set by it.
class UsageFinder {
 public:
  UsageFinder(const Symbols& appliers, int depth) : appliers_(appliers), depth_(depth) {}

  Usage usage;

  void walk(SEXP code, Symbols& set) {
    if (TYPEOF(code) == SYMSXP) return read(code, set);
    if (TYPEOF(code) == STRSXP && Rf_length(code) == 1) return read_words(STRING_ELT(code, 0), set);
    if (TYPEOF(code) != LANGSXP) return;
    constexpr int kMaxDepth = 500;
    if (++depth_ > kMaxDepth) throw CompileError("The code is nested too deeply.");
    usage.calls.push_back(CAR(code));
    walk_call(code, set);
    --depth_;
  }

 private:
  void read(SEXP symbol, const Symbols& set) {
    if (symbol == R_MissingArg) return;
    const char* name = CHAR(PRINTNAME(symbol));
    if (std::strncmp(name, "..", 2) == 0) usage.reads.insert(R_DotsSymbol);
    if (set.count(symbol) == 0) usage.reads.insert(symbol);
  }

  // As in `get("x")` and `as.formula("y ~ x")`.
  void read_words(SEXP string, const Symbols& set) {
    constexpr std::size_t kMaxWord = 256;
    const std::string_view text = CHAR(string);
    const auto is_in_name = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '.' || c == '_' || c > 127;
    };
    for (const char* first = text.begin(); first != text.end();) {
      const char* last = std::find_if_not(first, text.end(), is_in_name);
      const std::string word(first, last);
      if (!word.empty() && word.size() < kMaxWord && word[0] != '.')
        read(Rf_install(word.c_str()), set);
      first = std::find_if(last, text.end(), is_in_name);
    }
  }

  void walk_aside(SEXP code, Symbols set) { walk(code, set); }

  void walk_call(SEXP code, Symbols& set) {
    const auto is = [&](const char* name) { return front::r::is_call_to(code, name); };
    if (is("::") || is(":::")) return;
    if (is("$") || is("@")) return walk(CADR(code), set);
    if (is("<-") || is("=") || is("<<-")) return walk_assignment(code, !is("<<-"), set);
    if (is("function")) return walk_function(code, true, set);
    if (is("for") || is("while") || is("repeat")) return walk_loop(code, set);
    if (is("if")) return walk_if(code, set);
    if (is("~") || is("on.exit") || is("delayedAssign")) return walk_deferred(code, set);
    usage.jumps = usage.jumps || is("break") || is("next");
    usage.returns = usage.returns || is("return");
    walk_aside(CAR(code), {});
    // A model keeps its call, and `update()` evaluates that again.
    for (SEXP part = CDR(code); part != R_NilValue; part = CDR(part)) {
      if (front::r::is_call_to(CAR(part), "~") && !is("{")) capture_arguments(code);
    }
    const bool is_in_order = is("{") || is("(");
    const bool applies = appliers_.count(CAR(code)) != 0;
    for (SEXP part = CDR(code); part != R_NilValue; part = CDR(part)) {
      if (applies && front::r::is_call_to(CAR(part), "function")) {
        walk_function(CAR(part), false, set);
      } else if (!is_in_order && TYPEOF(CAR(part)) == LANGSXP) {
        walk_aside(CAR(part), set);
      } else {
        walk(CAR(part), set);
      }
    }
  }

  void walk_assignment(SEXP code, bool is_local, Symbols& set) {
    walk(CADDR(code), set);
    SEXP target = CADR(code);
    if (TYPEOF(target) == STRSXP && Rf_length(target) == 1)
      target = front::r::symbol(front::r::text(target));
    const bool is_whole = TYPEOF(target) == SYMSXP;
    if (!is_whole) walk_aside(target, set);
    for (; TYPEOF(target) == LANGSXP; target = CADR(target)) {
      if (TYPEOF(CAR(target)) == SYMSXP)
        usage.calls.push_back(front::r::symbol(front::r::text(CAR(target)) + "<-"));
    }
    if (TYPEOF(target) != SYMSXP) return;
    if (!is_whole) usage.updated.insert(target);
    if (!is_local) {
      usage.assigned_outside.insert(target);
      if (!is_whole) usage.updated_outside.insert(target);
      return read(target, {});
    }
    usage.assigned.push_back(target);
    set.insert(target);
    if (is_whole && front::r::is_call_to(CADDR(code), "function"))
      usage.definitions.push_back(code);
  }

  void walk_if(SEXP code, Symbols& set) {
    walk(CADR(code), set);
    Symbols yes = set;
    Symbols no = set;
    walk(CADDR(code), yes);
    walk(CADDDR(code), no);
    std::set_intersection(yes.begin(), yes.end(), no.begin(), no.end(),
                          std::inserter(set, set.end()));
  }

  void walk_loop(SEXP code, Symbols& set) {
    const bool jumped = usage.jumps;
    SEXP rest = CDR(code);
    if (front::r::is_call_to(code, "for") && TYPEOF(CADR(code)) == SYMSXP) {
      walk(CADDR(code), set);
      usage.assigned.push_back(CADR(code));
      set.insert(CADR(code));
      rest = CDDR(rest);
    }
    for (Symbols inside = set; rest != R_NilValue; rest = CDR(rest)) walk(CAR(rest), inside);
    usage.jumps = jumped;
  }

  void walk_function(SEXP code, bool may_outlive, const Symbols& set) {
    UsageFinder inner(appliers_, depth_);
    Symbols formals;
    for (SEXP formal = CADR(code); TYPEOF(formal) == LISTSXP; formal = CDR(formal))
      formals.insert(TAG(formal));
    for (SEXP formal = CADR(code); TYPEOF(formal) == LISTSXP; formal = CDR(formal))
      inner.walk_aside(CAR(formal), formals);
    inner.walk_aside(CADDR(code), formals);
    if (formals.count(R_DotsSymbol) != 0) inner.usage.reads.erase(R_DotsSymbol);
    for (SEXP symbol : inner.usage.reads) read(symbol, set);
    const Symbols& captured = may_outlive ? inner.usage.reads : inner.usage.captured;
    usage.captured.insert(captured.begin(), captured.end());
    usage.calls.insert(usage.calls.end(), inner.usage.calls.begin(), inner.usage.calls.end());
    usage.assigned_outside.merge(inner.usage.assigned_outside);
    usage.updated_outside.merge(inner.usage.updated_outside);
    usage.makes_closures = usage.makes_closures || may_outlive;
  }

  void walk_deferred(SEXP code, const Symbols& set) {
    for (SEXP symbol : capture_arguments(code)) read(symbol, set);
  }

  // Gives the names that they read.
  Symbols capture_arguments(SEXP code) {
    UsageFinder inner(appliers_, depth_);
    for (SEXP part = CDR(code); part != R_NilValue; part = CDR(part))
      inner.walk_aside(CAR(part), {});
    usage.captured.insert(inner.usage.reads.begin(), inner.usage.reads.end());
    return std::move(inner.usage.reads);
  }

  const Symbols& appliers_;
  int depth_;
};

}  // namespace

Usage find_usage(SEXP code, const Symbols& appliers) {
  UsageFinder finder(appliers, 0);
  Symbols set;
  finder.walk(code, set);
  finder.usage.sets = std::move(set);
  return std::move(finder.usage);
}

}  // namespace gk
