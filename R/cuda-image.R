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
    form <- "(?s)^.*?\\.([busf]\\d{1,3})\\b[^[]*(\\[\\d{1,6}\\])?\\s*$"
    is_read <- grepl(form, declared, perl = TRUE)
    if (!all(is_read)) {
      abort(sprintf(
        "In the PTX of `x`, `%s` has a parameter that cannot be read: `%s`.",
        parts[1L], strtrim(declared[!is_read][1L], 80L)
      ))
    }
    sub(form, "\\1\\2", declared, perl = TRUE)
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

# The unsigned little-endian number at an offset.
number_at <- function(bytes, offset, size) {
  sum(as.integer(bytes[offset + seq_len(size)]) * 256^(seq_len(size) - 1))
}

# A CUBIN is an ELF file. The driver takes one without its length, and would read past the end of
# one that is cut short.
cubin_sections <- function(cubin) {
  number <- function(offset, size) number_at(cubin, offset, size)
  slice <- function(offset, size) {
    if (offset + size > length(cubin)) abort("The CUBIN in `x` is cut short.")
    cubin[offset + seq_len(size)]
  }
  slice(0, 64)
  slice(number(32, 8), number(54, 2) * number(56, 2))
  slice(number(40, 8), number(58, 2) * number(60, 2))
  headers <- number(40, 8) + number(58, 2) * (seq_len(number(60, 2)) - 1)
  contents <- function(header) slice(number(header + 24, 8), number(header + 32, 8))
  if (number(62, 2) >= length(headers)) abort("The CUBIN in `x` is damaged.")
  strings <- contents(headers[number(62, 2) + 1])
  names(headers) <- vapply(headers, function(header) {
    name <- readBin(utils::tail(strings, max(0, length(strings) - number(header, 4))), "")[1L]
    if (!validUTF8(name)) abort("The CUBIN in `x` is damaged.")
    name
  }, "")
  list(headers = headers, contents = contents)
}

# As `ptx_entries()`, but only the sizes are known. Each kernel has a section for its parameters.
cubin_entries <- function(cubin) {
  sections <- cubin_sections(cubin)
  prefix <- "^\\.nv\\.constant0\\."
  kernels <- sub(prefix, "", grep(prefix, names(sections$headers), value = TRUE))
  types <- lapply(unname(sections$headers[sprintf(".nv.info.%s", kernels)]), function(header) {
    if (!is.na(header)) cubin_parameters(sections$contents(header))
  })
  structure(types, names = kernels)
}

# `info` is a row of attributes: a format, a kind, and two bytes that are the value or, in format 4,
# its size. NVIDIA does not document them, so the answer is NULL unless the sizes add up.
cubin_parameters <- function(info) {
  number <- function(offset, size) number_at(info, at + offset, size)
  sizes <- numeric()
  total <- end <- at <- 0
  while (at < length(info)) {
    kind <- number(1, 1)
    if (kind == 0x19) total <- number(2, 2) # EIATTR_CBANK_PARAM_SIZE
    if (kind == 0x17) { # EIATTR_KPARAM_INFO
      size <- number(12, 4) %/% 2^18
      sizes[number(8, 2) + 1] <- size
      end <- max(end, number(10, 2) + size)
    }
    at <- at + 4 + if (number(0, 1) == 4) number(2, 2) else 0
  }
  if (end == total && total > 0 && !anyNA(sizes)) sprintf("b8[%d]", sizes)
}

# PTX as a string or a CUBIN as bytes, from either or from a file.
read_image <- function(x) {
  if (is.character(x)) x <- as_utf8(x, "x")
  is_path <- is.character(x) && length(x) == 1L && !grepl("\n|\\.version", x)
  if (is_path) x <- read_bytes(x, "x")
  if (is_cubin(x)) return(as.vector(x))
  if (is.raw(x)) x <- as_text(x, "x")
  if (!is.character(x) || anyNA(x) || !any(grepl("\\.version\\s+[0-9]", x))) {
    abort("`x` must be a module, a CUDA program, or PTX or a CUBIN as a value or a file.")
  }
  paste(x, collapse = "\n")
}
