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
