# Kernels from several fields, in the style of people who know R but not this compiler.
# Their form is described in harness/programs.R.

field_programs <- list()

# Finance ----

# A binomial tree for each option.
field_programs$american_put <- list(
  kernel = function(strike, sigma, steps, price) {
    i <- globalIndex()
    if (i > length(price)) return()
    up <- exp(sigma[i] * sqrt(1 / steps))
    growth <- exp(0.03 / steps)
    p <- (growth - 1 / up) / (up - 1 / up)
    value <- numeric(steps + 1)
    for (j in 0:steps) value[j + 1] <- max(strike[i] - 100 * up^(2 * j - steps), 0)
    for (step in (steps - 1):0) {
      spot <- 100 * up^(-step)
      for (j in 0:step) {
        hold <- (p * value[j + 2] + (1 - p) * value[j + 1]) / growth
        value[j + 1] <- max(hold, strike[i] - spot)
        spot <- spot * up * up
      }
    }
    price[i] <- value[1]
  },
  plain = function(strike, sigma, steps) {
    up <- exp(sigma * sqrt(1 / steps))
    growth <- exp(0.03 / steps)
    p <- (growth - 1 / up) / (up - 1 / up)
    spot <- 100 * outer(up, 2 * (0:steps) - steps, `^`)
    value <- pmax(strike - spot, 0)
    for (step in steps:1) {
      spot <- spot[, 1:step, drop = FALSE] * up
      hold <- (p * value[, -1, drop = FALSE] + (1 - p) * value[, 1:step]) / growth
      value <- pmax(hold, strike - spot)
    }
    value
  },
  sizes = c(quick = 40, cpu = 8000),
  make = function(n) elementwise(n, runif(n, 80, 120), runif(n, 0.1, 0.5), 100)
)

# Newton's method for each bond, with its own number of coupons.
field_programs$bond_yield <- list(
  kernel = function(price, coupon, years, yield) {
    i <- globalIndex()
    if (i > length(price)) return()
    y <- 0.05
    repeat {
      value <- 0
      slope <- 0
      for (t in 1:years[i]) {
        cash <- coupon[i] + ifelse(t == years[i], 100, 0)
        present <- cash / (1 + y)^t
        value <- value + present
        slope <- slope - t * present / (1 + y)
      }
      change <- (value - price[i]) / slope
      y <- y - change
      if (abs(change) < 1e-10) break
    }
    yield[i] <- y
  },
  plain = function(price, coupon, years) {
    y <- 0.05
    repeat {
      value <- 0
      slope <- 0
      for (t in 1:max(years)) {
        present <- (coupon * (t <= years) + 100 * (t == years)) / (1 + y)^t
        value <- value + present
        slope <- slope - t * present / (1 + y)
      }
      change <- (value - price) / slope
      y <- y - change
      if (max(abs(change)) < 1e-10) return(y)
    }
  },
  sizes = c(quick = 40, cpu = 5e4),
  make = function(n) elementwise(n, runif(n, 85, 115), runif(n, 2, 7), sample(30, n, TRUE) + 0)
)

# A thread for each column of prices.
field_programs$drawdown <- list(
  kernel = function(prices, worst) {
    asset <- globalIndex()
    if (asset > ncol(prices)) return()
    peak <- prices[1, asset]
    deepest <- 0
    for (day in 2:nrow(prices)) {
      if (prices[day, asset] > peak) peak <- prices[day, asset]
      deepest <- max(deepest, 1 - prices[day, asset] / peak)
    }
    worst[asset] <- deepest
  },
  plain = function(prices) apply(prices, 2, function(p) max(1 - p / cummax(p))),
  sizes = c(quick = 40, cpu = 4000),
  make = function(n) elementwise(n, exp(apply(matrix(rnorm(2500 * n, sd = 0.01), 2500), 2, cumsum)))
)

# Ecology ----

# The prey's final density in the Rosenzweig-MacArthur model, by Runge-Kutta steps.
final_prey <- function(capacity, attack) {
  prey_rate <- function(x, y) x * (1 - x / capacity) - attack * x * y / (1 + x)
  predator_rate <- function(x, y) 0.5 * attack * x * y / (1 + x) - 0.3 * y
  x <- 1
  y <- 0.5
  h <- 0.05
  for (step in 1:500) {
    x1 <- prey_rate(x, y)
    y1 <- predator_rate(x, y)
    x2 <- prey_rate(x + h / 2 * x1, y + h / 2 * y1)
    y2 <- predator_rate(x + h / 2 * x1, y + h / 2 * y1)
    x3 <- prey_rate(x + h / 2 * x2, y + h / 2 * y2)
    y3 <- predator_rate(x + h / 2 * x2, y + h / 2 * y2)
    x4 <- prey_rate(x + h * x3, y + h * y3)
    y4 <- predator_rate(x + h * x3, y + h * y3)
    x <- x + h / 6 * (x1 + 2 * x2 + 2 * x3 + x4)
    y <- y + h / 6 * (y1 + 2 * y2 + 2 * y3 + y4)
  }
  x
}

field_programs$predator_prey <- list(
  kernel = function(capacity, attack, prey) {
    i <- globalIndex()
    if (i <= length(prey)) prey[i] <- final_prey(capacity[i], attack[i])
  },
  plain = final_prey,
  sizes = c(quick = 40, cpu = 6000),
  make = function(n) elementwise(n, runif(n, 1, 5), runif(n, 0.8, 1.5))
)

# Each site's log-likelihood in an N-mixture model of repeated counts.
field_programs$abundance <- list(
  kernel = function(counts, lambda, detection, loglik) {
    site <- globalIndex()
    if (site > nrow(counts)) return()
    total <- 0
    for (n in 0:60) {
      term <- dpois(n, lambda[site])
      for (visit in 1:ncol(counts)) term <- term * dbinom(counts[site, visit], n, detection)
      total <- total + term
    }
    loglik[site] <- log(total)
  },
  plain = function(counts, lambda, detection) {
    total <- 0
    for (n in 0:60) {
      seen <- exp(rowSums(dbinom(counts, n, detection, log = TRUE)))
      total <- total + dpois(n, lambda) * seen
    }
    log(total)
  },
  sizes = c(quick = 40, cpu = 5000),
  make = function(n) {
    lambda <- runif(n, 5, 25)
    elementwise(n, matrix(rbinom(4 * n, rpois(n, lambda), 0.4), n), lambda, 0.4)
  }
)

field_programs$bray_curtis <- list(
  kernel = function(abundance, dissimilarity) {
    a <- globalIndex(1)
    b <- globalIndex(2)
    if (a > nrow(abundance) || b > nrow(abundance)) return()
    apart <- 0
    total <- 0
    for (species in seq_len(ncol(abundance))) {
      apart <- apart + abs(abundance[a, species] - abundance[b, species])
      total <- total + abundance[a, species] + abundance[b, species]
    }
    dissimilarity[a, b] <- if (total > 0) apart / total else 0
  },
  plain = function(abundance) {
    totals <- rowSums(abundance)
    as.matrix(dist(abundance, "manhattan")) / outer(totals, totals, `+`)
  },
  sizes = c(quick = 40, cpu = 700),
  make = function(n) cellwise(n, n, matrix(rpois(n * 150, 3) + 0, n))
)

# Epidemiology ----

# The peak of an SEIR epidemic with seasonal transmission.
field_programs$seasonal_epidemic <- list(
  kernel = function(r0, phase, peak) {
    k <- globalIndex()
    if (k > length(r0)) return()
    s <- 0.999
    e <- 0
    i <- 0.001
    highest <- i
    for (day in seq(0, 365, by = 0.5)) {
      beta <- r0[k] / 5 * (1 + 0.3 * cos(2 * pi * (day - phase[k]) / 365))
      exposed <- 0.5 * beta * s * i
      onset <- 0.5 * e / 3
      s <- s - exposed
      e <- e + exposed - onset
      i <- i + onset - 0.5 * i / 5
      if (i > highest) highest <- i
    }
    peak[k] <- highest
  },
  plain = function(r0, phase) {
    s <- 0.999
    e <- 0
    i <- highest <- 0.001
    for (day in seq(0, 365, by = 0.5)) {
      exposed <- 0.5 * r0 / 5 * (1 + 0.3 * cos(2 * pi * (day - phase) / 365)) * s * i
      onset <- 0.5 * e / 3
      s <- s - exposed
      e <- e + exposed - onset
      i <- i + onset - 0.5 * i / 5
      highest <- pmax(highest, i)
    }
    highest
  },
  sizes = c(quick = 40, cpu = 1e4),
  make = function(n) elementwise(n, runif(n, 1.2, 4), runif(n, 0, 365))
)

# Each day's cases over the infectiousness of earlier ones, for each region.
field_programs$reproduction_number <- list(
  kernel = function(cases, weights, estimate) {
    day <- globalIndex(1)
    region <- globalIndex(2)
    if (day < 2 || day > nrow(cases) || region > ncol(cases)) return()
    pressure <- 0
    for (lag in 1:min(day - 1, length(weights))) {
      pressure <- pressure + cases[day - lag, region] * weights[lag]
    }
    estimate[day, region] <- (cases[day, region] + 1) / (pressure + 1)
  },
  plain = function(cases, weights) {
    padded <- rbind(matrix(0, length(weights), ncol(cases)), cases)
    pressure <- filter(padded, c(0, weights), sides = 1)[-seq_along(weights), ]
    rbind(0, ((cases + 1) / (pressure + 1))[-1, ])
  },
  sizes = c(quick = 5, cpu = 1500),
  make = function(n) cellwise(1000, n, matrix(rpois(1000 * n, 40), 1000), dgamma(1:30, 3, 0.5))
)

# The final size of a Reed-Frost outbreak.
field_programs$outbreak <- list(
  kernel = function(population, r0, size) {
    run <- globalIndex()
    if (run > length(size)) return()
    susceptible <- population - 3
    infected <- 3
    while (infected > 0) {
      infected <- rbinom(1, susceptible, 1 - exp(-r0 * infected / population))
      susceptible <- susceptible - infected
    }
    size[run] <- population - susceptible
  },
  plain = function(population, r0, runs) {
    susceptible <- rep(population - 3, runs)
    infected <- 3
    while (any(infected > 0)) {
      infected <- rbinom(runs, susceptible, 1 - exp(-r0 * infected / population))
      susceptible <- susceptible - infected
    }
    population - susceptible
  },
  sizes = c(quick = 500, cpu = 5e4),
  make = function(n) c(elementwise(n, 1000, 1.8), list(plain_inputs = list(1000, 1.8, n))),
  agree = same_distribution
)

# Genomics ----

# A chi-squared test of Hardy-Weinberg equilibrium for each row of genotypes, some missing.
field_programs$hardy_weinberg <- list(
  kernel = function(genotypes, p_value) {
    snp <- globalIndex()
    if (snp > nrow(genotypes)) return()
    observed <- c(0, 0, 0)
    for (person in 1:ncol(genotypes)) {
      g <- genotypes[snp, person]
      if (!is.na(g)) observed[g + 1] <- observed[g + 1] + 1
    }
    n <- observed[1] + observed[2] + observed[3]
    q <- (observed[2] + 2 * observed[3]) / (2 * n)
    expected <- c(n * (1 - q)^2, 2 * n * q * (1 - q), n * q^2)
    statistic <- 0
    for (k in 1:3) statistic <- statistic + (observed[k] - expected[k])^2 / expected[k]
    p_value[snp] <- pchisq(statistic, 1, lower.tail = FALSE)
  },
  plain = function(genotypes) {
    observed <- sapply(0:2, function(g) rowSums(genotypes == g, na.rm = TRUE))
    n <- rowSums(observed)
    q <- (observed[, 2] + 2 * observed[, 3]) / (2 * n)
    expected <- n * cbind((1 - q)^2, 2 * q * (1 - q), q^2)
    pchisq(rowSums((observed - expected)^2 / expected), 1, lower.tail = FALSE)
  },
  sizes = c(quick = 40, cpu = 5e4),
  make = function(n) {
    genotypes <- matrix(rbinom(n * 300, 2, runif(n, 0.2, 0.5)), n)
    genotypes[sample(n * 300, n * 6)] <- NA
    elementwise(n, genotypes)
  }
)

field_programs$kmer_hash <- list(
  kernel = function(bases, k, modulus, hash) {
    i <- globalIndex()
    if (i > length(hash)) return()
    h <- 0
    for (j in 0:(k - 1)) h <- (h * 4 + bases[i + j]) %% modulus
    hash[i] <- h
  },
  plain = function(bases, k, modulus) {
    starts <- seq_len(length(bases) - k + 1)
    h <- 0
    for (j in 0:(k - 1)) h <- (h * 4 + bases[starts + j]) %% modulus
    h
  },
  sizes = c(quick = 100, cpu = 1e6),
  make = function(n) elementwise(n, sample(0:3, n + 20, replace = TRUE), 21, 1000003)
)

# Levenshtein's distance from each row of `reads` to a barcode.
field_programs$edit_distance <- list(
  kernel = function(reads, barcode, distance) {
    read <- globalIndex()
    if (read > nrow(reads)) return()
    m <- length(barcode)
    row <- integer(m + 1)
    for (j in 0:m) row[j + 1] <- j
    for (i in 1:ncol(reads)) {
      diagonal <- row[1]
      row[1] <- i
      for (j in 1:m) {
        cost <- if (reads[read, i] == barcode[j]) 0L else 1L
        best <- min(row[j] + 1L, row[j + 1] + 1L, diagonal + cost)
        diagonal <- row[j + 1]
        row[j + 1] <- best
      }
    }
    distance[read] <- row[m + 1]
  },
  plain = function(reads, barcode) {
    adist(do.call(paste0, as.data.frame(reads)), paste(barcode, collapse = ""))
  },
  sizes = c(quick = 40, cpu = 4e4),
  make = function(n) elementwise(n, matrix(sample(4, n * 40, TRUE), n), sample(4, 32, TRUE))
)

# Spatial statistics ----

great_circle <- function(lat1, lon1, lat2, lon2) {
  radians <- pi / 180
  a <- sin((lat2 - lat1) * radians / 2)^2 +
    cos(lat1 * radians) * cos(lat2 * radians) * sin((lon2 - lon1) * radians / 2)^2
  2 * 6371 * asin(sqrt(a))
}

field_programs$nearest_station <- list(
  kernel = function(lat, lon, station_lat, station_lon, km) {
    i <- globalIndex()
    if (i > length(lat)) return()
    best <- Inf
    for (s in seq_along(station_lat)) {
      d <- great_circle(lat[i], lon[i], station_lat[s], station_lon[s])
      if (d < best) best <- d
    }
    km[i] <- best
  },
  plain = function(lat, lon, station_lat, station_lon) {
    best <- Inf
    for (s in seq_along(station_lat)) {
      best <- pmin(best, great_circle(lat, lon, station_lat[s], station_lon[s]))
    }
    best
  },
  sizes = c(quick = 40, cpu = 1e4),
  make = function(n) {
    elementwise(n, runif(n, 35, 70), runif(n, -10, 40), runif(400, 35, 70), runif(400, -10, 40))
  }
)

# Inverse distance weighting onto a grid.
field_programs$interpolation <- list(
  kernel = function(x, y, z, power, surface) {
    i <- globalIndex(1)
    j <- globalIndex(2)
    if (i > nrow(surface) || j > ncol(surface)) return()
    weighted <- 0
    weights <- 0
    for (k in 1:length(z)) {
      w <- 1 / sqrt((i - x[k])^2 + (j - y[k])^2)^power
      weighted <- weighted + w * z[k]
      weights <- weights + w
    }
    surface[i, j] <- weighted / weights
  },
  plain = function(x, y, z, power, n) {
    weighted <- 0
    weights <- 0
    for (k in seq_along(z)) {
      w <- outer((1:n - x[k])^2, (1:n - y[k])^2, `+`)^(-power / 2)
      weighted <- weighted + w * z[k]
      weights <- weights + w
    }
    weighted / weights
  },
  sizes = c(quick = 10, cpu = 160),
  make = function(n) {
    problem <- cellwise(n, n, runif(200, 0, n), runif(200, 0, n), rnorm(200), 2.5)
    c(problem, list(plain_inputs = c(problem$inputs, n)))
  }
)

field_programs$point_in_polygon <- list(
  kernel = function(x, y, corner_x, corner_y, result) {
    i <- globalIndex()
    if (i > length(x)) return()
    n <- length(corner_x)
    inside <- FALSE
    for (a in 1:n) {
      b <- a %% n + 1
      if ((corner_y[a] > y[i]) != (corner_y[b] > y[i])) {
        along <- (y[i] - corner_y[a]) / (corner_y[b] - corner_y[a])
        if (x[i] < corner_x[a] + along * (corner_x[b] - corner_x[a])) inside <- !inside
      }
    }
    result[i] <- inside
  },
  plain = function(x, y, corner_x, corner_y) {
    inside <- logical(length(x))
    for (a in seq_along(corner_x)) {
      b <- a %% length(corner_x) + 1
      level <- which((corner_y[a] > y) != (corner_y[b] > y))
      along <- (y[level] - corner_y[a]) / (corner_y[b] - corner_y[a])
      crossed <- level[x[level] < corner_x[a] + along * (corner_x[b] - corner_x[a])]
      inside[crossed] <- !inside[crossed]
    }
    inside
  },
  sizes = c(quick = 100, cpu = 2e5),
  make = function(n) {
    outline <- runif(300, 0.7, 1) * exp(2i * pi * (1:300) / 300)
    elementwise(n, runif(n, -1, 1), runif(n, -1, 1), Re(outline), Im(outline))
  }
)

# Images ----

# An edge-preserving blur. Pixels past the border repeat the last.
field_programs$bilateral_filter <- list(
  kernel = function(image, radius, smooth) {
    i <- globalIndex(1)
    j <- globalIndex(2)
    if (i > nrow(image) || j > ncol(image)) return()
    total <- 0
    weights <- 0
    for (dj in -radius:radius) {
      for (di in -radius:radius) {
        pixel <- image[min(max(i + di, 1), nrow(image)), min(max(j + dj, 1), ncol(image))]
        w <- exp(-(di^2 + dj^2) / 8 - (pixel - image[i, j])^2 / 0.02)
        total <- total + w * pixel
        weights <- weights + w
      }
    }
    smooth[i, j] <- total / weights
  },
  plain = function(image, radius) {
    shifted <- function(n, by) pmin(pmax(1:n + by, 1), n)
    total <- 0
    weights <- 0
    for (dj in -radius:radius) {
      for (di in -radius:radius) {
        pixel <- image[shifted(nrow(image), di), shifted(ncol(image), dj)]
        w <- exp(-(di^2 + dj^2) / 8 - (pixel - image)^2 / 0.02)
        total <- total + w * pixel
        weights <- weights + w
      }
    }
    total / weights
  },
  sizes = c(quick = 40, cpu = 600),
  make = function(n) cellwise(n, n, matrix(runif(n * n), n), 3)
)

# One generation on a torus.
field_programs$game_of_life <- list(
  kernel = function(board, following) {
    i <- globalIndex(1)
    j <- globalIndex(2)
    n <- nrow(board)
    m <- ncol(board)
    if (i > n || j > m) return()
    neighbours <- -board[i, j]
    for (dj in -1:1) {
      for (di in -1:1) {
        neighbours <- neighbours + board[(i + di - 1) %% n + 1, (j + dj - 1) %% m + 1]
      }
    }
    following[i, j] <- neighbours == 3 || (neighbours == 2 && board[i, j] == 1)
  },
  plain = function(board) {
    n <- nrow(board)
    m <- ncol(board)
    columns <- board + board[c(n, 1:(n - 1)), ] + board[c(2:n, 1), ]
    neighbours <- columns + columns[, c(m, 1:(m - 1))] + columns[, c(2:m, 1)] - board
    neighbours == 3 | (neighbours == 2 & board == 1)
  },
  sizes = c(quick = 40, cpu = 1500),
  make = function(n) {
    problem <- cellwise(n, n, matrix(rbinom(n * n, 1, 0.3), n))
    replace(problem, "output", list(function() matrix(0L, n, n)))
  }
)

# Time series ----

field_programs$rolling_sd <- list(
  kernel = function(x, width, result) {
    t <- globalIndex()
    if (t < width || t > length(x)) return()
    total <- 0
    for (k in (t - width + 1):t) total <- total + x[k]
    centre <- total / width
    squares <- 0
    for (k in (t - width + 1):t) squares <- squares + (x[k] - centre)^2
    result[t] <- sqrt(squares / (width - 1))
  },
  plain = function(x, width) {
    windows <- embed(x, width)
    c(numeric(width - 1), sqrt(rowSums((windows - rowMeans(windows))^2) / (width - 1)))
  },
  sizes = c(quick = 100, cpu = 4e5),
  make = function(n) elementwise(n, rnorm(n), 60)
)

# Few threads, each with a long loop.
field_programs$autocovariance <- list(
  kernel = function(x, covariance) {
    lag <- globalIndex()
    if (lag > length(covariance)) return()
    n <- length(x)
    total <- 0
    for (t in 1:(n - lag)) total <- total + x[t] * x[t + lag]
    covariance[lag] <- total / n
  },
  plain = function(x) acf(x, 48, "covariance", plot = FALSE, demean = FALSE)$acf[-1],
  sizes = c(quick = 200, cpu = 2e6),
  make = function(n) elementwise(48, as.vector(arima.sim(list(ar = 0.9), n)))
)

# The squared error of Holt-Winters forecasts, over a grid of smoothing weights.
field_programs$holt_winters <- list(
  kernel = function(y, alpha, gamma, error) {
    i <- globalIndex()
    if (i > length(alpha)) return()
    season <- numeric(12)
    level <- y[1]
    trend <- 0
    squares <- 0
    for (t in 2:length(y)) {
      month <- (t - 1) %% 12 + 1
      miss <- y[t] - (level + trend + season[month])
      squares <- squares + miss^2
      level <- level + trend + alpha[i] * miss
      trend <- trend + 0.05 * alpha[i] * miss
      season[month] <- season[month] + gamma[i] * (1 - alpha[i]) * miss
    }
    error[i] <- squares
  },
  plain = function(y, alpha, gamma) {
    season <- rep(list(0), 12)
    level <- y[1]
    trend <- 0
    squares <- 0
    for (t in 2:length(y)) {
      month <- (t - 1) %% 12 + 1
      miss <- y[t] - (level + trend + season[[month]])
      squares <- squares + miss^2
      level <- level + trend + alpha * miss
      trend <- trend + 0.05 * alpha * miss
      season[[month]] <- season[[month]] + gamma * (1 - alpha) * miss
    }
    squares
  },
  sizes = c(quick = 40, cpu = 4e4),
  make = function(n) {
    y <- 0.01 * (1:600) + sin(2 * pi * (1:600) / 12) + rnorm(600, sd = 0.3)
    elementwise(n, y, runif(n, 0.1, 0.9), runif(n, 0, 0.5))
  }
)
