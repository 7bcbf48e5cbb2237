# The layouts that compiled code writes and that R reads when they are returned.
#
# This file is both compiled and run by R (see R/function-result.R). So it uses no primitives, and
# of the rest of the prelude only `is_empty_store()`, which each side defines.

# Growable lists ----
#
# The elements are held as a struct of arrays: a tree that has the form of one element. Each node
# is made by one of the next three functions, or is the placeholder `empty_store()` while it has
# held only NULL.

# `kind` is "list" or a kind of record. `parts` has a node for each field.
struct_node <- function(kind, parts) list(kind = kind, parts = parts)

# A string that is the same in every element.
fixed_node <- function(text) list(kind = "fixed", text = text)

# `kind` is "array_1d", or "vector" for vectors and matrices. `rows` and `columns` are the names
# along each axis. `attributes` is a node, and the others are ragged columns or placeholders.
vector_node <- function(kind, values, extents, rows, columns, attributes) {
  list(
    kind = kind, values = values, extents = extents, rows = rows, columns = columns,
    attributes = attributes
  )
}

is_vector_node <- function(node) node$kind == "vector" || node$kind == "array_1d"

# The vector at offset k is the `sizes[k]` elements of `values` from `starts[k]`. It is NULL if that
# size is negative, or if k is past the end of `sizes`. `types` is a placeholder until the vectors
# may differ in type, and then has the type code of each. A vector that has grown has room for
# `capacities[k]` elements; any other has 0 there, or is past the end of `capacities`. The values
# from the offset `end` are spare.
ragged_column <- function(values, starts, sizes, types, capacities, end) {
  list(
    values = values, starts = starts, sizes = sizes, types = types, capacities = capacities,
    end = end
  )
}

# Folds the tree with the functions in `reader`, each of which is given the results for the parts:
# `constant`, `column`, `vector` and `struct`. A column `is_expected` if it seldom holds NULL.
read_node <- function(node, reader) {
  if (is_empty_store(node)) return(reader$constant(NULL))
  if (node$kind == "fixed") return(reader$constant(node$text))
  if (!is_vector_node(node)) {
    parts <- lapply(node$parts, read_node, reader)
    return(reader$struct(node$kind, parts))
  }
  values <- read_column(node$values, reader, TRUE)
  extents <- read_column(node$extents, reader, TRUE)
  rows <- read_column(node$rows, reader, FALSE)
  columns <- read_column(node$columns, reader, FALSE)
  attributes <- read_node(node$attributes, reader)
  reader$vector(values, extents, rows, columns, attributes, node$kind == "array_1d")
}

read_column <- function(column, reader, is_expected) {
  if (is_empty_store(column)) return(reader$constant(NULL))
  reader$column(column$values, column$starts, column$sizes, column$types, is_expected)
}

# Labels ----
#
# `.interval()` makes a string of a number of 44 bits, whose prefix tells R how to spell it.

# A break of `cut()` is `multiple * 10^exponent`, with at most four digits in the multiple. It takes
# 22 bits: from the top, the sign, a biased exponent and the multiple.
break_multiples <- 0x1p14
break_exponents <- 0x1p7
break_bias <- 64
break_codes <- 0x1p22

# Two multiples that no finite break has. Where the first break is -Inf, R writes Inf as " Inf".
infinite_multiple <- 16383
padded_infinite_multiple <- 16382

pack_break <- function(is_negative, exponent, multiple) {
  (is_negative * break_exponents + (exponent + break_bias)) * break_multiples + multiple
}

unpack_break <- function(code) {
  high <- code %/% break_multiples
  list(
    is_negative = high >= break_exponents, exponent = high %% break_exponents - break_bias,
    multiple = code %% break_multiples
  )
}

# A label of `cut()`. Its prefix is its two brackets, with the number of digits between: "(3]".
pack_interval <- function(lower, upper) lower * break_codes + upper

unpack_interval <- function(code) list(lower = code %/% break_codes, upper = code %% break_codes)

# A label that `tail()` gives to a row of a matrix. The row's number is padded to `width` digits.
row_label_prefix <- "row"
row_label_rows <- 0x1p32

pack_row_label <- function(width, row) width * row_label_rows + row

unpack_row_label <- function(code) {
  list(width = code %/% row_label_rows, row = code %% row_label_rows)
}
