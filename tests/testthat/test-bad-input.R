# Whatever is given, the outcome is a value or one of the package's own errors.

oddities <- list(
  NULL, NA, NA_character_, "", "text", c("a", "b"), character(), -1, 0, 2.5, Inf, NaN, 1:5, 1i,
  raw(1), TRUE, list(), list(NULL), list(a = list(1)), sum, `if`, function(...) NULL, quote(x),
  quote(f(x)), expression(1), y ~ x, new.env(), matrix(0, 0, 0), factor("a"), iris, pairlist(1),
  "\xff", VoidType, DoubleType, DoublePtrType, ComplexType
)

# NULL, or what went wrong.
fault_of <- function(code) {
  error <- tryCatch(
    withCallingHandlers(
      utils::capture.output(invisible(code)),
      gpukernel_warning = function(w) invokeRestart("muffleWarning")
    ),
    error = identity, warning = identity
  )
  if (!inherits(error, "condition")) return(NULL)
  text <- conditionMessage(error)
  if (!inherits(error, "gpukernel_error") || grepl("Internal error", text, useBytes = TRUE)) text
}

# Replaces each argument in turn by each oddity.
expect_robust <- function(f, ...) {
  faults <- character()
  for (name in names(list(...))) {
    for (k in seq_along(oddities)) {
      arguments <- lapply(list(...), function(x) if (is.call(x)) eval(x) else x)
      arguments[name] <- oddities[k]
      fault <- fault_of(do.call(f, arguments, quote = TRUE))
      faults <- c(faults, sprintf("%s = %s: %s", name, deparse(oddities[[k]])[1L], fault))
    }
  }
  expect(length(faults) == 0L, paste(c(deparse(substitute(f)), faults), collapse = "\n"))
}

one <- function(x) x[1] <- 1
types <- list(x = DoublePtrType)

test_that("the compiler's functions name a bad argument", {
  expect_robust(
    compileGPUKernel, fun = one, types = types, module = quote(ModuleForNVVM()), name = "one",
    .compilerHandlers = getGPUCompilerHandlers(), .builtInRoutines = list(), .insertReturn = TRUE,
    .useFloat = TRUE, .zeroBased = NULL, .localVarTypes = NULL, .checkBounds = TRUE,
    .fastMath = FALSE, .abi = "R"
  )
  expect_robust(
    compileFunction, fun = one, returnType = DoubleType, types = types,
    module = quote(ModuleForNVVM()), name = "one"
  )
  expect_robust(ModuleForNVVM, id = "id", layout = DefaultGPULayout)
  expect_robust(setGPUKernel, funs = "one", module = as(compileGPUKernel(one, types), "Module"))
  expect_robust(getGPUCompilerHandlers, entry = NULL)
  expect_robust(getGPUBuiltInRoutines, entry = NULL)
  expect_robust(pointerType, type = DoubleType, noClass = FALSE, addrspace = 0)
  expect_robust(deviceFunction, f = one)
})

test_that("the functions that give code name a bad argument", {
  kernel <- compileGPUKernel(one, types)
  expect_robust(generatePTX, x = kernel, arch = "sm_75", backend = "llvm")
  expect_robust(fixPTXCodeForNVVM, code = "")
  expect_robust(showCode, kernel = kernel, stage = "ir")
  expect_robust(loadGPUModule, x = kernel$module)
})

test_that("a launch names a bad argument", {
  for (kernel in list(compileGPUKernel(one, types), compileGPUKernel(one))) {
    expect_robust(.gpu, .kernel = kernel, x = 0, .args = NULL, gridDim = 1, blockDim = 1)
  }
  expect_robust(.gpu, .kernel = kernel, x = 0, threads = 1, device = NULL)
  expect_robust(gpuArray, x = 0, type = NULL, device = NULL)
  with_options <- function(...) {
    old <- options(list(...))
    on.exit(options(old))
    .gpu(kernel, 0, threads = 1)
  }
  expect_robust(
    with_options, gpukernel.device = "cpu", gpukernel.backend = "llvm", gpukernel.threads = 1
  )
})

test_that("each construct survives arguments of every kind and number", {
  withr::local_seed(1)
  pool <- c(
    alist(x, m, n, x[1], 2L, NA, NULL, "text", sqrt, list(p = 1), c(1, 2), 1:3, as.raw(1), 1i),
    alist(threadIdx, if (n > 0) 1, if (n > 0) x else m, return(), function(p) p, ), # nolint
    lapply(c("...", "..1"), as.name),
    list(c(1, 2), numeric(), NA_character_, list(1), globalenv())
  )
  f <- function(x, m, n) NULL
  types <- list(DoublePtrType, Int32PtrType, Int32Type)
  faults <- character()
  # R itself cannot print a malformed `function`.
  for (name in setdiff(names(getGPUCompilerHandlers()), "function")) {
    for (count in c(0, 1, 1, 1, 2, 2, 2, 3, 3, 4)) {
      code <- as.call(c(as.name(name), sample(pool, count, replace = TRUE)))
      body(f) <- bquote(x[1] <- .(code))
      fault <- fault_of(compileGPUKernel(f, types))
      label <- function() toString(c(name, as.character(as.list(code)[-1L])))
      if (!is.null(fault)) faults <- c(faults, paste0(label(), ": ", fault))
    }
  }
  expect(length(faults) == 0L, paste(faults, collapse = "\n"))
})
