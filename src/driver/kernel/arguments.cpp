#include "driver/kernel/arguments.h"

#include <algorithm>
#include <cstring>

#include "driver/convert.h"
#include "driver/device_array.h"

namespace gk {
namespace {

namespace r = front::r;

// The elements of a gpuArray, in a vector of their own.
SEXP fetch_elements(SEXP gpu_array, const r::Data& form, const std::string& name) {
  const DeviceArray& array = device_array(gpu_array);
  SEXP storage = allocate_storage(form.type, form.length);
  download(*array.device, *array.buffer, address_of(storage), array.bytes, name);
  return storage;
}

}  // namespace

Arguments::Arguments(const Matched& matched, runtime::Device& device,
                     const runtime::LaunchShape& shape, std::optional<runtime::Slot> seed)
    : kernel_(matched.as<KernelSpecialisation>()),
      inputs_(kernel_.program.inputs),
      device_(device),
      objects_(matched.objects),
      slots_(kernel_.program.function.parameters.size() + 3),
      seed_(seed) {
  if (shape.threads) std::copy(shape.threads->begin(), shape.threads->end(), slots_.end() - 3);
  bind_inputs(
      matched, slots_.data(),
      [&](std::size_t k, const r::Data& form, runtime::Slot* slot) { pass_scalar(k, form, slot); },
      [&](std::size_t k, const r::Data& form) { return pass_array(k, form); });
  const front::Program& program = kernel_.program;
  if (program.seed && !seed_) seed_ = draw_seed();
  if (program.seed) slots_[kernel_.position(program.seed)] = *seed_;
  if (program.output) slots_[kernel_.position(program.output)] = output_.emplace(device).address();
}

void Arguments::pass_scalar(std::size_t input, const r::Data& form, runtime::Slot* slot) {
  const std::string& name = inputs_[input].source.name;
  const CForm* c_form = kernel_.c_form(input);
  const bool is_bytes = c_form != nullptr && c_form->is_opaque;
  if (is_bytes) c_form->check_given(form.type, name);
  if (form.length != (is_bytes ? static_cast<std::int64_t>(c_form->size) : 1)) {
    throw ArgumentError("The argument `" + name + "` must be " +
                        (is_bytes ? std::to_string(c_form->size) + " bytes" : "a single value") +
                        ", but has length " + std::to_string(form.length) + ".");
  }
  if (form.on_device) set_object(input, fetch_elements(object(input), form, name));
  // A complex number or a struct takes the slots that follow too.
  const Elements elements = elements_of(object(input), form);
  if (c_form == nullptr) return convert(elements, inputs_[input].type, slot, name);
  std::memcpy(slot, RAW(c_form->pack(elements, name)), c_form->size);
}

runtime::Slot Arguments::pass_array(std::size_t input, const r::Data& form) {
  const front::Input& wanted = inputs_[input];
  const std::string& name = wanted.source.name;
  const CForm* c_form = kernel_.c_form(input);
  if (c_form != nullptr) c_form->check_given(form.type, name);
  const bool is_narrowed = c_form != nullptr && c_form->narrow != 0;
  if (form.on_device) {
    DeviceArray& array = device_array(object(input), form);
    check_input_device(wanted, *array.device, device_);
    array.has_changed = array.has_changed || wanted.is_written;
    if (form.type == wanted.type && !is_narrowed) return array.buffer->address();
    if (wanted.is_written && is_narrowed) {
      throw ArgumentError("The gpuArray `" + name +
                          "` is written in place, but none is stored as `" + c_form->spelling +
                          "`. Give an R vector, or state another type.");
    }
    if (wanted.is_written) {
      throw ArgumentError("The gpuArray `" + name + "` is written in place, so its type must be " +
                          info(wanted.type).noun + ", not " + info(form.type).noun + ".");
    }
    set_object(input, fetch_elements(object(input), form, name));
  }
  Elements elements = elements_of(object(input), form);
  if (is_narrowed) {
    SEXP packed = set_copy(input, c_form->pack(elements, name));
    return pass_buffer(input, RAW(packed), Rf_xlength(packed));
  }
  const bool is_shared = device_.info().shares_host_memory;
  if (form.type != wanted.type || (is_shared && wanted.is_written)) {
    void* copied = address_of(set_copy(input, allocate_storage(wanted.type, form.length)));
    convert(elements, wanted.type, copied, name);
    elements.data = copied;
  }
  if (is_shared) return runtime::slot_of(elements.data);
  return pass_buffer(input, elements.data, bytes_for(wanted.type, form.length));
}

runtime::Slot Arguments::pass_buffer(std::size_t input, const void* data, std::size_t bytes) {
  buffers_.resize(inputs_.size());
  buffers_[input] = upload(device_, data, bytes, inputs_[input].source.name);
  return buffers_[input]->address();
}

bool Arguments::has_aliases() const {
  for (std::size_t k = 0; k < inputs_.size(); ++k) {
    if (!inputs_[k].is_written || !is_gpu_array(object(k))) continue;
    for (std::size_t other = 0; other < inputs_.size(); ++other) {
      if (other != k && object(other) == object(k)) return true;
    }
  }
  return false;
}

SEXP Arguments::result(std::size_t input) {
  SEXP given = object(input);
  if (is_gpu_array(given)) return given;
  const r::Data form = r::data(given).value();
  const ir::RType type = inputs_[input].type;
  const CForm* c_form = kernel_.c_form(input);
  const bool is_narrowed = c_form != nullptr && c_form->narrow != 0;
  if (input < buffers_.size() && buffers_[input]) {
    if (Rf_isNull(copy(input))) set_copy(input, allocate_storage(type, form.length));
    download(device_, *buffers_[input], address_of(copy(input)),
             is_narrowed ? Rf_xlength(copy(input)) : bytes_for(type, form.length),
             inputs_[input].source.name);
  }
  const bool was_int64 = form.type == ir::RType::Int64;
  SEXP written = set_copy(input, is_narrowed ? c_form->unpack(copy(input))
                                             : finish_storage(copy(input), type, was_int64));
  SHALLOW_DUPLICATE_ATTRIB(written, given);
  // These classes say how the elements are stored.
  if ((type != form.type || is_narrowed) && (Rf_isFactor(given) || was_int64))
    Rf_setAttrib(written, R_ClassSymbol, R_NilValue);
  return written;
}

SEXP Arguments::results() {
  const auto is_written = [](const front::Input& input) { return input.is_written; };
  const auto count = std::count_if(inputs_.begin(), inputs_.end(), is_written);
  if (count == 0) return R_NilValue;
  if (count == 1)
    return result(std::find_if(inputs_.begin(), inputs_.end(), is_written) - inputs_.begin());
  Rcpp::List written(count);
  Rcpp::CharacterVector names(count);
  for (R_xlen_t input = 0, k = 0; k < count; ++input) {
    if (!inputs_[input].is_written) continue;
    names[k] = utf8(inputs_[input].source.name);
    written[k++] = result(input);
  }
  written.names() = names;
  return written;
}

}  // namespace gk
