# Finding equal values: `match()`, `unique()`, `identical()` and their kin.

# Numbers that are the same exactly where `match()` takes the values as the same.
matching_keys <- function(x) {
  if (.kind(x) == "factor") x <- factor_strings(x)
  if (!is.character(x)) return(sort_keys(x))
  require_one_form(have_one_form(x))
  .map(length(x), function(k) string_number(.at(x, k)))
}

known_form <- function(string) if (!is.na(string)) .string_form(string)

have_one_form <- function(x) .fold("max", x, known_form) <= .fold("min", x, known_form)

require_one_form <- function(holds) {
  .check(
    holds,
    "Strings that were made from numbers or by `paste()` cannot be matched with others here.",
    hint = "Make the strings beforehand, in R."
  )
}

string_number <- function(x) {
  code <- .string_key(x)
  .check(
    code >= 0L & code < 0x1p53,
    "A name that was made from a fraction, or by `c()`, cannot be matched."
  )
  as.double(code)
}

# For each key, the offset of the first that is the same. A GPU sorts, which its threads can share.
first_occurrences <- function(keys) {
  n <- length(keys)
  if (is_short(keys)) return(.map(n, function(k) search_for(.at(keys, k), keys, 1L) - 1L))
  if (!.is_whole_function()) return(first_by_sorting(keys))
  .check(n < 2147483647L, "At most 2^31 - 2 values can be compared with each other.")
  if (.runs_on("gpu", hashing_work * n)) {
    first_by_sorting(keys)
  } else if (!.is_outermost() && .runs_on("gpu_task")) {
    first_by_sorting(keys)
  } else {
    hash_table(n, function(k) .at(keys, k))$first
  }
}

first_by_sorting <- function(keys) {
  n <- length(keys)
  offsets <- if (has_no_na(keys)) {
    order(keys)
  } else {
    order(is.na(keys) + is.nan(keys), .broadcast(function(v) .select(is.na(v), 0L, v), keys))
  }
  at <- function(k) as.integer64(.present(.at(offsets, k))) - 1L
  run <- .scan("max", n, function(k) {
    .select(is_same_value(.at(keys, at(k)), .at(keys, at(max(k - 1L, 0L)))), 0L, k)
  })
  .scatter(.map(n, function(k) 0L), .map(n, at), function(k) .narrow(at(.present(.at(run, k)))))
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
  first <- .map(n, function(k) 0L)
  for (j in offsets_below(columns_of(x))) {
    own <- first_occurrences(matching_keys(.map(n, function(k) cell(x, row_at(k), j))))
    pairs <- .map(n, function(k) as.double(.at(first, k) * n + .at(own, k)))
    first <- first_occurrences(pairs)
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
  force(x)
  if (.kind(table) == "range" && is.numeric(x)) {
    return(.map(length(x), function(k) position_in_range(.at(x, k), table, nomatch)))
  }
  if (is_searched(x, table)) {
    .map(length(x), function(k) search_for(.at(x, k), table, nomatch))
  } else if (are_few(x) || !.is_outermost()) {
    match_by_hashing(x, table, nomatch)
  } else if (.runs_on("gpu", hashing_work * length(table) * (length(table) > few_keys))) {
    match_by_sorting(x, table, nomatch)
  } else {
    match_by_hashing(x, table, nomatch)
  }
}

are_few <- function(x) is_short(x) || is_single(x) || .kind(x) == "null"

# Whether a linear search is known to be best, or is the only way.
is_searched <- function(x, table) {
  if (are_few(table) || !.is_whole_function()) return(TRUE)
  if (are_few(x) && (is.logical(table) || .is_outermost() && !.is_in_loop())) return(TRUE)
  has_no_key <- is.complex(x) || is.complex(table) || is.raw(x) || is.raw(table)
  has_no_key && (are_few(x) || !.is_outermost())
}

position_in_range <- function(x, range, nomatch) {
  n <- length(range)
  offset <- .as_offset((as.double(x) - .range(range)$first) / .range(range)$step + 1)
  is_inside <- offset >= 0L & offset < n
  offset <- .select(is_inside, offset, 0L)
  .select(is_inside & .at(range, offset) == x, position(offset, n), nomatch)
}

match_by_sorting <- function(x, table, nomatch) {
  n <- length(table)
  first <- first_by_sorting(matching_keys(c(.shaped(table), .shaped(x))))
  .map(length(x), function(k) {
    .select(.at(first, n + k) < n, .narrow(.at(first, n + k) + 1L), nomatch)
  })
}

# A table that has no slots is searched. So it is for a string of another form than the table's,
# which may be equal to one of them although its key is not.
match_by_hashing <- function(x, table, nomatch) {
  n <- length(table)
  are_strings <- is.character(table)
  as_key <- function(value) {
    if (!are_strings) return(.widened(value, .na(x, table)))
    .select(is.na(value), 0L, .string_key(value))
  }
  key_at <- function(k) as_key(.at(table, k))
  build <- function() {
    form <- if (are_strings) .fold("max", table, known_form) else 0L
    # An odd form is that of a fraction, and two of those may be spelled alike.
    has_keys <- !are_strings || have_one_form(table) & .present(bitwAnd(form, 1L)) == 0L
    count <- .select(n > few_keys & n < 2147483647L & has_keys, n, 0L)
    list(slots = hash_table(count, key_at)$slots, form = form)
  }
  index <- .precomputed(length(x) > few_keys, build(), list(slots = empty(0L), form = 0L))
  is_hashed <- length(index$slots) > 0L
  if (are_strings && .is_outermost()) require_one_form(is_hashed | min(n, length(x)) <= few_keys)
  .map(length(x), function(k) {
    value <- .at(x, k)
    is_alike <- !are_strings || (is.na(value) | .string_form(value) == index$form)
    if (!(is_hashed & is_alike)) return(search_for(value, table, nomatch))
    found <- probe(index$slots, as_key(value), key_at)$position
    .select(found > 0L, found, nomatch)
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
