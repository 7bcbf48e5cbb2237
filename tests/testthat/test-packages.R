# Compiled functions in the packages under packages/. tools/check-dependents.sh checks those too.

install_fixture <- function(name, envir = parent.frame()) {
  library <- withr::local_tempdir(.local_envir = envir)
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = ":"), R_TESTS = "")
  paths <- shQuote(c(library, test_path("packages", name)))
  arguments <- c("CMD INSTALL --no-docs --no-test-load -l", paths)
  log <- system2(file.path(R.home("bin"), "R"), arguments, stdout = TRUE, stderr = TRUE)
  if (!is.null(attr(log, "status"))) stop(paste(log, collapse = "\n"))
  library
}

x <- c(1, 2, 4)

# Both packages have these.
shared_calls <- alist(
  whole = kernel_density(x), regions = fade(x), own_generic = spread(x),
  method = summary(structure(x, class = "readings"))$level, kernel = scale_up(x)
)

shared_values <- list(
  whole = sapply(x, function(at) mean(dnorm(x, at))),
  regions = list(label = "Faded Values", x = c(1, 1.25, 1.9375), call = quote(fade(x = x))),
  own_generic = 5 / 6, method = 1.515625, kernel = c(3.25, 4, 5.5)
)

# Gives the `values` of the calls in a new process, and whether each of them `compiles` any code.
use_package <- function(name, library, calls) {
  in_new_process(name = name, path = library, calls = calls, x = x, .attach = FALSE, {
    library(name, lib.loc = path, character.only = TRUE)
    # The package's own must not be mistaken for these.
    rate <- 100
    blend <- dnorm <- function(...) stop("This is the user's.")
    values <- list()
    compiles <- vapply(names(calls), function(k) {
      "compile" %in% gpukernel::gpuProfile(values[[k]] <<- eval(calls[[k]], globalenv()))$kind
    }, NA)
    list(values = values, compiles = compiles)
  })
}

test_that("a package that imports gpukernel makes compiled functions at its top level", {
  skip_if_repeated()
  skip_if_not(on_cpu())
  calls <- c(shared_calls, alist(state = c(count_calls(2), count_calls(3)), nested = report(x)))
  got <- use_package("importer", install_fixture("importer"), calls)
  nested <- paste("Faded Values", format(median(shared_values$whole)))
  expect_equal(got$values, c(shared_values, list(state = c(2, 5), nested = nested)))
  expect_true(all(got$compiles[names(shared_calls)]))
})

test_that("a package that suggests gpukernel uses it if it is there, and works without it", {
  skip_if_repeated()
  skip_if_not(on_cpu())
  library <- install_fixture("suggester")
  got <- use_package("suggester", library, shared_calls)
  expect_equal(got$values, shared_values)
  expect_true(all(got$compiles))

  skip_if(dirname(find.package("gpukernel")) == normalizePath(.Library), "it cannot be hidden")
  without <- in_new_process(path = library, calls = shared_calls, x = x, .attach = FALSE, {
    .libPaths(path, include.site = FALSE)
    library(suggester)
    list(lapply(calls, eval, globalenv()), isNamespaceLoaded("gpukernel"))
  })
  expect_equal(without, list(shared_values, FALSE))
})
