# The kernels of inst/prelude/kernels, which src/driver/library launches on bare addresses.

# `type` is that of the elements, as the IR spells it. The kernels know it as `element_type`.
library_kernel <- function(name, type) {
  scope <- load_prelude("kernels", topenv())
  scope$element_type <- switch(type, i32 = Int32Type, f32 = FloatType, f64 = DoubleType)
  type_of <- function(argument) {
    switch(argument,
      values = , sorted = , chosen = , a = , b = , product = , partials = {
        pointerType(scope$element_type)
      },
      # The elements' memory, seen as integers of their size or as bytes.
      words = , new_words = if (type == "f64") Int64PtrType else Int32PtrType,
      bytes = Int8PtrType,
      offsets = , new_offsets = Int32PtrType,
      counts = , totals = , ranks = Int64PtrType,
      Int64Type
    )
  }
  compileGPUKernel(
    scope[[name]], lapply(names(formals(scope[[name]])), type_of),
    name = name, .checkBounds = FALSE, .fastMath = startsWith(name, "multiply")
  )
}
