// Numbers for R objects that mean the same in two processes.
//
// Each process adds the objects that it has, such as a function and its helpers. If their digests
// agree, so do the numbers of all their parts. A program on disk refers to a call, a srcref or an
// environment by its number, and so comes to refer to those of the process that reads it.
#pragma once

#include <unordered_map>

#include "driver/r_bridge.h"
#include "ir/archive.h"
#include "runtime/digest.h"

namespace gk {

class ObjectTable {
 public:
  // It hangs what it is given from `keeper`, a cons cell.
  explicit ObjectTable(SEXP keeper);

  // Numbers an object, which may be null, and its parts. The digest covers all that the front end
  // can read of them without a path, and which calls and environments were in the table already. It
  // does not cover the variables of an environment.
  runtime::Digest add(SEXP object);

  std::optional<int> number_of(SEXP object) const;
  SEXP at(int number) const { return objects_.at(number); }
  SEXP keep(SEXP object) const { return front::r::hang(object, keeper_); }

 private:
  using Pending = std::vector<SEXP>;

  void describe(SEXP object, ir::Writer& out, Pending& parts) const;
  void number(SEXP object);

  SEXP keeper_;
  std::vector<SEXP> objects_;
  std::unordered_map<SEXP, int> numbers_;  // The first of each.
  int fixed_count_;                        // Of R's own objects, which come first.
};

// As `serialize()` gives it. The object must evaluate to itself.
SEXP serialised(SEXP object);

}  // namespace gk
