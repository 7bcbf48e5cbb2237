# Random programs of which R must run a part, and plain R as their judge. They are the programs of
# helper-random-arrays.R, with more scalar code, and with unknown calls put in at random places.
# tools/fuzz.R uses this file too.

mixed_statements <- c(
  "<s1|s2> <- <s1|s2> / 2 + <S>", "<s1|s2> <- <s1|s2> + 1", "{ kept <- s1; s1 <- s2; s2 <- kept }",
  "s2 <- s2 + v1[<J>]", "if (<C>) late <- <S>", "late <- <S>", "if (<C>) s1 <- s1 + late",
  "count <- count + <1L|1L|0.5>", "record$total <- record$total + <S>", "record$values <- <U>",
  "accumulate(<S>)", "s2 <- scaled(<S>)", "s1 <- looped(<U>, <S>)", "v2 <- smoothed(<V>)",
  "{ later <- function() s1 + s2; s1 <- <S> }", "s2 <- later()", "later <- delayed(<s1|s2>)",
  "outside <<- outside + <S>", "s1 <- s1 + outside", "advance(<S>)",
  "if (<C>) return(invisible(s1))",
  "cat(\"known\", count, \"\\n\")", "message(\"known \", count)", "if (<C>) warning(\"own known\")",
  "s1 <- reported(<S>)", "u2 <- vapply(head(<U>, 3), reported, 0)", "print(count)",
  "s1 <- s1 + floor(runif(1) * 4)", "if (runif(1) < 0.3) s2 <- <S>", "v1 <- v1[sample.int(n)]",
  "lapply(head(<U>, 3), function(a@) <s1|s2> <<- s1 + <S>)", "{ accumulate(<S>); s2 <- s1 }",
  "for (i@ in seq_len(min(n, 4L))) { stored(i@, <S>); s2 <- s2 + v2[1] }",
  "s1 <- s1 + lazy", "s2 <- given(<S>)", "count <- count + (s1 <- <S>) * 0"
)

mixed_constructs <- c(
  "for (i@ in seq_len(min(n, 6L))) <X>", "for (i@ in seq_len(min(n, 6L))) { <X>; <X> }",
  "for (a@ in head(<U>, 5)) { if (<C>) <break|next>; <X> }",
  "for (last in seq_len(<K>)) <X>", "for (j@ in 1:3) { <X>; if (<C>) return(list(j@, s1, s2)) }",
  "{ j@ <- 0L; repeat { j@ <- j@ + 1L; <X>; if (j@ > 2L || <C>) break } }",
  "tryCatch(<X>, <error|warning> = function(e) noted(list(s1, v1, count)))",
  "withCallingHandlers(<X>, warning = function(w) if (is_own(w)) noted(list(s1, s2)))",
  "switch(<K> + 1, <X>, <X>)", "local(<X>)", "tryCatch(<X>, finally = noted(list(s1, v2)))",
  "try(<X>, silent = TRUE)", "<suppressWarnings|suppressMessages>(<X>)",
  "noted(utils::capture.output(invisible(<X>)))", "either(<C>, <X>, <X>)",
  "lapply(1:2, function(j@) <X>)"
)

mixed_start <- quote({
  count <- 0L
  last <- 0L
  if (k > 0) late <- 1
  record <- list(total = 0, values = z)
})

# These get unknown calls too. The first are closures of the function's own frame.
mixed_closures <- alist(
  accumulate = function(value) s1 <<- s1 + value,
  stored = function(at, value) v2[at] <<- value,
  scaled = function(value, by = s2) value + by / 2,
  later = function() count + 0
)

mixed_helpers <- alist(
  looped = function(values, start) {
    for (value in head(values, 6)) {
      if (is.na(value)) next
      start <- start / 2 + value
    }
    start
  },
  smoothed = function(values) {
    for (i in seq_along(values)[-1]) {
      values[i] <- floor(values[i - 1] / 2) + values[i]
    }
    values
  },
  reported = function(value) {
    cat("known", is.na(value), "\n")
    value
  },
  delayed = function(value) function() value,
  advance = function(by) outside <<- outside + by
)

mixed_results <- c(
  array_results, "list(s1, s2, count, last, record, later())", "list(s1, s2, count, u1)",
  "invisible(list(v1, s1))", "s1 <- s1 + s2", "for (j in 1:2) s1 <- s1 + j",
  "mget(c(\"v1\", \"u1\", \"s1\", \"s2\", \"count\", \"last\"))"
)

# What stands for the expression `.`, and has its value.
unknown_wrappers <- alist(
  opaque(.), opaque(.), noted(.), noted(.), shouted(.), counted_first(.), warned(.),
  unserialize(serialize(., NULL)), tryCatch(., never = identity), (if (n > 99) opaque(0) else .)
)

# The first kind may stand anywhere, and the second only where the function's variables are seen.
unknown_statements <- c(
  "Sys.getpid()", "noted(0)", "shouted(1)", "warned(2)", "told(3)", "counted_first(4)",
  "if (outside > 99) noted(5)", "if (outside < -99) stop(opaque(\"never\"))"
)
frame_statements <- c(
  "noted(<s1|s2|v1|u1|count|last|record>)", "shouted(<s1|s2|count>)", "if (<C>) noted(<S>)",
  "if (n > 99) s1 <- opaque(s2)", "if (<C>) s2 <- opaque(s1)", "noted(peek(<1|2|3|4>))",
  "poke(<1|2>, <S>)", "noted(get(\"<s1|s2|v2>\"))", "assign(\"<s1|s2>\", <S>)",
  "noted(exists(\"late\", inherits = FALSE))", "eval(quote(s2 <- s2 + 1))",
  "on.exit(noted(list(s1, count)), add = TRUE)", "if (<C> && k > 2) stop(opaque(\"unknown\"))",
  "noted(looked_up(<1|2|3|4>))", "noted(shown(<1|2|3|4>))",
  "noted(eval(as.name(variables[<1|2|3|4>])))", "noted(do.call(peek, list(<1|2|3|4>)))",
  "noted(environment()[[variables[<1|2|3|4>]]])",
  "suppressWarnings(rm(late))"
)

# The functions that the compiler does not know, and the variables that record their effects.
unknown_functions <- quote({
  outside <- 0
  notes <- list()
  opaque <- function(value) if (Sys.getpid() > 0L) value
  noted <- function(value) {
    force(value)
    notes[[length(notes) + 1L]] <<- list(if (!is.function(opaque(value))) value, outside)
    value
  }
  shouted <- function(value) {
    cat("before\n")
    print(opaque(length(value)))
    value
  }
  counted_first <- function(value) {
    outside <<- opaque(outside) + 1
    value
  }
  warned <- function(value) {
    warning(simpleWarning(opaque("own unknown")))
    value
  }
  told <- function(value) message(opaque("told"))
  is_own <- function(condition) startsWith(conditionMessage(condition), "own")
  # The code that calls these does not spell the names.
  variables <- c("s1", "s2", "v1", "count")
  peek <- function(which) get(variables[which], parent.frame())
  poke <- function(which, value) assign(variables[which], value, parent.frame())
  looked_up <- function(which, where = parent.frame()) where[[variables[which]]]
  shown <- function(which) UseMethod("shown")
  shown.default <- peek
})

# Each statement and each operand has this `chance` of an unknown call. `statements` is the choice.
with_unknown_calls <- function(code, chance, statements, is_operand = FALSE) {
  if (!is.call(code) && !is_operand) return(code)
  head <- if (is.call(code)) deparse1(code[[1L]]) else ""
  inside <- function(part, is_operand) with_unknown_calls(part, chance, statements, is_operand)
  places <- if (is.call(code)) seq_along(code)[-1L]
  if (head %in% c("<-", "<<-", "for", "function")) places <- if (head == "for") 3:4 else 3L
  if (head == "$") places <- NULL
  is_syntax <- head %in% c("{", "if", "for", "while", "repeat", "switch", "tryCatch", "local")
  for (k in places) {
    if (!nzchar(deparse1(code[[k]]))) next
    code[[k]] <- inside(code[[k]], !is_syntax || is.call(code[[k]]))
  }
  if (head == "{") {
    parts <- lapply(as.list(code)[-1L], function(part) {
      if (runif(1L) > 8 * chance) return(list(part))
      list(str2lang(fill_array_template(statements, 1L, array_scope(FALSE))), part)
    })
    return(as.call(c(quote(`{`), unlist(parts, recursive = FALSE))))
  }
  if (!is_operand || runif(1L) > chance) return(code)
  # The last wrapper needs the function's `n`.
  wrappers <- if (identical(statements, unknown_statements)) head(unknown_wrappers, -1L) else
    unknown_wrappers
  if (head == "function") wrappers <- wrappers[1:2]
  do.call(substitute, list(pick(wrappers), list(. = code)))
}

random_mixed_program <- function(seed) {
  withr::local_seed(seed)
  scope <- array_scope(
    FALSE, c(sample(array_statements, 12L), mixed_statements), c(array_constructs, mixed_constructs)
  )
  parts <- c(
    replicate(pick(1:2), fill_array_template(scope$constructs, 2L, scope)),
    replicate(pick(1:3), fill_array_template(scope$statements, 2L, scope))
  )
  parts <- c(sample(parts), fill_array_template(mixed_results, 2L, scope))
  chance <- pick(c(0.01, 0.03, 0.06))
  # A definition that is not used would only keep the function from compiling whole.
  defined <- function(functions, statements) {
    used <- Filter(function(name) any(grepl(name, parts)), names(functions))
    lapply(used, function(name) {
      call("<-", as.name(name), with_unknown_calls(functions[[name]], 2 * chance, statements))
    })
  }
  anywhere <- c(unknown_statements, frame_statements)
  body <- with_unknown_calls(as.call(c(quote(`{`), lapply(parts, str2lang))), chance, anywhere)
  first <- if (runif(1L) < 0.6) quote(Sys.getpid())
  list(
    body = as.call(c(quote(`{`), first, defined(mixed_closures, anywhere), as.list(body)[-1L])),
    helpers = as.call(c(quote(`{`), defined(mixed_helpers, unknown_statements))),
    seed = seed, in_kernel = FALSE, min_work = pick(c(1, 5e4))
  )
}

mixed_function <- function(program) {
  f <- array_function(program)
  code <- as.list(body(f))
  statements <- c(as.list(mixed_start)[-1L], as.list(program$body)[-1L])
  body(f) <- as.call(c(head(code, -1L), statements))
  formals(f) <- c(formals(f), alist(lazy = s2 + count, given = abs))
  eval(unknown_functions, environment(f))
  eval(program$helpers, environment(f))
  f
}

# Vector code is left to R unless the data are long, which would make R slow over these programs.
with_min_work <- function(program, code) {
  usual <- utils::getFromNamespace("min_work", "gpukernel")
  utils::assignInNamespace("min_work", program$min_work, "gpukernel")
  on.exit(utils::assignInNamespace("min_work", usual, "gpukernel"))
  code
}

# As `observe()`, with the `effects` on the variables in `world`.
observe_effects <- function(f, arguments, world) {
  list2env(list(outside = 0, notes = list()), world)
  withr::local_seed(1)
  # These show when they are evaluated.
  for (name in c("k", "on", "wild")) {
    arguments[[name]] <- as.call(list(world$noted, arguments[[name]]))
  }
  outcome <- observe(suppressMessages(do.call(f, arguments), "gpukernel_fallback"))
  c(outcome, list(effects = c(mget(c("outside", "notes"), world), draw = runif(1L))))
}

# NULL if the two outcomes agree; otherwise "kind: what differs".
mixed_difference <- function(got, want) {
  ending <- function(outcome) {
    if (!outcome$failed) return("no error")
    text <- sub("\n.*", "", conditionMessage(outcome$value))
    # Compiled code has its own words for this.
    if (grepl("TRUE/FALSE needed|interpretable as logical", text)) "a missing condition" else text
  }
  own <- function(outcome) grep("^<warning: own", outcome$said, value = TRUE)
  differs <- function(part, path) first_difference(got[[part]], want[[part]], 1e-11, path, 1e-3)
  found <- c(
    error = if (ending(got) != ending(want)) sprintf("%s; R has %s", ending(got), ending(want)),
    value = if (!want$failed) differs("value", "the result"),
    visibility = if (!want$failed) differs("visible", "it"),
    effects = differs("effects", "they"),
    # Only the warnings of R's own functions may come fewer times.
    output = said_difference(got, want, is_exact = !identical(own(got), own(want)))
  )
  if (length(found) > 0L) paste0(names(found)[1L], ": ", found[[1L]])
}

compile_mixed <- function(program) gpuFunction(mixed_function(program), random = "R")

check_mixed_program <- function(program, fast = compile_mixed(program)) {
  f <- mixed_function(program)
  world <- parent.env(environment(environment(fast)$.compiled$definition$fun))
  for (n in c(37L, 12L, 1L)) {
    arguments <- array_arguments(program$seed + n, n)
    want <- observe_effects(f, arguments, environment(f))
    got <- with_min_work(program, observe_effects(fast, arguments, world))
    problem <- mixed_difference(got, want)
    if (!identical(arguments, array_arguments(program$seed + n, n))) problem <- "input: changed"
    if (!is.null(problem)) return(sprintf("%s\n(n = %d)", problem, n))
  }
}

# Whether R runs the function with some of it compiled.
compiles_region <- function(program, fast) {
  arguments <- c(fast, array_arguments(program$seed + 37L, 37L))
  verdict <- tryCatch(do.call(explain, arguments)$verdict, error = function(e) "")
  grepl("regions? compiled", verdict)
}
