#include "driver/foreign_source.h"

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
