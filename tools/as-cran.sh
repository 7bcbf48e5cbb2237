# Sourced by the scripts that run R CMD check --as-cran, in the folder where they run it.

# Nothing is asked of the network: an empty repository stands for CRAN.
mkdir -p repository/src/contrib repository/web/packages
: >repository/src/contrib/PACKAGES
export R_CRAN_WEB="file://$PWD/repository" R_REPOSITORIES="$PWD/repository/list"
export R_PROFILE_USER="$PWD/repository/profile.R"
echo 'options(repos = c(CRAN = Sys.getenv("R_CRAN_WEB")))' >"$R_PROFILE_USER"
Rscript -e '
  saveRDS(data.frame(Package = "", Maintainer = ""), "repository/web/packages/packages.rds")
  list <- read.delim(file.path(R.home("etc"), "repositories"), comment.char = "#")
  list$URL <- Sys.getenv("R_CRAN_WEB")
  write.table(list, "repository/list", sep = "\t")'
export _R_CHECK_CRAN_INCOMING_REMOTE_=false _R_CHECK_SYSTEM_CLOCK_=false

# has_only_notes PATTERN LOG     prints any other finding, and fails
has_only_notes() {
  ! grep -E ' (NOTE|WARNING|ERROR)$' "$2" |
    grep -Ev "^Status|^\* checking ($1) .*NOTE$" || return 1
  # The note that every new package gets may say more.
  ! sed -n '/CRAN incoming feasibility/,/^\* /p' "$2" | grep -Ev '^(\* |Maintainer: |New submission$|$)'
}
