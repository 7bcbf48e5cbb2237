# Equal values.

# Two keys, which together are equal just where R takes the values to be, and are never NA.
matching_keys <- function(x) {
  if (.kind(x) == "factor") x <- factor_strings(x)
  if (is.character(x)) {
    return(list(value = .map(length(x), function(k) string_number(.at(x, k))), kind = NULL))
  }
  x <- sort_keys(x)
  if (has_no_na(x)) return(list(value = x, kind = NULL))
  list(value = .lift(function(v) .select(is.na(v), 0L, v), x), kind = is.na(x) + is.nan(x))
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

duplicated <- function(x) {
  if (.rank(x) > 1L) .refuse("The rows of a matrix cannot be compared here.")
  first <- first_occurrences(matching_keys(x))
  .map(length(x), function(k) .present(.at(first, k)) != k)
}

unique <- function(x) {
  if (is.null(x)) return(NULL)
  kept <- x[!duplicated(x)]
  if (.kind(x) == "factor") kept else .shaped(kept)
}

match <- function(x, table, nomatch = NA_integer_) {
  if (.kind(x) == "factor") x <- factor_strings(x)
  if (.kind(table) == "factor") table <- factor_strings(table)
  if (is.character(x) != is.character(table) && !is.null(table)) {
    .refuse("Strings cannot be matched with numbers here.")
  }
  nomatch <- as.integer(nomatch)
  if (is_short(table) || is_single(x) || is.null(table) || !.is_outermost()) {
    return(.map(length(x), function(k) search_for(.at(x, k), table, nomatch)))
  }
  n <- length(table)
  if (is.character(x) && length(x) > 0L && n > 0L) .at(x, 0L) == .at(table, 0L)
  first <- first_occurrences(matching_keys(c(.shaped(table), .shaped(x))))
  .map(length(x), function(k) {
    .select(.at(first, n + k) < n, .narrow(.at(first, n + k) + 1L), nomatch)
  })
}

search_for <- function(x, table, nomatch) {
  is_it <- function(y) {
    isTRUE(x == y) | (is.na(x) & is.na(y) & (is.character(x) || is.nan(x) == is.nan(y)))
  }
  if (is_short(table)) {
    found <- nomatch
    for (k in rev_list(.unroll(length(table), identity))) {
      found <- .select(is_it(.at(table, k - 1L)), k, found)
    }
    return(found)
  }
  if (!is.null(table)) {
    for (k in offsets_below(length(table))) {
      if (is_it(.at(table, k))) return(.narrow(k + 1L))
    }
  }
  nomatch
}

`array_%in%` <- function(x, table) match(x, table, 0L) > 0L

union <- function(x, y) unique(c(as.vector(x), as.vector(y)))

intersect <- function(x, y) c(unique(as.vector(x)[x %in% y]), as.vector(y)[0L * seq_len(0L)])

setdiff <- function(x, y) unique(as.vector(x)[!x %in% y])
