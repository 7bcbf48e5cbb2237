# Random array programs, and plain R as their judge. tools/fuzz.R uses this file too.
#
# The data are small multiples of 1/4, so that sums are exact in any order. The kinds are:
#   V, B, P  n doubles, logicals, and positions from 1 to n;   G  n groups from 1 to 4
#   U  any number of doubles;   W  p doubles;   M  an n by p matrix
#   S  a double;   C  a condition;   J  a position from 1 to n;   K  a small count
# In a template `@` numbers the variables of a function or loop, which `array_variables` lists.

array_leaves <- list(
  V = c("<x|y|v1|v2|v1|v2>", "<x|y|v1|v2|v1|v2>", "<x|y|v1|v2>", "as.numeric(seq_along(x))"),
  B = c("flags", "(<x|y|v1|v2> <compare> <0|1|a>)"),
  P = c("<shuffle|picks|seq_along(x)|rev(seq_len(n))>"),
  G = "groups",
  U = c("<u1|u2|u1|u2|z|x|v1>"),
  W = c("<w|w|as.numeric(seq_len(p))>"),
  M = "<m|m1|m1>",
  S = c("<s1|s2|s1|s2|a>", "<0|1|2|0.5|(-1)>"),
  C = c("<on|!on>", "n > <0|1|3>", "isTRUE(<s1|s2|a> <compare> <0|1>)"),
  J = "<1L|n|max(n - 1, 1)>",
  K = "<0L|1L|2L|3|p|k|k>"
)

array_branches <- list(
  V = c(
    "(<V> <+|-> <V>)", "(<V> <+|-|*> <S>)", "(<V> * <B>)", "<abs|floor|rev|sign>(<V>)",
    "<pmin|pmax>(<V>, <V>)", "<cumsum|cummax|cummin>(<V>)", "<V>[<P>]",
    "as.numeric(ifelse(<B>, <V>, <S>))", # In R its type depends on the data.
    "as.numeric(<B>)", "as.numeric(<P>)", "sort(<V>, na.last = TRUE)", "rep_len(c(<U>, 1), n)",
    "rowSums(<M>)", "<M>[, <1|p>]", "drop(<M> %*% <W>)", "replace(<V>, <P>, <V>)",
    "replace(<V>, <B>, <S>)", "(if (<C>) <V> else <V>)", "either(<C>, <V>, <V>)", "doubled(<V>)",
    "vapply(<V>, function(a@) <S>, 0)", "vapply(seq_len(n), function(i@) <S>, 0)",
    "vapply(seq_len(n), function(i@) <S>, 0)", "as.numeric(apply(<M>, 1, function(r@) <S>))",
    "{ part <- rep(<S>, n); part[<P>] <- <V>; part + 0 }",
    "{ part <- <V> + 0; part[seq_len(<J>)] <- <S>; part }",
    "c(0, <V>)[seq_len(n)]", "(tabulate(<G>, 4)[<G>] * 1)", "rep(<S>, n)",
    "first_changed(<V>, <S>)"
  ),
  B = c("(<V> <compare> <V>)", "(<V> <compare> <S>)", "(<B> & <B>)", "(!<B>)", "is.na(<V>)"),
  P = c("order(<V>)", "<P>[<P>]", "rev(<P>)", "pmin(<P> + 1L, n)"),
  G = c("(<P> %% 4L + 1L)", "<G>[<P>]"),
  U = c(
    "<V>", "<V>[<B>]", "<V>[which(<B>)]",
    "<V>[<B>]", "(<U> <+|-|*> <S>)", "(<U> + <U>)", "c(<U>, <U>)",
    "c(<S>, <S>)", "<rev|cumsum|cummax|diff|sort|abs>(<U>)", "<head|tail>(<U>, <K>)", "<U>[-1]",
    "<V>[seq_len(<J>)]", "<V>[<J>:n]", "<V>[seq_len(<J>)]", "<U>[wild]", "<U>[c(TRUE, FALSE)]",
    "rep(<U>, <times|each> = 2)", "(seq_len(<K>) * <S>)", "positive(<U>)", "<W>", "as.numeric(<M>)",
    "as.numeric(which(<B>))", "as.numeric(rowsum(<V>, <G>))", "as.numeric(tabulate(<P>, n))",
    "vapply(<U>, function(a@) <S>, 0)", "(if (<C>) <U> else <U>)",
    "as.numeric(unlist(lapply(seq_len(min(n, 5L)), function(i@) <U>)))"
  ),
  W = c(
    "colSums(<M>)", "<M>[<J>, ]", "(<W> <+|-> <W>)", "(<W> * <S>)", "cumsum(<W>)",
    "drop(crossprod(<M>, <V>))", "vapply(seq_len(p), function(j) sum(<M>[, j]), 0)"
  ),
  M = c(
    "(<M> <+|-> <M>)", "(<M> <+|-|*> <S>)", "(<M> <+|-> <V>)", "outer(<V>, <W>)", "abs(<M>)",
    "outer(<V>, <W>, \"-\")", "t(t(<M>) + <W>)", "<M>[<P>, , drop = FALSE]", "sweep(<M>, 2, <W>)",
    "matrix(<V>, n, p)", "(if (<C>) <M> else <M>)",
    "matrix(as.numeric(unlist(lapply(<W>, function(a@) <V>))), n, p)"
  ),
  S = c(
    "sum(<U>)", "sum(<V>, na.rm = TRUE)",
    "sum(<U>, na.rm = TRUE)", "<max|min>(<U>, <0|1>)", "sum(<M>)",
    "as.numeric(sum(<B>))", "as.numeric(length(<U>))", "(<S> <+|-> <S>)", "(<S> <+|-> <S>)",
    "<V>[<J>]", "<V>[<J>]", "<U>[<1|2>]",
    "<M>[<J>, <1|p>]", "floor(mean(c(<U>, 1)))", "median(<U>)",
    "as.numeric(which.<min|max>(c(<U>, 0)))", "prod(sign(<U>))", "as.numeric(<any|all>(<B>))",
    "(if (<C>) <S> else <S>)", "sum(vapply(<U>, function(a@) <S>, 0))", "halved(<U>)",
    "Reduce(function(b, a@) b / 2 + <S>, head(<x|u1>, 4), 0)"
  ),
  C = c("isTRUE(<S> <compare> <S>)", "length(<U>) > <K>", "isTRUE(<any|all>(<B>))", "<S> > 0"),
  J = c("<P>[<J>]", "min(<J> + 1L, n)"),
  K = c("(<J> %% 4L)", "min(length(<U>), 3L)")
)

array_variables <- c(`a@` = "S", `i@` = "J", `r@` = "U")

array_statements <- c(
  "<v1|v2> <- <V>", "<v1|v2> <- <V>", "<u1|u2> <- <U>", "<u1|u2> <- <U>", "<s1|s2> <- <S>",
  "m1 <- <M>", "s1 <- s1 + <S>",
  "<v1|v2|x>[<J>] <- <S>", "<v1|v2>[<P>] <- <V>", "<v1|y>[<B>] <- <S>",
  "v2[seq_len(<J>)] <- <S>", "m1[<J>, ] <- <W>", "m1[, <1|p>] <- <V>", "m1[<J>, <1|p>] <- <S>",
  "{ kept <- v1; v1 <- v2; v2 <- kept }", "{ kept <- u1; u1 <- u2; u2 <- kept }", "v2 <- v1",
  "u1 <- c(u1, <S>)", "u2[length(u2) + <1|1|2>] <- <S>", "u1[wild] <- <S>",
  "either(<C>, v1 <- <V>, u1 <- <U>)", "if (<C>) return(<U>)", "if (<C>) return(<S>)",
  "if (<C> && k > 2) stop(\"asked to\")",
  # Loops whose rounds are independent, or nearly so.
  "for (i@ in seq_len(n)) <v1|v2>[i@] <- <S>", "for (i@ in seq_len(n)) v1[i@] <- v1[i@] + <S>",
  "for (i@ in seq_len(n)) m1[i@, ] <- <W>", "for (j in seq_len(p)) m1[, j] <- <V> + j",
  "for (i@ in seq_len(n)) for (j in seq_len(p)) m1[i@, j] <- m1[<i@|i@|n>, <j|j|1>] + <S>",
  "for (i@ in seq_len(n)) { own <- <U>; own[1] <- <S>; v2[i@] <- sum(own) }",
  "for (i@ in seq_len(n)) { own <- <U>; for (j in 1:3) own <- rev(own) + j; v2[i@] <- sum(own) }",
  "for (i@ in seq_len(n)[-1]) v1[i@] <- <v1|v2>[i@ - 1] + <S>",
  "for (i@ in <P>) v2[i@] <- v2[i@] + <S>", "for (i@ in seq_len(n)) if (<C>) v1[n + 1 - i@] <- <S>"
)

array_constructs <- c(
  "if (<C>) <X>", "if (<C>) <X> else <X>", "for (j@ in seq_len(<K>)) <X>",
  "for (i@ in seq_len(min(n, 3L))) <X>", "for (a@ in head(<U>, 3)) <X>",
  "for (j@ in 1:3) { <X>; if (<C>) <break|next>; <X> }",
  "{ j@ <- 0; while (j@ < 3 && <C>) { j@ <- j@ + 1; <X> } }"
)

array_results <- c(
  "list(v1, v2, u1, u2, s1, m1)", "list(v1 + v2, u1, sum(u2, m1, s1, s2))", "list(<V>, <S>)", "<U>"
)

array_helpers <- list(
  either = function(test, yes, no) if (test) yes else no,
  doubled = function(values, again = values) values + again,
  positive = function(values) values[values > 0],
  first_changed = function(values, first) {
    if (length(values) > 0L) values[1L] <- first
    values
  },
  halved = function(values) {
    rounds <- 0
    while (length(values) > 1L) {
      values <- values[seq_len(length(values) %/% 2L)] + 1
      rounds <- rounds + 1
    }
    rounds + sum(values)
  }
)

# What a kernel refuses, or does by rules of its own, such as choosing between two vectors.
not_in_kernels <- paste0(
  "%\\*%|crossprod|sort|order|median|rowsum|apply|Reduce|replace|first_changed|halved|either|",
  "<[UVM]> else|wild|<U> \\+ <U>|TRUE, FALSE|\\[<1\\|2>\\]|-1\\]|each"
)

# `scope` lists, by kind, the variables of the functions and loops around this place.
array_code <- function(kind, depth, scope) {
  if (kind == "X") return(array_block(depth, scope))
  if (length(scope[[kind]]) > 0L && runif(1L) < 0.6) return(pick(scope[[kind]]))
  is_leaf <- depth <= 0L || runif(1L) < if (kind %in% c("J", "K", "G", "P", "C")) 0.7 else 0.25
  # Inside a function, most code should depend on its argument.
  if (is_leaf && kind == "S" && length(scope$J) > 0L) return(sprintf("y[%s]", pick(scope$J)))
  fill_array_template((if (is_leaf) array_leaves else array_branches)[[kind]], depth - 1L, scope)
}

fill_array_template <- function(templates, depth, scope) {
  if (scope$in_kernel) templates <- templates[!grepl(not_in_kernels, templates)]
  if (scope$level >= 3L) templates <- templates[!grepl("@", templates, fixed = TRUE)]
  template <- pick(templates)
  # What comes before a variable is bound, and the last argument of vapply(), do not see it.
  start <- regexpr("function\\((b, )?.@\\)|@ in [^ ]+( 3L?\\)+)? ", template)
  cut <- if (start > 0L) start + attr(start, "match.length") - 1L else 0L
  inner <- scope
  inner$level <- scope$level + grepl("@", template, fixed = TRUE)
  numbered <- function(text) gsub("@", inner$level, text, fixed = TRUE)
  for (name in names(array_variables)) {
    kind <- array_variables[[name]]
    if (grepl(name, template, fixed = TRUE)) inner[[kind]] <- c(inner[[kind]], numbered(name))
  }
  paste0(
    fill_template(numbered(substr(template, 1L, cut)), depth, scope, array_code),
    fill_template(numbered(substring(template, cut + 1L)), depth + (cut > 0L), inner, array_code)
  )
}

array_block <- function(depth, scope, count = sample.int(2L, 1L)) {
  statement <- function() {
    is_construct <- scope$level < 2L && scope$blocks < 2L && runif(1L) < 0.3
    scope$blocks <- scope$blocks + 1L
    fill_array_template(if (is_construct) scope$constructs else scope$statements, 2L, scope)
  }
  paste0("{\n", paste(replicate(count, statement()), collapse = "\n"), "\n}")
}

array_scope <- function(in_kernel, statements = array_statements, constructs = array_constructs) {
  list(
    level = as.integer(in_kernel), blocks = 0L, in_kernel = in_kernel, statements = statements,
    constructs = constructs
  )
}

random_array_program <- function(seed, in_kernel = FALSE) {
  withr::local_seed(seed)
  scope <- array_scope(in_kernel)
  body <- if (in_kernel) {
    fill_array_template(array_branches$S, 3L, c(scope, J = "i"))
  } else {
    statements <- array_block(0L, scope, pick(1:3))
    paste("{", statements, ";", fill_array_template(array_results, 3L, scope), "}")
  }
  list(body = str2lang(body), seed = seed, in_kernel = in_kernel)
}

array_arguments <- function(seed, n) {
  withr::local_seed(seed)
  p <- pick(2:4)
  share_missing <- pick(c(0, 0, 0, 0.05))
  numbers <- function(count) {
    ifelse(runif(count) < share_missing, NA, sample(-8:12, count, TRUE) / 4) + 0
  }
  list(
    a = pick(c(0, 1, -0.5, 2)), k = pick(0:3) + 0, on = pick(c(TRUE, FALSE)),
    wild = pick(list(c(2, 1), c(1, 3, 1), c(0, 2), c(-1, -3), c(2, 90), c(NA, 1))),
    w = numbers(p), z = numbers(pick(c(0, 2, 7))), x = numbers(n), y = numbers(n),
    m = matrix(numbers(n * p), n, p), flags = numbers(n) > 0, shuffle = sample.int(n),
    picks = sample.int(n, n, TRUE), groups = sample.int(4L, n, TRUE)
  )
}

# In a kernel, the body is that of a function of the thread's position `i`.
array_function <- function(program, as_kernel = FALSE) {
  labels <- c(if (as_kernel) "out", names(array_arguments(1L, 0L)))
  helpers <- list2env(array_helpers, parent = globalenv())
  f <- eval(str2lang(sprintf("function(%s) NULL", toString(labels))), helpers)
  code <- program$body
  if (program$in_kernel) code <- bquote(vapply(seq_len(n), function(i) .(code), 0))
  if (as_kernel) code <- bquote(if ((i <- globalIndex()) <= n) out[i] <- .(program$body))
  body(f) <- bquote({
    n <- length(x)
    p <- length(w)
    v1 <- x + 1
    v2 <- y
    u1 <- z
    u2 <- x[x > 0]
    s1 <- 0
    s2 <- a
    m1 <- m
    .(code)
  })
  f
}

array_kernel <- function(program) {
  kernel <- compileGPUKernel(array_function(program, as_kernel = TRUE))
  function(..., x) .gpu(kernel, out = numeric(length(x)), x = x, ..., threads = length(x))
}

# NULL if the two outcomes of `observe()` agree; otherwise "kind: what differs".
array_difference <- function(got, want, n) {
  # With no elements there is no position J, and R and the compiler notice that at different points.
  for (outcome in if (n == 0L) list(got, want)) {
    no_position <- "(has|is) length (zero|0)|out of bounds|non-conformable"
    if (outcome$failed && grepl(no_position, conditionMessage(outcome$value))) return(NULL)
  }
  if (got$failed && !(want$failed && inherits(got$value, "gpukernel_runtime_error"))) {
    return(paste0(class(got$value)[1L], ": ", conditionMessage(got$value)))
  }
  if (got$failed) return(NULL)
  if (want$failed) return(paste("error: R fails with", conditionMessage(want$value)))
  # Random programs subtract numbers of about 1, whose last digits may differ.
  difference <- first_difference(got$value, want$value, 1e-11, floor = 1e-3)
  if (!is.null(difference)) return(paste("value:", difference))
  if (!setequal(got$warnings, want$warnings)) paste("warnings:", said_difference(got, want))
}

# The usual case comes first, while the guesses hold. A forced version has several parts.
array_trials <- data.frame(
  n = c(37L, 37L, 37L, 37L, 70L, 5L, 1L, 0L, 37L, 37L),
  version = c("outer", "inner", "serial", "host", NA, NA, NA, NA, "block", "team")
)

check_array_program <- function(program) {
  f <- array_function(program)
  fast <- if (program$in_kernel) array_kernel(program) else compile_whole(f)
  trials <- if (program$in_kernel) array_trials[5:7, ] else array_trials
  for (trial in seq_len(nrow(trials))) {
    n <- trials$n[trial]
    version <- trials$version[trial]
    arguments <- array_arguments(program$seed + n, n)
    if (trial == 1L || n != trials$n[trial - 1L]) want <- observe(do.call(f, arguments))
    forced <- list(gpukernel.version = if (!is.na(version)) version)
    got <- withr::with_options(forced, observe(do.call(fast, arguments)))
    problem <- array_difference(got, want, n)
    if (!identical(arguments, array_arguments(program$seed + n, n))) problem <- "input: changed"
    if (!is.null(problem)) return(sprintf("%s\n(n = %d, version %s)", problem, n, version))
  }
}
