#' The R that kernels take
#'
#' A kernel is an R function, run once by each thread. It gives R's answer or an error: what is not
#' supported is refused when it is compiled, with the code quoted.
#' [kernel-functions] lists every function that the compiler knows.
#'
#' @section Values:
#' * **Scalars** are logical, integer, double, complex or raw as in R, or single-precision
#'   (`as.single()`) or 64-bit integers (`as.integer64()`). `globalIndex()`, `length()` and sums of
#'   integers are 64-bit integers.
#' * **Vector expressions** such as `sum((m[i, ] - centre)^2)` become loops in the thread, with no
#'   temporary. [function-language] lists them.
#' * **References** are the kernel's array arguments and its [shared arrays][sharedArray].
#'   `x[i] <- v` writes where all threads see it, and fails if the array cannot hold `v`. A
#'   subscript is truncated, and must then be within its own extent. Only a helper marked by
#'   [deviceFunction()], an [atomic operation][atomicAdd] or `<<-` can write to one from outside the
#'   kernel's own body. An argument that is written can be used only by its own name, as R would
#'   give another name a copy; two arguments can still swap names.
#' * **Other arrays** are values, which copy, promote and give NA past their end as in R: captured
#'   vectors, columns, `c()` of scalars, sequences and [local arrays][localArray].
#' * **Lists and data frames** can be passed, captured or made, and read with `$`, `[[`, `d[i, j]`
#'   and `nrow()`. The field must be a name or a constant. Code that would call a method is refused.
#' * **Factors, dates, times and durations** can be subscripted, compared, and assigned to others of
#'   their class. A number can be added to a date or a time, and two dates can be subtracted.
#'   Wherever the stored numbers would not give R's answer, as in arithmetic on a factor or in
#'   comparing a date with a time, the kernel is refused. `as.integer()` and `as.numeric()` give the
#'   stored numbers.
#' * **Strings, functions and `NULL`** can be passed and captured; each new one costs a compile.
#'
#' @section Code:
#' * All forms of assignment; `if`, `switch`, `for`, `while`, `repeat`, `break`, `next`, `return`.
#'   `for` goes over `:`, `seq()`, `seq_len()`, `seq_along()`, `rev()`, `c()` or an array.
#' * Arithmetic, comparison, logical and bitwise operators; `min`, `max`, `pmin`, `pmax`, `any`,
#'   `all`, `ifelse`, `isTRUE`, `is.*` and `as.*`; the elementary functions, `round` and `signif`;
#'   the gamma and beta functions and their kin; `findInterval` and `%in%`.
#' * The `d`, `p`, `q` and `r` functions of norm, lnorm, unif, exp, logis, cauchy, weibull, gamma,
#'   chisq, beta, t, f, binom, pois, nbinom and geom, without `ncp`; `sample.int()` and
#'   `sample()`.
#' * Helpers and closures, which are inlined, with named, default, lazy and `...` arguments, but no
#'   recursion. Names resolve as in R, and captured values and helpers are those at the launch. Only
#'   `threadIdx`, `blockIdx`, `blockDim` and `gridDim` come before outer variables of their names.
#' * `local()`, `missing()`, `match.arg()` and `match.fun()`. A closure that a helper returns inside
#'   a loop lasts until the next iteration calls that helper again.
#' * `stop()` and `stopifnot()`; `print()`, `cat()`, `message()` and `warning()`, which are shown in
#'   thread order after the launch. Their text can use `paste()`, `sprintf()` and `format()`.
#'
#' @section Accuracy:
#' `+`, `-`, `*`, `/`, `sqrt()` and comparisons give R's bits on every device. Elementary functions
#' are within 2 ulp. Distribution functions are within a relative 1e-12, or 1e-10 if built on the
#' incomplete gamma or beta function; where R is less accurate, they keep to the true value.
#' Integer overflow gives NA, and an invalid argument NaN, each with one warning after the launch.
#'
#' @section Differences from R:
#' * Array arguments and shared arrays are references: `x[i] <- v` changes the array for every
#'   thread, where R would change a local copy. A subscript outside such an array is an error, where
#'   R would give NA or extend the vector.
#' * A length, `globalIndex()` or `1:n` has 64 bits, so it gives the true value where R overflows.
#' * The last digits of library functions and of sums over threads may differ.
#' * Random numbers come from Philox4x32-10, keyed by two draws from R's generator. They follow
#'   [set.seed()], and depend on the thread's `globalIndex()` but not on the block shape or device.
#' * `sample.int()` does not reject draws: each probability is within a relative 2^-26 of 1/n.
#' * An array of one dimension is a plain vector, with no `dim()`.
#' * Some infinite parameters of a distribution give the limit where R gives NaN.
#' * In a long array made in the kernel, `findInterval()` checks only the elements that it reads.
#'   A `gpuArray` is fetched and checked at each launch, unless `checkSorted = FALSE`.
#' * Arithmetic may turn NA into NaN. `%%` of huge numbers brings no warning of lost accuracy.
#'
#' @section Limits:
#' | What | Limit |
#' |---|---|
#' | Nesting of calls, apart from chains such as `a + b + c` | 1,000 |
#' | Calls, names and constants in the code once helpers are inlined | 500,000 |
#' | Elements of a vector or list made by `c()` or `list()`; depth of such a list | 100,000; 32 |
#' | Numbers in the message of a `stop()`, or of other output | 4, or 12 |
#' | Messages shown from one launch (beyond it, a warning and an arbitrary choice) | 10,000 |
#' | Threads in a block | 1,024 |
#' | Shared arrays of a block; local arrays of a thread | 48 KiB; 512 KiB |
#'
#' @examples
#' collatz_steps <- function(n) {
#'   steps <- 0L
#'   while (n != 1) {
#'     n <- if (n %% 2 == 0) n / 2 else 3 * n + 1
#'     steps <- steps + 1L
#'   }
#'   steps
#' }
#' kernel <- compileGPUKernel(function(steps) {
#'   i <- globalIndex()
#'   if (i <= length(steps)) steps[i] <- collatz_steps(i)
#' })
#' identical(.gpu(kernel, integer(100), threads = 100), sapply(1:100, collatz_steps))
#' @name kernel-language
NULL
