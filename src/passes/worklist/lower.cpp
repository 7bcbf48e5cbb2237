#include "passes/worklist/context.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

Value add_pointer(Function& function, const std::string& name) {
  Parameter& parameter = function.parameters.emplace_back();
  parameter.name = name;
  parameter.is_written = true;
  return parameter.value = function.add_value(Type::Pointer);
}

void finish(const Context& cx, Function& function, const char* stage) {
  run_in_order(function, function.body.regions[0]);
  lower_pushes(cx, function);
  lower_waits(cx, function);
  verify(function, stage);
}

Lowered finish(Context& cx) {
  make_resumable(cx);
  Region& body = cx.f.body.regions[0];
  body.splice(body.begin(), cx.prologue);
  finish(cx, cx.f, "lowering an irregular program");
  for (Function& loop : cx.lowered.loops) finish(cx, loop, "outlining a loop");
  return std::move(cx.lowered);
}

}  // namespace

Context::Context(const Function& program, const Switches& switches, bool is_resident)
    : switches(switches), is_resident(is_resident) {
  f = program;
  lowered.control = add_pointer(f, ".control");
  for (int k = 0; k < kBuffers; ++k) buffers[k] = add_pointer(f, ".list" + std::to_string(k + 1));
  exchange = add_pointer(f, ".exchange");
  carried = add_pointer(f, ".carried");
}

Value Context::read(Builder& b, std::int64_t word, Type type) const {
  return load_word(b, type, lowered.control, i64(b, word));
}

void Context::write(Builder& b, std::int64_t word, Value value) const {
  store_word(b, lowered.control, i64(b, word), value);
}

void Context::once(Builder& b, const std::function<void()>& action) const {
  if (!is_resident) return action();
  const Value place =
      b.or_(b.geometry(Geometry::BlockIndex, 0), b.geometry(Geometry::ThreadIndex, 0));
  when(b, b.equal(place, b.like(place, 0)), action);
}

Value Context::meet(Builder& b, Op op, Value vote) const {
  Node& node =
      vote ? b.insert(op, {vote}, op == Op::Ballot ? Type::Int64 : Type::Int32) : b.insert(op, {});
  node.site = site;
  return vote ? node.result() : Value{};
}

Value Context::shared(const std::string& name, Type type, std::int64_t length) {
  Value& pointer = shared_[name];
  Builder b(f, prologue);
  if (!pointer) pointer = allocate(b, type, length, true);
  return pointer;
}

Lowered make_resident(const Function& program, const Switches& switches) {
  Context cx(program, switches, true);
  lower_invocations(cx);
  schedule_loops(cx);
  return finish(cx);
}

Lowered make_forking(const Function& program, const Switches& switches, RunLoop run_loop) {
  Context cx(program, switches, false);
  lower_invocations(cx);
  outline_loops(cx, run_loop);
  return finish(cx);
}

}  // namespace gk::passes::worklist
