// From the arguments of a call to the slots that compiled code reads.
#pragma once

#include "driver/device_array.h"
#include "driver/specialise.h"

namespace gk {

// One value for each formal of the object's function, and R_MissingArg where none is given. The
// list `given` is matched by full name and then by position; there is no partial matching.
std::vector<SEXP> match_arguments(SEXP object, SEXP given);

// For a call that has failed with an ArgumentError. If an argument is a damaged object of the
// package, throws an error that names it, which the code that met the damage could not do.
void blame_damaged_argument(SEXP object, const std::vector<SEXP>& arguments);

// An input that has been matched is an R vector or a gpuArray, and only a gpuArray is an
// environment.
inline bool is_gpu_array(SEXP matched_input) { return TYPEOF(matched_input) == ENVSXP; }

// The first input that is written and is not a gpuArray, or null.
const front::Input* find_written_vector(const Matched& matched);

// Throws ArgumentError unless a gpuArray was found on the device where the code runs.
void check_input_device(const front::Input& input, const runtime::Device& found,
                        const runtime::Device& wanted);

// Fills the slots of the program's inputs. Where the data goes is up to the caller:
// `bind_scalar(k, form, slot)` writes input k from that slot on, and `bind_array(k, form)` returns
// the address at which the code will find it.
template <class BindScalar, class BindArray>
void bind_inputs(const Matched& matched, runtime::Slot* slots, const BindScalar& bind_scalar,
                 const BindArray& bind_array) {
  const Specialisation& code = *matched.specialisation;
  std::size_t k = 0;
  for (const front::Input& input : matched.inputs()) {
    const front::r::Data& form = matched.forms[k];
    runtime::Slot& first = slots[code.position(input.values[0])];
    if (input.is_array) {
      first = bind_array(k, form);
      // The address is followed by the length, and then by each extent.
      for (std::size_t n = 1; n < input.values.size(); ++n)
        slots[code.position(input.values[n])] = n == 1 ? form.length : INTEGER(form.dim)[n - 2];
    } else {
      bind_scalar(k, form, &first);
    }
    ++k;
  }
}

// The key of the code's random numbers, from R's generator.
runtime::Slot draw_seed();

}  // namespace gk
