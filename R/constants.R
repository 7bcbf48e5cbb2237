# R's part in constant evaluation. See src/front/eval/constants.h.

# The value in a list, or else the message of the error or warning.
call_pure <- function(f, arguments) {
  tryCatch(list(do.call(f, arguments, quote = TRUE)), condition = conditionMessage)
}

# The call as a function of the argument at `position`. It gives NULL for an error or a warning.
# Each guard on the result calls it again, so it remembers the latest.
pure_step <- function(f, arguments, position) {
  force(f)
  force(arguments)
  force(position)
  latest <- NULL
  value <- NULL
  function(x) {
    if (!identical(x, latest)) {
      outcome <- call_pure(f, replace(arguments, position, list(x)))
      value <<- if (is.list(outcome)) outcome[[1L]]
      latest <<- x
    }
    value
  }
}
