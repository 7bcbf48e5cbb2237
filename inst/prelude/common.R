# Constants and small helpers that the families share.
#
# These files are kernel R: the compiler inlines them, and a function that has the name of one of
# R's replaces it in kernels. Names that start with a dot are the compiler's primitives. On the CPU
# both arms of a divergent `if` run, so a common path is one formula and rare cases sit behind a
# branch. An `if` on a NaN is an error, so each function first sends away what is missing.

log_two <- 0.6931471805599453
log_root_two_pi <- 0.9189385332046728
inverse_root_two_pi <- 0.3989422804014327

is_positive <- function(x) is.finite(x) && x > 0

is_whole <- function(x) is.finite(x) && x == trunc(x)

# For a whole x. Cheaper than `%%`.
is_odd <- function(x) 0.5 * x != trunc(0.5 * x)

# The answer to missing or invalid arguments, given their sum: NA stays NA.
undefined <- function(total) if (is.na(total)) total else NaN

rational <- function(x, top, bottom) .polynomial(x, top) / .polynomial(x, bottom)
