// Branches, calls and the ends of threads.
#include <algorithm>

#include "decoder.h"
#include "synchronization.h"

namespace ptxsim {
namespace {

constexpr size_t kMaxCallDepth = 1024;
constexpr uint32_t kFrameAlignment = 16;

void branch_by_table(const Instruction& in, Warp& warp, Lanes lanes) {
  const std::vector<int64_t>& table = warp.launch.program.branch_tables[in.mode];
  for_each_lane(lanes, [&](int lane) {
    const uint32_t entry = warp.row(in.rows[0])[lane];
    if (entry >= table.size()) warp.fault(kInvalidPc, in, lane, "index beyond the branch table");
    warp.pc[lane] += table[entry] - 1;
  });
}

bool same_sizes(const std::vector<Extent>& a, const std::vector<Extent>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](Extent x, Extent y) { return x.size == y.size; });
}

void copy_between_frames(Thread& thread, uint64_t from_frame, const std::vector<Extent>& from,
                         uint64_t to_frame, const std::vector<Extent>& to) {
  uint8_t* stack = thread.stack.data();
  for (size_t at = 0; at < to.size(); ++at)
    std::copy_n(stack + from_frame + from[at].offset, to[at].size,
                stack + to_frame + to[at].offset);
}

std::vector<uint64_t> save_registers(Warp& warp, int lane, const Routine& routine) {
  std::vector<uint64_t> saved;
  for (Row row = routine.first_row; row < routine.end_row; ++row)
    saved.insert(saved.end(), {warp.row(row)[lane], warp.predicate(row)});
  return saved;
}

void restore_registers(Warp& warp, int lane, const Routine& routine, const uint64_t* saved) {
  for (Row row = routine.first_row; row < routine.end_row; ++row) {
    warp.row(row)[lane] = *saved++;
    warp.set_predicate(row, lane_bit(lane), *saved++);
  }
}

void call(const Instruction& in, Warp& warp, Lanes lanes) {
  const Program& program = warp.launch.program;
  const CallSite& site = program.calls[in.mode];
  for_each_lane(lanes, [&](int lane) {
    const auto found = program.functions.find(warp.row(in.rows[0])[lane]);
    if (found == program.functions.end()) warp.fault(kInvalidPc, in, lane, "call to no function");
    const Routine& callee = found->second;
    if (!same_sizes(site.arguments, callee.parameters) || !same_sizes(site.results, callee.results))
      warp.fault(kLaunchFailed, in, lane, "the call does not match the function's signature");

    Thread& thread = warp.threads[lane];
    const uint32_t stack_size = thread.stack.size();
    const uint64_t frame = round_up(stack_size, kFrameAlignment);
    if (thread.calls.size() == kMaxCallDepth || frame + callee.frame_size > kMaxLocalBytes)
      warp.fault(kHardwareStackError, in, lane, "stack overflow");

    // Each function has rows of its own, so only recursion needs to save them.
    const bool recursive = std::any_of(thread.calls.begin(), thread.calls.end(),
                                       [&](const Thread::Call& c) { return c.callee == &callee; });
    thread.calls.push_back({&callee, &site, warp.pc[lane], stack_size, {}});
    if (recursive) thread.calls.back().saved_registers = save_registers(warp, lane, callee);

    thread.stack.resize(frame + callee.frame_size, kPoisonByte);
    copy_between_frames(thread, warp.row(site.frame)[lane], site.arguments, frame,
                        callee.parameters);
    warp.row(callee.frame)[lane] = frame;
    warp.pc[lane] = callee.entry;
  });
}

void return_to_caller(const Instruction&, Warp& warp, Lanes lanes) {
  for_each_lane(lanes, [&](int lane) {
    Thread& thread = warp.threads[lane];
    const Thread::Call& call = thread.calls.back();
    const uint64_t frame = warp.row(call.callee->frame)[lane];
    if (!call.saved_registers.empty())
      restore_registers(warp, lane, *call.callee, call.saved_registers.data());
    copy_between_frames(thread, frame, call.callee->results, warp.row(call.site->frame)[lane],
                        call.site->results);
    warp.pc[lane] = call.return_pc;
    thread.stack.resize(call.stack_size);
    thread.calls.pop_back();
  });
}

void trap(const Instruction& in, Warp& warp, Lanes lanes) {
  warp.fault(kLaunchFailed, in, first_lane(lanes), "trap");
}

void emit_control(Decoder& d, Flow flow, Handler run, std::initializer_list<Row> rows = {},
                  uint32_t mode = 0) {
  Instruction in = d.make(run, rows, mode);
  in.flow = flow;
  in.results = 0;
  d.emit(in);
}

void decode_bra(Decoder& d) {
  d.take("uni");
  Instruction in = d.make(trap, {});
  in.flow = Flow::kBranch;
  in.results = 0;
  in.offset = d.linker().label(d.operand(0).name);
  d.emit(in);
}

void decode_brx(Decoder& d) {
  d.require(d.take("idx"));
  d.take("uni");
  emit_control(d, Flow::kTable, branch_by_table, {d.input(0, kU32)},
               d.linker().branch_table(d.operand(1).name));
}

// Reads the list at operand `next`, if there is one, and moves past it.
std::vector<Extent> take_parameter_list(Decoder& d, size_t& next) {
  std::vector<Extent> extents;
  if (next == d.operand_count() || d.operand(next).form != Operand::kList) return extents;
  for (const Operand& item : d.operand(next++).items) {
    const Location at = d.location(item);
    d.require(at.space == Space::kLocal, "expected a .param variable");
    extents.push_back({static_cast<uint32_t>(at.offset), at.size});
  }
  return extents;
}

void decode_call(Decoder& d) {
  d.take("uni");
  Linker& linker = d.linker();
  size_t next = 0;
  CallSite site{linker.frame(), {}, take_parameter_list(d, next)};
  const Operand& callee = d.operand(next++);
  site.arguments = take_parameter_list(d, next);
  if (linker.find_register(callee.name)) {
    d.operand(next);  // The prototype.
    linker.require_all_functions();
  }
  std::vector<CallSite>& calls = linker.program().calls;
  calls.push_back(std::move(site));
  emit_control(d, Flow::kControl, call, {d.location(callee).base}, calls.size() - 1);
}

void decode_ret(Decoder& d) {
  d.take("uni");
  emit_control(d, Flow::kEnd, d.linker().in_kernel() ? exit_threads : return_to_caller);
}

// The scheduler takes turns whether or not a thread offers one.
void decode_nanosleep(Decoder& d) { d.input(0, d.take_type()); }

}  // namespace

Rules control_rules() {
  return {
      {"bra", decode_bra},
      {"brx", decode_brx},
      {"call", decode_call},
      {"ret", decode_ret},
      {"exit", [](Decoder& d) { emit_control(d, Flow::kEnd, exit_threads); }},
      {"trap", [](Decoder& d) { emit_control(d, Flow::kEnd, trap); }},
      {"nanosleep", decode_nanosleep},
  };
}

}  // namespace ptxsim
