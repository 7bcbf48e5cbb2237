# These compile while the package is installed, and must compile again where it is loaded.
examples <- list(kernel_density(c(1, 2)), fade(c(1, 2)), scale_up(c(1, 2)))
