# The package's global state: the worklist that is in use, and whatever is slow to make.
the <- new.env(parent = emptyenv())

# Evaluates `value` only the first time that it is wanted.
remember <- function(name, value) {
  if (is.null(the[[name]])) the[[name]] <- value
  the[[name]]
}
