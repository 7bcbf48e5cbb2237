# What PTX and CUBINs hold.

is_cubin <- function(x) is.raw(x) && identical(x[1:4], as.raw(c(0x7f, 0x45, 0x4c, 0x46)))

# For each match of `pattern`, its groups.
ptx_matches <- function(ptx, pattern) {
  ptx <- gsub("(?s)/\\*.*?\\*/|//[^\n]*", " ", ptx, perl = TRUE)
  found <- regmatches(ptx, gregexpr(pattern, ptx, perl = TRUE))[[1L]]
  lapply(regmatches(found, regexec(pattern, found, perl = TRUE)), `[`, -1L)
}

# For each kernel, by name, the types of its parameters as PTX spells them, such as "b8[16]".
ptx_entries <- function(ptx) {
  found <- ptx_matches(ptx, "\\.entry\\s+([\\w$%]+)\\s*(\\([^)]*\\)|)")
  types <- lapply(found, function(parts) {
    declared <- split_list(gsub("[()]", "", parts[2L]))
    sub("(?s)^.*?\\.([busf]\\d+)\\b[^[]*(\\[\\d+\\])?\\s*$", "\\1\\2", declared, perl = TRUE)
  })
  structure(types, names = vapply(found, `[`, "", 1L))
}

ptx_size <- function(types) {
  count <- ifelse(grepl("[", types, fixed = TRUE), gsub(".*\\[|\\]", "", types), "1")
  as.integer(sub("^.([0-9]+).*", "\\1", types)) %/% 8L * as.integer(count)
}

# The device functions that other code can call.
ptx_functions <- function(ptx) {
  unlist(ptx_matches(ptx, "\\.visible\\s+\\.func\\s*(?:\\([^)]*\\))?\\s*([\\w$]+)"))
}

# A CUBIN is an ELF file, in which each kernel has a section for its parameters.
cubin_entries <- function(cubin) {
  prefix <- ".nv.constant0."
  sections <- vapply(grepRaw(prefix, cubin, fixed = TRUE, all = TRUE), function(start) {
    end <- c(grepRaw(as.raw(0L), cubin, offset = start, fixed = TRUE), start + 1L)[1L]
    rawToChar(cubin[start:(end - 1L)])
  }, "")
  names <- unique(substring(sections, nchar(prefix) + 1L))
  structure(vector("list", length(names)), names = names)
}

# The driver takes a CUBIN without its length, and would read past the end of one that is cut short.
check_cubin <- function(cubin) {
  number <- function(offset, bytes) sum(as.integer(cubin[offset + 1:bytes]) * 256^(1:bytes - 1))
  segments_end <- number(32, 8) + number(54, 2) * number(56, 2)
  sections_end <- number(40, 8) + number(58, 2) * number(60, 2)
  if (length(cubin) < max(64, segments_end, sections_end)) abort("The CUBIN in `x` is cut short.")
  cubin
}

# PTX as a string or a CUBIN as bytes, from either or from a file.
read_image <- function(x) {
  is_path <- is.character(x) && length(x) == 1L && !grepl("\n|\\.version", x)
  if (is_path) x <- read_bytes(x, "x")
  if (is_cubin(x)) return(check_cubin(as.vector(x)))
  if (is.raw(x)) x <- as_text(x, "x")
  if (!is.character(x) || anyNA(x) || !any(grepl("\\.version\\s+[0-9]", x))) {
    abort("`x` must be a module, a CUDA program, or PTX or a CUBIN as a value or a file.")
  }
  paste(x, collapse = "\n")
}
