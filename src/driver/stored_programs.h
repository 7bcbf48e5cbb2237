// The front end's programs in the disk cache, so that a new process need not lower them again.
//
// The key is the definition and the types of the arguments. Under it are the last few programs,
// each with digests of all that its lowering read: helpers, constants and the like. A program
// serves if those reads come out the same now, and if it accepts the call as one in memory would.
// Of the user's data, only what is compiled in is written.
#pragma once

#include "driver/specialise.h"
#include "runtime/digest.h"

namespace gk {

// As front::lower(), for the request's definition.
front::Program find_or_lower(const LoweringRequest& request, SEXP keeper);

// Of all that speculation sees of a call before it runs: the inputs' sizes and single numbers.
runtime::Digest digest_sizes(const front::Program& program, const std::vector<SEXP>& arguments);

}  // namespace gk
