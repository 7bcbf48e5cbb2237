#' Types of arguments
#'
#' A scalar type declares one value, and a pointer type a vector, matrix or array of any rank.
#'
#' | Type | Holds | NA | Comes back to R as |
#' |---|---|---|---|
#' | `DoubleType` | doubles | R's | double |
#' | `FloatType` | single-precision numbers | any NaN | double |
#' | `Int32Type` | R's integers | R's | integer |
#' | `Int64Type` | 64-bit integers | the least value | integer if all fit, else double |
#' | `Int8Type` | raw bytes | none | raw |
#' | `LogicalType` | logicals | R's | logical |
#' | `ComplexType` | complex numbers | R's | complex |
#'
#' `VoidType` is the return type of a function that gives no value. An argument is converted to its
#' declared type if that loses nothing, or if the type is float; otherwise it is an error.
#'
#' @param type A scalar type.
#' @param noClass Has no effect. It is there for code written for RLLVMCompile.
#' @param addrspace The address space of the pointer in NVIDIA's IR: 0 (generic) or 1 (global).
#' @return `pointerType()` returns a type.
#' @format Objects of class `gpukernel_type`.
#' @examples
#' DoublePtrType
#' pointerType(Int32Type, addrspace = 1)
#' @name types
NULL

new_type <- function(name, pointer = FALSE, addrspace = 0L) {
  structure(list(name = name, pointer = pointer, addrspace = addrspace), class = "gpukernel_type")
}

is_type <- function(x) is_intact(x, "gpukernel_type", "name")

is_void <- function(x) is_type(x) && x$name == "void"

is_data_type <- function(x) is_type(x) && !is_void(x)

is_scalar_type <- function(x) is_data_type(x) && !x$pointer

#' @rdname types
#' @export
pointerType <- function(type, noClass = FALSE, addrspace = 0L) {
  check_given(type)
  if (!is_scalar_type(type)) abort("`type` must be a scalar type, such as `DoubleType`.")
  check_flag(noClass, "noClass")
  if (!is.numeric(addrspace) || length(addrspace) != 1L || !addrspace %in% 0:1) {
    abort("`addrspace` must be 0 (generic) or 1 (global).")
  }
  new_type(type$name, TRUE, as.integer(addrspace))
}

#' @export
format.gpukernel_type <- function(x, ...) {
  space <- if (x$addrspace != 0L) sprintf(" addrspace(%d)", x$addrspace)
  paste0(x$name, space, if (x$pointer) "*")
}

#' @export
print.gpukernel_type <- function(x, ...) {
  cat("<type ", format(x), ">\n", sep = "")
  invisible(x)
}

#' @rdname types
#' @format NULL
#' @export
VoidType <- new_type("void")

#' @rdname types
#' @format NULL
#' @export
DoubleType <- new_type("double")

#' @rdname types
#' @format NULL
#' @export
DoublePtrType <- new_type("double", TRUE)

#' @rdname types
#' @format NULL
#' @export
FloatType <- new_type("float")

#' @rdname types
#' @format NULL
#' @export
FloatPtrType <- new_type("float", TRUE)

#' @rdname types
#' @format NULL
#' @export
Int32Type <- new_type("integer")

#' @rdname types
#' @format NULL
#' @export
Int32PtrType <- new_type("integer", TRUE)

#' @rdname types
#' @format NULL
#' @export
Int64Type <- new_type("int64")

#' @rdname types
#' @format NULL
#' @export
Int64PtrType <- new_type("int64", TRUE)

#' @rdname types
#' @format NULL
#' @export
Int8Type <- new_type("raw")

#' @rdname types
#' @format NULL
#' @export
Int8PtrType <- new_type("raw", TRUE)

#' @rdname types
#' @format NULL
#' @export
LogicalType <- new_type("logical")

#' @rdname types
#' @format NULL
#' @export
LogicalPtrType <- new_type("logical", TRUE)

#' @rdname types
#' @format NULL
#' @export
ComplexType <- new_type("complex")

#' @rdname types
#' @format NULL
#' @export
ComplexPtrType <- new_type("complex", TRUE)
