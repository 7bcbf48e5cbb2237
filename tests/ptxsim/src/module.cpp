#include "module.h"

#include <algorithm>

#include "bits.h"
#include "error.h"
#include "linker.h"

namespace ptxsim {
namespace {

// Functions may declare global and constant variables too.
std::vector<const Variable*> device_variables(const Source& source) {
  std::vector<const Variable*> found;
  const auto consider = [&](const Variable& variable) {
    if (!variable.is_extern &&
        (variable.space == Space::kGlobal || variable.space == Space::kConst))
      found.push_back(&variable);
  };
  for (const Variable& variable : source.variables) consider(variable);
  for (const Function& function : source.functions)
    for (const Scope& scope : function.scopes)
      for (const auto& [name, variable] : scope.variables) consider(variable);
  return found;
}

uint64_t initial_bits(const Initializer& initializer, const Variable& owner,
                      const Addresses& addresses) {
  const Operand& value = initializer.value;
  uint64_t bits = value.literal_as(owner.type);
  if (value.form == Operand::kName) {
    const auto variable =
        std::find_if(addresses.variables.begin(), addresses.variables.end(),
                     [&](const auto& entry) { return entry.first->name == value.name; });
    const auto function = addresses.functions.find(value.name);
    if (variable == addresses.variables.end() && function == addresses.functions.end())
      reject_ptx(owner.line, "unresolved name '" + value.name + "'");
    bits += variable != addresses.variables.end() ? variable->second : function->second;
  }
  return initializer.mask ? (bits & initializer.mask) >> __builtin_ctzll(initializer.mask) : 0;
}

void initialize(const Variable& variable, uint8_t* data, const Addresses& addresses) {
  std::memset(data, 0, variable.size);
  for (const Initializer& initializer : variable.initializers) {
    const uint64_t bits = initial_bits(initializer, variable, addresses);
    std::memcpy(data, &bits, variable.type.bytes);
    data += variable.type.bytes;
  }
}

Kernel link_kernel(const Source& source, const Addresses& addresses, const Function& function) {
  Program program = Linker::link(source, addresses, function);
  uint64_t max_threads = kMaxThreadsPerBlock;
  for (uint64_t limit : {function.max_threads, volume(function.required_block)})
    if (limit) max_threads = std::min(max_threads, limit);
  const uint32_t spare_shared = kDefaultSharedBytes - program.static_shared_bytes;
  return {function.name,           std::move(program),
          source.architecture,     static_cast<uint32_t>(max_threads),
          function.required_block, spare_shared};
}

}  // namespace

Module::Module(std::string_view ptx, Memory& memory, int device) : memory_(memory) {
  try {
    load(ptx, device);
  } catch (...) {
    release();
    throw;
  }
}

void Module::load(std::string_view ptx, int device) {
  const Source source = parse(ptx);
  Addresses addresses;
  uint64_t next_function = kCodeWindow;
  for (const Function& function : source.functions)
    addresses.functions[function.name] = next_function += 16;

  uint64_t constant_bytes = 0;
  for (const Variable* variable : device_variables(source)) {
    const bool constant = variable->space == Space::kConst;
    if (constant) constant_bytes += variable->size;
    if (constant_bytes > kConstantBytes) reject_ptx(variable->line, "too much constant memory");
    const Memory::Use use = constant ? Memory::Use::kConstant : Memory::Use::kVariable;
    const uint64_t address = memory_.allocate(device, variable->size, use);
    globals_.insert({variable->name, {address, variable->size, use}});
    addresses.variables[variable] = address;
  }
  for (const auto& [variable, address] : addresses.variables)
    initialize(*variable, memory_.find(address, variable->size, device, false), addresses);

  for (const Function& function : source.functions)
    if (function.is_kernel) kernels_.push_back(link_kernel(source, addresses, function));
  for (Kernel& kernel : kernels_) kernel.constant_bytes = constant_bytes;
}

void Module::release() {
  for (const auto& [name, global] : globals_) memory_.release(global.address, global.use);
}

const Module::Global* Module::find_global(const std::string& name) const {
  const auto found = globals_.lower_bound(name);
  return found == globals_.end() || found->first != name ? nullptr : &found->second;
}

}  // namespace ptxsim
