// S3 dispatch at compile time. Where the class of a whole function's value is known, the method
// that R would call is inlined, under guards that it is still the one. Any other call that might
// reach a method is refused.
#pragma once

#include <deque>

#include "front/eval/builtin.h"
#include "front/eval/object_classes.h"
#include "front/eval/operands.h"

namespace gk::front {

// A generic function, and how far the search for its methods has come.
struct Dispatch {
  std::vector<std::string> generics;  // Its name, and then that of its group if it has one.
  SEXP table = nullptr;               // Of its registered methods, if there is one.
  Frame* origin = nullptr;            // Methods are sought from here.
  ClassNames classes{};               // Those that are yet to be tried.
  std::optional<Callable> builtin{};  // It serves when there are no more.
  bool owns_table = true;             // Otherwise its home has none, and it is one further out.
  bool is_forwarded = false;          // The arguments are the variables of the caller.
};

class S3Methods : public Part {
 public:
  using Part::Part;

  // Restarts if the object has a class that is new, and that may have methods. `given` is the
  // attribute of an input.
  void meet_classes(const Value& object, SEXP given = R_NilValue);
  // A factor keeps no class of its own, so once an input has one, no factor's class is known.
  bool has_factor_subclass() const { return has_factor_subclass_; }
  // Notes an input whose class the code may drop where R keeps it.
  void lose_class() { has_lost_class_ = true; }
  bool has_lost_class() const { return has_lost_class_; }
  // Whether an S4 object of such a class is among the inputs.
  bool may_be_s4(const ClassNames& classes) const;

  // Refuses if R would call a method of one of these generics.
  void refuse_methods(const std::vector<std::string>& generics, const Value& object);
  // A call of a builtin: its method, or else `own_code`.
  Value call(const Callable& callee, SEXP call, const std::vector<Argument>& arguments,
             const Code& own_code);

  // The search that `UseMethod()` begins in the current function.
  Dispatch begin(const std::string& generic);
  // Calls the next method, which may be the default.
  Value call_next(Dispatch dispatch, SEXP call, std::vector<Argument> arguments);

 private:
  struct Method {
    std::string name;
    ClassNames rest;  // The classes after its own.
  };

  Dispatch begin(std::vector<std::string> generics);
  // The function that R finds from the origin, and the one that is registered. Either may be null.
  std::pair<SEXP, SEXP> look_up(const Dispatch& dispatch, const std::string& name);
  bool has_method(const Dispatch& dispatch, const std::string& name);
  std::optional<Method> first_method(const Dispatch& dispatch, const ClassNames& classes);
  // The first for a class that the prelude does not know, among those that the object may have.
  std::optional<Method> own_method(const Dispatch& dispatch, const Value& object);
  std::optional<Method> choose_method(const Dispatch& dispatch, const std::vector<Value>& objects);
  Value call_method(Dispatch dispatch, const Method& method, SEXP call,
                    const std::vector<Argument>& arguments);
  Value call_generic(const Callable& callee, SEXP call, const std::vector<Argument>& arguments,
                     const Code& own_code);
  bool has_only_own_classes(const Value& object);
  [[noreturn]] void refuse(const Method& method);

  std::set<std::pair<SEXP, SEXP>> guarded_;  // By environment and name.
  std::map<std::string, SEXP> tables_;       // By the name of one of R's generics.
  std::set<std::string> s4_classes_;
  bool has_factor_subclass_ = false;
  bool has_lost_class_ = false;
  bool is_in_default_ = false;  // The prelude stands for R's C code, which calls no methods.
};

// For each argument of the frame's call, the variable that it was bound to.
std::vector<Argument> bound_arguments(Lowering& cx, const Frame& frame);

}  // namespace gk::front
