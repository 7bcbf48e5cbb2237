# The build of tools/check-sanitizers.sh.

include $(dir $(R_MAKEVARS_USER))dev.mk

# The check of dynamic types would need RTTI in LLVM. Instrumented code draws false warnings.
CXX17 += -fsanitize=address,undefined,float-cast-overflow -fno-sanitize=vptr \
  -fno-sanitize-recover=all
CXX17FLAGS += -O1 -fno-omit-frame-pointer -Wno-error
DEBUG_FLAGS = -g1
