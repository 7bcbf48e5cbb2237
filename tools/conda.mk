# The build of tools/check-conda.sh, whose compiler and LLVM are too new to be held to no warnings.

include $(dir $(R_MAKEVARS_USER))dev.mk

CXX17FLAGS += -O1 -Wno-error
