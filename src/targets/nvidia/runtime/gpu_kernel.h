// Modules on a GPU, and the launching of their kernels.
#pragma once

#include "runtime/image.h"
#include "targets/nvidia/runtime/gpu.h"

namespace gk::nvidia {

class LoadedModule final : public runtime::Image,
                           public std::enable_shared_from_this<LoadedModule> {
 public:
  LoadedModule(Gpu& gpu, const std::string& code);
  LoadedModule(const LoadedModule&) = delete;
  LoadedModule& operator=(const LoadedModule&) = delete;
  ~LoadedModule() override;

  std::unique_ptr<runtime::Executable> kernel(const runtime::EntryPoint& entry,
                                              const runtime::Dim3& block) override;
  runtime::GlobalVariable variable(const std::string& symbol) override;

  Gpu& gpu() const { return gpu_; }
  cuda::Module handle() const { return handle_; }

 private:
  Gpu& gpu_;
  cuda::Module handle_ = nullptr;
};

class GpuKernel final : public runtime::Executable {
 public:
  GpuKernel(std::shared_ptr<LoadedModule> module, const runtime::EntryPoint& entry,
            const runtime::Dim3& block);

  runtime::Report launch(const runtime::Dim3& grid, const runtime::Slot* arguments,
                         runtime::Interrupter& interrupter) override;
  runtime::Report launch_resident(std::int64_t blocks, const runtime::Slot* arguments,
                                  runtime::Interrupter& interrupter) override;
  std::optional<runtime::Dim3> better_block(const runtime::Dim3& threads) override;
  std::optional<runtime::Resources> resources() const override;

  // The context is current in these four.

  // A launch outside the GPU's queue.
  void enqueue(const runtime::Dim3& grid, const runtime::Slot* arguments, runtime::Slot mailbox,
               cuda::Stream stream, bool is_resident = false);
  // Only makes the driver's call. A resident launch gets no more blocks than can run at once.
  void start(const runtime::Dim3& grid, const runtime::Slot* arguments, runtime::Slot mailbox,
             cuda::Stream stream, bool is_resident);
  // For a kernel whose parameters are a slot each.
  KernelCall call(const runtime::Dim3& grid, const runtime::Slot* arguments) const;
  // Runs `launch`, for which the driver may have to find memory.
  template <class Launch>
  void with_local_memory(const Launch& launch) {
    try {
      gpu_.retry_when_out_of_memory([&] {
        if (local_bytes_ > 0) gpu_.note_local_memory(local_bytes_);
        launch();
      });
    } catch (const OutOfMemory&) {
      blame_local_memory();
      throw;
    }
  }

  // Throws ArgumentError unless the code has these parameters, if the driver can tell.
  void check_parameters(const runtime::EntryPoint& entry) const;

 private:
  int attribute(cuda::FunctionAttribute which) const;
  void allow_shared_memory() const;
  void check_block() const;
  // Throws if the kernel's local arrays are the likely reason why memory has run out.
  void blame_local_memory() const;
  std::int64_t resident_blocks();
  runtime::Report launch_and_wait(const runtime::Dim3& grid, const runtime::Slot* arguments,
                                  bool is_resident);
  void** point_to(const runtime::Slot* arguments, runtime::Slot& mailbox);

  std::shared_ptr<LoadedModule> module_;
  Gpu& gpu_;
  cuda::Function function_ = nullptr;
  runtime::Dim3 block_;
  int shared_bytes_;
  int max_threads_ = 0;
  int local_bytes_ = 0;
  // These two are 0 until they are asked for.
  int best_threads_ = 0;
  std::int64_t resident_blocks_ = 0;
  std::vector<std::size_t> first_slots_;
  std::vector<void*> pointers_;
};

}  // namespace gk::nvidia
