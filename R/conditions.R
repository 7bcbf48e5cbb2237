#' Errors, warnings and messages
#'
#' Every error has the class `gpukernel_error`. Code that cannot be compiled adds
#' `gpukernel_compile_error`, a failure in compiled code `gpukernel_runtime_error`, and trouble with
#' a device, its driver or the toolkit `gpukernel_device_error`. Warnings from compiled code have
#' the class `gpukernel_warning`.
#'
#' @section Fields:
#' | Field | What it holds |
#' |---|---|
#' | `call` | In a [gpuFunction()] that is running, the call that is blamed. Otherwise `NULL`. |
#' | `location` | A list of the `file`, the `line` and the `code`, or `NULL` if it has none. |
#' | `chain` | A list of the calls of helpers that led to that code, from the outermost. |
#' | `hint` | What to do about it, or `NULL`. |
#'
#' The file and the line are `NA` unless R has kept the source: see `keep.source` in [options()].
#'
#' @section In a whole function:
#' In a [gpuFunction()], `stop()`, `stopifnot()`, `warning()` and `message()` give the message, the
#' call and the classes that they give in R, so a handler that was written for plain R works as it
#' is. So do the warnings of R's own functions, such as "NaNs produced". The errors and warnings
#' also have the classes and the fields above. A condition object that the code passes is signalled
#' unchanged. There are two differences from R:
#'
#' * A warning such as "non-integer x" leaves out the numbers from the data that R shows.
#' * Where R would blame a call that it makes internally, as in a method, in `Map()` or in
#'   `do.call()`, the call is the nearest one in your code.
#'
#' Other errors, such as a subscript that is out of bounds, are in the package's words. Their
#' message quotes the code and the chain of helpers, and their `call` is that of the innermost
#' function.
#'
#' @examples
#' pick <- function(x, k) x[[k]]
#' fast <- gpuFunction(function(x) pick(x, 3) + 1, strict = TRUE)
#' error <- tryCatch(fast(c(1, 2)), gpukernel_runtime_error = identity)
#' error$location$code
#' error$chain
#' @name gpukernel-conditions
NULL

# The C++ code signals its conditions through these functions too.

# `place` is list(code, srcref, chain). `kind` is "compile", "runtime", "device" or NULL.
# The `context` is shown between the place and the hint, and the `notes` after it.
abort <- function(message, kind = NULL, hint = "", place = NULL, ..., subclass = NULL,
                  context = NULL, notes = NULL) {
  details <- c(describe_place(place), context, hint[nzchar(hint)], notes)
  lines <- c(message, paste("i", details, recycle0 = TRUE))
  classes <- c(subclass, sprintf("gpukernel_%s_error", kind), "gpukernel_error")
  stop(located(errorCondition(paste(lines, collapse = "\n"), ..., class = classes), place, hint))
}

# The condition with the fields that `help("gpukernel-conditions")` describes.
located <- function(condition, place, hint = NULL) {
  hint <- hint[nzchar(hint)]
  condition[c("location", "chain", "hint")] <-
    list(location_of(place), as.list(place$chain), if (length(hint) > 0L) hint)
  condition
}

location_of <- function(place) {
  if (is.null(place$code) && is.null(place$srcref)) return(NULL)
  has_lines <- inherits(place$srcref, "srcref")
  file <- if (has_lines) attr(place$srcref, "srcfile")$filename
  list(
    file = if (length(file) == 1L && nzchar(file)) file else NA_character_,
    line = if (has_lines) place$srcref[1L] else NA_integer_,
    code = place$code
  )
}

# Such as "model.R:12"; NULL if the code came from no file.
file_and_line <- function(place) {
  location <- location_of(place)
  if (!is.null(location) && !is.na(location$file)) {
    sprintf("%s:%d", basename(location$file), location$line)
  }
}

# Each obstacle has its `phrases`, `hint` and `place`.
abort_obstacles <- function(obstacles) {
  others <- vapply(obstacles[-1L], function(obstacle) {
    parts <- c("Also:", compose_message(obstacle$phrases), describe_place(obstacle$place))
    paste(parts, collapse = " ")
  }, "")
  first <- obstacles[[1L]]
  abort(compose_message(first$phrases), "compile", first$hint, first$place, notes = others)
}

abort_device <- function(message) abort(message, "device")

quote_code <- function(code) {
  lines <- deparse(pruned_code(code), width.cutoff = 120L, nlines = 2L, backtick = TRUE)
  text <- trimws(lines[1L])
  if (length(lines) > 1L || nchar(text) > 120L) paste(substr(text, 1L, 120L), "...") else text
}

describe_place <- function(place) {
  code <- if (!is.null(place$code)) sprintf("`%s`", quote_code(place$code))
  parts <- c(file_and_line(place), code)
  switch(length(parts), sprintf("In %s.", parts), sprintf("At %s, in %s.", parts[1L], parts[2L]))
}

# The value of one phrase of a kernel's message.
phrase_value <- function(phrase) {
  if (!is.null(phrase$code)) return(quote_code(phrase$code[[1L]]))
  if (!is.null(phrase$arguments)) {
    arguments <- lapply(phrase$arguments, phrase_value)
    names(arguments) <- vapply(phrase$arguments, `[[`, "", "name")
    return(do.call(get(phrase$text, baseenv()), arguments))
  }
  if (is.null(phrase$number)) return(phrase$text)
  number <- phrase$number
  switch(phrase$type,
    raw = as.raw(number),
    logical = as.logical(number),
    integer = as.integer(number),
    int64 = if (isTRUE(abs(number) > .Machine$integer.max)) number else as.integer(number),
    number
  )
}

compose_message <- function(phrases) {
  show <- function(phrase) {
    tryCatch(as.character(phrase_value(phrase)), error = function(e) "(a message that failed)")
  }
  paste(unlist(lapply(phrases, show)), collapse = "")
}

# A thread's global index, and the text that names it.
locate_thread <- function(block, thread, grid_dim, block_dim) {
  axes <- seq_len(max(1L, which(grid_dim * block_dim > 1)))
  # A device may count a block's threads as one long row.
  strides <- cumprod(c(1, block_dim[1:2]))
  thread <- sum(thread * strides) %/% strides %% block_dim
  index <- (block * block_dim + thread + 1)[axes]
  show <- function(x) toString(format(x[axes], scientific = FALSE, trim = TRUE))
  text <- sprintf(
    "%s by `globalIndex()` (blockIdx %s; threadIdx %s)",
    show(index), show(block), show(thread)
  )
  list(index = index, text = text)
}

abort_launch <- function(phrases, hint, place, block, thread, grid_dim, block_dim, later) {
  who <- locate_thread(block, thread, grid_dim, block_dim)
  more <- if (later > 0L) sprintf("%d later launch(es) on the stream failed too.", later)
  abort(
    compose_message(phrases), "runtime", hint, place, thread = who$index,
    context = sprintf("In thread %s.", who$text), notes = more
  )
}

abort_without_thread <- function(phrases, hint, place) {
  abort(compose_message(phrases), "runtime", hint, place)
}

# `phrases` holds one call, of `print()`, `cat()`, `message()` or `warning()`.
show_message <- function(phrases, place) {
  call <- phrases[[1L]]
  if (call$text == "warning") warn_launch(call$arguments, place) else phrase_value(call)
}

warn_lost_output <- function(count, limit) {
  message <- sprintf("The kernel gave %.0f messages, of which only %.0f are shown.", count, limit)
  warning(located(warningCondition(message, class = "gpukernel_warning"), NULL))
}

launch_warning <- function(phrases, place) {
  message <- paste0(compose_message(phrases), "\ni ", describe_place(place))
  located(warningCondition(message, class = "gpukernel_warning"), place)
}

warn_launch <- function(phrases, place) warning(launch_warning(phrases, place))
