#' See where the time goes
#'
#' Evaluates an expression, and records each compile, copy and launch. A launch on a stream is
#' waited for meanwhile, so that its time is its own.
#'
#' @param expr An expression.
#' @param x From `gpuProfile()`.
#' @param ... Passed to [plot()].
#' @return A data frame with a row for each step: its `kind` (`"compile"`, `"copy"` or `"launch"`),
#'   the `name` of the kernel or of what was copied, the `device`, its `start` and length in
#'   `seconds`, and the `bytes` of a copy. `plot()` draws it as a timeline.
#' @examples
#' halve <- compileGPUKernel(function(x) x[globalIndex()] <- x[globalIndex()] / 2, name = "halve")
#' profile <- gpuProfile({
#'   x <- gpuArray(runif(1024))
#'   for (k in 1:3) .gpu(halve, x, gridDim = 4, blockDim = 256)
#'   x[]
#' })
#' profile
#' plot(profile)
#' @export
gpuProfile <- function(expr) {
  check_given(expr)
  mark <- profile_begin()
  on.exit(profile_end())
  expr
  structure(as.data.frame(profile_since(mark)), class = c("gpuProfile", "data.frame"))
}

#' @rdname gpuProfile
#' @export
plot.gpuProfile <- function(x, ...) {
  if (nrow(x) == 0L) abort("`x` has no steps to draw.")
  labels <- sprintf("%s %s (%s)", x$kind, x$name, x$device)
  rows <- rev(unique(labels))
  row <- match(labels, rows)
  left <- 1000 * x$start
  right <- left + 1000 * x$seconds
  margin <- min(max(graphics::strwidth(rows, "inches")) + 0.4, graphics::par("fin")[1L] / 2)
  old <- graphics::par(mai = replace(graphics::par("mai"), 2L, margin))
  on.exit(graphics::par(old))
  frame <- list(
    x = c(0, max(right)), y = c(0.5, length(rows) + 0.5), type = "n", yaxt = "n",
    xlab = "Milliseconds", ylab = ""
  )
  do.call(plot, utils::modifyList(frame, list(...)))
  graphics::axis(2L, seq_along(rows), rows, las = 1L, tick = FALSE)
  colour <- c(compile = "#E69F00", copy = "#56B4E9", launch = "#009E73")[x$kind]
  graphics::rect(left, row - 0.35, right, row + 0.35, col = colour, border = colour)
  invisible(x)
}
