#include "race_screen.h"

#include <algorithm>

#include "arguments.h"
#include "check.h"
#include "cpu/cpu.h"
#include "interrupter.h"
#include "ir/rewrite.h"
#include "streams.h"

namespace gk {
namespace {

using ir::Dim3;

// Each access costs about a tenth of a microsecond. The first block has as many as all the others,
// as it alone shows a barrier that is missing from a long loop.
constexpr std::int64_t kAccessesInFirstBlock = 1 << 18;
constexpr std::int64_t kAccessesInLaterBlock = 1 << 14;
constexpr std::int64_t kMostThreads = 1 << 16;
constexpr std::int64_t kLeastThreads = 256;

// Makes `blockIdx` and `gridDim` the last six parameters, so that any block can be run by itself.
void pass_block_index(ir::Function& kernel) {
  const std::size_t first = kernel.parameters.size();
  for (int k = 0; k < 6; ++k) {
    ir::Parameter& parameter = kernel.parameters.emplace_back();
    parameter.name = (k < 3 ? ".block" : ".grid") + std::to_string(k % 3);
    parameter.value = kernel.add_value(ir::Type::Int32);
    parameter.bounds = {0, INT32_MAX};
  }
  ir::Substitution passed;
  ir::walk(kernel.body, [&](const ir::Node& node) {
    const auto which = static_cast<ir::Geometry>(node.selector);
    if (node.op != ir::Op::Geometry ||
        (which != ir::Geometry::BlockIndex && which != ir::Geometry::GridSize))
      return;
    const int position = node.axis + (which == ir::Geometry::GridSize ? 3 : 0);
    passed.set(node.result(), kernel.parameters[first + position].value);
  });
  passed.apply(kernel.body);
}

// The first block, its neighbours and the last, and then the others in order.
std::vector<Dim3> sample_blocks(const Dim3& grid, std::int64_t count) {
  std::vector<Dim3> blocks;
  for (const Dim3& wanted : {Dim3{0, 0, 0}, Dim3{1, 0, 0}, Dim3{0, 1, 0}, Dim3{0, 0, 1}, grid}) {
    Dim3 block{};
    for (int axis = 0; axis < 3; ++axis) block[axis] = std::min(wanted[axis], grid[axis] - 1);
    if (std::find(blocks.begin(), blocks.end(), block) == blocks.end()) blocks.push_back(block);
  }
  const std::vector<Dim3> chosen = blocks;
  for (std::int64_t k = 0; k < count; ++k) {
    const Dim3 block = {k % grid[0], k / grid[0] % grid[1], k / grid[0] / grid[1]};
    if (block[2] == grid[2]) break;
    if (std::find(chosen.begin(), chosen.end(), block) == chosen.end()) blocks.push_back(block);
  }
  return blocks;
}

// Of the shape, the numbers, and the identity of each array that is only read.
std::uint64_t hash_launch(const Matched& matched, const Arguments& arguments,
                          const runtime::LaunchShape& shape) {
  std::uint64_t hash = 0;
  const auto add = [&](std::uint64_t word) {
    hash = (hash ^ word ^ hash >> 29) * 0x9e3779b97f4a7c15;
  };
  for (int axis = 0; axis < 3; ++axis) {
    add(shape.threads_along(axis));
    add(shape.block[axis]);
  }
  const Specialisation& code = *matched.specialisation;
  R_xlen_t k = 0;
  for (const front::Input& input : code.program.inputs) {
    SEXP object = VECTOR_ELT(matched.objects, k++);
    if (input.is_array && !input.is_written) add(reinterpret_cast<std::uint64_t>(object));
    for (std::size_t part = input.is_array ? 1 : 0; part < input.values.size(); ++part)
      add(arguments.slots()[code.position(input.values[part])]);
  }
  return hash;
}

}  // namespace

void RaceScreen::screen(const Matched& matched, const Arguments& arguments,
                        const runtime::LaunchShape& shape) {
  if (!risk_.may_race(shape) && !arguments.has_aliases()) return;
  const std::uint64_t launch = hash_launch(matched, arguments, shape);
  if (!is_due(launch, shape)) return;
  run_sample(matched, arguments, shape);

  constexpr std::size_t kRemembered = 4;
  if (passed_.size() == kRemembered) passed_.erase(passed_.begin());
  passed_.push_back(launch);
  if (std::find(blocks_.begin(), blocks_.end(), shape.block) == blocks_.end())
    blocks_.push_back(shape.block);
  for (int axis = 0; axis < 3; ++axis)
    most_threads_[axis] = std::max(most_threads_[axis], shape.threads_along(axis));
}

bool RaceScreen::is_due(std::uint64_t inputs, const runtime::LaunchShape& shape) {
  if (std::find(passed_.begin(), passed_.end(), inputs) != passed_.end()) return false;
  if (has_raced_ || std::find(blocks_.begin(), blocks_.end(), shape.block) == blocks_.end())
    return true;
  for (int axis = 0; axis < 3; ++axis) {
    if (shape.threads_along(axis) >= 2 * most_threads_[axis]) return true;
  }
  // The first four, and then the 16th, the 64th and so on.
  const std::uint64_t count = ++other_launches_;
  return count < 4 || ((count & (count - 1)) == 0 && count % 3 == 1);
}

void RaceScreen::run_sample(const Matched& matched, const Arguments& arguments,
                            const runtime::LaunchShape& shape) {
  const front::Program& program = matched.specialisation->program;
  if (!instrumented_) {
    front::Program watched = instrumented(program, risk_.benign_sites);
    pass_block_index(watched.function);
    instrumented_ = std::make_shared<Specialisation>(std::move(watched));
  }
  const std::size_t first = program.function.parameters.size();
  wait_for_streams(nullptr);
  // Passing the inputs puts copies in this list.
  const Rcpp::Shield<SEXP> objects(Rf_allocVector(VECSXP, Rf_xlength(matched.objects)));
  for (R_xlen_t k = 0; k < static_cast<R_xlen_t>(program.inputs.size()); ++k)
    SET_VECTOR_ELT(objects, k, VECTOR_ELT(matched.objects, k));
  const Matched copy{instrumented_, objects};
  Check check(instrumented_->program, copy.objects, Check::Writes::Discarded);
  Arguments passed(copy, cpu::device(), shape, arguments.seed());
  runtime::Slot* place = passed.slots() + first;
  std::fill_n(place, 6, INT32_MAX);  // So that the code takes nothing for granted about them.
  const auto code = instrumented_->executable(cpu::device(), runtime::Backend::Llvm, shape,
                                              passed.slots(), passed.has_aliases());

  // A thread with loops may be long, so then only a small share of the launch is run twice.
  double all = 1;
  for (int axis = 0; axis < 3; ++axis) all *= static_cast<double>(shape.threads_along(axis));
  const bool has_loops = ir::contains(program.function.body, ir::Op::Loop);
  const auto threads = static_cast<std::int64_t>(
      std::clamp<double>(has_loops ? all / 8 : all, kLeastThreads, kMostThreads));
  const std::int64_t in_block = ir::volume(shape.block);

  runtime::Checker& checker = check.listen(passed.slots());
  RInterrupter interrupter;
  std::int64_t left = 2 * kAccessesInFirstBlock;
  std::int64_t share = kAccessesInFirstBlock;
  for (const Dim3& block : sample_blocks(shape.grid, (threads + in_block - 1) / in_block)) {
    std::copy(block.begin(), block.end(), place);
    std::copy(shape.grid.begin(), shape.grid.end(), place + 3);
    checker.set_allowance(share);
    // The launch itself will meet any failure, and report it.
    code->launch({1, 1, 1}, passed.slots(), interrupter);
    interrupter.resume();
    left -= share - checker.allowance();
    share = std::max(kAccessesInLaterBlock, 64 * in_block);
    if (checker.finding() || left <= 0) break;
  }
  has_raced_ = has_raced_ || checker.finding();
  check.finish(shape);
}

}  // namespace gk
