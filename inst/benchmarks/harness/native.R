# Building the twins.

loaded_twins <- new.env()

# Compiles a file of twins/ to a shared library in the session's temporary folder, once. `flags` are
# not for linking: there, -ffast-math would make all of R flush tiny numbers to zero.
load_twins <- function(file, compiler, flags = "") {
  compile <- paste(compiler, flags, "-std=c++17 -O3 -c", shQuote(file.path(home, "twins", file)))
  if (is.null(loaded_twins[[compile]])) {
    object <- shQuote(tempfile("twins", fileext = ".o"))
    path <- tempfile("twins", fileext = ".so")
    command <- paste(compile, "-o", object, "&&", compiler, "-shared", object, "-o", shQuote(path))
    if (system(command) != 0) stop("could not build ", file)
    loaded_twins[[compile]] <- dyn.load(path)
  }
  loaded_twins[[compile]]
}
