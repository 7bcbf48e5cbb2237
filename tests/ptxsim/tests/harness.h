// A small test runner, and helpers over the driver API.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// Each test runs in a process of its own, since a fault lasts until the process ends.
bool add_test(const std::string& name, std::function<void()> body);

#define TEST(name)                                        \
  static void name();                                     \
  static const bool name##_added = add_test(#name, name); \
  static void name()

[[noreturn]] void fail(const std::string& why);
void expect(bool holds, const char* code, int line);
void expect_result(CUresult actual, CUresult expected, const char* code, int line);

#define EXPECT(...) expect((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define EXPECT_RESULT(expected, ...) expect_result((__VA_ARGS__), expected, #__VA_ARGS__, __LINE__)
#define OK(...) EXPECT_RESULT(CUDA_SUCCESS, __VA_ARGS__)

// What this test has written to stderr so far.
std::string captured_stderr();
bool contains(const std::string& text, const std::string& part);

void set_variable(const char* name, const std::string& value);

CUcontext use_device(int ordinal);
CUmodule load_text(const std::string& ptx);
CUmodule load_file(const std::string& path);
CUfunction find_kernel(CUmodule module, const std::string& name);

template <class T>
class Buffer {
 public:
  explicit Buffer(const std::vector<T>& values) : count_(values.size()) {
    OK(cuMemAlloc(&address_, count_ * sizeof(T)));
    OK(cuMemcpyHtoD(address_, values.data(), count_ * sizeof(T)));
  }
  explicit Buffer(size_t count) : Buffer(std::vector<T>(count)) {}

  CUdeviceptr address() const { return address_; }

  std::vector<T> read() const {
    std::vector<T> values(count_);
    OK(cuMemcpyDtoH(values.data(), address_, count_ * sizeof(T)));
    return values;
  }

 private:
  CUdeviceptr address_ = 0;
  size_t count_;
};

struct Shape {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes = 0;
};

template <class... Arguments>
CUresult enqueue(CUstream stream, CUfunction kernel, Shape shape, Arguments... arguments) {
  void* pointers[] = {static_cast<void*>(&arguments)..., nullptr};
  return cuLaunchKernel(kernel, shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared_bytes, stream,
                        pointers, nullptr);
}

// Returns the launch's error, or else the one that the kernel leaves behind.
template <class... Arguments>
CUresult launch(CUfunction kernel, Shape shape, Arguments... arguments) {
  const CUresult result = enqueue(nullptr, kernel, shape, arguments...);
  return result == CUDA_SUCCESS ? cuCtxSynchronize() : result;
}
