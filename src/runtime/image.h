// Code on a GPU that was not compiled from R. It shows nothing of CUDA.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/device.h"

namespace gk::nvidia {

struct Entry {
  std::string symbol;
  // The size of each. One that is larger than a slot takes several in a row.
  std::vector<std::size_t> parameter_bytes;
  int shared_bytes = 0;  // Dynamic.
};

constexpr std::size_t slots_for(std::size_t bytes) {
  return (bytes + sizeof(runtime::Slot) - 1) / sizeof(runtime::Slot);
}

struct Variable {
  std::unique_ptr<runtime::Buffer> memory;  // It lasts as long as the image.
  std::size_t bytes;
};

class Image {
 public:
  virtual ~Image() = default;
  // The result keeps the image alive. Throws ArgumentError if the entry does not fit the code.
  virtual std::unique_ptr<runtime::Executable> kernel(const Entry& entry,
                                                      const runtime::Dim3& block) = 0;
  virtual Variable variable(const std::string& symbol) = 0;
};

// `code` is PTX or a CUBIN, and `gpu` is one of devices().
std::shared_ptr<Image> load_image(runtime::Device& gpu, const std::string& code);

}  // namespace gk::nvidia
