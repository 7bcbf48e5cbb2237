# Dates, times and durations: the "classed" records of class Date, POSIXct and difftime. A
# duration's units are data, since R chooses those of a difference of times by its size.

class_of <- function(x) if (.kind(x) == "classed") .fields(x)$class else ""

is_time <- function(x) class_of(x) %in% c("Date", "POSIXct", "difftime")

is_duration <- function(x) class_of(x) == "difftime"

refuse_times <- function(x, y) {
  .refuse("This cannot combine ", x, " and ", y, ".",
          hint = "Convert them to one class beforehand, or take `as.numeric()` of each.")
}

# The numbers, with their names and extents.
bare <- function(x) {
  if (.kind(x) != "classed") return(numbers(x))
  if (!is_time(x)) .refuse("This cannot take ", x, ".", hint = .conversion_hint(x))
  .attributed(.fields(x)$numbers, list())
}

# These numbers, in the class and the zone or units of `x`.
time_like <- function(values, x) {
  with_field(x, "numbers", .attributed(values, without_carried(.attributes(.fields(x)$numbers))))
}

new_duration <- function(values, units) {
  attached <- list(class = "difftime", units = units)
  .record("classed", numbers = .attributed(values, attached), class = "difftime")
}

units_of <- function(x) .at(attribute(.fields(x)$numbers, "units"), 0L)

full_units <- function(units) match.arg(units, c("auto", "secs", "mins", "hours", "days", "weeks"))

seconds_in <- function(units) {
  .at(c(1, 60, 3600, 86400, 604800), .present(
    match(units, c("secs", "mins", "hours", "days", "weeks"), 1L) - 1L
  ))
}

as_seconds <- function(x) {
  if (is_duration(x)) return(bare(x) * seconds_in(units_of(x)))
  if (class_of(x) == "Date") bare(x) * 86400 else bare(x)
}

zone_of <- function(x) {
  zone <- if (class_of(x) == "POSIXct") attribute(.fields(x)$numbers, "tzone")
  if (is.null(zone)) .at("", 0L) else .at(zone, 0L)
}

warn_of_zones <- function(x, y) {
  .warn(
    zone_of(x) != "" & zone_of(y) != "" & zone_of(x) != zone_of(y),
    "'tzone' attributes are inconsistent"
  )
}

# A sum or a summary of dates or times. R keeps a time's zone only if it is not "".
instant_like <- function(values, x) {
  if (class_of(x) == "Date") return(time_like(values, x))
  attached <- list(class = c("POSIXct", "POSIXt"), tzone = if (zone_of(x) != "") zone_of(x))
  with_field(x, "numbers", .attributed(values, attached))
}

builtin(needs_attributes)
as.Date <- function(x) {
  if (class_of(x) == "Date") return(x)
  if (.kind(x) != "text") .refuse("`as.Date()` takes only a date or one string here, not ", x, ".")
  .check(grepl("^[0-9]{4}-[0-9]{2}-[0-9]{2}$", x), "A date must be written as \"2024-01-31\" here.")
  part <- function(first, last) as.double(strtoi(substr(.as_text(x), first, last), 10L))
  first <- days_before(part(1L, 4L), part(6L, 7L))
  days <- first + part(9L, 10L) - 1
  is_month <- part(6L, 7L) >= 1 & part(6L, 7L) <= 12
  .check(
    is_month & days >= first & days < days_before(part(1L, 4L), part(6L, 7L) + 1),
    "There is no such date."
  )
  .record("classed", numbers = .attributed(days, list(class = "Date")), class = "Date")
}

# From 1970 to the start of a month. Years are counted from March, so that a leap day comes last.
days_before <- function(year, month) {
  year <- year - (month <= 2)
  leap_days <- year %/% 4 - year %/% 100 + year %/% 400
  365 * year + leap_days + (153 * ((month + 9) %% 12) + 2) %/% 5 - 719468
}

# Comparisons ----

compare_times <- function(compare, x, y) {
  if (.kind(x) == "text" && class_of(y) == "Date") x <- as.Date(x)
  if (.kind(y) == "text" && class_of(x) == "Date") y <- as.Date(y)
  if (.kind(x) == "classed" && .kind(y) == "classed") {
    if (class_of(x) != class_of(y)) refuse_times(x, y)
    if (is_duration(x)) return(compare(as_seconds(x), as_seconds(y)))
    warn_of_zones(x, y)
  }
  compare(bare(x), bare(y))
}

method("==", "classed")
`classed_==` <- function(e1, e2) compare_times(`==`, e1, e2)

method("!=", "classed")
`classed_!=` <- function(e1, e2) compare_times(`!=`, e1, e2)

method("<", "classed")
`classed_<` <- function(e1, e2) compare_times(`<`, e1, e2)

method(">", "classed")
`classed_>` <- function(e1, e2) compare_times(`>`, e1, e2)

method("<=", "classed")
`classed_<=` <- function(e1, e2) compare_times(`<=`, e1, e2)

method(">=", "classed")
`classed_>=` <- function(e1, e2) compare_times(`>=`, e1, e2)

# Arithmetic ----

# What is added to the date or time `x`. R adds a duration to a date in whole days.
step_for <- function(x, step) {
  if (.kind(step) != "classed") return(numbers(step))
  if (!is_duration(step)) refuse_times(x, step)
  seconds <- seconds_in(units_of(step))
  if (class_of(x) == "POSIXct") return(.shaped(bare(step)) * seconds)
  round(.shaped(bare(step)) * max(seconds / 86400, 1) / max(86400 / seconds, 1))
}

add_durations <- function(add, x, y) {
  if (!is_duration(x)) return(new_duration(add(bare(x), bare(y)), units_of(y)))
  .keep_types()
  if (!is_duration(y) || units_of(x) == units_of(y)) {
    values <- add(bare(x), bare(y))
    units <- units_of(x)
  } else {
    values <- add(.shaped(as_seconds(x)), .shaped(as_seconds(y)))
    units <- .at("secs", 0L)
  }
  new_duration(values, units)
}

is_instant <- function(x) class_of(x) %in% c("Date", "POSIXct")

method("+", "classed")
`classed_+` <- function(e1, e2) {
  if (missing(e2)) return(time_like(bare(e1), e1))
  if (is_instant(e1)) return(instant_like(bare(e1) + step_for(e1, e2), e1))
  if (is_instant(e2)) return(instant_like(step_for(e2, e1) + bare(e2), e2))
  add_durations(`+`, e1, e2)
}

method("-", "classed")
`classed_-` <- function(e1, e2) {
  if (missing(e2)) return(time_like(-duration_values(e1), e1))
  if (is_instant(e2)) {
    if (class_of(e1) != class_of(e2)) refuse_times(e1, e2)
    return(difftime(e1, e2, units = if (class_of(e1) == "Date") "days" else "auto"))
  }
  if (is_instant(e1)) return(time_like(bare(e1) - step_for(e1, e2), e1))
  add_durations(`-`, e1, e2)
}

builtin(needs_attributes, refused = "tz")
difftime <- function(time1, time2, tz, units = "auto") {
  if (!is_instant(time1) || !is_instant(time2)) refuse_times(time1, time2)
  seconds <- as_seconds(time1) - as_seconds(time2)
  units <- full_units(units)
  if (units == "auto") {
    least <- .fold("min", seconds, function(each) .select(is.na(each), Inf, abs(as.double(each))))
    least <- .select(is.finite(least), least, 0)
    larger <- count_where(c(60, 3600, 86400), function(size) least >= size)
    units <- .at(c("secs", "mins", "hours", "days"), larger)
  }
  new_duration(seconds / seconds_in(units), units)
}

duration_values <- function(x) {
  if (!is_duration(x)) .refuse("A duration is needed, but this is ", x, ".")
  bare(x)
}

method("*", "classed")
`classed_*` <- function(e1, e2) {
  if (.kind(e1) != "classed") return(time_like(numbers(e1) * duration_values(e2), e2))
  time_like(duration_values(e1) * numbers(e2), e1)
}

method("/", "classed")
`classed_/` <- function(e1, e2) time_like(duration_values(e1) / numbers(e2), e1)

method("abs", "classed")
classed_abs <- function(x) time_like(abs(duration_values(x)), x)

method("round", "classed")
classed_round <- function(x, digits = 0) time_like(round(duration_values(x), digits), x)

time_differences <- function(x, lag, differences) {
  refuse_argument(!is_constant(differences, 1L), "differences")
  .check(lag >= 1 & lag < length(x), "`lag` must be at least 1, and less than the length.")
  first <- seq_len(length(x) - lag)
  x[first + lag] - x[first]
}

# Summaries ----

# The numbers of several values of one class, zone and units, end to end.
joined_times <- function(parts) {
  first <- parts[[1L]]
  for (part in parts) {
    if (class_of(part) != class_of(first)) refuse_times(first, part)
    .check(
      if (is_duration(part)) units_of(part) == units_of(first) else zone_of(part) == zone_of(first),
      "Times in different zones, or durations in different units, cannot be joined here."
    )
  }
  .call(c, lapply(parts, bare))
}

joined_like <- function(values, x) {
  if (is_duration(x)) time_like(values, x) else instant_like(values, x)
}

method("c", "classed")
classed_c <- function(...) {
  if (!is_time(list(...)[[1L]])) {
    .refuse("Only a first argument that is a date, a time or a duration can be joined here.",
            hint = "Start from an empty one, such as `x[0]`, or use `as.numeric()` first.")
  }
  joined_like(joined_times(without_nulls(list(...))), list(...)[[1L]])
}

method("min", "classed")
classed_min <- function(..., na.rm = FALSE) {
  joined_like(min(joined_times(list(...)), na.rm = na.rm), list(...)[[1L]])
}

method("max", "classed")
classed_max <- function(..., na.rm = FALSE) {
  joined_like(max(joined_times(list(...)), na.rm = na.rm), list(...)[[1L]])
}

total_duration <- function(parts, na.rm) {
  duration_values(parts[[1L]])
  time_like(sum(joined_times(parts), na.rm = na.rm), parts[[1L]])
}

# Subscripts ----

method("[", "classed")
`classed_[` <- function(x, i) time_like(bare(x)[i], x)

method("[[", "classed")
`classed_[[` <- function(x, i) time_like(bare(x)[[i]], x)

method("[<-", "classed")
`classed_[<-` <- function(x, i, value) {
  is_na <- .kind(value) == "scalar" && is.logical(value) && is_constant(is.na(value), TRUE)
  if (!is_na && class_of(value) != class_of(x)) refuse_times(x, value)
  if (is_duration(value)) {
    .check(units_of(value) == units_of(x), "A duration in other units cannot be assigned here.")
  }
  values <- replace(bare(x), i, if (is_na) NA_real_ else bare(value))
  with_field(x, "numbers", attributed_like(values, .fields(x)$numbers))
}

method("rev", "classed")
classed_rev <- function(x) time_like(rev(bare(x)), x)

# Versions of R differ in how they match parts of days.
whole_days <- function(x) {
  days <- bare(x)
  .check(!any(days != floor(days), na.rm = TRUE), "Only whole days can be matched here.")
  days
}
