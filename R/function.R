#' Make an ordinary R function fast
#'
#' `gpuFunction()` takes any R function, and gives one with the same arguments and the same answer.
#' It compiles the parts that gain by it, and R runs the rest. Vector operations, apply calls and
#' loops are fused into few kernels, which run on every core of the CPU or on a GPU. [explain()]
#' shows what became of each line, and [function-language] says what can be compiled.
#'
#' The function is compiled at its first call, and again for each new combination of types. A single
#' number is a type of its own; other lengths share their code. Captured values and helpers are
#' those at the call. An argument is evaluated when it is first used, as in R. Compiled code is kept
#' on disk for later sessions: see [gpuCache()].
#'
#' The compiler speculates on the usual case of each operation, such as operands of equal length and
#' subscripts within bounds. When a speculation fails, the function is compiled without it and *runs
#' again from the start*. That changes only the time: output and warnings are not repeated, and
#' values, types and random draws never depend on earlier calls. The second run speculates less, so
#' it is usually the last. A third is needed if single subscripts inside a loop also turn out to be
#' negative or out of bounds.
#'
#' A string that is passed is data, so a new value needs no new code, unless the function needs its
#' text to be compiled, as it does for the name of a column or a method.
#'
#' @section What R runs:
#' If the whole function cannot be compiled, R runs it, and its loops, its apply calls and its
#' operations on long vectors become compiled *regions*. The same is done for the helpers that it
#' calls, and for the functions that it hands to [optim()], [lapply()] and their kin. R's own
#' functions run as they are. Formulas, `match.call()`, `on.exit()`, `tryCatch()`, environments and
#' methods work as usual, because it is R that deals with them.
#'
#' R also runs a long function that has no loop if its data are only a few numbers, since compiling
#' it would take far longer than it saves.
#'
#' A loop that holds something which cannot be compiled is run by R, with regions inside it. If that
#' part is under an `if`, the loop is compiled without it. Should a call then take that branch, R
#' runs the loop from its start, and repeats no output. It does the same when compiled code fails
#' for any reason but your own `stop()`, so that you get R's answer or R's error.
#'
#' The first time that R runs a loop, an apply call or a recursion, a message of class
#' `gpukernel_fallback` gives the cause. `suppressMessages(classes = "gpukernel_fallback")` hides
#' it. With `strict = TRUE` nothing is left to R, and one error names every obstacle. A function
#' that is given `.compilerHandlers`, `.builtInRoutines` or `.link` is always strict.
#'
#' @section Devices:
#' With a `device`, the option `gpukernel.device` or a [gpuArray] among its data, the function runs
#' there. Given a `gpuArray`, it returns its arrays as `gpuArray`s, and short vectors such as
#' `c(a, b)` as R's own. If R must run the function, the `gpuArray`s among its arguments are fetched
#' first, and its results are R's own.
#'
#' Otherwise each kernel goes to the default GPU if its estimated work repays the copies, at once or
#' over the rounds of a loop, and [explain()] gives the reasons. The estimate counts the option
#' `gpukernel.threads`, the GPU's speed in double precision, and the cost of starting CUDA, which is
#' not started until some work is worth it. If the GPU is full or unavailable, or the process was
#' forked after CUDA had started, the call runs on the CPU. The two devices can differ in the last
#' digits, so name one where those must be the same on every machine.
#'
#' @section Random numbers:
#' By default, draws follow [set.seed()] and do not depend on the device or the number of threads,
#' but they are not R's numbers. With `random = "R"` the code calls R's own generators in R's order,
#' so a seed gives R's numbers under any [RNGkind()], and `.Random.seed` ends as it would in R.
#' Loops and apply calls that draw are then serial, and the rest is as parallel as before.
#' With the default, a call that R runs draws from R's generator, and a region from the package's.
#' A compiled function that another one calls as a helper draws as its caller does.
#'
#' The kinds `"Box-Muller"` and `"user-supplied"` keep state outside `.Random.seed`. With them R
#' runs the code that draws. Under `strict = TRUE` it is compiled, and it is an error if it must run
#' again after it has drawn.
#'
#' @param f A function.
#' @param device As for [.gpu()].
#' @param ... The options `.fastMath`, `.useFloat`, `.compilerHandlers`, `.builtInRoutines` and
#'   `.link`, as for [compileGPUKernel()].
#' @param strict Whether to refuse a function unless all of it compiles.
#' @param random `"parallel"` for the package's generator, or `"R"` for R's own.
#' @return A function with the formals of `f`. It survives [saveRDS()] as a kernel does.
#' @seealso [explain()] shows what it has been compiled to.
#' @examples
#' log_likelihood <- function(p, x) -sum(dnorm(x, p[1], exp(p[2]), log = TRUE))
#' fast <- gpuFunction(log_likelihood)
#' optim(c(0, 0), fast, x = faithful$eruptions)$par
#'
#' # R fits the model, and the loop is compiled.
#' smooth_residuals <- gpuFunction(function(data, rate) {
#'   r <- residuals(lm(dist ~ speed, data))
#'   for (i in 2:length(r)) r[i] <- rate * r[i] + (1 - rate) * r[i - 1]
#'   r
#' })
#' explain(smooth_residuals, cars, 0.3)
#' @export
gpuFunction <- function(f, device = NULL, ..., strict = FALSE, random = "parallel") {
  check_given(f)
  if (typeof(f) != "closure") {
    hint <- if (is.primitive(f)) "Wrap a primitive: `function(x) sum(x)`."
    abort("`f` must be an R function.", hint = hint)
  }
  name <- choose_name(NULL, substitute(f), NULL, "function")
  if (!is.null(device)) device <- device_id(device)
  known <- c(".fastMath", ".useFloat", ".compilerHandlers", ".builtInRoutines", ".link")
  options <- check_options(list(...), known)
  if (is_gpu_function(f)) f <- compiled_of(f)$definition$fun
  definition <- define(f, VoidType, NULL, name, options, is_kernel = TRUE, is_whole = TRUE)
  if (check_choice(random, c("parallel", "R"), "random") == "R") definition$draws_from_r <- TRUE
  # R knows nothing of handlers and routines.
  needs_compiler <- any(lengths(options[c(".compilerHandlers", ".builtInRoutines", ".link")]) > 0L)
  definition$may_fall_back <- !check_flag(strict, "strict") && !needs_compiler
  fields <- list(
    definition = definition, format = format_stamp(), device = device, cache = raw()
  )
  entry_point(list2env(fields, parent = emptyenv()))
}

# The function that users call. If R must run the source, it does so in this function's own frame.
entry_point <- function(compiled) {
  scope <- new.env(parent = topenv())
  scope$.compiled <- compiled
  wrapper <- as.function(c(formals(compiled$definition$fun), entry_code), scope)
  # `R CMD check` looks here for the names in the defaults of a package's function.
  home <- environment(compiled$definition$fun)
  if (isNamespace(topenv(home))) parent.env(scope) <- parent.env(home)
  structure(wrapper, class = c("gpuFunction", "function"))
}

# A call of one of the routines of src/api_regions.cpp, which works in any environment.
routine_call <- function(name, ...) {
  as.call(list(quote(.External2), call("$", topenv(), as.name(name)), ...))
}

# A saved function holds this call, so the routine's name is part of the saved format. As byte code
# it leaves nothing on R's stack of calls, and looks up no name that could be an argument's. It is
# compiled as the package is installed, since R's compiler takes longer to load than code on disk.
entry_code <- compiler::compile(
  routine_call("gpukernel_run_in_frame"), topenv(), list(optimize = 3L, suppressAll = TRUE)
)

compiled_of <- function(f) environment(f)$.compiled

is_gpu_function <- function(f) inherits(f, "gpuFunction") && is.environment(compiled_of(f))

#' @export
print.gpuFunction <- function(x, ...) {
  cat("<compiled by gpuFunction()>\n")
  source <- compiled_of(x)$definition$fun
  environment(source) <- globalenv()
  print(source, ...)
  invisible(x)
}
