\name{suggester}
\alias{fade}
\alias{kernel_density}
\alias{scale_up}
\alias{spread}
\alias{summary.readings}
\title{Compiled Functions}
\description{Each is compiled at its first call, if \pkg{gpukernel} is installed.}
\usage{
fade(x, label = "faded values")
kernel_density(x, width = 1)
scale_up(x)
spread(x, ...)
\method{summary}{readings}(object, ...)
}
\arguments{
\item{x, object, width}{Numbers.}
\item{label}{A string.}
\item{...}{For methods.}
}
\value{Numbers, or a list that holds them.}
\examples{
x <- c(1, 2, 4)
fade(x)
kernel_density(x)
scale_up(x)
spread(x)
summary(structure(x, class = "readings"))
}
