# Whole functions against R.

# Where `got` first differs from `want` in type, attributes or values; NULL if it does not.
# The tolerance is relative to each element, or to 1 for those that are smaller.
first_difference <- function(got, want, tolerance, path = "the result") {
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
  found <- unlist(Map(first_difference, parts(got, own), parts(want, wanted), tolerance, paths))
  if (length(found) > 0L || is.list(want)) return(unname(found[1L]))
  got <- as.vector(unclass(got))
  want <- as.vector(unclass(want))
  close <- got == want
  if (is.double(want) || is.complex(want)) {
    close <- close | (is.finite(want) & abs(got - want) <= tolerance * pmax(abs(want), 1))
  }
  wrong <- which(is.na(got) != is.na(want) | (!is.na(want) & !close))[1L]
  if (!is.na(wrong)) differs(sprintf("element %d is", wrong), got[wrong], want[wrong])
}

# `.f` compiled gives what it gives in R. It may be compiled already, to be tried on other data.
expect_function <- function(.f, ..., .tolerance = 1e-11) {
  fast <- if (inherits(.f, "gpuFunction")) .f else gpuFunction(.f)
  want <- suppressWarnings(compiled_of(fast)$definition$fun(...))
  difference <- first_difference(suppressWarnings(fast(...)), want, .tolerance)
  testthat::expect(is.null(difference), if (is.null(difference)) "" else difference)
  invisible(fast)
}

expect_function_error <- function(.f, ..., .message) {
  testthat::expect_error(gpuFunction(.f)(...), .message, class = "gpukernel_error", fixed = TRUE)
}

# The expressions are compiled as one function, whose arguments are the variables of `.data` that
# they mention. It is then tried again with the changes in each element of `.again`.
expect_as_function <- function(.data, ..., .again = list(), .tolerance = 1e-11) {
  code <- as.list(substitute(list(...)))[-1L]
  body <- as.call(c(quote(list), code))
  used <- intersect(names(.data), all.vars(body))
  f <- as.function(c(lapply(.data[used], function(x) NULL), body), globalenv())
  fast <- gpuFunction(f)
  for (changes in c(list(list()), .again)) {
    given <- replace(.data, names(changes), changes)[used]
    got <- suppressWarnings(do.call(fast, given))
    want <- suppressWarnings(do.call(f, given))
    differences <- unlist(Map(first_difference, got, want, .tolerance, lapply(code, deparse1)))
    testthat::expect(length(differences) == 0L, paste(differences, collapse = "\n"))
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
