# What the library's kernels share. Their integers are the machine's: see "Library kernels" in the
# README.

fetch <- function(x, offset) .present(.at(x, offset))

# For a loop whose steps are written out, so that what they give stays in registers.
for_each_below <- function(n, rule) .unroll(n, function(k) rule(k - 1L))
