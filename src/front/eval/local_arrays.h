// Arrays that a kernel makes. A local array is a value, as in R, so each variable that holds one
// has storage of its own, and assigning to the variable copies.
#pragma once

#include "front/eval/frame.h"
#include "front/eval/part.h"

namespace gk::front {

// Names storage: its variable or call, in a frame.
using StorageKey = std::tuple<const Frame*, SEXP, std::string>;

class LocalArrays : public Part {
 public:
  using Part::Part;

  Array allocate(const StorageKey& key, RType type, bool is_shared, ir::Value length,
                 ir::Values extents);
  // Where a thread fails whose array is too long, given the length and the capacity.
  int capacity_site();
  void fill_array(const Array& array, const std::function<Scalar(ir::Value)>& element);
  // The value with its local arrays in that storage. With a type, its elements can be assigned.
  Value own(Value value, StorageKey key, std::optional<RType> written_type);
  // The same, for a value that a variable is about to get.
  Value own_variable(Frame& owner, SEXP symbol, Value value, bool is_argument);
  // An element of this variable, which holds a value and not a reference, is to get this type.
  void will_change(Frame& owner, SEXP symbol, RType type);
  // Lowers the other operands of a call that has `first` in hand, and uses it only afterwards.
  Value holding(const Value& first, const Code& rest);
  // Restarts, unless arguments are copied already.
  void copy_arguments();

 private:
  void place_in(ir::Node& allocation, const Array& array, const StorageKey& key);
  Array copy(const Value& source, const StorageKey& key, RType type);
  void will_overwrite(const Frame& owner);

  std::map<std::pair<StorageKey, RType>, int> storage_;
  int lent_writes_ = 0;  // Changes to local arrays that something else may have had in hand.
};

}  // namespace gk::front
