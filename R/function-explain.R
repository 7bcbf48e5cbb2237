#' See what is compiled, and what R runs
#'
#' Gives a verdict on a function from [gpuFunction()] for these arguments, and then lists its source
#' and that of its helpers, a line at a time. [showCode()] shows the compiled code itself.
#'
#' | Mark | Meaning |
#' |---|---|
#' | `parallel` | It is compiled, and its elements or iterations are shared among threads. |
#' | `partly` | It is a compiled loop with a parallel part, such as the terms of a running total. |
#' | `serial` | It is a compiled loop whose iterations run in order. The reason follows. |
#' | `compiled` | It is compiled, and has no loop of its own. |
#' | `R` | R runs it. The reason follows, unless the line simply has nothing to gain. |
#' | `not run` | It is a loop that this call did not come to. |
#'
#' A function that compiles whole is planned but not run. Otherwise the types that its regions meet
#' are known only as it runs, so `explain()` **calls it**. It hides the output, messages and
#' warnings and restores the random seed, but other effects take place.
#'
#' If there is a GPU and no device is named, the listing ends with the device that each kernel goes
#' to, and why. For a function that is not run, that is a forecast from the arguments' sizes.
#'
#' A loop nest can be mapped to threads in several ways, and the sizes at each launch decide which:
#' a thread for each outer iteration (`"outer"`), a warp for each (`"inner"`), a thread for each
#' chunk of iterations (`"serial"`), or a launch for each inner loop (`"host"`). A GPU can also give
#' each iteration a block (`"block"`) or several blocks (`"team"`). For timing or testing, the
#' option `gpukernel.version` names the mapping to use wherever it is possible.
#'
#' @param .f From [gpuFunction()].
#' @param ... Its arguments.
#' @return A list of the `verdict`, the `device` and five data frames. `lines` is what is printed.
#'   `kernels` has what was fused into each kernel, `routines` the calls of library routines, and
#'   `serial` the compiled loops that stay serial, wholly or partly. `choices` has the device of
#'   each kernel and routine, the reason, and the times of one launch that were estimated for the
#'   choice, if any.
#' @examples
#' spread <- gpuFunction(function(x) sum((x - mean(x))^2))
#' explain(spread, faithful$waiting)
#' @export
explain <- function(.f, ...) {
  if (missing(.f) || !is_gpu_function(.f)) abort("`.f` must be a function from `gpuFunction()`.")
  tryCatch(match.call(.f, quote(.f(...)), envir = environment()), error = function(e) {
    abort(sprintf("`...` must be the arguments of `.f`: %s.", conditionMessage(e)))
  })
  compiled <- compiled_of(.f)
  record <- record_call(compiled, function() entry_point(compiled)(...))
  plans <- lapply(record$plans, `[[`, "plan")
  rows <- function(part) do.call(c, lapply(unname(plans), `[[`, part))
  kernels <- Filter(function(kernel) !kernel$is_alternative, rows("kernels"))
  text <- function(rows, describe) vapply(rows, describe, "")
  code <- function(row) toString(codes_at(row$place))
  found <- list(
    device = c(setdiff(text(plans, function(plan) plan$device), "cpu"), "cpu")[[1L]],
    lines = list_source(compiled, record, kernels, rows("routines"), rows("serial")),
    kernels = list2DF(list(
      name = text(kernels, function(kernel) kernel$name),
      operations = text(kernels, function(kernel) toString(kernel$operations)),
      passes = vapply(kernels, function(kernel) kernel$passes, 0L),
      fused = lapply(kernels, function(kernel) codes_at(kernel$fused))
    )),
    routines = unique(data.frame(
      name = text(rows("routines"), function(row) row$name), code = text(rows("routines"), code)
    )),
    serial = unique(data.frame(
      code = text(rows("serial"), code),
      reason = text(rows("serial"), function(row) serial_reasons[[row$reason]])
    )),
    choices = list_choices(kernels, rows("routines"))
  )
  verdict <- verdict_on(compiled, record, found)
  structure(c(list(verdict = verdict), found), class = "gpukernel_explanation")
}

list_choices <- function(kernels, routines) {
  steps <- c(kernels, routines)
  field <- function(name, type) vapply(steps, function(step) step$choice[[name]], type)
  # Of the operations that were fused, the last takes the results of the others.
  code <- function(step) toString(utils::tail(codes_at(c(step$fused, step$place)), 1L))
  unique(data.frame(
    name = vapply(steps, function(step) step$name, ""), code = vapply(steps, code, ""),
    device = field("device", ""), reason = unname(choice_reasons[field("reason", 0L)]),
    cpu_seconds = field("cpu_seconds", 0), gpu_seconds = field("gpu_seconds", 0)
  ))
}

# In the order of Verdict::Reason.
choice_reasons <- c(
  named = "that device was named",
  no_gpu = "there is no GPU that this process can use",
  "the GPU was full or unavailable",
  "this `RNGkind()` cannot take back its draws, so the call cannot move",
  "its size is known only as it runs, and may take it to the GPU then",
  "it has too little work for a GPU",
  "it has too few threads for a GPU",
  "this GPU is slow in double precision",
  "the CPU is faster",
  "its arrays do not fit in the GPU's memory",
  "the GPU would save less than the copies cost",
  "the GPU would save less than it costs to start it and to move the call",
  "the GPU is faster, copies included",
  "the GPU repays the copies after some rounds of the loop",
  "its data are on the GPU already"
)

# Makes the call quietly. Gives the `plans` of what was compiled and the `fallbacks` of what was
# not, each with its `unit`: a region, or the compiled function.
record_call <- function(compiled, call) {
  record <- list2env(list(plans = list(), fallbacks = list(), has_begun = FALSE))
  record$compiled <- compiled
  outer <- the$explanation
  seed <- globalenv()$.Random.seed
  on.exit({
    the$explanation <- outer
    set_explaining(!is.null(outer))
    if (!is.null(seed)) assign(".Random.seed", seed, globalenv())
  })
  the$explanation <- record
  set_explaining(TRUE)
  utils::capture.output(invisible(suppressMessages(suppressWarnings(call()))))
  record
}

begin_explained_call <- function(compiled) {
  record <- the$explanation
  is_first <- !record$has_begun && identical(compiled, record$compiled)
  if (is_first) record$has_begun <- TRUE
  is_first
}

note_unit <- function(list, unit, ...) {
  record <- the$explanation
  is_own <- identical(unit, record$compiled) || identical(unit$compiled, record$compiled)
  if (is_own) record[[list]][[object_address(unit)]] <- list(unit = unit, ...)
}

note_plan <- function(unit, plan) note_unit("plans", unit, plan = plan)

explain_fallback <- function(unit, reason) note_unit("fallbacks", unit, reason = reason)

counted <- function(n, noun) sprintf("%d %s%s", n, noun, if (n == 1L) "" else "s")

verdict_on <- function(compiled, record, found) {
  name <- compiled$definition$name
  subject <- if (name == "function") "the function" else sprintf("`%s`", name)
  devices <- paste(unique(c(found$device, found$choices$device)), collapse = " and ")
  kernels <- sprintf("%s on %s", counted(nrow(found$kernels), "kernel"), devices)
  loops <- found$lines$mark[found$lines$is_loop]
  whole <- record$fallbacks[[object_address(compiled)]]
  start <- if (is.null(whole)) {
    sprintf("All of %s is compiled, with %s.", subject, kernels)
  } else if (length(record$plans) > 0L) {
    regions <- counted(length(record$plans), "region")
    sprintf("R runs %s, with %s compiled and %s.", subject, regions, kernels)
  } else {
    sprintf("R runs all of %s.", subject)
  }
  if (length(loops) == 0L) return(start)
  partly <- if (any(loops == "partly")) sprintf(" %d partly parallel,", sum(loops == "partly"))
  sprintf(
    "%s Loops: %d parallel,%s %d serial, %d run by R.",
    start, sum(loops == "parallel"), toString(partly), sum(loops == "serial"), sum(loops == "R")
  )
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
  "it draws from R's own generator, in R's order",
  partly = "what depends on earlier iterations runs in order; with enough work the rest is parallel"
)

#' @export
print.gpukernel_explanation <- function(x, ...) {
  lines <- x$lines
  cat(x$verdict, "\n", sep = "")
  number <- format(ifelse(is.na(lines$line), "", lines$line), justify = "right")
  indent <- strrep("  ", lines$depth)
  text <- trimws(sprintf("%-8s %s %s%s", lines$mark, number, indent, lines$code), "right")
  margin <- strrep(" ", 12L + nchar(number) + nchar(indent))
  text <- ifelse(nzchar(lines$reason), sprintf("%s\n%s# %s", text, margin, lines$reason), text)
  is_first <- c(TRUE, lines$owner[-1L] != lines$owner[-nrow(lines)])
  cat(ifelse(is_first, sprintf("\n%s\n%s", lines$owner, text), text), sep = "\n")
  chosen <- x$choices[!x$choices$reason %in% choice_reasons[c("named", "no_gpu")], ]
  if (nrow(chosen) > 0L) {
    rows <- sprintf("%-8s %s\n           # %s", chosen$device, chosen$code, chosen$reason)
    cat("\nDevices", rows, sep = "\n")
  }
  invisible(x)
}
