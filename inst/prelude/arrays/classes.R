# Classes, and attributes other than names and dimensions.

attr <- function(x, which, exact = FALSE) {
  switch(which, names = names(x), dim = dim(x), dimnames = dimnames(x), levels = levels(x), {
    found <- .attributes(x)[[which]]
    if (is.null(found)) .refuse("The attribute `", which, "` is not known here.")
    found
  })
}

classed_as.numeric <- function(x) as.double(.fields(x)$numbers)

classed_as.double <- function(x) as.double(.fields(x)$numbers)

classed_as.integer <- function(x) as.integer(.fields(x)$numbers)

classed_length <- function(x) length(.fields(x)$numbers)

classed_seq_along <- function(along.with) seq_along(.fields(along.with)$numbers)

classed_is.na <- function(x) is.na(.fields(x)$numbers)
