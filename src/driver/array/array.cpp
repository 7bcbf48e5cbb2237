#include "driver/array/array.h"

#include "driver/pending_work.h"
#include "driver/profile.h"
#include "runtime/work_queue.h"

namespace gk {

NewArray upload_array(Elements elements, ir::RType type, runtime::Device& device) {
  Rcpp::RObject converted;
  if (type != elements.type) {
    converted = allocate_storage(type, elements.length);
    convert(elements, type, address_of(converted), "x");
    elements.data = address_of(converted);
  }
  const std::size_t bytes = bytes_for(type, elements.length);
  return adopt_buffer(device, upload(device, elements.data, bytes, kArrayName), bytes, type);
}

NewArray copy_array(SEXP gpu_array, runtime::Device& device) {
  const DeviceArray& source = device_array(gpu_array);
  wait_for_streams(source.device);
  Lease memory = allocate_on(device, source.bytes);
  const Step step("copy", kArrayName, &device, source.bytes);
  device.copy(*memory, *source.device, *source.buffer, source.bytes);
  if (runtime::WorkQueue* queue = device.work_queue()) queue->wait();
  return adopt_buffer(device, std::move(memory), source.bytes,
                      front::r::data(gpu_array).value().type);
}

void reallocate_array(SEXP gpu_array, std::int64_t length) {
  DeviceArray& array = device_array(gpu_array);
  const std::size_t bytes = bytes_for(front::r::data(gpu_array).value().type, length);
  array.buffer = allocate_on(*array.device, bytes);
  array.bytes = bytes;
}

}  // namespace gk
