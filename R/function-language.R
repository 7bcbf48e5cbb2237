#' The R that gpuFunction() compiles
#'
#' [gpuFunction()] compiles the [code of a kernel][kernel-language], except the functions for
#' threads, and applies it to whole vectors, matrices, lists and data frames. This page says what
#' else it compiles. R runs all other code, or with `strict = TRUE` it is refused by name.
#' [kernel-functions] lists every function that the compiler knows, with its arguments.
#'
#' @section Data:
#' * **Vectors, matrices and arrays** of logical, integer, double, complex or raw values are copied,
#'   promoted and recycled as in R, and keep their `names`, `dim` and `dimnames`. The same holds for
#'   [gpuArray]s, whose floats stay floats.
#' * **Strings** can be subscripted, compared by `==`, matched, and used as names. Those that are
#'   passed or captured can also be sorted, used as groups, and converted to numbers. In `paste()`,
#'   all arguments but the last must be constants; the last can be a vector of strings or of
#'   integral numbers. Strings that are made from numbers cannot be matched with others.
#' * **Factors and tables** work as in R. Dates, times and durations can be subscripted, assigned,
#'   compared, added, subtracted and sorted, and work in `difftime()`, `min()`, `max()`, `mean()`
#'   and `diff()`. For anything more, take `as.numeric()` first.
#' * **Lists** that are written out can hold anything. One whose length depends on the data, from
#'   `lapply()`, `split()` or a loop, has elements of one form: all vectors or matrices, or all
#'   lists or data frames with the same fields. [structure()] and `class<-` can mark a result.
#' * **A variable may change its form** from one path or iteration to the next, as when it is NULL
#'   and later a list, a list that gains a field, or one of several functions. It can have up to
#'   eight forms, and a call that uses it is compiled once for each.
#' * **Data frames** and tibbles can be subscripted, assigned to, split, bound and used in
#'   arithmetic, and by `with()` and `subset()`. A loop can choose which of up to 64 columns to
#'   assign, but the name of a new column must be a constant. A data frame that is made from a
#'   matrix or a table can only be returned, as can what `sapply()` makes of lists.
#' * **Other attributes and classes** are kept where R keeps them, as are a time series' times.
#'   Combining series with different times is refused.
#'
#' @section Functions:
#' | Family | Functions |
#' |---|---|
#' | Subscripts | `[`, `[[`, `$` and their assignments, `head`, `tail`, `which`, `ifelse` |
#' | Vectors | `c`, `rep`, `rev`, `seq`, `append`, `diff`, `embed`, `filter`, `rle`, `na.omit` |
#' | Totals | `sum`, `prod`, `mean`, `min`, `max`, `range`, `any`, `all`, `which.max`, `cumsum` |
#' | Spread | `var`, `sd`, `cov`, `cor`, `median`, `quantile`, `IQR`, `mad`, `scale`, `dist` |
#' | Order | `sort`, `order`, `rank`, `unique`, `duplicated`, `match`, `union`, `identical` |
#' | Matrices | `matrix`, `array`, `t`, `aperm`, `diag`, `cbind`, `outer`, `sweep`, `rowSums` |
#' | Algebra | `%*%`, `crossprod`, `kronecker`, `solve`, `det`, `chol`, `backsolve`, `norm` |
#' | Groups | `factor`, `cut`, `table`, `tabulate`, `rowsum`, `tapply`, `ave`, `split` |
#' | Functions | `sapply`, `vapply`, `mapply`, `apply`, `replicate`, `Reduce`, `do.call` |
#' | Random | `sample`, `sample.int`, `rnorm` and the other generators |
#'
#' Related functions, such as `rbind`, `colMeans`, `lapply` and `cummax`, work too. Formulas,
#' model fitting, optimisers, `eigen`, `svd`, `qr`, `fft`, `tryCatch`, environments and recursion
#' are left to R.
#'
#' @section Constants:
#' R evaluates these calls as the code is compiled, if their arguments are constants of at most 256
#' elements. The function is compiled again if the locale or one of the options `digits`, `scipen`
#' and `OutDec` changes. A call that stops or warns is left to R.
#'
#' | Family | Functions |
#' |---|---|
#' | Choices | `match.arg`, `pmatch`, `charmatch` |
#' | Text | `paste`, `sprintf`, `format`, `nchar`, `toupper`, `substr`, `strsplit`, `gsub` |
#' | Code | `deparse` and `all.vars`, of `quote()` or of `substitute()` on a helper's argument |
#'
#' A single string that is passed counts as a constant. Except in `match.arg()` and `paste()`, R
#' then makes the call before each run, so a new string needs no new code. `getOption()` and
#' `options("name")` read the option as the call begins. `class()`, `inherits()`, `mode()`,
#' `is.atomic()` and their kin take any value whose class is known as the code is compiled.
#'
#' @section S3 methods:
#' Where the class of a value is known as the code is compiled, the method that R would call is
#' compiled in. That holds for `UseMethod()`, for operators and R's other generic functions, and for
#' `NextMethod()` with no new arguments. A method can use `.Generic`, `get(.Generic)` and `nargs()`.
#' The function is compiled again when a method appears or changes, and the methods that it can see
#' are saved with it. If the compiled function is itself a generic, its methods are sought from
#' where it was defined, and not from its caller.
#'
#' Numbers whose class has no method for the call take part in arithmetic, subscripts and summaries
#' as in R. A call is left to R if it reaches a method only indirectly, as `lapply()` reaches one
#' for `as.list()`, or if the method is one of R's own that the compiler does not know.
#'
#' @section Output:
#' R itself makes each call of `cat()`, `print()`, `message()`, `warning()`, `writeLines()`,
#' `str()`, `setTxtProgressBar()` and the other functions for output, as compiled code reaches it.
#' They take any value that can be returned, and a loop that calls one is serial. The values of
#' `warning()` and `setTxtProgressBar()` cannot be used. Compiled code does not see a change that a
#' method or a handler makes to a variable during the call.
#'
#' R also evaluates the arguments that do not compile, such as `format(Sys.time())`, provided that
#' they cannot assign, draw random numbers or inspect the frame. They may call the functions that
#' the compiler knows, R's usual functions for text, times and conditions, and helpers that keep to
#' those. The same holds for the arguments of `stop()`, which never keep a loop from being parallel.
#' If its message needs more than four numbers, the function runs again to find them.
#' [gpukernel-conditions] describes the errors and warnings.
#'
#' @section Differences from R:
#' * Lengths, ranges and sums of integers are held in 64 bits, so they give the true value where R
#'   would overflow.
#' * The last digits of sums, products of matrices, linear systems and library functions may differ.
#'   Sums are as accurate as R's and do not depend on the number of threads. `det()` and `solve()`
#'   use their own elimination, not LAPACK.
#' * Random numbers follow [set.seed()], but are R's only with `random = "R"`.
#' * A few calls that R rejects have their plain meaning, such as `x %*% 2`.
#' * An argument that calls only functions which the compiler knows may be evaluated although R
#'   would have come to an error, to output or to a loop of no iterations first.
#' * If the default generator's draws lead compiled code to one of its limits, that is an error. R
#'   cannot take over, since it would draw other numbers.
#' * A region gives R only the variables that later code may read. That code includes `get()`,
#'   `eval()`, formulas, and helpers that use `parent.frame()`, but not a method or a debugger that
#'   looks into its caller's frame.
#' * These differences affect only attributes:
#'   * A result of length 0 may lack R's attributes.
#'   * Names that R makes up for repeated rows may differ.
#'   * Subscripting drops the class that `I()` gives.
#'   * The result of `dim()` has no names.
#'   * `dimnames` that are all NULL may be dropped, as by a subscript or a product.
#' * The warnings of R's own functions come in R's order, but wait for the next output or the end of
#'   the call. Where iterations run in parallel, each warning is given at least once, and if several
#'   iterations fail, the error may come from any of them.
#'
#' @section Limits:
#' The limits of [a kernel][kernel-language] hold too.
#'
#' | What | Limit |
#' |---|---|
#' | Values that are put in order, or counted by `tabulate()` | 2^31 - 2 |
#' | Elements of a list that is passed, unless they are plain vectors of one type | 1,000 |
#' | Dimensions of an array in a list whose length depends on the data | 2 |
#' | Digits in the labels that `cut()` makes | 3 or 4 |
#' | Doubles that `paste()` joins to a prefix | integral, below 100,000 |
#' | Size of a double, other than 0, that becomes a string or a name | 1e-153 to 1e153 |
#'
#' @examples
#' summarise <- gpuFunction(function(d) {
#'   parts <- lapply(split(d$weight, d$feed), function(w) c(n = length(w), mean = mean(w)))
#'   do.call(rbind, parts)
#' })
#' summarise(chickwts)
#' @name function-language
NULL
