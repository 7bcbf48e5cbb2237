# A kernel sees the stored numbers of its inputs, where R would first convert them to common terms.

refuse_clashing_classes <- function(inputs) {
  attached <- lapply(inputs, function(x) {
    if (inherits(x, "gpuArray")) x$form$attributes else attributes(x)
  })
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
