// `.gpu()`, from its arguments to its result or its error.
#include <cmath>

#include "arguments.h"
#include "check.h"
#include "cpu/cpu.h"
#include "devices.h"

namespace gk {
namespace {

std::optional<ir::Dim3> read_shape(SEXP given, const char* name) {
  if (given == R_NilValue) return std::nullopt;
  const R_xlen_t count =
      TYPEOF(given) == INTSXP || TYPEOF(given) == REALSXP ? Rf_xlength(given) : 0;
  ir::Dim3 shape = {1, 1, 1};
  bool is_valid = count >= 1 && count <= 3;
  for (R_xlen_t k = 0; is_valid && k < count; ++k) {
    const double size = TYPEOF(given) == INTSXP ? INTEGER_ELT(given, k) : REAL_ELT(given, k);
    is_valid = size >= 0 && size < 0x1p53 && size == std::floor(size);
    if (is_valid) shape[k] = static_cast<std::int64_t>(size);
  }
  if (!is_valid)
    throw ArgumentError("`" + std::string(name) +
                        "` must be one to three whole numbers, none negative.");
  return shape;
}

// R's way out is a jump, which is held here until the launch has stopped.
class RInterrupter : public runtime::Interrupter {
 public:
  bool should_stop() noexcept override {
    try {
      if (!jump_) {
        Rcpp::unwindProtect([] {
          R_CheckUserInterrupt();
          return R_NilValue;
        });
      }
    } catch (...) {
      jump_ = std::current_exception();
    }
    return jump_ != nullptr;
  }

  void resume() const {
    if (jump_) std::rethrow_exception(jump_);
  }

 private:
  std::exception_ptr jump_;
};

void raise(const front::Program& program, const runtime::Report& report,
           const runtime::LaunchShape& shape) {
  if (report.failed_site != 0) {
    const front::Site& site = program.sites.at(report.failed_site - 1);
    package_function("abort_launch")(
        to_r(site.message, report.details.data()), utf8(site.hint), to_r(site.place),
        Rcpp::IntegerVector(report.block.begin(), report.block.end()),
        Rcpp::IntegerVector(report.thread.begin(), report.thread.end()),
        Rcpp::NumericVector(shape.grid.begin(), shape.grid.end()),
        Rcpp::NumericVector(shape.block.begin(), shape.block.end()));
  }
  for (const int warned : report.warned_sites) {
    if (warned == 0) continue;
    const front::Site& site = program.sites.at(warned - 1);
    package_function("warn_launch")(to_r(site.message, report.details.data()), to_r(site.place));
  }
}

SEXP launch(SEXP kernel, SEXP given, const runtime::LaunchRequest& request, SEXP device_name,
            bool checks) {
  if (!Rf_inherits(kernel, "gpukernel_kernel"))
    package_function("refuse_kernel")(Rcpp::List::create(kernel));
  Rcpp::List objects;
  const Kept kept = specialise(kernel, match_arguments(definition_of(kernel), given), objects);
  Specialisation& code = checks ? kept.specialisation->checked() : *kept.specialisation;
  std::optional<Check> check;
  if (checks) check.emplace(code.program, objects);

  runtime::Device* resident = checks                      ? &cpu::device()
                              : device_name == R_NilValue ? device_of_inputs(objects)
                                                          : nullptr;
  runtime::Device& device = resident != nullptr ? *resident : find_device(device_name);
  const runtime::LaunchShape shape = runtime::plan_launch(device, request);
  apply_thread_limit();
  Arguments arguments(code, objects, device);
  if (!shape.is_empty()) {
    static SEXP backend_symbol = Rf_install("backend");
    const auto executable = code.executable(device, find_backend(field(kernel, backend_symbol)),
                                            shape, arguments.slots(), arguments.has_aliases());
    if (check) check->listen(arguments.slots());
    RInterrupter interrupter;
    const runtime::Report report = executable->launch(shape.grid, arguments.slots(), interrupter);
    interrupter.resume();
    arguments.show_output();
    if (check) check->finish(shape);
    raise(code.program, report, shape);
  }
  return arguments.results();
}

}  // namespace
}  // namespace gk

// [[Rcpp::export(rng = false)]]
SEXP launch_kernel(SEXP kernel, SEXP arguments, SEXP grid, SEXP block, SEXP threads, SEXP device,
                   bool check) {
  using namespace gk;
  return with_conditions([&] {
    return launch(kernel, arguments,
                  {read_shape(grid, "gridDim"), read_shape(block, "blockDim"),
                   read_shape(threads, "threads")},
                  device, check);
  });
}
