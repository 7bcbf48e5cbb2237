// The arrays of one run of a whole function, and their coherence between host and GPU. The code
// knows each array by a host address. Its contents are copied to whichever side is about to use
// them. The host may instead read and write a few elements of an array that stays on the GPU.
#pragma once

#include <map>

#include "driver/device_memory.h"
#include "driver/function/reserved_memory.h"
#include "driver/r_bridge.h"

namespace gk {

class RunArrays {
 public:
  // `gpu` may be null. With a `home`, the results are to be gpuArrays there.
  RunArrays(runtime::Device* gpu, runtime::Device* home) : gpu_(gpu), home_(home) {}

  runtime::Device* gpu() const { return gpu_; }

  // These two are for inputs, which are never changed or freed.
  void* borrow(const void* data, std::size_t bytes, std::size_t length, const std::string& name);
  void* borrow_from_gpu(runtime::Buffer& buffer, std::size_t bytes, std::size_t length);

  // `destination` is as for ir::Node.
  void* allocate(std::int64_t length, ir::Type type, int destination);
  // Beside a GPU, an input is copied only once the copy is changed or moved.
  void* copy(void* array, std::int64_t length, ir::Type type, int destination);
  void* grow(void* array, std::int64_t length, std::int64_t new_length, ir::Type type);
  void release(void* array) noexcept;

  // Each makes the contents current on its side, and gives the address there.
  void* on_host(void* address, bool changes);
  runtime::Slot on_gpu(void* address, bool changes);

  // `byte` counts from `array`, which may point inside an allocation.
  struct Element {
    void* array;
    std::int64_t byte;
  };
  // The elements have `size` bytes, which are the low ones of a slot.
  runtime::Slot read(Element from, std::size_t size);
  void write(Element to, std::size_t size, runtime::Slot bits);
  void copy_element(Element to, Element from, std::size_t size);
  // Whether so many more of those accesses would cost less than `on_host()` and its consequences.
  bool prefers_elements(void* address, bool changes, std::int64_t accesses) const;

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

  struct Store {
    std::size_t offset;
    std::size_t size;
    runtime::Slot bits;
  };

  struct Allocation {
    std::size_t bytes = 0;
    std::size_t length = 0;
    // At most one of these four holds the host's memory.
    std::unique_ptr<void, FreeMemory> block;
    std::unique_ptr<ReservedMemory> reserved;
    Lease lease;
    std::optional<Rcpp::RObject> vector;
    int destination = 0;
    bool is_input = false;
    const std::string* name = nullptr;
    Lease gpu_lease;
    runtime::Buffer* on_gpu = nullptr;
    char* original = nullptr;  // The input that it is a copy of, until that copy is made.
    // Both are false for an array that has yet to be written.
    bool host_is_current = false;
    bool gpu_is_current = false;
    std::vector<Store> early_stores;  // Into such an array. They wait to see where it goes.
    // The accesses on the GPU that one move of the array would have saved: the reads since a launch
    // last changed it, and the writes since a launch last used it.
    std::int64_t element_reads = 0;
    std::int64_t element_writes = 0;

    bool is_only_on_gpu() const { return gpu_is_current && !host_is_current; }
    bool prefers_elements(bool changes, std::int64_t accesses) const;
  };
  using Table = std::map<char*, Allocation>;

  // The address may point inside an array. That of a constant table has no entry.
  Table::iterator find(void* address) const;
  Table::iterator make(std::size_t bytes, int destination);
  // Into a new array, on the side where the contents are.
  void copy_contents(void* to, void* from, std::size_t bytes);
  // The same place in the input, if it is in a copy that has yet to be made.
  void* resolve(void* address) const;
  void materialise(Table::iterator entry, bool on_gpu);
  // Makes it on the side that has the input.
  void materialise(Table::iterator entry);
  runtime::Buffer& gpu_buffer(Allocation& allocation);
  static std::size_t offset_of(Element element, Table::iterator entry);
  void store_on_gpu(const Allocation& allocation, const Store& store);

  runtime::Device* gpu_;
  runtime::Device* home_;
  mutable Table allocations_;
  std::vector<Table::node_type> idle_;  // Released R vectors, kept because they are slow to make.
};

}  // namespace gk
