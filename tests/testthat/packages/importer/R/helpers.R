rate <- 0.25

state <- list2env(list(calls = 0))

weigh <- function(at, x, width) mean(dnorm(x, at, width))

blend <- function(old, new) old + rate * (new - old)
