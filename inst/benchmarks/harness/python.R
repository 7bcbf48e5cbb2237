# Peers in Python. Each is a process of its own (python/worker.py), which times its own calls, so
# that the bridge costs it nothing. Arrays cross in files.

cache_path <- function(...) {
  file.path(Sys.getenv("GPUKERNEL_BENCHMARK_CACHE", tools::R_user_dir("gpukernel", "cache")), ...)
}

# For each peer: its folder of twins/, and the file of python/ that lists what it needs.
python_libraries <- list(
  Numba = c(twins = "numba", needs = "cpu"),
  `Numba fastmath` = c(twins = "numba", needs = "cpu"),
  JAX = c(twins = "jax", needs = "cpu"),
  CuPy = c(twins = "cupy", needs = "gpu"),
  `JAX GPU` = c(twins = "jax", needs = "gpu"),
  `numba-cuda` = c(twins = "numba_cuda", needs = "gpu")
)

# The interpreter of a virtual environment, which is set up when its list of packages is new.
python_with <- function(needs) {
  wanted <- file.path(home, "harness", "python", paste0(needs, ".txt"))
  folder <- cache_path(paste0("python-", needs))
  python <- file.path(folder, "bin", "python")
  installed <- file.path(folder, "installed.txt")
  if (!file.exists(installed) || !identical(readLines(installed), readLines(wanted))) {
    message("Installing the Python peers in ", folder)
    # R's library path can lead one Python to the libpython of another, which breaks its ssl.
    own_libraries <- "LD_LIBRARY_PATH="
    failed <- system2("python3", c("-m venv", shQuote(folder)), env = own_libraries) ||
      system2(python, c("-m pip install --quiet -r", shQuote(wanted)), env = own_libraries)
    if (failed) stop("could not install the Python peers; --no-python leaves them out")
    file.copy(wanted, installed, overwrite = TRUE)
  }
  python
}

python_workers <- new.env()

start_worker <- function(peer) {
  library <- python_libraries[[peer]]
  replies <- tempfile()
  system2("mkfifo", shQuote(replies))
  command <- shQuote(c(
    python_with(library[["needs"]]), "-B", file.path(home, "harness", "python", "worker.py"), peer,
    file.path(home, "twins", library[["twins"]]), cache_path("compiled", make.names(peer))
  ))
  requests <- pipe(paste(c(command, ">", shQuote(replies)), collapse = " "), "w")
  list(requests = requests, replies = fifo(replies, "r", blocking = TRUE))
}

# Calls a method of the peer's worker. Requests and replies are lines of words between tabs.
ask_python <- function(peer, ...) {
  if (is.null(python_workers[[peer]])) python_workers[[peer]] <- start_worker(peer)
  worker <- python_workers[[peer]]
  writeLines(paste(c(...), collapse = "\t"), worker$requests)
  flush(worker$requests)
  reply <- readLines(worker$replies, 1)
  if (!length(reply)) {
    rm(list = peer, envir = python_workers)
    lapply(worker, close)
    stop(peer, "'s process ended")
  }
  words <- strsplit(reply, "\t", fixed = TRUE)[[1]]
  if (words[1] != "ok") stop(peer, ": ", words[2])
  words[-1]
}

is_single <- function(x) isTRUE(attr(x, "Csingle"))

# Writes an array to `path`, and describes it as "type shape path".
send_array <- function(x, path) {
  type <- if (is_single(x)) "float32" else if (is.double(x)) "float64" else "int32"
  writeBin(as.vector(x), path, size = if (type == "float64") 8 else 4)
  shape <- if (!is.null(dim(x))) dim(x) else if (length(x) > 1) length(x)
  paste(type, paste(shape, collapse = "x"), path)
}

receive_array <- function(path) {
  on.exit(unlink(path))
  readBin(path, "double", file.size(path) / 8)
}

# A contender for each of `peers`: the function `name` of its twins/LIBRARY/`module`.py, called on
# `arguments`. With `fresh_output`, each call allocates its last argument anew, as a caller in R
# would have to. A peer holds one twin at a time.
python_peers <- function(module, name, arguments, peers, fresh_output = FALSE) {
  if (!with_python) return(list())
  paths <- tempfile(rep("argument", length(arguments)))
  on.exit(unlink(paths))
  described <- unlist(Map(send_array, arguments, paths))
  sapply(peers, simplify = FALSE, function(peer) {
    ask_python(peer, "load", module, name, fresh_output, described)
    list(
      time = function(calls) as.numeric(ask_python(peer, "time", sprintf("%.0f", calls))),
      result = function() lapply(ask_python(peer, "save", tempfile("result")), receive_array),
      interpreted = FALSE
    )
  })
}

# The versions of the libraries that have run.
python_versions <- function() {
  unique(vapply(names(python_workers), ask_python, "", "version"))
}
