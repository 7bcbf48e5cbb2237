// Sequentialisation of the inner `for_all` loops that no pass has shared among threads.
//
//   for_all %k < %n { ... }    =>    loop (%k = 0) { if (%k >= %n) exit; ...; next %k + 1 }
#include "passes/worklist/context.h"

namespace gk::passes::worklist {

void serialise_loops(ir::Function& function) { run_in_order(function, function.body.regions[0]); }

}  // namespace gk::passes::worklist
