# Calls each of R's functions that the compiler knows on each kind of data, and prints the calls
# whose outcome is neither R's nor a refusal.
#   Rscript tools/check-functions.R [KIND_PATTERN [FUNCTION_PATTERN]]     from the repository's top
# GPUKERNEL_FUZZ_SEED chooses some of the other arguments.

library(gpukernel)
options(gpukernel.cache = FALSE)
source("tests/testthat/helper-kernels.R")
source("tests/testthat/helper-functions.R")
source("tests/testthat/helper-random-programs.R")

noted <- function(x) structure(x, label = "Age")
square <- matrix(c(4, 1, 1, 1, 5, 2, 1, 2, 6), 3L, dimnames = list(p = letters[1:3], q = 4:6))
kinds <- list(
  noted = noted(c(a = 3, b = 1, c = 2)),
  gaps = c(2L, NA, 1L, 2L),
  extremes = c(-Inf, NaN, 0, NA, 2.5),
  flags = c(TRUE, NA, FALSE),
  one = c(a = 2),
  empty = numeric(),
  null = NULL,
  strings = c("b", "a", NA, "b"),
  imaginary = c(1 + 2i, -1i),
  square = noted(square),
  wide = matrix(c(2L, 1L, 3L, 1L, 2L, 2L), 2L),
  line = matrix(c(2, 1, 3), 1L),
  cube = array(c(2, 1, 3, 1, 2, 2, 1, 3), c(2L, 2L, 2L)),
  counts = table(a = c(1, 1, 2), b = c(1, 2, 2)),
  series = ts(c(3, 1, 2, 4), start = 5),
  groups = factor(c("u", "v", NA, "u"), c("v", "u", "w")),
  dates = as.Date("2020-01-01") + c(2, 0, 1),
  fields = noted(list(a = 1, b = 2:3)),
  columns = data.frame(a = c(1, 2, 2), b = c(3L, 1L, 5L))
)

# Values whose type depends on the path taken.
joins <- alist(
  joined_flags = if (yes) flags else extremes,
  joined_gaps = if (yes) gaps else extremes,
  joined_flag = if (yes) TRUE else 2.5,
  joined_present = if (yes) gaps,
  joined_null = if (!yes) gaps
)

# These draw, print, or take code.
unfit <- paste0(
  "^(r(norm|lnorm|unif|exp|logis|cauchy|weibull|gamma|chisq|beta|t|f|binom|pois|nbinom|geom)|",
  "sample.*|replicate|print|cat|message|warning|stop.*|if|for|while|repeat|function|return|",
  "break|next|<?<-|=|:::?|switch|missing|match[.](arg|fun)|local|with|[$].*|as.single)$"
)

patterns <- c(commandArgs(trailingOnly = TRUE), ".", ".")
known <- setdiff(names(getGPUCompilerHandlers()), getNamespaceExports("gpukernel"))
known <- known[grepl(patterns[2L], known) & !grepl(unfit, known) & vapply(known, exists, NA)]
# The distributions are lifted to vectors by one rule, and so are the elementary functions.
alike <- "^([dpq](lnorm|unif|exp|logis|cauchy|weibull|gamma|chisq|beta|t|f|n?binom|pois|geom))$"
known <- known[!grepl(alike, known) & !grepl("^a?(sin|cos|tan)(h|pi)$", known)]

# What help("function-language") allows.
as_documented <- function(x, want) {
  if (is.list(x) && is.list(want) && length(x) == length(want)) {
    return(`attributes<-`(Map(as_documented, unclass(x), unclass(want)), attributes(x)))
  }
  if (length(x) == 0L && length(want) == 0L) attributes(x) <- attributes(want)
  if (!is.null(names(dim(want)))) names(attr(x, "dim")) <- names(dim(want))
  if (inherits(x, "dist")) attr(x, "call") <- attr(want, "call")
  x
}

problem_of <- function(code) {
  for (name in intersect(all.vars(code), names(joins))) {
    code <- call("{", call("<-", as.name(name), joins[[name]]), code)
  }
  used <- c(kinds, yes = TRUE)[setdiff(all.vars(code), names(joins))]
  f <- as.function(c(lapply(used, function(x) NULL), code), globalenv())
  want <- observe(do.call(f, used))
  got <- observe(do.call(gpuFunction(f, strict = TRUE), used))
  if (got$failed) {
    message <- conditionMessage(got$value)
    is_refusal <- (want$failed || inherits(got$value, "gpukernel_error")) &&
      !grepl("Internal", message)
    return(if (!is_refusal) message)
  }
  # Some odd arguments that R rejects have a plain meaning. NULL is most often a misspelt column.
  if (want$failed) {
    message <- conditionMessage(want$value)
    is_missed <- identical(as.list(code)[-1L], list(quote(null))) && !grepl("missing", message)
    return(if (is_missed) paste("R fails:", message))
  }
  c(
    first_difference(as_documented(got$value, want$value), want$value, 1e-10, floor = 1e-4),
    said_difference(got, want)
  )[1L]
}

# In a process of its own, so that a crash is one more finding.
problems_of <- function(name, kind) {
  x <- as.name(kind)
  other <- function() sample(c(lapply(names(kinds), as.name), 2L, TRUE, "a"), 1L)[[1L]]
  calls <- list(
    call(name, x), call(name, x, x), call(name, x, 2L), call(name, x, other()),
    call(name, x, other(), other())
  )
  names(calls) <- vapply(calls, deparse1, "")
  found <- parallel::mccollect(parallel::mcparallel(lapply(calls, problem_of)))[[1L]]
  if (is.list(found)) unlist(found) else stats::setNames(c(found, "a crash")[1L], toString(calls))
}

invisible(gpuFunction(function(x) sum(x))(1:2)) # Each process then starts with the compiler loaded.
set.seed(as.integer(Sys.getenv("GPUKERNEL_FUZZ_SEED", "1")))
failed <- passed <- 0L
for (kind in grep(patterns[1L], names(c(kinds, joins)), value = TRUE)) {
  for (name in known) {
    problems <- problems_of(name, kind)
    if (length(problems) == 0L) passed <- passed + 1L else failed <- failed + 1L
    cat(sprintf("%s: %.130s\n", names(problems), gsub("\n", " ", problems)), sep = "")
  }
}
cat(sprintf("%d passed, %d failed\n", passed, failed))
quit(status = as.integer(failed > 0L))
