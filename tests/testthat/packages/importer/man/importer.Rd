\name{importer}
\alias{count_calls}
\alias{fade}
\alias{kernel_density}
\alias{report}
\alias{scale_up}
\alias{spread}
\alias{summary.readings}
\title{Compiled Functions}
\description{Each is compiled at its first call.}
\usage{
count_calls(times)
fade(x, label = "faded values")
kernel_density(x, width = 1)
report(x)
scale_up(x)
spread(x, ...)
\method{summary}{readings}(object, ...)
}
\arguments{
\item{x, object, width, times}{Numbers.}
\item{label}{A string.}
\item{...}{For methods.}
}
\value{Numbers, or a list or a string that holds them.}
\examples{
x <- c(1, 2, 4)
report(x)
scale_up(x)
spread(x)
summary(structure(x, class = "readings"))
}
