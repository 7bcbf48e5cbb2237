// What is compiled for a kernel: a program for each kind of arguments and captured values that it
// has met, and for each program, machine code for each device and set of facts.
#pragma once

#include <memory>
#include <vector>

#include "glue.h"
#include "runtime/facts.h"

namespace gk {

class Specialisation {
 public:
  explicit Specialisation(front::Program lowered);

  const front::Program program;

  // Whether it was compiled for these arguments and for what the code captures now. If so,
  // `objects` has the object for each input.
  bool accepts(const std::vector<SEXP>& arguments, Rcpp::List& objects) const;

  // The position among the function's parameters.
  int position(ir::Value parameter) const { return positions_.at(parameter); }

  std::shared_ptr<runtime::Executable> executable(runtime::Device& device, runtime::Backend backend,
                                                  const runtime::LaunchShape& shape,
                                                  const runtime::Slot* arguments, bool has_aliases);

  // The function as the most recent launch knew it, before the passes.
  ir::Function as_launched() const;

  // The same program, with calls to the checker.
  Specialisation& checked();

 private:
  struct Variant {
    runtime::Device* device;
    runtime::Backend backend;
    runtime::Facts facts;
    std::shared_ptr<runtime::Executable> code;
  };

  void size_scratch(const runtime::LaunchShape& shape, const runtime::Slot* arguments);

  std::map<ir::Value, int> positions_;
  std::vector<bool> is_index_;
  std::vector<bool> is_size_;
  std::vector<runtime::Slot> sized_for_;  // The shape and sizes that the scratch arrays last had.
  std::optional<runtime::Facts> facts_;
  std::vector<Variant> variants_;
  std::unique_ptr<Specialisation> checked_;
};

// A program, and the cell that keeps alive the R objects that it refers to.
struct Kept {
  std::shared_ptr<Specialisation> specialisation;
  Rcpp::RObject keeper;
};

SEXP definition_of(SEXP function);

// Finds or makes the program for these arguments, and gives the object for each of its inputs.
Kept specialise(SEXP kernel, const std::vector<SEXP>& arguments, Rcpp::List& objects);

// The program for a function's declared types, or else that of its last launch, if it has had one.
std::optional<Kept> general_program(SEXP function);

// The program of the last launch, if there has been one.
std::shared_ptr<Specialisation> last_launched(SEXP function);

}  // namespace gk
