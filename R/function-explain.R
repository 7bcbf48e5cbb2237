#' See what a function has been compiled to
#'
#' Compiles a function from [gpuFunction()] for these arguments, without running it, and lists its
#' kernels with what was fused into each, its calls of library routines, and the loops that stay
#' serial, with the reason. [showCode()] then shows the code itself.
#'
#' A loop nest can be mapped to threads in several ways, and the sizes at each launch decide which:
#' a thread for each outer iteration (`"outer"`), a warp for each (`"inner"`), a thread for each
#' chunk of iterations (`"serial"`), or a launch for each inner loop (`"host"`). For timing or
#' testing, the option `gpukernel.version` names the mapping to use wherever it is possible.
#'
#' @param .f From [gpuFunction()].
#' @param ... Its arguments.
#' @return A list of the `device` and three data frames: `kernels`, `routines` and `serial`.
#' @examples
#' spread <- gpuFunction(function(x) sum((x - mean(x))^2))
#' explain(spread, faithful$waiting)
#' @export
explain <- function(.f, ...) {
  if (missing(.f) || !is_gpu_function(.f)) abort("`.f` must be a function from `gpuFunction()`.")
  tryCatch(match.call(.f, quote(.f(...)), envir = environment()), error = function(e) {
    abort(sprintf("`...` must be the arguments of `.f`: %s.", conditionMessage(e)))
  })
  list_arguments <- as.function(c(formals(.f), list(argument_list(.f))), baseenv())
  found <- explain_function(compiled_of(.f), list_arguments(...))
  kernels <- Filter(function(kernel) !kernel$is_alternative, found$kernels)
  text <- function(rows, describe) vapply(rows, describe, "")
  code <- function(row) toString(codes_at(row$place))
  structure(class = "gpukernel_explanation", list(
    device = found$device,
    kernels = list2DF(list(
      name = text(kernels, function(kernel) kernel$name),
      operations = text(kernels, function(kernel) toString(kernel$operations)),
      passes = vapply(kernels, function(kernel) kernel$passes, 0L),
      fused = lapply(kernels, function(kernel) codes_at(kernel$fused))
    )),
    routines = unique(data.frame(
      name = text(found$routines, function(row) row$name), code = text(found$routines, code)
    )),
    serial = unique(data.frame(
      code = text(found$serial, code),
      reason = text(found$serial, function(row) serial_reasons[row$reason])
    ))
  ))
}

codes_at <- function(places) {
  unique(vapply(places, function(place) quote_code(place$code), ""))
}

# In the order of array_passes::SerialLoop::Reason.
serial_reasons <- c(
  "its number of iterations is not known beforehand",
  "a variable carries a value from one iteration to the next, or out of the loop",
  "it can be left early",
  "two iterations may touch the same element of an array that it changes",
  "it prints",
  "it calls a library routine, which is parallel itself",
  "it draws from R's own generator, in R's order"
)

#' @export
print.gpukernel_explanation <- function(x, ...) {
  kernels <- x$kernels
  cat(sprintf("%d kernel(s) on %s\n", nrow(kernels), x$device))
  for (k in seq_len(nrow(kernels))) {
    passes <- if (kernels$passes[k] > 1L) sprintf(", in %d passes", kernels$passes[k]) else ""
    cat(sprintf("%s: %s%s\n", kernels$name[k], kernels$operations[k], passes))
    cat(sprintf("    %s\n", kernels$fused[[k]]), sep = "")
  }
  cat(sprintf("Library %s: %s\n", x$routines$name, x$routines$code), sep = "")
  cat(sprintf("Serial: %s\n    because %s\n", x$serial$code, x$serial$reason), sep = "")
  invisible(x)
}
