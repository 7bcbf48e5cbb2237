// Reading and setting variables, by R's rules of scope.
#pragma once

#include "front/eval/frame.h"
#include "front/eval/part.h"

namespace gk::front {

struct Variable {
  Frame* owner;
  SEXP symbol;

  Slot slot() const { return owner->slots.at(symbol); }
};

class Scopes : public Part {
 public:
  using Part::Part;

  // A moment to which the variables can be taken back.
  struct Mark {
    State state;
    std::size_t assignments;
    std::size_t forcings;
  };

  Value read(SEXP symbol);
  Value read_in(Frame& owner, SEXP symbol);
  void assign(Frame& owner, SEXP symbol, Value value);
  // With none of an assignment's conversions and copies.
  void set(Frame& owner, SEXP symbol, Value value);
  void bind(Frame& owner, SEXP symbol, const Promise& promise);
  void forget(Frame& owner, SEXP symbol) { state_.set(slot(owner, symbol), nullptr); }
  void forget_all(const Frame& owner);
  // A call in a loop has one frame for all iterations, so an earlier one's closures lose theirs.
  void retire_closures(const Frame& reused);

  // The nearest frame from `start` outward that has the variable; null if none has.
  Frame* owner(Frame* start, SEXP symbol) const;
  // Null if the frame has no such variable.
  BindingPtr binding(Frame& owner, SEXP symbol) { return state_[slot(owner, symbol)]; }
  // Where a name is sought that no frame has, and how to find it there.
  SEXP outer_environment() const;
  AccessPath outer_source(SEXP symbol, bool is_called) const;
  // Whether a function may have been stored where it outlives its frame.
  bool closure_escaped() const { return closure_escaped_; }

  // For control flow, which splits and joins the states.
  Slot slot(Frame& owner, SEXP symbol);
  const Frame& owner_of(Slot slot) const { return *slot_owners_[slot]; }
  const State& state() const { return state_; }
  void set_state(State state) { state_ = std::move(state); }
  void set_binding(Slot slot, BindingPtr binding) { state_.set(slot, std::move(binding)); }
  Mark mark() const { return {state_, assignments_.size(), forcings_.size()}; }
  void go_back(const Mark& mark);
  std::vector<Variable> assigned_since(const Mark& mark) const;
  // The arguments whose promises have been evaluated.
  std::vector<Variable> forced_since(const Mark& mark) const;

 private:
  void name_reference(Frame& owner, SEXP symbol, Array& array);
  Value read_from(Frame* start, SEXP symbol);
  Value read_outside(SEXP symbol);
  Value force(Frame& owner, SEXP symbol, const Promise& promise);

  State state_;
  std::vector<const Frame*> slot_owners_;
  std::vector<Variable> assignments_;  // All so far, in order.
  std::vector<Variable> forcings_;
  std::set<Slot> being_forced_;
  bool closure_escaped_ = false;
};

}  // namespace gk::front
