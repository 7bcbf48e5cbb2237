#include "driver/kernel/race_screen.h"

#include <algorithm>
#include <numeric>

#include "driver/interrupter.h"
#include "driver/kernel/arguments.h"
#include "driver/kernel/checked_launch.h"
#include "driver/pending_work.h"
#include "ir/rewrite.h"
#include "runtime/rounding.h"
#include "targets/cpu/cpu.h"

namespace gk {
namespace {

using ir::Dim3;

// Each access costs about a tenth of a microsecond. The first block is allowed as many as all the
// others together, because only a long run shows that a barrier is missing from a long loop.
constexpr std::int64_t kAccessesInFirstBlock = 1 << 18;
// Threads may work at length before they race, so the first block is given time to end.
constexpr std::int64_t kOverrun = 1 << 22;
constexpr std::int64_t kAccessesInLaterBlock = 1 << 14;
constexpr std::int64_t kMaxSampleThreads = 1 << 16;
constexpr std::int64_t kMinSampleThreads = 256;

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
    if (node.op != ir::Op::Geometry) return;
    const auto [which, axis] = node.get<ir::GeometryQuery>();
    if (which != ir::Geometry::BlockIndex && which != ir::Geometry::GridSize) return;
    const int position = axis + (which == ir::Geometry::GridSize ? 3 : 0);
    passed.set(node.result(), kernel.parameters[first + position].value);
  });
  passed.apply(kernel.body);
}

// The first block, its neighbours and the last, and then others from all over the grid.
std::vector<Dim3> sample_blocks(const Dim3& grid, std::int64_t count) {
  std::vector<Dim3> blocks;
  for (const Dim3& wanted : {Dim3{0, 0, 0}, Dim3{1, 0, 0}, Dim3{0, 1, 0}, Dim3{0, 0, 1}, grid}) {
    Dim3 block{};
    for (int axis = 0; axis < 3; ++axis) block[axis] = std::min(wanted[axis], grid[axis] - 1);
    if (std::find(blocks.begin(), blocks.end(), block) == blocks.end()) blocks.push_back(block);
  }
  const std::vector<Dim3> chosen = blocks;
  const double all =
      static_cast<double>(grid[0]) * static_cast<double>(grid[1]) * static_cast<double>(grid[2]);
  count = static_cast<std::int64_t>(std::min(static_cast<double>(count), all));
  // A step that is coprime with the count visits each once, and early ones lie far apart.
  auto step = static_cast<std::int64_t>(0.618 * static_cast<double>(count));
  while (std::gcd(step, count) != 1) ++step;
  for (std::int64_t n = 0; n < count; ++n) {
    const auto k = static_cast<std::int64_t>(static_cast<double>(n * step % count) *
                                             (std::min(all, 0x1p62) / static_cast<double>(count)));
    const Dim3 block = {k % grid[0], k / grid[0] % grid[1], k / grid[0] / grid[1]};
    if (std::find(chosen.begin(), chosen.end(), block) == chosen.end()) blocks.push_back(block);
  }
  return blocks;
}

}  // namespace

void RaceScreen::screen(const Matched& matched, const Arguments& arguments,
                        const runtime::LaunchShape& shape) {
  if (!risk_.may_race(shape) && !arguments.has_aliases()) return;
  if (!is_due(shape)) return;
  run_sample(matched, arguments, shape);
  if (std::find(blocks_.begin(), blocks_.end(), shape.block) == blocks_.end())
    blocks_.push_back(shape.block);
  for (int axis = 0; axis < 3; ++axis)
    max_threads_[axis] = std::max(max_threads_[axis], shape.threads_along(axis));
}

bool RaceScreen::is_due(const runtime::LaunchShape& shape) {
  constexpr std::uint64_t kEarlyLaunches = 64;
  constexpr double kEarlyAccesses = 1 << 19;
  const std::uint64_t count = ++launches_;
  if (count <= kEarlyLaunches && spent_ < kEarlyAccesses) return true;
  if (std::find(blocks_.begin(), blocks_.end(), shape.block) == blocks_.end()) return true;
  for (int axis = 0; axis < 3; ++axis) {
    if (shape.threads_along(axis) >= 2 * max_threads_[axis]) return true;
  }
  // The 4th, the 16th, the 64th and so on.
  return (count & (count - 1)) == 0 && count % 3 == 1;
}

void RaceScreen::run_sample(const Matched& matched, const Arguments& arguments,
                            const runtime::LaunchShape& shape) {
  const front::Program& program = matched.specialisation->program;
  if (!instrumented_) {
    front::Program watched = instrumented(program, risk_.benign_sites);
    pass_block_index(watched.function);
    instrumented_ = std::make_shared<KernelSpecialisation>(std::move(watched));
  }
  const std::size_t first = program.function.parameters.size();
  wait_for_streams(nullptr);
  // Passing the inputs puts copies in this list.
  const Rcpp::Shield<SEXP> objects(Rf_allocVector(VECSXP, Rf_xlength(matched.objects)));
  Matched copy{instrumented_, objects, {}};
  for (std::size_t k = 0; k < program.inputs.size(); ++k) {
    SET_VECTOR_ELT(objects, static_cast<R_xlen_t>(k), matched.object(k));
    // The launch may have replaced a gpuArray with a converted vector.
    copy.forms.push_back(front::r::data(matched.object(k)).value());
  }
  CheckedLaunch check(instrumented_->program, copy.objects, CheckedLaunch::Writes::Discarded);
  Arguments passed(copy, cpu::device(), shape, arguments.seed());
  runtime::Slot* place = passed.slots() + first;
  std::fill_n(place, 6, INT32_MAX);  // So that no small bound on them is compiled in.
  const auto code = instrumented_->variants.find(cpu::device(), runtime::Backend::Llvm, shape,
                                                 passed.slots(), passed.has_aliases());

  // A thread with loops may be long, so then only a small share of the launch is run twice.
  double all = 1;
  for (int axis = 0; axis < 3; ++axis) all *= static_cast<double>(shape.threads_along(axis));
  const bool has_loops = ir::contains(program.function.body, ir::Op::Loop);
  const auto threads = static_cast<std::int64_t>(
      std::clamp<double>(has_loops ? all / 8 : all, kMinSampleThreads, kMaxSampleThreads));
  const std::int64_t in_block = ir::volume(shape.block);

  runtime::Checker& checker = check.start_checker(passed.slots());
  RInterrupter interrupter;
  std::int64_t left = 2 * kAccessesInFirstBlock;
  std::int64_t share = kAccessesInFirstBlock;
  for (const Dim3& block : sample_blocks(shape.grid, runtime::divide_up(threads, in_block))) {
    std::copy(block.begin(), block.end(), place);
    std::copy(shape.grid.begin(), shape.grid.end(), place + 3);
    checker.set_allowance(share, block == Dim3{} ? kOverrun : 0);
    // The launch itself will meet any failure, and report it.
    code->launch({1, 1, 1}, passed.slots(), interrupter);
    interrupter.resume();
    left -= share - checker.allowance();
    share = std::max(kAccessesInLaterBlock, 64 * in_block);
    if (checker.finding() || left <= 0) break;
  }
  // Copying the data costs something for each thread.
  spent_ += static_cast<double>(2 * kAccessesInFirstBlock - left) + all / 16;
  if (checker.finding()) {
    launches_ = 0;
    spent_ = 0;
  }
  check.finish(shape);
}

}  // namespace gk
