# Factors.

new_factor <- function(codes, levels, is_ordered = FALSE) {
  .record("factor", codes = codes, levels = levels, is_ordered = is_ordered)
}

with_codes <- function(x, codes) new_factor(codes, .fields(x)$levels, .fields(x)$is_ordered)

# A code that no level has counts as NA.
level_offset <- function(x, k) {
  offset <- .as_offset(.at(.fields(x)$codes, k))
  .select(offset >= 0L & offset < nlevels(x), offset, NA)
}

factor_strings <- function(x) {
  .map(length(x), function(k) element_or_na(.fields(x)$levels, level_offset(x, k), FALSE))
}

levels <- function(x) if (.kind(x) == "factor") .fields(x)$levels

nlevels <- function(x) .narrow(length(levels(x)))

is.factor <- function(x) .kind(x) == "factor"

factor_length <- function(x) length(.fields(x)$codes)

factor_seq_along <- function(along.with) seq_len(length(along.with))

factor_as.integer <- function(x) as.integer(.fields(x)$codes)

factor_as.numeric <- function(x) as.double(.fields(x)$codes)

factor_as.double <- function(x) as.double(.fields(x)$codes)

factor_is.na <- function(x) is.na(.fields(x)$codes)

`factor_[` <- function(x, i) with_codes(x, .fields(x)$codes[i])

`factor_[[` <- function(x, i) with_codes(x, .fields(x)$codes[[i]])

`factor_==` <- function(e1, e2) {
  if (.kind(e1) != "factor") return(e2 == e1)
  if (.kind(e2) == "factor" || !is_single(e2)) return(as_strings(e1) == as_strings(e2))
  # One level is looked for, rather than a string for each element.
  wanted <- .at(e2, 0L)
  offset <- find_level(levels(e1), wanted)
  .lift(
    function(code) .select(is.na(code) | is.na(wanted), NA, isTRUE(code - 1L == offset)),
    .shaped(.fields(e1)$codes)
  )
}

find_level <- function(levels, wanted) {
  if (!is.character(wanted)) {
    .refuse(
      "A factor can be compared only with strings here.", hint = "Use `as.integer()` for its codes."
    )
  }
  search_for(wanted, levels, 0L) - 1L
}

`factor_!=` <- function(e1, e2) !(e1 == e2)

# R's own order of strings is the locale's, so R finds it.
factor_of_strings <- function(x) {
  codes <- .prepared(x, "string_codes")
  if (is.null(codes)) {
    .refuse(
      "Only strings that are passed or captured can be groups.",
      hint = "Make a factor of them beforehand."
    )
  }
  new_factor(codes, .prepared(x, "string_levels"))
}

as_factor <- function(groups, drops) {
  is_used <- if (drops) bin_sizes(groups) > 0L
  codes <- if (drops) cumsum(is_used) else seq_len(groups$count)
  new_factor(
    .lift(function(bin) if (is.na(bin)) NA_integer_ else .narrow(.at(codes, bin)), groups$bins),
    if (drops) groups$labels[is_used] else groups$labels
  )
}

as.factor <- function(x) if (.kind(x) == "factor") x else factor(x)

factor <- function(x, levels, labels = levels) {
  if (!missing(levels)) {
    return(new_factor(
      .labelled(match(x, levels), names(x)), labels_for(labels, length(levels), "labels")
    ))
  }
  refuse_argument(!missing(labels), "labels")
  made <- as_factor(groups_of(x), TRUE)
  with_codes(made, .labelled(.fields(made)$codes, names(x)))
}
