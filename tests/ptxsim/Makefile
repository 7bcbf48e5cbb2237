# Use build.sh, which keeps two builds from running at once.
out := ../../build/ptxsim

compile := $(shell command -v ccache) $(CXX)
# PTX says where to fuse and how to round, so the host compiler must decide neither.
flags := -std=c++17 -Wall -Wextra -Werror -ffp-contract=off -frounding-math -MMD -MP
objects := $(patsubst src/%.cpp,$(out)/%.o,$(wildcard src/*.cpp))

.PHONY: library tests
.DELETE_ON_ERROR:

library: $(out)/libptxsim.so

# Renamed into place, since a running process may have the old library mapped.
$(out)/libptxsim.so: $(objects)
	$(CXX) -shared -pthread -Wl,-z,defs,-Bsymbolic -o $@.new $^
	mv $@.new $@

$(out)/%.o: src/%.cpp
	$(compile) $(flags) -O2 -march=native -ftree-vectorize -fno-math-errno -fPIC -fvisibility=hidden -c -o $@ $<

# The tests use NVIDIA's own cuda.h, so they also check the symbol names and the result codes.
CUDA_HOME ?= /usr/local/cuda
CLANG ?= clang-19
arch := sm_90
nvcc = $(CUDA_HOME)/bin/nvcc -std=c++17 -arch=$(arch) -fmad=false -ptx
test_objects := $(patsubst tests/%.cpp,$(out)/tests/%.o,$(wildcard tests/*.cpp))
ptx := $(addprefix $(out)/tests/,scalar.nvcc.ptx scalar.debug.ptx scalar.clang.ptx \
  programs.nvcc.ptx programs.debug.ptx hazards.nvcc.ptx costs.nvcc.ptx)
kernel_headers := $(wildcard tests/scalar_*.h) tests/hazards.h

tests: $(out)/tests/run $(ptx)

$(out)/tests:
	mkdir -p $@

$(out)/tests/run: $(test_objects) $(out)/libptxsim.so
	$(CXX) -o $@ $(test_objects) -pthread -L$(out) -lptxsim '-Wl,-rpath,$$ORIGIN/..'

$(out)/tests/%.o: tests/%.cpp | $(out)/tests
	$(compile) $(flags) -isystem $(CUDA_HOME)/include -c -o $@ $<

$(out)/tests/%.nvcc.ptx: tests/%.cu $(kernel_headers) | $(out)/tests
	$(nvcc) -o $@ $<

# These also run on other cards.
$(out)/tests/hazards.nvcc.ptx $(out)/tests/costs.nvcc.ptx: arch := sm_75

# Unoptimised code is full of calls, generic addresses and local memory.
$(out)/tests/%.debug.ptx: tests/%.cu $(kernel_headers) | $(out)/tests
	$(nvcc) -G -o $@ $<

# Without CUDA's headers, which may be newer than this clang can read.
$(out)/tests/%.clang.ptx: tests/%.cu $(kernel_headers) | $(out)/tests
	$(CLANG) -x cuda -std=c++17 -O2 -ffp-contract=off -S --cuda-device-only --cuda-gpu-arch=sm_90 \
	  --cuda-feature=+ptx78 -nocudainc -nocudalib -Wno-unknown-cuda-version \
	  -Xclang -mlink-builtin-bitcode -Xclang $(CUDA_HOME)/nvvm/libdevice/libdevice.10.bc -o $@ $<

-include $(wildcard $(out)/*.d $(out)/tests/*.d)
