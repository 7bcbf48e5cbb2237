fill <- function(x, value = 1) {
  i <- globalIndex()
  if (i <= length(x)) x[i] <- value
}

test_that("`types` may be named, in order, or led by VoidType", {
  for (types in list(
    list(value = DoubleType, x = DoublePtrType), list(DoublePtrType, DoubleType),
    list(VoidType, DoublePtrType, DoubleType), list(value = DoubleType, DoublePtrType)
  )) {
    kernel <- compileGPUKernel(fill, types)
    expect_identical(format(kernel), "kernel fill(x: double*, value: double)")
  }
  expect_identical(.gpu(kernel, 1:2, 5L, threads = 2), c(5, 5))
  expect_identical(.gpu(compileGPUKernel(fill, list(DoublePtrType)), 0, threads = 1), 1)
})

test_that("`types` that do not fit the function are refused", {
  expect_refused(compileGPUKernel(fill, list(y = DoublePtrType)), "`y`")
  expect_refused(compileGPUKernel(fill, list(value = DoubleType)), "no type for `x`")
  expect_refused(compileGPUKernel(fill, rep(list(DoubleType), 3)), "3 entries")
  expect_refused(compileGPUKernel(fill, list("double")), "`types`")
})

test_that("without `types`, each launch's arguments decide", {
  kernel <- compileGPUKernel(fill)
  for (value in list(2.5, 2L, TRUE, as.raw(2), 3.5)) {
    expect_identical(.gpu(kernel, vector(typeof(value), 2), value, threads = 2), c(value, value))
  }
  expect_identical(.gpu(kernel, diag(2), threads = 4), matrix(1, 2, 2))
})

test_that("a kernel is named by `name`, by its variable, or else uniquely", {
  module <- ModuleForNVVM()
  compileGPUKernel(fill, list(DoublePtrType), module)
  compileGPUKernel(fill, list(DoublePtrType), module, name = "my.fill")
  for (k in 1:2) compileGPUKernel(function() NULL, module = module)
  expect_named(loadGPUModule(module), c("fill", "my.fill", "kernel", "kernel_1"))
  expect_refused(compileGPUKernel(fill, list(DoublePtrType), module), "already has")
})

test_that("any name serves for a kernel and its arguments", {
  f <- function(`a b`, report, x.length) `a b`[1] <- exp(report) + x.length
  for (name in c("exp", "my kernel", "1st", "caf\u00e9", "llvm.sqrt", "WARP_SZ", "__nv_exp")) {
    expect_identical(.gpu(compileGPUKernel(f, name = name), 0, 0, 2, blockDim = 1), 3, label = name)
  }
})

test_that("a failed compile leaves its module as it was", {
  module <- ModuleForNVVM()
  compileGPUKernel(fill, list(DoublePtrType), module)
  before <- as.vector(as(module, "character"))
  expect_refused(compileGPUKernel(function(x) nchar(x), list(DoubleType), module, "bad"), "nchar")
  expect_refused(compileFunction(function(x) y, DoubleType, list(DoubleType), module, "bad"), "`y`")
  expect_identical(as.vector(as(module, "character")), before)
  expect_s3_class(compileGPUKernel(fill, list(DoublePtrType), module, "bad"), "gpukernel_kernel")
})

test_that("a routine converts its arguments and result, and writes through", {
  module <- ModuleForNVVM()
  compileFunction(function(x) x / 3, FloatType, list(DoubleType), module, "third")
  put <- compileFunction(function(v, k, e) v[k] <- e, VoidType,
                         list(DoublePtrType, Int32Type, DoubleType), module, "store")
  f <- function(x) put(x, 2, third(1L))
  kernel <- compileGPUKernel(f, list(DoublePtrType), module)
  expect_identical(.gpu(kernel, c(0, 0), blockDim = 1), c(0, 11184811 / 2^25))
  expect_fails(.gpu(kernel, 0, blockDim = 1), "out of bounds")
  expect_fails(run_once(function(x) put(x, x[1], 1), 1.5), "as.integer")
  expect_refused(run_once(function(x) put(x, 1, 1), 1L), "array of double")
  expect_bad_argument(.gpu(put, 0, 1L, 1, blockDim = 1), "setGPUKernel")
})

test_that(".insertReturn = FALSE takes a value only from return()", {
  compile <- function(f) compileFunction(f, DoubleType, list(DoubleType), .insertReturn = FALSE)
  expect_refused(compile(function(x) x), "return")
  partly <- compile(function(x) if (x > 0) return(x) else 1)
  expect_identical(in_kernel(function(a) partly(a), 2), 2)
  expect_fails(in_kernel(function(a) partly(a), -2), "return")
})

test_that("setGPUKernel() takes routines or names, and changes all or none", {
  module <- ModuleForNVVM()
  routine <- function(name) compileFunction(fill, VoidType, list(DoublePtrType), module, name)
  first <- routine("first")
  routine("second")
  compileFunction(function() 1, DoubleType, module = module, name = "one")
  expect_refused(setGPUKernel(c("first", "one"), module), "returns a value")
  expect_bad_argument(setGPUKernel("third", module), "third")
  expect_bad_argument(setGPUKernel(first, ModuleForNVVM()), "not a function of the module")
  expect_equal(count_matches(as(module, "character"), '!"kernel"'), 0)
  setGPUKernel(first)
  setGPUKernel(c("first", "second"), module)
  expect_equal(count_matches(as(module, "character"), '!"kernel"'), 2)
  expect_identical(.gpu(loadGPUModule(module)$second, 0, threads = 1), 1)
})

test_that("a module's PTX remembers its kernels, until it is edited", {
  module <- as(compileGPUKernel(fill, list(Int32PtrType)), "Module")
  ptx <- generatePTX(module)
  expect_identical(.gpu(loadGPUModule(ptx)$fill, integer(3), threads = 3), rep(1L, 3))
  expect_bad_argument(loadGPUModule(ptx)$empty, "no kernel named `empty`")
  edited <- loadGPUModule(sub("entry fill", "entry full", ptx))
  expect_bad_argument(.gpu(edited$full, integer(3), threads = 3), "types")
})

test_that("a module keeps its id and layout", {
  layout <- "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-f32:32:32-f64:64:64-n16:32:64"
  module <- ModuleForNVVM("mine", layout)
  compileGPUKernel(fill, list(DoublePtrType), module)
  expect_match(as(module, "character"), "ModuleID = 'mine'")
  expect_match(as(module, "character"), layout, fixed = TRUE)
  expect_match(generatePTX(module), ".entry fill", fixed = TRUE)
  expect_bad_argument(ModuleForNVVM(layout = "e-p:32:32"), "layout")
  expect_bad_argument(ModuleForNVVM(layout = "nonsense"), "layout")
})

test_that("handlers add, replace and remove constructs", {
  with_handlers <- function(f, ...) {
    run_once(f, 4, .options = list(.compilerHandlers = getGPUCompilerHandlers(...)))
  }
  twice <- function(call, ...) bquote(2 * .(call[[2]]))
  expect_identical(with_handlers(function(x) x[1] <- twice(twice(x[1])), twice = twice), 16)
  expect_identical(with_handlers(function(x) x[1] <- sqrt(x[1]), sqrt = twice), 8)
  of_sqrt <- getGPUCompilerHandlers()$sqrt
  expect_identical(with_handlers(function(x) x[1] <- root(x[1]), root = of_sqrt), 2)
  expect_refused(with_handlers(function(x) x[1] <- sqrt(x[1]), sqrt = NULL), "sqrt")
  expect_refused(with_handlers(function(x) while (FALSE) 1, `while` = NULL), "while")
  expect_refused(with_handlers(function(x) again(x), again = function(call, ...) call), "deep")
  expect_error(with_handlers(function(x) bad(x), bad = function(call, ...) stop("mine")), "mine")
})

test_that("external routines are libdevice's or the user's", {
  routines <- getGPUBuiltInRoutines(cbrt = list(DoubleType, DoubleType))
  f <- function(x) x[1] <- cbrt(x[1]) + `__nv_hypot`(3, 4L) + `__nv_fabsf`(-1)
  expect_equal(run_once(f, 27, .options = list(.builtInRoutines = routines)), 9)
  expect_refused(run_once(f, 27), "cbrt")
  expect_refused(run_once(function(x) x[1] <- `__nv_erf`(1, 2), 0), "1 argument")
  absent <- getGPUBuiltInRoutines(cbrt = NULL, nowhere = list(DoubleType, DoubleType))
  g <- function(x) x[1] <- nowhere(x[1])
  expect_bad_argument(run_once(g, 1, .options = list(.builtInRoutines = absent)), "nowhere")
})

test_that(".zeroBased makes the subscripts of a variable count from 0", {
  f <- function(out, x, m) {
    slot <- threadIdx$x
    out[slot] <- x[slot + 1] + x[1] + m[slot, 2]
  }
  kernel <- compileGPUKernel(f, .zeroBased = c(slot = TRUE))
  m <- cbind(0, c(100, 200, 300))
  expect_identical(.gpu(kernel, c(0, 0), c(1, 10, 20), m, blockDim = 2), c(111, 221))
  expect_fails(.gpu(kernel, numeric(3), c(1, 10, 20), m, blockDim = 3), "counting from 0")
  expect_fails(.gpu(compileGPUKernel(f, .zeroBased = c(slot = FALSE)), 0, 1, m, blockDim = 1), "0")
})

test_that(".localVarTypes converts each value of a variable", {
  f <- function(x) {
    v <- x[1]
    x[1] <- v
  }
  as_type <- function(type, x) run_once(f, x, .options = list(.localVarTypes = list(v = type)))
  expect_identical(as_type(FloatType, 1 / 3), 11184811 / 2^25)
  expect_identical(as_type(Int32Type, 3), 3)
  expect_fails(as_type(Int32Type, 2.5), "as.integer")
})

test_that(".checkBounds = FALSE drops the checks", {
  f <- function(x, at) x[at[1]] <- 1
  compile <- function(...) compileGPUKernel(f, list(DoublePtrType, Int32PtrType), ...)
  expect_match(stage_text(compile(), "ir"), "check")
  expect_no_match(stage_text(compile(.checkBounds = FALSE), "ir"), "check")
  expect_identical(.gpu(compile(.checkBounds = FALSE), c(0, 0), 2L, blockDim = 1), c(0, 1))
})

test_that(".fastMath lets a product be fused", {
  f <- function(x) x[1] <- x[1] * x[2] + x[3]
  compile <- function(...) compileGPUKernel(f, list(DoublePtrType), ...)
  expect_match(generatePTX(compile(.fastMath = TRUE)), "fma")
  expect_match(generatePTX(compile()), "mul.rn.f64", fixed = TRUE)
  expect_equal(.gpu(compile(.fastMath = TRUE), c(0.1, 3, 1), blockDim = 1)[1], 1.3)
})

test_that('.abi = "C" has just the declared parameters, and fixes captured values', {
  compile <- function(f) {
    compileGPUKernel(f, list(DoublePtrType, Int32Type), .abi = "C", .checkBounds = FALSE)
  }
  rate <- 2
  kernel <- compile(function(x, n) if (globalIndex() <= n) x[globalIndex()] <- rate)
  expect_equal(count_matches(generatePTX(kernel), "^\\s*\\.param"), 2)
  expect_identical(.gpu(kernel, numeric(3), 2L, threads = 3), c(2, 2, 0))
  expect_refused(compile(function(x, n) x[1] <- length(x)), "abi")
  expect_refused(compile(function(x, n) stop("no")), "abi")
  expect_refused(compileGPUKernel(fill, list(DoublePtrType), .abi = "C"), "checkBounds")
})

test_that("an unknown option is an error", {
  expect_refused(compileGPUKernel(fill, .fastmath = TRUE), "no option `.fastmath`")
  expect_refused(compileFunction(fill, VoidType, list(DoublePtrType), .typo = 1), "`.typo`")
})

test_that("types, kernels and modules print", {
  module <- ModuleForNVVM("shown")
  expect_snapshot({
    list(VoidType, Int8Type, FloatPtrType, pointerType(Int64Type, addrspace = 1))
    compileGPUKernel(fill, module = module)
    compileFunction(function(x) x, DoubleType, list(Int32Type), module, "widen")
    module
    loadGPUModule(module)
    getGPUCompilerHandlers()$`if`
  })
})
