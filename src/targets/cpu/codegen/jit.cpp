#include "targets/cpu/codegen/jit.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/Target/TargetMachine.h>
#if LLVM_VERSION_MAJOR >= 20
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#endif

#include <cstdint>
#include <string>

#include "codegen/headroom.h"
#include "codegen/isolate.h"
#include "codegen/llvm_support.h"
#include "runtime/host_routines.h"
#include "targets/cpu/codegen/entry.h"
#include "targets/cpu/codegen/pipeline.h"
#include "targets/cpu/cpu.h"
#include "targets/cpu/machine/machine.h"
#include "targets/cpu/math/libm.h"
#include "targets/cpu/math/sleef_math.h"
#include "targets/cpu/math/vector_math.h"

namespace gk::cpu {
namespace {

namespace orc = llvm::orc;

// Keeps LLVM's code generator from running some passes on one module.
class PassFilter final : public llvm::OptPassGate {
 public:
  std::vector<const char*> skipped;  // As in Pipeline.

#if LLVM_VERSION_MAJOR >= 21
  bool shouldRunPass(llvm::StringRef name, llvm::StringRef /*subject*/) const override {
    return allows(name);
  }
#else
  bool shouldRunPass(llvm::StringRef name, llvm::StringRef /*subject*/) override {
    return allows(name);
  }
#endif
  bool isEnabled() const override { return true; }

 private:
  bool allows(llvm::StringRef name) const {
    return llvm::none_of(skipped, [&](const char* part) { return name.contains(part); });
  }
};

// A kernel as optimised LLVM IR.
class KernelModule {
 public:
  KernelModule(const ir::Function& kernel, const Machine& machine)
      : machine_(machine), module_(kernel.name, context_) {
    context_.setOptPassGate(filter_);
    llvm::TargetMachine& generator = *machine_.code_generator;
#if LLVM_VERSION_MAJOR >= 21
    module_.setTargetTriple(generator.getTargetTriple());
#else
    module_.setTargetTriple(generator.getTargetTriple().str());
#endif
    module_.setDataLayout(generator.createDataLayout());
    workspace_bytes_ = emit_entry(kernel, machine_, module_);
    const std::string faults = codegen::find_faults(module_);
    if (!faults.empty()) throw InternalError("the LLVM IR for the CPU is malformed: " + faults);
    Pipeline pipeline = choose_pipeline(kernel, machine, codegen::most_blocks(module_));
    is_optimised_ = pipeline.optimises_machine_code;
    filter_.skipped = std::move(pipeline.skipped_machine_passes);
    codegen::run_passes(module_, generator, pipeline.passes);
    if (!is_optimised_ && !kernel.in_lanes) prepare_for_fast_selection(module_);
  }

  std::string text() const { return codegen::print(module_); }
  std::string generate(llvm::CodeGenFileType kind) {
    machine_.code_generator->setOptLevel(is_optimised_ ? llvm::CodeGenOptLevel::Default
                                                       : llvm::CodeGenOptLevel::None);
    // LLVM turns this on for unoptimised code, and would leave it on for all later kernels.
    machine_.code_generator->setFastISel(!is_optimised_);
    return codegen::generate_code(module_, *machine_.code_generator, kind);
  }
  std::vector<std::string> imports() const {
    std::vector<std::string> names;
    for (const llvm::Function& function : module_) {
      if (function.isDeclaration() && function.hasFnAttribute(llvm::Attribute::NoBuiltin))
        names.push_back(function.getName().str());
    }
    return names;
  }
  std::size_t workspace_bytes() const { return workspace_bytes_; }

 private:
  const Machine& machine_;
  PassFilter filter_;
  llvm::LLVMContext context_;
  llvm::Module module_;
  bool is_optimised_ = true;
  std::size_t workspace_bytes_ = 0;
};

codegen::Reply with_module(const ir::Function& kernel, codegen::Reply (*use)(KernelModule&)) {
  const Machine& machine = chosen_machine();
  return codegen::run_llvm({&kernel}, [&] {
    KernelModule module(kernel, machine);
    return use(module);
  });
}

struct ObjectCode {
  std::string file;
  std::size_t workspace_bytes = 0;
  std::vector<std::string> imports;
};

// An ObjectCode as strings, which can come from a child process or from the disk.
codegen::Reply make_object(KernelModule& module) {
  codegen::Reply reply = {module.generate(llvm::CodeGenFileType::ObjectFile),
                          std::to_string(module.workspace_bytes())};
  for (std::string& name : module.imports()) reply.push_back(std::move(name));
  return reply;
}

ObjectCode read_object(codegen::Reply reply) {
  return {std::move(reply[0]), std::stoull(reply[1]), {reply.begin() + 2, reply.end()}};
}

// The address to bind an imported name to.
void* find_import(const std::string& name) {
  const auto own = runtime::host_routines().find(name);
  if (own != runtime::host_routines().end()) return own->second;
  for (const auto find : {find_patch_routine, find_libm_symbol, find_sleef_symbol}) {
    if (void* address = find(name)) return address;
  }
  throw InternalError("generated code calls `" + name + "`, which this process lacks");
}

void check(llvm::Error error) {
  if (error) throw InternalError(llvm::toString(std::move(error)));
}

// It only links, and does so on the calling thread, so a forked child can go on using it. It is
// never destroyed, as R may free a kernel after static destructors have run.
orc::LLJIT& linker() {
  static orc::LLJIT* const jit = [] {
    // Left to itself, it would set up two more code generators that it never uses.
    const llvm::TargetMachine& generator = *host_machine().code_generator;
    const auto make_compiler = [](orc::JITTargetMachineBuilder target) {
      return std::make_unique<orc::ConcurrentIRCompiler>(std::move(target));
    };
    orc::LLJITBuilder builder;
    builder.setJITTargetMachineBuilder(orc::JITTargetMachineBuilder(generator.getTargetTriple()))
        .setDataLayout(generator.createDataLayout())
        .setCompileFunctionCreator(make_compiler);
    builder.setNumCompileThreads(0).setPlatformSetUp(orc::setUpInactivePlatform);
    std::unique_ptr<orc::LLJIT> made = codegen::take(builder.create());
    // The default prints. A failure also makes the lookup fail, which is what we report.
    made->getExecutionSession().setErrorReporter(
        [](llvm::Error error) { llvm::consumeError(std::move(error)); });
    return made.release();
  }();
  return *jit;
}

}  // namespace

// Each kernel has a library of its own, so that names cannot clash.
class Code::Library {
 public:
  Library() : dylib_(create()) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { llvm::consumeError(linker().getExecutionSession().removeJITDylib(dylib_)); }

  Entry link(const ObjectCode& object) {
    orc::SymbolMap symbols;
    for (const std::string& name : object.imports) {
      symbols[linker().mangleAndIntern(name)] = {
          orc::ExecutorAddr::fromPtr(find_import(name)),
          llvm::JITSymbolFlags::Exported | llvm::JITSymbolFlags::Callable};
    }
    if (!symbols.empty()) check(dylib_.define(orc::absoluteSymbols(std::move(symbols))));
    check(linker().addObjectFile(dylib_, llvm::MemoryBuffer::getMemBufferCopy(object.file)));
    return codegen::take(linker().lookup(dylib_, kEntryName)).toPtr<Entry>();
  }

 private:
  static orc::JITDylib& create() {
    static std::uint64_t count = 0;
    auto dylib = linker().createJITDylib("kernel" + std::to_string(++count));
    check(dylib.takeError());
    return *dylib;
  }

  orc::JITDylib& dylib_;
};

runtime::MachineCode compile_object(const ir::Function& kernel) {
  return with_module(kernel, make_object);
}

std::vector<std::optional<runtime::MachineCode>> compile_objects(
    const std::vector<const ir::Function*>& kernels, int processes) {
  const Machine& machine = chosen_machine();
  return codegen::run_llvm_batch(kernels, processes, [&](std::size_t k) {
    KernelModule module(*kernels[k], machine);
    return make_object(module);
  });
}

Code::Code(const ir::Function& kernel, const runtime::MachineCode& code) {
  const ObjectCode object = read_object(code);
  // The linker's graph has a node for each relocation, which may be one in every few bytes.
  codegen::require_headroom(codegen::kSetUpBytes + 16 * object.file.size());
  linker();  // A jump out of a static's initialiser would leave it locked.
  codegen::contain([&] {
    auto library = std::make_unique<Library>();
    job_.entry = library->link(object);
    library_ = std::move(library);
  });
  job_.workspace_bytes = object.workspace_bytes;
  job_.parameters = kernel.parameters.size();
  job_.accumulators = find_accumulators(kernel);
}

Code::~Code() = default;

std::string llvm_text(const ir::Function& kernel) {
  return with_module(kernel, [](KernelModule& module) { return codegen::Reply{module.text()}; })
      .front();
}

std::string assembly(const ir::Function& kernel) {
  const auto print = [](KernelModule& module) {
    return codegen::Reply{module.generate(llvm::CodeGenFileType::AssemblyFile)};
  };
  return with_module(kernel, print).front();
}

}  // namespace gk::cpu
