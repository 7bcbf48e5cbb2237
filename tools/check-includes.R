# Holds each folder of src/ to what it may include, directly or through other headers.

layers <- list(
  ir = character(),
  passes = "ir",
  flat = c("ir", "passes"),
  runtime = "ir",
  front = c("ir", "R"),
  emit = c("ir", "LLVM"),
  nvidia = c("ir", "emit", "runtime", "LLVM"),
  cpu = c("ir", "emit", "runtime", "LLVM")
)
# The glue, at the top of src/, sees everything but LLVM, whose headers must never meet R's.
layers[["."]] <- c(names(layers), "R")

files <- list.files("src", "\\.(cpp|h)$", recursive = TRUE)

includes <- sapply(files, simplify = FALSE, function(file) {
  lines <- grep("^\\s*#\\s*include", readLines(file.path("src", file)), value = TRUE)
  headers <- sub('^[^<"]*[<"]([^>"]+).*', "\\1", lines)
  neighbours <- file.path(dirname(file), headers)
  ifelse(neighbours %in% files, neighbours, headers)
})

reachable <- function(headers) {
  more <- union(headers, unlist(includes[intersect(headers, files)]))
  if (length(more) > length(headers)) reachable(more) else headers
}

# The folder or library that a header belongs to; NULL for those that anyone may use.
layer_of <- function(header) {
  if (header %in% files) {
    sub("/.*", "", dirname(header))
  } else if (grepl("^llvm(-c)?/", header) && basename(header) != "OMPGridValues.h") { # Constants.
    "LLVM"
  } else if (grepl("^R", header)) {
    "R"
  }
}

problems_of <- function(file) {
  own <- layer_of(file)
  if (!own %in% names(layers)) {
    return(sprintf("src/%s: its folder has no rule in tools/check-includes.R", file))
  }
  lapply(includes[[file]], function(header) {
    forbidden <- setdiff(unlist(lapply(reachable(header), layer_of)), c(own, layers[[own]]))
    sprintf("src/%s: %s brings in %s", file, header, sub("^\\.$", "the glue", forbidden))
  })
}

problems <- as.character(unlist(lapply(files, problems_of)))
writeLines(problems)
quit(status = as.integer(length(problems) > 0))
