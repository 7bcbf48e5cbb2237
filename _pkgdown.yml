destination: build/site

# Both would ask CRAN, where the package is not.
home:
  sidebar: false
news:
  cran_dates: false

articles:
  - title: Manual
    navbar: ~
    contents:
      - functions
      - gpukernel
      - simulation
      - shared-memory
      - worklists
      - cuda
      - clusters
      - performance
      - extending

reference:
  - title: The language
    contents:
      - gpukernel-package
      - gpukernel-conditions
      - matches("-(language|functions)$")
  - title: Compiling and running
    contents:
      - matches("^(gpuFunction|explain|compileGPUKernel|\\.gpu$|gpuArray$)")
      - types
      - gpuStream
  - title: Inside a kernel
    contents:
      - globalIndex
      - atomicAdd
      - deviceFunction
      - sharedArray
      - syncThreads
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
      - gpuCache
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
