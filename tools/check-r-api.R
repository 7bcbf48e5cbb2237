# Fails if R CMD check would object to what the installed library calls: entry points outside R's
# public API, and functions that end R or write past its console.

library <- system.file("libs", "gpukernel.so", package = "gpukernel", mustWork = TRUE)
called <- sub("@.*", "", system2("nm", c("-Duj", shQuote(library)), stdout = TRUE))
stopifnot("Rf_install" %in% called)
forbidden <- c(intersect(called, tools:::nonAPI), tools:::check_so_symbols(library)[, "osname"])
writeLines(forbidden)
quit(status = as.integer(length(forbidden) > 0L))
