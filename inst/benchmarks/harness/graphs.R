# Measuring the programs of programs/graphs.R.

graph_cache <- new.env()

# Holds one graph at a time. Each of its forms is made when it is first wanted.
graph_data <- function(program, edges) {
  key <- paste(program$graph, edges)
  if (identical(graph_cache$key, key)) return(graph_cache$data)
  set.seed(1)
  data <- list2env(graph_makers[[program$graph]](edges))
  data$weights <- as.numeric(sample.int(255L, nrow(data$ends), TRUE))
  data$convert <- function(is_weighted, device = "cpu") {
    weights <- if (is_weighted) data$weights
    asDeviceGraph(data$ends, FALSE, weights, nodes = data$nodes, device = device)
  }
  data$convert_to_igraph <- function() {
    igraph::make_graph(t(data$ends), n = data$nodes, directed = FALSE)
  }
  delayedAssign("plain", data$convert(FALSE), assign.env = data)
  delayedAssign("weighted", data$convert(TRUE), assign.env = data)
  delayedAssign("igraph", data$convert_to_igraph(), assign.env = data)
  # The source is in the largest component, and not a hub.
  component <- graphComponents(data$plain)
  members <- which(component == which.max(tabulate(component)))
  data$from <- members[length(members) %/% 3 + 1]
  graph_cache$key <- key
  graph_cache$data <- data
}

graph_size <- function(quick) if (quick) 2e3 else 1e7

our_graph <- function(program, data) if (isTRUE(program$is_weighted)) data$weighted else data$plain

graph_obstacle <- function() {
  if (!requireNamespace("igraph", quietly = TRUE)) "the igraph package is not installed."
}

beside_igraph <- function(program, name, quick) {
  data <- graph_data(program, graph_size(quick))
  g <- our_graph(program, data)
  fetch <- if (is.null(program$digest)) identity else function(x) program$digest(x, data)
  peers <- list()
  if (!is.null(program$igraph)) {
    theirs <- data$igraph
    if (isTRUE(program$is_weighted)) igraph::E(theirs)$weight <- data$weights
    peers$igraph <- contender(function() program$igraph(theirs, data$from), fetch, TRUE)
  }
  ours <- list(gpukernel = contender(function() program$ours(g, data$from), fetch))
  times <- race(ours, peers, quick, program$agree)
  folder <- Sys.getenv("GPUKERNEL_GAP")
  if (nzchar(folder) && !is.null(program$gap)) {
    times$peers[["GAP"]] <- time_gap(folder, program$gap, g, data$from)
  }
  times
}

# The least time that GAP reports for a trial, which leaves out reading the graph.
time_gap <- function(folder, commands, g, from) {
  file <- tempfile(fileext = if (is.null(g$weights)) ".sg" else ".wsg")
  on.exit(unlink(file))
  write_for_gap(g, file)
  trials <- function(command, count) {
    command <- paste(file.path(shQuote(folder), command), "-f", shQuote(file), "-r", from - 1L)
    lines <- system(paste(command, "-n", count), intern = TRUE)
    seconds <- as.numeric(sub(".*:", "", grep("^Trial Time", lines, value = TRUE)))
    if (length(seconds) != count) stop("could not run ", command)
    min(seconds)
  }
  first <- vapply(commands, trials, 0, count = 1)
  more <- min(20, floor(2 / max(min(first), 1e-3)))
  min(first, if (more > 0) trials(commands[which.min(first)], more))
}

# A flag for direction, the counts of edges and nodes and the offsets in 64 bits, and the targets,
# from 0, each followed by any weight in 32 bits.
write_for_gap <- function(g, file) {
  connection <- file(file, "wb")
  on.exit(close(connection))
  writeBin(as.raw(0), connection)
  writeBin(c(rbind(c(length(g$targets), g$nodeCount, g$offsets[]), 0L)), connection)
  weights <- if (!is.null(g$weights)) as.integer(g$weights[])
  writeBin(c(rbind(g$targets[] - 1L, weights)), connection)
}

beside_igraph_conversion <- function(program, name, quick) {
  data <- graph_data(program, graph_size(quick))
  theirs <- function() {
    igraph::set_edge_attr(data$convert_to_igraph(), "weight", value = data$weights)
  }
  race(
    list(gpukernel = contender(function() data$convert(TRUE), interpreted = TRUE)),
    list(igraph = contender(theirs, interpreted = TRUE)), quick
  )
}

# As multiples of the compressed rows: the graph as it is stored, and all that a call allocates on
# the device and in R, the result included. Room in a worklist counts even if it is not used.
graph_memory <- function(program, name, quick) {
  data <- graph_data(program, graph_size(quick))
  g <- our_graph(program, data)
  on_device <- function(memory) sum(memory[memory$device == "cpu", c("used", "pooled")])
  before <- on_device(gpuMemory(release = TRUE)) + 8 * gc(reset = TRUE)["Vcells", "used"]
  program$ours(g, data$from)
  after <- on_device(gpuMemory()) + 8 * gc()["Vcells", "max used"]
  rows <- 4 * (length(g$offsets) + length(g$targets)) + 8 * length(g$weights)
  list(ours = c(graph = rows + 4 * length(g$numbers), call = after - before) / rows)
}

graph_settings <- list(
  gpukernel = list(),
  `outline off` = list(gpukernel.outline = FALSE),
  `aggregate off` = list(gpukernel.aggregate = "none"),
  `schedule off` = list(gpukernel.schedule = "none")
)

beside_switches <- function(program, name, quick) {
  data <- graph_data(program, graph_size(quick))
  g <- our_graph(program, data)
  runs <- lapply(graph_settings, function(settings) {
    function() with_settings(settings, program$ours(g, data$from))
  })
  race(runs[1], runs[-1], quick, same_result)
}

simulator_obstacle <- function() {
  if (!grepl("ptxsim", Sys.getenv("GPUKERNEL_CUDA_DRIVER"))) "run it under tools/with-ptxsim.sh."
}

# The simulator's count of "launches" or "atomics", on a graph of a thousand edges.
count_on_simulator <- function(what) {
  function(program, name, quick) {
    data <- graph_data(program, if (quick) 200 else 1e3)
    g <- data$convert(isTRUE(program$is_weighted), "cuda")
    dyn.load(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))
    so_far <- function() .C("ptxsim_work", numeric(2))[[1]][match(what, c("launches", "atomics"))]
    settings <- c(graph_settings, list(
      `aggregate thread` = list(gpukernel.aggregate = "thread"),
      `aggregate block` = list(gpukernel.aggregate = "block")
    ))
    counts <- vapply(settings[if (quick || what == "launches") 1:2 else -2], function(setting) {
      before <- so_far()
      with_settings(setting, program$ours(g, data$from))
      so_far() - before
    }, 0)
    list(ours = counts[1], peers = counts[-1])
  }
}
