#include "driver/kernel/arguments.h"

#include <algorithm>
#include <cstring>

#include "driver/convert.h"
#include "driver/device_array.h"
#include "driver/kernel/foreign_kernel.h"
#include "driver/r_callbacks.h"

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

bool is_damaged(SEXP object) {
  if (Rf_inherits(object, "gpukernel_type")) return r::element(object, "name") == R_NilValue;
  try {
    if (Rf_inherits(object, "gpukernel_function")) definition_of(object);
    if (TYPEOF(object) == ENVSXP && Rf_inherits(object, "gpuArray")) device_array(object);
    return false;
  } catch (const ArgumentError&) {
    return true;
  }
}

runtime::Slot slot_of(const void* address) { return reinterpret_cast<runtime::Slot>(address); }

}  // namespace

// Two of R's uniform draws, each of which has about 32 bits.
runtime::Slot draw_seed() {
  runtime::Slot seed = 0;
  Rcpp::unwindProtect([&] {
    GetRNGstate();
    for (const int shift : {0, 32})
      seed |= static_cast<runtime::Slot>(unif_rand() * 0x1p32) << shift;
    PutRNGstate();
    return R_NilValue;
  });
  return seed;
}

std::vector<SEXP> match_arguments(SEXP definition, SEXP given) {
  SEXP function = r::element(definition, "fun");
  if (TYPEOF(function) != CLOSXP) {
    if (r::element(definition, "entry") != R_NilValue) refuse_unknown_parameters(definition);
    throw ArgumentError("The kernel is damaged: it has no function.");
  }
  SEXP formals = r::closure(function).formals;
  if (Rf_getAttrib(given, R_NamesSymbol) != R_NilValue) {
    const Rcpp::IntegerVector positions = callback::match_formals(function, given);
    std::vector<SEXP> arguments;
    for (const int k : positions)
      arguments.push_back(k == NA_INTEGER ? R_MissingArg : VECTOR_ELT(given, k - 1));
    return arguments;
  }
  std::vector<SEXP> arguments(Rf_length(formals), R_MissingArg);
  const int count = Rf_length(given);
  if (static_cast<std::size_t>(count) > arguments.size()) {
    throw ArgumentError("The kernel takes " + std::to_string(arguments.size()) +
                        " argument(s), but was given " + std::to_string(count) + ".");
  }
  for (int k = 0; k < count; ++k) arguments[k] = VECTOR_ELT(given, k);
  return arguments;
}

void blame_damaged_argument(SEXP definition, const std::vector<SEXP>& arguments) {
  SEXP formals = r::closure(r::element(definition, "fun")).formals;
  for (std::size_t k = 0; k < arguments.size() && formals != R_NilValue;
       ++k, formals = CDR(formals)) {
    if (is_damaged(arguments[k]))
      throw ArgumentError("The argument `" + r::text(TAG(formals)) + "` is damaged.");
  }
}

const front::Input* find_written_vector(const Matched& matched) {
  R_xlen_t k = 0;
  for (const front::Input& input : matched.specialisation->program.inputs) {
    if (TYPEOF(VECTOR_ELT(matched.objects, k++)) != ENVSXP && input.is_written) return &input;
  }
  return nullptr;
}

runtime::Device* device_of_inputs(const Matched& matched) {
  const auto count = static_cast<R_xlen_t>(matched.specialisation->program.inputs.size());
  for (R_xlen_t k = 0; k < count; ++k) {
    SEXP object = VECTOR_ELT(matched.objects, k);
    if (TYPEOF(object) == ENVSXP) return &device_of(object);
  }
  return nullptr;
}

Arguments::Arguments(const Matched& matched, runtime::Device& device,
                     const runtime::LaunchShape& shape, std::optional<runtime::Slot> seed)
    : kernel_(*matched.specialisation),
      inputs_(kernel_.program.inputs),
      device_(device),
      objects_(matched.objects),
      slots_(kernel_.program.function.parameters.size() + 3),
      seed_(seed) {
  if (shape.threads) std::copy(shape.threads->begin(), shape.threads->end(), slots_.end() - 3);
  for (std::size_t k = 0; k < inputs_.size(); ++k) {
    const ir::Values& values = inputs_[k].values;
    const r::Data form = r::data(object(k)).value();
    if (!inputs_[k].is_array) {
      pass_scalar(k, form);
      continue;
    }
    slots_[kernel_.position(values[0])] = pass_array(k, form);
    for (std::size_t part = 1; part < values.size(); ++part) {
      slots_[kernel_.position(values[part])] =
          part == 1 ? form.length : INTEGER(form.dim)[part - 2];
    }
  }
  const front::Program& program = kernel_.program;
  if (program.seed && !seed_) seed_ = draw_seed();
  if (program.seed) slots_[kernel_.position(program.seed)] = *seed_;
  if (program.output) slots_[kernel_.position(program.output)] = output_.emplace(device).address();
}

void Arguments::pass_scalar(std::size_t input, const r::Data& form) {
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
  // The parts of a complex number or a struct are neighbouring slots.
  runtime::Slot* slot = &slots_[kernel_.position(inputs_[input].values[0])];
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
    if (array.device != &device_) {
      throw ArgumentError("The gpuArray `" + name + "` is on " + array.device->info().id +
                          ", but the launch is on " + device_.info().id + ".");
    }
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
  if (is_shared) return slot_of(elements.data);
  return pass_buffer(input, elements.data, bytes_for(wanted.type, form.length));
}

runtime::Slot Arguments::pass_buffer(std::size_t input, const void* data, std::size_t bytes) {
  buffers_.resize(inputs_.size());
  buffers_[input] = upload(device_, data, bytes, inputs_[input].source.name);
  return buffers_[input]->address();
}

bool Arguments::has_aliases() const {
  for (std::size_t k = 0; k < inputs_.size(); ++k) {
    if (!inputs_[k].is_written || TYPEOF(object(k)) != ENVSXP) continue;
    for (std::size_t other = 0; other < inputs_.size(); ++other) {
      if (other != k && object(other) == object(k)) return true;
    }
  }
  return false;
}

SEXP Arguments::result(std::size_t input) {
  SEXP given = object(input);
  if (TYPEOF(given) == ENVSXP) return given;
  const r::Data form = r::data(given).value();
  const ir::RType type = inputs_[input].type;
  const CForm* c_form = kernel_.c_form(input);
  const bool is_narrowed = c_form != nullptr && c_form->narrow != 0;
  if (!buffers_.empty()) {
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
