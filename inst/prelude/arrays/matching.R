# Finding equal values: `match()`, `unique()`, `identical()` and their kin.

# Two sort keys that are never NA. Both are equal exactly where `match()` takes values as equal.
# `kind` tells NA and NaN from numbers, and is NULL if there are none.
matching_keys <- function(x) {
  if (.kind(x) == "factor") x <- factor_strings(x)
  if (is.character(x)) {
    form <- function(string) if (!is.na(string)) .string_form(string)
    .check(
      .fold("max", x, form) <= .fold("min", x, form),
      "Strings that were made from numbers or by `paste()` cannot be matched with others here.",
      hint = "Make the strings beforehand, in R."
    )
    return(list(value = .map(length(x), function(k) string_number(.at(x, k))), kind = NULL))
  }
  x <- sort_keys(x)
  if (has_no_na(x)) return(list(value = x, kind = NULL))
  list(value = .broadcast(function(v) .select(is.na(v), 0L, v), x), kind = is.na(x) + is.nan(x))
}

string_number <- function(x) {
  code <- .string_key(x)
  .check(
    code >= 0L & code < 0x1p53,
    "A name that was made from a fraction, or by `c()`, cannot be matched."
  )
  as.double(code)
}

are_same <- function(a, i, b, j) {
  kind <- function(keys, k) if (is.null(keys$kind)) 0L else .at(keys$kind, k)
  isTRUE(.at(a$value, i) == .at(b$value, j)) & isTRUE(kind(a, i) == kind(b, j))
}

# For each element, the offset of the first that is the same.
first_occurrences <- function(keys) {
  n <- length(keys$value)
  offsets <- if (is.null(keys$kind)) order(keys$value) else order(keys$kind, keys$value)
  at <- function(k) as.integer64(.present(.at(offsets, k))) - 1L
  run <- .scan("max", n, function(k) {
    .select(are_same(keys, at(k), keys, at(max(k - 1L, 0L))), 0L, k)
  })
  .scatter(.map(n, identity), .map(n, at), function(k) at(.present(.at(run, k))))
}

builtin(sees_numbers, refused = "incomparables")
duplicated <- function(x, incomparables, fromLast = FALSE) {
  if (.rank(x) == 2L) return(duplicated_rows(any_matrix(x), static_flag(fromLast, "fromLast")))
  if (.rank(x) > 1L || is_list(x)) {
    .refuse("Only the elements of a vector can be compared here, and this is ", x, ".",
            hint = "Combine the columns into one key first.")
  }
  if (static_flag(fromLast, "fromLast")) return(rev(duplicated(rev(x))))
  first <- first_occurrences(matching_keys(x))
  .map(length(x), function(k) .present(.at(first, k)) != k)
}

# Each column in turn splits the groups of rows that are the same so far.
duplicated_rows <- function(x, from_last) {
  n <- rows_of(x)
  .check(n < 0x1p26 & columns_of(x) > 0L, "The matrix has too many rows to compare, or no columns.")
  row_at <- function(k) if (from_last) n - 1L - k else k
  first <- .map(n, function(k) 0L * k)
  for (j in offsets_below(columns_of(x))) {
    own <- first_occurrences(matching_keys(.map(n, function(k) cell(x, row_at(k), j))))
    pairs <- .map(n, function(k) as.double(.at(first, k) * n + .at(own, k)))
    first <- first_occurrences(list(value = pairs, kind = NULL))
  }
  repeats <- .map(n, function(k) .present(.at(first, row_at(k))) != row_at(k))
  .labelled(.shaped(repeats, n), .labels(x, 1L))
}

builtin()
anyDuplicated <- function(x) {
  if (!is_short(x)) return(match(TRUE, duplicated(x), 0L))
  match(TRUE, .map(length(x), function(k) search_for(.at(x, k), x, 0L) <= k), 0L)
}

builtin(rearranges)
unique <- function(x) {
  if (is.null(x)) return(NULL)
  if (.rank(x) == 2L) return(x[!.shaped(duplicated(x)), , drop = FALSE])
  kept <- x[!duplicated(x)]
  if (class_of(x) == "Date") return(time_like(.shaped(bare(kept)), x))
  if (.kind(x) == "factor") kept else .shaped(kept)
}

builtin(compares)
match <- function(x, table, nomatch = NA_integer_) {
  if (class_of(x) == "Date" && class_of(table) == "Date") {
    return(match(whole_days(x), whole_days(table), nomatch))
  }
  if (.kind(x) == "factor") x <- factor_strings(x)
  if (.kind(table) == "factor") table <- factor_strings(table)
  if (is.character(x) && is_short(table) && is.numeric(table) && .is_known(table)) {
    table <- .shaped(spelled_by_r(table))
  }
  if (is.character(x) != is.character(table) && !is.null(table)) {
    .refuse("Strings cannot be matched with numbers here.")
  }
  nomatch <- as.integer(nomatch)
  if (is_short(table) || is_single(x) || is.null(table) || !.is_outermost()) {
    return(.map(length(x), function(k) search_for(.at(x, k), table, nomatch)))
  }
  n <- length(table)
  first <- first_occurrences(matching_keys(c(.shaped(table), .shaped(x))))
  .map(length(x), function(k) {
    .select(.at(first, n + k) < n, .narrow(.at(first, n + k) + 1L), nomatch)
  })
}

search_for <- function(x, table, nomatch) {
  is_it <- function(k) is_same_value(x, .at(table, k))
  if (is_short(table)) {
    found <- nomatch
    for (k in rev_list(.unroll(length(table), identity))) found <- .select(is_it(k - 1L), k, found)
    return(found)
  }
  n <- length(table)
  if (!is.null(table)) for (k in offsets_below(n)) if (is_it(k)) return(position(k, n))
  nomatch
}

method("%in%", "array")
`array_%in%` <- function(x, table) match(x, table, 0L) > 0L

builtin()
union <- function(x, y) unique(c(as.vector(x), as.vector(y)))

builtin()
intersect <- function(x, y) {
  if (.kind(x) == "null" || .kind(y) == "null") return(NULL)
  c(unique(as.vector(x)[x %in% y]), as.vector(y)[0L * seq_len(0L)])
}

builtin()
setdiff <- function(x, y) unique(as.vector(x)[!x %in% y])

builtin()
is.element <- function(el, set) el %in% set

builtin()
setequal <- function(x, y) all(x %in% y) & all(y %in% x)

builtin()
identical <- function(x, y) {
  if (typeof(x) != typeof(y) || is.factor(x) != is.factor(y)) return(FALSE)
  if (.kind(x) == "null") return(TRUE)
  if (.kind(x) == "factor") return(identical(unname(.fields(x)), unname(.fields(y))))
  if (.kind(x) == "list" && .kind(y) == "list" && !has_attributes(x) && !has_attributes(y)) {
    x <- as_list(x)
    y <- as_list(y)
    is_same <- length(x) == length(y) && identical(list_names(x), list_names(y))
    for (k in .unroll(if (length(x) == length(y)) length(x) else 0L, identity)) {
      is_same <- is_same && identical(x[[k]], y[[k]])
    }
    return(is_same)
  }
  if (typeof(x) == "list") .refuse("`identical()` cannot compare ", x, " with ", y, " here.")
  have_same_elements(x, y) && have_same_attributes(x, y)
}

is_same_value <- function(x, y) {
  isTRUE(x == y) | (is.na(x) & is.na(y) & (is.character(x) || is.nan(x) == is.nan(y)))
}

have_same_elements <- function(x, y) {
  if (.kind(x) == "null" || .kind(y) == "null") return(is.null(x) & is.null(y))
  length(x) == length(y) &&
    !holds_anywhere(offsets_below(length(x)), function(k) !is_same_value(.at(x, k), .at(y, k)))
}

have_same_attributes <- function(x, y) {
  is_same <- have_same_elements(dim(x), dim(y))
  for (axis in .unroll(max(.rank(x), .rank(y), 1L), identity)) {
    is_same <- is_same && have_same_elements(.labels(x, axis), .labels(y, axis))
  }
  for (name in c(as_list(.list_names(.attributes(x))), as_list(.list_names(.attributes(y))))) {
    agrees <- have_same_elements(attribute(x, name), attribute(y, name))
    if (is_carried(name) && is_same) {
      .check(
        agrees | is.null(attribute(x, name)) | is.null(attribute(y, name)),
        "The attributes of these objects cannot be compared here.",
        hint = "Use `as.vector()` first."
      )
    }
    is_same <- is_same && agrees
  }
  is_same
}

# `isTRUE(all.equal(...))`: the mean relative difference, over the elements that differ.
nearly_equal <- function(target, current, tolerance = 0x1p-26, check.attributes = TRUE) {
  x <- numbers(target)
  y <- numbers(current)
  if (is.logical(x) != is.logical(y) || is.matrix(x) != is.matrix(y) || length(x) != length(y)) {
    return(FALSE)
  }
  if (check.attributes && !have_same_attributes(x, y)) return(FALSE)
  x <- .shaped(x)
  y <- .shaped(y)
  if (any(is.na(x) != is.na(y))) return(FALSE)
  differs <- which(x != y)
  if (length(differs) == 0L || is.logical(x)) return(length(differs) == 0L)
  gap <- mean(abs(x[differs] / 1 - y[differs]))
  size <- mean(abs(x[differs]))
  isTRUE((if (is.finite(size) && size > tolerance) gap / size else gap) <= tolerance)
}

builtin()
all.equal <- function(target, current, ...) {
  .check(
    nearly_equal(target, current, ...),
    "`all.equal()` has found a difference, which it cannot describe here.",
    hint = "Use `isTRUE(all.equal(...))`."
  )
  TRUE
}
