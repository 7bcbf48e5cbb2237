#include "arguments.h"

#include <algorithm>

#include "array.h"
#include "convert.h"

namespace gk {
namespace {

namespace r = front::r;

// The elements of a gpuArray, in a vector of their own.
SEXP download(SEXP gpu_array, const r::Data& form) {
  const DeviceArray& array = device_array(gpu_array);
  SEXP storage = allocate_storage(form.type, form.length);
  array.buffer->read(0, address_of(storage), array.bytes);
  return storage;
}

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

runtime::Slot slot_of(const void* address) { return reinterpret_cast<runtime::Slot>(address); }

}  // namespace

std::vector<SEXP> match_arguments(SEXP definition, SEXP given) {
  SEXP function = r::element(definition, "fun");
  if (TYPEOF(function) != CLOSXP) throw ArgumentError("The kernel is damaged: it has no function.");
  SEXP formals = r::closure(function).formals;
  if (Rf_getAttrib(given, R_NamesSymbol) != R_NilValue) {
    const Rcpp::IntegerVector positions = package_function("match_formals")(function, given);
    std::vector<SEXP> arguments;
    for (const int k : positions)
      arguments.push_back(k == NA_INTEGER ? R_MissingArg : VECTOR_ELT(given, k - 1));
    return arguments;
  }
  std::vector<SEXP> arguments(Rf_length(formals), R_MissingArg);
  if (Rf_length(given) > Rf_length(formals)) {
    throw ArgumentError("The kernel takes " + std::to_string(arguments.size()) +
                        " argument(s), but was given " + std::to_string(Rf_length(given)) + ".");
  }
  for (int k = 0; k < Rf_length(given); ++k) arguments[k] = VECTOR_ELT(given, k);
  return arguments;
}

runtime::Device* device_of_inputs(const Rcpp::List& objects) {
  for (SEXP object : objects) {
    if (TYPEOF(object) == ENVSXP) return device_array(object).device;
  }
  return nullptr;
}

Arguments::Arguments(const Specialisation& kernel, Rcpp::List objects, runtime::Device& device)
    : kernel_(kernel),
      inputs_(kernel.program.inputs),
      device_(device),
      objects_(std::move(objects)),
      copies_(objects_.size()),
      slots_(kernel.program.function.parameters.size()) {
  for (R_xlen_t k = 0; k < objects_.size(); ++k) {
    const ir::Values& values = inputs_[k].values;
    const r::Data form = r::data(objects_[k]).value();
    if (!inputs_[k].is_array) {
      pass_scalar(k, form);
      continue;
    }
    slots_[kernel.position(values[0])] = pass_array(k, form);
    for (std::size_t part = 1; part < values.size(); ++part) {
      slots_[kernel.position(values[part])] = part == 1 ? form.length : INTEGER(form.dim)[part - 2];
    }
  }
  const front::Program& program = kernel.program;
  if (program.seed) slots_[kernel.position(program.seed)] = draw_seed();
  if (program.output) slots_[kernel.position(program.output)] = output_.emplace(device).address();
}

void Arguments::show_output() const {
  if (output_) output_->show(kernel_.program);
}

void Arguments::pass_scalar(R_xlen_t input, const r::Data& form) {
  const std::string& name = inputs_[input].source.name;
  if (form.length != 1) {
    throw ArgumentError("The argument `" + name + "` must be a single value, but has length " +
                        std::to_string(form.length) + ".");
  }
  if (form.on_device) objects_[input] = download(objects_[input], form);
  // The parts of a complex number are neighbouring parameters.
  convert(elements_of(objects_[input], form), inputs_[input].type,
          &slots_[kernel_.position(inputs_[input].values[0])], name);
}

runtime::Slot Arguments::pass_array(R_xlen_t input, const r::Data& form) {
  const front::Input& wanted = inputs_[input];
  const std::string& name = wanted.source.name;
  if (form.on_device) {
    DeviceArray& array = device_array(objects_[input]);
    if (array.device != &device_) {
      throw ArgumentError("The gpuArray `" + name + "` is on " + array.device->info().id +
                          ", but the launch is on " + device_.info().id + ".");
    }
    array.has_changed = array.has_changed || wanted.is_written;
    if (form.type == wanted.type) return array.buffer->address();
    if (wanted.is_written) {
      throw ArgumentError("The gpuArray `" + name + "` is written in place, so its type must be " +
                          info(wanted.type).noun + ", not " + info(form.type).noun + ".");
    }
    objects_[input] = download(objects_[input], form);
  }
  Elements elements = elements_of(objects_[input], form);
  const bool is_shared = device_.info().shares_host_memory;
  if (form.type != wanted.type || (is_shared && wanted.is_written)) {
    copies_[input] = allocate_storage(wanted.type, form.length);
    convert(elements, wanted.type, address_of(copies_[input]), name);
    elements.data = address_of(copies_[input]);
  }
  if (is_shared) return slot_of(elements.data);
  buffers_.resize(inputs_.size());
  const std::size_t bytes = bytes_for(wanted.type, form.length);
  buffers_[input] = device_.allocate(bytes);
  buffers_[input]->write(0, elements.data, bytes);
  return buffers_[input]->address();
}

bool Arguments::has_aliases() const {
  for (R_xlen_t k = 0; k < objects_.size(); ++k) {
    SEXP object = objects_[k];
    if (!inputs_[k].is_written || TYPEOF(object) != ENVSXP) continue;
    if (std::count_if(objects_.begin(), objects_.end(),
                      [&](SEXP other) { return other == object; }) > 1)
      return true;
  }
  return false;
}

SEXP Arguments::result(R_xlen_t input) {
  SEXP object = objects_[input];
  const r::Data form = r::data(object).value();
  if (form.on_device) return object;
  const ir::RType type = inputs_[input].type;
  if (!buffers_.empty()) {
    if (Rf_isNull(copies_[input])) copies_[input] = allocate_storage(type, form.length);
    buffers_[input]->read(0, address_of(copies_[input]), bytes_for(type, form.length));
  }
  copies_[input] = finish_storage(copies_[input], type, form.type == ir::RType::Int64);
  SEXP written = copies_[input];
  SHALLOW_DUPLICATE_ATTRIB(written, object);
  // These classes say how the elements are stored.
  if (type != form.type && (Rf_isFactor(object) || form.type == ir::RType::Int64)) {
    Rf_setAttrib(written, R_ClassSymbol, R_NilValue);
  }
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
