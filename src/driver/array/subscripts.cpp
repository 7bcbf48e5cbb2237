// Reading and writing some or all of a gpuArray's elements.
#include <algorithm>
#include <cstring>

#include "driver/array/array.h"
#include "driver/pending_work.h"
#include "driver/profile.h"

namespace gk {
namespace {

// Starting a copy takes a GPU about as long as moving this much.
constexpr std::size_t kBytesPerCopy = std::size_t{64} << 10;

// Elements by their positions, from 1, in any order and with repeats.
class Selection {
 public:
  Selection(SEXP positions, std::int64_t length, std::size_t width)
      : positions_(REAL(positions)), count_(Rf_xlength(positions)), width_(width) {
    if (count_ == 0) return;
    const auto [least, most] = std::minmax_element(positions_, positions_ + count_);
    ensure(*least >= 1 && *most <= static_cast<double>(length), "R has checked the positions");
    first_ = static_cast<std::size_t>(*least - 1) * width_;
    span_ = static_cast<std::size_t>(*most) * width_ - first_;
  }

  void read(const DeviceArray& array, char* packed) const {
    transfer(
        array, false,
        [&](std::size_t at, std::size_t k, std::size_t bytes) {
          array.buffer->read(at, packed + k, bytes);
        },
        [&](char* span, std::size_t k, std::size_t bytes) {
          std::memcpy(packed + k, span, bytes);
        });
  }

  void write(const DeviceArray& array, const char* packed) const {
    transfer(
        array, true,
        [&](std::size_t at, std::size_t k, std::size_t bytes) {
          array.buffer->write(at, packed + k, bytes);
        },
        [&](char* span, std::size_t k, std::size_t bytes) {
          std::memcpy(span, packed + k, bytes);
        });
  }

 private:
  // For each run of neighbours: its offset in the array, its offset among the chosen, and its size.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    for (std::size_t k = 0, end = 0; k < count_; k = end) {
      for (end = k + 1; end < count_ && positions_[end] == positions_[end - 1] + 1;) ++end;
      visit(static_cast<std::size_t>(positions_[k] - 1) * width_, k * width_, (end - k) * width_);
    }
  }

  // Copies each run by itself, unless it is quicker to fetch all that lies between them.
  template <class Direct, class Staged>
  void transfer(const DeviceArray& array, bool writes, const Direct& direct,
                const Staged& staged) const {
    std::size_t runs = 0;
    for_each_run([&](std::size_t, std::size_t, std::size_t) { ++runs; });
    const bool is_direct =
        array.device->info().shares_host_memory || runs <= 2 || runs * kBytesPerCopy < span_;
    const Step step("copy", kArrayName, array.device, is_direct ? count_ * width_ : span_);
    if (is_direct) return for_each_run(direct);
    std::vector<char> span(span_);
    array.buffer->read(first_, span.data(), span_);
    for_each_run([&](std::size_t at, std::size_t k, std::size_t bytes) {
      staged(span.data() + (at - first_), k, bytes);
    });
    if (writes) array.buffer->write(first_, span.data(), span_);
  }

  const double* positions_;
  std::size_t count_;
  std::size_t width_;
  std::size_t first_ = 0;  // Of the bytes from the least position to the greatest.
  std::size_t span_ = 0;
};

// Fills `bytes` with copies of its first `filled`.
void recycle(char* data, std::size_t filled, std::size_t bytes) {
  for (; filled < bytes; filled *= 2)
    std::memcpy(data + filled, data, std::min(filled, bytes - filled));
}

}  // namespace

SEXP read_elements(SEXP gpu_array, SEXP positions, bool keeps_int64) {
  const DeviceArray& array = device_array(gpu_array);
  const front::r::Data form = front::r::data(gpu_array).value();
  wait_for_streams(array.device);
  const bool is_all = positions == R_NilValue;
  const Rcpp::Shield<SEXP> storage(
      allocate_storage(form.type, is_all ? form.length : Rf_xlength(positions)));
  if (is_all) {
    download(*array.device, *array.buffer, address_of(storage), array.bytes, kArrayName);
  } else {
    Selection(positions, form.length, bytes_for(form.type, 1))
        .read(array, static_cast<char*>(address_of(storage)));
  }
  return finish_storage(storage, form.type, keeps_int64);
}

void write_elements(SEXP gpu_array, SEXP positions, const Elements& given) {
  DeviceArray& array = device_array(gpu_array);
  const front::r::Data form = front::r::data(gpu_array).value();
  const std::int64_t count = positions == R_NilValue ? form.length : Rf_xlength(positions);
  if (count == 0) return;
  if (given.length == 0 || count % given.length != 0) {
    throw ArgumentError("`value` has " + std::to_string(given.length) +
                        " elements, which cannot be recycled to " + std::to_string(count) + ".");
  }
  Rcpp::RObject storage;
  const void* data = given.data;
  if (given.type != form.type || given.length != count) {
    storage = allocate_storage(form.type, count);
    convert(given, form.type, address_of(storage), "value");
    recycle(static_cast<char*>(address_of(storage)), bytes_for(form.type, given.length),
            bytes_for(form.type, count));
    data = address_of(storage);
  }
  wait_for_streams(array.device);
  array.has_changed = true;
  if (positions == R_NilValue) {
    const Step step("copy", kArrayName, array.device, array.bytes);
    return array.buffer->write(0, data, array.bytes);
  }
  Selection(positions, form.length, bytes_for(form.type, 1))
      .write(array, static_cast<const char*>(data));
}

}  // namespace gk
