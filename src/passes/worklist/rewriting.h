// The code transformations that the worklist passes share.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "ir/rewrite.h"

namespace gk::passes::worklist {

// The lists, one after another.
ir::Values joined(const std::vector<ir::Values>& lists);

ir::Values undefined_like(ir::Function& function, const ir::Values& models);

// Where a node is, at any depth within `region`. The region is null if it is not there.
std::pair<ir::Region*, ir::Region::iterator> locate(ir::Region& region, const ir::Node* target);

// The free values of these nodes, as a set.
std::set<ir::Value> used_by(const ir::Function& function, ir::Region::const_iterator first,
                            ir::Region::const_iterator last);

// What the regions of a construct take from the code around it within `region`.
ir::Values borrowed_from(const ir::Function& function, const ir::Region& region,
                         const ir::Node& construct);

// Another thread cannot follow a pointer to a local array.
bool has_pointer(const ir::Function& function, const ir::Values& values);

// The front end begins a `for` loop with `if (%k < %n) {} else exit`, where %k is the first
// parameter. These give that `if` and %n, or else null.
const ir::Node* find_guard(const ir::Node& loop);
ir::Value find_bound(const ir::Node& loop);

// Replaces each outermost node that passes the test by what `rewrite` builds in its place.
void replace_nodes(ir::Function& function, ir::Region& region,
                   const std::function<bool(const ir::Node&)>& test,
                   const std::function<void(ir::Builder&, ir::Node&)>& rewrite);

// One iteration of a `for_all`, if the condition holds.
void place_iteration(ir::Builder& b, ir::Node loop, ir::Value position, ir::Value condition);

// Turns each `for_all` into a plain loop.
void run_in_order(ir::Function& function, ir::Region& region);

// Brings a barrier or a `for_all` out of the branches and blocks around it, so that everything
// which enters `region` comes to it. What would not have come gives a `for_all` a count of 0.
ir::Region::iterator lift(ir::Function& function, ir::Region& region, const ir::Node* target);

// Of its block.
ir::Value is_first_thread(ir::Builder& b);

// A thread's own array, or a block's.
ir::Value allocate(ir::Builder& b, ir::Type type, std::int64_t length, bool is_shared = false);

// Any value, in a word of eight bytes.
void store_word(ir::Builder& b, ir::Value pointer, ir::Value word, ir::Value value);
ir::Value load_word(ir::Builder& b, ir::Type type, ir::Value pointer, ir::Value word);

// A local array of one element, which LLVM keeps in a register.
class Variable {
 public:
  Variable(ir::Builder& b, ir::Value initial);

  ir::Value get(ir::Builder& b) const;
  void set(ir::Builder& b, ir::Value value) const;

 private:
  ir::Type type_;
  ir::Value pointer_;
};

}  // namespace gk::passes::worklist
