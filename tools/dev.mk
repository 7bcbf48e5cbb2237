# What tools/dev.sh adds to R's own build rules (as R_MAKEVARS_USER). Needs GNU make.

# Warnings in the headers of R, Rcpp and LLVM are not ours to fix.
foreign_headers = $(filter-out -I.,$(filter -I%,$(PKG_CPPFLAGS) $(CLINK_CPPFLAGS)))
CXX17 := $(shell command -v ccache) $(CXX17)
# No -g: it doubles the time of each file that includes LLVM.
CXX17FLAGS = -O2 -Wall -Wextra -Werror -MMD -MP \
  -isystem "$(R_INCLUDE_DIR)" $(foreign_headers:-I%=-isystem %)

$(OBJECTS): $(R_MAKEVARS_USER)
-include $(OBJECTS:.o=.d)
# The compiler writes these as it goes; R's own rule would preprocess each file a second time.
$(OBJECTS:.o=.d): ;

# R's table of routines takes every function as a DL_FUNC.
RcppExports.o: CXX17FLAGS += -Wno-cast-function-type

# Most of the time of these files goes to parsing LLVM's headers, so that is done once. Their own
# speed hardly matters, since the work is done inside LLVM's library.
llvm_objects = $(filter-out cpu/sort.o,$(filter emit/% cpu/% nvidia/%,$(OBJECTS)))
llvm_headers = IR/IRBuilder.h IR/Module.h Support/Error.h Target/TargetMachine.h
$(llvm_objects): private CXX17FLAGS += -O1 -include precompiled.h -fpch-preprocess
$(llvm_objects): precompiled.h.gch

# The compiler's output differs from run to run, so ccache goes by the .sum file instead.
precompiled.h.gch: $(R_MAKEVARS_USER)
	printf '#include <llvm/%s>\n' $(llvm_headers) >precompiled.h
	$(CXX) $(ALL_CPPFLAGS) $(ALL_CXXFLAGS) -E precompiled.h | cksum >$@.sum
	CCACHE_DISABLE=1 $(CXX) $(ALL_CPPFLAGS) $(ALL_CXXFLAGS) -O1 -c -x c++-header precompiled.h -o $@

export CCACHE_PCH_EXTSUM = 1
export CCACHE_SLOPPINESS = pch_defines,time_macros,include_file_mtime,include_file_ctime
