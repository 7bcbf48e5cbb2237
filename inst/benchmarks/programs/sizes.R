# One cheap kernel from tiny to huge: on R vectors, and in place on gpuArrays of doubles and floats.

logistic <- function(x, y) {
  i <- globalIndex()
  if (i <= length(x)) y[i] <- 1 / (1 + exp(-x[i]))
}

sized_program <- function(n, form) {
  store <- if (form == "floats") as.single else identity
  list(
    kernel = logistic,
    twin = if (form == "floats") "logistic_float" else "logistic",
    in_place = form != "vectors",
    sizes = c(quick = 100, cpu = n),
    make = function(n) {
      list(
        inputs = list(store(rep_len(rnorm(1000), n))),
        output = if (form == "floats") function() single(n) else function() numeric(n),
        shape = list(threads = n)
      )
    },
    agree = function(got, want) same_values(got, want, if (form == "floats") 1e-6 else 1e-10)
  )
}

size_programs <- local({
  cases <- expand.grid(power = c(2, 4, 6, 8), form = c("vectors", "doubles", "floats"))
  programs <- Map(sized_program, 10^cases$power, as.character(cases$form))
  stats::setNames(programs, paste0(cases$form, "_1e", cases$power))
})
