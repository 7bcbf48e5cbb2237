# Analyses as textbooks and blogs write them.

skip_if_repeated()

set.seed(1)
n <- 60L
X <- cbind(intercept = 1, age = rnorm(n), dose = runif(n))
response <- drop(X %*% c(0.5, -1, 2)) + rnorm(n)
outcome <- rbinom(n, 1, plogis(response - 1))

test_that("logistic regression by iteratively reweighted least squares", {
  irls <- function(X, y, tol = 1e-8, maxit = 25) {
    beta <- rep(0, ncol(X))
    for (iter in 1:maxit) {
      eta <- X %*% beta
      p <- 1 / (1 + exp(-eta))
      W <- diag(as.vector(p * (1 - p)))
      z <- eta + (y - p) / (p * (1 - p))
      beta_new <- solve(t(X) %*% W %*% X, t(X) %*% W %*% z)
      if (max(abs(beta_new - beta)) < tol) break
      beta <- beta_new
    }
    se <- sqrt(diag(solve(t(X) %*% W %*% X)))
    list(coefficients = drop(beta), se = se, iterations = iter,
         deviance = -2 * sum(y * log(p) + (1 - y) * log(1 - p)))
  }
  expect_function(irls, X, outcome, .tolerance = 1e-8)
})

test_that("EM for a mixture of normals", {
  em <- function(x, k = 2, tol = 1e-6) {
    mu <- quantile(x, (1:k) / (k + 1), names = FALSE)
    sigma <- rep(sd(x), k)
    lambda <- rep(1 / k, k)
    loglik <- c()
    repeat {
      dens <- sapply(1:k, function(j) lambda[j] * dnorm(x, mu[j], sigma[j]))
      loglik <- c(loglik, sum(log(rowSums(dens))))
      gamma <- dens / rowSums(dens)
      lambda <- colMeans(gamma)
      mu <- colSums(gamma * x) / colSums(gamma)
      sigma <- sqrt(colSums(gamma * outer(x, mu, "-")^2) / colSums(gamma))
      if (length(loglik) > 1 && abs(diff(tail(loglik, 2))) < tol) break
    }
    list(lambda = lambda, mu = mu, sigma = sigma, loglik = loglik,
         class = apply(gamma, 1, which.max))
  }
  expect_function(em, faithful$eruptions, .tolerance = 1e-8)
})

test_that("a Metropolis sampler", {
  metropolis <- function(y, n_iter, start = c(mu = 0, log_sd = 0)) {
    log_post <- function(theta) sum(dnorm(y, theta["mu"], exp(theta["log_sd"]), log = TRUE))
    chain <- matrix(NA, n_iter, 2, dimnames = list(NULL, names(start)))
    chain[1, ] <- start
    accepted <- 0
    for (i in 2:n_iter) {
      proposal <- chain[i - 1, ] + rnorm(2, sd = 0.2)
      if (log(runif(1)) < log_post(proposal) - log_post(chain[i - 1, ])) {
        chain[i, ] <- proposal
        accepted <- accepted + 1
      } else {
        chain[i, ] <- chain[i - 1, ]
      }
    }
    list(mean = colMeans(chain[-(1:200), ]), rate = accepted / n_iter)
  }
  fit <- compile_whole(metropolis)(response, 1500)
  expect_equal(fit$mean, c(mu = mean(response), log_sd = log(sd(response))), tolerance = 0.1)
  expect_true(fit$rate > 0.2 && fit$rate < 0.8)
})

test_that("a Gibbs sampler", {
  gibbs <- function(n, rho) {
    mat <- matrix(ncol = 2, nrow = n)
    x <- y <- 0
    mat[1, ] <- c(x, y)
    for (i in 2:n) {
      x <- rnorm(1, rho * y, sqrt(1 - rho^2))
      y <- rnorm(1, rho * x, sqrt(1 - rho^2))
      mat[i, ] <- c(x, y)
    }
    colnames(mat) <- c("x", "y")
    as.data.frame(mat)
  }
  draws <- compile_whole(gibbs)(3000, 0.7)
  expect_identical(attributes(draws)[c("names", "class", "row.names")],
                   attributes(gibbs(3000, 0.7))[c("names", "class", "row.names")])
  expect_equal(cor(draws$x, draws$y), 0.7, tolerance = 0.1)
})

test_that("a permutation test", {
  permutation_test <- function(value, group, B = 400) {
    statistic <- function(g) mean(value[g == levels(group)[1]]) - mean(value[g == levels(group)[2]])
    observed <- statistic(group)
    permuted <- replicate(B, statistic(sample(group)))
    c(observed = observed, p = (1 + sum(abs(permuted) >= abs(observed))) / (B + 1))
  }
  found <- compile_whole(permutation_test)(sleep$extra, sleep$group)
  expect_equal(found[["observed"]], -1.58)
  expect_lt(abs(found[["p"]] - 0.08), 0.05)
})

test_that("the jackknife", {
  jackknife <- function(data, statistic) {
    n <- nrow(data)
    theta <- statistic(data)
    left_out <- numeric(n)
    for (i in 1:n) left_out[i] <- statistic(data[-i, ])
    bias <- (n - 1) * (mean(left_out) - theta)
    data.frame(estimate = theta, bias, se = sqrt((n - 1) * mean((left_out - mean(left_out))^2)))
  }
  expect_function(jackknife, cars, function(d) cor(d$speed, d$dist))
})

test_that("ridge regression, tuned by cross-validation", {
  ridge <- function(X, y, lambda) solve(crossprod(X) + lambda * diag(ncol(X)), crossprod(X, y))
  tune <- function(X, y, lambdas = 10^seq(-2, 2, length = 5), k = 5) {
    folds <- cut(seq(1, nrow(X)), breaks = k, labels = FALSE)
    errors <- matrix(0, k, length(lambdas), dimnames = list(paste0("fold", 1:k), lambdas))
    for (j in seq(along = lambdas)) {
      for (i in 1:k) {
        test <- which(folds == i, arr.ind = TRUE)
        beta <- ridge(X[-test, ], y[-test], lambdas[j])
        errors[i, j] <- mean((y[test] - X[test, ] %*% beta)^2)
      }
    }
    best <- lambdas[which.min(colMeans(errors))]
    list(errors = errors, lambda = best, beta = ridge(X, y, best))
  }
  expect_function(tune, X, response)
})

test_that("k nearest neighbours", {
  knn <- function(train, test, labels, k = 3) {
    predicted <- apply(test, 1, function(point) {
      distances <- sqrt(rowSums(sweep(train, 2, point)^2))
      votes <- table(labels[order(distances)[1:k]])
      names(which.max(votes))
    })
    list(predicted = predicted, counts = table(factor(predicted, levels = levels(labels))))
  }
  measures <- as.matrix(iris[1:4]) + runif(600, 0, 0.01)
  rows <- seq(1, 150, by = 3)
  expect_function(knn, measures[rows, ], measures[rows[1:20] * 2, ], iris$Species[rows])
})

test_that("a Kalman filter", {
  kalman <- function(y, A, H, Q, R) {
    x <- matrix(0, nrow(A), 1)
    P <- diag(nrow(A))
    states <- vector("list", length(y))
    loglik <- 0
    for (t in seq_along(y)) {
      x <- A %*% x
      P <- A %*% P %*% t(A) + Q
      if (!is.na(y[t])) {
        v <- y[t] - H %*% x
        S <- H %*% P %*% t(H) + R
        K <- P %*% t(H) %*% solve(S)
        x <- x + K %*% v
        P <- (diag(nrow(A)) - K %*% H) %*% P
        loglik <- loglik - 0.5 * (log(2 * pi * det(S)) + t(v) %*% solve(S) %*% v)
      }
      states[[t]] <- as.vector(x)
    }
    list(states = do.call(rbind, states), P = P, loglik = as.numeric(loglik))
  }
  y <- replace(cumsum(response[1:20]), 7, NA)
  expect_function(kalman, y, matrix(c(1, 0, 1, 1), 2), matrix(c(1, 0), 1), diag(0.1, 2), 2)
})

test_that("the likelihood of a GARCH model", {
  garch <- function(par, r) {
    omega <- par[1]
    alpha <- par[2]
    beta <- par[3]
    if (any(par <= 0) || alpha + beta >= 1) return(1e10)
    e <- r - mean(r)
    h <- stats::filter(omega + alpha * c(mean(e^2), e[-length(e)]^2), beta, "r", init = var(e))
    -sum(dnorm(e, sd = sqrt(h), log = TRUE))
  }
  returns <- 100 * diff(log(as.numeric(EuStockMarkets[1:200, 1])))
  fast <- expect_function(garch, c(omega = 0.1, alpha = 0.1, beta = 0.8), returns)
  expect_function(fast, c(omega = 0.1, alpha = 0.5, beta = 0.8), returns)
})

test_that("the Kaplan-Meier estimate", {
  kaplan_meier <- function(time, status) {
    times <- sort(unique(time[status == 1]))
    n.risk <- sapply(times, function(t) sum(time >= t))
    n.event <- as.vector(table(time[status == 1]))
    surv <- cumprod(1 - n.event / n.risk)
    std.err <- surv * sqrt(cumsum(n.event / (n.risk * (n.risk - n.event))))
    result <- data.frame(time = times, n.risk, n.event, surv, std.err)
    subset(result, surv > 0.2)
  }
  expect_function(kaplan_meier, round(rexp(n, 0.2), 1), outcome)
})

test_that("an epidemic, by Runge and Kutta", {
  sir <- function(t, state, parameters) {
    with(as.list(c(state, parameters)), {
      infection <- beta * S * I
      list(c(-infection, infection - gamma * I, gamma * I))
    })
  }
  simulate <- function(beta, gamma, times) {
    y <- c(S = 0.99, I = 0.01, R = 0)
    parms <- c(beta = beta, gamma = gamma)
    out <- matrix(0, length(times), length(y), dimnames = list(NULL, names(y)))
    out[1, ] <- y
    for (i in seq_len(length(times) - 1)) {
      h <- times[i + 1] - times[i]
      k1 <- sir(times[i], y, parms)[[1]]
      k2 <- sir(times[i] + h / 2, y + h / 2 * k1, parms)[[1]]
      k3 <- sir(times[i] + h / 2, y + h / 2 * k2, parms)[[1]]
      k4 <- sir(times[i] + h, y + h * k3, parms)[[1]]
      y <- y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
      out[i + 1, ] <- y
    }
    data.frame(time = times, out)
  }
  expect_function(simulate, 1.4, 0.15, seq(0, 20, by = 0.5))
})

test_that("a Markov chain's transitions and stationary distribution", {
  stationary <- function(states) {
    counts <- table(from = head(states, -1), to = tail(states, -1))
    P <- prop.table(counts, 1)
    p <- rep(1 / nrow(P), nrow(P))
    repeat {
      updated <- p %*% P
      if (isTRUE(all.equal(as.vector(updated), as.vector(p)))) break
      p <- updated
    }
    list(P = P, stationary = round(p[1, ], 4))
  }
  expect_function(stationary, factor(sample(c("dry", "rain", "snow"), 200, TRUE, 3:1)))
})

test_that("principal components by power iteration", {
  power_method <- function(A, tol = 1e-10) {
    v <- rep(1, nrow(A))
    for (i in 1:1000) {
      w <- A %*% v
      w <- w / norm(w, "F")
      if (sqrt(sum((w - v)^2)) < tol) break
      v <- w
    }
    list(value = c(t(w) %*% A %*% w), vector = w)
  }
  components <- function(data, k) {
    S <- cov(scale(data))
    values <- NULL
    vectors <- NULL
    for (j in 1:k) {
      found <- power_method(S)
      values <- c(values, found$value)
      vectors <- cbind(vectors, found$vector)
      S <- S - found$value * tcrossprod(found$vector)
    }
    colnames(vectors) <- paste("PC", 1:k, sep = "")
    list(sdev = sqrt(values), rotation = vectors)
  }
  expect_function(components, USArrests, 2, .tolerance = 1e-8)
})

test_that("an Asian option, by Monte Carlo", {
  asian_call <- function(S0, K, r, sigma, maturity, steps, paths) {
    dt <- maturity / steps
    Z <- matrix(rnorm(paths * steps), nrow = paths)
    S <- S0 * exp(t(apply((r - sigma^2 / 2) * dt + sigma * sqrt(dt) * Z, 1, cumsum)))
    payoff <- exp(-r * maturity) * pmax(rowMeans(S) - K, 0)
    c(price = mean(payoff), se = sd(payoff) / sqrt(paths))
  }
  found <- compile_whole(asian_call)(100, 100, 0.05, 0.2, 1, 6, 1000)
  wanted <- asian_call(100, 100, 0.05, 0.2, 1, 6, 20000)
  expect_lt(abs(found[["price"]] - wanted[["price"]]), 5 * found[["se"]])
})

test_that("Moran's I", {
  moran <- function(d) {
    w <- 1 / as.matrix(dist(cbind(d$long, d$lat)))
    diag(w) <- 0
    w <- w / rowSums(w)
    z <- d$depth - mean(d$depth)
    n <- length(z)
    list(I = n / sum(w) * sum(w * (z %o% z)) / sum(z^2), expected = -1 / (n - 1))
  }
  expect_function(moran, quakes[1:40, ])
})

test_that("the Gini coefficient, by group", {
  gini <- function(x, weights = rep(1, length = length(x))) {
    ox <- order(x)
    x <- x[ox]
    weights <- weights[ox] / sum(weights)
    p <- cumsum(weights)
    nu <- cumsum(weights * x)
    n <- length(nu)
    nu <- nu / nu[n]
    sum(nu[-1] * p[-n]) - sum(nu[-n] * p[-1])
  }
  expect_function(function(d) sort(sapply(split(d$weight, d$feed), gini)), chickwts)
})

test_that("a two-way analysis of variance", {
  anova2 <- function(y, a, b) {
    grand <- mean(y)
    cells <- tapply(y, list(a, b), mean)
    ss_a <- sum(table(a) * (tapply(y, a, mean) - grand)^2)
    ss_b <- sum(table(b) * (tapply(y, b, mean) - grand)^2)
    ss_error <- sum((y - ave(y, a, b))^2)
    ss <- c(A = ss_a, B = ss_b, AB = sum((y - grand)^2) - ss_a - ss_b - ss_error)
    df <- c(nlevels(a) - 1, nlevels(b) - 1, (nlevels(a) - 1) * (nlevels(b) - 1))
    df_error <- length(y) - prod(dim(cells))
    f <- ss / df / (ss_error / df_error)
    list(means = cells, table = cbind(df, ss, f, p = pf(f, df, df_error, lower.tail = FALSE)))
  }
  expect_function(anova2, warpbreaks$breaks, warpbreaks$wool, warpbreaks$tension, .tolerance = 1e-9)
})

test_that("autocorrelations, and a test of runs", {
  diagnose <- function(x, lag.max = floor(10 * log10(length(x)))) {
    x <- x - mean(x)
    n <- length(x)
    rho <- vapply(0:lag.max, function(k) sum(x[1:(n - k)] * x[(1 + k):n]), numeric(1)) / sum(x^2)
    Q <- n * (n + 2) * sum(rho[-1]^2 / (n - 1:lag.max))
    phi <- solve(toeplitz(rho[1:2]), rho[2:3])
    runs <- rle(x > 0)
    list(acf = setNames(rho, 0:lag.max), p = 1 - pchisq(Q, lag.max), ar = phi,
         runs = length(runs$lengths), longest = max(runs$lengths[runs$values]))
  }
  expect_function(diagnose, as.numeric(lh))
})

test_that("the game of life", {
  life <- function(board, generations) {
    n <- nrow(board)
    history <- list()
    for (g in seq_len(generations)) {
      padded <- rbind(0, cbind(0, board, 0), 0)
      neighbours <- -board
      for (di in -1:1) for (dj in -1:1) {
        neighbours <- neighbours + padded[2:(n + 1) + di, 2:(n + 1) + dj]
      }
      board[] <- as.integer(neighbours == 3 | (board == 1 & neighbours == 2))
      history[[g]] <- board
    }
    list(history = history, alive = sapply(history, sum), ever = Reduce(`+`, history))
  }
  expect_function(life, matrix(rbinom(64, 1, 0.4), 8), 4)
})

test_that("a hidden Markov model's likelihood and best path", {
  decode <- function(obs, start, trans, emit) {
    n <- length(obs)
    alpha <- start * emit[, obs[1]]
    loglik <- log(sum(alpha))
    delta <- matrix(-Inf, n, length(start))
    delta[1, ] <- log(alpha)
    back <- matrix(0L, n, length(start))
    for (t in 2:n) {
      alpha <- (alpha / sum(alpha)) %*% trans * emit[, obs[t]]
      loglik <- loglik + log(sum(alpha))
      scores <- delta[t - 1, ] + log(trans)
      back[t, ] <- apply(scores, 2, which.max)
      delta[t, ] <- apply(scores, 2, max) + log(emit[, obs[t]])
    }
    path <- integer(n)
    path[n] <- which.max(delta[n, ])
    for (t in (n - 1):1) path[t] <- back[t + 1, path[t + 1]]
    list(loglik = loglik, path = rownames(trans)[path])
  }
  dice <- c("fair", "loaded")
  trans <- matrix(c(0.9, 0.2, 0.1, 0.8), 2, dimnames = list(dice, dice))
  emit <- rbind(fair = rep(1 / 6, 6), loaded = c(rep(0.1, 5), 0.5))
  expect_function(decode, c(sample(6, 15, TRUE), rep(6L, 6)), c(0.6, 0.4), trans, emit)
})

test_that("the Mandelbrot set, in complex matrices", {
  mandelbrot <- function(m, iterations) {
    C <- complex(real = rep(seq(-1.8, 0.6, length.out = m), each = m),
                 imag = rep(seq(-1.2, 1.2, length.out = m), m))
    C <- matrix(C, m, m)
    Z <- 0
    X <- array(0, c(m, m, iterations))
    for (k in 1:iterations) {
      Z <- Z^2 + C
      X[, , k] <- exp(-abs(Z))
    }
    list(last = X[, , iterations], mean = apply(X, c(1, 2), mean))
  }
  expect_function(mandelbrot, 10, 5, .tolerance = 1e-9)
})
