// What is compiled for a kernel: a program for each kind of arguments and captured values that it
// has met, and for each program, machine code for each device and set of facts.
#pragma once

#include <memory>
#include <vector>

#include "driver/kernel/c_form.h"
#include "driver/kernel/race_screen.h"
#include "driver/r_bridge.h"
#include "runtime/facts.h"

namespace gk {

class Specialisation {
 public:
  explicit Specialisation(front::Program lowered);
  Specialisation(const Specialisation&) = delete;
  Specialisation& operator=(const Specialisation&) = delete;
  virtual ~Specialisation() = default;

  const front::Program program;
  std::unique_ptr<RaceScreen> races;  // Of a kernel that is compiled from R.

  // Whether it was compiled for these arguments and for what the code captures now. If so,
  // the list `objects` begins with the object for each input.
  virtual bool accepts(const std::vector<SEXP>& arguments, SEXP objects) const;

  // How CUDA C++ stores an input. Null for a kernel that is compiled from R.
  virtual const CForm* c_form(std::size_t /*input*/) const { return nullptr; }

  // `kernel` is the program's function, with its block size and whatever else is known.
  virtual std::shared_ptr<runtime::Executable> compile(ir::Function kernel, runtime::Device& device,
                                                       runtime::Backend backend) const;

  // The position among the function's parameters.
  int position(ir::Value parameter) const { return positions_[parameter.id]; }

  std::shared_ptr<runtime::Executable> executable(runtime::Device& device, runtime::Backend backend,
                                                  const runtime::LaunchShape& shape,
                                                  const runtime::Slot* arguments, bool has_aliases);

  // The function as the most recent launch knew it, before the passes.
  ir::Function as_launched() const;

  // The same program, with calls to the checker.
  std::shared_ptr<Specialisation> checked();

 private:
  struct Variant {
    runtime::Device* device;
    runtime::Backend backend;
    runtime::Facts facts;
    std::shared_ptr<runtime::Executable> code;
  };

  void size_scratch(const runtime::LaunchShape& shape, const runtime::Slot* arguments);

  std::vector<int> positions_;
  std::vector<bool> is_index_;
  std::vector<bool> is_size_;
  std::vector<runtime::Slot> sized_for_;  // The shape and sizes that the scratch arrays last had.
  std::optional<runtime::Facts> facts_;
  std::vector<Variant> variants_;
  std::shared_ptr<Specialisation> checked_;
};

// A program, and the cell that keeps alive the R objects that it refers to.
struct Kept {
  std::shared_ptr<Specialisation> specialisation;
  Rcpp::RObject keeper;
};

SEXP definition_of(SEXP function);

// A program for a launch, and a list of all the R objects that the launch needs: the object for
// each input, room for a copy of each, and the program's keeper. The list is not protected.
struct Matched {
  std::shared_ptr<Specialisation> specialisation;
  SEXP objects;

  Kept kept() const { return {specialisation, VECTOR_ELT(objects, Rf_xlength(objects) - 1)}; }
};

// A set is never changed, so its address can stand for it.
using Assumptions = std::shared_ptr<const std::set<front::Assumption>>;

// Finds or makes the program for these arguments that does without just these guesses.
Matched specialise(SEXP kernel, const std::vector<SEXP>& arguments,
                   const Assumptions& abandoned = {});

// Those that a whole function's next call does without.
Assumptions& abandoned_guesses(SEXP function);

// Makes this the first of the function's programs to be forgotten.
void evict_first(SEXP function, const Specialisation& code);

// The program for a function's declared types, or else that of its last launch, if it has had one.
std::optional<Kept> general_program(SEXP function);

// The program of the last launch, if there has been one.
std::shared_ptr<Specialisation> last_launched(SEXP function);

void register_cache_class(DllInfo* library);

}  // namespace gk
