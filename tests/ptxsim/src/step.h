// One thing that a caller has the driver do, with what it counted and what the model makes of that.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace ptxsim {

enum class Action { kLaunch, kUpload, kDownload, kCopy, kFill, kGraph, kWait, kAllocate, kFree };

struct Step {
  Action action;
  std::string name = {};  // Of a kernel.
  uint64_t bytes = 0;
  bool is_pageable = false;
  bool is_in_graph = false;
};

}  // namespace ptxsim
