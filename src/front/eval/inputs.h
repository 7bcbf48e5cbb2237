// Arguments and captured values. Numbers become parameters, so each call sees their current values.
// Anything else is compiled in, under a guard. function_inputs.cpp adds what only whole functions
// see: names, classes and other attributes.
#pragma once

#include <map>

#include "front/eval/data_classes.h"
#include "front/eval/part.h"

namespace gk::front {

class Inputs : public Part {
 public:
  Inputs(Lowering& lowering, SEXP definition, const std::optional<std::vector<SEXP>>& arguments)
      : Part(lowering), definition_(definition), arguments_(arguments) {}

  bool has_series = false;       // A time series is among the data.
  bool has_bare_string = false;  // One has been compiled in without its attributes.
  bool fixes_captures = false;   // Captured numbers are compiled in, under a guard.
  std::vector<DataClass> data_classes;

  // Gives the outermost frame its arguments.
  void bind_arguments();
  // Once the body is lowered, checks how the inputs were used, and declares their parameters.
  void finish();

  Value import(const AccessPath& source, SEXP object, bool is_constant);
  const ir::Region& prologue() const { return prologue_; }
  bool is_for_launch() const { return arguments_ && !f.c_abi; }
  // Null if it is absent. Nothing is recorded until it is imported.
  SEXP peek(const AccessPath& source) const;
  SEXP peek_environment(const AccessPath& source) const;
  void guard(const AccessPath& source, SEXP expected);
  // A guard that other objects pass too, if they are like this one.
  void guard_by(Guard::Match match, const AccessPath& source, SEXP object);
  Value element_of(const ExternalList& list, const AccessPath::Step& step,
                   const std::string& spelling);
  // `list[[subscript]]` as an input of its own, so that the rest of the list need not be read. NULL
  // unless the subscript is an argument, and the element holds numbers.
  Value chosen_element(const ExternalList& list, const Scalar& subscript);
  // One for each element.
  std::vector<std::string> names_of(const ExternalList& list);
  List fields_of(const ExternalList& list);
  // Its class, if that is not a usual data frame's, and placeholders for what else it has.
  List attributes_of(const ExternalList& list);
  // If this is a string that is passed as data, starts again with that string compiled in.
  void want_constant(ir::Value string);
  // Likewise if this is an input of a few plain numbers, such as a flag.
  void want_fixed(const Value& value);

  // Of a passed string.
  const AccessPath& source_of(const Text& text) const { return passed_strings_.at(text.passed()); }
  // Whether the two are equal. A passed string stays data if it differs from a written one.
  bool are_equal(const Text& first, const Text& second);
  // Whether this argument has, and from now on must have, one element.
  bool has_one_element(const Array& array);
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

 private:
  Value literal(SEXP object, const r::Data& data);
  Value import_numbers(const AccessPath& source, SEXP object, bool is_array);
  Value import_attribute(const AccessPath& source, const AccessPath::Step& step,
                         const std::string& spelling);
  Value import_with_attributes(const AccessPath& source, SEXP object);
  std::optional<Value> import_string(const AccessPath& source, SEXP object);
  void leave_unread_strings();
  void move_strings_to_table();
  List carried_attributes(const AccessPath& source, const std::set<std::string>& understood);
  void take_dots(int position);
  Value take_argument(int position, SEXP symbol);
  Value add_input(Input input);
  void note_concrete_values(const Input& input);
  void declare_parameters();

  SEXP definition_;
  const std::optional<std::vector<SEXP>>& arguments_;
  ir::Region prologue_;  // What the inputs need, which must come before every use.
  std::map<std::tuple<SEXP, std::string, std::size_t>, Value> imports_;
  std::map<ir::Value, AccessPath> passed_strings_;  // By parameter.
  std::map<int, SourceLocation> snapshots_;         // By input.
};

}  // namespace gk::front
