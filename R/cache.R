#' Compiled code on disk
#'
#' What one R process compiles is kept on disk, so that later processes and parallel workers need
#' not compile it again. `gpuCache()` says where the code is and how much there is.
#'
#' The cache changes only the time that a first call takes, and never an answer. An entry serves
#' only the installation of gpukernel that wrote it, with the same R, LLVM, CUDA toolkit and kind of
#' processor. When the cache passes its limit, the entries used least recently are removed.
#'
#' The folder is `code` under `tools::R_user_dir("gpukernel", "cache")`, which the environment
#' variable `R_USER_CACHE_DIR` moves. Any number of processes may use it at once, and only you can
#' read its files. A file that is damaged, or that someone else could have written, is ignored. If
#' the folder cannot be written, each process compiles for itself.
#'
#' The files hold code, with the constants and names that are compiled into it, and none of your
#' data. They also record which speculations failed, for later calls with inputs of the same sizes.
#'
#' `options(gpukernel.cache = FALSE)` turns the cache off. It is also off under `R CMD check`, and
#' while the option `gpukernel.dump` is set. Machine code that is linked with CUDA C++ is not kept.
#'
#' @param clear If `TRUE`, first remove all the code from the disk. Code that this process has
#'   loaded stays in use.
#' @return A data frame of one row: the folder's `path`, whether the cache is `enabled`, the number
#'   of `files`, their size in `bytes`, and the `limit` on that size.
#' @examples
#' gpuCache()
#' @export
gpuCache <- function(clear = FALSE) {
  rows_to_frame(list(describe_disk_cache(check_flag(clear, "clear"))))
}

# A development version keeps its number when it is built again, so its files identify it too.
start_disk_cache <- function(libname, pkgname) {
  versions <- paste(R.version.string, R.version$platform, getNamespaceVersion(pkgname))
  open_disk_cache(versions, file.path(libname, pkgname, "R", paste0(pkgname, ".rdb")))
}
