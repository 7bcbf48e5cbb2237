// Bindings for CUDA C++: compiling it, and the variables of its modules.
#include <cxxabi.h>

#include <cstdlib>

#include "api.h"
#include "driver/foreign_source.h"
#include "driver/kernel/foreign_kernel.h"
#include "targets/registry.h"

// [[Rcpp::export(rng = false)]]
Rcpp::List cuda_compile(SEXP source, std::vector<std::string> expressions, std::string arch,
                        std::string output) {
  using namespace gk;
  using runtime::SourceOutput;
  return with_conditions([&] {
    const std::map<std::string, SourceOutput> outputs = {
        {"ptx", SourceOutput::Assembly},
        {"relocatable", SourceOutput::RelocatableAssembly},
        {"cubin", SourceOutput::MachineCode},
        {"lto", SourceOutput::LtoIr},
        {"optix", SourceOutput::RayTracingIr}};
    const SourceOutput kind = outputs.at(output);
    const runtime::CompiledSource compiled =
        compile_foreign_source(source, expressions, arch, kind);
    Rcpp::List result = Rcpp::List::create(Rcpp::Named("log") = utf8(compiled.log),
                                           Rcpp::Named("lowered") = compiled.lowered_names);
    if (kind == SourceOutput::Assembly || kind == SourceOutput::RelocatableAssembly) {
      result["code"] = utf8(compiled.code);
    } else {
      result["code"] = raw_bytes(compiled.code);
    }
    return result;
  });
}

// [[Rcpp::export(rng = false)]]
std::vector<int> cuda_archs() {
  return gk::with_conditions([] { return gk::targets::toolchain().source_archs(); });
}

// [[Rcpp::export(rng = false)]]
std::string cuda_version() {
  return gk::with_conditions([] { return gk::targets::toolchain().source_compiler_version(); });
}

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

// [[Rcpp::export(rng = false)]]
SEXP cuda_read_variable(SEXP image, std::string symbol, SEXP parameter, SEXP device_name) {
  using namespace gk;
  return with_conditions(
      [&] { return read_foreign_variable(image, symbol, CForm(parameter), device_name); });
}

// [[Rcpp::export(rng = false)]]
SEXP cuda_write_variable(SEXP image, std::string symbol, SEXP parameter, SEXP value) {
  using namespace gk;
  return with_conditions([&] {
    return write_foreign_variable(image, symbol, CForm(parameter), numbers_in(value, "value"));
  });
}
