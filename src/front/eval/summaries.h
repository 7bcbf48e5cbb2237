// Closure summaries. `sapply()` and its kin must know what their function gives before they can
// choose a loop for it, and some loops need its code more than once. Lowering it each time would
// multiply the work at each level of nesting, so it is lowered once, and its IR is then cloned.
#pragma once

#include <map>

#include "front/eval/scopes.h"

namespace gk::front {

// What one iteration of a function of an offset gives and does.
struct Summary {
  enum class Form : std::uint8_t {
    Short,     // A scalar or a short vector.
    Long,      // A plain vector.
    Labelled,  // A vector with names.
    Matrix,    // A plain matrix.
    Optional,  // A scalar or NULL.
    List,
    Other
  };

  Form form = Form::Long;
  bool is_independent = false;  // It ends, and changes nothing outside itself.
  bool prints = false;

  // The code, if it can be cloned. It uses these three values, and others from where it was made.
  struct Template {
    ir::Value offset;
    ir::Value stream_key;
    ir::Value stream_position;
    ir::Region code;
    Value result;
    bool avoids_libraries =
        false;  // It suits a parallel loop, where no library routine can be called.
    bool draws = false;
    ir::Value draw_count;  // At its end.
    ir::Value spare_draw;
  };
  std::optional<Template> body;
};

class Summaries : public Part {
 public:
  using Part::Part;

  // The same function with its summary, which serves only within the current region.
  // With `is_serial`, its code is for a serial loop.
  Callable summarise(Callable rule, SEXP call, bool is_serial);
  // Whether a clone of its code would be what inlining it here would give.
  bool can_clone(const Summary& summary) const;
  Value clone(const Summary& summary, ir::Value offset);

 private:
  Summary lower_once(const Callable& rule, SEXP call, bool is_serial);
  // Leaves the variables as the iteration left them. Gives no template if it never ends.
  Summary lower_iteration(const Callable& rule, SEXP call, bool is_serial);

  // By frame and call, the lazy arguments that the rule forced the last time. An outer loop may be
  // lowered again, and finding these anew would double the work at each level.
  std::map<std::pair<const Frame*, SEXP>, std::vector<Variable>> forced_early_;

  // Those that have no template, by the signature of the closure.
  std::map<std::string, std::shared_ptr<const Summary>> by_signature_;
};

}  // namespace gk::front
