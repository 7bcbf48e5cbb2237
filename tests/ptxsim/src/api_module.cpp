// Driver API: modules, and the attributes of their kernels.
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "driver.h"

namespace ptxsim {
namespace {

enum JitOption { kInfoLog = 3, kInfoLogSize = 4, kErrorLog = 5, kErrorLogSize = 6 };

enum FunctionAttribute {
  kMaxThreads = 0,
  kSharedSize = 1,
  kConstantSize = 2,
  kLocalSize = 3,
  kRegisterCount = 4,
  kPtxVersion = 5,
  kBinaryVersion = 6,
  kMaxDynamicSharedSize = 8,
  kSharedCarveout = 9,
};

struct JitOptions {
  unsigned count;
  const int* names;
  void** values;

  void** find(JitOption name) const {
    for (unsigned at = 0; at < count; ++at)
      if (names[at] == name) return &values[at];
    return nullptr;
  }

  // The size goes in as the buffer's capacity, and comes back as the length written.
  void write_log(JitOption buffer_name, JitOption size_name, const std::string& text) const {
    void** buffer = find(buffer_name);
    void** size = find(size_name);
    if (!buffer || !*buffer || !size) return;
    const unsigned capacity = reinterpret_cast<uintptr_t>(*size);
    if (capacity == 0) return;
    char* log = static_cast<char*>(*buffer);
    std::snprintf(log, capacity, "%s", text.c_str());
    *size = reinterpret_cast<void*>(std::strlen(log));
  }
};

// Named by its contents, so that twins share a file and processes can share the folder.
void save(std::string_view image) {
  const char* folder = std::getenv("PTXSIM_SAVE");
  if (!folder) return;
  const std::string name = std::to_string(std::hash<std::string_view>{}(image));
  std::ofstream(std::string(folder) + "/" + name + ".ptx") << image;
}

std::unique_ptr<Module> load(std::string_view image, int device) {
  if (image.substr(0, 4) == "\177ELF" || image.substr(0, 4) == "\x50\xED\x55\xBA")
    throw Error{kNoBinaryForGpu, "the simulator runs PTX, not a CUBIN or a fat binary"};
  if (image.find(".version") == image.npos) throw Error{kInvalidImage, "the image is not PTX"};
  save(image);
  return std::make_unique<Module>(image, driver().memory, device);
}

int attribute_of(const Kernel& kernel, int attribute) {
  switch (attribute) {
    case kMaxThreads:
      return kernel.max_threads;
    case kSharedSize:
      return kernel.program.static_shared_bytes;
    case kConstantSize:
      return kernel.constant_bytes;
    case kLocalSize:
      return kernel.program.kernel.frame_size;
    // Only ptxas knows the true count. This is the most that does not limit occupancy.
    case kRegisterCount:
      return kRegistersPerMultiprocessor / card().resident_threads / 8 * 8;
    case kPtxVersion:
      return kernel.architecture;
    case kBinaryVersion:
      return card().architecture;
    case kMaxDynamicSharedSize:
      return kernel.max_dynamic_shared_bytes;
    case kSharedCarveout:
      return kernel.shared_carveout;
    default:
      throw Error{kInvalidValue};
  }
}

}  // namespace

PTXSIM_API cuModuleLoadDataEx(Handle* module, const void* image, unsigned count, int* names,
                              void** values) {
  return in_context([&](Context& context) {
    check(module && image && (count == 0 || (names && values)));
    const JitOptions options{count, names, values};
    options.write_log(kInfoLog, kInfoLogSize, "");
    std::unique_ptr<Module> loaded;
    try {
      loaded = load(static_cast<const char*>(image), context.device);
    } catch (const Error& error) {
      options.write_log(kErrorLog, kErrorLogSize, "ptxsim: " + error.message);
      throw;
    }
    options.write_log(kErrorLog, kErrorLogSize, "");
    for (Kernel& kernel : loaded->kernels()) {
      kernel.handle = driver().new_handle();
      context.kernels[kernel.handle] = &kernel;
    }
    *module = driver().new_handle();
    context.modules[*module] = std::move(loaded);
  });
}

PTXSIM_API cuModuleLoadData(Handle* module, const void* image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

PTXSIM_API cuModuleUnload(Handle module) {
  return in_context([&](Context& context) {
    wait_for(context);
    for (const Kernel& kernel : look_up(context.modules, module)->kernels())
      context.kernels.erase(kernel.handle);
    context.modules.erase(module);
  });
}

PTXSIM_API cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return in_context([&](Context& context) {
    check(name != nullptr);
    for (const Kernel& kernel : look_up(context.modules, module)->kernels())
      if (kernel.name == name) return put(function, kernel.handle);
    throw Error{kNotFound};
  });
}

PTXSIM_API cuModuleGetGlobal_v2(uint64_t* address, size_t* size, Handle module, const char* name) {
  return in_context([&](Context& context) {
    check(name && (address || size));
    const Module::Global* global = look_up(context.modules, module)->find_global(name);
    check(global != nullptr, kNotFound);
    if (address) *address = global->address;
    if (size) *size = global->size;
  });
}

PTXSIM_API cuFuncGetAttribute(int* value, int attribute, Handle function) {
  return in_context([&](Context& context) {
    put(value, attribute_of(*look_up(context.kernels, function), attribute));
  });
}

PTXSIM_API cuFuncGetParamInfo(Handle function, size_t index, size_t* offset, size_t* size) {
  return in_context([&](Context& context) {
    const auto& parameters = look_up(context.kernels, function)->program.kernel.parameters;
    check(index < parameters.size());
    put(offset, parameters[index].offset);
    if (size) *size = parameters[index].size;
  });
}

PTXSIM_API cuFuncSetAttribute(Handle function, int attribute, int value) {
  return in_context([&](Context& context) {
    Kernel& kernel = *look_up(context.kernels, function);
    if (attribute == kSharedCarveout) {
      check(value >= -1 && value <= 100);
      kernel.shared_carveout = value;
    } else {
      check(attribute == kMaxDynamicSharedSize && value >= 0);
      check(value + kernel.program.static_shared_bytes <= card().max_block_shared_bytes());
      kernel.max_dynamic_shared_bytes = value;
    }
  });
}

}  // namespace ptxsim
