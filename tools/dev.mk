# What tools/dev.sh adds to R's own build rules (as R_MAKEVARS_USER). Needs GNU make. The code that
# comes out is that of a user's build.

# Warnings in the headers of R, Rcpp and LLVM are not ours to fix.
foreign_headers = $(filter-out -I.,$(filter -I%,$(PKG_CPPFLAGS) $(CLINK_CPPFLAGS)))
CXX17 := $(shell command -v ccache) $(CXX17)
CXX17FLAGS += -Wall -Wextra -Werror -MMD -MP \
  -isystem "$(R_INCLUDE_DIR)" $(foreign_headers:-I%=-isystem %)

$(OBJECTS): $(R_MAKEVARS_USER)
-include $(OBJECTS:.o=.d)
# The compiler writes these as it goes; R's own rule would preprocess each file a second time.
$(OBJECTS:.o=.d): ;

# R's table of routines takes every function as a DL_FUNC.
unity/bindings.o: CXX17FLAGS += -Wno-cast-function-type

# Copies of the tree in other folders then share the cache.
export CCACHE_NOHASHDIR = 1
