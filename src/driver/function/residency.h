// The arrays of one run of a whole function, and their coherence between host and GPU. The code
// knows each array by a host address. Its contents are copied to whichever side is about to use
// them.
#pragma once

#include <map>

#include "driver/device_memory.h"
#include "driver/r_bridge.h"

namespace gk {

class RunArrays {
 public:
  // `gpu` may be null. With a `home`, the results are to be gpuArrays there.
  RunArrays(bool may_use_gpu, runtime::Device* gpu, runtime::Device* home)
      : may_use_gpu_(may_use_gpu), gpu_(gpu), home_(home) {}

  // A run that may use a GPU need have none until some work is worth starting it.
  bool may_use_gpu() const { return may_use_gpu_; }
  runtime::Device* gpu() const { return gpu_; }
  void use_gpu(runtime::Device& gpu) { gpu_ = &gpu; }

  // These two are for inputs, which are never changed or freed.
  void* borrow(const void* data, std::size_t bytes, std::size_t length, const std::string& name);
  void* borrow_from_gpu(runtime::Buffer& buffer, std::size_t bytes, std::size_t length);

  // `destination` is as for ir::Node.
  void* allocate(std::int64_t length, ir::Type type, int destination);
  void* copy(void* array, std::int64_t length, ir::Type type, int destination);
  void* grow(void* array, std::int64_t length, std::int64_t new_length, ir::Type type);
  void release(void* array) noexcept;

  // Each makes the contents current on its side, and gives the address there.
  void* on_host(void* address, bool changes);
  runtime::Slot on_gpu(void* address, bool changes);
  // Makes just the element at this byte current on the host.
  void peek(void* address, std::int64_t byte);

  // What `on_host()` or `on_gpu()` would copy.
  std::size_t bytes_to_move(void* address, bool to_gpu) const;
  std::size_t length(void* address) const;
  // Whether it was made as an R vector, to be returned.
  bool is_result(void* address) const;

  // An R vector as allocate_storage() makes them, not protected.
  SEXP take_storage(void* array, ir::RType type, std::int64_t length);
  // The same, for an array that the code goes on using.
  SEXP copy_storage(void* array, ir::RType type, std::int64_t length);
  Lease take_buffer(void* array, std::size_t bytes);
  runtime::Device* home() const { return home_; }

 private:
  struct FreeMemory {
    void operator()(void* memory) const { std::free(memory); }
  };

  struct Allocation {
    std::size_t bytes = 0;
    std::size_t length = 0;
    // At most one of these three holds the host's memory.
    std::unique_ptr<void, FreeMemory> block;
    Lease lease;
    std::optional<Rcpp::RObject> vector;
    int destination = 0;
    bool is_input = false;
    const std::string* name = nullptr;
    Lease gpu_lease;
    runtime::Buffer* on_gpu = nullptr;
    // Both are false for an array that has yet to be written.
    bool host_is_current = false;
    bool gpu_is_current = false;
  };
  using Table = std::map<char*, Allocation>;

  // The address may point inside an array. That of a constant table has no entry.
  Table::iterator find(void* address) const;
  Table::iterator make(std::size_t bytes, int destination);

  const bool may_use_gpu_;
  runtime::Device* gpu_;
  runtime::Device* home_;
  mutable Table allocations_;
  std::vector<Table::node_type> idle_;  // Released R vectors, kept because they are slow to make.
};

}  // namespace gk
