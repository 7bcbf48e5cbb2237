# Whether a region repays what it costs. A weight is R's time for some code on short data, in units
# of one scalar addition.

# Compiled code repays entering it, and in time compiling it, from about this many operations on
# elements. Code that R may run very often needs a weight that hides the cost of that test.
min_work <- 5e4
min_weight <- c(once = 2, often = 12)
entry_weight <- 100

# The fields that say for which data the region repays entering it. A loop always does, unless it is
# a single short one that R comes to again and again.
entry_test <- function(code, facts, context) {
  usage <- facts$usage
  runs_once <- !context$is_in_loop && !context$is_helper
  if (facts$loops && (runs_once || !has_one_plain_loop(facts))) return(list(min_length = 0))
  min_length <- (if (facts$loops) entry_weight else min_work) / max(facts$weight, 1)
  sizes <- find_sizes(code)
  if (any(sizes$constants >= min_length)) return(list(min_length = 0))
  # A count that the code works out could come from any of its variables.
  if (any(sizes$counts %in% usage$assigned)) sizes$counts <- sizes$operands <- usage$reads
  variables <- intersect(usage$reads, all.vars(code))
  list(
    min_length = min_length, operands = intersect(sizes$operands, variables),
    counts = intersect(sizes$counts, variables), runs_once = runs_once, has_loop = facts$loops,
    forces_operands = !facts$loops && uses_operands_in_order(usage, facts)
  )
}

has_one_plain_loop <- function(facts) {
  calls <- facts$usage$calls
  identical(calls[calls %in% c(loop_syntax, apply_functions)], "for") && !facts$is_unknown &&
    length(facts$helpers) == 0L
}

# Whether the code surely evaluates all its operands, and does nothing that they should follow.
uses_operands_in_order <- function(usage, facts) {
  lazy <- c("if", "&&", "||", "switch", "ifelse", "function", "return", "stop", "stopifnot")
  length(facts$helpers) == 0L && !facts$prints && !any(usage$calls %in% c(lazy, "<<-")) &&
    !any(vapply(unique(usage$calls), is_generator, NA))
}

is_generator <- function(name) {
  fun <- if (startsWith(name, "r")) get0(name, asNamespace("stats"), "function", inherits = FALSE)
  startsWith(name, "sample") || (is.function(fun) && identical(names(formals(fun))[1L], "n"))
}

size_makers <- c(
  ":", "seq", "seq_len", "numeric", "integer", "logical", "rep", "rep_len", "matrix", "sample",
  "sample.int"
)

# What decides the amount of work in the code: the `operands` that it uses whole, and the `counts`
# and `constants` that give the lengths of new vectors.
find_sizes <- function(code) {
  sizes <- list(operands = character(), counts = character(), constants = numeric())
  walk <- function(code, is_count) {
    if (is.name(code)) {
      sizes$operands <<- c(sizes$operands, as.character(code))
      if (is_count) sizes$counts <<- c(sizes$counts, as.character(code))
    } else if (is.numeric(code) && is_count) {
      sizes$constants <<- c(sizes$constants, code[!is.na(code)])
    } else if (is.call(code)) {
      name <- head_name(code[[1L]])
      parts <- whole_operands(name, as.list(code)[-1L], is_count)
      keeps_count <- is_count && name %in% c("(", "+", "-", "*")
      counts <- keeps_count | name %in% size_makers | (is_generator(name) & seq_along(parts) == 1L)
      Map(walk, parts, counts)
    }
  }
  walk(code, FALSE)
  sizes
}

whole_operands <- function(name, parts, is_count) {
  is_empty <- vapply(parts, function(part) is.name(part) && !nzchar(as.character(part)), NA)
  is_negated <- vapply(parts, function(part) is.call(part) && length(part) == 2L, NA)
  if (name %in% c("function", if (!is_count) c("length", "nrow", "ncol", "dim"))) return(list())
  if (name == "$") return(parts[1L])
  is_element <- name %in% c("[", "[[") && !any(is_empty) && !any(is_negated[-1L])
  parts[!is_empty & !(seq_along(parts) == 1L & (is_element || name %in% c("<-", "=")))]
}

# Whether R would take longer over a loop than compiled code does to copy so many elements.
repays_copying <- function(region, frame, elements) {
  loop <- region$code
  # Other code gives way to the regions of its own loops.
  if (!is_call_to(loop, "for") || region$is_function) return(!is.null(region$kind))
  if (sum(all.names(loop) %in% c(loop_syntax, apply_functions)) > 1L) return(TRUE)
  counting <- c(":", "(", "+", "-", "*", "seq_len", "seq_along", "length", "nrow", "ncol")
  if (!all(usage_of(loop[[3L]])$calls %in% counting)) return(TRUE)
  # The loop would begin by evaluating this too.
  iterations <- length(eval(loop[[3L]], frame))
  elements_copied_in_an_addition <- 20
  iterations * region$weight * elements_copied_in_an_addition > elements
}
