// The arguments of the CUDA twin in hand. R copies them to the GPU once, through .C(), and then
// launches the twin as often as it likes. Each routine leaves a cudaError_t in `status`.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <vector>

struct Argument {
  double* doubles() const { return static_cast<double*>(data); }
  int* integers() const { return static_cast<int*>(data); }

  void* data;
  std::size_t bytes;
  int rows, columns;
  double first;  // Kept on the host, so that a scalar is passed by value.
};

// Not `inline`: the loader would share one such variable between two builds of the twins.
static std::vector<Argument> arguments;

extern "C" void clear_arguments(int* status) {
  for (const Argument& argument : arguments) cudaFree(argument.data);
  arguments.clear();
  *status = cudaGetLastError();
}

extern "C" void add_argument(int* status, const void* values, const int* is_double, const int* rows,
                             const int* columns) {
  const std::size_t bytes = (*is_double ? sizeof(double) : sizeof(int)) * *rows * *columns;
  const double first =
      *is_double ? *static_cast<const double*>(values) : *static_cast<const int*>(values);
  void* data = nullptr;
  *status = cudaMalloc(&data, bytes);
  if (*status != cudaSuccess) return;
  arguments.push_back({data, bytes, *rows, *columns, first});
  *status = cudaMemcpy(data, values, bytes, cudaMemcpyHostToDevice);
}

extern "C" void fetch_output(int* status, void* values) {
  const Argument& output = arguments.back();
  *status = cudaMemcpy(values, output.data, output.bytes, cudaMemcpyDeviceToHost);
}
