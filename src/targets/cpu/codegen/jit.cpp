#include "targets/cpu/codegen/jit.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/CommandLine.h>
#if LLVM_VERSION_MAJOR >= 20
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#endif

#include <cstdint>
#include <string>

#include "codegen/headroom.h"
#include "codegen/isolate.h"
#include "codegen/llvm_support.h"
#include "targets/cpu/codegen/entry.h"
#include "targets/cpu/codegen/imports.h"
#include "targets/cpu/codegen/lanes.h"
#include "targets/cpu/codegen/machine.h"
#include "targets/cpu/cpu.h"

namespace gk::cpu {
namespace {

namespace orc = llvm::orc;

// The emitter has already vectorised and inlined, so most of default<O2> would find nothing to do.
constexpr const char* kPasses =
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),gvn,instcombine<no-verify-fixpoint>,adce,simplifycfg)";

// The passes on loops and GVN take quadratic time over thousands of branches, and so do parts of
// the optimising code generator. Slower code is then better than a minute that cannot be
// interrupted.
constexpr std::size_t kManyBlocks = 10000;
constexpr const char* kLinearPasses = "function(early-cse,adce)";

// LLVM moves each constant out of the loop over the blocks, and thousands of values that are live
// everywhere choke its register allocator. Its only switch for that is the process's own.
class ConstantsInPlace {
 public:
  explicit ConstantsInPlace(bool wanted)
      : option_(static_cast<llvm::cl::opt<bool>*>(
            llvm::cl::getRegisteredOptions().lookup("disable-machine-licm"))),
        old_(option_ != nullptr && *option_) {
    ensure(option_ != nullptr, "LLVM has a switch for machine LICM");
    *option_ = old_ || wanted;
  }
  ConstantsInPlace(const ConstantsInPlace&) = delete;
  ConstantsInPlace& operator=(const ConstantsInPlace&) = delete;
  ~ConstantsInPlace() { *option_ = old_; }

 private:
  llvm::cl::opt<bool>* option_;
  bool old_;
};

// A kernel as optimised LLVM IR.
class Program {
 public:
  Program(const ir::Function& kernel, const Machine& machine)
      : machine_(machine), module_(kernel.name, context_) {
    llvm::TargetMachine& generator = *machine_.code_generator;
#if LLVM_VERSION_MAJOR >= 21
    module_.setTargetTriple(generator.getTargetTriple());
#else
    module_.setTargetTriple(generator.getTargetTriple().str());
#endif
    module_.setDataLayout(generator.createDataLayout());
    workspace_bytes_ = emit_entry(kernel, machine_, module_, imports_);
    const std::string faults = codegen::find_faults(module_);
    if (!faults.empty()) throw InternalError("the LLVM IR for the CPU is malformed: " + faults);
    has_many_blocks_ = codegen::most_blocks(module_) > kManyBlocks;
    codegen::run_passes(module_, generator, has_many_blocks_ ? kLinearPasses : kPasses);
  }

  std::string text() const { return codegen::print(module_); }
  std::string generate(llvm::CodeGenFileType kind) {
    machine_.code_generator->setOptLevel(has_many_blocks_ ? llvm::CodeGenOptLevel::None
                                                          : llvm::CodeGenOptLevel::Default);
    return codegen::generate_code(module_, *machine_.code_generator, kind);
  }
  const Imports& imports() const { return imports_; }
  std::size_t workspace_bytes() const { return workspace_bytes_; }

 private:
  const Machine& machine_;
  llvm::LLVMContext context_;
  llvm::Module module_;
  bool has_many_blocks_ = false;
  Imports imports_;
  std::size_t workspace_bytes_ = 0;
};

codegen::Reply with_program(const ir::Function& kernel, codegen::Reply (*use)(Program&)) {
  const Machine& machine = chosen_machine();
  const ConstantsInPlace constants(is_huge(kernel));
  return codegen::run_llvm({&kernel}, [&] {
    Program program(kernel, machine);
    return use(program);
  });
}

// The object file, the bytes of workspace, and then the name and the address of each import. A
// forked child has every library at the same address as its parent.
codegen::Reply make_object(Program& program) {
  codegen::Reply reply = {program.generate(llvm::CodeGenFileType::ObjectFile),
                          std::to_string(program.workspace_bytes())};
  for (const auto& [name, address] : program.imports().addresses()) {
    reply.push_back(name);
    reply.push_back(std::to_string(reinterpret_cast<std::uintptr_t>(address)));
  }
  return reply;
}

void check(llvm::Error error) {
  if (error) throw InternalError(llvm::toString(std::move(error)));
}

// It only links, and does so on the calling thread, so a forked child can go on using it. It is
// never destroyed, as R may free a kernel after static destructors have run.
orc::LLJIT& linker() {
  static orc::LLJIT* const jit = [] {
    orc::LLJITBuilder builder;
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

  Entry link(const std::string& object, llvm::ArrayRef<std::string> imports) {
    orc::SymbolMap symbols;
    for (std::size_t k = 0; k < imports.size(); k += 2) {
      symbols[linker().mangleAndIntern(imports[k])] = {
          orc::ExecutorAddr(std::stoull(imports[k + 1])),
          llvm::JITSymbolFlags::Exported | llvm::JITSymbolFlags::Callable};
    }
    if (!symbols.empty()) check(dylib_.define(orc::absoluteSymbols(std::move(symbols))));
    check(linker().addObjectFile(dylib_, llvm::MemoryBuffer::getMemBufferCopy(object)));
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

Code::Code(const ir::Function& kernel) {
  const codegen::Reply made = with_program(kernel, make_object);
  const std::string& object = made[0];
  // The linker's graph has a node for each relocation, which may be one in every few bytes.
  codegen::require_headroom(codegen::kSetUpBytes + 16 * object.size());
  linker();  // A jump out of a static's initialiser would leave it locked.
  codegen::contain([&] {
    auto library = std::make_unique<Library>();
    job_.entry = library->link(object, llvm::ArrayRef(made).drop_front(2));
    library_ = std::move(library);
  });
  job_.workspace_bytes = std::stoull(made[1]);
  job_.parameters = kernel.parameters.size();
  job_.tallies = find_tallies(kernel);
}

Code::~Code() = default;

std::string llvm_text(const ir::Function& kernel) {
  return with_program(kernel, [](Program& program) { return codegen::Reply{program.text()}; })
      .front();
}

std::string assembly(const ir::Function& kernel) {
  const auto print = [](Program& program) {
    return codegen::Reply{program.generate(llvm::CodeGenFileType::AssemblyFile)};
  };
  return with_program(kernel, print).front();
}

}  // namespace gk::cpu
