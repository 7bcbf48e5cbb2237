# Whole functions against R.

# Where `got` first differs from `want` in type, attributes or values; NULL if it does not.
# The tolerance is relative to each element, or to `floor` for those that are smaller.
first_difference <- function(got, want, tolerance, path = "the result", floor = 0) {
  shown <- function(x) substr(deparse1(x, control = c("keepInteger", "digits17")), 1L, 200L)
  differs <- function(what, a, b) sprintf("%s: %s %s; R has %s.", path, what, shown(a), shown(b))
  sorted <- function(x) if (length(x) > 0L) x[order(names(x))]
  if (typeof(got) != typeof(want)) return(differs("type", typeof(got), typeof(want)))
  if (length(got) != length(want)) return(differs("length", length(got), length(want)))
  own <- sorted(attributes(got))
  wanted <- sorted(attributes(want))
  if (!identical(names(own), names(wanted))) {
    return(differs("attributes", names(own), names(wanted)))
  }
  parts <- function(x, attached) c(attached, if (is.list(x)) unname(as.list(unclass(x))))
  paths <- c(
    sprintf("%s, attribute %s", path, names(wanted)),
    if (is.list(want)) sprintf("%s[[%d]]", path, seq_along(unclass(want)))
  )
  found <- unlist(
    Map(first_difference, parts(got, own), parts(want, wanted), tolerance, paths, floor)
  )
  if (length(found) > 0L || is.list(want)) return(unname(found[1L]))
  got <- as.vector(unclass(got))
  want <- as.vector(unclass(want))
  close <- got == want
  if (is.double(want) || is.complex(want)) {
    close <- close | (is.finite(want) & abs(got - want) <= tolerance * pmax(abs(want), floor))
  }
  wrong <- which(is.na(got) != is.na(want) | (!is.na(want) & !close))[1L]
  if (!is.na(wrong)) differs(sprintf("element %d is", wrong), got[wrong], want[wrong])
}

# The value of the code, or its error, and a line for all that it says, in order.
observe <- function(code) {
  warnings <- character()
  say <- function(kind, condition) {
    # The package adds a line with the place.
    text <- sub("\n(i .*)?$", "", conditionMessage(condition))
    cat(sprintf("<%s: %s>\n", kind, text))
    text
  }
  said <- utils::capture.output(result <- withCallingHandlers(
    tryCatch(withVisible(code), error = function(e) list(value = e)),
    warning = function(w) {
      warnings <<- c(warnings, say("warning", w))
      invokeRestart("muffleWarning")
    },
    message = function(m) {
      say("message", m)
      invokeRestart("muffleMessage")
    }
  ))
  c(result, list(failed = inherits(result$value, "error"), warnings = warnings, said = said))
}

# A parallel loop gives each warning at least once, so repeats count only if `is_exact`.
said_difference <- function(got, want, is_exact = FALSE) {
  # R's words name the place or the sizes in some of these.
  kinds <- c(
    "non-integer", "not a multiple of vector length", "data length", "no non-missing arguments",
    "non-finite result is doubtful", "must be integer"
  )
  lines <- function(outcome) {
    said <- outcome$said
    for (kind in kinds) said <- sub(sprintf("<warning: .*(%s).*", kind), "<warning: \\1>", said)
    if (is_exact) said else said[!(startsWith(said, "<warning") & duplicated(said))]
  }
  if (identical(lines(got), lines(want))) return(NULL)
  sprintf("It says %s; R says %s.", deparse1(lines(got)), deparse1(lines(want)))
}

expect_no_difference <- function(differences) {
  testthat::expect(length(differences) == 0L, paste(c(differences, ""), collapse = "\n"))
}

succeeded <- function(code) {
  outcome <- observe(code)
  if (outcome$failed) stop(outcome$value)
  outcome
}

# Without `strict`, a test of the compiler would pass by leaving the work to R.
compile_whole <- function(f, ...) gpuFunction(f, ..., strict = TRUE)

# `.f` compiled gives what it gives in R, with the same output and warnings. It may be compiled
# already, to be tried on other data. Where terms cancel, `.floor` is their size.
expect_function <- function(.f, ..., .tolerance = 1e-11, .floor = 0, .counts_warnings = FALSE) {
  fast <- if (inherits(.f, "gpuFunction")) .f else compile_whole(.f)
  list(...) # The arguments' own warnings are not the function's.
  want <- succeeded(compiled_of(fast)$definition$fun(...))
  got <- succeeded(fast(...))
  expect_no_difference(c(
    first_difference(got$value, want$value, .tolerance, floor = .floor),
    said_difference(got, want, .counts_warnings)
  ))
  invisible(fast)
}

# How a call of `fast` differs from one of `f`. It must fail if that does.
outcome_difference <- function(fast, f, arguments, tolerance = 1e-11, may_refuse = FALSE) {
  got <- observe(do.call(fast, arguments))
  want <- observe(do.call(f, arguments))
  if (want$failed) return(if (!got$failed) "It does not fail.")
  if (may_refuse && inherits(got$value, "gpukernel_error")) return(NULL)
  if (got$failed) return(conditionMessage(got$value))
  c(first_difference(got$value, want$value, tolerance), said_difference(got, want))
}

expect_function_error <- function(.f, ..., .message) {
  testthat::expect_error(compile_whole(.f)(...), .message, class = "gpukernel_error", fixed = TRUE)
}

# The expressions are compiled as one function, whose arguments are the variables of `.data` that
# they mention. It is then tried again with the changes in each element of `.again`.
expect_as_function <- function(.data, ..., .again = list(), .tolerance = 1e-11, .floor = 0) {
  code <- as.list(substitute(list(...)))[-1L]
  body <- as.call(c(quote(list), code))
  used <- intersect(names(.data), all.vars(body))
  f <- as.function(c(lapply(.data[used], function(x) NULL), body), globalenv())
  fast <- compile_whole(f)
  for (changes in c(list(list()), .again)) {
    given <- replace(.data, names(changes), changes)[used]
    got <- succeeded(do.call(fast, given))
    want <- succeeded(do.call(f, given))
    paths <- lapply(code, deparse1)
    expect_no_difference(c(
      unlist(Map(first_difference, got$value, want$value, .tolerance, paths, .floor)),
      said_difference(got, want)
    ))
  }
}

# Data of each kind that the tests of whole functions share. The names that end in `a` have NAs.
function_data <- withr::with_seed(1, local({
  x <- rnorm(20)
  k <- sample(5L, 20, TRUE)
  m <- matrix(rnorm(12), 4)
  f <- factor(sample(c("u", "v", "w"), 20, TRUE), levels = c("w", "u", "v", "z"))
  named <- `dimnames<-`(m, list(letters[1:4], LETTERS[1:3]))
  list(
    x = x,
    k = k,
    m = m,
    f = f,
    l = x > 0,
    ch = as.character(f),
    one = 2.5,
    none = numeric(),
    xa = replace(x, c(3, 9), c(NA, NaN)),
    ka = replace(k, 2, NA),
    fa = replace(f, 4, NA),
    xn = c(a = 1, b = -2, c = 3, d = 0.5),
    mn = named,
    square = crossprod(named),
    cube = array(1:24, 2:4),
    z = complex(real = x[1:4], imaginary = 1:4),
    d = data.frame(x, k, f, ch = as.character(f), day = as.Date("2020-01-01") + k),
    dn = as.data.frame(named),
    vectors = list(c(1, 2, 3), c(2, 5), 7),
    fields = list(a = 1:3, b = x),
    matrices = list(m, 2 * m),
    counts = table(f, k),
    series = ts(x, start = 2000, frequency = 4)
  )
}))

expect_on_data <- function(...) expect_as_function(function_data, ...)

count_fallbacks <- function(code) {
  heard <- 0L
  withCallingHandlers(code, gpukernel_fallback = function(m) {
    heard <<- heard + 1L
    invokeRestart("muffleMessage")
  })
  heard
}

# As `expect_function()`, for a function of which R may run a part. It may fail, as R does.
# `.loops_in_r` says whether R runs a loop, and is NA if that does not matter.
expect_mixed <- function(.f, ..., .loops_in_r = FALSE, .tolerance = 1e-11) {
  fast <- gpuFunction(.f)
  want <- observe(.f(...))
  for (call in 1:2) {
    got <- observe({
      heard <- count_fallbacks(shown <- withVisible(fast(...)))
      if (shown$visible) shown$value else invisible(shown$value)
    })
    if (got$failed && !want$failed) stop(got$value)
    seen <- c("failed", "said", "visible")
    testthat::expect_identical(got[seen], want[seen])
    if (want$failed) next
    testthat::expect_equal(got$value, want$value, tolerance = .tolerance)
    if (call == 1L && !is.na(.loops_in_r)) testthat::expect_identical(heard > 0L, .loops_in_r)
  }
}

# This kind of generator keeps a draw outside `.Random.seed`.
local_box_muller <- function(frame = parent.frame()) {
  withr::defer(RNGkind(normal.kind = "default"), frame)
  set.seed(1, normal.kind = "Box-Muller")
}
