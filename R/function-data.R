# The parts of a whole function's data that only R can find. These are called before the data's
# types are checked, so they take anything.

# Not NULL for a list of plain vectors of one type, unless it looks like a few named settings.
ragged_mark <- function(x) {
  if (typeof(x) != "list" || is.object(x)) return(NULL)
  if (holds_one_type(x) && (is.null(names(x)) || length(x) > 8L)) list()
}

holds_one_type <- function(x) {
  types <- unique(vapply(x, typeof, ""))
  length(types) == 1L && types %in% c("logical", "integer", "double") &&
    all(lengths(lapply(x, attributes)) == 0L)
}

# Not NULL for a data frame whose columns are plain numbers, if they are worth copying end to end so
# that one loop can go over them. Otherwise each column has code of its own.
alike_mark <- function(x) {
  if (is_wide_frame(x) && is_worth_copying(x) && holds_plain_numbers(x)) list()
}

is_wide_frame <- function(x) {
  plain <- c("data.frame", "tbl", "tbl_df", "spec_tbl_df")
  is.data.frame(x) && all(class(x) %in% plain) && length(names(x)) > 8L
}

# Copying a short column costs about what R spends on calling a function for it.
is_worth_copying <- function(x) {
  rows <- as.numeric(.row_names_info(x, 2L))
  rows <= 2048 || rows * length(x) <= 2^17 || length(x) > 1000L
}

holds_plain_numbers <- function(x) {
  !anyNA(number_types(x)) && all(lengths(lapply(x, attributes)) == 0L)
}

number_types <- function(x) {
  match(vapply(x, typeof, "", USE.NAMES = FALSE), c("logical", "integer", "double"))
}

mixed_types <- function(x) if (is.list(x) && length(unique(number_types(x))) > 1L) number_types(x)

ragged_values <- function(x) if (typeof(x) == "list") as_plural(unlist(x, use.names = FALSE))

ragged_starts <- function(x) cumsum(c(0, lengths(x, use.names = FALSE)))

ragged_names <- function(x) as_plural(names(x))

string_levels <- function(x) as_plural(if (is.character(x)) sort(unique(as.vector(x))))

string_codes <- function(x) as_plural(match(x, string_levels(x)))

string_numbers <- function(x) if (is.character(x)) as_plural(suppressWarnings(as.numeric(x)))

# Whether each gives a warning as it becomes a number.
string_faults <- function(x) {
  if (!is.character(x)) return(NULL)
  numbers <- suppressWarnings(as.numeric(x))
  is_faulty <- is.na(numbers) & !is.nan(numbers) & !is.na(x)
  is_faulty[is_faulty] <- !trimws(x[is_faulty]) %in% c("", "NA")
  as_plural(as.vector(is_faulty))
}

named_settings <- function(x) if (is.atomic(x) && length(x) <= 64L) as.list(x)

given_style <- function(x) {
  switch(class(x)[1L], data.frame = "plain", tbl_df = , spec_tbl_df = "tibble", {
    if (inherits(x, c("tbl_df", "data.table", "sf"))) class(x)[1L] else "plain"
  })
}

given_row_names <- function(x) {
  if (is.data.frame(x) && .row_names_info(x) > 0L) as_plural(attr(x, "row.names"))
}

# A single string would be compiled in, and a single number would be a scalar.
as_plural <- function(x) if (length(x) == 1L) structure(x, class = "gpukernel_plural") else x
