#include "driver/foreign_source.h"

#include "driver/profile.h"
#include "targets/registry.h"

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

runtime::CompiledSource compile_foreign_source(SEXP source,
                                               const std::vector<std::string>& name_expressions,
                                               const std::string& arch,
                                               runtime::SourceOutput output) {
  const ir::CudaSource read = read_cuda_source(source);
  const Step step("compile", read.name, nullptr);
  return targets::toolchain().compile_source(read, name_expressions, arch, output);
}

void refuse_unknown_parameters(SEXP definition) {
  throw ArgumentError("The code does not tell the types of the parameters of `" +
                      front::r::text(front::r::element(definition, "name")) +
                      "`. State them as `types` in `cudaKernel()`.");
}

}  // namespace gk
