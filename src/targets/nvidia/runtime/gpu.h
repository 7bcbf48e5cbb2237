// A GPU as a runtime::Device.
#pragma once

#include <map>
#include <optional>

#include "targets/nvidia/codegen/arch.h"
#include "targets/nvidia/runtime/driver.h"
#include "targets/nvidia/runtime/gpu_queue.h"
#include "targets/nvidia/runtime/staging.h"

namespace gk::nvidia {

class LoadedModule;

class Gpu final : public runtime::Device {
 public:
  // The block that is tried first: large enough to fill any multiprocessor, and small enough to
  // spread a modest launch over many.
  static constexpr int kUsualBlockThreads = 256;
  // A kernel may have more parameters from PTX 8.1 on, which takes the driver of CUDA 12.1.
  static constexpr int kUsualParameterBytes = 4096;
  static constexpr int kLongParameterBytes = 32764;
  static constexpr int kPtxOfLongParameters = 81;
  static constexpr int kDriverOfLongParameters = 12010;

  Gpu(cuda::Device handle, runtime::DeviceInfo info, const Arch& arch)
      : handle_(handle), info_(std::move(info)), arch_(arch) {}

  const runtime::DeviceInfo& info() const override { return info_; }
  std::unique_ptr<runtime::Buffer> allocate(std::size_t bytes) override;
  void copy(runtime::Buffer& to, Device& source, const runtime::Buffer& from,
            std::size_t bytes) override;
  runtime::Dim3 choose_block(const runtime::Dim3& threads) const override {
    return shape_block(threads, kUsualBlockThreads);
  }
  std::string code_target(runtime::Backend backend) const override;
  // It gives PTX. The driver keeps what it makes of that in a disk cache of its own.
  runtime::MachineCode compile(const ir::Function& kernel, runtime::Backend backend) override;
  std::unique_ptr<runtime::Executable> load(const ir::Function& kernel,
                                            const runtime::MachineCode& code) override;
  std::unique_ptr<runtime::Stream> new_stream() override;
  runtime::WorkQueue* work_queue() const override { return &queue_; }
  std::shared_ptr<runtime::Image> load_image(const std::string& code) override;
  bool multiply(const runtime::Product& product) override;

  // A block of `size` threads that leaves few of them idle.
  runtime::Dim3 shape_block(const runtime::Dim3& threads, int size) const;
  int attribute(cuda::Attribute which) const;
  cuda::Context context();
  // For the launches that are waited for.
  ReportChannel& reports();
  GpuQueue& queue() { return queue_; }
  Staging& staging();

  // The driver and cuBLAS cannot use the memory that the pool keeps idle. So if `work` throws
  // OutOfMemory, that is given back, and it is called once more.
  template <class Work>
  void retry_when_out_of_memory(const Work& work) {
    try {
      return work();
    } catch (const OutOfMemory&) {
      release_idle_memory();
    }
    work();
  }

  // The driver reserves the largest frame that it has met for every thread that the GPU can hold,
  // and never shrinks that by itself. The context is current in these two.
  void note_local_memory(std::size_t frame_bytes);
  // Gives that reserve back, if our kernels have made it grow.
  bool release_local_memory();

 private:
  void release_idle_memory();
  void check_parameter_bytes(const ir::Function& kernel) const;

  cuda::Device handle_;
  runtime::DeviceInfo info_;
  const Arch& arch_;
  cuda::Context context_ = nullptr;
  std::optional<ReportChannel> reports_;
  mutable GpuQueue queue_{*this};
  std::optional<Staging> staging_;
  std::optional<std::size_t> usual_stack_bytes_;  // From before a kernel of ours needed more.
  // By their PTX. The driver takes longer to load it than we take to make it.
  std::map<std::string, std::weak_ptr<LoadedModule>> modules_;
};

struct DeviceList {
  std::vector<runtime::Device*> devices;
  std::string why_none;
};

// Starts the driver on first use. Where there is no driver or no GPU, the list is empty.
const DeviceList& enumerate_devices();

}  // namespace gk::nvidia
