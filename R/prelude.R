# The loader of inst/prelude, the library that is written in kernel R. See its README.

# What a declaration adds to the compiler's table of builtins, about the function that follows it.
prelude_declarations <- list(
  builtin = function(..., settings = character(), refused = character()) {
    traits <- vapply(substitute(list(...)), as.character, "")[-1L]
    list(traits = traits, settings = settings, refused = refused)
  },
  method = function(generic, kind) list(generic = generic, kind = kind)
)

# Gives the `code` of each definition in these files, serialised, and the `rows` that they declare.
read_prelude <- function(files) {
  statements <- as.list(do.call(c, lapply(files, parse, keep.source = FALSE)))
  heads <- vapply(statements, function(statement) as.character(statement[[1L]]), "")
  name_of <- function(definition) as.character(definition[[2L]])
  row_at <- function(k) {
    stopifnot("A declaration must come just before a definition." = heads[k + 1L] == "<-")
    definition <- statements[[k + 1L]]
    formals <- names(formals(eval(definition[[3L]], baseenv())))
    declared <- eval(statements[[k]], prelude_declarations)
    c(list(name = name_of(definition), formals = formals), declared)
  }
  definitions <- statements[heads == "<-"]
  code <- lapply(definitions, function(definition) serialize(definition[[3L]], NULL, xdr = FALSE))
  names(code) <- vapply(definitions, name_of, "")
  twice <- names(code)[duplicated(names(code))]
  if (length(twice) > 0L) stop("The prelude defines `", twice[1L], "` twice.")
  stopifnot(heads %in% c("<-", names(prelude_declarations)))
  declared <- which(heads != "<-")
  list(code = code, rows = split(lapply(declared, row_at), heads[declared]))
}

# They are read as the package is installed, since parsing would take longer than compiling.
prelude_parts <- local({
  files <- list.files("inst/prelude", "\\.R$", recursive = TRUE)
  part <- ifelse(dirname(files) == "irregular", "irregular", "core")
  lapply(split(file.path("inst/prelude", files), part), read_prelude)
})

# src/front/builtins/table.cpp reads these.
prelude_rows <- prelude_parts$core$rows

# A new environment in which each of the part's definitions is evaluated when it is first used.
load_prelude <- function(part, parent) {
  scope <- new.env(parent = parent)
  define_lazily <- function(name, code) {
    force(code)
    delayedAssign(name, eval(unserialize(code), scope), assign.env = scope)
  }
  code <- prelude_parts[[part]]$code
  Map(define_lazily, names(code), code)
  scope
}

# The functions that stand for R's and for ours.
prelude <- function() remember("prelude", load_prelude("core", baseenv()))

# The graph algorithms and their kernels. To the compiler they are like a user's.
graph_library <- function() remember("graph_library", load_prelude("irregular", topenv()))
