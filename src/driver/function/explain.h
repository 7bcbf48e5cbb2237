// What a whole function has been compiled to, for `explain()` and `showCode()`.
#pragma once

#include "driver/function/attempts.h"

namespace gk {

struct Explanation {
  // A place that is not known is left out, so a list of places may be empty.
  using Places = std::vector<front::SourceLocation>;

  struct Choice {
    const runtime::Device* device;
    Verdict verdict;
  };
  struct FusedKernel {
    std::string name;
    std::set<std::string> operations;  // Such as "map" and "segmented reduce".
    int passes;
    Places fused;
    bool is_nested;
    bool is_alternative;
    Choice choice;
  };
  struct LibraryCall {
    std::string name;
    Places place;
    Choice choice;
  };
  struct SequentialLoop {
    int reason;  // The number of an array_passes::SerialLoop's reason.
    Places place;
  };

  std::vector<FusedKernel> kernels;
  std::vector<LibraryCall> library_calls;
  std::vector<SequentialLoop> serial_loops;
  const runtime::Device* device = nullptr;
};

// Of a call that was compiled.
Explanation explain(const CallOutcome& outcome);

// The code of the function's latest plan, at a stage that `showCode()` names.
std::string function_code(SEXP compiled, const std::string& stage);

}  // namespace gk
