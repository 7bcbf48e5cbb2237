#' Streams and events
#'
#' With `stream`, [.gpu()] queues its launch and returns. A stream's launches run in order, and
#' beside those of other streams. They can write only to [gpuArray]s, which stay alive until the
#' launch has ended. On the CPU a launch runs at once, and all else is the same.
#'
#' The errors, warnings and output of a queued launch come at the next wait: `gpuSynchronize()`,
#' `elapsedTime()`, or subscripting or saving a `gpuArray` or a launch without a stream, which wait
#' for all the streams of their device, even those that were dropped. Later launches still run. If
#' several have failed, the first error is raised, and says how many more there were.
#'
#' An event marks a point in a stream. `gpuStreamWait()` makes the later work of a stream wait for
#' one, without making R wait. A saved stream comes back empty, and a saved event without its time.
#'
#' @param device As for [.gpu()].
#' @param stream From `gpuStream()`. For `gpuEvent()`, `NULL` marks the present moment on the
#'   default device.
#' @param x A stream or an event; or `NULL`, for every stream.
#' @param event,start,end From `gpuEvent()`.
#' @return `gpuStream()` gives a stream, and `gpuEvent()` an event. `elapsedTime()` waits for both
#'   events, and gives the seconds between them. The others are called for their effect.
#' @examples
#' bump <- compileGPUKernel(function(x) x[globalIndex()] <- x[globalIndex()] + 1)
#' x <- gpuArray(numeric(4))
#' stream <- gpuStream()
#' start <- gpuEvent(stream)
#' for (k in 1:10) .gpu(bump, x, blockDim = 4, stream = stream)
#' elapsedTime(start, gpuEvent(stream))
#' gpuSynchronize(stream)
#' x[]
#' @export
gpuStream <- function(device = NULL) {
  stream <- new_handle("gpuStream", device_id(device))
  stream_open(stream)
  stream
}

#' @rdname gpuStream
#' @export
gpuEvent <- function(stream = NULL) {
  if (is.null(stream)) stream <- remember(paste("stream", device_id(NULL)), gpuStream())
  handle <- stream_record(stream)
  new_handle("gpuEvent", stream$device, handle)
}

#' @rdname gpuStream
#' @export
gpuSynchronize <- function(x = NULL) {
  if (!is.null(x) && !is_intact(x, c("gpuStream", "gpuEvent"), "device")) {
    abort("`x` must be a stream, an event or NULL.")
  }
  stream_synchronize(x)
  invisible()
}

#' @rdname gpuStream
#' @export
gpuStreamWait <- function(stream, event) {
  check_given(stream)
  stream_wait(stream, check_event(event, "event"))
  invisible(stream)
}

#' @rdname gpuStream
#' @export
elapsedTime <- function(start, end) {
  event_seconds(check_event(start, "start"), check_event(end, "end"))
}

new_handle <- function(class, device, handle = NULL) {
  fields <- list(format = format_stamp(), device = device, handle = handle)
  structure(list2env(fields, parent = emptyenv()), class = class)
}

check_event <- function(x, name) {
  if (missing(x) || !is_intact(x, "gpuEvent", "device")) {
    abort(sprintf("`%s` must be an event, from `gpuEvent()`.", name))
  }
  x
}

# The end of the session is the last wait, also for streams that were saved in another.
report_unwaited <- function(...) {
  for (device in stream_devices()) {
    # Each wait raises the error of one stream. A device that has failed would raise its for ever.
    repeat {
      error <- tryCatch(stream_synchronize(device), gpukernel_error = identity)
      if (is.null(error)) break
      message("A launch on a stream failed, and nothing waited for it: ", conditionMessage(error))
      if (!inherits(error, "gpukernel_runtime_error")) break
    }
  }
}

#' @export
print.gpuStream <- function(x, ...) {
  cat("<", class(x), " on ", x$device, ">\n", sep = "")
  invisible(x)
}

#' @export
print.gpuEvent <- print.gpuStream
