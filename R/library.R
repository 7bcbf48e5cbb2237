# The kernels of inst/prelude/kernels, which src/driver/library launches on bare addresses.

# `type` is that of the elements, as the IR spells it.
library_kernel <- function(name, type) {
  elements <- pointerType(switch(type, i32 = Int32Type, f32 = FloatType, f64 = DoubleType))
  type_of <- function(argument) {
    switch(argument,
      values = , sorted = , spare = , chosen = , a = , b = , product = , partials = elements,
      offsets = , spare_offsets = , bins = Int32PtrType,
      totals = , varies = , tickets = , statuses = , ranks = , prefixes = , targets = ,
      kept = , witnesses = Int64PtrType,
      Int64Type
    )
  }
  routine <- prelude()[[name]]
  arguments <- sapply(names(formals(routine)), as.name)
  # The prelude's functions are known by their environment, which a kernel's own does not keep.
  kernel <- as.function(
    c(formals(routine), as.call(c(as.name("routine"), unname(arguments)))),
    list2env(list(routine = routine), parent = topenv())
  )
  options <- list(.checkBounds = FALSE, .fastMath = startsWith(name, "multiply"))
  types <- lapply(names(arguments), type_of)
  definition <- define(kernel, VoidType, types, name, options, is_kernel = TRUE)
  definition$is_library <- TRUE
  new_function(definition, ModuleForNVVM(name))
}
