# A kernel sees the stored numbers of its inputs, where R would first convert them to common terms.

attributes_of <- function(x) if (inherits(x, "gpuArray")) x$form$attributes else attributes(x)

# R compares a factor by its labels. Codes are let pass where no label could have been meant.
refuse_false_comparison <- function(x, y, x_name, y_name) {
  attached <- stats::setNames(list(attributes_of(x), attributes_of(y)), c(x_name, y_name))
  having <- function(class) Filter(function(own) class %in% own[["class"]], attached)
  if (length(having("Date")) == 1L && length(having("POSIXct")) == 1L) {
    abort(
      sprintf("`%s` and `%s` are compared, but one is in days and one in seconds.", x_name, y_name),
      hint = "Convert one of them with `as.Date()` or `as.POSIXct()`."
    )
  }
  levels <- lapply(having("factor"), `[[`, "levels")
  if (length(levels) == 2L && !identical(levels[[1L]], levels[[2L]])) {
    abort(
      sprintf("`%s` and `%s` are compared, but their levels differ.", x_name, y_name),
      hint = "A kernel sees their codes alone. Use `factor(y, levels(x))`, or pass `unclass(x)`."
    )
  }
  numbers <- if (length(levels) == 1L) suppressWarnings(as.numeric(levels[[1L]]))
  if (any(numbers != seq_along(numbers), na.rm = TRUE)) {
    abort(
      sprintf("`%s` is compared with a number, but a kernel sees its codes alone.", names(levels)),
      hint = "Pass `as.numeric(as.character(x))` for its labels, or `as.integer(x)` for its codes."
    )
  }
}

refuse_clashing_classes <- function(inputs) {
  attached <- lapply(inputs, attributes_of)
  refuse_mixed_units(attached)
  refuse_reordered_levels(Filter(function(x) "factor" %in% x[["class"]], attached))
}

refuse_mixed_units <- function(attached) {
  is_duration <- vapply(attached, function(x) "difftime" %in% x[["class"]], NA)
  if (!any(is_duration)) return(invisible())
  units <- unlist(lapply(attached[order(!is_duration)], function(x) {
    c(difftime = x[["units"]], Date = "days", POSIXct = "secs")[x[["class"]]] |>
      stats::na.omit() |>
      as.vector()
  }))
  other <- match(TRUE, units != units[1L])
  if (is.na(other)) return(invisible())
  abort(
    sprintf(
      "`%s` is in %s, but `%s` is in %s.",
      names(units)[1L], units[1L], names(units)[other], units[other]
    ),
    hint = "A kernel sees their numbers alone. Set `units(x)`, or pass `unclass(x)`."
  )
}

refuse_reordered_levels <- function(attached) {
  levels <- lapply(attached, `[[`, "levels")
  levels <- levels[!duplicated(levels)]
  for (k in seq_along(levels)[duplicated(lengths(levels))]) {
    earlier <- Position(function(other) setequal(other, levels[[k]]), levels)
    if (earlier == k) next
    abort(
      sprintf(
        "`%s` and `%s` have the same levels in different orders.",
        names(levels)[earlier], names(levels)[k]
      ),
      hint = "A kernel sees their codes alone. Use `factor(y, levels(x))`, or pass `unclass(x)`."
    )
  }
}
