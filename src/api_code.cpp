// Bindings for the code of modules and kernels in each form, and for what a kernel takes of a
// device.
#include "api.h"
#include "driver/choose_device.h"
#include "driver/kernel/inspect.h"
#include "targets/registry.h"

// [[Rcpp::export(rng = false)]]
Rcpp::String module_llvm(std::string id, std::string layout, Rcpp::List functions) {
  using namespace gk;
  return with_conditions([&] {
    return utf8(targets::toolchain().llvm_text(ModuleCode(id, layout, functions).source()));
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::String module_ptx(std::string id, std::string layout, Rcpp::List functions, std::string arch,
                        SEXP backend) {
  using namespace gk;
  return with_conditions([&] {
    const ModuleCode code(id, layout, functions);
    return utf8(targets::toolchain().assembly(code.source(), arch, find_backend(backend)));
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::RawVector module_lto_ir(std::string id, std::string layout, Rcpp::List functions,
                              std::string arch) {
  using namespace gk;
  return with_conditions([&] {
    return raw_bytes(targets::toolchain().lto_ir(ModuleCode(id, layout, functions).source(), arch));
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::String text_ptx(std::string text, std::string arch, SEXP backend) {
  using namespace gk;
  return with_conditions([&] {
    return utf8(targets::toolchain().assembly_from_llvm(text, arch, find_backend(backend)));
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::String nvvm_dialect(std::string text) {
  using namespace gk;
  return with_conditions([&] { return utf8(targets::toolchain().to_vendor_dialect(text)); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::RawVector ptx_cubin(std::string ptx, std::string arch) {
  using namespace gk;
  return with_conditions([&] { return raw_bytes(targets::toolchain().assemble(ptx, arch)); });
}

// [[Rcpp::export(rng = false)]]
void check_layout(std::string layout) {
  gk::with_conditions([&] { gk::targets::toolchain().check_data_layout(layout); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::String kernel_stage(SEXP compiled, std::string stage) {
  return gk::with_conditions([&] { return gk::utf8(gk::kernel_code(compiled, stage)); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List kernel_info(SEXP compiled, SEXP block, SEXP device_name) {
  using namespace gk;
  using Rcpp::Named;
  return with_conditions([&] {
    runtime::Device& device = find_device(device_name);
    const KernelInfo found = describe_kernel(compiled, read_shape(block, "blockDim"), device);
    const runtime::Resources used = found.resources.value_or(
        runtime::Resources{NA_INTEGER, NA_INTEGER, NA_INTEGER, NA_INTEGER, NA_REAL});
    return Rcpp::List::create(
        Named("device") = device.info().id,
        Named("blockDim") = Rcpp::IntegerVector(found.block.begin(), found.block.end()),
        Named("registers") = used.registers, Named("sharedBytes") = used.shared_bytes,
        Named("localBytes") = used.local_bytes, Named("maxThreads") = used.max_threads,
        Named("occupancy") = used.occupancy, Named("lanes") = found.lanes.value_or(NA_INTEGER));
  });
}
