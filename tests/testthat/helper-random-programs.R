# Random kernels, and plain R as their judge. tools/fuzz.R uses this file too.
#
# A program must not turn on a documented difference from R, so each expression has a kind:
#   L, I, D  logical, integer and double, in R and in a kernel alike
#   W        an integer that a kernel may hold in 64 bits; kept small, so that R does not overflow
#   H        a double that is usually whole, which the passes try to make an integer
#   M        of a type that depends on the path in R; used only where the type cannot matter
#   N        any of these;  C a condition;  B a small bound;  S, R, K subscripts;  Q a sequence

# `<D>` stands for an expression of that kind, and `<a|b>` for one of the words.
random_leaves <- list(
  L = c("<TRUE|FALSE|NA|l1|l1|l2>", "flags[i]", "on"),
  I = c("<0L|1L|2L|3L|(-1L)|7L|46341L|2147483647L|NA_integer_>", "<n1|n2>", "<n1|n2|k>", "ints[i]"),
  W = c("<i|i|w1|w2>", "<i|1L|2L|5L|length(x)|nrow(m)|ncol(m)|threadIdx$x|blockIdx$x>"),
  H = c("<0|1|2|3|(-1)|(-0)|10|h1|h2|h1|h2>", "<h1|h2|size>", "as.double(i)",
        "<h1|h2|size|2147483647|134217728|9007199254740990>"),
  D = c("<d1|d2>", "<d1|d2|a|rate>", "x[i]", "<0.5|(-2.5)|0.1|1e300|Inf|NaN|NA_real_|2^31|2^53>"),
  M = c("<m1|m2>", "<m1|m2|m1|m2|sometimes>"),
  C = c("i %% <2L|3|5L> == <0L|1>", "i <<=|!=> <3L|17|40L>", "on", "size > 2", "isTRUE(l1)"),
  B = c("<0L|1L|2L|3L|4|3|2.5|size|ncol(m)>", "(i %% <3L|4|5L>)"),
  S = c("i", "i", "<1L|2|size|length(x)>", "order[i]", "length(x) + <1L|1> - i"),
  R = c("i", "<1L|2|order[i]|nrow(m) - i + 1>"),
  K = c("<1L|2|3L|ncol(m)>", "i %% <3L|3> + <1L|1>")
)

random_branches <- list(
  L = c(
    "(<N> <compare> <N>)", "(<H> <compare> <H>)", "(<W> <compare> <W>)", "(!<N>)",
    "(<L> <connect> <L>)", "(<N> <connect> <N>)", "xor(<L>, <L>)", "flags[<S>]",
    "<is.na|is.finite|is.infinite|as.logical>(<N>)", "<isTRUE|isFALSE>(<L>)",
    "(if (<C>) <L> else <L>)", "<any|all>(<L>, <L>, na.rm = <TRUE|FALSE>)"
  ),
  I = c(
    "(<I> <+|-|*|%%|%/%> <I>)", "(<I> <+|-|*> <I>)", "(<L> <+|-|*> <I>)", "(-<I>)", "abs(<I>)",
    "<min|max|pmin|pmax>(<I>, <I>)", "<pmin|pmax>(<I>, <I>, na.rm = TRUE)", "as.integer(<N>)",
    "<bitwAnd|bitwOr|bitwXor|bitwShiftL|bitwShiftR>(<I>, <I>)", "ints[<S>]", "as.integer(<W>)",
    "(if (<C>) <I> else <I>)", "bump(<I>)", "either(<C>, <I>, <I>)", "(n2 <- <I>)",
    "record$count"
  ),
  W = c(
    "(<W> <+|-> <W>)", "(<W> <+|-|*|%%|%/%> <1L|2L|3L|(-2L)>)", "(-<W>)", "abs(<W>)",
    "<min|max>(<W>, <W>)", "(<W> <%%|%/%> <W>)", "(<I> %% 9L)", "(if (<C>) <W> else <W>)"
  ),
  H = c(
    "(<H> <+|-|*> <H>)", "(<H> <+|-|*> <W>)", "(<H> <%%|%/%> <2|3|(-3)|7L>)", "(-<H>)", "abs(<H>)",
    "(<H> <%%|%/%> <H>)", "<floor|ceiling|trunc|round>(<H> / <2|3|(-4)>)", "as.double(<I>)",
    "<min|max>(<H>, <H>)", "(if (<C>) <H> else <H>)", "(<W> <+|-|*> <1|2|0>)", "sign(<H>)",
    "(<H> * <65536|2147483648|4503599627370496>)", "halvings(<H>)"
  ),
  D = c(
    "(<D> <+|-|*|/> <N>)", "(<N> <+|-|*|/> <D>)", "(<N> / <N>)", "(1 / <H>)", "<H>", "(-<D>)",
    "<abs|sqrt|floor|ceiling|trunc|round|sign>(<D>)", "(<D> <%%|%/%> <2|0.75|(-3)>)", "(<D>^2)",
    "<min|max|pmin|pmax>(<D>, <D>, na.rm = <TRUE|FALSE|FALSE>)", "as.double(<M>)", "x[<S>]",
    "x[[<S>]]", "m[<R>, <K>]", "m[<S>]", "trace[i, <K>]", "weights[<K>]", "weights[<S>]", "v[<K>]",
    "(if (<C>) <D> else <D>)", "blend(<D>)", "blend(offset = <N>, <D>)", "blend(<D>, <D>)",
    "either(<C>, <D>, <D>)", "accumulate(<D>)", "twice(blend, <D>)", "first_above(x, <D>, <B>)",
    "c(3, 1, 4, 1, 5, 9)[<B> + 1]", "record$total", "perhaps(<D>, <C>)", "looping(<D>, <B>)"
  ),
  M = c(
    "(if (<C>) <N> else <N>)", "ifelse(<L>, <N>, <N>)", "either(<C>, <N>, <N>)",
    "switch(<i|size> %% 5L + 1L, <N>, <N>, <N>, 0, 1L)"
  ),
  C = c(
    "isTRUE(<L>)", "isTRUE(<N> <compare> <N>)", "!is.na(<N>)", "(<C> <connect> <C>)", "!(<C>)",
    "<W> <compare> <W>", "<H> <compare> <H>", "<H> <compare> <W>", "<L>",
    "<h1|h2|w1|w2|n1|size> <compare> <0|0L|1|2L|3|(-1)|2.5>"
  ),
  B = c("(<W> %% <4L|5>)", "(<H> %% 4)", "(<I> %% 4L)", "max(min(<H>, 4), -1)", "(<W> %% 4L - 1L)"),
  S = c(
    "i <+|-> <1L|1|2|0.5|size>", "<min|pmin>(i + <1L|1|3>, length(x))", "max(i - <1L|1|2>, <1L|1>)",
    "max(1, min(<H>, length(x)))", "<W> %% length(x) + <1L|1>", "<H> %% length(x) + 1",
    "(i + 1) <%/%|/> 2", "<2L|2> * i - 1L", "<W>", "<H>", "abs(<W>) + 1L", "order[<S>]"
  ),
  R = c("<S>", "<W> %% nrow(m) + 1L"),
  K = c("<W> %% 3L + 1L", "<H> %% 3 + 1", "max(1L, min(<W>, 3L))", "<B> + 1"),
  Q = c(
    "<1|1L|0L|2>:<B>", "<1|1L>:<B>", "seq_len(<B>)", "rev(seq_len(<B>))", "rev(<1L|0>:<B>)",
    "seq_along(weights)", "as.integer(<B>):<1L|0L>", "i:(i + <B>)", "c(<W>, <W>)",
    "seq(1L, 6L, by = as.integer(<B>))", "max(1L, i - 1L):min(length(x), i + 1L)"
  )
)

random_statements <- c(
  "<l1|l2> <- <L>", "<n1|n2> <- <I>", "<d1|d2> <- <D>", "<h1|h2> <- <H>", "<m1|m2> <- <N>",
  "<w1|w2> <- <W> %% 1000L", "w1 <- w1 <+|-> <1L|2L>", "h1 <- h1 <+|-|*> <1|2|3>", "h2 <- h2 + <H>",
  "d1 <- d1 + <N>", "d2 <- d2 + x[<S>]", "n1 <- n1 <+|*> <I>", "m1 <- m1 + <D>", "sometimes <- <N>",
  "trace[i, <K>] <- <N>", "counts[i] <- <I>", "v[<1|2|3>] <- <D>", "accumulate(<D>)",
  "v[i %% 3L + 1L] <- <N>", "record$total <- record$total + <D>",
  "record <- list(total = <D>, count = <I>)", "repeatedly(function() h1 <<- h1 + <H>, <B>)",
  "{ kept <- h1; h1 <- h2; h2 <- kept }", "either(<C>, d1 <- <D>, h2 <- <H>)"
)

random_helpers <- list(
  blend = function(value, weight = 0.5, offset = weight * 2) value * weight + offset,
  either = function(test, yes, no) if (test) yes else no,
  twice = function(f, value) f(f(value)),
  repeatedly = function(f, count) for (j in seq_len(count)) f(),
  # These two force an argument on only some paths.
  perhaps = function(value, test) (if (test) value else 1) + value,
  looping = function(value, count) {
    total <- 0
    while ((count <- count - 1) >= 0) total <- total + value
    total
  },
  halvings = function(value) {
    count <- 0
    while (isTRUE(value > 1) && count < 6) {
      value <- value %/% 2
      count <- count + 1
    }
    count
  },
  first_above = function(values, limit, count) {
    for (j in seq_len(count)) if (isTRUE(values[j] > limit)) return(values[j])
    -1
  },
  rate = 1.5,
  weights = c(0.25, -1, 8)
)

pick <- function(choices) choices[[sample.int(length(choices), 1L)]]

# `scope` lists, by kind, the variables of the loops around this place.
random_expression <- function(kind, depth, scope) {
  if (kind == "N") kind <- pick(c("L", "I", "W", "H", "D", "D", "M"))
  if (length(scope[[kind]]) > 0L && runif(1L) < 0.3) return(pick(scope[[kind]]))
  # Most wild subscripts and bounds fail, and a thread that fails shows little.
  chance <- if (kind %in% c("S", "R", "K", "B")) 0.5 else 0.25
  is_leaf <- kind != "Q" && (depth <= 0L || runif(1L) < chance)
  fill_template(pick((if (is_leaf) random_leaves else random_branches)[[kind]]), depth - 1L, scope)
}

fill_template <- function(template, depth, scope, expand = random_expression) {
  holes <- gregexpr("<([A-Z]|compare|connect|[^ >|]+\\|[^>]+)>", template)
  fill <- function(hole) {
    hole <- substr(hole, 2L, nchar(hole) - 1L)
    if (hole == "compare") return(pick(c("<", "<=", ">", ">=", "==", "!=")))
    if (hole == "connect") return(pick(c("&", "|", "&&", "||")))
    if (nchar(hole) == 1L) return(expand(hole, depth, scope))
    pick(strsplit(hole, "|", fixed = TRUE)[[1L]])
  }
  regmatches(template, holes) <- list(vapply(regmatches(template, holes)[[1L]], fill, ""))
  template
}

random_loop <- function(depth, scope) {
  name <- paste0("j", depth)
  # The head, the start of the body, and the kind of the variable. Every loop ends.
  form <- pick(list(
    c("for (@ in <Q>) {", "W"), c("for (@ in <Q>) {", "W"), c("for (@ in <Q>) {", "W"),
    c("for (@ in <B>:<B>) {", "M"), c("for (@ in seq(<0|1|0.5>, 4, by = <1|2|0.75>)) {", "M"),
    c("for (@ in c(<N>, <N>, <N>)) {", "M"), c("for (@ in <weights|rev(weights)|v>) {", "D"),
    c("@ <- 0; while (@ < <B>) { @ <- @ + 1", "H"),
    c("@ <- <B> + 0; while (@ > 0) { @ <- @ - 1", "H"),
    c("@ <- 0L; while (@ <= 3L && <C>) { @ <- @ + 1L", "W"),
    c("@ <- 1; while (@ <= length(x)) { @ <- @ * 3", "H"),
    c("@ <- 0L; repeat { @ <- @ + 1L; if (@ > <B>) break", "W")
  ))
  head <- gsub("@", name, fill_template(form[1L], 2L, scope), fixed = TRUE)
  scope[[form[2L]]] <- c(scope[[form[2L]]], name)
  if (form[2L] %in% c("W", "H")) {
    scope$S <- c(scope$S, name, paste(name, "+ 1"), paste("i +", name))
  }
  scope$in_loop <- TRUE
  paste(head, random_block(depth - 1L, scope), "}", sep = "\n")
}

random_statement <- function(depth, scope) {
  fill <- function(template) fill_template(template, 3L, scope)
  block <- function() paste0("{\n", random_block(depth - 1L, scope), "\n}")
  jump <- function() {
    fill(pick(c(
      if (isTRUE(scope$in_loop)) rep(c("break", "next"), 4L),
      "return(finish())", "return(finish())", "if (i %% 11L == 0L) stop(\"at \", <N>)"
    )))
  }
  forms <- c("plain", "plain", "plain", "jump", if (depth > 0L) c("if", "else", "loop", "loop"))
  switch(pick(forms),
    plain = fill(pick(random_statements)),
    jump = sprintf("if (%s) {\n%s\n%s\n}", fill("<C>"), fill(pick(random_statements)), jump()),
    `if` = sprintf("if (%s) %s", fill("<C>"), block()),
    `else` = sprintf("if (%s) %s else %s", fill("<C>"), block(), block()),
    loop = random_loop(depth, scope)
  )
}

random_block <- function(depth, scope, count = sample.int(3L, 1L)) {
  paste(replicate(count, random_statement(depth, scope)), collapse = "\n")
}

# `body` is the random part. The rest is the data and the launch.
random_program <- function(seed) {
  withr::local_seed(seed)
  start <- fill_template(paste(
    "l1 <- <TRUE|flags[i]>; l2 <- FALSE; n1 <- <0L|1L|ints[i]>; n2 <- <2L|k>",
    "w1 <- <0L|i>; w2 <- 1L; h1 <- <0|1|i + 0>; h2 <- <0|2|size>; d1 <- <0|x[i]>; d2 <- <1|a>",
    "m1 <- <0L|TRUE>; m2 <- <NA|ints[i]>; v <- c(1, 2, d1); if (i %% 13L != 0L) sometimes <- 1L",
    "record <- list(total = 0, count = 0L)",
    sep = "\n"
  ), 0L, list())
  body <- random_block(3L, list(), count = pick(2:5))
  block <- pick(list(NULL, NULL, 1, 4, 7, 8, 16, 32, 33, 64, 96, c(4, 4), c(16, 2), c(3, 5)))
  threads <- if (length(block) == 2L) c(pick(c(5, 16, 19)), 3) else pick(c(5, 31, 32, 47, 64, 70))
  n <- prod(threads)
  some <- function(usual, edges) {
    ifelse(runif(n) < pick(c(0, 0.1, 0.5)), sample(edges, n, TRUE), sample(usual, n, TRUE))
  }
  arguments <- list(
    out = matrix(0, n, 12L), trace = matrix(0, n, 3L), counts = integer(n), live = rep(TRUE, n),
    x = some(-8:24 / 4, edge_doubles), ints = some(-3:9, edge_integers),
    flags = some(c(TRUE, FALSE), NA), order = sample.int(n), m = matrix(seq_len(3L * n) / 2, n),
    a = pick(c(edge_doubles, 2^31, 2^53)), k = pick(c(edge_integers, 1:4)), size = pick(0:4) + 0,
    on = pick(c(TRUE, FALSE)), width = as.integer(threads[1L])
  )
  list(
    start = str2lang(paste("{", start, "}")), body = str2lang(paste("{", body, "}")),
    arguments = arguments, block = block, threads = threads
  )
}

program_function <- function(program, environment) {
  variables <- c("l1", "l2", "n1", "n2", "w1", "w2", "h1", "h2", "d1", "d2", "m1", "m2")
  saves <- sprintf("out[i, %d] <<- %s", seq_along(variables), variables)
  index <- if (length(program$threads) == 1L) "globalIndex()" else
    "if (globalIndex() > width) return() else globalIndex() + (globalIndex(2) - 1L) * width"
  f <- eval(str2lang(sprintf("function(%s) NULL", toString(names(program$arguments)))), environment)
  body(f) <- bquote({
    i <- .(str2lang(index))
    if (i > length(live) || !live[i]) return()
    accumulate <- function(value) d2 <<- d2 + value
    bump <- function(by = 1L) {
      n1 <<- n1 + 1L
      n1 + by
    }
    finish <- function() .(str2lang(paste("{", paste(saves, collapse = "\n"), "}")))
    .(program$start)
    trace[i, 1L] <- 1
    counts[i] <- 1L
    .(program$body)
    finish()
  })
  f
}

# R's subscripts, with a kernel's rule that each must select one element.
strict_subscripts <- local({
  check <- function(x, subscripts, is_reference) {
    extents <- if (length(subscripts) == 1L) length(x) else dim(x)
    inside <- subscripts >= 1 & (trunc(subscripts) <= extents | !is_reference)
    if (if (is_reference) !isTRUE(all(inside)) else isFALSE(all(inside))) stop("out of bounds")
  }
  read <- function(x, ...) {
    check(x, c(...), !all.names(substitute(x))[1L] %in% c("weights", "v", "c"))
    x[...]
  }
  write <- function(x, ..., value) {
    check(x, c(...), TRUE)
    x[...] <- value
    x
  }
  list(`[` = read, `[[` = read, `[<-` = write)
})

# Past 2^53 R's last digit depends on whether it has a long double, so such a thread is left out.
judged_division <- function(a, b) {
  if (is.finite(a / b) && abs(a / b) >= 2^53) stop(errorCondition("huge", class = "unjudged"))
  a %/% b
}

# Runs the threads in turn. One that fails leaves no mark but its place in `failed`.
run_in_r <- function(program, block_width) {
  world <- list2env(c(strict_subscripts, random_helpers), parent = baseenv())
  world$`%/%` <- judged_division
  environment(world$first_above) <- environment(world$halvings) <- world
  code <- body(program_function(program, world))
  state <- program$arguments
  result <- list(left_out = integer(), failed = integer(), warnings = character())
  for (i in seq_along(state$live)) {
    place <- c((i - 1L) %% state$width, (i - 1L) %/% state$width)
    world$globalIndex <- function(d = 1) place[d] + 1L
    world$threadIdx <- list(x = place[1L] %% block_width)
    world$blockIdx <- list(x = place[1L] %/% block_width)
    frame <- list2env(state, parent = world)
    thread <- observe(eval(code, frame))
    if (thread$failed) {
      if (grepl("time limit", conditionMessage(thread$value))) stop(thread$value)
      result$left_out <- c(result$left_out, i)
      if (!inherits(thread$value, "unjudged")) result$failed <- c(result$failed, i)
    } else {
      state <- mget(names(state), frame)
      # The package's `%%` is exact, so it has no loss of accuracy to warn of.
      given <- grep("accuracy in modulus", thread$warnings, invert = TRUE, value = TRUE)
      result$warnings <- sort(union(result$warnings, given))
    }
  }
  c(result, state[c("out", "trace", "counts")])
}

wrong_output <- function(got, want) {
  for (name in c("out", "trace", "counts")) {
    a <- got[[name]]
    b <- want[[name]]
    wrong <- which(is.na(a) != is.na(b) | a != b | 1 / a != 1 / b)[1L]
    if (is.na(wrong)) next
    return(sprintf(
      "value: %s[%s] is %.17g; R gives %.17g",
      name, toString(arrayInd(wrong, c(NROW(b), NCOL(b)))), a[wrong] * 1, b[wrong] * 1
    ))
  }
}

# NULL if the device agrees with R; otherwise "kind: what differs".
check_program <- function(program) {
  # Only the device knows the shape of the blocks that it chooses.
  asks_for_place <- any(c("threadIdx", "blockIdx") %in% all.names(program$body))
  block <- if (is.null(program$block) && asks_for_place) 32 else program$block
  want <- run_in_r(program, as.integer(c(block, 32)[1L]))
  kernel <- compileGPUKernel(program_function(program, list2env(random_helpers)))
  launch <- function(without) {
    program$arguments$live[without] <- FALSE
    observe(.gpu(kernel, .args = program$arguments, threads = program$threads, blockDim = block))
  }

  got <- launch(without = want$left_out)
  if (got$failed) return(paste0(class(got$value)[1L], ": ", conditionMessage(got$value)))
  difference <- wrong_output(got$value, want)
  if (!is.null(difference)) return(difference)
  if (!setequal(got$warnings, want$warnings)) {
    return(sprintf("warnings: (%s); R gives (%s)", toString(got$warnings), toString(want$warnings)))
  }
  # A launch reports one failure, so each needs a launch of its own.
  for (i in unique(c(head(want$failed, 2L), tail(want$failed, 2L)))) {
    error <- launch(without = setdiff(want$left_out, i))$value
    blamed <- if (inherits(error, "gpukernel_runtime_error")) c(error$thread, 1)
    if (is.null(blamed) || blamed[1L] + (blamed[2L] - 1) * program$arguments$width != i) {
      return(sprintf("failure: thread %d fails in R, but was not blamed", i))
    }
  }
}
