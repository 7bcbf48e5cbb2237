// A twin's arguments, its memory and its result.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// A vector or a matrix from R, with a copy on the device.
struct Argument {
  int rows;
  int columns;
  int levels;                  // Of a factor, whose codes start at 1.
  std::vector<double> values;  // On the host, whatever the type.
  void* device;

  int size() const { return rows * columns; }
  double number() const { return values.at(0); }
  double* doubles() const { return static_cast<double*>(device); }
  int* integers() const { return static_cast<int*>(device); }
};

// A twin allocates what it needs from a Problem, and returns the work that is timed.
using Run = std::function<void()>;

class Problem {
 public:
  const Argument& operator[](int k) const { return arguments_.at(k); }

  template <class T>
  void add_argument(const T* values, int rows, int columns, int levels) {
    const int n = rows * columns;
    T* device = allocate<T>(n);
    check(cudaMemcpy(device, values, n * sizeof(T), cudaMemcpyHostToDevice));
    arguments_.push_back({rows, columns, levels, {values, values + n}, device});
  }

  template <class T = double>
  T* allocate(std::size_t n) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, std::max<std::size_t>(n, 1) * sizeof(T)));
    memory_.emplace_back(memory, cudaFree);
    return static_cast<T*>(memory);
  }

  // For the few numbers that come back to the host.
  template <class T = double>
  T* allocate_pinned(std::size_t n) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, n * sizeof(T)));
    memory_.emplace_back(memory, cudaFreeHost);
    return static_cast<T*>(memory);
  }

  // Temporary storage that only grows, so that a second run allocates nothing.
  void* scratch(std::size_t bytes) {
    if (scratch_ == nullptr || bytes > scratch_bytes_) {
      scratch_ = allocate<char>(bytes);
      scratch_bytes_ = bytes;
    }
    return scratch_;
  }

  // Calls `algorithm(storage, bytes)` of CUB's. Only the first run asks how much storage it needs.
  template <class Algorithm>
  void call(Algorithm algorithm) {
    std::size_t bytes = scratch_bytes_;
    if (is_first_run) check(algorithm(nullptr, bytes));
    check(algorithm(scratch(bytes), bytes));
  }

  // Makes an array on the device the result, and gives it.
  double* result(int n) {
    result_length = n;
    return result_data = allocate(n);
  }

  double* result_on_host(int n) {
    result_length = n;
    is_result_on_host = true;
    return result_data = allocate_pinned(n);
  }

  bool is_first_run = true;
  bool is_result_on_host = false;
  double* result_data = nullptr;
  int result_length = 0;

 private:
  std::vector<Argument> arguments_;
  std::vector<std::unique_ptr<void, cudaError_t (*)(void*)>> memory_;
  void* scratch_ = nullptr;
  std::size_t scratch_bytes_ = 0;
};
