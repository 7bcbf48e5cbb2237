# Maps the density of 1,000 earthquakes near Fiji, with a kernel and with plain R.
#   Rscript tools/demo.R PICTURE.png

library(gpukernel)
options(gpukernel.cache = FALSE)

# The code of one thread, which computes one cell of the map.
smooth <- function(grid_x, grid_y, x, y, bandwidth, density) {
  i <- globalIndex(1)
  j <- globalIndex(2)
  if (i > nrow(density) || j > ncol(density)) return()
  total <- 0
  for (k in seq_along(x)) {
    total <- total + exp(-((grid_x[i] - x[k])^2 + (grid_y[j] - y[k])^2) / (2 * bandwidth^2))
  }
  density[i, j] <- total / (2 * pi * bandwidth^2 * length(x))
}

# The same sum as one would write it in R, vectorised over the earthquakes.
smooth_in_r <- function(grid_x, grid_y, x, y, bandwidth) {
  cell <- function(at_x, at_y) sum(exp(-((at_x - x)^2 + (at_y - y)^2) / (2 * bandwidth^2)))
  outer(grid_x, grid_y, Vectorize(cell)) / (2 * pi * bandwidth^2 * length(x))
}

timed <- function(code) {
  start <- Sys.time()
  list(value = code, seconds = as.numeric(Sys.time() - start, units = "secs"))
}

heading <- function(text) cat("\n== ", text, "\n", sep = "")

heading("The kernel")
print(smooth)
kernel <- compileGPUKernel(smooth, list(
  grid_x = DoublePtrType, grid_y = DoublePtrType, x = DoublePtrType, y = DoublePtrType,
  bandwidth = DoubleType, density = DoublePtrType
))

heading("The start of its PTX, the code for an NVIDIA GPU")
tryCatch(
  writeLines(head(strsplit(generatePTX(kernel), "\n")[[1]], 30)),
  # PTX may need the CUDA toolkit's maths library; the CPU does not.
  gpukernel_device_error = function(condition) writeLines(conditionMessage(condition))
)

heading("Devices")
print(gpuDevices())

grid_x <- seq(164, 190, length.out = 400)
grid_y <- seq(-40, -9, length.out = 480)
cells <- c(length(grid_x), length(grid_y))
inputs <- list(grid_x, grid_y, quakes$long, quakes$lat, 0.5)
launch <- function() {
  .gpu(kernel, .args = c(inputs, list(matrix(0, cells[1], cells[2]))), threads = cells)
}

heading(sprintf("Density of %d earthquakes on a %d by %d grid", nrow(quakes), cells[1], cells[2]))
first <- timed(launch())
compiled <- timed(launch())
plain <- timed(do.call(smooth_in_r, inputs))
difference <- max(abs(compiled$value - plain$value)) / max(plain$value)
stopifnot(difference < 1e-12)
writeLines(c(
  sprintf("plain R    %6.3f s", plain$seconds),
  sprintf("gpukernel  %6.3f s (%.3f s the first time, with compiling)", compiled$seconds,
          first$seconds),
  sprintf("%.0f times as fast; the results agree to %.0e", plain$seconds / compiled$seconds,
          difference)
))

picture <- commandArgs(trailingOnly = TRUE)[[1]]
png(picture, width = 800, height = 940, res = 110)
image(grid_x, grid_y, sqrt(compiled$value), col = hcl.colors(256, "Inferno"), useRaster = TRUE,
      xlab = "Longitude", ylab = "Latitude", main = "Earthquakes near Fiji since 1964")
points(quakes$long, quakes$lat, pch = ".", col = "white")
invisible(dev.off())
cat("\nThe picture is ", picture, "\n", sep = "")
