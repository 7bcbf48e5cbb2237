// A loaded module: its variables in device memory, and its kernels decoded.
#pragma once

#include <string_view>

#include "memory.h"
#include "program.h"

namespace ptxsim {

struct Kernel {
  std::string name;
  Program program;
  int architecture;
  uint32_t max_threads;
  Dim3 required_block;  // Zeros if any shape will do.
  uint32_t max_dynamic_shared_bytes;
  uint32_t constant_bytes = 0;
  int shared_carveout = -1;
  uintptr_t handle = 0;
};

class Module {
 public:
  struct Global {
    uint64_t address;
    uint64_t size;
    Memory::Use use;
  };

  // Throws an Error whose message is the log.
  Module(std::string_view ptx, Memory& memory, int device);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() { release(); }

  std::vector<Kernel>& kernels() { return kernels_; }
  const Global* find_global(const std::string& name) const;

 private:
  void load(std::string_view ptx, int device);
  void release();

  Memory& memory_;
  std::vector<Kernel> kernels_;
  std::multimap<std::string, Global> globals_;
};

}  // namespace ptxsim
