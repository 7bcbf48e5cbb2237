// Lets registers that are never live together share a row. PTX names a new register for nearly
// every value, so without this a warp would not fit in the host's cache, nor a full card in memory.
#pragma once

#include "control_flow.h"

namespace ptxsim {

struct Definition {
  Routine* routine;
  Code code;
};

// Renumbers every row of `program` and of its functions' code, by linear scan.
void allocate_rows(Program& program, std::vector<Definition>& definitions);

}  // namespace ptxsim
