# Building the twins.

loaded_twins <- new.env()

# Compiles a file of twins/ to a shared library in the session's temporary folder, once.
load_twins <- function(file, command) {
  command <- paste(command, "-std=c++17 -O3 -shared", shQuote(file.path(home, "twins", file)))
  if (is.null(loaded_twins[[command]])) {
    path <- tempfile("twins", fileext = ".so")
    if (system(paste(command, "-o", shQuote(path))) != 0) stop("could not build ", file)
    loaded_twins[[command]] <- dyn.load(path)
  }
  loaded_twins[[command]]
}
