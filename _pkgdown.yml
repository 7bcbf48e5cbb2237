destination: build/site

reference:
  - title: The language
    contents:
      - gpukernel-package
      - matches("-(language|functions)$")
  - title: Compiling and running
    contents:
      - compileGPUKernel
      - .gpu
      - gpuArray
      - types
      - gpuStream
  - title: Inside a kernel
    contents:
      - globalIndex
      - deviceFunction
      - sharedArray
      - syncThreads
      - atomicAdd
      - shuffle
      - blockSum
  - title: Worklists and graphs
    contents:
      - invoke
      - forAll
      - lockArray
      - asDeviceGraph
      - graphBFS
  - title: Looking closer
    contents:
      - checker
      - gpuProfile
      - showCode
      - kernelInfo
  - title: Devices
    contents:
      - gpuDevices
      - gpuToolchain
      - gpuMemory
      - gridValues
  - title: Modules, code and CUDA C++
    contents:
      - ModuleForNVVM
      - getGPUCompilerHandlers
      - starts_with("generate")
      - loadGPUModule
      - compileCUDA
      - cudaKernel
      - gpuVariable
