#include "front/eval/argument_matching.h"

#include <algorithm>

#include "front/eval/lowering.h"

namespace gk::front {

Call::Call(const Lowering& cx, SEXP code, const Callable& callee,
           const std::vector<Argument>& arguments)
    : cx_(cx),
      code_(code),
      callee_(callee.name),
      builtin_(callee.builtin),
      closure_formals_(builtin_ != nullptr ? std::vector<std::string>{}
                                           : formal_names(callee.closure)),
      formals_(builtin_ != nullptr ? builtin_->formals : closure_formals_),
      matched_(formals_.size()) {
  const std::size_t dots = std::find(formals_.begin(), formals_.end(), "...") - formals_.begin();
  std::vector<bool> used(arguments.size());
  const auto match_names = [&](bool exactly) {
    const std::vector<SEXP> settled = matched_;
    for (std::size_t a = 0; a < arguments.size(); ++a) {
      const std::string& name = arguments[a].name;
      if (used[a] || name.empty()) continue;
      for (std::size_t k = 0; k < (exactly ? formals_.size() : dots); ++k) {
        const bool fits = exactly ? formals_[k] == name : formals_[k].rfind(name, 0) == 0;
        if (!fits || k == dots || settled[k] != nullptr) continue;
        if (used[a])
          cx.errors.refuse("The argument " + quoted(name) + " matches several formal arguments.");
        if (matched_[k] != nullptr)
          cx.errors.refuse(quoted(formals_[k]) + " is matched by several arguments.");
        matched_[k] = arguments[a].expression;
        used[a] = true;
      }
    }
  };
  match_names(true);
  match_names(false);

  std::size_t free = 0;
  for (std::size_t a = 0; a < arguments.size(); ++a) {
    if (used[a]) continue;
    while (free < dots && matched_[free] != nullptr) ++free;
    if (arguments[a].name.empty() && free < dots) {
      matched_[free] = arguments[a].expression;
    } else if (dots < formals_.size()) {
      dots_.push_back(arguments[a]);
    } else {
      const std::string& name = arguments[a].name;
      cx.errors.refuse(quoted(callee_ + "()") + " has an unused argument" +
                       (name.empty() ? "." : ", " + quoted(name) + "."));
    }
  }
}

std::vector<std::string> formals_of(const Lowering& cx, SEXP code, const Callable& callee,
                                    std::vector<Argument> arguments) {
  // Several arguments may have the same code.
  for (std::size_t k = 0; k < arguments.size(); ++k) arguments[k].expression = placeholder(k);
  const Call matched(cx, code, callee, arguments);
  std::vector<std::string> taken(arguments.size(), "...");
  for (const std::string& formal : matched.formals()) {
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      if (matched.given(formal) == arguments[k].expression) taken[k] = formal;
    }
  }
  return taken;
}

std::vector<std::string> formal_names(const r::Closure& closure) {
  std::vector<std::string> names;
  for (SEXP formal = closure.formals; formal != R_NilValue; formal = CDR(formal))
    names.push_back(r::text(TAG(formal)));
  return names;
}

SEXP Call::given(const std::string& formal) const {
  const auto found = std::find(formals_.begin(), formals_.end(), formal);
  ensure(found != formals_.end(), "a handler asks only for its own formals");
  SEXP expression = matched_[found - formals_.begin()];
  return expression == R_MissingArg ? nullptr : expression;
}

SEXP Call::operator[](const std::string& formal) const {
  SEXP expression = given(formal);
  if (expression == nullptr) {
    cx_.errors.refuse("The argument " + quoted(formal) + " of " + quoted(callee_ + "()") +
                      " is missing, with no default.");
  }
  return expression;
}

}  // namespace gk::front
