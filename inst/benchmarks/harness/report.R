# Tables and the chart, from rows of suite, program, contender, ours and value. The performance
# vignette uses them too.

geometric_mean <- function(x) exp(mean(log(x), na.rm = TRUE))

# A row for each program, and a column for each contender.
by_program <- function(times) {
  in_order <- lapply(times[c("program", "contender")], function(x) factor(x, unique(x)))
  tapply(times$value, unname(in_order), identity)
}

three_digits <- function(x) {
  ifelse(is.na(x), "", formatC(signif(x, 3), digits = 3, format = "fg", big.mark = ","))
}

# Our figures, and then each peer's as a multiple of our first: above 1, we are the faster. Where
# the `unit` is "ms", the values are seconds.
suite_table <- function(times, unit) {
  values <- by_program(times)
  is_ours <- colnames(values) %in% times$contender[times$ours]
  ours <- values[, is_ours, drop = FALSE]
  ratios <- values[, !is_ours, drop = FALSE] / ours[, 1]
  colnames(ours) <- paste0(colnames(ours), ", ", unit)
  table <- cbind(ours * if (unit == "ms") 1000 else 1, ratios)
  if (nrow(table) > 1) {
    means <- c(rep(NA, ncol(ours)), apply(ratios, 2, geometric_mean))
    table <- rbind(table, `geometric mean` = means)
  }
  array(trimws(three_digits(table)), dim(table), dimnames(table))
}

chart_peers <- data.frame(
  name = c(
    "R", "C++", "C++ fast-math", "Numba", "Numba fastmath", "JAX", "igraph", "nvcc", "CuPy",
    "JAX GPU", "numba-cuda", "Rcpp"
  ),
  colour = c(1, 2, 2, 3, 3, 4, 6, 2, 7, 4, 3, 2),
  symbol = c(4, 16, 1, 17, 2, 15, 18, 8, 5, 0, 6, 3)
)

# A line for each program, with a mark at each peer's time over ours.
draw_chart <- function(times) {
  times$program <- paste0(times$suite, ": ", times$program, recycle0 = TRUE)
  ours <- times[times$ours, ]
  peers <- times[times$contender %in% chart_peers$name & !times$ours, ]
  if (!nrow(peers)) return(graphics::plot.new())
  ratio <- peers$value / ours$value[match(peers$program, ours$program)]
  programs <- rev(unique(peers$program))
  style <- chart_peers[match(peers$contender, chart_peers$name), ]
  colours <- grDevices::palette.colors(8, "Okabe-Ito")[c(1, 7, 6, 4, 5, 8, 2, 3)]

  old <- graphics::par(mar = c(4, 17, 4, 1), cex = 0.75)
  on.exit(graphics::par(old))
  graphics::plot(
    range(ratio, 0.5, 10), c(0.5, length(programs) + 0.5), type = "n", log = "x", axes = FALSE,
    yaxs = "i", xlab = "The peer's time over gpukernel's", ylab = ""
  )
  ticks <- c(outer(c(1, 3), 10^(-2:4)))
  graphics::abline(h = seq_along(programs), v = ticks, col = "grey92")
  graphics::abline(v = 1)
  graphics::axis(1, ticks, trimws(three_digits(ticks)))
  graphics::axis(2, seq_along(programs), programs, las = 1, tick = FALSE)
  graphics::points(
    ratio, match(peers$program, programs), col = colours[style$colour], pch = style$symbol
  )
  shown <- chart_peers[chart_peers$name %in% peers$contender, ]
  graphics::legend(
    "bottom", shown$name, col = colours[shown$colour], pch = shown$symbol, ncol = 4, bty = "n",
    inset = c(0, 1), xpd = TRUE
  )
}
