# Factors.

new_factor <- function(codes, levels, is_ordered = FALSE) {
  .record("factor", codes = codes, levels = levels, is_ordered = is_ordered)
}

with_codes <- function(x, codes) with_field(x, "codes", codes)

# The offset of the level of element `k`. A code that is out of range counts as NA.
level_offset <- function(x, k) {
  offset <- .as_offset(.at(.fields(x)$codes, k))
  .select(offset >= 0L & offset < nlevels(x), offset, NA)
}

factor_strings <- function(x) {
  label <- function(k) element_or_na(.fields(x)$levels, level_offset(x, k), FALSE)
  .spelled_from(.map(length(x), label), x)
}

builtin(needs_attributes)
levels <- function(x) if (.kind(x) == "factor") .fields(x)$levels

builtin(needs_attributes)
nlevels <- function(x) .narrow(length(levels(x)))

builtin(needs_attributes)
is.factor <- function(x) .kind(x) == "factor"

method("length", "factor")
factor_length <- function(x) length(.fields(x)$codes)

method("NROW", "factor")
factor_NROW <- function(x) length(x)

method("seq_along", "factor")
factor_seq_along <- function(along.with) seq_len(length(along.with))

method("as.integer", "factor")
factor_as.integer <- function(x) as.integer(.fields(x)$codes)

method("as.numeric", "factor")
factor_as.numeric <- function(x) as.double(.fields(x)$codes)

method("as.double", "factor")
factor_as.double <- function(x) as.double(.fields(x)$codes)

method("is.na", "factor")
factor_is.na <- function(x) is.na(.fields(x)$codes)

method("[", "factor")
`factor_[` <- function(x, i, drop = FALSE) {
  taken <- with_codes(x, .fields(x)$codes[i])
  if (static_flag(drop, "drop")) droplevels(taken) else taken
}

method("[<-", "factor")
`factor_[<-` <- function(x, i, value) {
  wanted <- if (is.logical(value)) .widened(value, .na("")) else as_strings(value)
  codes <- match(wanted, levels(x))
  .warn(any(is.na(codes) & !is.na(wanted)), "invalid factor level, NA generated")
  with_codes(x, replace(.fields(x)$codes, i, codes))
}

builtin(needs_attributes)
`levels<-` <- function(x, value) {
  if (.kind(x) != "factor") .refuse("Only a factor can be given levels here.")
  with_field(x, "levels", distinct_levels(value, length(levels(x))))
}

distinct_levels <- function(labels, n) {
  labels <- labels_for(labels, n, "labels")
  repeats <- holds_anywhere(offsets_below(n), function(k) {
    search_for(.at(labels, k), labels, 0L) <= k
  })
  .check(!repeats & !anyNA(labels), "Levels cannot be merged, or be NA, here.",
         hint = "Recode the values first, as in `factor(new[old])`.")
  labels
}

method("c", "factor")
factor_c <- function(...) {
  parts <- without_nulls(list(...))
  for (part in parts) {
    if (.kind(part) != "factor") {
      .refuse(
        "A factor can be joined only with factors here.", hint = .conversion_hint(parts[[1L]])
      )
    }
    .check(
      have_same_elements(levels(part), levels(parts[[1L]])),
      "Factors with different levels cannot be joined here.", hint = "Join them beforehand, in R."
    )
  }
  with_codes(parts[[1L]], .call(c, lapply(parts, function(part) .fields(part)$codes)))
}

builtin()
droplevels <- function(x) {
  if (.kind(x) == "factor") {
    made <- .fields(as_factor(groups_of(x), TRUE))
    return(new_factor(.labelled(made$codes, names(x)), made$levels, is.ordered(x)))
  }
  if (.kind(x) != "frame") .refuse("Only a factor has levels to drop, and this is ", x, ".")
  frame_like(x, lapply(x, function(column) if (is.factor(column)) droplevels(column) else column))
}

builtin()
is.ordered <- function(x) .kind(x) == "factor" && .fields(x)$is_ordered

# The codes of an ordered factor, or of strings among the levels of the `other` operand.
ranked <- function(x, other) {
  model <- if (.kind(x) == "factor") x else other
  .check(is.ordered(model), "The factor has no order.", hint = "Make it with `ordered = TRUE`.")
  if (.kind(x) != "factor") return(match(.shaped(x), levels(other)))
  if (.kind(other) == "factor") {
    .check(have_same_elements(levels(x), levels(other)), "The factors have different levels.")
  }
  as.integer(x)
}

method("<", "factor")
`factor_<` <- function(e1, e2) ranked(e1, e2) < ranked(e2, e1)

method(">", "factor")
`factor_>` <- function(e1, e2) e2 < e1

method("<=", "factor")
`factor_<=` <- function(e1, e2) !(e2 < e1)

method(">=", "factor")
`factor_>=` <- function(e1, e2) !(e1 < e2)

method("[[", "factor")
`factor_[[` <- function(x, i) with_codes(x, .fields(x)$codes[[i]])

method("==", "factor")
`factor_==` <- function(e1, e2) {
  if (.kind(e1) != "factor") return(e2 == e1)
  if (.kind(e2) == "factor" || !is_single(e2)) return(as_strings(e1) == as_strings(e2))
  # Finding the level once is cheaper than comparing a string for each element.
  wanted <- .at(e2, 0L)
  offset <- find_level(levels(e1), wanted)
  .broadcast(
    function(code) .select(is.na(code) | is.na(wanted), NA, isTRUE(code - 1L == offset)),
    .shaped(.fields(e1)$codes)
  )
}

find_level <- function(levels, wanted) {
  if (!is.character(wanted) && !.is_known(wanted)) {
    .refuse(
      "A factor can be compared only with strings, or a number in the code.",
      hint = "Use `as.integer()` for its codes, or `as.numeric(levels(f))[f]` for its values."
    )
  }
  spelled <- if (is.character(wanted)) wanted else spelled_by_r(wanted)
  search_for(.at(spelled, 0L), levels, 0L) - 1L
}

method("!=", "factor")
`factor_!=` <- function(e1, e2) !(e1 == e2)

# The order of strings depends on the locale, so R sorts them before the call.
factor_of_strings <- function(x) {
  codes <- .prepared(x, "string_codes")
  if (is.null(codes)) {
    .refuse(
      "Only strings that are passed or captured can be sorted or be groups.",
      hint = "Use `factor(x, levels = ...)`, or make a factor beforehand."
    )
  }
  new_factor(codes, .prepared(x, "string_levels"))
}

as_factor <- function(groups, drops, drops_na = FALSE) {
  is_used <- if (drops) bin_sizes(groups) > 0L
  if (drops_na) is_used <- is_used & !is.na(groups$labels)
  codes <- if (drops) cumsum(is_used) else seq_len(groups$count)
  is_lost <- function(bin) is.na(bin) || (drops_na && !.at(is_used, bin))
  code_of <- function(bin) if (is_lost(bin)) NA_integer_ else .narrow(.at(codes, bin))
  new_factor(.broadcast(code_of, groups$bins), if (drops) groups$labels[is_used] else groups$labels)
}

# `factor()` merges doubles that print alike, which is to 15 significant digits.
as_labelled <- function(x) if (has_elements(x) && is.double(x)) signif(x, 15L) else x

builtin(needs_attributes)
as.factor <- function(x) if (.kind(x) == "factor") x else factor(x)

builtin(needs_attributes, refused = "exclude")
factor <- function(x, levels, labels = levels, exclude, ordered = is.ordered(x)) {
  if (missing(levels)) {
    made <- as_factor(groups_of(x), TRUE, .kind(x) == "factor")
    codes <- .fields(made)$codes
    spelled <- .fields(made)$levels
  } else {
    .check(!anyNA(levels), "NA cannot be a level here.")
    codes <- match(as_labelled(x), as_labelled(levels))
    spelled <- as_strings(levels)
    .check(anyDuplicated(as_labelled(levels)) == 0L, "A level is given twice.")
  }
  if (!missing(labels)) spelled <- distinct_levels(labels, length(spelled))
  new_factor(.labelled(codes, names(x)), spelled, ordered)
}
