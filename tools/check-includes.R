# Checks the layering of src/: what each folder may include, that no folders include each other in
# a cycle, and that only NVIDIA's own folder and the registry name that target.

scalar_passes <- c("ir", "analysis", "passes/scalar")
target <- c("ir", "runtime", "codegen", "targets/common", "LLVM")
driver <- c("ir", "runtime", "front", "targets", "targets/cpu", "R")
cpu <- function(...) file.path("targets/cpu", c(...))
nvidia <- function(...) file.path("targets/nvidia", c(...))

# The folders and libraries that each folder may include. "R" and "LLVM" also count when they come
# through another header. No folder has both, because R's macros break LLVM's headers.
rules <- list(
  ir = character(),
  analysis = "ir",
  `passes/scalar` = c("ir", "analysis"),
  `passes/array` = scalar_passes,
  `passes/worklist` = scalar_passes,
  codegen = c("ir", "analysis", "LLVM"),
  front = c("ir", "R"),
  runtime = "ir",
  targets = c("ir", "runtime", "targets/common", "LLVM"),
  `targets/common` = c("ir", "runtime", "LLVM"),
  `targets/cpu` = c("ir", "runtime"),
  `targets/cpu/machine` = target,
  `targets/cpu/math` = c(target, cpu("machine")),
  `targets/cpu/codegen` = c(target, "analysis", "targets/cpu", cpu("machine", "math")),
  `targets/cpu/runtime` = c(target, "targets/cpu", cpu("machine", "codegen", "math")),
  `targets/cpu/sort` = c("ir", "runtime", "targets/cpu", cpu("runtime")),
  `targets/nvidia/toolkit` = target,
  `targets/nvidia/codegen` = c(target, nvidia("toolkit")),
  `targets/nvidia/nvvm` = c(target, nvidia("toolkit", "codegen")),
  `targets/nvidia` = c(target, nvidia("toolkit", "codegen", "nvvm")),
  `targets/nvidia/runtime` = c(target, "targets/nvidia", nvidia("toolkit", "codegen", "nvvm")),
  driver = driver,
  `driver/array` = c(driver, "driver"),
  `driver/kernel` = c(driver, "driver", scalar_passes, "passes/array"),
  `driver/library` = c(driver, "driver", "driver/kernel", cpu("runtime", "sort")),
  `driver/function` = c(
    driver, "driver", "driver/kernel", "driver/library", scalar_passes, "passes/array"
  ),
  `driver/regions` = c(driver, "driver", "driver/function"),
  `driver/worklist` = c(driver, "driver", "driver/kernel", scalar_passes, "passes/worklist"),
  `.` = c(
    driver, "driver", file.path("driver", c("array", "kernel", "function", "regions", "worklist"))
  )
)

# Any folder may include this C header, which declares only a hash function and brings in none of
# LLVM's C++.
standalone_header <- "llvm-c/blake3.h"

files <- list.files("src", "\\.(cpp|h)$", recursive = TRUE)
files <- files[!startsWith(files, "unity/")]
sources <- sapply(files, function(file) readLines(file.path("src", file)), simplify = FALSE)

includes <- sapply(files, simplify = FALSE, function(file) {
  lines <- grep("^\\s*#\\s*include", sources[[file]], value = TRUE)
  headers <- sub('^[^<"]*[<"]([^>"]+).*', "\\1", lines)
  neighbours <- file.path(dirname(file), headers)
  ifelse(neighbours %in% files, neighbours, headers)
})

# The folder or library that a header belongs to, or NA for one that anything may include. The
# subfolders of front/ are one layer.
layer_of <- function(header) {
  if (header == standalone_header) return(NA_character_)
  if (header %in% files) return(sub("^front/.*", "front", dirname(header)))
  if (grepl("^llvm(-c)?/", header)) "LLVM" else if (grepl("^R", header)) "R" else NA_character_
}
layers_of <- function(headers) vapply(headers, layer_of, "")

# A new target needs no rule of its own: it may use what all targets do, the host, and its own
# subfolders.
rule_for <- function(folder) {
  if (folder %in% names(rules)) return(rules[[folder]])
  root <- sub("^(targets/[^/]+)/.*", "\\1", folder)
  if (!startsWith(root, "targets/") || root %in% names(rules)) return(NULL)
  c(target, "analysis", "targets/cpu", unique(dirname(files[startsWith(files, paste0(root, "/"))])))
}

# All that can be reached from `start` along the named list `edges`, with `start` itself.
reachable <- function(start, edges) {
  more <- union(start, unlist(edges[intersect(start, names(edges))]))
  if (length(more) > length(start)) reachable(more, edges) else start
}

layering_problems <- function(file) {
  own <- layer_of(file)
  allowed <- rule_for(own)
  if (is.null(allowed)) return("its folder has no rule in tools/check-includes.R")
  unlist(lapply(includes[[file]], function(header) {
    libraries <- intersect(layers_of(reachable(header, includes)), c("R", "LLVM"))
    forbidden <- setdiff(c(layer_of(header), libraries), c(own, allowed, NA))
    sprintf("%s brings in %s", header, sub("^\\.$", "the bindings", forbidden))
  }))
}

# Each pattern may occur only in the files whose paths match `where`.
reserved <- list(
  list(pattern = 'nvidia::|"cuda[":]', where = "^targets/(nvidia/|registry\\.)", what = "NVIDIA"),
  list(pattern = "\\b(package_function|call_package)\\(", where = "^api", what = "the R package"),
  list(pattern = "\\[\\[Rcpp::(export|init)", where = "^api_", what = "an Rcpp attribute")
)

naming_problems <- function(file) {
  unlist(lapply(reserved, function(rule) {
    if (grepl(rule$where, file)) return(NULL)
    sprintf("line %d must not name %s", grep(rule$pattern, sources[[file]]), rule$what)
  }))
}

cycle_problems <- function() {
  by_folder <- split(includes, layers_of(files))
  edges <- sapply(names(by_folder), simplify = FALSE, function(folder) {
    setdiff(layers_of(as.character(unlist(by_folder[[folder]]))), c(folder, NA))
  })
  in_cycle <- Filter(function(folder) folder %in% reachable(edges[[folder]], edges), names(edges))
  sprintf("src/%s: the folder is in a cycle of includes", in_cycle)
}

problems <- c(
  unlist(lapply(files, function(file) {
    sprintf("src/%s: %s", file, c(layering_problems(file), naming_problems(file)))
  })),
  cycle_problems()
)
writeLines(problems)
quit(status = as.integer(length(problems) > 0))
