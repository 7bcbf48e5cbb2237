#' See where the time goes
#'
#' Evaluates an expression, and records each compile, copy and launch. A GPU's copies and launches
#' are timed on the GPU, so they may overlap with R and with serial code. A launch on a stream is
#' waited for meanwhile, so that its time is its own.
#'
#' A profile prints as a summary by source line, from the slowest. Each line has the number of
#' steps, their time, and its share of the whole. Operations that are fused count under the last of
#' them. The serial code of a [gpuFunction()] counts under its outermost loop, or under the function
#' if it has none or several. R's share is the time that nothing else accounts for, and includes the
#' output that R makes for compiled code. Files and lines are shown for code that has them: see
#' `keep.source` in [options()].
#'
#' @param expr An expression.
#' @param x From `gpuProfile()`.
#' @param n The most lines of compiled code to print.
#' @param ... Passed to [plot()], or to `print()` for a subset of the rows.
#' @return A data frame with a row for each step: its `kind` (`"compile"`, `"copy"` or `"launch"`),
#'   the `name` of the kernel or of what was copied, the `device`, its `start` and length in
#'   `seconds`, the `bytes` of a copy, the `threads` of a launch, and the `file`, `line` and `code`
#'   that it came from, or `NA`. A sort or a product is one step, with the threads of its widest
#'   kernel. On a GPU, a kernel whose name ends in `_combine` adds up the partial results of the
#'   one before it.
#'   `as.data.frame()` and subsetting give the rows. `plot()` draws them as a timeline.
#' @examples
#' halve <- compileGPUKernel(function(x) x[globalIndex()] <- x[globalIndex()] / 2, name = "halve")
#' profile <- gpuProfile({
#'   x <- gpuArray(runif(1024))
#'   for (k in 1:3) .gpu(halve, x, gridDim = 4, blockDim = 256)
#'   x[]
#' })
#' profile
#' as.data.frame(profile)
#' plot(profile)
#' @export
gpuProfile <- function(expr) {
  check_given(expr)
  mark <- profile_begin()
  on.exit(profile_end())
  expr
  record <- profile_since(mark)
  steps <- as.data.frame(c(record$steps, lapply(source_columns(record$places), `[`, record$place)))
  # The runs of host code enclose other steps, so only the summary has them.
  rows <- steps[steps$kind != "host", ]
  rownames(rows) <- NULL
  lines <- if (nrow(steps) > 0L) by_line(steps, record$own_seconds)
  summary <- list(lines = lines, total = record$total, rows = nrow(rows))
  structure(rows, class = c("gpuProfile", "data.frame"), summary = summary)
}

source_columns <- function(places) {
  locations <- lapply(places, location_of)
  column <- function(name, absent, show = identity) {
    vapply(locations, function(at) if (is.null(at[[name]])) absent else show(at[[name]]), absent)
  }
  list(
    file = column("file", NA_character_), line = column("line", NA_integer_),
    code = column("code", NA_character_, quote_code)
  )
}

# A row for each kind of step on each source line, from the slowest. All compiles are one row.
by_line <- function(steps, seconds) {
  is_compile <- steps$kind == "compile"
  steps[is_compile, c("file", "line", "code")] <- list(NA, NA, NA)
  label <- ifelse(is.na(steps$code), paste0(steps$name, "()"), steps$code)
  label[is.na(steps$code) & steps$kind == "copy"] <- "(arrays)"
  label[is_compile] <- "(all code)"
  where <- ifelse(is.na(steps$file), "", paste0(basename(steps$file), ":", steps$line))
  key <- paste(steps$kind, steps$file, steps$line, ifelse(nzchar(where), "", label))
  lines <- lapply(split(seq_along(key), key), function(own) {
    codes <- rowsum(seconds[own], label[own])
    data.frame(
      where = where[own[1L]], code = rownames(codes)[which.max(codes)], kind = steps$kind[own[1L]],
      count = length(own), seconds = sum(codes)
    )
  })
  do.call(rbind, unname(lines[order(-vapply(lines, `[[`, 0, "seconds"))]))
}

#' @rdname gpuProfile
#' @export
print.gpuProfile <- function(x, n = 15, ...) {
  summary <- attr(x, "summary")
  if (!identical(summary$rows, nrow(x))) {
    print(as.data.frame(x), ...)
    return(invisible(x))
  }
  if (!is.numeric(n) || length(n) != 1L || !isTRUE(n >= 0)) abort("`n` must be a count.")
  lines <- summary$lines
  is_shown <- seq_len(NROW(lines)) <= n
  shown <- lines[is_shown, ]
  rest <- if (!all(is_shown)) lines[!is_shown, ]
  seconds <- c(
    shown$seconds, if (!is.null(rest)) sum(rest$seconds), max(0, summary$total - sum(lines$seconds))
  )
  # A column: its heading, and then the lines that are shown, the rest of them, and R.
  column <- function(heading, own, others, r) c(heading, own, if (!is.null(rest)) others, r)
  count <- function(k) formatC(as.numeric(k), format = "d", big.mark = ",")
  kinds <- c(compile = "compile", copy = "copy", launch = "launch", host = "serial")
  columns <- list(
    format(c("Share", sprintf("%.1f%%", 100 * seconds / sum(seconds))), justify = "right"),
    format(c("Seconds", sprintf("%.4f", seconds)), justify = "right"),
    format(column("Count", count(shown$count), count(sum(rest$count)), ""), justify = "right"),
    format(column("Step", kinds[shown$kind], "", "R")),
    if (any(nzchar(shown$where))) format(column("Line", shown$where, "", "")),
    column("Code", shown$code, sprintf("(%d more)", NROW(rest)), "(all else)")
  )
  text <- do.call(paste, c(columns[lengths(columns) > 0L], sep = "  "))
  width <- max(getOption("width"), 60L)
  text <- ifelse(nchar(text) > width, paste(substr(text, 1L, width - 4L), "..."), text)
  writeLines(c(sprintf("<profile of %.4f seconds>", summary$total), text))
  invisible(x)
}

#' @export
`[.gpuProfile` <- function(x, ...) {
  part <- NextMethod()
  attr(part, "summary") <- NULL
  part
}

#' @export
as.data.frame.gpuProfile <- function(x, ...) {
  attr(x, "summary") <- NULL
  NextMethod()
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
