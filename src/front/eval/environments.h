// R's environments around a whole function: those that differ from call to call, and the variables
// in them that the code assigns.
//
// A region is lowered as a function whose arguments are the variables of a frame that R has made.
// Other names are found from that frame at each call, and those in a closure from the closure's
// environment, so the code serves every frame and every closure with the same source. Compiled code
// changes none of R's variables: it returns their new values, and the driver assigns them.
#pragma once

#include <map>

#include "front/eval/frame.h"
#include "front/eval/part.h"

namespace gk::front {

class Environments : public Part {
 public:
  using Part::Part;

  // If the function's environment is given at each call, replaces it by a placeholder.
  void begin(Callable& outermost);
  // Reads the variables that the code is known to assign by `<<-`.
  void bind_outputs();

  // Whether the code is some statements of a function whose frame is R's.
  bool is_in_frame() const { return is_in_frame_; }
  bool needs_value() const;
  bool stops_at_warnings() const;
  bool stops_at_messages() const;
  bool outputs_outlast_errors() const;

  // How a call finds the name from this environment, which may be a placeholder.
  AccessPath source_in(SEXP environment, SEXP symbol, bool is_called) const;
  // Nothing unless the closure's environment may be another one at the next call.
  std::optional<Callable> import_closure(const AccessPath& source, SEXP function);

  // The frame that stands for the owner of a variable which the code assigns by `<<-`; else null.
  Frame* holder_of(const AccessPath& source);
  // The same, for a variable that the current code assigns in that way.
  Frame& will_assign(SEXP symbol);
  // Refuses to assign part of such a variable, unless the driver has weighed the cost of a copy.
  void will_update(const Frame& owner, SEXP symbol) const;
  // The values that R's variables are to have, each with its position among the program's outputs.
  std::vector<std::pair<int, Value>> assigned_values(bool is_return);
  // Only those that `<<-` assigns.
  std::vector<std::pair<int, Value>> values_outside();

 private:
  SEXP add_scope(const AccessPath& holder, SEXP parent);
  bool is_lasting(SEXP environment) const;
  SEXP owner_of(const AccessPath& source) const;
  std::optional<Value> value_if_set(SEXP symbol);
  int output_for(const AccessPath& target);

  SEXP own_ = nullptr;  // The outermost function's environment, or its placeholder.
  bool is_in_frame_ = false;
  std::map<SEXP, std::shared_ptr<const AccessPath>> scopes_;             // By placeholder.
  std::map<std::tuple<SEXP, std::string, std::size_t>, SEXP> closures_;  // Their placeholders.
  std::set<SEXP> nested_;  // The placeholders of environments that are inside the region's frame.
  Frame outside_;
};

}  // namespace gk::front
