# Each exported function, with each argument in turn made odd, gives a value or a classed error that
# names the argument. A new export needs only good values for arguments whose names are new.

one <- function(x) x[1] <- 1
cuda_source <- "__device__ int v; template <class T> __global__ void put(T* x) { *x = v; }"

good <- new.env()
good_for <- function(...) {
  code <- eval(substitute(alist(...)))
  for (name in names(code)) do.call(delayedAssign, list(name, code[[name]], good, good))
}
good_for(
  fun = one, f = one, returnType = DoubleType, type = DoubleType, expr = 1,
  kernel = compileGPUKernel(one, list(DoublePtrType), name = "one"), .kernel = kernel,
  program = compileCUDA(cuda_source, nameExpressions = "put<int>"), expression = "put<int>",
  loaded = loadGPUModule(program), stream = gpuStream(), event = gpuEvent(), start = event,
  end = event, g = asDeviceGraph(cbind(1:3, 2:4)), from = 1, u = 1, e = 1, n = 1
)

# Where a function's arguments are not the usual ones. These are evaluated for each call.
own_arguments <- list(
  .gpu = alist(x = 0, blockDim = 1),
  asDeviceGraph = alist(x = cbind(1:3, 2:4)),
  compileCUDA = alist(code = cuda_source),
  compileFunction = alist(types = list(DoublePtrType)),
  compileGPUKernel = alist(
    .zeroBased = NULL, .localVarTypes = NULL, .checkBounds = TRUE, .fastMath = FALSE, .abi = "R",
    .link = NULL
  ),
  cudaKernel = alist(module = loaded, name = "put<int>"),
  explain = alist(.f = compile_whole(function(x) x + 1), x = 1),
  fixPTXCodeForNVVM = alist(code = ""),
  generateCUBIN = alist(x = kernel), generateLTOIR = alist(x = kernel),
  generateOptiXIR = alist(x = program), generatePTX = alist(x = kernel),
  getGPUBuiltInRoutines = alist(entry = NULL), getGPUCompilerHandlers = alist(entry = NULL),
  gpuArray = alist(x = 0),
  gpuFunction = alist(.fastMath = FALSE),
  gpuVariable = alist(module = loaded, name = "v"),
  `gpuVariable<-` = alist(module = loaded, name = "v", value = 1L),
  loadGPUModule = alist(x = kernel$module),
  setGPUKernel = alist(funs = "one", module = kernel$module)
)

# Objects that have one of the package's classes, and have lost what was in them.
classes <- c(getNamespaceInfo("gpukernel", "S3methods")[, 2L], "gpukernel_kernel")
dead <- lapply(unique(classes), function(class) structure(new.env(), class = class))
huge <- list(1:2^45) # It takes no memory until its elements are asked for.

required_of <- function(f) {
  setdiff(names(formals(f))[vapply(formals(f), identical, NA, quote(expr = ))], "...") # nolint
}

good_arguments <- function(name, f) {
  needed <- setdiff(required_of(f), names(own_arguments[[name]]))
  c(sapply(needed, get, good, simplify = FALSE), lapply(own_arguments[[name]], eval, good))
}

describe <- function(x) {
  if (is.object(x) || length(x) > 9L) return(paste0("<", class(x)[1L], ">"))
  strtrim(deparse(x)[1L], 30L)
}

# An argument of the right kind may be refused for what it holds, or for how it fits another.
is_about_contents <- function(condition, name, odd) {
  inherits(condition, c("gpukernel_compile_error", "gpukernel_device_error")) ||
    is.function(odd) ||
    switch(name,
      .args = is.list(odd), name = says(condition, "no kernel named"),
      type = says(condition, "`value`"), g = says(condition, "from 1 to 0"), FALSE
    )
}

faults_with <- function(name, f, arguments, odds = c(oddities, dead, huge)) {
  unlist(lapply(odds, function(odd) {
    arguments[name] <- list(odd)
    condition <- condition_of(do.call(f, arguments, quote = TRUE))
    if (is.null(condition)) return(NULL)
    is_named <- says(condition, paste0("`", name)) || is_about_contents(condition, name, odd)
    if (!is_named || !is.null(fault_of(stop(condition)))) {
      sprintf("%s = %s: %s", name, describe(odd), conditionMessage(condition))
    }
  }))
}

fault_without <- function(name, f, arguments) {
  condition <- condition_of(do.call(f, arguments[names(arguments) != name], quote = TRUE))
  is_named <- inherits(condition, "gpukernel_error") && says(condition, paste0("`", name))
  if (!is.null(condition) && !is_named) sprintf("no %s: %s", name, conditionMessage(condition))
}

for (name in if (!is_repeated()) sort(getNamespaceExports("gpukernel"))) {
  f <- getExportedValue("gpukernel", name)
  # In a kernel they are constructs, which have a test of their own.
  # The steps of a pipe take code, and are tested with the pipes.
  if (name %in% c("invoke", "iterate", "wlPipe", "wlUnique", "worklist")) next
  if (!is.function(f) || isS4(f) || "only_in_kernel" %in% all.names(body(f))) next
  test_that(sprintf("%s() names a bad argument", name), {
    arguments <- tryCatch(
      {
        arguments <- good_arguments(name, f)
        utils::capture.output(do.call(f, arguments, quote = TRUE))
        arguments
      },
      gpukernel_device_error = function(e) skip("needs a GPU or the CUDA toolkit")
    )
    names <- setdiff(c(names(formals(f)), names(arguments)), "...")
    expect_no_faults(lapply(names, faults_with, f, arguments))
    expect_no_faults(lapply(required_of(f), fault_without, f, arguments))
  })
}

test_that("a launch names a bad shape or option", {
  skip_if_repeated()
  launch <- function(threads = 1, ...) {
    old <- options(list(...))
    on.exit(options(old))
    .gpu(good$kernel, 0, threads = threads)
  }
  names <- c("threads", "gpukernel.device", "gpukernel.backend", "gpukernel.threads")
  expect_no_faults(lapply(names, faults_with, launch, list(), oddities))
})

test_that("a damaged array is named by the call that is given it", {
  skip_if_repeated()
  short <- gpuArray(1)
  short$bytes <- raw(2)
  for (array in list(short, structure(new.env(), class = "gpuArray"))) {
    expect_bad_argument(.gpu(good$kernel, array, threads = 1), "x")
    expect_bad_argument(compile_whole(function(a, b) a + b)(1, array), "b")
  }
})
