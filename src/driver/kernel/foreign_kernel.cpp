#include "driver/kernel/foreign_kernel.h"

#include "driver/choose_device.h"
#include "driver/device_memory.h"
#include "driver/foreign_source.h"
#include "driver/pending_work.h"
#include "driver/profile.h"
#include "runtime/image.h"
#include "targets/registry.h"

namespace gk {
namespace {

namespace r = front::r;

using Modules = std::map<runtime::Device*, std::shared_ptr<runtime::Image>>;

Modules& modules_of(SEXP image) {
  SEXP symbol = Rf_install("modules");
  auto* modules = handle_in<Modules>(image, symbol);
  return modules != nullptr ? *modules : set_handle(image, symbol, Modules());
}

void write_variable(runtime::Image& module, const std::string& symbol, SEXP bytes) {
  const runtime::GlobalVariable variable = module.variable(symbol);
  if (variable.bytes != static_cast<std::size_t>(Rf_xlength(bytes))) {
    throw ArgumentError("`value` makes " + std::to_string(Rf_xlength(bytes)) +
                        " bytes, but the variable has " + std::to_string(variable.bytes) + ".");
  }
  variable.memory->write(0, RAW(bytes), variable.bytes);
}

// Loads the image there if need be, with the values that its variables have been given.
runtime::Image& module_on(SEXP image, runtime::Device& device) {
  if (!device.info().loads_images) {
    throw DeviceError(
        "CUDA C++, PTX and CUBINs need a GPU, and cannot run on the CPU. Choose one with `device`. "
        "If `gpuDevices()` lists none, `gpuToolchain()` says what is missing.");
  }
  Modules& modules = modules_of(image);
  if (const auto known = modules.find(&device); known != modules.end()) return *known->second;
  SEXP code = field(image, Rf_install("code"));
  const auto module = device.load_image(TYPEOF(code) == RAWSXP
                                            ? std::string(RAW(code), RAW(code) + Rf_xlength(code))
                                            : Rcpp::as<std::string>(code));
  SEXP values = field(image, Rf_install("values"));
  for (R_xlen_t k = 0; k < Rf_xlength(values); ++k) {
    write_variable(*module, CHAR(STRING_ELT(Rf_getAttrib(values, R_NamesSymbol), k)),
                   VECTOR_ELT(values, k));
  }
  return *(modules[&device] = module);
}

// Unless a device is named, a default one that cannot load the image gives way to one that can.
runtime::Device& gpu_for_variable(SEXP name) {
  runtime::Device& device = find_device(name);
  if (name != R_NilValue || device.info().loads_images) return device;
  const std::string platform = targets::toolchain_platform().naming().name;
  return find_device(Rcpp::Shield<SEXP>(Rf_mkString(platform.c_str())));
}

// A function with no body, whose parameters are slots.
front::Program signature_of(SEXP definition, const std::vector<CForm>& forms) {
  front::Program program;
  program.function.name = r::text(r::element(definition, "name"));
  program.needs_whole_blocks = true;
  SEXP parameters = r::element(definition, "parameters");
  for (int k = 0; k < Rf_length(parameters); ++k) {
    SEXP parameter = VECTOR_ELT(parameters, k);
    front::Input& input = program.inputs.emplace_back();
    input.source = {r::utf8(STRING_ELT(Rf_getAttrib(parameters, R_NamesSymbol), k)), k};
    input.type = forms[k].type;
    input.is_declared = true;
    input.is_array = Rf_asLogical(r::element(parameter, "pointer")) == 1;
    input.is_written = Rf_asLogical(r::element(parameter, "written")) == 1;
    for (std::size_t slot = 0; slot < runtime::slots_for(forms[k].size); ++slot) {
      input.values.push_back(program.function.add_value(ir::Type::Int64));
      program.function.parameters.emplace_back().value = input.values.back();
    }
  }
  return program;
}

// The code exists already, so "compiling" finds it in the image.
KernelVariants::Compiler image_loader(SEXP definition, SEXP image,
                                      const std::vector<CForm>& forms) {
  runtime::EntryPoint entry;
  entry.symbol = r::text(r::element(definition, "entry"));
  entry.shared_bytes = Rf_asInteger(r::element(definition, "shared_bytes"));
  for (const CForm& form : forms) entry.parameter_bytes.push_back(form.size);
  return [image, entry](const ir::Function& kernel, runtime::Device& device, runtime::Backend) {
    const Step step("compile", kernel.name, &device);
    return module_on(image, device).kernel(entry, kernel.block_size.value());
  };
}

class ForeignKernel final : public KernelSpecialisation {
 public:
  ForeignKernel(SEXP definition, SEXP image, std::vector<CForm> forms)
      : KernelSpecialisation(signature_of(definition, forms),
                             image_loader(definition, image, forms)),
        forms_(std::move(forms)) {}

  bool accepts(const std::vector<SEXP>& arguments, SEXP objects, InputForms& forms) const override {
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const std::string& name = program.inputs.at(k).source.name;
      if (arguments[k] == R_MissingArg)
        throw ArgumentError("The argument `" + name + "` is missing.");
      const std::optional<r::Data> form = r::data(arguments[k]);
      if (!form) {
        throw ArgumentError("The argument `" + name + "` must hold numbers, not be " +
                            r::describe(arguments[k]) + ".");
      }
      SET_VECTOR_ELT(objects, static_cast<R_xlen_t>(k), arguments[k]);
      forms.push_back(*form);
    }
    return true;
  }

  const CForm* c_form(std::size_t input) const override { return &forms_[input]; }

 private:
  std::vector<CForm> forms_;
};

}  // namespace

Kept specialise_foreign(SEXP kernel) {
  SEXP definition = definition_of(kernel);
  if (r::element(definition, "fun") == R_NilValue) refuse_unknown_parameters(definition);
  SEXP image = field(kernel, Rf_install("image"));
  std::vector<CForm> forms;
  for (SEXP parameter : Rcpp::List(r::element(definition, "parameters")))
    forms.emplace_back(parameter);
  return {std::make_shared<ForeignKernel>(definition, image, std::move(forms)), image};
}

SEXP read_foreign_variable(SEXP image, const std::string& symbol, const CForm& form,
                           SEXP device_name) {
  runtime::Device& device = gpu_for_variable(device_name);
  const runtime::GlobalVariable variable = module_on(image, device).variable(symbol);
  if (variable.bytes % form.width() != 0) {
    throw ArgumentError("The variable has " + std::to_string(variable.bytes) +
                        " bytes, which `type` does not divide.");
  }
  wait_for_streams(&device);
  const Rcpp::Shield<SEXP> bytes(allocate_vector(RAWSXP, static_cast<R_xlen_t>(variable.bytes)));
  download(device, *variable.memory, RAW(bytes), variable.bytes, symbol);
  return form.unpack(bytes);
}

SEXP write_foreign_variable(SEXP image, const std::string& symbol, const CForm& form,
                            const Elements& value) {
  const Rcpp::Shield<SEXP> bytes(form.pack(value, "value"));
  if (modules_of(image).empty()) module_on(image, gpu_for_variable(R_NilValue));
  for (const auto& [device, module] : modules_of(image)) {
    const Step step("copy", symbol, device, Rf_xlength(bytes));
    write_variable(*module, symbol, bytes);
  }
  return bytes;
}

}  // namespace gk
