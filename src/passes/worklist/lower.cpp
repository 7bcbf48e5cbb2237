// The worklist pipeline, and the context that its passes share.
#include "ir/pass_manager.h"
#include "passes/scalar/passes.h"
#include "passes/worklist/context.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

constexpr const char* kControlName = ".control";

// Irregular loads hide their latency only behind other warps. Four blocks leave each thread 64
// registers, and every GPU has room for that many threads.
constexpr int kMinResidentBlocks = 4;

bool runs_resident(const Context& cx) { return cx.is_resident; }
bool runs_forking(const Context& cx) { return !cx.is_resident; }

const Pipeline<Context> kProgramPipeline = {
    {"lower_invocations", lower_invocations},
    // Threads that share a loop would otherwise hand each other variables that none reads.
    Pass<Context>{"remove_dead_code", remove_dead_code}.when(runs_resident),
    Pass<Context>{"schedule_loops", schedule_loops}.when(runs_resident),
    Pass<Context>{"outline_loops", outline_loops}.when(runs_forking),
    {"make_resumable", make_resumable},
};

// For the program, and for each loop that was outlined from it.
const Pipeline<Context> kFunctionPipeline = {
    {"serialise_loops", serialise_loops},
    {"lower_pushes", lower_pushes},
    Pass<Context>{"lower_waits", lower_waits}.entering(Phase::Scalar),
};

Value add_pointer(Function& function, const std::string& name) {
  Parameter& parameter = function.parameters.emplace_back();
  parameter.name = name;
  parameter.is_written = true;
  return parameter.value = function.add_value(Type::Pointer);
}

Lowered run_pipelines(Context& cx) {
  PassManager manager(cx.f, Phase::Worklist, "the front end");
  manager.run(kProgramPipeline, cx);
  manager.run(kFunctionPipeline, cx);
  for (Function& loop : cx.lowered.loops) {
    cx.control = control_of(loop);
    PassManager(loop, Phase::Worklist, "outline_loops").run(kFunctionPipeline, cx);
  }
  return std::move(cx.lowered);
}

}  // namespace

Value control_of(const Function& function) {
  for (const Parameter& parameter : function.parameters) {
    if (parameter.name == kControlName) return parameter.value;
  }
  throw InternalError("a worklist program has a control");
}

Context::Context(const Function& program, const Switches& switches, bool is_resident)
    : switches(switches), is_resident(is_resident) {
  f = program;
  Region body;
  Builder(f, body).construct(Op::Block).regions[0].swap(f.body.regions[0]);
  f.body.regions[0].swap(body);
  control = lowered.control = add_pointer(f, kControlName);
  for (int k = 0; k < kBuffers; ++k) buffers[k] = add_pointer(f, ".list" + std::to_string(k + 1));
  exchange = add_pointer(f, ".exchange");
  carried = add_pointer(f, ".carried");
}

Value Context::read(Builder& b, std::int64_t word, Type type) const {
  return load_word(b, type, control, i64(b, word));
}

void Context::write(Builder& b, std::int64_t word, Value value) const {
  store_word(b, control, i64(b, word), value);
}

void Context::once(Builder& b, const std::function<void()>& action) const {
  if (!is_resident) return action();
  const Value place =
      b.or_(b.geometry(Geometry::BlockIndex, 0), b.geometry(Geometry::ThreadIndex, 0));
  when(b, b.equal(place, b.like(place, 0)), action);
}

Value Context::meet(Builder& b, Op op, Value vote, Role role) const {
  Node& node =
      vote ? b.insert(op, {vote}, op == Op::Ballot ? Type::Int64 : Type::Int32) : b.insert(op, {});
  node.site = site;
  node.role = role;
  return vote ? node.result() : Value{};
}

Value Context::shared(const std::string& name, Type type, std::int64_t length) {
  Value& pointer = shared_[{name, type}];
  Builder b = prologue();
  if (!pointer) pointer = allocate(b, type, length, true);
  return pointer;
}

Value Context::column(std::size_t number) {
  const Value words = shared("column" + std::to_string(number), Type::Int64, kBlockThreads);
  f[words].array = kUntypedBuffer;
  return words;
}

Lowered make_resident(const Function& program, const Switches& switches) {
  Context cx(program, switches, true);
  cx.f.min_resident_blocks = kMinResidentBlocks;
  return run_pipelines(cx);
}

Lowered make_forking(const Function& program, const Switches& switches) {
  Context cx(program, switches, false);
  return run_pipelines(cx);
}

}  // namespace gk::passes::worklist
