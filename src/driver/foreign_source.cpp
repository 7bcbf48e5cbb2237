#include "driver/foreign_source.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "driver/profile.h"
#include "targets/nvidia/toolkit/nvrtc.h"

namespace gk {

ir::CudaSource read_cuda_source(SEXP source) {
  using Strings = std::vector<std::string>;
  namespace r = front::r;
  ir::CudaSource result{Rcpp::as<std::string>(r::element(source, "name")),
                        Rcpp::as<std::string>(r::element(source, "code")),
                        {},
                        Rcpp::as<Strings>(r::element(source, "options"))};
  const Rcpp::CharacterVector headers = r::element(source, "headers");
  if (headers.size() == 0) return result;
  const auto names = Rcpp::as<Strings>(headers.names());
  for (R_xlen_t k = 0; k < headers.size(); ++k) result.headers[names[k]] = headers[k];
  return result;
}

}  // namespace gk

// [[Rcpp::export(rng = false)]]
Rcpp::List cuda_compile(SEXP source, std::vector<std::string> expressions, std::string arch,
                        std::string output) {
  using namespace gk;
  using nvidia::CudaOutput;
  return with_conditions([&] {
    const std::map<std::string, CudaOutput> outputs = {{"ptx", CudaOutput::Ptx},
                                                       {"relocatable", CudaOutput::RelocatablePtx},
                                                       {"cubin", CudaOutput::Cubin},
                                                       {"lto", CudaOutput::LtoIr},
                                                       {"optix", CudaOutput::OptixIr}};
    const CudaOutput kind = outputs.at(output);
    const ir::CudaSource read = read_cuda_source(source);
    const Step step("compile", read.name, nullptr);
    const nvidia::CompiledCuda compiled = nvidia::compile_cuda(read, expressions, arch, kind);
    Rcpp::List result = Rcpp::List::create(Rcpp::Named("log") = utf8(compiled.log),
                                           Rcpp::Named("lowered") = compiled.lowered_names);
    if (kind == CudaOutput::Ptx || kind == CudaOutput::RelocatablePtx) {
      result["code"] = utf8(compiled.code);
    } else {
      result["code"] = raw_bytes(compiled.code);
    }
    return result;
  });
}

// [[Rcpp::export(rng = false)]]
std::vector<int> cuda_archs() { return gk::with_conditions(gk::nvidia::nvrtc_archs); }

// [[Rcpp::export(rng = false)]]
std::string cuda_version() { return gk::with_conditions(gk::nvidia::nvrtc_version); }

// [[Rcpp::export(rng = false)]]
std::vector<std::string> cuda_demangle(std::vector<std::string> symbols) {
  for (std::string& symbol : symbols) {
    if (symbol.rfind("_Z", 0) != 0) continue;  // Or `f` would be taken for the type float.
    const std::unique_ptr<char, void (*)(void*)> plain(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
    if (plain) symbol = plain.get();
  }
  return symbols;
}
