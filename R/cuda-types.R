# The types of CUDA C++: learning them from a program, and what each is to R.

# `type` is ours. `bytes` is a width that it is narrowed to; a scalar of an integer type always is,
# so that an NA cannot pass for a number.
c_types <- local({
  row <- function(type, bytes, signed = TRUE, same = TRUE) {
    list(type = type, bytes = bytes, signed = signed, same = same)
  }
  list(
    "bool" = row("logical", 1L, FALSE, FALSE), "char" = row("raw", 1L),
    "unsigned char" = row("raw", 1L), "signed char" = row("integer", 1L, TRUE, FALSE),
    "short" = row("integer", 2L, TRUE, FALSE), "unsigned short" = row("integer", 2L, FALSE, FALSE),
    "int" = row("integer", 4L), "unsigned int" = row("int64", 4L, FALSE, FALSE),
    "long" = row("int64", 8L), "unsigned long" = row("int64", 8L, FALSE, FALSE),
    "float" = row("float", 4L), "double" = row("double", 8L), "double2" = row("complex", 16L)
  )
})

c_synonyms <- c(
  "unsigned" = "unsigned int", "long long" = "long", "unsigned long long" = "unsigned long",
  size_t = "unsigned long", int8_t = "signed char", uint8_t = "unsigned char", int16_t = "short",
  uint16_t = "unsigned short", int32_t = "int", uint32_t = "unsigned int", int64_t = "long",
  uint64_t = "unsigned long", cuDoubleComplex = "double2"
)

# One of our types as C++ stores it.
c_spelling <- function(type) {
  element <- switch(type$name,
    raw = "unsigned char", logical = , integer = "int", int64 = "long", complex = "double2",
    type$name
  )
  paste0(element, if (type$pointer) "*")
}

# What a launch needs to know of a parameter whose type is spelled as C++ does. R has nothing like
# a struct, so one is opaque: it is given as its bytes.
c_parameter <- function(spelling) {
  bare <- sub("\\*(\\s|const|__restrict(__)?|restrict)*$", "*", trimws(spelling))
  pointer <- endsWith(bare, "*")
  target <- sub("\\*$", "", bare)
  is_const <- grepl("(^const\\b[^*]*|\\bconst(\\s+volatile)?\\s*)$", target)
  element <- trimws(gsub("\\s+", " ", gsub("\\b(const|volatile)\\b", "", target)))
  if (element %in% names(c_synonyms)) element <- c_synonyms[[element]]
  known <- c_types[[element]]
  row <- if (is.null(known)) c_types[["char"]] else known
  # An array of `char` is bytes, but a single one is a number, whose sign NVRTC takes from the host.
  if (element == "char" && !pointer && R.version$arch == "x86_64") row <- c_types[["signed char"]]
  is_narrowed <- !row$same || (!pointer && row$type %in% c("integer", "int64"))
  list(
    spelling = spelling, element = element, type = row$type, pointer = pointer,
    written = pointer && !is_const, opaque = is.null(known), signed = row$signed,
    narrow = if (is_narrowed) row$bytes else 0L,
    size = if (pointer) 8L else if (is.null(known)) NA_integer_ else row$bytes
  )
}

# Splits at the commas that are outside any brackets.
split_list <- function(text) {
  if (!nzchar(trimws(text))) return(character())
  letters <- strsplit(text, "")[[1L]]
  depth <- cumsum(letters %in% c("(", "<", "[")) - cumsum(letters %in% c(")", ">", "]"))
  commas <- which(letters == "," & depth == 0L)
  trimws(substring(text, c(1L, commas + 1L), c(commas - 1L, length(letters))))
}

# Takes "void f<int>(float*, int)" apart, into what comes before the parameters and their types.
split_signature <- function(text) {
  letters <- strsplit(text, "")[[1L]]
  depth <- rev(cumsum(rev((letters == ")") - (letters == "("))))
  open <- max(0L, which(depth == 0L & letters == "("))
  if (open == 0L) return(list(head = text))
  list(
    head = substr(text, 1L, open - 1L),
    parameters = split_list(substr(text, open + 1L, length(letters) - 1L))
  )
}

# The type of `&name` for each name, or NA. The compiler spells it in the symbol of a template that
# is given it, which works for `extern "C"` names too.
address_types <- function(program, names) {
  if (length(names) == 0L) return(character())
  source <- program$source
  source$code <- paste0(source$code, "\ntemplate <class> __global__ void gpukernel_probe() {}\n")
  probes <- sprintf("gpukernel_probe<decltype(&%s)>", sub("^\\s*&", "", names))
  lowered <- tryCatch(
    cuda_compile(source, probes, program$arch, "ptx")$lowered,
    gpukernel_compile_error = function(e) NULL
  )
  if (!is.null(lowered)) {
    sub("^void gpukernel_probe<(.*[^ ]) ?>\\(\\)$", "\\1", cuda_demangle(lowered))
  } else if (length(names) == 1L) {
    NA_character_
  } else {
    vapply(names, address_types, "", program = program, USE.NAMES = FALSE)
  }
}

# No symbol holds the names of parameters, so they are read from the source where that is plain.
parameter_names <- function(program, kernel, count) {
  stem <- sub(".*::", "", sub("<.*", "", plain_name(kernel)))
  code <- paste(c(program$source$code, program$source$headers), collapse = "\n")
  code <- gsub("(?s)/\\*.*?\\*/|//[^\n]*", " ", code, perl = TRUE)
  pattern <- sprintf("\\b\\Q%s\\E\\s*\\([^(){};]*\\)(?=\\s*\\{)", stem)
  found <- regmatches(code, gregexpr(pattern, code, perl = TRUE))[[1L]]
  declared <- if (length(found) == 1L) split_signature(found)$parameters
  names <- sub("(?s)^.*[\\s*&]([A-Za-z_]\\w*)\\s*(\\[.*\\])?$", "\\1", declared, perl = TRUE)
  is_plain <- length(names) == count && all(grepl("^\\w+$", names)) && !anyDuplicated(names) &&
    !any(names %in% c(names(c_types), "const", "__restrict__"))
  if (is_plain) names else sprintf("arg%d", seq_len(count))
}

# The programs of `.link`. The linker accepts a call that has the wrong types, so each routine that
# they define is compared here with what `.builtInRoutines` says of it.
check_link <- function(link, routines) {
  if (is.null(link)) return(NULL)
  if (is_program(link)) link <- list(link)
  if (!is.list(link) || !all(vapply(link, is_program, NA))) {
    abort("`.link` must be a program from `compileCUDA()`, or a list of them.")
  }
  for (program in link) {
    defined <- intersect(ptx_functions(program_code(program, "relocatable")), names(routines))
    Map(check_signature, defined, address_types(program, defined), routines[defined])
  }
  lapply(link, `[[`, "source")
}

check_signature <- function(name, actual, declared) {
  essence <- function(spelling) {
    parameter <- c_parameter(spelling)
    list(sub("^char$", "unsigned char", parameter$element), parameter$pointer)
  }
  parts <- split_signature(if (is.na(actual)) "unknown" else actual)
  found <- c(sub(" ?\\(\\*\\)$", "", parts$head), parts$parameters)
  wanted <- vapply(declared, c_spelling, "", USE.NAMES = FALSE)
  if (identical(lapply(found, essence), lapply(wanted, essence))) return(invisible())
  spell <- function(types) sprintf("`%s %s(%s)`", types[1L], name, toString(types[-1L]))
  abort(
    sprintf("`.builtInRoutines` declares %s, but `.link` defines %s.", spell(wanted), spell(found)),
    "compile"
  )
}
