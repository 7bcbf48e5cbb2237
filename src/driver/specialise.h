// The specialisation cache, which kernels, whole functions and worklist programs share.
//
// An R object is lowered once for each combination of argument types and captured values that it
// meets. Each result is a Specialisation, with guards that say which later calls it serves. A call
// of any of the three kinds takes the same steps:
//
//   match_arguments()     inputs.h          R's arguments, in the order of the formals
//   specialise()          here              the program, and the R object for each of its inputs
//   choose_device()       choose_device.h
//   bind_inputs()         inputs.h          a slot for each parameter
//   runtime::find_code()  code_cache.h      machine code, with the back end from backend_for()
#pragma once

#include <memory>
#include <vector>

#include "driver/r_bridge.h"
#include "runtime/facts.h"

namespace gk {

using InputForms = std::vector<front::r::Data>;

// Each kind of code derives from this, and adds what it compiles from the program.
class Specialisation {
 public:
  explicit Specialisation(front::Program lowered);
  Specialisation(const Specialisation&) = delete;
  Specialisation& operator=(const Specialisation&) = delete;
  virtual ~Specialisation() = default;

  const front::Program program;

  // Whether it serves these arguments and the values that the code captures now. If so, the list
  // `objects` begins with the object for each input, and its type and shape are appended to
  // `forms`.
  virtual bool accepts(const std::vector<SEXP>& arguments, SEXP objects, InputForms& forms) const;

  // The position of a parameter among those of the program's function.
  int position(ir::Value parameter) const { return positions_[parameter.id]; }

 private:
  std::vector<int> positions_;
};

// Whether the program's guards hold now, and its inputs have their types.
bool accepts(const front::Program& program, const std::vector<SEXP>& arguments);

// Whether it avoids just these speculations, of those that it could make.
bool suits(const front::Program& program, const std::set<front::Assumption>& abandoned);

// A specialisation, and the cell that keeps alive the R objects that its program refers to.
struct Kept {
  std::shared_ptr<Specialisation> specialisation;
  Rcpp::RObject keeper;
};

// A specialisation for one call, and a list of all the R objects that the call needs: the object
// for each input, a place for a copy of each, and the keeper. The list is not protected.
struct Matched {
  std::shared_ptr<Specialisation> specialisation;
  SEXP objects;
  InputForms
      forms;  // Kept because reading them again would be a tenth of the cost of a small launch.

  // `Kind` is the class that the Specialiser makes.
  template <class Kind>
  Kind& as() const {
    return static_cast<Kind&>(*specialisation);
  }
  const std::vector<front::Input>& inputs() const { return specialisation->program.inputs; }
  SEXP object(std::size_t input) const { return VECTOR_ELT(objects, static_cast<R_xlen_t>(input)); }
  Kept kept() const { return {specialisation, VECTOR_ELT(objects, Rf_xlength(objects) - 1)}; }
};

// Empties a list that is no longer needed. R copies a vector before changing it for as long as a
// list has referred to it, even one that is garbage.
void release_objects(SEXP objects);

// A set is never changed once made, so equal addresses mean equal sets.
using Assumptions = std::shared_ptr<const std::set<front::Assumption>>;

struct LoweringRequest {
  SEXP object;
  std::optional<std::vector<SEXP>> arguments;  // Without them, it is for the declared types.
  Assumptions abandoned;                       // Speculations not to make. May be null.
};

struct LoweredProgram {
  front::Program program;
  Rcpp::RObject keeper;
};

// Runs the front end on the object's definition, unless the disk cache has the program.
LoweredProgram lower_definition(const LoweringRequest& request);

// Makes a specialisation of one kind, when the cache has none.
using Specialiser = Kept (*)(const LoweringRequest& request);

// Finds or makes the specialisation for these arguments that avoids just these speculations.
Matched specialise(SEXP object, const std::vector<SEXP>& arguments, Specialiser make,
                   const Assumptions& abandoned = {});

// The one that the object's latest call used, if `make` made it; otherwise null.
std::shared_ptr<Specialisation> last_used(SEXP object, Specialiser make);

// The speculations that a whole function's next call avoids.
Assumptions& abandoned_assumptions(SEXP function);

// The names that a whole function or its helpers assign by `<<-`, once they have been found.
std::optional<std::set<SEXP>>& assigned_outside(SEXP function);

// Makes this the next of the function's specialisations to be evicted.
void evict_first(SEXP function, const Specialisation& code);

// The list that R/kernel-compile.R makes of a function and its options.
SEXP definition_of(SEXP object);

// The R function in the definition. Throws ArgumentError if there is none.
SEXP function_of(SEXP object);
const std::vector<SEXP>& formal_symbols(SEXP object);

void register_cache_class(DllInfo* library);

}  // namespace gk
